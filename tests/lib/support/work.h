/* Known amounts of work, and what the kernel says of this process. None of it uses the library. */
#pragma once

#include "base/clock.h"

#define MS(count) ((count)*NS_PER_MS)

/* How far a set's CPU time may be from the thread's clock: a millisecond of stolen time. */
#define CLOCK_SLACK_NS (1100 * NS_PER_US)

uint64_t thread_ns(void);

/* Uses at least that much CPU time, nearly all of it inside count_down(). */
void spin(uint64_t ns);

void nap(uint64_t ns);

/* Runs two instructions a round, and one to return. `rounds` is not 0. */
void count_down(uint64_t rounds);

bool is_in_count_down(const void *pc);

/* Takes one minor fault for each page. */
void touch_pages(size_t count);

/* The most faults that touch_pages() and a few calls add, a sanitizer's included. */
#define FAULT_SLACK 40

/*
 * Moves this thread, and those that it starts, to the nth of the CPUs it began with, or gives -1.
 */
int pin_to_cpu(int nth);

int count_descriptors(void);
int count_perf_descriptors(void);
int count_mappings(const char *text);
int count_timers(void);

static inline int count_perf_mappings(void)
{
	return count_mappings("[perf_event]");
}
