/*
 * The calls of the driver and the runtime that the agent follows. They are found by the names that
 * the loaded CUPTI gives its ids, since it may know more calls than the headers of the build did.
 */
#pragma once

#include "agents/cuda/library.h"
#include "channel/dispatches.h"

/* Those that launch come first, and among them those that launch one kernel. */
enum pl_call_role {
	PL_CALL_LAUNCH,	     /* of one kernel, with the sizes among its parameters */
	PL_CALL_COOPERATIVE, /* the same, with fewer parameters */
	PL_CALL_CONFIGURED,  /* the same, with the sizes in a structure */
	PL_CALL_OPAQUE,	     /* the same, with parameters that CUPTI does not declare */
	PL_CALL_GRAPH,
	PL_CALL_BATCH, /* Any number of kernels, which only the activity records describe. */
	PL_CALL_COPY,  /* or a fill */
	PL_CALL_WAIT,
	PL_CALL_START,
	PL_CALL_STOP,
};

struct pl_call_type {
	const char *name;
	enum pl_call_role role;
	bool blocks; /* The thread waits for the device in it. */

	/* A copy's size is the number at offset `size_at` of its parameters, times `unit`. */
	enum pl_work_kind kind;
	uint8_t unit, size_at; /* `unit` is 0 if only the activity record tells the size. */
};

struct pl_call {
	const struct pl_call_type *type;
	uint64_t text;		/* its name, for a wait */
	bool per_thread_stream; /* To this form of the call, no stream means the thread's own. */
};

/* Has CUPTI tell `subscriber` of the calls. */
void pl_catalog_enable(CUpti_SubscriberHandle subscriber);

/* NULL for a call that is not followed. */
const struct pl_call *pl_catalog_find(CUpti_CallbackDomain domain, CUpti_CallbackId id);
