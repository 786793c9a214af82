#include "unwind/outer.h"

#include "base/clock.h"
#include "unwind/arch.h"
#include "unwind/search.h"

#define MOST_SURE_FRAMES 1024

/* Beyond these, all is forgotten and learnt anew. */
#define MOST_PARTS 16384
#define MOST_FRAMES (1 << 20)

/*
 * A state that just one or two reads have found suggests others as brief, which fell between reads.
 * One such in this many reads is borne.
 */
#define READS_PER_BRIEF_STATE 100
#define FEWEST_REPEATS 2

/* A thread's earlier read at another place vouches for a sample up to this long after it. */
#define LONGEST_BRACKET_NS (50 * NS_PER_MS)
#define LONGEST_TRUST_NS (15 * NS_PER_MS)

struct extension {
	struct pl_search search;
	const struct pl_capture *capture;
	struct pl_frame frame; /* the last one in the copy */
	size_t nr_copied;      /* the depth of the trace with that frame */
	size_t nr_sure;
	uint32_t sure[MOST_SURE_FRAMES]; /* the sites after it, by frame pointers */
};

void pl_outer_parts_free(struct pl_outer_parts *outer)
{
	pl_vec_for_each(part, &outer->parts) {
		pl_vec_free(&part->read.frames);
		pl_vec_free(&part->plan);
	}
	pl_vec_for_each(thread, &outer->threads) {
		pl_vec_free(&thread->earlier.frames);
		pl_vec_free(&thread->latest.frames);
	}
	pl_map_free(&outer->parts);
	pl_map_free(&outer->threads);
	pl_peeks_free(&outer->peeks);
	outer->nr_frames = 0;
}

static const struct pl_site *site_of(const struct extension *e, uint32_t id)
{
	return &e->search.unwinder->sites.items[id - 1];
}

/* A JIT's code with no rule has been left by its frame pointer so far, too. */
static bool has_frame_record(const struct extension *e, uint32_t id)
{
	const struct pl_rule *rule = &site_of(e, id)->rule;

	if (rule->kind == PL_RULE_NONE)
		return e->frame.by_frame_pointer && site_of(e, id)->lacks_given_rule;
	return pl_arch_has_frame_record(&e->search.unwinder->rules, rule);
}

/* The sampler has started at the sample's own frame pointer. Gives the index for our frame's. */
static size_t place_in_chain(const struct extension *e)
{
	if (!e->capture->chain_length)
		return 0;

	uint64_t record = e->capture->registers->values[PL_FP_REGISTER];
	size_t index = 0;

	for (; record != e->frame.registers[PL_FP_REGISTER]; index++)
		if (index == e->capture->chain_length || !pl_frame_read(&e->frame, record, &record))
			return e->capture->chain_length;
	return index;
}

/* Each address in the chain is the next caller, as long as the function before it has a record. */
static void find_sure_sites(struct extension *e)
{
	struct pl_unwinder *unwinder = e->search.unwinder;
	uint32_t id = unwinder->trace.sites[e->nr_copied - 1];

	for (size_t i = place_in_chain(e); i < e->capture->chain_length &&
					   e->nr_sure < MOST_SURE_FRAMES && has_frame_record(e, id);
	     i++) {
		uint64_t address = (e->capture->chain[i] & PL_ADDRESS_MASK) - 1;
		const struct pl_area *area = pl_space_find(e->search.space, address);

		id = area ? pl_site_of(unwinder,
				       area->module ?:
						      pl_space_anonymous(unwinder, e->search.space),
				       address - area->bias) :
			    0;
		if (!id)
			return;
		e->sure[e->nr_sure++] = id;
	}
}

/* The place itself, if the bounds of its function are unknown. */
static struct pl_code_place function_of(const struct extension *e, uint32_t id)
{
	struct pl_code_place place = site_of(e, id)->key;
	struct pl_function function = { 0 };

	if (place.module_id)
		function = pl_function_in(&e->search,
					  pl_module_at(e->search.unwinder, place.module_id),
					  place.offset);
	return function.code ? function.place : place;
}

static struct pl_outer_part *find_part(const struct extension *e)
{
	struct pl_unwinder *unwinder = e->search.unwinder;
	uint32_t id = unwinder->trace.sites[e->nr_copied - 1];
	struct pl_code_place function = function_of(e, id);
	uint64_t cfa;

	if (site_of(e, id)->rule.kind == PL_RULE_NONE ||
	    !pl_rule_cfa(&unwinder->rules, &site_of(e, id)->rule, &e->frame, &cfa))
		cfa = e->frame.registers[PL_FP_REGISTER];
	/* Assembly code has no known bounds, and would have a part for each instruction. */
	if (site_of(e, id)->lacks_given_rule)
		function.offset = 0;
	return pl_map_get(&unwinder->outer.parts,
			  { (uint64_t)e->capture->tid, cfa,
			    pl_hash_mix(pl_hash(&function, sizeof(function)),
					pl_hash(e->sure, e->nr_sure * sizeof(*e->sure))) });
}

static bool is_in_libc(const struct extension *e, uint32_t id)
{
	uint64_t module_id = site_of(e, id)->key.module_id;

	return module_id && pl_module_is_libc(pl_module_at(e->search.unwinder, module_id));
}

/*
 * Memory that has been reused has zeros and pointers to functions, which also end a walk. Of the
 * latter, only one into libc is taken for the work of makecontext().
 */
static bool is_sure_end(const struct extension *e, uint32_t id)
{
	const struct pl_site *site = site_of(e, id);

	return site->rule.kind == PL_RULE_OUTERMOST || site->was_outermost ||
	       (is_in_libc(e, id) && pl_is_same_place(function_of(e, id), site->key));
}

static bool is_sound(const struct extension *e)
{
	const struct pl_trace *trace = &e->search.unwinder->trace;

	if (trace->depth < e->nr_copied + pl_max(e->nr_sure, 1) ||
	    memcmp(trace->sites + e->nr_copied, e->sure, e->nr_sure * sizeof(*e->sure)) != 0 ||
	    !is_sure_end(e, trace->sites[trace->depth - 1]))
		return false;
	for (size_t level = e->nr_copied - 1 + e->nr_sure; level + 2 < trace->depth; level++) {
		const struct pl_site *caller = site_of(e, trace->sites[level + 1]);

		/* A signal calls its handler from anywhere. */
		if (caller->rule.is_signal || site_of(e, trace->sites[level])->rule.is_signal)
			continue;
		if (caller->return_kind > PL_AFTER_CALL || !pl_can_be_called(&e->search, level))
			return false;
	}
	return true;
}

/* Puts the frames that the process has now into the trace. False if they make no sound stack. */
static bool read_frames(const struct extension *e, pl_peek_plan *plan)
{
	struct pl_unwinder *unwinder = e->search.unwinder;
	struct pl_frame frame = e->frame;

	frame.peeks = &unwinder->outer.peeks;
	pl_peeks_begin(frame.peeks, e->capture->tid, plan);
	unwinder->trace.depth = e->nr_copied - 1;

	enum pl_walk_state state = pl_walk_on(unwinder, e->search.space, &frame);

	if (frame.peeks->error && frame.peeks->error != ESRCH)
		unwinder->trace.end = PL_ENDS_UNREAD;
	else if (state == PL_ENDS_TOO_DEEP)
		unwinder->trace.end = state;
	return state == PL_ENDS_WHOLE && is_sound(e);
}

/* Takes the trace from a level on. Frames that have varied keep their mark. */
static void keep_read(struct pl_unwinder *unwinder, struct pl_outer_read *read, size_t first)
{
	const struct pl_trace *trace = &unwinder->trace;
	size_t count = trace->depth - first, capacity = read->frames.capacity;

	if (!pl_vec_reserve(&read->frames.items, &read->frames.capacity, count,
			    sizeof(*read->frames.items))) {
		unwinder->out_of_memory = true;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct pl_outer_frame *frame = &read->frames.items[i];

		if (i >= read->frames.count)
			frame->lowest = frame->highest = 0;
		frame->sp = trace->stack_pointers[first + i];
		frame->site = trace->sites[first + i];
	}
	read->frames.count = count;
	unwinder->outer.nr_frames += read->frames.capacity - capacity;
}

/* Whether the frames that have just been read are the outermost of an earlier read. */
static bool agrees_with(const struct extension *e, const struct pl_outer_read *read,
			bool by_function)
{
	const struct pl_trace *trace = &e->search.unwinder->trace;

	if (read->frames.count < trace->depth - e->nr_copied)
		return false;
	for (size_t level = e->nr_copied; level < trace->depth; level++) {
		struct pl_outer_frame then =
			read->frames.items[read->frames.count - (trace->depth - level)];
		uint32_t site = trace->sites[level];

		if (then.sp != trace->stack_pointers[level] ||
		    (then.site != site &&
		     (!by_function ||
		      !pl_is_same_place(function_of(e, then.site), function_of(e, site)))))
			return false;
	}
	return true;
}

/* A deep recursion seldom has the same frame at the end of the copy twice. */
static bool agrees_with_thread(const struct extension *e, uint64_t now_ns)
{
	struct pl_unwinder *unwinder = e->search.unwinder;
	struct pl_outer_thread *thread = pl_map_get(&unwinder->outer.threads, e->capture->tid);

	unwinder->out_of_memory |= !thread;
	if (!thread)
		return false;
	if (e->capture->time_ns >= thread->latest.time_ns) {
		struct pl_outer_read spare = thread->earlier;

		thread->earlier = thread->latest;
		thread->latest = spare;
		thread->latest.time_ns = now_ns;
		keep_read(unwinder, &thread->latest, 0);
	}
	return e->capture->time_ns - thread->earlier.time_ns < LONGEST_BRACKET_NS &&
	       agrees_with(e, &thread->earlier, false);
}

/*
 * The frames in which libc starts main() or a thread never change. Nor does the one that those
 * call: with another frame in between, ours would lie deeper.
 */
static bool only_starts_thread(const struct extension *e)
{
	const struct pl_trace *trace = &e->search.unwinder->trace;
	size_t first = e->nr_copied + pl_max(e->nr_sure, 1);

	for (size_t level = first; level + 1 < trace->depth; level++)
		if (!is_in_libc(e, trace->sites[level]))
			return false;
	return true;
}

/* Takes in a read. Gives whether the thing has most likely stayed the same since the last one. */
static bool has_stayed(struct pl_steadiness *steadiness, bool is_same)
{
	if (!is_same && steadiness->nr_repeats < FEWEST_REPEATS &&
	    steadiness->debt < 2 * READS_PER_BRIEF_STATE)
		steadiness->debt += READS_PER_BRIEF_STATE;
	steadiness->debt -= steadiness->debt > -READS_PER_BRIEF_STATE;
	steadiness->nr_repeats = is_same ? steadiness->nr_repeats + 1 : 0;
	return is_same && steadiness->debt <= 0;
}

static void mark_varying(const struct extension *e, struct pl_outer_part *part)
{
	const uint32_t *sites = e->search.unwinder->trace.sites + e->nr_copied;
	bool is_steady = has_stayed(&part->sites, agrees_with(e, &part->read, false));

	pl_vec_for_each(frame, &part->read.frames) {
		uint64_t then = site_of(e, frame->site)->key.offset,
			 now = site_of(e, *sites++)->key.offset;

		if (is_steady) {
			frame->lowest = frame->highest = 0;
		} else if (then != now && pl_max(then, now) <= INT32_MAX) {
			frame->lowest = (uint32_t)pl_min(pl_min(then, now), frame->lowest ?: now);
			frame->highest = (uint32_t)pl_max(pl_max(then, now), frame->highest);
		}
	}
}

/*
 * A read that finds no sound stack has come after the function has returned. A part that has never
 * been anything else is then taken as it was, but only briefly: the program may be in another
 * phase.
 */
static void review(const struct extension *e, struct pl_outer_part *part)
{
	const struct pl_trace *trace = &e->search.unwinder->trace;
	bool is_known = part->read.frames.count;

	part->read.time_ns = pl_now_ns();
	if (!read_frames(e, &part->plan)) {
		part->is_trusted &=
			!part->has_changed && e->capture->time_ns < part->trusted_until_ns;
		return;
	}

	bool is_same = part->read.frames.count == trace->depth - e->nr_copied &&
		       agrees_with(e, &part->read, true);
	bool is_bracketed = agrees_with_thread(e, part->read.time_ns) || only_starts_thread(e);

	part->trusted_until_ns =
		only_starts_thread(e) ? UINT64_MAX : part->read.time_ns + LONGEST_TRUST_NS;
	if (is_same)
		mark_varying(e, part);
	else
		part->read.frames.count = 0;
	part->has_changed |= is_known && !is_same;
	part->is_trusted =
		is_known ? has_stayed(&part->functions, is_same || is_bracketed) : is_bracketed;
	keep_read(e->search.unwinder, &part->read, e->nr_copied);
	/* If the read was held up, samples from that time may precede the change. */
	if (!is_same && !part->is_trusted)
		part->read.time_ns = pl_now_ns();
}

static void append(struct pl_trace *trace, uint32_t site, uint64_t sp)
{
	if (trace->depth < PL_MAX_DEPTH) {
		trace->stack_pointers[trace->depth] = sp;
		trace->sites[trace->depth++] = site;
	}
}

static uint32_t site_for(const struct extension *e, const struct pl_outer_frame *frame)
{
	struct pl_unwinder *unwinder = e->search.unwinder;

	if (!frame->highest)
		return frame->site;
	return pl_site_of(unwinder, pl_module_at(unwinder, site_of(e, frame->site)->key.module_id), pl_vague_offset(frame->lowest, frame->highest)) ?:
		       frame->site;
}

static bool add_part(const struct extension *e)
{
	struct pl_unwinder *unwinder = e->search.unwinder;
	struct pl_trace *trace = &unwinder->trace;

	if (unwinder->outer.parts.count >= MOST_PARTS || unwinder->outer.nr_frames >= MOST_FRAMES)
		pl_outer_parts_free(&unwinder->outer);

	struct pl_outer_part *part = find_part(e);

	unwinder->out_of_memory |= !part;
	/* All samples between two reads have the same verdict. */
	if (part && e->capture->time_ns >= part->read.time_ns)
		review(e, part);
	if (!part || !part->is_trusted || e->nr_copied + part->read.frames.count > PL_MAX_DEPTH)
		return false;
	trace->depth = e->nr_copied;
	pl_vec_for_each(frame, &part->read.frames)
		append(trace, site_for(e, frame), frame->sp);
	return true;
}

bool pl_add_outer_part(struct pl_unwinder *unwinder, struct pl_space *space,
		       const struct pl_capture *capture)
{
	static const struct pl_stack_copy no_copy;
	struct pl_trace *trace = &unwinder->trace;
	pl_autovec pl_peek_plan plan = { 0 };
	struct extension e = {
		{ unwinder, space, &no_copy }, capture, trace->last_frame, trace->depth
	};

	if (!capture->tid)
		return false;
	unwinder->has_read_late = true;
	find_sure_sites(&e);
	/* A stack that is no sample is read at once, and its thread mostly stands still. */
	if (capture->time_ns ? add_part(&e) : read_frames(&e, &plan))
		return true;
	trace->depth = e.nr_copied;
	for (size_t i = 0; i < e.nr_sure; i++)
		append(trace, e.sure[i], trace->stack_pointers[e.nr_copied - 1]);
	return false;
}
