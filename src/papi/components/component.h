/*
 * PAPI's components. The first is the CPU's, which counter sets serve. Each of the others has a
 * list of sensors: values of the whole machine, which any thread can read at any time.
 */
#pragma once

#include "base/vec.h"
#include "papi/core/internal.h"

#define PL_PAPI_CPU 0
#define PL_PAPI_NR_COMPONENTS 3
#define PL_PAPI_CPU_NAME "perf_event"

struct pl_papi_sensor {
	char name[PAPI_MAX_STR_LEN]; /* With the component's, as in "rapl:::NAME". */
	char description[PAPI_MAX_STR_LEN];
	const char *units;
	int data_type;
	bool cumulative; /* It only rises, and a set gives the rise. Otherwise it is a level. */
	/* These two give PAPI's error codes. `read` is async-signal-safe. `write` may be NULL. */
	int (*read)(const struct pl_papi_sensor *sensor, long long *value);
	int (*write)(const struct pl_papi_sensor *sensor, long long value);
	/* The rest is for those two. */
	void *device;
	const char *file;
};

struct pl_papi_catalog {
	PL_VEC(struct pl_papi_sensor) sensors;
	char reason[PAPI_HUGE_STR_LEN]; /* Why some or all of the sensors are missing, or "". */
};

/* Its functions give PAPI's error codes, and run under PL_LOCK_PAPI. */
struct pl_papi_component {
	const char *name;
	const char *description;
	/* Finds the sensors. It runs once, and an error disables the component. */
	int (*list)(struct pl_papi_catalog *catalog);
	/* Comes before the first read of a set that has been marked as running. */
	int (*start)(void);
};

extern const struct pl_papi_component pl_papi_rapl, pl_papi_powercap;

/* NULL if there is no such component. The CPU's has no functions. */
const struct pl_papi_component *pl_papi_component(int component);

/* Whether PAPI_disable_component() has turned it off. */
bool pl_papi_disabled(int component);

/* Gives the catalog, which lasts, of a component other than the CPU's, and why it is disabled. */
int pl_papi_catalog(int component, const struct pl_papi_catalog **catalog);

/* A native event's code has its component above this many bits of an index. */
#define PL_PAPI_INDEX_BITS 24

/* The component that a code would be of. There may be no such component, or no such event. */
static inline int pl_papi_component_of(int code)
{
	return IS_NATIVE(code) ? (code & ~PAPI_NATIVE_MASK) >> PL_PAPI_INDEX_BITS : PL_PAPI_CPU;
}

static inline int pl_papi_sensor_code(int component, size_t index)
{
	return PAPI_NATIVE_MASK | component << PL_PAPI_INDEX_BITS | (int)index;
}

/* NULL unless the code is a sensor's. */
const struct pl_papi_sensor *pl_papi_sensor(int code);

/* The component that a name starts with, as in "rapl:::NAME", or -1. */
int pl_papi_component_in(const char *name);

/* The name may lack its component. */
int pl_papi_find_sensor(const char *name, int *code);

/* Fills in what is particular to the CPU's component. */
void pl_papi_describe_cpu(PAPI_component_info_t *info);

/* Says why perf_event is denied, with the remedy, or gives NULL. The text lasts until an error. */
const char *pl_papi_denial(void);

/* Says in a few words whether hardware counters are missing or denied. */
const char *pl_papi_why_estimated(void);

/* Sets the reason why a component that works lacks some of its events. */
void pl_papi_set_partial(PAPI_component_info_t *info, const char *reason);
