/*
 * The rows of a profile, as writers give them and readers get them. schema.c ties each member to
 * its column, and docs/profile-format.md describes the columns.
 *
 * Ids count from 1, and 0 stands for none. Any other number that is not known is PERFLOOM_UNKNOWN
 * here, and NULL in the file. Times count from the start of the run.
 */
#pragma once

#include "base/region_sum.h"

struct pl_run_record {
	const char *command;
	const char *host;
	const char *kernel;
	const char *version; /* of perfloom */
	const char *method;  /* how the threads were followed */
	uint64_t started_unix_ns;
	uint64_t wall_ns;
	uint64_t exit_code;
	uint64_t signal;
	uint64_t rank;
	bool finished;	   /* false in a checkpoint */
	const char *job;   /* the id that the launcher has given all ranks, or empty */
	uint64_t job_size; /* how many ranks the launcher has started */
	const char *model; /* what --exact simulates caches and branches with; else empty */
};

struct pl_event_record {
	const char *name;
	const char *unit;
	bool user_only;
	struct pl_figure total;
	uint64_t id;
	bool of_cpus; /* It counts whole CPUs or sockets, with all that runs there. */
};

struct pl_metric_record {
	uint64_t id;
	const char *name;
	const char *unit;
	const char *formula; /* see metrics/formula.h */
};

/* Something that the reader of the numbers has to know. */
struct pl_note_record {
	const char *topic;
	bool is_loss;
	uint64_t count; /* of what was lost */
	const char *text;
};

/* A process or a thread. Unlike a pid, an id is never used twice. */
struct pl_task_record {
	uint64_t id;
	uint64_t process_id;
	uint64_t pid;
	uint64_t ppid;
	uint64_t tid;
	uint64_t rank;
	const char *host;
	const char *name;
	uint64_t start_ns;
	uint64_t end_ns; /* unknown if it outlived the run */
	/* A process's words after argv[0], quoted for a shell and masked. Empty or NULL if unknown.
	 */
	const char *arguments;

	/* Only readers get these. */
	uint64_t nr_threads;
	const struct pl_figure *figures; /* one for each event */
};

/* How much of an event a process, a thread, a use of a region or a sample record has had. */
struct pl_count_record {
	uint64_t owner_id;
	uint64_t event_id;
	struct pl_figure figure;
	uint64_t self; /* for a region: without its children's */
};

/* What readers are told about the thread of a record. */
struct pl_thread_label {
	uint64_t process_id;
	uint64_t pid;
	uint64_t tid;
	const char *command;
	const char *name;
	uint64_t rank;
	const char *host;
};

/* One path of region names, for all threads. A parent's id is lower than its children's. */
struct pl_region_record {
	uint64_t id;
	uint64_t parent_id;
	const char *name;
};

/* What a thread has spent in a region. After an exec it can have a second such record. */
struct pl_use_record {
	uint64_t id;
	uint64_t region_id;
	uint64_t thread_id;
	struct pl_region_sum sum; /* Only readers get its figures, one for each region event. */

	/* Only readers get this. */
	struct pl_thread_label thread;
};

/* One call of a region, on the timeline. */
struct pl_span_record {
	uint64_t id;
	uint64_t thread_id;
	uint64_t region_id;
	uint64_t start_ns;
	uint64_t end_ns; /* unknown if it never ended */

	/* Only readers get these. */
	uint64_t wall_ns; /* One that never ended lasts to the end of its thread, or of the run. */
	const char *name;
	struct pl_thread_label thread;
};

/* A region that was open when its thread was last seen. The innermost of a thread comes first. */
struct pl_last_region_record {
	uint64_t thread_id;
	uint64_t region_id;
	uint64_t open_ns;
	bool leaving;
	uint64_t unrecorded;

	/* Only readers get these. */
	const char *name;
	struct pl_thread_label thread;
};

/* How a time is spread over the ranks that have any of it. */
struct pl_spread {
	uint64_t nr_ranks, total_ns, min_ns, max_ns, slowest_rank;
};

static inline void pl_spread_add(struct pl_spread *spread, uint64_t rank, uint64_t ns)
{
	if (!spread->nr_ranks || ns > spread->max_ns) {
		spread->max_ns = ns;
		spread->slowest_rank = rank;
	}
	spread->min_ns = spread->nr_ranks++ ? pl_min(spread->min_ns, ns) : ns;
	spread->total_ns += ns;
}

struct pl_kernel_record {
	uint64_t id;
	const char *name;   /* demangled */
	const char *symbol; /* as the runtime has it */

	/* Only readers get these. The times are over the launches that have any. */
	uint64_t calls, failed, untimed;
	uint64_t total_ns, mean_ns, min_ns, max_ns;
	struct pl_figure work_items, work_groups;
	struct pl_spread spread; /* if there are several ranks */
};

struct pl_device_record {
	uint64_t id;
	const char *backend;
	const char *name;
	const char *address; /* tells it from others of its name on its host; empty if unknown */
	const char *host;
};

struct pl_gpu_counter_record {
	uint64_t id;
	const char *name;
};

/* One launch of a GPU kernel. */
struct pl_dispatch_record {
	uint64_t id; /* Readers get the launch's place in the order of launches instead. */
	uint64_t thread_id;
	uint64_t kernel_id;
	uint64_t device_id;
	uint64_t region_id;
	uint64_t stack_id;
	const char *status; /* "ok", "untimed" or "failed" */
	int64_t error;	    /* the runtime's code, if it has failed */
	uint64_t queue;	    /* counted from 1 in each process */
	uint64_t launch_ns, start_ns, end_ns;
	uint64_t grid[3], group[3]; /* in work-items */
	uint64_t local_bytes;
	uint64_t registers, accumulators, scalar_registers, scratch_bytes; /* of one work-item */

	/* Only readers get these. */
	uint64_t work_items, work_groups;
	const char *kernel, *symbol, *backend, *device;
	const char *region;	/* the innermost that was open, or NULL */
	const double *counters; /* for each of the overview's `gpu_counters`; NAN where unknown */
	struct pl_thread_label thread;
};

struct pl_dispatch_count_record {
	uint64_t dispatch_id;
	uint64_t counter_id;
	double value;
};

/* One copy or fill of a GPU's memory. */
struct pl_copy_record {
	uint64_t id;
	uint64_t thread_id;
	uint64_t device_id;
	uint64_t region_id;
	uint64_t stack_id;
	uint64_t queue;
	const char *direction; /* "to-device", "to-host", "on-device" or "fill" */
	uint64_t bytes;
	uint64_t launch_ns, start_ns, end_ns;
	const char *status; /* as that of a launch */
	int64_t error;

	/* Only readers get these. */
	uint64_t bytes_per_second;
	const char *backend, *device;
	const char *region; /* the innermost that was open, or NULL */
	struct pl_thread_label thread;
};

/* One call in which a thread has waited for a GPU. */
struct pl_gpu_wait_record {
	uint64_t id;
	uint64_t thread_id;
	uint64_t region_id;
	const char *call;
	uint64_t start_ns;
	uint64_t end_ns; /* unknown if it never returned */
};

/* A time in which a process had switched the capture of its GPU work off. */
struct pl_gpu_pause_record {
	uint64_t id;
	uint64_t thread_id;
	uint64_t start_ns;
	uint64_t end_ns; /* unknown if it stayed off */
};

struct pl_sampling_record {
	const char *event; /* NULL if the profile has no samples */
	const char *unit;
	const char *sampler; /* "kernel", "signal", "exact" or "none" */
	uint64_t period;     /* 0 if it varies */
	bool user_only;
	uint64_t count;
	uint64_t cut;	   /* how many of the samples have a stack that is not whole */
	uint64_t slice_ns; /* how finely their times are known; 0 if they have none */
	/*
	 * Each slice of time holds only a random draw of its rare stacks. In an exact profile, the
	 * callers of each line are such a draw.
	 */
	bool thinned;
	bool has_regions; /* The samples know their region. */
	bool has_waits;
	bool has_callers; /* Only the exact counts of older formats lack them. */
};

struct pl_module_record {
	const char *path;
	const char *build_id; /* in hex, or empty */
	uint32_t id;
};

#define PL_PYTHON_LANGUAGE "python"

/* One with no symbol is named MODULE+0xOFFSET. A Python function's module is its source file. */
struct pl_function_record {
	uint32_t id;
	uint32_t module_id;
	const char *name;
	const char *file;     /* of its source, or empty */
	const char *language; /* of an interpreter's frame; empty for native code */
};

/* A place in a function. */
struct pl_location_record {
	uint32_t id;
	uint32_t function_id;
	uint32_t line;		/* or 0 */
	bool inlined;		/* into the frame that is its parent in a stack */
	uint64_t offset;	/* in the module's file, or 0 */
	const char *file;	/* that has the line; empty if that is the function's own */
	uint32_t line_checksum; /* see symbols/source.h */
};

/* A source file as it was during the run. */
struct pl_source_record {
	uint32_t id;
	const char *path;
	uint64_t checksum;
	bool is_newer; /* It had been written after the code was built or loaded. */
};

/* The innermost frame of a stack, on top of the stack of its callers, which has a lower id. */
struct pl_stack_record {
	uint32_t id;
	uint32_t parent_id;
	uint32_t location_id;
};

/* All samples of one thread that ran, or waited for one reason, with one stack in one region. */
struct pl_sample_record {
	uint32_t id;
	uint32_t thread_id;
	uint32_t stack_id;
	uint32_t region_id;
	uint64_t count;
	uint64_t weight;    /* how much of the event they stand for; for a wait, wall time */
	const char *reason; /* of a wait, and empty if that is unknown; NULL for samples that ran */

	/* A reader may split a record. The new one has no id, and this is that of the old one. */
	uint32_t split_from;
	uint32_t counts_id; /* For readers: which of the loaded `other_counts` are its own, or 0. */
};

/* What --exact has counted in the calls of a function, by one thread in one region. */
struct pl_function_total_record {
	uint64_t id;
	uint32_t thread_id, region_id, function_id, event_id;
	uint64_t value; /* unknown if the function has several copies, which may call each other */
};

/* A time that a thread has spent wholly in a wait. It is in no slice. */
struct pl_long_wait_record {
	uint32_t id;
	uint32_t wait_id;
	uint64_t start_ns;
	uint64_t end_ns;
};

/* The part of a sample record that lies in one slice of time. */
struct pl_slice_record {
	uint64_t time_ns; /* the middle of the slice */
	uint32_t owner_id;
	uint64_t count;
	uint64_t weight;
};
