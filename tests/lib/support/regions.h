/* What the library says of this process's regions. */
#pragma once

#include "support/sets.h"

/* The sum over all regions with that name, and how many there are. */
struct found {
	const char *name;
	size_t count;
	uint64_t calls, open, wall_ns, cpu_ns;
	uint32_t depth; /* of the last */
	pid_t tid;
};

struct found find_region(const char *name);

/* What perfloom_regions_dump() writes, for the caller to free. */
char *dump_regions(void);

/* All that was written to a memfd, for the caller to free. It closes the descriptor. */
char *contents_of(int fd);

#define assert_has(text, part)                                          \
	do {                                                            \
		if (!strstr(text, part))                                \
			fail_msg("no \"%s\" in:\n%.2000s", part, text); \
	} while (0)
