/*
 * The regions of PAPI_hl_*. Each thread appends a mark to its own log at each begin, read and end.
 * At exit the logs become one JSON file. A mark never changes, so no thread has to stop for that.
 */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "base/vec.h"
#include "papi/components/component.h"
#include "papi/hl/implicit.h"

struct pl_hl_event {
	char *name; /* It is spelled as the user wrote it. */
	int code;
	bool instant; /* The value itself is reported, not its change. */
	bool is_real; /* The value's bits are those of a double. */
	enum perfloom_quality quality;
};

/* What the environment asks for. It is settled by the first region, and a forked child keeps it. */
struct pl_hl_config {
	bool recording; /* It is false with PAPI_EVENTS=NONE. */
	bool multiplex;
	bool verbose;
	bool report;
	bool ticks_from_cpu;
	bool mirrored; /* A perfloom command is collecting, and gets the regions too. */
	int rank;      /* It is -1 outside a parallel job. */
	char *folder;
	int nr_events;
	struct pl_hl_event events[PERFLOOM_MAX_EVENTS]; /* They are in order of component. */
	int first[PL_PAPI_NR_COMPONENTS + 1]; /* Where the events of each component begin. */
	PL_VEC(char *) left_out; /* The events that were asked for and cannot be counted. */
};

extern struct pl_hl_config pl_hl_config PL_HIDDEN;

/* Fills in pl_hl_config, the first time. The caller holds PL_LOCK_PAPI_HIGH. */
int pl_hl_configure(void);

/* Writes one line on stderr. */
void pl_hl_warn(const char *format, ...) PL_PRINTF(1, 2);

/* The same as pl_ticks(), whose state libperfloom does not export. */
PL_INLINE uint64_t pl_hl_ticks(void)
{
	return likely(pl_hl_config.ticks_from_cpu) ? pl_cpu_counter() : pl_now_ns();
}

enum pl_hl_mark_kind {
	PL_HL_BEGIN,
	PL_HL_READ,
	PL_HL_END,
	PL_HL_CUT,  /* The counters were stopped while the region was open. */
	PL_HL_LOST, /* The counters could not be read, so this mark ends a region with no values. */
};

/* A begin opens a region. Any other mark is about the innermost open one. */
struct pl_hl_mark {
	union {
		uintptr_t kind;	  /* An enum pl_hl_mark_kind, unless the mark is a begin. */
		const char *name; /* A begin has the name of its region instead. */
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

/* A log outlives its thread, and is never freed. */
struct pl_hl_log {
	pid_t tid;
	struct pl_hl_chunk *first;
	struct pl_hl_chunk *last;
};

/* Makes the calling thread's log, and lists it. The caller holds PL_LOCK_PAPI_HIGH. */
struct pl_hl_log *pl_hl_log_create(void);

/* Gives the logs of this process, oldest first. The caller holds PL_LOCK_PAPI_HIGH. */
struct pl_hl_log *const *pl_hl_logs(size_t *count);

bool pl_hl_log_grow(struct pl_hl_log *log);

/* Gives room for one mark, or NULL. The mark counts once it is committed. */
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

/* Cuts the calling thread's open regions short and frees its set. False if it was not counting. */
bool pl_hl_stop_counting(void);

/* Gives 0 or -ENOMEM. The caller checks the stream. */
int pl_hl_write_json(FILE *file, struct pl_hl_log *const *logs, size_t count);

/* Renames the output folder if it is that of an earlier run. */
void pl_hl_retire_folder(void);

/* Writes this process's file, if it has had regions. */
void pl_hl_write_output(void);
