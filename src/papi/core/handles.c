/* The life of event sets. */
#include <signal.h>

#include "papi/core/eventset.h"
#include "papi/core/options.h"
#include "papi/core/threads.h"

struct pl_papi_set *pl_papi_sets[PL_PAPI_MAX_SETS];

/* Under PL_LOCK_PAPI. */
static int nr_handles;

int pl_papi_stopped_set(int handle, struct pl_papi_set **set)
{
	*set = pl_papi_set(handle);
	if (!*set)
		return PAPI_ENOEVST;
	return (*set)->running ? PAPI_EISRUN : PAPI_OK;
}

static struct pl_papi_settings default_settings(void)
{
	return (struct pl_papi_settings){
		.domain = READ_ONCE(pl_papi_defaults.domain),
		.granularity = READ_ONCE(pl_papi_defaults.granularity),
	};
}

static void clean(struct pl_papi_set *set)
{
	perfloom_set_close(set->counters);
	set->counters = NULL;
	pl_vec_for_each(slot, &set->slots)
		free(slot->histograms);
	pl_vec_free(&set->slots);
	set->running = false;
	pl_papi_use_offsets(set, false);
	set->handler = NULL;
	set->settings = default_settings();
}

void pl_papi_bind(struct pl_papi_set *set, int component)
{
	if (set->settings.has_component)
		return;
	set->settings = default_settings();
	set->settings.has_component = true;
	set->settings.component = component;
	if (pl_papi_has_sensors(set)) {
		set->settings.domain = PAPI_DOM_ALL;
		set->settings.granularity = PAPI_GRN_SYS;
	}
}

/* Whether another thread may still be in a call on the set, which it looked up before the end. */
static bool may_be_in_hand(const struct pl_papi_set *set)
{
	PL_KEEP_ERRNO;

	return set->user && set->user != gettid() && set->generation == pl_generation() &&
	       tgkill(getpid(), set->user, 0) == 0;
}

static struct pl_papi_set *add_set(void)
{
	struct pl_papi_set *set = nr_handles < PL_PAPI_MAX_SETS ? calloc(1, sizeof(*set)) : NULL;

	if (set) {
		set->handle = nr_handles++;
		PUBLISH(pl_papi_sets[set->handle], set);
	}
	return set;
}

/* A forked child leaves its parent's handles taken, so that none of them names a new set. */
static int create(int *handle)
{
	struct pl_papi_set *set = NULL;
	PL_GUARD(PL_LOCK_PAPI);

	for (int i = 0; !set && i < nr_handles; i++)
		if (!pl_papi_sets[i]->in_use && !may_be_in_hand(pl_papi_sets[i]))
			set = pl_papi_sets[i];
	if (!set)
		set = add_set();
	if (!set)
		return PAPI_ENOMEM;
	clean(set);
	set->generation = pl_generation();
	PUBLISH(set->user, gettid());
	PUBLISH(set->in_use, true);
	*handle = set->handle;
	return PAPI_OK;
}

int PAPI_create_eventset(int *handle)
{
	if (!pl_papi_ready())
		return pl_papi_error(PAPI_ENOINIT);
	if (!handle || *handle != PAPI_NULL)
		return pl_papi_error(PAPI_EINVAL);
	return pl_papi_error(pl_papi_register() ?: create(handle));
}

/* A child may tidy up what it has inherited. */
static bool is_inherited(const struct pl_papi_set *set)
{
	return set->generation != pl_generation();
}

int PAPI_cleanup_eventset(int handle)
{
	struct pl_papi_set *set = pl_papi_any_set(handle);

	if (!set)
		return pl_papi_error(PAPI_ENOEVST);
	if (set->running && !is_inherited(set))
		return pl_papi_error(PAPI_EISRUN);
	clean(set);
	return PAPI_OK;
}

int PAPI_destroy_eventset(int *handle)
{
	struct pl_papi_set *set = handle ? pl_papi_any_set(*handle) : NULL;

	if (!set)
		return pl_papi_error(handle ? PAPI_ENOEVST : PAPI_EINVAL);
	if (!is_inherited(set) && (set->running || set->slots.count))
		return pl_papi_error(set->running ? PAPI_EISRUN : PAPI_EINVAL);
	clean(set);

	PL_GUARD(PL_LOCK_PAPI);

	PUBLISH(set->user, 0);
	PUBLISH(set->in_use, false);
	*handle = PAPI_NULL;
	return PAPI_OK;
}

bool pl_papi_sensors_run(void)
{
	for (int i = 0; i < nr_handles; i++) {
		const struct pl_papi_set *set = pl_papi_set(i);

		if (set && pl_papi_has_sensors(set) && READ_ONCE(set->running))
			return true;
	}
	return false;
}

void pl_papi_end_sets(void)
{
	PL_GUARD(PL_LOCK_PAPI);

	for (int i = 0; i < nr_handles; i++) {
		PUBLISH(pl_papi_sets[i]->in_use, false);
		PUBLISH(pl_papi_sets[i]->quick, NULL);
		if (!may_be_in_hand(pl_papi_sets[i]))
			clean(pl_papi_sets[i]);
	}
}
