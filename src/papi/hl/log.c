/* The memory behind the marks: logs and names. */
#include <string.h>

#include "base/fork.h"
#include "papi/hl/hl.h"

/* Small at first, since a program may have many short threads. */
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

/* The slot that holds the name, or the empty one where it belongs. */
static const char **find_slot(const struct pl_hl_names *names, const char *name)
{
	size_t hash = 5381;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	/* Numbered names would otherwise fill long runs of slots. */
	for (hash = (hash * 0x9e3779b97f4a7c15ULL) >> 32;; hash++) {
		const char **slot = &names->slots[hash & (names->nr_slots - 1)];

		if (!*slot || strcmp(*slot, name) == 0)
			return slot;
	}
}

static bool grow_names(struct pl_hl_names *names)
{
	struct pl_hl_names grown = { .nr_slots = pl_max(2 * names->nr_slots, 16),
				     .count = names->count };

	grown.slots = calloc(grown.nr_slots, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	for (size_t i = 0; i < names->nr_slots; i++)
		if (names->slots[i])
			*find_slot(&grown, names->slots[i]) = names->slots[i];
	free(names->slots);
	*names = grown;
	return true;
}

const char *pl_hl_name(struct pl_hl_names *names, const char *name)
{
	if (2 * names->count >= names->nr_slots && !grow_names(names))
		return NULL;

	const char **slot = find_slot(names, name);

	if (!*slot) {
		*slot = strdup(name);
		names->count += *slot != NULL;
	}
	return *slot;
}
