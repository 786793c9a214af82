/* From the names of events to their encodings. Nothing here asks the kernel whether they open. */
#pragma once

#include "base/usage.h"
#include "base/vec.h"

#define PL_MAX_EVENT_NAME 256
#define PL_MAX_CORE_TYPES 4
#define PL_MAX_TERMS 6

enum pl_mode {
	PL_MODE_DEFAULT = 0, /* Both modes, or user mode alone if the kernel allows no more. */
	PL_MODE_USER = 1,
	PL_MODE_KERNEL = 2,
	PL_MODE_BOTH = PL_MODE_USER | PL_MODE_KERNEL,
};

/* The fields of perf_event_attr that choose an event. */
struct pl_encoding {
	uint32_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
};

/* One quantity that the kernel counts. On a hybrid CPU it is a sum, with a part per core type. */
struct pl_counter {
	enum pl_mode mode;
	bool busy_only;	   /* It is the clock of a whole CPU, without the idle time. */
	bool misses_cores; /* Some core type cannot count it. */
	unsigned int nr_parts;
	struct pl_encoding parts[PL_MAX_CORE_TYPES];
};

/* What a name stands for: a sum of counters, each with a factor. Most have one, with factor 1. */
struct pl_event {
	char name[PL_MAX_EVENT_NAME]; /* It has perf's spelling, if perf has the event. */
	unsigned int nr_terms;
	struct {
		int factor;
		struct pl_counter counter;
	} terms[PL_MAX_TERMS];
};

typedef PL_VEC(struct pl_event) pl_event_list;

/* Gives -EINVAL for an unknown name, with a suggestion in the message. */
int pl_event_parse(const char *name, struct pl_event *event);

/* Appends the events of a list with commas. Blanks and empty entries do not matter. */
int pl_event_list_parse(const char *names, pl_event_list *list);

struct pl_counter pl_software_counter(uint64_t config);

bool pl_counter_equal(const struct pl_counter *a, const struct pl_counter *b);
bool pl_counter_is_hardware(const struct pl_counter *counter);
bool pl_counter_is_time(const struct pl_counter *counter);
bool pl_counter_is_faults(const struct pl_counter *counter);

/* Whether it counts the cycles of the core, or those of the reference clock. */
bool pl_counter_is_cycles(const struct pl_counter *counter);

/* True if it happens only inside the kernel, so that user mode alone would always count 0. */
bool pl_counter_needs_kernel(const struct pl_counter *counter);

/* Gives the usage figure that counts the same without perf_event, or PL_USAGE_NONE. */
enum pl_usage_field pl_counter_usage_field(const struct pl_counter *counter);
