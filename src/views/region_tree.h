/* Sums the threads' trees of regions into one tree for the run, or each rank, process or thread. */
#pragma once

#include "base/paths.h"
#include "base/region_sum.h"
#include "profile/regions.h"
#include "views/table.h"

/* How a region's wall time is spread over the ranks, and over the threads inside each. */
struct pl_rank_sums {
	struct pl_spread spread;
	/*
	 * Over the ranks with several callers: their time if all took as long as the slowest, and
	 * as it is.
	 */
	uint64_t threads_slowest_ns, threads_total_ns;
};

/* The data of each node of such a tree. The node's weight is the region's whole wall time. */
struct pl_tree_node {
	struct pl_region_sum sum;
	uint64_t region_id, nr_threads;
	/* Only main threads count the events of whole CPUs. This is about those threads. */
	struct {
		uint64_t nr_processes, last_process_id, wall_ns;
		bool misses_calls; /* Other threads have called the region too. */
	} machine;
	struct {
		uint64_t id, wall_ns;
	} last_rank, last_thread; /* The rank and the thread that were being summed last. */
	struct {
		uint64_t count, total_ns, slowest_ns;
	} callers; /* That rank's threads that entered it, and did not just inherit it. */
	struct pl_rank_sums earlier_ranks;
	struct pl_figure figures[]; /* The room for those of `sum`. */
};

/* Over all ranks, the last one too. A run without ranks counts as one. */
struct pl_rank_sums pl_sum_of_ranks(const struct pl_tree_node *node);

/* `owner` is the first thread that was summed into the tree. */
typedef int pl_tree_visitor(const struct pl_paths *tree, const struct pl_thread_label *owner,
			    void *data);

int pl_each_region_tree(struct pl_profile *profile, enum pl_grouping per, pl_tree_visitor *visit,
			void *data);

/*
 * Joins the names from the top with "/", and escapes "/" and "\" in them. Of a longer path, "..."
 * stands for all but the last `most_names`. The caller frees it.
 */
char *pl_path_text(const struct pl_paths *tree, const struct pl_path *path, size_t most_names);
