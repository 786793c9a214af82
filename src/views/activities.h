/* What a thread was doing, worked out from its stack and from the reason for its wait. */
#pragma once

#include "profile/samples.h"

enum pl_activity {
	PL_COMPUTE,
	PL_PYTHON,
	PL_KERNEL,
	/* From here to PL_OTHER_WAIT the thread waits, even if it burns CPU time for that. */
	PL_MPI,
	PL_OPENMP_WAIT,
	PL_GPU_WAIT,
	PL_GIL,
	PL_LOCK,
	PL_IO,
	PL_ASLEEP,
	PL_CHILD,
	PL_QUEUED,
	PL_OTHER_WAIT,
	PL_NOT_SAMPLED,
	PL_NR_ACTIVITIES
};

const char *pl_activity_name(enum pl_activity activity);

static inline bool pl_is_waiting(enum pl_activity activity)
{
	return activity >= PL_MPI && activity <= PL_OTHER_WAIT;
}

/* What a function is part of. */
enum pl_role {
	PL_ROLE_USER,
	PL_ROLE_SYSTEM,	   /* libc and its kin, which work for their caller */
	PL_ROLE_WAIT_AID,  /* those of their functions with which a runtime waits */
	PL_ROLE_CONDITION, /* one of those, and the GIL if the interpreter itself calls it */
	PL_ROLE_KERNEL,
	PL_ROLE_NOT_SAMPLED,
	PL_ROLE_MPI,
	PL_ROLE_GPU_WAIT,
	PL_ROLE_OPENMP,
	PL_ROLE_PYTHON,	     /* a function that is written in Python */
	PL_ROLE_INTERPRETER, /* CPython itself */
	PL_ROLE_GIL,
	PL_ROLE_SPIN_LOCK,
	PL_ROLE_JOIN,
};

struct pl_function_role {
	enum pl_role role;
	const char *call; /* the name under which users know it, if they call it; else NULL */
	/* For Python: it is of the standard library, or of an installed package. */
	bool is_installed;
	bool starts_worker;  /* Its callers are only what a fork has left of the parent's stack. */
	bool is_gpu_runtime; /* It is of a GPU's runtime, or of perfloom's agent in front of it. */
};

/* The table of rules. `module` is the last part of a path. The call points into the name. */
struct pl_function_role pl_role_of(const char *function, const char *module);

struct pl_function_role pl_role_of_python(const char *function, const char *file);

/* Gives the role of each function, indexed by id, for the caller to free. NULL without memory. */
struct pl_function_role *pl_find_roles(const struct pl_samples *samples);

/*
 * Gives for each stack, indexed by id, its outermost part that ends in a GPU's runtime, or 0. The
 * caller frees the array. NULL without memory.
 */
uint32_t *pl_find_runtime_entries(const struct pl_samples *samples);

/* The activity that the reason of a wait stands for. */
enum pl_activity pl_activity_of_reason(const char *reason);

/* What the frames of a stack say, from the outermost to one of them. All zeros is no frame. */
struct pl_setting {
	const char *call;
	uint32_t caller_id;  /* of the innermost function that is the user's, or 0 */
	uint32_t section_id; /* of the user's function that OpenMP has called last, or 0 */
	uint32_t python_id;  /* of the innermost Python function, or 0 */
	uint32_t script_id;  /* the same, but not of one that is installed */
	uint8_t role;	     /* of the library that the thread is in */
	bool in_kernel;
	bool has_own_code; /* A frame before any of a GPU's runtime is the program's. */
	bool in_gpu_runtime;
	bool may_await_gpu; /* The program has called that runtime, and nothing has timed the call.
			     */
	bool in_team;	    /* It does the work of a parallel section of OpenMP. */
	bool is_in_role;    /* The last frame is of that library itself. */
};

struct pl_setting pl_setting_inside(struct pl_setting outer, struct pl_function_role function,
				    uint32_t function_id);

/* The call of a thread that waits for the end of another. */
#define PL_JOIN_CALL "pthread_join"

struct pl_doing {
	enum pl_activity activity;
	const char *call; /* the function of MPI or another runtime, or the system call, or NULL */
};

/* `reason` is NULL for a thread that runs. */
struct pl_doing pl_doing_in(struct pl_setting setting, const char *reason);

/* Gives the setting of each stack, indexed by id, for the caller to free. NULL without memory. */
struct pl_setting *pl_find_settings(const struct pl_samples *samples);
