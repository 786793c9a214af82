/* The start of the channel. The Valgrind tool, which has no libc, uses this too. */
#pragma once

#include <stdint.h>

struct pl_channel_header {
	uint64_t magic;
	uint64_t size;	     /* of the file */
	uint64_t used;	     /* the end of the arena */
	uint64_t unshared;   /* extents of it for which a process had to use private memory */
	uint64_t images;     /* the newest struct pl_image */
	uint64_t dispatches; /* the newest struct pl_dispatch_block */
	uint64_t exact;	     /* the newest struct pl_exact_page */
	uint64_t launches_dropped;
	uint64_t timeline;   /* not 0 if each call of a region is to be kept, */
	uint64_t spans_left; /* up to this many more */
	struct {
		uint64_t
			queue; /* the offset of a struct pl_sample_queue; 0 for no signal sampler */
		uint64_t nr_slots;
		uint64_t period;
		char event[256];
	} sampling;
	uint64_t wants_reports; /* not 0 if the collector follows threads by them */
};
