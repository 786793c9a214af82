/* From the names of events to their encodings. Nothing here asks the kernel whether they open. */
#pragma once

#include "base/usage.h"
#include "base/vec.h"

#define PL_MAX_EVENT_NAME 256
#define PL_MAX_CORE_TYPES 4
#define PL_MAX_TERMS 6
#define PL_MAX_PMU_NAME 48
#define PL_MAX_UNIT 24

/* The `precise` of ":P", until pl_perf_probe() has found the highest level that the CPU has. */
#define PL_MOST_PRECISE 4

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
	bool beside_core; /* Its PMU is not the core's, and so takes none of the core's counters. */
	bool of_cpus;	  /* It counts whole CPUs or sockets, as power does, and never a task. */
	bool led_by_slots; /* Its group has Intel's top-down events, which "slots" has to lead. */
	uint8_t precise;   /* The precise_ip for its samples. Counting does not use it. */
	uint8_t group;	   /* Counters with the same number run together. It is 0 for none. */
	char pmu[PL_MAX_PMU_NAME]; /* With `of_cpus`: the PMU, or the family of PMUs, in sysfs. */
	unsigned int nr_parts;
	struct pl_encoding parts[PL_MAX_CORE_TYPES];
};

/* What a name stands for: a sum of counters, each with a factor. Most have one, with factor 1. */
struct pl_event {
	char name[PL_MAX_EVENT_NAME];	  /* It has perf's spelling, if perf has the event. */
	char spelling[PL_MAX_EVENT_NAME]; /* What parses to it, or empty if its name does. */
	char unit[PL_MAX_UNIT];		  /* The unit that sysfs gives it, or empty. */
	uint64_t scale; /* The factor from counts to that unit, for pl_mul_q32(); or 0 for none. */
	uint8_t braces; /* The number of the group that a list has put it in, or 0. */
	unsigned int nr_terms;
	struct {
		int factor;
		struct pl_counter counter;
	} terms[PL_MAX_TERMS];
};

typedef PL_VEC(struct pl_event) pl_event_list;

/* Gives -EINVAL for an unknown name, with a suggestion in the message. */
int pl_event_parse(const char *name, struct pl_event *event);

/*
 * The same for a program that tries many names. It spends no time on a suggestion, nor on a search
 * of all PMUs for a name that has none in front.
 */
int pl_event_lookup(const char *name, struct pl_event *event);

/*
 * Appends the events of a list with commas, in which braces make groups. Blanks and empty entries
 * do not matter.
 */
int pl_event_list_parse(const char *names, pl_event_list *list);

/* Gives the text that parses to the same list, for the caller to free. NULL without memory. */
char *pl_event_list_spell(const pl_event_list *list);

struct pl_counter pl_software_counter(uint64_t config);

bool pl_counter_equal(const struct pl_counter *a, const struct pl_counter *b);

/* Whether it takes one of the core's counters. */
bool pl_counter_is_hardware(const struct pl_counter *counter);
bool pl_counter_is_time(const struct pl_counter *counter);
bool pl_counter_is_faults(const struct pl_counter *counter);

/* Whether it can be opened on a task. The others are of whole CPUs or sockets. */
static inline bool pl_counter_is_of_task(const struct pl_counter *counter)
{
	return !counter->of_cpus;
}

/* Gives the part of `leader` that is in one group with that part of `member`, or -1. */
int pl_counter_leading_part(const struct pl_counter *leader, const struct pl_counter *member,
			    unsigned int part);

/* Whether it counts the cycles of the core, or those of the reference clock. */
bool pl_counter_is_cycles(const struct pl_counter *counter);

/* True if it happens only inside the kernel, so that user mode alone would always count 0. */
bool pl_counter_needs_kernel(const struct pl_counter *counter);

/* Gives the usage figure that counts the same without perf_event, or PL_USAGE_NONE. */
enum pl_usage_field pl_counter_usage_field(const struct pl_counter *counter);
