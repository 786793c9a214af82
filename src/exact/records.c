/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tool's end of the channel. */
#include "exact/tool.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_clientstate.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_vki.h>

#include "channel/layout.h"

/* Valgrind's core has this, and its interface for tools does not. */
extern SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT length, UInt protection, Int fd,
						      Off64T offset);

static const char *address;
static struct pl_channel_header *header;

/* For each kind of record, the page that is being filled, and its place in the channel or 0. */
static struct shelf {
	struct pl_exact_page *page;
	uint64_t offset;
} shelves[PL_EXACT_FILES + 1];

/* A cache of the files that have a record. Blocks come in runs from one file, so it is small. */
static struct known_file {
	ULong device, inode;
	uint64_t offset;
} known_files[64];

/* Maps a page of the channel, or gives NULL. The program never gets to see the descriptor. */
static void *map_channel(uint64_t offset)
{
	HChar path[64], *at;
	Long pid = VG_(strtoll10)(address, &at), fd = *at ? VG_(strtoll10)(at + 1, &at) : -1;
	ULong inode = *at ? VG_(strtoull10)(at + 1, NULL) : 0;
	struct vg_stat status;

	VG_(snprintf)(path, sizeof(path), "/proc/%lld/fd/%lld", pid, fd);
	if (sr_isError(VG_(stat)(path, &status)) || status.ino != inode ||
	    offset + PL_EXACT_PAGE_SIZE > (ULong)status.size)
		return NULL;

	Int opened = VG_(fd_open)(path, VKI_O_RDWR, 0);

	if (opened < 0)
		return NULL;

	SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(
		PL_EXACT_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE, opened, (Off64T)offset);

	VG_(close)(opened);
	return sr_isError(mapped) ? NULL : (void *)sr_Res(mapped);
}

void records_start(const char *channel_address)
{
	address = channel_address;
	if (!header)
		header = map_channel(0);
	VG_(memset)(shelves, 0, sizeof(shelves));
	VG_(memset)(known_files, 0, sizeof(known_files));
}

static uint64_t now_ns(void)
{
	struct vki_timespec now;

	VG_(clock_gettime)(&now, VKI_CLOCK_MONOTONIC);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct shelf new_shelf(enum pl_exact_kind kind)
{
	uint64_t offset =
		header ? __atomic_fetch_add(&header->used, PL_EXACT_PAGE_SIZE, __ATOMIC_RELAXED) :
			 0;
	struct pl_exact_page *page = header ? map_channel(offset) : NULL;

	if (!page) {
		if (header)
			__atomic_fetch_add(&header->unshared, 1, __ATOMIC_RELAXED);
		return (struct shelf){ VG_(calloc)("perfloom.page", 1, PL_EXACT_PAGE_SIZE) };
	}
	*page = (struct pl_exact_page){ PL_EXACT_MAGIC, VG_(getpid)(), header->exact, kind, 0,
					now_ns() };
	VG_(strncpy)
	(page->command, VG_(basename)(VG_(args_the_exename)), sizeof(page->command) - 1);
	while (!__atomic_compare_exchange_n(&header->exact, &page->next, offset, True,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	return (struct shelf){ page, offset };
}

/* `offset` gets the record's place in the channel, or 0 if it lies in private memory. */
static void *new_record(enum pl_exact_kind kind, SizeT size, uint64_t *offset)
{
	struct shelf *shelf = &shelves[kind];

	if (!shelf->page ||
	    sizeof(*shelf->page) + (shelf->page->count + 1) * size > PL_EXACT_PAGE_SIZE)
		*shelf = new_shelf(kind);

	SizeT at = sizeof(*shelf->page) + shelf->page->count++ * size;

	*offset = shelf->offset ? shelf->offset + at : 0;
	return (char *)shelf->page + at;
}

struct pl_exact_thread *new_thread_record(void)
{
	uint64_t offset;
	struct pl_exact_thread *thread = new_record(PL_EXACT_THREADS, sizeof(*thread), &offset);

	thread->tid = VG_(gettid)();
	thread->began_ns = now_ns();
	return thread;
}

static uint64_t find_file(const NSegment *segment, const HChar *path)
{
	struct known_file *known =
		&known_files[segment->ino % (sizeof(known_files) / sizeof(known_files[0]))];

	if (!known->offset || known->inode != segment->ino || known->device != segment->dev) {
		struct pl_exact_file *file =
			new_record(PL_EXACT_FILES, sizeof(*file), &known->offset);

		known->device = segment->dev;
		known->inode = file->inode = segment->ino;
		VG_(strncpy)(file->path, path, sizeof(file->path) - 1);
	}
	return known->offset;
}

struct pl_exact_block *new_block_record(Addr start)
{
	const NSegment *segment = VG_(am_find_nsegment)(start);
	const HChar *path = segment ? VG_(am_get_filename)(segment) : NULL;
	uint64_t offset;
	struct pl_exact_block *block = new_record(PL_EXACT_BLOCKS, sizeof(*block), &offset);

	if (path)
		*block = (struct pl_exact_block){
			find_file(segment, path), start - segment->start + (uint64_t)segment->offset
		};
	return block;
}
