/* The call trees of threads, summed into one tree for all, for each process or for each thread. */
#pragma once

#include "base/paths.h"
#include "profile/regions.h"
#include "views/table.h"

/* The data of a path. */
struct pl_region_sum {
	uint64_t calls;
	uint64_t open;
	uint64_t self_wall_ns; /* the whole wall time is the path's weight */
	uint64_t nr_threads;
	uint64_t nr_callers;	 /* of those threads, with */
	uint64_t callers_ns;	 /* their wall time */
	uint64_t slowest_ns;	 /* the most wall time of one thread */
	struct pl_spread spread; /* over all ranks but */
	uint64_t rank;		 /* the last one, with */
	uint64_t rank_ns;	 /* its wall time */
	uint64_t thread_id;	 /* the last one, with */
	uint64_t thread_ns;	 /* its wall time */
	struct {
		struct pl_figure whole, self;
	} events[];
};

/* `thread` is one of those in the tree. */
typedef int pl_tree_visitor(const struct pl_paths *tree, const struct pl_thread_label *thread,
			    void *data);

int pl_each_region_tree(struct pl_profile *profile, enum pl_grouping per, pl_tree_visitor *visit,
			void *data);

/* The names from the top, with "/" between them and a backslash before their own, and before a
 * backslash. For the caller to free. */
char *pl_path_text(const struct pl_paths *tree, const struct pl_path *path);
