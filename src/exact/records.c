/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/records.h"

#include <pub_tool_clientstate.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_vki.h>

/* Valgrind's core has this, and its interface for tools does not. */
extern SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT length, UInt protection, Int fd,
						      Off64T offset);

static struct pl_channel_header private_header;
struct pl_channel_header *channel_header = &private_header;

static const char *address;
static uint64_t image_ns;

/* For each kind of record, the page that is being filled. */
static struct pl_exact_page *pages[PL_NR_EXACT_KINDS];

Int open_channel(uint64_t offset)
{
	HChar path[64], *at;
	Long pid = VG_(strtoll10)(address, &at), fd = *at ? VG_(strtoll10)(at + 1, &at) : -1;
	ULong inode = *at ? VG_(strtoull10)(at + 1, NULL) : 0;
	struct vg_stat status;

	VG_(snprintf)(path, sizeof(path), "/proc/%lld/fd/%lld", pid, fd);
	if (sr_isError(VG_(stat)(path, &status)) || status.ino != inode ||
	    offset + PL_EXACT_PAGE_SIZE > (ULong)status.size)
		return -1;
	return VG_(fd_open)(path, VKI_O_RDWR, 0);
}

/* Maps a page of the channel, or gives NULL. The program never gets to see the descriptor. */
static void *map_channel(uint64_t offset)
{
	Int opened = open_channel(offset);

	if (opened < 0)
		return NULL;

	SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(
		PL_EXACT_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE, opened, (Off64T)offset);

	VG_(close)(opened);
	return sr_isError(mapped) ? NULL : (void *)sr_Res(mapped);
}

uint64_t now_ns(void)
{
	struct vki_timespec now;

	VG_(clock_gettime)(&now, VKI_CLOCK_MONOTONIC);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void records_start(const char *channel_address)
{
	address = channel_address;
	image_ns = now_ns();
	if (channel_header == &private_header)
		channel_header = map_channel(0) ?: &private_header;
	VG_(memset)(pages, 0, sizeof(pages));
}

uint32_t last_id(enum pl_exact_kind kind)
{
	return pages[kind] ? (uint32_t)pages[kind]->first_id + pages[kind]->count - 1 : 0;
}

static struct pl_exact_page *new_page(enum pl_exact_kind kind)
{
	struct pl_channel_header *header = channel_header;
	uint64_t offset = __atomic_fetch_add(&header->used, PL_EXACT_PAGE_SIZE, __ATOMIC_RELAXED);
	struct pl_exact_page *shared = header != &private_header ? map_channel(offset) : NULL;
	struct pl_exact_page *page = shared ?: VG_(calloc)("perfloom.page", 1, PL_EXACT_PAGE_SIZE);

	*page = (struct pl_exact_page){ .magic = PL_EXACT_MAGIC,
					.pid = VG_(getpid)(),
					.next = header->exact,
					.kind = kind,
					.image_ns = image_ns,
					.first_id = last_id(kind) + 1 };
	VG_(strncpy)
	(page->command, VG_(basename)(VG_(args_the_exename)), sizeof(page->command) - 1);
	if (!shared)
		__atomic_fetch_add(&header->unshared, 1, __ATOMIC_RELAXED);
	while (shared && !__atomic_compare_exchange_n(&header->exact, &page->next, offset, True,
						      __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	return page;
}

void *add_record(enum pl_exact_kind kind, const void *record)
{
	SizeT size = pl_exact_record_size(kind);

	if (!pages[kind] || (pages[kind]->count + 1) * size > PL_EXACT_PAGE_ROOM)
		pages[kind] = new_page(kind);

	struct pl_exact_page *page = pages[kind];
	void *place = VG_(memcpy)((char *)(page + 1) + page->count * size, record, size);

	__atomic_store_n(&page->count, page->count + 1, __ATOMIC_RELEASE);
	return place;
}

struct pl_exact_thread *add_thread_record(struct birth birth)
{
	return add_record(PL_EXACT_THREADS, &(struct pl_exact_thread){ .tid = VG_(gettid)(),
								       .began_ns = now_ns(),
								       .creator = birth.creator,
								       .born_ns = birth.ns });
}
