#include "collect/ring.h"

#include <string.h>
#include <sys/mman.h>

/* Room for a record of ours, with the PERF_RECORD_LOST that may have to go before it. */
#define RECORD_ROOM 128

int pl_ring_map(struct pl_ring *ring, int fd, size_t size)
{
	void *page =
		mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return -errno;
	*ring = (struct pl_ring){ .page = page, .size = size };
	return 0;
}

void pl_ring_unmap(struct pl_ring *ring)
{
	if (ring->page)
		munmap(ring->page, (size_t)getpagesize() + ring->size);
	ring->page = NULL;
}

int pl_ring_drain(struct pl_ring *ring, pl_record_visitor *visit, void *data)
{
	const char *bytes = (const char *)ring->page + getpagesize();
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t first = ring->page->data_tail, tail = first;
	uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
	int err = 0;

	while (!err && head - tail >= sizeof(struct perf_event_header)) {
		size_t offset = tail & (ring->size - 1), to_end = ring->size - offset;
		const struct perf_event_header *record = (const void *)(bytes + offset);
		size_t size = record->size;

		if (size < sizeof(*record) || size % 8 || size > pl_min(head - tail, ring->size)) {
			ring->was_full = true;
			tail = head;
			break;
		}
		if (size > to_end) {
			memcpy(mempcpy(joined, record, to_end), bytes, size - to_end);
			record = (const void *)joined;
		}
		/* The header is followed by the event's id and the count. */
		if (record->type == PERF_RECORD_LOST && size >= 3 * sizeof(uint64_t))
			ring->lost += ((const uint64_t *)record)[2];
		else
			err = visit(record, data);
		if (err == PL_RING_NOT_YET)
			break;
		tail += size;
	}
	ring->was_full |=
		READ_ONCE(ring->page->data_head) - first + RECORD_ROOM + ring->longest > ring->size;
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	return err < 0 ? err : 0;
}
