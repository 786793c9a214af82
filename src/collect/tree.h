/* The processes and threads of a run. Times are on CLOCK_MONOTONIC, and 0 where unknown. */
#pragma once

#include "base/names.h"
#include "collect/arguments.h"
#include "counters/plan.h"

struct pl_mapping;

struct pl_process {
	uint64_t id;
	pid_t pid;
	pid_t ppid;
	char command[PL_COMM_SIZE];
	uint64_t start_ns;
	uint64_t end_ns;
	PL_VEC(uint64_t) execs;
	struct pl_argument_history arguments;
	struct pl_task *threads;
	size_t nr_live_threads;
	bool was_running;	    /* when we attached */
	struct pl_usage baseline;   /* at that time */
	struct pl_figure figures[]; /* for each counter, where known as a whole */
};

struct pl_task {
	uint64_t id;
	struct pl_process *process;
	struct pl_task *next;	 /* the next thread of the process */
	struct pl_task *earlier; /* the previous holder of its tid */
	pid_t tid;
	pid_t present_tid; /* It differs after an exec, in which a thread takes over the pid. */
	char name[PL_COMM_SIZE];
	uint64_t start_ns;
	uint64_t end_ns;
	struct pl_usage baseline;
	void *extra; /* the follower's own bytes, zero at first */
	struct pl_figure figures[];
};

enum pl_cpu_state {
	PL_ON_CPU,
	PL_PREEMPTED,
	PL_BLOCKED,
};

/* Hears what happens to the tasks of a tree, in order of time, whichever follower has found it. */
struct pl_task_observer {
	/* A process has been born of `ppid`, or was running when we attached to it. */
	void (*started)(struct pl_task_observer *observer, const struct pl_process *process,
			bool was_running);
	void (*execed)(struct pl_task_observer *observer, const struct pl_task *task,
		       uint64_t time_ns);
	void (*ended)(struct pl_task_observer *observer, const struct pl_task *task);
	/* Only perf_event tells these two, and only if a sampler has asked for them. */
	void (*mapped)(struct pl_task_observer *observer, pid_t pid,
		       const struct pl_mapping *mapping);
	void (*switched)(struct pl_task_observer *observer, const struct pl_task *task,
			 enum pl_cpu_state state, uint64_t time_ns);
	/* It tells those two of a task from now on, and may have missed some before. */
	void (*tapped)(struct pl_task_observer *observer, const struct pl_task *task,
		       bool is_runnable, uint64_t time_ns);
};

/* Tells the tree's observer, if it has one. */
#define pl_tree_tell(tree, event, ...) \
	((tree)->observer ? (tree)->observer->event((tree)->observer, __VA_ARGS__) : (void)0)

struct pl_tree {
	struct pl_task_observer *observer;
	size_t nr_counters;
	size_t extra_size;
	PL_VEC(struct pl_process *) processes;
	PL_VEC(struct pl_task *) tasks;
	PL_VEC(struct pl_knock {
		pid_t pid;
		int fd;
	})
	knocks; /* for the door to answer */
	struct pl_names argument_texts;
	/* The processes whose arguments may have to be read from /proc. */
	PL_VEC(struct pl_unread {
		struct pl_process *process;
		uint64_t since_ns;
	})
	unread;
	struct pl_task **by_tid; /* the latest holder of each tid */
};

int pl_tree_init(struct pl_tree *tree, size_t nr_counters);
void pl_tree_free(struct pl_tree *tree);

/* Drops all processes and threads. */
void pl_tree_clear(struct pl_tree *tree);

/* The latest thread or process with the id, ended or not. NULL if there is none. */
struct pl_task *pl_tree_task(const struct pl_tree *tree, pid_t tid);
struct pl_process *pl_tree_process(const struct pl_tree *tree, pid_t pid);

/* Adds a process, and gives its first thread. All figures start unknown. NULL without memory. */
struct pl_task *pl_tree_add_process(struct pl_tree *tree, pid_t pid, pid_t ppid, const char *name,
				    uint64_t time_ns);
struct pl_task *pl_tree_add_task(struct pl_tree *tree, struct pl_process *process, pid_t tid,
				 const char *name, uint64_t time_ns);

/* The thread that had these ids at that time. One whose birth went unseen is added. */
struct pl_task *pl_tree_find_or_add(struct pl_tree *tree, pid_t pid, pid_t tid, uint64_t time_ns);

/* Adds a running thread as /proc shows it, and its process if that is new. -ESRCH if it is gone. */
int pl_tree_add_running(struct pl_tree *tree, pid_t pid, pid_t tid, uint64_t time_ns,
			struct pl_task **task);

int pl_tree_add_unread(struct pl_tree *tree, struct pl_process *process);

/* /proc rounds a birth down to a clock tick. This puts in a better time, once one is known. */
void pl_task_refine_birth(struct pl_task *task, uint64_t time_ns);

/* The process ends with its last thread. Ending a thread again changes nothing. */
void pl_task_end(struct pl_tree *tree, struct pl_task *task, uint64_t time_ns);
void pl_process_end(struct pl_tree *tree, struct pl_process *process, uint64_t time_ns);

/* The thread has loaded the program with this name. */
int pl_task_exec(struct pl_tree *tree, struct pl_task *task, const char *name, uint64_t time_ns);

/* A name that is a knock at the door (see channel/door.h) is not kept, but added to `knocks`. */
int pl_task_rename(struct pl_tree *tree, struct pl_task *task, const char *name);

/* After an exec from another thread than the first, that thread has the pid for its tid. */
void pl_task_take_over_pid(struct pl_tree *tree, struct pl_task *task);

void pl_copy_name(char to[PL_COMM_SIZE], const char *from);

/* One whose birth went unseen may well have ended unseen too. */
static inline bool pl_process_lives(const struct pl_process *process)
{
	return process->start_ns && !process->end_ns;
}

/* The sum over the threads of a process. */
struct pl_figure pl_process_sum(const struct pl_process *process, size_t slot);

/* The time of the first exec after `time_ns`, or UINT64_MAX. */
uint64_t pl_process_next_exec(const struct pl_process *process, uint64_t time_ns);
