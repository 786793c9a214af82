/*
 * The outer part of a stack, which lies beyond the copy that a sample has.
 *
 * Return addresses that the sampler has taken along the frame pointers are those of the same
 * instant. All others have to be read from the process, later. They count only if they have not
 * changed: the read before the sample has to agree with the read after it.
 */
#pragma once

#include "unwind/peeks.h"
#include "unwind/unwind.h"

struct pl_space;

/* A stack as it was read at one time, from the innermost frame out. */
struct pl_outer_read {
	PL_VEC(struct pl_outer_frame {
		uint64_t sp;
		uint32_t site;
		/* If the call has lately been at several sites of this function: their offsets. */
		uint32_t lowest, highest;
	})
	frames;
	uint64_t time_ns;
};

/* How steady something is from one read to the next. */
struct pl_steadiness {
	uint32_t nr_repeats; /* since it last changed */
	int32_t debt; /* If it is positive, changes come too fast for the reads to see all. */
};

/* All zeros at first. */
struct pl_outer_parts {
	/* What lies beyond one frame of one thread. */
	PL_MAP(struct pl_outer_part {
		struct {
			uint64_t tid, cfa;
			uint64_t hash; /* of that frame's function, and of the sites known beyond */
		} key;
		struct pl_outer_read read;
		uint64_t trusted_until_ns; /* if no read finds a sound stack again */
		pl_peek_plan plan;
		struct pl_steadiness functions, sites;
		bool has_changed, is_trusted;
	})
	parts;
	/* The last two reads of a thread that have had a sample between them. */
	PL_MAP(struct pl_outer_thread {
		pid_t key;
		struct pl_outer_read earlier, latest;
	})
	threads;
	size_t nr_frames; /* that all of those have room for */
	struct pl_peeks peeks;
};

void pl_outer_parts_free(struct pl_outer_parts *outer);

/*
 * Goes on with the unwinder's trace, which has ended with the copy. Gives whether it is whole then.
 * If not, it has only the frames that are sure.
 */
bool pl_add_outer_part(struct pl_unwinder *unwinder, struct pl_space *space,
		       const struct pl_capture *capture);
