/* The kernel's RAPL zones in /sys/class/powercap, which both energy components read. */
#pragma once

#include "papi/components/component.h"

#define PL_ZONE_PATH_SIZE 128

/* A part of the machine that has an energy counter: a package or die, or a subzone of one. */
struct pl_zone {
	char folder[64]; /* It ends in a slash. */
	char name[32];	 /* The kernel's, such as "package-0", "core", "dram" or "psys". */
	int package;	 /* It is -1 for the platform's zone, "psys". */
	int die;
	int subzone; /* It is -1 at the top. */
	/* The microjoules at which its counter wraps. It is 0 if the counter cannot be read. */
	uint64_t range;
	uint64_t total; /* The counter as it was last read, with the wraps added back. */
};

/* In order of package and die, each before its subzones. pl_zones_find() fills it in for good. */
extern struct pl_zones {
	struct pl_zone *items;
	size_t count;
} pl_zones PL_HIDDEN;

/* The next two give PAPI's error codes, and their callers hold PL_LOCK_PAPI. */

/* Fails if no counter can be read. Writes the reason, also if only some cannot. */
int pl_zones_find(char reason[PAPI_HUGE_STR_LEN]);

/* Has a thread read the counters, often enough to see each wrap, while a set of sensors runs. */
int pl_zones_watch(void);

/* The rest is async-signal-safe, and gives PAPI's error codes too. */

/* Gives the path of one of the zone's files, in `path`. */
const char *pl_zone_path(const struct pl_zone *zone, const char *file,
			 char path[PL_ZONE_PATH_SIZE]);

/* Gives the code for `errno`, after a call on one of those files has failed. */
static inline int pl_zone_failure(void)
{
	return errno == EACCES || errno == EPERM ? PAPI_EPERM : PAPI_ESYS;
}

int pl_zone_read(const struct pl_zone *zone, const char *file, long long *value);

/* Brings the zone's total up to date, and gives it. Any number of threads may call it at once. */
int pl_zone_energy(struct pl_zone *zone, long long *microjoules);
