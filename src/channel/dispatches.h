/*
 * How GPU work lies in the channel's arena: in blocks of slots. A slot is filled at the
 * launch and completed in place. The collector empties the complete ones while the program runs,
 * and takes the others at the end, so a kill loses no launch.
 */
#pragma once

#include "base/util.h"

#define PL_PMC_VARIABLE "PERFLOOM_PMC" /* for the agents: the hardware counters, with commas */
#define PL_DISPATCH_MAGIC 0x68637470
#define PL_BLOCK_SLOTS 256
#define PL_MAX_TEXT (64 << 10)
#define PL_MAX_DISPATCH_COUNTERS 256

enum pl_backend {
	PL_OPENCL,
	PL_CUDA,
	PL_HIP,
	PL_NR_BACKENDS
};

/* What a slot stands for. */
enum pl_work_kind {
	PL_WORK_KERNEL,
	PL_WORK_TO_DEVICE,
	PL_WORK_TO_HOST,
	PL_WORK_ON_DEVICE, /* also from one device to another */
	PL_WORK_FILL,
	PL_WORK_WAIT,  /* A thread of the host is in a call that waits for a device. */
	PL_WORK_PAUSE, /* The program has switched the capture off; with a name, the agent has. */
	PL_NR_WORK_KINDS
};

/* Whether the program's own calls, such as cudaProfilerStop(), choose what is kept. */
enum pl_gpu_capture {
	PL_GPU_CAPTURE_ALL,
	PL_GPU_CAPTURE_STARTED,	 /* A process keeps nothing until it switches the capture on. */
	PL_GPU_CAPTURE_UNPAUSED, /* It keeps all until it switches the capture off. */
};

enum pl_dispatch_state {
	PL_DISPATCH_FREE,
	PL_DISPATCH_CLAIMED,
	PL_DISPATCH_LAUNCHED,
	/* The rest are complete. */
	PL_DISPATCH_TIMED,
	PL_DISPATCH_UNTIMED, /* it was launched, and no times are to be had */
	PL_DISPATCH_FAILED,
	PL_DISPATCH_WITHDRAWN, /* it was no launch after all */
};

/* Who launched, when, inside which region, and from where. */
struct pl_launch_site {
	uint64_t time_ns; /* CLOCK_MONOTONIC, as all times here */
	uint64_t region;  /* the offset of the thread's innermost open node, or 0 */
	int32_t tid;
	uint32_t stack; /* its id, or 0; see launch_stacks.h */
};

#define PL_UNKNOWN_SIZE UINT32_MAX

/* What one work-item of a kernel takes of the device. Each may be PL_UNKNOWN_SIZE. */
struct pl_kernel_resources {
	uint32_t registers; /* AMD's vector registers, or NVIDIA's only kind */
	uint32_t accumulators;
	uint32_t scalar_registers;
	uint32_t scratch_bytes;
};

#define PL_UNKNOWN_BYTES UINT64_MAX

/* Texts are offsets of a struct pl_text, or 0. A size in work-items that is unknown is 0. */
struct pl_dispatch {
	uint8_t state;
	uint8_t backend;
	uint8_t kind;
	bool has_resources;
	int32_t error; /* the runtime's code, if it has failed */
	struct pl_launch_site site;
	uint64_t name;	  /* of a kernel, mangled or not; or of the call that waits */
	uint64_t device;  /* its name and its address, with a newline between them */
	uint64_t queue;	  /* any number that tells the process's queues apart */
	uint64_t grid[3]; /* in work-items, and so blocks times their size */
	uint32_t group[3];
	uint32_t local_bytes;		      /* or PL_UNKNOWN_SIZE */
	struct pl_kernel_resources resources; /* if it `has_resources` */
	uint64_t bytes;			      /* of a copy or a fill, or PL_UNKNOWN_BYTES */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t counters; /* the offset of a struct pl_dispatch_counters, or 0 */
};

struct pl_text {
	uint64_t length;
	char bytes[];
};

/* A sentence that an agent wants the report to show. */
struct pl_agent_note {
	uint64_t next; /* in the channel, the newest first */
	uint64_t text;
};

struct pl_dispatch_counters {
	uint64_t count;
	struct pl_dispatch_counter {
		uint64_t name;
		double value;
	} items[];
};

struct pl_dispatch_block {
	uint32_t magic;
	int32_t pid;
	uint64_t next; /* in the channel, the newest first */
	struct pl_dispatch slots[PL_BLOCK_SLOTS];
};
