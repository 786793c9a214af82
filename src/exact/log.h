/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The log of what the running thread does. Translated code appends to it, which takes two stores,
 * where a call would have to save all registers. replay() then feeds the models and the tallies.
 */
#pragma once

#include "exact/caches.h"
#include "exact/predictor.h"
#include "exact/tallies.h"

enum entry_kind {
	/* The value is an address, and the detail a size less 1. */
	LOG_FETCH,
	LOG_READ,
	LOG_MODIFY,
	LOG_WRITE,
	/* The detail is the low part of the branch's address. */
	LOG_DECISION, /* The value is whether it was taken. */
	LOG_TARGET,   /* The value is where it went. */
	/* The value is a struct piece, to which the following entries belong. */
	LOG_PIECE,
	/* The value is to be added to the counter that the detail names. */
	LOG_AMOUNT,
	/* The value is the stack pointer. */
	LOG_ENTRY, /* LOG_PIECE follows. */
	LOG_CALL,
	LOG_RETURN,
	LOG_INDIRECT_JUMP,
	LOG_NOTHING,
	LOG_END,
};

struct log_entry {
	uint64_t value;
	union {
		struct {
			uint8_t kind;
			uint8_t instruction; /* its index in the piece */
			uint16_t detail; /* below 2 to the 15th, so that one store writes `word` */
		};
		uint64_t word;
	};
};

/* A block replays the log if it holds more than LOG_LIMIT, and then adds at most LOG_SPARE. */
#define LOG_LIMIT 1024
#define LOG_SPARE 8192

extern struct log_entry log_entries[LOG_LIMIT + LOG_SPARE + 1], *log_end;

/* What the log of one thread is replayed on. The models are made when they are first needed. */
struct player {
	unsigned int pauses;
	struct caches *caches;
	struct predictor *predictor;
	struct totals totals;
	struct call_stack stack;
};

/* That of the thread that runs, or that ran last. */
extern struct player *player;

/* Empties the log. */
void replay(void);
