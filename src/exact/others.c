/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/others.h"

#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_vki.h>

#include "base/map.h"
#include "exact/records.h"

/* How long a read waits for threads that run to store their counts, as they do every millisecond.
 */
#define PATIENCE_MS 200

struct copy {
	struct pl_exact_thread record;
	int32_t pid;
	uint64_t offset;
};

typedef PL_VEC(struct copy) copy_list;

/* Pages are read and not mapped, since a run may have more than Valgrind has room for mappings. */
static Bool read_at(Int fd, uint64_t offset, void *to, Int size)
{
	return VG_(lseek)(fd, (Off64T)offset, VKI_SEEK_SET) >= 0 && VG_(read)(fd, to, size) == size;
}

static Bool copy_page(Int fd, uint64_t offset, const struct pl_exact_page *page, copy_list *copies)
{
	static struct pl_exact_thread records[PL_EXACT_PAGE_ROOM / sizeof(struct pl_exact_thread)];

	if (page->count > ARRAY_SIZE(records) ||
	    !read_at(fd, offset + sizeof(*page), records, (Int)(page->count * sizeof(records[0]))))
		return False;
	for (SizeT i = 0; i < page->count; i++)
		pl_vec_push(copies,
			    (struct copy){ records[i], page->pid,
					   offset + sizeof(*page) + i * sizeof(records[0]) });
	return True;
}

static Int by_beginning(const void *left, const void *right)
{
	const struct copy *a = left, *b = right;

	return (a->record.began_ns > b->record.began_ns) -
	       (a->record.began_ns < b->record.began_ns);
}

/* Copies the records of all threads of the run, the oldest first. */
static Bool copy_threads(Int fd, copy_list *copies)
{
	uint64_t offset = __atomic_load_n(&channel_header->exact, __ATOMIC_ACQUIRE);
	struct pl_exact_page page;

	/* A wild pointer of the program can have made a loop of the list. */
	for (uint64_t left = channel_header->size / PL_EXACT_PAGE_SIZE; offset; offset = page.next)
		if (!left-- || !read_at(fd, offset, &page, sizeof(page)) ||
		    page.magic != PL_EXACT_MAGIC ||
		    (page.kind == PL_EXACT_THREADS && !copy_page(fd, offset, &page, copies)))
			return False;
	VG_(ssort)(copies->items, copies->count, sizeof(struct copy), by_beginning);
	return True;
}

/* Leaves only the threads that the set counts. */
static void keep_members(const struct pl_exact_others *others, copy_list *copies)
{
	PL_MAP(struct member {
		uint64_t key; /* a tid; this is about the latest thread that has had it */
		int32_t pid;  /* of that thread, or 0 if it is no member */
	})
	members = { 0 };
	SizeT kept = 0;

	pl_vec_for_each(copy, copies) {
		const struct pl_exact_thread *record = &copy->record;
		const struct member *elder =
			pl_map_find(&members, (uint64_t)(record->creator ?: record->tid));
		Bool is_member = elder && elder->pid;

		/* After an exec, a thread stays what it was. */
		if (record->creator ? record->born_ns <= others->opened_ns : !elder)
			is_member = (others->is_process ? copy->pid : record->tid) == others->id;
		else if (record->creator && !others->inherits)
			is_member = is_member && others->is_process && elder->pid == copy->pid;
		pl_map_get(&members, (uint64_t)record->tid)->pid = is_member ? copy->pid : 0;
		if (is_member)
			copies->items[kept++] = *copy;
	}
	copies->count = kept;
	pl_map_free(&members);
}

/* Reads a running thread's record again until it has its counts of a moment within this read. */
static Bool catch_up(Int fd, struct copy *copy, Int *patience_ms)
{
	uint32_t nr_stores = copy->record.nr_stores;

	while (copy->record.running && copy->record.nr_stores == nr_stores) {
		if (*patience_ms == 0)
			return False;
		--*patience_ms;
		VG_(poll)(NULL, 0, 1);
		if (!read_at(fd, copy->offset, &copy->record, sizeof(copy->record)))
			return False;
	}
	return True;
}

Bool read_others(struct pl_exact_sum *sum)
{
	pl_autovec copy_list copies = { 0 };
	Int fd = open_channel(0), patience_ms = sum->is_behind ? 0 : PATIENCE_MS;

	if (fd < 0)
		return False;

	Bool is_read = copy_threads(fd, &copies);

	keep_members(sum->others, &copies);
	*sum = (struct pl_exact_sum){ sum->others, .nr_gaps = channel_header->unshared };
	pl_vec_for_each(copy, &copies) {
		sum->is_behind |= !catch_up(fd, copy, &patience_ms);
		sum->nr_gaps += copy->record.nr_gaps;
		for (int i = 0; i < PL_NR_EXACT; i++)
			sum->counts[i] += copy->record.counts[i];
	}
	VG_(close)(fd);
	return is_read;
}

static Bool has_record(const struct pl_exact_others *others)
{
	pl_autovec copy_list copies = { 0 };
	Int fd = open_channel(0);

	if (fd < 0)
		return False;

	Bool is_read = copy_threads(fd, &copies);

	VG_(close)(fd);
	keep_members(others, &copies);
	return is_read && copies.count;
}

/*
 * A child may have no record yet, but its arguments are Valgrind's, and name the channel. A process
 * has no arguments in the middle of an exec, or once it has ended, and by then it has a record.
 */
static Bool is_in_run(const struct pl_exact_others *others, const char *channel_address)
{
	static HChar words[16384];
	HChar path[32];

	VG_(snprintf)(path, sizeof(path), "/proc/%d/cmdline", others->id);

	Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);

	if (fd < 0)
		return False;

	Int length = VG_(read)(fd, words, sizeof(words) - 1);

	VG_(close)(fd);
	if (length <= 0)
		return has_record(others);
	words[length] = '\0';
	for (const HChar *word = words; word < words + length; word += VG_(strlen)(word) + 1)
		if (VG_(strstr)(word, channel_address))
			return True;
	return False;
}

Bool follow_others(struct pl_exact_others *others, const char *channel_address)
{
	others->opened_ns = now_ns();
	if (!is_in_run(others, channel_address))
		return False;
	__atomic_fetch_or(&channel_header->exact_wishes, others->counters, __ATOMIC_SEQ_CST);
	return True;
}
