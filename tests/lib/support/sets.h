/* Counter sets, for tests in which these calls have to succeed. */
#pragma once

#include "support/harness.h"
#include "support/work.h"

#define OPTIONS(...) \
	(&(struct perfloom_set_options){ .size = sizeof(struct perfloom_set_options), __VA_ARGS__ })

struct perfloom_set *open_set(const char *events, const struct perfloom_set_options *options);
struct perfloom_set *start_set(const char *events, const struct perfloom_set_options *options);

/* Opens and starts a set with a callback on its first event. */
struct perfloom_set *start_watched_set(const char *events, uint64_t period,
				       perfloom_overflow_fn *callback, void *data);

/* The result of opening a set, which is closed again. */
int try_open(const char *events, const struct perfloom_set_options *options);

uint64_t value_of(struct perfloom_set *set, size_t index);
struct perfloom_event_info info_of(const struct perfloom_set *set, size_t index);

/* What count_overflow() has seen. It takes one of these as its data. */
struct overflows {
	uint64_t calls;
	uint64_t periods;
	uint64_t in_count_down; /* calls */
	pid_t tid;		/* of the first call */
	bool on_several_threads;
	struct perfloom_overflow last;
};

perfloom_overflow_fn count_overflow;

#define assert_near(value, expected, slack) \
	assert_in_range(value, pl_minus(expected, slack), (expected) + (slack))
