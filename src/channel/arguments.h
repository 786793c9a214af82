/*
 * How the threads agent tells a program's arguments. They have a queue of their own, so that long
 * ones never crowd out a report. A message is a chain of slots, of which only the first gets ready.
 */
#pragma once

#include <stdint.h>

/* What comes after this many bytes of a command line is left out. */
#define PL_MOST_ARGUMENT_BYTES (128 << 10)

enum pl_arguments_kind {
	PL_ARGUMENTS_OWN = 1, /* The program has just been loaded. */
	PL_ARGUMENTS_EXECING, /* The process is about to load a program that has no agent. */
	PL_ARGUMENTS_SPAWNED, /* Its parent has started it with such a program. */
};

struct pl_arguments_head {
	uint32_t kind;
	int32_t pid;
	uint64_t time_ns;     /* CLOCK_MONOTONIC */
	uint64_t stack_start; /* As /proc has it, or 0. */
	uint64_t size;	      /* The bytes of all slots, in which each word ends with a 0. */
};

struct pl_arguments_slot {
	struct pl_arguments_head head; /* Only the first slot has it. */
	uint64_t next;		       /* The index of the next slot. */
	char bytes[984];
};
