/*
 * Stand-ins for the driver with its runtime, and for the half of CUPTI that needs a GPU. That one
 * makes the callbacks and the activity buffers, which the real CUPTI parses.
 */
#pragma once

#include <stdbool.h>

#include <cupti.h>

#define STAND_IN_KERNEL_NS 1500
#define STAND_IN_GRAPH_NODES 3
#define STAND_IN_STREAM_ID 7

/* Handles are their own descriptions. */
#define STAND_IN_FUNCTION(name) ((CUfunction)(name))
#define STAND_IN_STREAM ((CUstream)0x80)
#define STAND_IN_CAPTURING ((CUstream)0x100)
#define STAND_IN_DEVICE_MEMORY ((CUdeviceptr)0x1000)
#define STAND_IN_PINNED ((void *)0x2000)
#define STAND_IN_PAGEABLE ((void *)0x3000)

/* The graph of this name has a copy and a fill before its kernels. */
#define STAND_IN_MIXED_GRAPH "mixed"

/* A runtime's first launch may reach the driver before there is a context, and be tried again. */
cudaError_t stand_in_runtime_launch(const char *name, unsigned int blocks, unsigned int threads,
				    bool retried);

/* Makes a call of the runtime, which does its work through `inside`. */
void stand_in_runtime_call(CUpti_CallbackId id, void (*inside)(void));

/* cuProfilerStart() or cuProfilerStop(), whose header the toolkit keeps apart. */
void stand_in_switch_profiler(bool on);

/* Runs a kernel that comes from no call. */
void stand_in_run_stray(const char *name);

/* For the next call. */
enum stand_in_fate {
	STAND_IN_RUNS,
	STAND_IN_RUNS_AT_ONCE, /* its record comes before the launch returns */
	STAND_IN_NEVER_ENDS,
	STAND_IN_IS_DROPPED,
	STAND_IN_LEAVES_NO_RECORD, /* and is not counted as dropped, like an empty graph */
};

void stand_in_set_fate(enum stand_in_fate next);

/* For the calling thread. Every context has the same id for its stream. */
void stand_in_set_context(uint32_t id);
uint32_t stand_in_context(void);

/* How long each call that blocks takes from now on. */
void stand_in_set_wait(unsigned int microseconds);

/* Whether such a call has begun to block. */
bool stand_in_has_waited(void);

/* What the device does. A copy takes a nanosecond for each byte. */
struct stand_in_work {
	CUpti_ActivityKind kind;
	enum stand_in_fate fate;
	uint32_t id, context, graph;
	const char *name;
	dim3 blocks, threads;
	uint64_t bytes;
	uint8_t direction, destination;
};

/* The stand-in for CUPTI fills this in when it is loaded. */
extern struct stand_in_tool {
	void (*call_back)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
	void (*record)(const struct stand_in_work *work);
	int (*profile)(unsigned int warps);   /* Gives how often the kernel runs. */
	void (*give_up)(const char *message); /* a fatal error, after which it sees no launch */
	void (*await_flush)(void);	      /* by somebody else */
	int (*fork_while_busy)(void);	      /* with its lock held, as by another thread */
} stand_in_tool;
