/* The state of one collection, and the interface of what follows the program's threads. */
#pragma once

#include <sys/resource.h>

#include "base/paths.h"
#include "channel/reader.h"
#include "collect/collect.h"
#include "collect/tree.h"

struct pl_run {
	const struct pl_collect_options *options;
	bool attached;
	struct pl_plan plan;
	enum pl_usage_field fields[PL_MAX_COUNTERS]; /* what can stand in for each counter */
	struct pl_tree tree;
	struct pl_figure totals[PL_MAX_COUNTERS];
	struct pl_profile *profile;
	struct pl_channel_reader channel;
	struct pl_dispatch_reader *dispatches;
	struct pl_sampling *sampling;
	struct pl_paths regions;
	struct pl_paths region_offsets;
	PL_VEC(char *) environment; /* NAME=VALUE, to be set for the program */
	PL_VEC(char *) wrapper;	    /* arguments that go in front of the command */
	int epoll_fd;

	pid_t child; /* the command, or 0 */
	uint64_t started_unix_ns;
	uint64_t start_ns;
	uint64_t end_ns;
	int wait_status;
	struct pl_usage waited; /* by the command and the descendants that were waited for */
};

/* Frees all but the profile. */
void pl_run_free(struct pl_run *run);

/* Has the run's loop wake up when the descriptor has news. */
int pl_run_watch(struct pl_run *run, int fd);

/* Sets a variable for the program. */
int pl_run_setenv(struct pl_run *run, const char *name, const char *value);

/* Adds to a variable that is a list with colons, in front of what it holds. */
int pl_run_prepend_env(struct pl_run *run, const char *name, const char *item);

void pl_run_note(struct pl_run *run, const char *topic, const char *format, ...) PL_PRINTF(3, 4);

/* `count` may be PERFLOOM_UNKNOWN. */
void pl_run_loss(struct pl_run *run, const char *topic, uint64_t count, const char *format, ...)
	PL_PRINTF(4, 5);

/* Finds or stores a region. `parent` is 0 at the top. PERFLOOM_UNKNOWN if there is no memory. */
uint64_t pl_run_region_id(struct pl_run *run, uint64_t parent, const char *name, size_t length);

/* The same for the node at an offset in the channel. PERFLOOM_UNKNOWN for 0, or for nonsense. */
uint64_t pl_run_region_at(struct pl_run *run, uint64_t offset);

struct pl_follower;

struct pl_follower_ops {
	/* Takes in what has happened. Gives the most milliseconds to wait, or an error. */
	int (*drain)(struct pl_follower *follower);
	/* Fills in all figures and the totals. The command has ended, and is still in /proc. */
	int (*finish)(struct pl_follower *follower);
	void (*destroy)(struct pl_follower *follower);
};

struct pl_follower {
	const struct pl_follower_ops *ops;
	const char *method;
	struct pl_run *run;
};

/* Each makes ready for the command's launch, or attaches. */
int pl_follow_by_perf(struct pl_run *run, struct pl_follower **follower);
int pl_follow_by_accounting(struct pl_run *run, struct pl_follower **follower);

/* Writes the run into its profile. */
int pl_run_store(struct pl_run *run, const char *method);

/* The part of that which is regions. It adds the threads that only they know of. */
int pl_run_store_regions(struct pl_run *run);
