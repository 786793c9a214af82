/* The stack of a launch of GPU work, which stands for all later launches from the same place. */
#include "unwind/unwinder.h"

/* The libraries between the program's call and our copy of the stack. */
static bool is_plumbing(const struct pl_code *code)
{
	static const char *const prefixes[] = { "libperfloom", "libOpenCL", "libcupti",
						"libcuda.",    "libcudart", "libamdhip64" };

	for (size_t i = 0; code && code->kind == PL_CODE_FILE && i < ARRAY_SIZE(prefixes); i++)
		if (pl_starts_with(basename(code->path), prefixes[i]))
			return true;
	return false;
}

/* A frame keeps the address that it returns to somewhere below its caller's stack pointer. */
static bool find_return(const struct pl_trace *trace, size_t level,
			const struct pl_capture *capture, pl_return_places *places)
{
	uint64_t start = capture->registers->values[PL_SP_REGISTER], word;
	uint64_t end = pl_min(pl_minus(trace->stack_pointers[level + 1], start), capture->size);
	size_t count = places->count;

	for (uint64_t at = pl_minus(trace->stack_pointers[level], start); at + sizeof(word) <= end;
	     at += sizeof(word)) {
		memcpy(&word, (const char *)capture->stack + at, sizeof(word));
		if ((word & PL_ADDRESS_MASK) == trace->pcs[level + 1] &&
		    pl_vec_push(places, start + at) != 0)
			return false;
	}
	return places->count > count;
}

uint32_t pl_unwind_launch(struct pl_unwinder *unwinder, pid_t pid, const struct pl_capture *capture,
			  pl_return_places *places)
{
	struct pl_space *space = pl_space_of(unwinder, pid);
	struct pl_trace *trace = &unwinder->trace;
	bool has_all = true;

	places->count = 0;
	if (!space)
		return 0;
	trace->depth = 0;
	trace->end = pl_walk(unwinder, space, capture);
	for (size_t level = 0; has_all && level + 1 < trace->depth; level++)
		has_all = find_return(trace, level, capture, places);
	if (!has_all)
		places->count = 0;

	bool whole = trace->end == PL_ENDS_WHOLE;
	uint32_t node =
		capture->python ?
			pl_intern_with_python(unwinder, space, capture,
					      capture->registers->values[PL_SP_REGISTER], whole) :
			pl_intern_trace(unwinder, whole);

	while (node && pl_unwinder_parent(unwinder, node) &&
	       is_plumbing(pl_unwinder_site(unwinder, node).code))
		node = pl_unwinder_parent(unwinder, node);
	return node;
}
