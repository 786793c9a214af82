/* Counts the samples whose stacks are cut by their causes, and puts those into words. */
#include <stdio.h>

#include "unwind/unwinder.h"

#define MOST_CAUSES 3

void pl_count_cut(struct pl_unwinder *unwinder)
{
	const struct pl_trace *trace = &unwinder->trace;
	enum pl_walk_state end = trace->end;
	uint32_t site = trace->depth ? trace->sites[trace->depth - 1] : PL_SITE_UNKNOWN;

	/* After a guess, the walk may have run on through a few frames more. */
	if (trace->last_guess && (end == PL_ENDS_ASTRAY || end == PL_ENDS_WITHOUT_RULE)) {
		site = trace->last_guess;
		end = PL_ENDS_WITHOUT_RULE;
	}

	uint32_t module_id = (uint32_t)unwinder->sites.items[site - 1].key.module_id;
	bool is_jit =
		module_id && pl_module_at(unwinder, module_id)->code.kind == PL_CODE_ANONYMOUS;

	/* Each process has a module of its own for that. */
	if (is_jit && !unwinder->jit_module_id)
		unwinder->jit_module_id = module_id;

	struct pl_cut *cut =
		pl_map_get(&unwinder->cuts, { end, is_jit ? unwinder->jit_module_id : module_id });

	unwinder->out_of_memory |= !cut;
	if (cut)
		cut->count++;
}

static void put_missing_rule(FILE *out, const struct pl_module *module)
{
	if (!module)
		fputs("ran in memory that was in no known mapping", out);
	else if (module->code.kind == PL_CODE_ANONYMOUS)
		fprintf(out, "ended in a JIT's code that keeps no frame pointer%s",
			module->code.jit.runtime == PL_JVM ? " (-XX:+PreserveFramePointer helps)" :
							     "");
	else if (!module->code.file.bytes)
		fprintf(out, "ended in %s, whose file could not be read", module->code.path);
	else
		fprintf(out,
			"ended in code of %s that has no usable unwind rules, and could not be followed to its return",
			module->code.path);
}

static void put_cause(FILE *out, const struct pl_unwinder *unwinder, const struct pl_cut *cut)
{
	const struct pl_module *module =
		cut->key.module_id ? pl_module_at(unwinder, cut->key.module_id) : NULL;
	const char *name = module ? module->code.path : "unknown code";

	switch (cut->key.end) {
	case PL_ENDS_WITH_COPY:
		fprintf(out,
			"were larger than the copy, in %s, with callers that were not seen to stay the same (-fno-omit-frame-pointer gives 127 frames exactly)",
			name);
		break;
	case PL_ENDS_UNREAD:
		fprintf(out, "were larger than the copy, in %s, whose process may not be read",
			name);
		break;
	case PL_ENDS_TOO_DEEP:
		fprintf(out, "had more than %d frames, in %s", PL_MAX_DEPTH, name);
		break;
	case PL_ENDS_ASTRAY:
		fprintf(out, "ended in %s, whose unwind rules led to no code", name);
		break;
	case PL_ENDS_WITHOUT_REGISTERS:
		fputs("came with no 64-bit registers, as those of a 32-bit program do", out);
		break;
	default:
		put_missing_rule(out, module);
	}
}

static bool comes_before(const struct pl_cut *a, const struct pl_cut *b)
{
	return a->count != b->count ? a->count > b->count : a < b;
}

void pl_explain_cuts(const struct pl_unwinder *unwinder, FILE *out)
{
	const struct pl_cut *last = NULL;
	uint64_t all = 0;

	pl_vec_for_each(cut, &unwinder->cuts)
		all += cut->count;
	for (int i = 0; i < MOST_CAUSES; i++) {
		const struct pl_cut *next = NULL;

		pl_vec_for_each(cut, &unwinder->cuts)
			if ((!last || comes_before(last, cut)) &&
			    (!next || comes_before(cut, next)))
				next = cut;
		if (!next || next->count * 20 < all * (i > 0))
			break;
		fprintf(out, "%s %.0f%% ", last ? ";" : " Of those,",
			100.0 * (double)next->count / (double)all);
		put_cause(out, unwinder, next);
		last = next;
	}
	fputs(last ? "." : "", out);
}
