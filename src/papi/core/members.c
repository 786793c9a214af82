/* The events of a set, and the counters for them. */
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "counters/set.h"
#include "events/exact.h"
#include "papi/core/codes.h"
#include "papi/core/eventset.h"

static struct perfloom_set_options options_for(const struct pl_papi_settings *settings)
{
	struct perfloom_set_options options = { sizeof(options), PERFLOOM_TARGET_SELF,
						settings->attached };

	options.flags = (settings->multiplexed ? 0 : PERFLOOM_SET_NO_MULTIPLEX) |
			(settings->inherits ? PERFLOOM_SET_INHERIT : 0);
	if (settings->on_cpu || (settings->granularity & (PAPI_GRN_SYS | PAPI_GRN_SYS_CPU))) {
		options.target = PERFLOOM_TARGET_CPU;
		options.id = settings->on_cpu ? settings->cpu : sched_getcpu();
	} else if (settings->granularity == PAPI_GRN_PROC) {
		options.target = PERFLOOM_TARGET_PROCESS;
	} else if (settings->attached) {
		options.target = PERFLOOM_TARGET_THREAD;
	}
	return options;
}

/* PAPI cannot label a value as an estimate, so the first of each kind is announced on stderr. */
static void announce_estimates(const struct pl_papi_set *set)
{
	static bool said[2];

	for (size_t i = 0; i < set->slots.count; i++) {
		const struct pl_formula *formula = &set->counters->plan.formulas.items[i];
		bool is_simulated = pl_formula_is_simulated(formula);
		char name[PAPI_MAX_STR_LEN] = "";

		if (formula->quality != PERFLOOM_ESTIMATED || pl_env_flag("PERFLOOM_QUIET") ||
		    __atomic_exchange_n(&said[is_simulated], true, __ATOMIC_RELAXED))
			continue;
		PAPI_event_code_to_name(set->slots.items[i].code, name);
		if (is_simulated)
			fprintf(stderr,
				"perfloom: under --exact, %s is simulated, as are all events of caches and mispredictions (PERFLOOM_QUIET=1 hides this)\n",
				name);
		else
			fprintf(stderr,
				"perfloom: %s, so %s is estimated from CPU time at %.2f GHz (PERFLOOM_QUIET=1 hides this)\n",
				pl_papi_why_estimated(), name, (double)pl_papi_hz() / NS_PER_S);
	}
}

static int open_counters(struct pl_papi_set *set, struct perfloom_set **counters)
{
	pl_autofree struct pl_event *events = calloc(set->slots.count, sizeof(*events));
	struct perfloom_set_options options = options_for(&set->settings);

	if (!events)
		return PAPI_ENOMEM;
	for (size_t i = 0; i < set->slots.count; i++) {
		PL_TRY(pl_papi_resolve(set->slots.items[i].code, &events[i]));
		pl_papi_apply_domain(&events[i], set->settings.domain);
		/* --exact sees user mode alone. */
		if (pl_counter_is_exact(&events[i].terms[0].counter) &&
		    !(set->settings.domain & PAPI_DOM_USER))
			return PAPI_ENOEVNT;
	}
	PL_TRY(pl_papi_translate(pl_set_open(counters, events, set->slots.count, &options)));
	for (size_t i = 0; i < set->slots.count; i++)
		if (set->slots.items[i].threshold)
			PL_TRY(pl_papi_watch(set, *counters, i));
	return PAPI_OK;
}

int pl_papi_connect(struct pl_papi_set *set)
{
	if (pl_papi_has_sensors(set))
		return PAPI_OK;

	struct perfloom_set *counters = NULL;
	int err = set->slots.count ? open_counters(set, &counters) : PAPI_OK;

	perfloom_set_close(err ? counters : set->counters);
	if (err)
		return err;
	set->counters = counters;
	pl_papi_use_offsets(set, false);
	PUBLISH(set->user, gettid());
	announce_estimates(set);
	return PAPI_OK;
}

int pl_papi_position(const struct pl_papi_set *set, int code)
{
	for (size_t i = 0; i < set->slots.count; i++)
		if (set->slots.items[i].code == code)
			return (int)i;
	return -1;
}

static int find_set_for(int handle, int code, struct pl_papi_set **set)
{
	int err = pl_papi_stopped_set(handle, set);

	return err != PAPI_ENOEVST && !(code & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK)) ?
		       PAPI_EINVAL :
		       err;
}

static int add(int handle, int code)
{
	struct pl_papi_set *set;

	PL_TRY(find_set_for(handle, code, &set));
	if (pl_papi_check_code(code) != PAPI_OK)
		return PAPI_ENOEVNT;
	/* As in PAPI, an event that then does not open has still chosen the component. */
	pl_papi_bind(set, pl_papi_component_of(code));
	if (set->settings.component != pl_papi_component_of(code))
		return PAPI_EINVAL;
	if (pl_papi_position(set, code) >= 0)
		return PAPI_ECNFLCT;
	if (set->slots.count == PERFLOOM_MAX_EVENTS)
		return PAPI_ECOUNT;
	if (pl_vec_push(&set->slots,
			(struct pl_papi_slot){ code, .sensor = pl_papi_sensor(code) }) != 0)
		return PAPI_ENOMEM;

	int err = pl_papi_connect(set);

	set->slots.count -= err != PAPI_OK;
	return err;
}

static int take_out(int handle, int code)
{
	struct pl_papi_set *set;

	PL_TRY(find_set_for(handle, code, &set));

	int position = pl_papi_position(set, code);

	if (position < 0)
		return PAPI_EINVAL;

	struct pl_papi_slot *slot = &set->slots.items[position];

	/* This works even if the target is gone and no counters open. The next start then fails. */
	perfloom_set_close(set->counters);
	set->counters = NULL;
	pl_papi_use_offsets(set, false);
	free(slot->histograms);
	memmove(slot, slot + 1, (--set->slots.count - (size_t)position) * sizeof(*slot));
	pl_papi_connect(set);
	return PAPI_OK;
}

int PAPI_add_event(int handle, int code)
{
	return pl_papi_error(add(handle, code));
}

int PAPI_remove_event(int handle, int code)
{
	return pl_papi_error(take_out(handle, code));
}

static int by_name(int (*change)(int, int), int handle, const char *name)
{
	int code;

	PL_TRY(PAPI_event_name_to_code(name, &code));
	return pl_papi_error(change(handle, code));
}

int PAPI_add_named_event(int handle, const char *name)
{
	return by_name(add, handle, name);
}

int PAPI_remove_named_event(int handle, const char *name)
{
	return by_name(take_out, handle, name);
}

/* Stops at the first failure. Gives how many changes were made, or the error if none was. */
static int in_turn(int (*change)(int, int), int handle, const int *codes, int count)
{
	if (!codes || count <= 0)
		return pl_papi_error(PAPI_EINVAL);
	for (int i = 0; i < count; i++) {
		int err = pl_papi_error(change(handle, codes[i]));

		if (err)
			return i ? i : err;
	}
	return PAPI_OK;
}

int PAPI_add_events(int handle, int *codes, int count)
{
	return in_turn(add, handle, codes, count);
}

int PAPI_remove_events(int handle, int *codes, int count)
{
	return in_turn(take_out, handle, codes, count);
}

int PAPI_num_events(int handle)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	return set ? (int)set->slots.count : pl_papi_error(PAPI_ENOEVST);
}

int PAPI_list_events(int handle, int *codes, int *count)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	if (!count || *count < 0 || (!codes && *count))
		return pl_papi_error(PAPI_EINVAL);
	if (!set)
		return pl_papi_error(PAPI_ENOEVST);

	size_t listed = pl_min((size_t)*count, set->slots.count);

	for (size_t i = 0; i < listed; i++)
		codes[i] = set->slots.items[i].code;
	*count = (int)(*count ? listed : set->slots.count);
	return PAPI_OK;
}
