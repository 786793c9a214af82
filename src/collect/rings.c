#include "collect/rings.h"

#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/map.h"
#include "base/thread.h"

/* Room for what a record has beside a stack, and for the PERF_RECORD_LOST that may precede it. */
#define RECORD_ROOM 128
#define SAMPLE_ROOM 2048

#define CHUNK_BYTES (64 << 10)	    /* No record is longer. */
#define MOST_CHUNK_BYTES (56 << 20) /* Beyond this, the movers let the rings run full. */
#define THINNING_BYTES (13 << 20)   /* Beyond this, they keep half as many stacks ... */
#define THINNING_STEP (4 << 20)	    /* ... for each further such amount. */
#define MOST_THINNING 8
#define NEWS_BYTES (1 << 20) /* With this much in chunks, a replay is due. */
#define SLOW_MOVE_NS (3 * NS_PER_MS)
#define FULL_COPY_PAUSE_NS (30 * NS_PER_MS)
#define WORD sizeof(uint64_t)

/* Whole records. */
struct pl_chunk {
	struct pl_chunk *next;
	size_t size;
	size_t nr_full_copies; /* of stacks, which most likely go on beyond them */
	char bytes[];
};

static const char *bytes_at(const struct pl_ring *ring, uint64_t position)
{
	return (const char *)ring->page + getpagesize() + (position & (ring->size - 1));
}

/* The kernel sets aside the whole room for a stack, and says in the last word how much it used. */
static size_t used_size(const struct pl_ring *ring, struct perf_event_header header, uint64_t at)
{
	if (header.type == PL_RECORD_THINNED)
		return pl_min(header.size, (1 + PL_THINNED_WORDS) * WORD);
	if (!ring->stack_size || header.type != PERF_RECORD_SAMPLE ||
	    header.size < ring->stack_size + 2 * WORD)
		return header.size;

	uint64_t used = READ_ONCE(*(const uint64_t *)bytes_at(ring, at + header.size - WORD));

	return header.size - WORD - ring->stack_size + pl_min(used, ring->stack_size) / WORD * WORD;
}

/* Gives N, if one in 2^N stacks is to be kept. */
static unsigned int thinning(const struct pl_rings *rings)
{
	size_t excess = pl_minus(READ_ONCE(rings->chunk_bytes), THINNING_BYTES);

	return (unsigned int)pl_min(excess / THINNING_STEP, MOST_THINNING);
}

/* The choice goes by the sample's place in the ring, and so has nothing to do with its stack. */
static bool is_thinned(const struct pl_ring *ring, struct perf_event_header header, uint64_t at,
		       unsigned int thinning)
{
	return thinning && ring->stack_size && header.type == PERF_RECORD_SAMPLE &&
	       header.size > (1 + PL_THINNED_WORDS) * WORD &&
	       pl_hash_mix(at, (uintptr_t)ring) % (1U << thinning);
}

/*
 * Fills a chunk from `tail` on, and gives where it has stopped. If another thread has moved these
 * records meanwhile, the kernel may be overwriting them, so any bytes have to be harmless here.
 */
static uint64_t copy_records(const struct pl_ring *ring, uint64_t tail, uint64_t head,
			     struct pl_chunk *chunk, size_t room, unsigned int thinning)
{
	*chunk = (struct pl_chunk){ 0 };
	while (tail != head) {
		struct perf_event_header header =
			*(const volatile struct perf_event_header *)bytes_at(ring, tail);

		if (header.size < WORD || header.size % WORD ||
		    header.size > pl_min(head - tail, ring->size))
			return head;

		if (is_thinned(ring, header, tail, thinning))
			header.type = PL_RECORD_THINNED;

		size_t size = used_size(ring, header, tail);
		size_t to_end = pl_min(size, ring->size - (tail & (ring->size - 1)));
		char *copy = chunk->bytes + chunk->size;

		if (size > room - chunk->size)
			break;
		memcpy(mempcpy(copy, bytes_at(ring, tail), to_end), bytes_at(ring, 0),
		       size - to_end);
		tail += header.size;
		chunk->nr_full_copies += size + WORD == header.size;
		header.size = (uint16_t)size;
		memcpy(copy, &header, sizeof(header));
		chunk->size += size;
	}
	return tail;
}

/*
 * The rest of such a stack has to be read soon. After the first, the reader keeps pace by itself.
 */
static void announce_full_copy(struct pl_rings *rings)
{
	uint64_t now = pl_now_ns();

	if (now > rings->full_copy_ns + FULL_COPY_PAUSE_NS && rings->news_fd >= 0)
		eventfd_write(rings->news_fd, 1);
	rings->full_copy_ns = now;
}

/* Of threads that have copied the same records, the first to come here wins. */
static void keep_chunk(struct pl_rings *rings, struct pl_ring *ring, struct pl_chunk *chunk,
		       uint64_t tail, uint64_t end)
{
	size_t longest = ring->stack_size ? ring->stack_size + SAMPLE_ROOM : RECORD_ROOM;

	pthread_mutex_lock(&rings->lock);
	if (ring->page->data_tail == tail) {
		__atomic_store_n(&ring->page->data_tail, end, __ATOMIC_RELEASE);
		if (!chunk->size ||
		    READ_ONCE(ring->page->data_head) - tail + longest > ring->size) {
			WRITE_ONCE(ring->was_full, true);
			WRITE_ONCE(rings->last_full_ns, pl_now_ns());
		}
		if (chunk->size) {
			__atomic_fetch_add(&rings->chunk_bytes, chunk->size, __ATOMIC_RELAXED);
			if (chunk->nr_full_copies)
				announce_full_copy(rings);
			*ring->last_link = chunk;
			ring->last_link = &pl_steal(&chunk)->next;
		}
	}
	pthread_mutex_unlock(&rings->lock);
	free(chunk);
}

/* Moves what the ring holds now, as long as all chunks together have less than `most` bytes. */
static int gather(struct pl_rings *rings, struct pl_ring *ring, size_t most)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

	for (uint64_t tail; (tail = READ_ONCE(ring->page->data_tail)) < head &&
			    READ_ONCE(rings->chunk_bytes) < most;) {
		size_t room = pl_min(head - tail, CHUNK_BYTES);
		struct pl_chunk *chunk = malloc(sizeof(*chunk) + room);

		if (!chunk)
			return -ENOMEM;

		uint64_t end = copy_records(ring, tail, head, chunk, room, thinning(rings));

		keep_chunk(rings, ring, realloc(chunk, sizeof(*chunk) + chunk->size) ?: chunk, tail,
			   end);
	}
	return 0;
}

static void *help(void *rings);

static void add_mover(struct pl_rings *rings, void *(*routine)(void *))
{
	size_t index = READ_ONCE(rings->nr_movers);

	if (index == PL_MOST_MOVERS)
		return;
	WRITE_ONCE(rings->nr_movers, index + 1);
	if (!pl_start_thread(&rings->movers[index], "perfloom-move", routine, rings))
		WRITE_ONCE(rings->nr_movers, index);
}

/*
 * Threads count against the job's limits, so there are only two movers until they fall behind. Then
 * each helper starts the next.
 */
static void call_for_help(struct pl_rings *rings)
{
	if (!__atomic_exchange_n(&rings->fell_behind, true, __ATOMIC_RELAXED))
		add_mover(rings, help);
}

static void move_all(struct pl_rings *rings)
{
	uint64_t start = pl_now_ns();

	pthread_rwlock_rdlock(&rings->all_lock);
	pl_vec_for_each(item, &rings->all) {
		struct pl_ring *ring = *item;
		uint64_t filled =
			READ_ONCE(ring->page->data_head) - READ_ONCE(ring->page->data_tail);

		if (filled > ring->size / 5 && ring->stack_size)
			call_for_help(rings);
		if (filled >= ring->size / 16)
			gather(rings, ring, MOST_CHUNK_BYTES);
	}
	pthread_rwlock_unlock(&rings->all_lock);
	if (READ_ONCE(rings->chunk_bytes) >= NEWS_BYTES)
		eventfd_write(rings->news_fd, 1);
	if (pl_now_ns() - start > SLOW_MOVE_NS)
		call_for_help(rings);
}

static void *move(void *data)
{
	struct pl_rings *rings = data;

	pl_ask_for_short_turns();
	for (;;) {
		struct epoll_event ready[16];

		for (int i = epoll_wait(rings->mover_epoll_fd, ready, ARRAY_SIZE(ready), -1);
		     i-- > 0;)
			if (ready[i].data.fd == rings->stop_fd)
				return NULL;
		move_all(rings);
	}
}

static void *help(void *rings)
{
	add_mover(rings, help);
	return move(rings);
}

/* By edge, since an event whose thread has exited stays "hung up". */
int pl_wake_by_edge(int epoll_fd, int fd)
{
	struct epoll_event event = { EPOLLIN | EPOLLET, { .fd = fd } };

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0 ? 0 : -errno;
}

void pl_rings_init(struct pl_rings *rings, int epoll_fd)
{
	*rings = (struct pl_rings){ .all_lock = PTHREAD_RWLOCK_INITIALIZER,
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .epoll_fd = epoll_fd,
				    .mover_epoll_fd = -1,
				    .stop_fd = -1,
				    .news_fd = -1 };
}

void pl_rings_start_movers(struct pl_rings *rings)
{
	struct rlimit limit = { 0 };

	/* With very few descriptors, the events need them more. */
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < 64)
		return;
	rings->mover_epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	rings->stop_fd = eventfd(0, EFD_CLOEXEC);
	rings->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	/* Not by edge, so that it stops all movers. */
	if (epoll_ctl(rings->mover_epoll_fd, EPOLL_CTL_ADD, rings->stop_fd,
		      &(struct epoll_event){ EPOLLIN, { .fd = rings->stop_fd } }) != 0 ||
	    pl_wake_by_edge(rings->epoll_fd, rings->news_fd) != 0)
		return;
	/* Else free() would give the chunks back to the kernel, and each copy would fault anew. */
	mallopt(M_TRIM_THRESHOLD, 4 * NEWS_BYTES);
	add_mover(rings, move);
	add_mover(rings, move);
}

/* Frees the first chunk of a list. */
static void drop_chunk(struct pl_rings *rings, struct pl_chunk **list)
{
	pl_autofree struct pl_chunk *chunk = *list;

	*list = chunk->next;
	__atomic_fetch_sub(&rings->chunk_bytes, chunk->size, __ATOMIC_RELAXED);
}

static void free_ring(struct pl_rings *rings, struct pl_ring *ring)
{
	if (ring->page != MAP_FAILED)
		munmap(ring->page, (size_t)getpagesize() + ring->size);
	while (ring->first || ring->pending)
		drop_chunk(rings, ring->first ? &ring->first : &ring->pending);
	free(ring);
}

void pl_rings_free(struct pl_rings *rings)
{
	if (READ_ONCE(rings->nr_movers))
		eventfd_write(rings->stop_fd, 1);
	for (size_t i = 0; i < READ_ONCE(rings->nr_movers); i++)
		pthread_join(rings->movers[i], NULL);
	pl_vec_for_each(ring, &rings->all)
		free_ring(rings, *ring);
	pl_vec_free(&rings->all);
	pl_close_at_exit(&rings->mover_epoll_fd);
	pl_close_at_exit(&rings->stop_fd);
	pl_close_at_exit(&rings->news_fd);
}

int pl_rings_add(struct pl_rings *rings, int fd, struct pl_ring settings, struct pl_ring **result)
{
	struct pl_ring *ring = malloc(sizeof(*ring));

	if (!ring)
		return -ENOMEM;
	*ring = settings;
	ring->last_link = &ring->first;
	ring->page = mmap(NULL, (size_t)getpagesize() + ring->size, PROT_READ | PROT_WRITE,
			  MAP_SHARED, fd, 0);

	int err = ring->page == MAP_FAILED ? -errno : 0;

	pthread_rwlock_wrlock(&rings->all_lock);
	err = err ?: pl_vec_push(&rings->all, ring);
	pthread_rwlock_unlock(&rings->all_lock);
	if (err)
		free_ring(rings, ring);
	else
		*result = ring;
	return err;
}

int pl_rings_watch(struct pl_rings *rings, const struct pl_ring *ring, int fd)
{
	return pl_wake_by_edge(ring->stack_size && READ_ONCE(rings->nr_movers) ?
				       rings->mover_epoll_fd :
				       rings->epoll_fd,
			       fd);
}

void pl_rings_remove(struct pl_rings *rings, struct pl_ring *ring)
{
	pthread_rwlock_wrlock(&rings->all_lock);
	for (size_t i = rings->all.count; i--;)
		if (rings->all.items[i] == ring)
			pl_vec_drop(&rings->all, i);
	pthread_rwlock_unlock(&rings->all_lock);
	free_ring(rings, ring);
}

/* The next record of a ring that has not been visited, or NULL. */
static const struct perf_event_header *next_record(struct pl_rings *rings, struct pl_ring *ring)
{
	if (ring->pending && ring->nr_visited == ring->pending->size) {
		drop_chunk(rings, &ring->pending);
		ring->nr_visited = 0;
	}
	if (!ring->pending) {
		pthread_mutex_lock(&rings->lock);
		ring->pending = pl_steal(&ring->first);
		ring->last_link = &ring->first;
		pthread_mutex_unlock(&rings->lock);
	}
	return ring->pending ? (const void *)(ring->pending->bytes + ring->nr_visited) : NULL;
}

/* A sample starts with the ids and the time that all other records end with. */
static uint64_t time_of(const struct perf_event_header *record)
{
	if (record->size < 3 * WORD)
		return 0;
	return ((const uint64_t *)record)[pl_is_sample(record) ? 2 : record->size / WORD - 1];
}

/* The rings that have records form a heap, with the earliest at the top. */
struct turn {
	uint64_t time_ns;
	size_t ring;
};

static bool is_before(struct turn a, struct turn b)
{
	return a.time_ns != b.time_ns ? a.time_ns < b.time_ns : a.ring < b.ring;
}

static void sift_down(struct turn *heap, size_t count, size_t at)
{
	struct turn turn = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], turn))
			break;
		heap[at] = heap[child];
	}
	heap[at] = turn;
}

static int take_record(struct pl_ring *ring, uint64_t time_ns)
{
	const uint64_t *words = (const void *)(ring->pending->bytes + ring->nr_visited);
	const struct perf_event_header *record = (const void *)words;

	ring->nr_visited += record->size;
	if (record->size < 3 * WORD)
		return 0;
	if (record->type != PERF_RECORD_LOST)
		return ring->visit(ring, record, time_ns);
	ring->lost += words[2]; /* It follows the header and the event's id. */
	return 0;
}

int pl_rings_replay(struct pl_rings *rings, uint64_t until_ns)
{
	pl_autofree struct turn *heap = calloc(rings->all.count + 1, sizeof(*heap));
	const struct perf_event_header *record;
	size_t count = 0;

	if (!heap)
		return pl_fail_memory();
	pl_vec_for_each(ring, &rings->all)
		if (gather(rings, *ring, SIZE_MAX) != 0)
			return pl_fail_memory();
	for (size_t i = 0; i < rings->all.count; i++)
		if ((record = next_record(rings, rings->all.items[i])))
			heap[count++] = (struct turn){ time_of(record), i };
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);
	while (count && heap->time_ns <= until_ns) {
		struct pl_ring *ring = rings->all.items[heap->ring];

		if (rings->catch_up)
			PL_TRY(rings->catch_up(rings->catch_up_data, heap->time_ns));
		PL_TRY(take_record(ring, heap->time_ns));
		record = next_record(rings, ring);
		*heap = record ? (struct turn){ time_of(record), heap->ring } : heap[--count];
		sift_down(heap, count, 0);
	}
	return 0;
}
