/*
 * Puts Python's frames among the native ones: each series just outside the C frame that runs it, so
 * that the innermost frame of a stack is still the code that ran. Levels count the native frames of
 * the trace from the innermost.
 */
#include "base/clock.h"
#include "unwind/search.h"

/* The interpreter keeps a pointer to the next instruction, which follows this one's caches. */
#define MOST_BYTES_AHEAD 64

/* Frames that are read this long after a sample say nothing about it, unless they fit it. */
#define LONGEST_DELAY_NS (20 * NS_PER_MS)

#define PROOF_OF_ABSENCE 16 /* misses of the registers at one site, with no hit */
#define PAUSE_BETWEEN_MISSES_NS (500 * NS_PER_US)

/* The rates of misses are means over about this many samples. */
#define RECENT_SAMPLES 100.0

struct weaving {
	struct pl_unwinder *unwinder;
	const struct pl_capture *capture;
	uint64_t stack_start;
	bool whole;
	struct pl_loaded_interpreter interpreter;
	size_t nr_evals;
	size_t innermost_eval, outermost_eval; /* the trace's depth if there is none */
};

/* A process with several has the program's own at the lowest address, and that one counts. */
static struct pl_loaded_interpreter find_interpreter(const struct pl_space *space)
{
	pl_vec_for_each(area, &space->areas) {
		const struct pl_interpreter *symbols =
			area->module ? &area->module->interpreter : NULL;

		if (symbols && symbols->exists &&
		    (!symbols->layout ||
		     symbols->eval_offset + area->bias - area->start < area->end - area->start))
			return (struct pl_loaded_interpreter){
				area->module, symbols->eval_offset + area->bias - symbols->eval
			};
	}
	return (struct pl_loaded_interpreter){ 0 };
}

static struct pl_site *site_at(const struct weaving *w, size_t level)
{
	return &w->unwinder->sites.items[w->unwinder->trace.sites[level] - 1];
}

static bool is_interpreters(const struct weaving *w, size_t level)
{
	return site_at(w, level)->key.module_id == w->interpreter.module->id;
}

/* How far above the stack pointer the function returns from; 0 if it has a frame pointer. */
static int32_t frame_size_at(const struct weaving *w, uint64_t offset)
{
	uint32_t id = pl_site_of(w->unwinder, w->interpreter.module, offset);
	const struct pl_rule *rule = id ? &w->unwinder->sites.items[id - 1].rule : NULL;

	return rule && rule->kind == PL_RULE_PLAIN && rule->cfa.number == PL_SP_REGISTER ?
		       rule->cfa.operand :
		       0;
}

/*
 * gcc moves rare code out of a function, to a part that has no name in a stripped build. Such a
 * part shows by having the function's whole frame from its first instruction on.
 */
static bool lies_in_eval(const struct weaving *w, uint64_t offset)
{
	const struct pl_interpreter *symbols = &w->interpreter.module->interpreter;

	if (offset - symbols->eval_offset < symbols->eval_size)
		return true;

	struct pl_function part =
		pl_function_in(&(struct pl_search){ w->unwinder }, w->interpreter.module, offset);
	int32_t size = frame_size_at(w, symbols->eval_offset + symbols->eval_size / 2);

	return part.code && size && frame_size_at(w, part.start) == size;
}

static bool is_eval(const struct weaving *w, size_t level)
{
	if (!is_interpreters(w, level))
		return false;
	if (site_at(w, level)->eval == PL_MAY_BE_EVAL) {
		bool lies_in =
			lies_in_eval(w, pl_split_offset(site_at(w, level)->key.offset).offset);

		site_at(w, level)->eval = lies_in ? PL_IS_EVAL : PL_IS_NO_EVAL;
	}
	return site_at(w, level)->eval == PL_IS_EVAL;
}

/* A place in a walk through the native frames and the series of Python's frames, side by side. */
struct cursor {
	size_t level;	 /* from which the next series is sought */
	ssize_t surplus; /* of C frames over the series that are left, where only order tells */
};

/* A C frame that is just being entered or left has no Python frame, and is the innermost. */
static struct cursor start_cursor(const struct weaving *w, const struct pl_python_sites *sites)
{
	bool can_count = w->whole && !sites->is_cut;

	return (struct cursor){ 0, can_count ? (ssize_t)(w->nr_evals - sites->frames.count) : 0 };
}

/* Gives the level of the C frame that runs a series, or the trace's depth if it has none such. */
static size_t find_c_frame(const struct weaving *w, struct cursor *cursor, uint64_t address)
{
	const struct pl_trace *trace = &w->unwinder->trace;

	if (address == PL_SOME_C_FRAME && cursor->surplus < 0) {
		cursor->surplus++;
		return trace->depth;
	}
	for (size_t level = cursor->level; level < trace->depth; level++) {
		if (address == PL_SOME_C_FRAME ?
			    is_eval(w, level) && (!cursor->surplus || !cursor->surplus--) :
			    level + 1 < trace->depth && is_interpreters(w, level) &&
				    trace->stack_pointers[level] <= address &&
				    address < trace->stack_pointers[level + 1]) {
			cursor->level = level + 1;
			return level;
		}
	}
	return trace->depth;
}

static bool is_near(const struct weaving *w, uint64_t word, uint64_t pointer)
{
	bool is_frame = w->interpreter.module->interpreter.layout->chain == PL_FRAME_OBJECTS;

	return word - pointer <= (is_frame ? 0 : MOST_BYTES_AHEAD);
}

/*
 * Unwinds a capture once more, as far as the innermost C frame of the interpreter. A copy of the
 * stack that has no registers gives those that the callees have saved, and the others stay 0.
 */
static bool find_eval_registers(const struct weaving *w, struct pl_frame *frame)
{
	const struct pl_capture *capture = w->capture;
	const struct pl_trace *trace = &w->unwinder->trace;

	if (w->innermost_eval == trace->depth)
		return false;
	*frame = (struct pl_frame){ .stack = capture->stack,
				    .stack_start = w->stack_start,
				    .stack_size = capture->size };
	if (capture->registers)
		memcpy(frame->registers, capture->registers->values,
		       sizeof(capture->registers->values));
	/* Without registers, it is unknown how far the innermost function has got. */
	for (size_t level = capture->registers ? 0 : 1; level < w->innermost_eval; level++) {
		const struct pl_site *site = site_at(w, level);
		const struct pl_rule *rule = &site->rule;

		if (trace->sites[level] == PL_SITE_KERNEL ||
		    site->key.module_id == w->unwinder->kernel->id)
			continue;
		if (rule->kind < PL_RULE_PLAIN ||
		    (!capture->registers && rule->kind != PL_RULE_PLAIN))
			return false;
		if (!capture->registers)
			frame->registers[rule->cfa.number] =
				trace->stack_pointers[level + 1] - (uint64_t)rule->cfa.operand;
		if (!pl_rule_apply(&w->unwinder->rules, rule, frame))
			return false;
	}
	return true;
}

/*
 * A copy that has no registers starts far below the innermost frame. What lies there is left over
 * from deeper calls, and can point to any function that has ever run.
 */
static bool is_on_stack(const struct weaving *w, uint64_t pointer)
{
	const struct pl_trace *trace = &w->unwinder->trace;
	size_t outer = w->innermost_eval + 1;
	uint64_t start = w->capture->registers ? w->stack_start : trace->stack_pointers[0];
	uint64_t end = outer < trace->depth ? trace->stack_pointers[outer] : UINT64_MAX;
	size_t size = pl_min(w->capture->size, pl_minus(end, w->stack_start));
	uint64_t word;

	for (size_t at = pl_minus(start, w->stack_start); at + sizeof(word) <= size;
	     at += sizeof(word)) {
		memcpy(&word, (const char *)w->capture->stack + at, sizeof(word));
		if (is_near(w, word, pointer))
			return true;
	}
	return false;
}

/*
 * Notes that only the stack has the pointer, and gives whether that is now the proven rule at the
 * site. Samples that have piled up are all read against one state of their thread, and count once.
 */
static bool note_register_miss(const struct weaving *w, struct pl_site *site)
{
	struct pl_python_unwinder *python = &w->unwinder->python;

	if (site->nr_register_misses == PROOF_OF_ABSENCE)
		return true;

	uint64_t now_ns = pl_now_ns();

	if (now_ns > python->register_miss_ns + PAUSE_BETWEEN_MISSES_NS) {
		python->register_miss_ns = now_ns;
		site->nr_register_misses++;
	}
	return false;
}

/*
 * Whether the innermost C frame holds the pointer. Its slots on the stack may be left over from an
 * earlier instruction, so they count only at a site where the registers have proved not to hold it,
 * or if the one that does is unknown.
 */
static bool holds(const struct weaving *w, uint64_t pointer)
{
	struct pl_frame frame;

	if (!find_eval_registers(w, &frame))
		return is_on_stack(w, pointer);

	struct pl_site *site = site_at(w, w->innermost_eval);

	for (uint8_t i = 0; i < PL_NR_REGISTERS; i++) {
		if (is_near(w, frame.registers[i], pointer)) {
			site->pointer_register = i + 1;
			return true;
		}
	}
	if (site->pointer_register)
		return !w->capture->registers && !frame.registers[site->pointer_register - 1] &&
		       is_on_stack(w, pointer);
	return is_on_stack(w, pointer) && note_register_miss(w, site);
}

/*
 * Whether frames that were read at another time are those of the capture: the innermost runs in the
 * innermost C frame, and that was at the same instruction.
 */
static bool fits(const struct weaving *w, const struct pl_python_sites *sites)
{
	struct cursor cursor = start_cursor(w, sites);

	pl_vec_for_each(frame, &sites->frames)
		if (frame->c_frame)
			return sites->pointer &&
			       find_c_frame(w, &cursor, frame->c_frame) == w->innermost_eval &&
			       holds(w, sites->pointer);
	return false;
}

static bool has_own_native_code(const struct weaving *w, size_t end)
{
	for (size_t level = 0; level < end; level++)
		if (!is_interpreters(w, level))
			return true;
	return false;
}

/* The stack so far, from the innermost frame out, and how much of either half has gone into it. */
struct woven {
	const struct pl_python_sites *sites;
	bool is_paired;
	size_t count, nr_native, nr_python;
};

static void add_native(const struct weaving *w, struct woven *woven, size_t end)
{
	while (woven->nr_native < end)
		w->unwinder->woven[woven->count++] = w->unwinder->trace.sites[woven->nr_native++];
}

static void add_python(const struct weaving *w, struct woven *woven, size_t end)
{
	if (!woven->is_paired && !woven->nr_python && end &&
	    woven->sites->frames.items[0].id != PL_SITE_UNPAIRED &&
	    has_own_native_code(w, woven->nr_native))
		w->unwinder->woven[woven->count++] = PL_SITE_UNPAIRED;
	while (woven->nr_python < end)
		w->unwinder->woven[woven->count++] =
			woven->sites->frames.items[woven->nr_python++].id;
}

/*
 * A whole trace may lack the C frame of the outermost series, as when a walk by frame pointers has
 * skipped it. Gives how many of its frames lie inside that series.
 */
static size_t count_inner_frames(const struct weaving *w, const struct pl_python_sites *sites)
{
	const struct pl_trace *trace = &w->unwinder->trace;
	uint64_t address =
		sites->frames.count ? sites->frames.items[sites->frames.count - 1].c_frame : 0;
	size_t count = trace->depth;

	if (address == PL_SOME_C_FRAME)
		return w->nr_evals ? w->outermost_eval + 1 : 1;
	while (count > 1 && trace->stack_pointers[count - 1] > address)
		count--;
	return count;
}

/*
 * Frames whose C frame is not in the trace go with the next that has one. The last of those go
 * outside a trace that is cut.
 */
static uint32_t intern(const struct weaving *w, const struct pl_python_sites *sites, bool is_paired)
{
	struct pl_trace *trace = &w->unwinder->trace;
	struct cursor cursor = start_cursor(w, sites);
	struct woven woven = { sites, is_paired };
	uint32_t *result = w->unwinder->woven;

	for (size_t i = 0; i < sites->frames.count; i++) {
		uint64_t c_frame = sites->frames.items[i].c_frame;
		size_t level = c_frame ? find_c_frame(w, &cursor, c_frame) : trace->depth;

		if (level < trace->depth) {
			add_native(w, &woven, level + 1);
			add_python(w, &woven, i + 1);
		}
	}
	if (w->whole) {
		add_native(w, &woven, count_inner_frames(w, sites));
		add_python(w, &woven, sites->frames.count);
	}
	add_native(w, &woven, trace->depth);
	if (!w->whole)
		result[woven.count++] = PL_SITE_CUT;
	add_python(w, &woven, sites->frames.count);
	memcpy(trace->sites, result, woven.count * sizeof(*result));
	trace->depth = woven.count;
	return pl_intern_trace(w->unwinder,
			       !sites->is_cut || result[woven.count - 1] == PL_SITE_CUT);
}

static void swap_sites(struct pl_python_sites *a, struct pl_python_sites *b)
{
	struct pl_python_sites kept = *a;

	*a = *b;
	*b = kept;
}

/*
 * A read that comes just after a sample misses it if the thread has moved on in between. The read
 * for the sample before may then fit. But where frames change faster than we follow, both fit only
 * by chance, and choosing between them would favour the hottest lines. So the earlier one counts
 * only while it misses far more often than the fresh one.
 */
static uint32_t intern_late(const struct weaving *w, struct pl_python_thread *thread)
{
	struct pl_python_unwinder *python = &w->unwinder->python;
	bool fresh_fits = fits(w, &python->sites), earlier_fits = fits(w, &thread->earlier);
	bool takes_earlier =
		!fresh_fits && earlier_fits && thread->fresh_misses < thread->earlier_misses / 3;

	thread->fresh_misses += (!fresh_fits - thread->fresh_misses) / RECENT_SAMPLES;
	thread->earlier_misses += (!earlier_fits - thread->earlier_misses) / RECENT_SAMPLES;
	python->tally.nr_late++;
	python->tally.nr_unpaired += !fresh_fits && !takes_earlier;
	swap_sites(&python->sites, &thread->earlier);
	if (takes_earlier)
		return intern(w, &python->sites, true);
	if (!fresh_fits && pl_now_ns() > w->capture->time_ns + LONGEST_DELAY_NS)
		return pl_intern_trace(w->unwinder, w->whole);
	return intern(w, &thread->earlier, fresh_fits);
}

static uint32_t intern_fetched(const struct weaving *w, struct pl_space *space)
{
	struct pl_python_unwinder *python = &w->unwinder->python;
	struct pl_python_thread *thread =
		pl_fetch_python(w->unwinder, space, w->interpreter, w->capture->tid, w->nr_evals);

	if (!thread)
		return pl_intern_trace(w->unwinder, w->whole);
	w->unwinder->has_read_late = true;
	/* The shares of functions hold all the same, and a single look may show any recent line. */
	if (python->read.stack.is_line_stale && w->capture->time_ns && !w->capture->is_still)
		python->read.stack.frames[0].line = 0;
	pl_find_python_sites(w->unwinder, &python->read.stack, w->interpreter.module->code.root,
			     &python->sites);
	if (w->capture->time_ns)
		return intern_late(w, thread);

	bool is_paired = w->capture->is_still || fits(w, &python->sites);

	return is_paired || w->capture->registers ? intern(w, &python->sites, is_paired) : 0;
}

static uint32_t intern_given(const struct weaving *w)
{
	struct pl_python_unwinder *python = &w->unwinder->python;

	if (!w->capture->python->nr_frames) {
		python->tally.nr_failed += w->nr_evals > 0;
		python->tally.failed_build = w->interpreter.module->code.path;
		return pl_intern_trace(w->unwinder, w->whole);
	}
	python->tally.nr_read++;
	pl_find_python_sites(w->unwinder, w->capture->python, w->interpreter.module->code.root,
			     &python->sites);
	return intern(w, &python->sites, true);
}

uint32_t pl_intern_with_python(struct pl_unwinder *unwinder, struct pl_space *space,
			       const struct pl_capture *capture, uint64_t stack_start, bool whole)
{
	struct weaving w = { unwinder, capture, stack_start, whole };
	size_t depth = unwinder->trace.depth;

	if (unwinder->modules.has_interpreter && capture->tid && !unwinder->out_of_memory)
		w.interpreter = find_interpreter(space);
	if (!w.interpreter.module)
		return pl_intern_trace(unwinder, whole);
	if (!w.interpreter.module->interpreter.layout) {
		unwinder->python.tally.unknown_build = w.interpreter.module->code.path;
		return pl_intern_trace(unwinder, whole);
	}
	w.innermost_eval = w.outermost_eval = depth;
	for (size_t level = depth; level--;) {
		if (is_eval(&w, level)) {
			w.outermost_eval = w.nr_evals++ ? w.outermost_eval : level;
			w.innermost_eval = level;
		}
	}
	if (capture->python)
		return intern_given(&w);

	/* Inner frames may be missing too, or a walk through a JIT's code may have skipped some. */
	bool may_be_in_python = w.nr_evals || !whole || site_at(&w, 0)->lacks_given_rule ||
				!site_at(&w, 0)->rule.kind;

	return may_be_in_python ? intern_fetched(&w, space) : pl_intern_trace(unwinder, whole);
}
