/*
 * PAPI_hl_*. Each thread appends its marks to a log of its own, and the process turns the logs into
 * one JSON file as it exits. Nothing in a log ever changes, so that needs no thread to stand still.
 */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "base/vec.h"
#include "papi/hl/implicit.h"

struct pl_hl_event {
	char *name; /* as the user wrote it */
	int code;
	bool instant; /* the value itself is reported, not its change */
	enum perfloom_quality quality;
};

/* What the environment asks for. It is settled by the first region, and a forked child keeps it. */
struct pl_hl_config {
	bool recording; /* false with PAPI_EVENTS=NONE */
	bool multiplex;
	bool verbose;
	bool report;
	bool ticks_from_cpu;
	bool mirrored; /* a perfloom command is collecting regions */
	int rank;      /* -1 outside a parallel job */
	char *folder;
	int nr_events;
	struct pl_hl_event events[PERFLOOM_MAX_EVENTS];
	PL_VEC(char *) left_out; /* events that were asked for and cannot be counted */
};

extern struct pl_hl_config pl_hl_config PL_HIDDEN;

/* Does its work once. The caller holds PL_LOCK_PAPI_HIGH. */
int pl_hl_configure(void);

/* One line on stderr. */
void pl_hl_warn(const char *format, ...) PL_PRINTF(1, 2);

/* pl_ticks(), whose own state is hidden inside libperfloom. */
PL_INLINE uint64_t pl_hl_ticks(void)
{
	return likely(pl_hl_config.ticks_from_cpu) ? pl_cpu_counter() : pl_now_ns();
}

enum pl_hl_mark_kind {
	PL_HL_BEGIN,
	PL_HL_READ,
	PL_HL_END,
	PL_HL_CUT,  /* the counters stopped while the region was open */
	PL_HL_LOST, /* the same, and they could not be read: the mark has no values */
};

/* All but a begin are about the innermost open region. */
struct pl_hl_mark {
	union {
		uintptr_t kind;	  /* enum pl_hl_mark_kind, but for a begin */
		const char *name; /* of a begin */
	};
	uint64_t ticks;
	long long values[];
};

static inline enum pl_hl_mark_kind pl_hl_kind(const struct pl_hl_mark *mark)
{
	return mark->kind <= PL_HL_LOST ? (enum pl_hl_mark_kind)mark->kind : PL_HL_BEGIN;
}

static inline size_t pl_hl_mark_size(void)
{
	return sizeof(struct pl_hl_mark) + (size_t)pl_hl_config.nr_events * sizeof(long long);
}

/* `next` and `used` are stored with release order, after what they lead to. */
struct pl_hl_chunk {
	struct pl_hl_chunk *next;
	size_t used;
	size_t size;
	char marks[];
};

/* It outlives its thread, and is never freed. */
struct pl_hl_log {
	pid_t tid;
	struct pl_hl_chunk *first;
	struct pl_hl_chunk *last;
};

/* Makes the calling thread's, and lists it. The caller holds PL_LOCK_PAPI_HIGH. */
struct pl_hl_log *pl_hl_log_create(void);

/* Those of this process, oldest first. The caller holds PL_LOCK_PAPI_HIGH. */
struct pl_hl_log *const *pl_hl_logs(size_t *count);

bool pl_hl_log_grow(struct pl_hl_log *log);

/* Room for one mark, or NULL. */
static inline struct pl_hl_mark *pl_hl_log_reserve(struct pl_hl_log *log)
{
	if (unlikely(log->last->size - log->last->used < pl_hl_mark_size()) && !pl_hl_log_grow(log))
		return NULL;
	return (struct pl_hl_mark *)(log->last->marks + log->last->used);
}

static inline void pl_hl_log_commit(struct pl_hl_log *log)
{
	__atomic_store_n(&log->last->used, log->last->used + pl_hl_mark_size(), __ATOMIC_RELEASE);
}

/* A thread's region names, each kept once. All zeros is an empty table. */
struct pl_hl_names {
	const char **slots;
	size_t nr_slots; /* a power of two */
	size_t count;
};

/* A copy that outlives the table, or NULL if there is no memory. */
const char *pl_hl_name(struct pl_hl_names *names, const char *name);

/* Cuts the calling thread's open regions short and frees its set. False if it was not counting. */
bool pl_hl_stop_counting(void);

/* Gives 0 or -ENOMEM. The caller checks the stream. */
int pl_hl_write_json(FILE *file, struct pl_hl_log *const *logs, size_t count);

/* Renames the output folder if it is that of an earlier run. */
void pl_hl_retire_folder(void);

/* Writes this process's file, if it has had regions. */
void pl_hl_write_output(void);
