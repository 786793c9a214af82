/* Opening, describing and closing counter sets. */
#include "counters/set.h"

#include <string.h>

#include "base/error.h"

#define KNOWN_FLAGS (PERFLOOM_SET_INHERIT | PERFLOOM_SET_NO_MULTIPLEX | PERFLOOM_SET_STRICT)

/* A caller that is newer than the library may pass a larger struct, if it uses none of the rest. */
static int check_options(const struct perfloom_set_options *options)
{
	if (options->size < sizeof(*options))
		return pl_fail(EINVAL, "the options' size field is %zu; set it to their sizeof",
			       options->size);
	for (size_t i = sizeof(*options); i < options->size; i++)
		if (((const char *)options)[i])
			return pl_fail(EINVAL, "the options need a newer libperfloom");
	if (options->flags & ~(uint64_t)KNOWN_FLAGS)
		return pl_fail(EINVAL, "unknown flags %#llx", (unsigned long long)options->flags);
	if (options->target > PERFLOOM_TARGET_CPU)
		return pl_fail(EINVAL, "unknown target %u", options->target);
	if (options->id < 0 || (options->target == PERFLOOM_TARGET_THREAD && !options->id) ||
	    (options->target == PERFLOOM_TARGET_SELF && options->id))
		return pl_fail(EINVAL, "%d is not an id for this kind of target", options->id);
	return 0;
}

static void free_set(struct perfloom_set *set)
{
	pl_sources_free(&set->sources);
	pl_plan_free(&set->plan);
	free(set->tallies);
	free(set->outputs);
	free(set);
}

static int make_plan(struct perfloom_set *set, const struct pl_event *events, size_t count,
		     const struct perfloom_set_options *options)
{
	enum pl_estimates estimates =
		options->flags & PERFLOOM_SET_STRICT ? PL_ESTIMATES_REFUSED : PL_ESTIMATES_ALLOWED;

	if (options->target == PERFLOOM_TARGET_CPU && estimates == PL_ESTIMATES_ALLOWED)
		estimates = PL_ESTIMATES_OF_CPU;
	for (size_t i = 0; i < count; i++)
		PL_TRY(pl_plan_add(&set->plan, &events[i], estimates));
	set->tallies = calloc(set->plan.counters.count, sizeof(*set->tallies));
	set->outputs = calloc(count, sizeof(*set->outputs));
	if (!set->tallies || !set->outputs)
		return pl_fail_memory();

	set->direct = set->plan.counters.count == count;
	for (size_t i = 0; set->direct && i < count; i++) {
		const struct pl_formula *formula = &set->plan.formulas.items[i];

		set->direct = formula->nr_terms == 1 && formula->terms[0].slot == i &&
			      formula->terms[0].factor == 1 && !formula->scale;
		set->tallies[i].rate = formula->rate;
	}
	return 0;
}

/* Opens the sources and lists the set under one lock, so that a forked child can close them all. */
static int connect_set(struct perfloom_set *set)
{
	struct pl_target *target = &set->target;
	PL_GUARD(PL_LOCK_THREADS);

	pl_threads_settle();
	set->generation = pl_generation();
	set->present_generation = &pl_wiped->generation;
	if (target->kind == PERFLOOM_TARGET_SELF) {
		target->owner = pl_thread_get();
		if (!target->owner)
			return -ENOMEM;
		target->id = target->owner->tid;
	}

	PL_IN_GATE(target->owner, PL_GATE_OWNER);

	PL_TRY(pl_set_connect(set));
	pl_list_add(target->owner ? &target->owner->sets : pl_unowned_sets(), &set->link);
	return 0;
}

int pl_set_open(struct perfloom_set **result, const struct pl_event *events, size_t count,
		const struct perfloom_set_options *options)
{
	static const struct perfloom_set_options defaults = { .size = sizeof(defaults) };
	PL_KEEP_ERRNO;

	*result = NULL;
	options = options ? options : &defaults;
	PL_TRY(check_options(options));
	if (!count || count > PERFLOOM_MAX_EVENTS)
		return pl_fail(E2BIG, "a set has 1 to %d events", PERFLOOM_MAX_EVENTS);

	struct perfloom_set *set = calloc(1, sizeof(*set));

	if (!set)
		return pl_fail_memory();
	set->target = (struct pl_target){
		.kind = options->target,
		.id = options->target == PERFLOOM_TARGET_PROCESS && !options->id ? getpid() :
										   options->id,
		.inherit = options->flags & PERFLOOM_SET_INHERIT,
		.no_multiplex = options->flags & PERFLOOM_SET_NO_MULTIPLEX,
	};

	int err = make_plan(set, events, count, options) ?: connect_set(set);

	if (err)
		free_set(set);
	else
		*result = set;
	return err;
}

int perfloom_set_open(struct perfloom_set **set, const char *names,
		      const struct perfloom_set_options *options)
{
	PL_KEEP_ERRNO;
	pl_autovec pl_event_list events = { 0 };

	*set = NULL;
	PL_TRY(pl_event_list_parse(names ? names : "", &events));
	return pl_set_open(set, events.items, events.count, options);
}

void perfloom_set_close(struct perfloom_set *set)
{
	PL_KEEP_ERRNO;

	if (!set)
		return;

	PL_GUARD(PL_LOCK_THREADS);

	pl_threads_settle();
	if (set->state != PL_SET_RETIRED) {
		struct pl_thread *owner = set->target.owner;
		PL_IN_GATE(owner, owner == pl_self ? PL_GATE_OWNER : PL_GATE_GUEST);

		pl_set_retire(set, false);
	}
	free_set(set);
}

size_t perfloom_set_size(const struct perfloom_set *set)
{
	return set->plan.formulas.count;
}

int perfloom_set_info(const struct perfloom_set *set, size_t index,
		      struct perfloom_event_info *info)
{
	if (info->size < sizeof(*info))
		return pl_fail(EINVAL, "the info's size field is %zu; set it to its sizeof",
			       info->size);
	if (index >= set->plan.formulas.count)
		return pl_fail(EINVAL, "the set has no event %zu", index);

	const struct pl_formula *formula = &set->plan.formulas.items[index];

	memset(info + 1, 0, info->size - sizeof(*info));
	info->name = formula->name;
	info->unit = formula->unit;
	info->quality = pl_set_quality(set, index);
	info->user_only = pl_plan_user_only(&set->plan, index);
	return 0;
}
