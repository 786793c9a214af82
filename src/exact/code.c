/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/code.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_mallocfree.h>

#include "base/map.h"
#include "exact/records.h"

static PL_MAP(struct file {
	struct {
		uint64_t device, inode;
		uint64_t modified_ns; /* A new file may get a deleted one's inode. */
	} key;
	const HChar *path;
	uint32_t id; /* of its record, or 0 */
}) files;

static PL_MAP(struct known_site {
	struct {
		uint64_t file, offset;
	} key;
	struct site *site;
}) sites;

/* The place of each is the id of its record. */
static PL_MAP(struct { struct pl_exact_effects key; }) known_effects;

/* The files that have been looked up since the program last mapped any. */
static PL_MAP(struct mapped_file {
	struct {
		uint64_t device, inode;
	} key;
	uint32_t file;
}) mapped;

void forget_mapped_files(void)
{
	pl_map_clear(&mapped);
}

static uint32_t find_file(const NSegment *segment, const HChar *path)
{
	struct vg_stat status;
	Bool is_there = !sr_isError(VG_(stat)(path, &status)) && status.ino == segment->ino;
	struct file *file = pl_map_get(
		&files, { segment->dev, segment->ino,
			  is_there ? status.mtime * 1000000000 + status.mtime_nsec : 0 });

	file->path = file->path ?: VG_(strdup)("perfloom.path", path);
	return pl_map_id(&files, file);
}

struct place place_of(Addr address)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	const HChar *path = segment ? VG_(am_get_filename)(segment) : NULL;

	if (!path)
		return (struct place){ 0, address };

	struct mapped_file *known = pl_map_get(&mapped, { segment->dev, segment->ino });

	known->file = known->file ?: find_file(segment, path);
	return (struct place){ known->file, address - segment->start + (uint64_t)segment->offset };
}

struct site *site_at(struct place place)
{
	struct known_site *known = pl_map_get(&sites, { place.file, place.offset });

	if (!known->site) {
		known->site = VG_(perm_malloc)(sizeof(struct site), vg_alignof(struct site));
		*known->site = (struct site){ place };
	}
	return known->site;
}

static uint32_t record_file(struct file *file)
{
	if (!file->id) {
		struct pl_exact_file record = { file->key.inode, file->key.modified_ns };

		VG_(strncpy)(record.path, file->path, sizeof(record.path) - 1);
		add_record(PL_EXACT_FILES, &record);
		file->id = last_id(PL_EXACT_FILES);
	}
	return file->id;
}

static uint32_t record_effects(const struct pl_exact_effects *effects)
{
	const __typeof__(*known_effects.items) *known = pl_map_get(&known_effects, *effects);

	if (known_effects.count > last_id(PL_EXACT_EFFECTS))
		add_record(PL_EXACT_EFFECTS, effects);
	return pl_map_id(&known_effects, known);
}

uint32_t record_instruction(struct place place, const struct pl_exact_effects *effects)
{
	struct pl_exact_code record = { .effects = record_effects(effects) };

	if (place.file) {
		record.file = record_file(&files.items[place.file - 1]);
		record.offset = place.offset;
	}
	add_record(PL_EXACT_CODE, &record);
	return last_id(PL_EXACT_CODE);
}

uint32_t record_site(struct site *site)
{
	site->code = site->code ?: record_instruction(site->place, &(struct pl_exact_effects){ 0 });
	return site->code;
}

void forget_code_records(void)
{
	pl_vec_for_each(file, &files)
		file->id = 0;
	pl_vec_for_each(known, &sites)
		known->site->code = 0;
	pl_map_clear(&known_effects);
}
