#include "unwind/peeks.h"

#include <limits.h>
#include <sys/uio.h>

/* The header of an object is read first, and then all of it. Most fit into this. */
#define READ_AHEAD 256

/* Reads no more than this in a round, whatever sizes the process claims. */
#define MOST_BYTES (8 << 20)

static char *make_room(struct pl_peeks *peeks, size_t size)
{
	if (peeks->bytes.count + size > MOST_BYTES)
		return NULL;
	if (pl_vec_reserve(&peeks->bytes.items, &peeks->bytes.capacity, peeks->bytes.count + size,
			   1))
		return peeks->bytes.items + peeks->bytes.count;
	peeks->error = ENOMEM;
	return NULL;
}

/* Keeps the bytes that have been read into the room. */
static struct pl_peeked *keep(struct pl_peeks *peeks, uint64_t address, size_t size)
{
	struct pl_peeked *peeked = pl_map_get(&peeks->known, address);

	if (peeked) {
		peeked->offset = peeks->bytes.count;
		peeked->size = size;
	} else {
		peeks->error = ENOMEM;
	}
	peeks->bytes.count += size;
	return peeked;
}

void pl_peeks_begin(struct pl_peeks *peeks, pid_t tid, pl_peek_plan *plan)
{
	struct iovec remote[IOV_MAX];
	size_t count = pl_min(plan->count, IOV_MAX), total = 0;

	pl_map_clear(&peeks->known);
	peeks->tid = tid;
	peeks->plan = plan;
	peeks->error = 0;
	peeks->bytes.count = plan->count = 0;
	for (size_t i = 0; i < count; total += remote[i++].iov_len)
		remote[i] = (struct iovec){ (void *)plan->items[i].start,
					    plan->items[i].end - plan->items[i].start };

	char *room = total ? make_room(peeks, total) : NULL;
	ssize_t got =
		room ? process_vm_readv(tid, &(struct iovec){ room, total }, 1, remote, count, 0) :
		       0;

	/* The call ends at the first range that is gone. */
	for (size_t i = 0; i < count && got >= (ssize_t)(peeks->bytes.count + remote[i].iov_len);
	     i++)
		keep(peeks, (uintptr_t)remote[i].iov_base, remote[i].iov_len);
}

static struct pl_peeked *fetch(struct pl_peeks *peeks, uint64_t address, size_t size)
{
	size_t wanted = pl_max(size, READ_AHEAD);
	char *room = make_room(peeks, wanted);
	ssize_t got = room ? pl_read_memory_up_to(peeks->tid, address, room, wanted) : 0;

	if (got < 0 && errno != EFAULT && errno != EINVAL)
		peeks->error = errno;
	return got >= (ssize_t)size ? keep(peeks, address, (size_t)got) : NULL;
}

const void *pl_peek(struct pl_peeks *peeks, uint64_t address, size_t size)
{
	struct pl_peeked *peeked = pl_map_find(&peeks->known, address);

	if (!peeked || peeked->size < size)
		peeked = fetch(peeks, address, size);
	if (!peeked)
		return NULL;
	if (!peeked->planned && pl_vec_push(peeks->plan, (struct pl_memory_range){ address }) == 0)
		peeked->planned = peeks->plan->count;
	if (peeked->planned) {
		uint64_t *end = &peeks->plan->items[peeked->planned - 1].end;

		*end = pl_max(*end, address + size);
	}
	return peeks->bytes.items + peeked->offset;
}

void pl_peeks_free(struct pl_peeks *peeks)
{
	pl_map_free(&peeks->known);
	pl_vec_free(&peeks->bytes);
}
