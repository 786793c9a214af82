/* From places in the code to the names of functions, files and lines. It serves one thread. */
#pragma once

#include "base/stand_ins.h"
#include "symbols/code.h"
#include "symbols/lack.h"

#define PL_JIT_MODULE "[jit]"

struct pl_namer;

/* NULL if there is no memory. */
struct pl_namer *pl_namer_create(void);
void pl_namer_destroy(struct pl_namer *namer);

struct pl_place {
	const struct pl_code *code;
	uint64_t offset;
	uint32_t id;		   /* the caller's */
	struct pl_jit_moment seen; /* for a JIT's code */
};

struct pl_named_frame {
	const char *module, *build_id;
	const char *function;
	const char *file;      /* or empty */
	uint32_t line;	       /* or 0 */
	const char *line_file; /* that has the line, if not the function's own; else NULL */
	bool inlined;
	bool is_python;
	enum pl_lack lack;
};

/* Whether a frame lies in a JIT's code, whose map may yet get a line for it. */
static inline bool pl_is_provisional(const struct pl_named_frame *frame)
{
	return frame->lack == PL_LACKS_JIT_MAP || frame->lack == PL_LACKS_JIT_NAME;
}

/* The texts last for the call. */
typedef int pl_named_frame_visitor(const struct pl_place *place, const struct pl_named_frame *frame,
				   void *data);

enum {
	PL_NAME_QUICKLY = 1, /* Leave out DWARF that would have to be inflated at length. */
	PL_NAME_LAST = 2,    /* No more places will come, so nothing is worth keeping. */
};

/*
 * Visits, for each place, its function and then each that is inlined there. It sorts the places.
 * What it has read of a module it keeps for a few calls, so that later places are cheap.
 */
int pl_name_places(struct pl_namer *namer, struct pl_place *places, size_t count,
		   unsigned int flags, pl_named_frame_visitor *visit, void *data);
