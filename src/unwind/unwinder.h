/* The inside of the unwinder. */
#pragma once

#include "instructions/body.h"
#include "unwind/editions.h"
#include "unwind/outer.h"
#include "unwind/python.h"
#include "unwind/rules.h"

#define PL_MAX_DEPTH 8192

/* That with Python's frames, and with those that stand for something else. */
#define PL_MOST_SITES (PL_MAX_DEPTH + PL_MOST_PYTHON_FRAMES + 4)

/* An executable mapping. */
struct pl_area {
	uint64_t start, end;
	uint64_t bias;		  /* An address less this is an offset in the module. */
	struct pl_module *module; /* NULL if anonymous */
	bool is_moved;	  /* It is a copy of the module's code, and no mapping of its file. */
	bool is_examined; /* for being such a copy */
};

/* The code that a process has. */
struct pl_space {
	pid_t key;
	PL_VEC(struct pl_area) areas; /* in order, and disjoint */
	struct pl_module *anonymous;
	struct pl_jit jit;	     /* It has no pid until there is anonymous code. */
	const char *root;	     /* the way into its container, from then on; or NULL */
	uint64_t nr_anonymous_areas; /* that samples have led to */
	uint64_t next_poll_ns, polled_round;
	struct pl_python_space python;
};

struct pl_code_place {
	uint64_t module_id; /* 0 for a stand-in, whose offset is its id */
	uint64_t offset;
};

/* Whether a site lies in the function that runs Python's frames. */
enum pl_eval_verdict {
	PL_MAY_BE_EVAL,
	PL_IS_EVAL,
	PL_IS_NO_EVAL
};

/* What comes before the address after a site. */
enum pl_return_kind {
	PL_UNEXAMINED,
	PL_AFTER_CALL, /* or it cannot be known */
	PL_AFTER_NO_CALL,
	PL_PLANTED, /* No call, since it is the bottom of a coroutine's stack. */
};

/*
 * The offset of a site that stands for several calls in one function. It holds the offset of the
 * first, which has to fit 32 bits, and the distance to the last.
 */
static inline uint64_t pl_vague_offset(uint32_t first, uint32_t last)
{
	return 1ULL << 63 | (uint64_t)(last - first) << 32 | first;
}

/* The other way round, for a site in a file. */
static inline struct pl_trie_site pl_split_offset(uint64_t offset)
{
	if (!(offset >> 63))
		return (struct pl_trie_site){ .offset = offset };
	return (struct pl_trie_site){ .offset = (uint32_t)offset,
				      .spread = offset >> 32 & INT32_MAX };
}

/* The site of a call is the last byte of its instruction. */
struct pl_site {
	struct pl_code_place key;
	/* In the last sample that had this site, or 0. It is most often the next caller too. */
	uint32_t last_caller;
	uint32_t callee_modules; /* pl_module_bit() of each that samples have had right under it */
	/* For a site in an interpreter; see python_weave.c. */
	uint8_t eval; /* as enum pl_eval_verdict */
	uint8_t nr_register_misses;
	uint8_t pointer_register; /* 0, or 1 plus the one that has had the pointer of a frame */
	uint8_t return_kind;	  /* as enum pl_return_kind */
	bool lacks_given_rule;	  /* So `rule` is derived from the code, or none could be. */
	bool was_outermost;	  /* in the copy of a stack */
	/* For a JIT: when its code was last looked at, and what that was. */
	uint16_t watched_round;
	uint32_t code_hash;
	struct pl_rule rule;
};

enum pl_walk_state {
	PL_WALKS_ON,
	PL_ENDS_WHOLE,
	PL_ENDS_WITH_COPY,
	PL_ENDS_UNREAD, /* with the copy, and the rest may not be read */
	PL_ENDS_WITHOUT_RULE,
	PL_ENDS_WITHOUT_REGISTERS,
	PL_ENDS_ASTRAY, /* A rule has led to no code, or not up the stack. */
	PL_ENDS_TOO_DEEP,
};

/* Site ids, from the innermost frame out. */
struct pl_trace {
	size_t depth;
	uint32_t sites[PL_MOST_SITES];
	uint64_t stack_pointers[PL_MAX_DEPTH]; /* of the frames that were walked */
	uint64_t pcs[PL_MAX_DEPTH];	       /* of those, in a walk from registers */
	enum pl_walk_state end;
	struct pl_frame last_frame; /* where the walk has ended */
	uint32_t last_guess;	    /* the last site whose caller no rule has given, or 0 */
};

struct pl_unwinder {
	bool polls;
	pl_poll_hook *poll_hook; /* or NULL */
	void *poll_hook_data;
	uint64_t round; /* counts the calls of pl_unwinder_expect_news() */
	bool out_of_memory;

	struct pl_modules modules;
	struct pl_module *kernel;
	struct pl_rule_pool rules;
	PL_MAP(struct pl_space) spaces;
	PL_MAP(struct pl_site) sites;
	PL_MAP(struct { struct pl_stack_node key; }) nodes;
	size_t nr_sites_taken, nr_nodes_taken;

	struct pl_trace trace;
	uint32_t last_path[PL_MOST_SITES]; /* the node last seen at each depth */
	uint32_t woven[PL_MOST_SITES];	   /* room for the trace with Python's frames in it */
	struct pl_python_unwinder python;
	struct pl_outer_parts outer;
	bool has_read_late; /* for the last stack */

	bool has_jit; /* Some stack has led to anonymous code. */
	struct pl_editions editions;
	struct pl_peeks code_peeks;
	PL_MAP(struct pl_known_body {
		struct pl_code_place key;
		struct pl_body body;
	})
	bodies;

	PL_MAP(struct pl_cut {
		struct {
			uint32_t end, module_id;
		} key;
		uint64_t count;
	})
	cuts;
	uint32_t jit_module_id; /* It stands for all such among the cuts. */

	/* What the searches of stacks have worked out, by the place of a call. */
	PL_MAP(struct pl_call {
		struct pl_code_place key;
		/* These have no module if they are unknown. A callee also has known bounds. */
		struct pl_code_place target, callee;
		bool enters_kernel, yields;
		uint16_t nr_uses, nr_uses_left; /* until it is worked out again */
		uint32_t known_to_reach; /* The last site that the call was found to lead to. */
		uint32_t known_to_miss;	 /* The last site that it was found not to lead to. */
	})
	calls;
};

/* Finds or adds it. The pointer lasts until another is added. NULL if there is no memory. */
struct pl_space *pl_space_of(struct pl_unwinder *unwinder, pid_t pid);

void pl_space_free(struct pl_space *space);

const struct pl_area *pl_space_find(const struct pl_space *space, uint64_t address);

/*
 * Reads the mappings again, if the unwinder polls and it is time to. `is_code` says that an address
 * which they lack is sure to be one of code.
 */
bool pl_space_poll(struct pl_unwinder *unwinder, struct pl_space *space, bool is_code);

/* The same as pl_space_find(), for an address that a thread has been at. */
const struct pl_area *pl_space_enter(struct pl_unwinder *unwinder, struct pl_space *space,
				     uint64_t address);

/* The part of an area that is a copy of some file's code. It has no module if there is none. */
struct pl_area pl_find_moved_code(struct pl_unwinder *unwinder, pid_t pid,
				  const struct pl_area *area);

/* For a process that has anonymous code: finds out, while it lives, where its names will be. */
void pl_note_jit(struct pl_unwinder *unwinder, struct pl_space *space);

/* A JIT maps its jitdump file only to be noticed. Gives whether the path is such a file. */
bool pl_note_jit_dump(struct pl_unwinder *unwinder, struct pl_space *space, const char *path);

struct pl_module *pl_space_anonymous(struct pl_unwinder *unwinder, struct pl_space *space);

/* Appends the frames of a capture to `unwinder->trace`. */
enum pl_walk_state pl_walk(struct pl_unwinder *unwinder, struct pl_space *space,
			   const struct pl_capture *capture);

/* The same from any frame, with no trust in what it finds. The frame is left where it ended. */
enum pl_walk_state pl_walk_on(struct pl_unwinder *unwinder, struct pl_space *space,
			      struct pl_frame *frame);

/* Notes why the trace of a sample is not whole. */
void pl_count_cut(struct pl_unwinder *unwinder);

/* Gives the node for `unwinder->trace`. */
uint32_t pl_intern_trace(struct pl_unwinder *unwinder, bool whole);

static inline uint32_t pl_module_bit(uint64_t id)
{
	return 1U << id % 32;
}

static inline struct pl_module *pl_module_at(const struct pl_unwinder *unwinder, uint64_t id)
{
	return unwinder->modules.all.items[id - 1];
}

/* Finds or adds it, and gives its id; 0 if there is no memory. */
uint32_t pl_site_of(struct pl_unwinder *unwinder, struct pl_module *module, uint64_t offset);
