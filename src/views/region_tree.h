/* Sums the threads' trees of regions into one tree for the run, or each rank, process or thread. */
#pragma once

#include "base/paths.h"
#include "base/region_sum.h"
#include "profile/regions.h"
#include "views/table.h"

/* The data of each node of such a tree. The node's weight is the region's whole wall time. */
struct pl_tree_node {
	struct pl_region_sum sum;
	uint64_t nr_threads;
	struct {
		uint64_t count, total_ns, slowest_ns;
	} callers; /* The threads that entered it, and did not just inherit it in a fork. */
	struct {
		uint64_t id, wall_ns;
	} last_rank, last_thread;   /* The rank and the thread that were being summed last. */
	struct pl_spread spread;    /* The wall times of all ranks before `last_rank`. */
	struct pl_figure figures[]; /* The room for those of `sum`. */
};

/* The first thread that was summed into a tree. */
struct pl_tree_owner {
	uint64_t rank, pid, tid;
	char *host;
};

typedef int pl_tree_visitor(const struct pl_paths *tree, const struct pl_tree_owner *owner,
			    void *data);

int pl_each_region_tree(struct pl_profile *profile, enum pl_grouping per, pl_tree_visitor *visit,
			void *data);

/*
 * Joins the names from the top with "/", and escapes "/" and "\" in them. Of a longer path, "..."
 * stands for all but the last `most_names`. The caller frees it.
 */
char *pl_path_text(const struct pl_paths *tree, const struct pl_path *path, size_t most_names);
