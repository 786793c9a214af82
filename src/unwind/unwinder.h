/* The inside of the unwinder. */
#pragma once

#include "unwind/index.h"
#include "unwind/rules.h"

/* More than the largest copy of a stack can hold. */
#define PL_MAX_DEPTH 8192

/* An executable mapping. */
struct pl_area {
	uint64_t start, end;
	uint64_t bias;		  /* an address less this is an offset in the module */
	struct pl_module *module; /* NULL if anonymous */
};

struct pl_space {
	pid_t pid, forked_from;
	PL_VEC(struct pl_area) areas; /* in order, and disjoint */
	struct pl_module *anonymous;
	uint64_t next_poll_ns;
};

/* A place in the code that a stack led to. That of a call is the last byte of its instruction. */
struct pl_site {
	uint64_t offset;
	uint32_t module_id;
	uint32_t last_caller; /* most often the next one too, which saves a search */
	struct pl_rule rule;
};

/* The first sites are of no module. Their offsets are their ids. */
enum {
	PL_SITE_CUT = 1,
	PL_SITE_KERNEL,
	PL_SITE_UNKNOWN
};

/* The innermost frame of a stack. Its id is the stack's key. */
struct pl_stack_node {
	uint32_t parent, site;
};

/* Site ids, from the innermost frame out. */
struct pl_trace {
	size_t depth;
	uint32_t sites[PL_MAX_DEPTH + 2];
};

struct pl_unwinder {
	bool polls;
	bool out_of_memory;
	uint64_t nr_samples;

	struct pl_modules modules;
	struct pl_rule_pool rules;
	PL_VEC(struct pl_space) spaces;
	PL_VEC(struct pl_site) sites;
	PL_VEC(struct pl_stack_node) nodes;
	struct pl_index space_index, site_index, node_index;

	struct pl_trace trace;
	uint32_t last_path[PL_MAX_DEPTH + 2]; /* the node last seen at each depth */

	uint32_t *stack_ids; /* in the profile, by key */
};

/* Finds or adds it. The pointer lasts until another is added. NULL if there is no memory. */
struct pl_space *pl_space_of(struct pl_unwinder *unwinder, pid_t pid);

const struct pl_area *pl_space_find(const struct pl_space *space, uint64_t address);

/* Reads the mappings again, if the unwinder polls and it is time to. */
bool pl_space_poll(struct pl_unwinder *unwinder, struct pl_space *space);

struct pl_module *pl_space_anonymous(struct pl_unwinder *unwinder, struct pl_space *space);

/* Appends the frames of a capture to `unwinder->trace`. True if it reached the outermost. */
bool pl_walk(struct pl_unwinder *unwinder, struct pl_space *space,
	     const struct pl_capture *capture);

static inline bool pl_site_is(const struct pl_site *site, const struct pl_module *module,
			      uint64_t offset)
{
	return site->offset == offset && site->module_id == module->id;
}

/* Finds or adds it, and gives its id; 0 if there is no memory. */
uint32_t pl_site_of(struct pl_unwinder *unwinder, struct pl_module *module, uint64_t offset);
