/* The open regions of a live process, read from outside without stopping it. */
#pragma once

#include "base/names.h"
#include "channel/reader.h"

/* All zeros is a closed one. */
struct pl_live_regions {
	struct pl_channel_reader channel;
	uint64_t image;
	PL_MAP(struct pl_live_track {
		pid_t key; /* the id that a thread knows itself by */
		uint64_t offset;
	})
	tracks;
};

/* Gives 1, or 0 if the process has made no mark, or an error. Close it in any case. */
int pl_live_regions_open(struct pl_live_regions *live, pid_t pid);
void pl_live_regions_close(struct pl_live_regions *live);

/* From the innermost out. */
typedef PL_VEC(struct pl_open_region {
	const char *name;
	uint64_t open_ns;
}) pl_open_region_list;

/* The names are kept in `texts`. */
int pl_list_open_regions(struct pl_live_regions *live, pid_t inner_tid, struct pl_names *texts,
			 pl_open_region_list *regions);

/* Writes those of each thread, as a crash does. Writes nothing if they cannot be read. */
int pl_print_live_regions(pid_t pid, int fd);
