#include "channel/arena.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/fork.h"
#include "channel/file.h"
#include "channel/writer.h"

#define CACHE_LINE 64
#define LARGEST_STEP (128 << 20)

struct pl_channel_header *pl_arena_channel;
struct pl_extents pl_arena_extents;

/* Under PL_LOCK_CHANNEL. */
static struct {
	unsigned int generation;
	struct pl_block spare;
	bool own_channel;
	int fd; /* of our own channel, unless the program has closed it */
	struct stat identity;
} arena = { .fd = -1 };

static bool holds_own_file(void)
{
	struct stat status;

	return arena.fd >= 0 && fstat(arena.fd, &status) == 0 &&
	       status.st_ino == arena.identity.st_ino && status.st_dev == arena.identity.st_dev;
}

/* The descriptor goes high up, so that the program's own get the numbers that they would alone. */
static struct pl_channel_header *make_own_channel(void)
{
	struct rlimit limit = { 0 };
	pl_autoclose int fd = pl_channel_make();
	struct pl_channel_header *channel =
		fd < 0 ? NULL : pl_channel_map(fd, 0, sizeof(*channel), PROT_READ | PROT_WRITE);

	if (channel) {
		getrlimit(RLIMIT_NOFILE, &limit);
		arena.fd =
			fcntl(fd, F_DUPFD_CLOEXEC, (int)pl_max(pl_min(limit.rlim_cur / 2, 500), 3));
		fstat(fd, &arena.identity);
		return channel;
	}
	channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0);
	if (channel == MAP_FAILED)
		return NULL;
	channel->used = PL_ARENA_GRAIN;
	return channel;
}

/* A forked child keeps its parent's extents mapped, since its open regions are in them. */
static void start(struct pl_channel_header *collectors)
{
	if (holds_own_file())
		close(arena.fd);
	if (arena.own_channel && pl_arena_channel)
		munmap(pl_arena_channel, sizeof(*pl_arena_channel));
	arena.fd = -1;
	arena.spare.size = 0;
	arena.generation = pl_generation();
	arena.own_channel = !collectors;
	WRITE_ONCE(pl_arena_extents.count, 0);
	pl_arena_channel = collectors ? collectors : make_own_channel();
}

static char *map_shared(uint64_t offset, uint64_t size)
{
	uint64_t file_size = pl_arena_channel->size;

	if (offset > file_size || size > file_size - offset)
		return NULL;
	return holds_own_file() ? pl_channel_map(arena.fd, offset, size, PROT_READ | PROT_WRITE) :
				  pl_channel_map_part(pl_arena_channel, offset, size);
}

static bool extend(uint64_t wanted)
{
	unsigned int count = pl_arena_extents.count;
	uint64_t size = count ? pl_min(2 * pl_arena_extents.items[count - 1].size, LARGEST_STEP) :
				PL_ARENA_GRAIN;

	if (count == PL_MAX_EXTENTS || !pl_arena_channel)
		return false;
	while (size < wanted)
		size *= 2;

	uint64_t offset = __atomic_fetch_add(&pl_arena_channel->used, size, __ATOMIC_RELAXED);
	char *memory = map_shared(offset, size);
	bool shared = memory;

	if (!shared) {
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			      0);
		if (memory == MAP_FAILED)
			return false;
		__atomic_fetch_add(&pl_arena_channel->unshared, 1, __ATOMIC_RELAXED);
	}
	arena.spare = (struct pl_block){ memory, offset, size };
	pl_arena_extents.items[count] = (struct pl_extent){ offset, size, memory, shared };
	__atomic_store_n(&pl_arena_extents.count, count + 1, __ATOMIC_RELEASE);
	return true;
}

struct pl_block pl_arena_take(uint64_t size)
{
	PL_KEEP_ERRNO;
	struct pl_channel_header *collectors = pl_channel_attach();
	PL_GUARD(PL_LOCK_CHANNEL);

	if (arena.generation != pl_generation())
		start(collectors);
	size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
	if (size > arena.spare.size && !extend(size))
		return (struct pl_block){ 0 };
	return pl_block_cut(&arena.spare, size);
}

bool pl_arena_publish(uint64_t *list, uint64_t *next, uint64_t offset)
{
	unsigned int i = PL_FOLLOW(pl_arena_extents.count);

	while (i && pl_arena_extents.items[i - 1].offset > offset)
		i--;
	if (!i || !pl_arena_extents.items[i - 1].shared)
		return false;

	uint64_t newest = PL_FOLLOW(*list);

	do
		*next = newest;
	while (!__atomic_compare_exchange_n(list, &newest, offset, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
	return true;
}
