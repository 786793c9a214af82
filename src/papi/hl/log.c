/* The logs that hold the marks. */
#include "base/fork.h"
#include "papi/hl/hl.h"

/* Chunks are small at first, since a program may have many short threads. */
#define FIRST_CHUNK 1024
#define LARGEST_CHUNK (1 << 20)

_Static_assert(FIRST_CHUNK >= sizeof(struct pl_hl_mark) + PERFLOOM_MAX_EVENTS * sizeof(long long),
	       "a mark must fit any chunk");

static PL_VEC(struct pl_hl_log *) logs;
static size_t nr_inherited;
static unsigned int logs_generation;

/* A child skips the parent's logs. To free them would only copy their pages. */
static void skip_inherited_logs(void)
{
	if (logs_generation != pl_generation())
		nr_inherited = logs.count;
	logs_generation = pl_generation();
}

static struct pl_hl_chunk *chunk_create(size_t size)
{
	struct pl_hl_chunk *chunk = malloc(sizeof(*chunk) + size);

	if (chunk)
		*chunk = (struct pl_hl_chunk){ .size = size };
	return chunk;
}

struct pl_hl_log *pl_hl_log_create(void)
{
	struct pl_hl_log *log = malloc(sizeof(*log));
	struct pl_hl_chunk *chunk = chunk_create(FIRST_CHUNK);

	skip_inherited_logs();
	if (!log || !chunk || pl_vec_push(&logs, log)) {
		free(chunk);
		free(log);
		return NULL;
	}
	*log = (struct pl_hl_log){ .tid = gettid(), .first = chunk, .last = chunk };
	return log;
}

struct pl_hl_log *const *pl_hl_logs(size_t *count)
{
	skip_inherited_logs();
	*count = logs.count - nr_inherited;
	return *count ? logs.items + nr_inherited : NULL;
}

bool pl_hl_log_grow(struct pl_hl_log *log)
{
	PL_KEEP_ERRNO;
	struct pl_hl_chunk *chunk = chunk_create(pl_min(2 * log->last->size, LARGEST_CHUNK));

	if (!chunk)
		return false;
	__atomic_store_n(&log->last->next, chunk, __ATOMIC_RELEASE);
	log->last = chunk;
	return true;
}
