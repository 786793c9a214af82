#include "unwind/peeks.h"

#include <sys/uio.h>

#include "unwind/memory.h"

#define PAGE 4096UL /* the smallest that any machine has */
#define MOST_PLANNED 256
#define EXTRA_COPY 1UL /* marks the address of the page for pl_peek_earlier() */

/* A round reads no more than this, whatever sizes the process claims. */
#define MOST_PAGES 4096

/* Gives the place of the next pages' bytes, or NULL. */
static char *make_room(struct pl_peeks *peeks, size_t nr_pages)
{
	size_t count = peeks->pages.count;

	if (count + nr_pages > MOST_PAGES)
		return NULL;
	if (pl_vec_reserve(&peeks->bytes.items, &peeks->bytes.capacity, (count + nr_pages) * PAGE,
			   1))
		return peeks->bytes.items + count * PAGE;
	peeks->error = ENOMEM;
	return NULL;
}

static struct pl_peeked_page *keep(struct pl_peeks *peeks, uint64_t address)
{
	struct pl_peeked_page *page = pl_map_get(&peeks->pages, address);

	peeks->error = page ? peeks->error : ENOMEM;
	return page;
}

void pl_peeks_begin(struct pl_peeks *peeks, pid_t tid, pl_peek_plan *plan)
{
	struct iovec remote[MOST_PLANNED];
	size_t count = pl_min(plan->count, MOST_PLANNED);

	pl_map_clear(&peeks->pages);
	peeks->tid = tid;
	peeks->plan = plan;
	peeks->error = 0;
	plan->count = 0;
	for (size_t i = 0; i < count; i++)
		remote[i] = (struct iovec){ (void *)(plan->items[i] & ~EXTRA_COPY), PAGE };

	struct iovec local = { count ? make_room(peeks, count) : NULL, count * PAGE };
	ssize_t got = local.iov_base ? process_vm_readv(tid, &local, 1, remote, count, 0) : 0;

	/* The call ends at the first page that is gone. */
	for (size_t i = 0; i < count && got >= (ssize_t)((i + 1) * PAGE) && !peeks->error; i++)
		keep(peeks, plan->items[i]);
}

static const char *bytes_of(const struct pl_peeks *peeks, const struct pl_peeked_page *page)
{
	return peeks->bytes.items + (pl_map_id(&peeks->pages, page) - 1) * PAGE;
}

static const char *peek_page(struct pl_peeks *peeks, uint64_t address)
{
	struct pl_peeked_page *page = pl_map_find(&peeks->pages, address);

	if (!page) {
		char *room = make_room(peeks, 1);
		ssize_t got = room ? pl_read_memory_up_to(peeks->tid, address, room, PAGE) : 0;

		if (got < 0 && errno != EFAULT && errno != EINVAL)
			peeks->error = errno;
		if (got != PAGE || !(page = keep(peeks, address)))
			return NULL;
	}
	if (!page->is_planned)
		page->is_planned = pl_vec_push(peeks->plan, address) == 0;
	return bytes_of(peeks, page);
}

const void *pl_peek(struct pl_peeks *peeks, uint64_t address, size_t size)
{
	size_t start = address % PAGE;

	peeks->joined.count = 0;
	for (uint64_t at = address - start; peeks->joined.count < start + size; at += PAGE) {
		const char *page = peek_page(peeks, at);

		if (!page || start + size <= PAGE)
			return page ? page + start : NULL;
		if (pl_vec_append(&peeks->joined, page, PAGE) != 0) {
			peeks->error = ENOMEM;
			return NULL;
		}
	}
	return size ? peeks->joined.items + start : NULL;
}

const void *pl_peek_earlier(struct pl_peeks *peeks, uint64_t address, size_t size)
{
	size_t start = address % PAGE;
	uint64_t key = (address - start) | EXTRA_COPY;
	const struct pl_peeked_page *page = pl_map_find(&peeks->pages, key);
	pl_peek_plan *plan = peeks->plan;

	if (!(plan->count && plan->items[0] & EXTRA_COPY) && pl_vec_push(plan, key) == 0) {
		memmove(plan->items + 1, plan->items, (plan->count - 1) * sizeof(key));
		plan->items[0] = key;
	}
	return page && start + size <= PAGE ? bytes_of(peeks, page) + start : NULL;
}

void pl_peeks_free(struct pl_peeks *peeks)
{
	pl_map_free(&peeks->pages);
	pl_vec_free(&peeks->bytes);
	pl_vec_free(&peeks->joined);
}
