/* The life of event sets. */
#include <signal.h>

#include "papi/core/eventset.h"
#include "papi/core/options.h"
#include "papi/core/threads.h"

struct pl_papi_set **pl_papi_shelves[PL_PAPI_SHELVES];

/* Under PL_LOCK_PAPI. */
static int nr_handles;

static struct pl_papi_set *set_at(int handle)
{
	return pl_papi_shelves[handle / PL_PAPI_SHELF][handle % PL_PAPI_SHELF];
}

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
	set->running = set->has_offsets = false;
	set->handler = NULL;
	set->settings = default_settings();
}

void pl_papi_bind(struct pl_papi_set *set)
{
	if (set->settings.has_component)
		return;
	set->settings = default_settings();
	set->settings.has_component = true;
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
	if (nr_handles == PL_PAPI_SHELF * PL_PAPI_SHELVES)
		return NULL;

	struct pl_papi_set ***shelf = &pl_papi_shelves[nr_handles / PL_PAPI_SHELF];

	if (!*shelf)
		PUBLISH(*shelf, calloc(PL_PAPI_SHELF, sizeof(struct pl_papi_set *)));

	struct pl_papi_set *set = *shelf ? calloc(1, sizeof(*set)) : NULL;

	if (set) {
		set->handle = nr_handles++;
		PUBLISH((*shelf)[set->handle % PL_PAPI_SHELF], set);
	}
	return set;
}

/* A forked child leaves its parent's handles taken, so that none of them names a new set. */
static int create(int *handle)
{
	struct pl_papi_set *set = NULL;
	PL_GUARD(PL_LOCK_PAPI);

	for (int i = 0; !set && i < nr_handles; i++)
		if (!set_at(i)->in_use && !may_be_in_hand(set_at(i)))
			set = set_at(i);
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

void pl_papi_end_sets(void)
{
	PL_GUARD(PL_LOCK_PAPI);

	for (int i = 0; i < nr_handles; i++) {
		PUBLISH(set_at(i)->in_use, false);
		if (!may_be_in_hand(set_at(i)))
			clean(set_at(i));
	}
}
