/* What the fuzz targets share. Each also builds without libFuzzer, to replay files. */
#pragma once

#include <perfloom.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                     \
	do {                                                                                   \
		if (!(condition)) {                                                            \
			fprintf(stderr, "%s:%d: %s fails; the last error was: %s\n", __FILE__, \
				__LINE__, #condition, perfloom_last_error());                  \
			abort();                                                               \
		}                                                                              \
	} while (0)

struct input {
	const uint8_t *at;
	size_t left;
};

/* Zeros fill in for what is missing. */
static inline void take(struct input *input, void *to, size_t size)
{
	size_t length = pl_min(size, input->left);

	memset(to, 0, size);
	if (length)
		memcpy(to, input->at, length);
	*input = (struct input){ input->at + length, input->left - length };
}

static inline uint64_t take_number(struct input *input, size_t size)
{
	uint64_t number = 0;

	take(input, &number, size);
	return number;
}

struct pl_collect_options;
struct pl_course;
struct pl_follower;

/*
 * Starts a run of no program that takes samples, and fills in the options. Its unwinder looks at no
 * process. The caller adds the follower.
 */
void start_run(struct pl_course *course, struct pl_collect_options *options, const char *denial);

/* Whatever a run has taken in, it has to give a profile that can be shown. Frees the course. */
void end_run(struct pl_course *course);

/* Operations for a follower that lives on the stack. */
int do_nothing(struct pl_follower *follower);
void keep_follower(struct pl_follower *follower);

/* Open for writing, to /dev/null. */
FILE *nowhere(void);
