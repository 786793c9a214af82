#include "papi/hl/implicit.h"

#include "papi/core/eventset.h"

/* The `user` of the last set that this thread made, which spares each check a gettid(). */
static PL_TLS pid_t maker;

/*
 * After a shutdown a handle may name a new set, so ours have this handler for a tag. It is never
 * called, since they have no thresholds.
 */
static void tag(int set, void *address, long long vector, void *context)
{
}

bool pl_implicit_holds(int handle)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	return set && READ_ONCE(set->user) == maker && set->handler == tag;
}

int pl_implicit_init(void)
{
	if (!pl_papi_ready())
		PL_TRY(PAPI_library_init(PAPI_VER_CURRENT));
	pl_papi_note_high_level();
	return PAPI_OK;
}

static int create(int *handle, bool multiplex)
{
	*handle = PAPI_NULL;
	PL_TRY(pl_implicit_init());
	PL_TRY(PAPI_create_eventset(handle));

	struct pl_papi_set *set = pl_papi_set(*handle);

	if (set) {
		set->handler = tag;
		maker = READ_ONCE(set->user);
	}
	if (!multiplex)
		return PAPI_OK;
	PL_TRY(PAPI_assign_eventset_component(*handle, 0));
	return PAPI_set_multiplex(*handle);
}

static int start(int set, const int *events, int count)
{
	for (int i = 0; i < count; i++)
		PL_TRY(PAPI_add_event(set, events[i]));
	return PAPI_start(set);
}

static int destroy_on_error(int *set, int err)
{
	if (err)
		pl_implicit_destroy(set);
	return err;
}

int pl_implicit_create(int *set, bool multiplex)
{
	return destroy_on_error(set, create(set, multiplex));
}

int pl_implicit_start(int *set, const int *events, int count, bool multiplex)
{
	PL_TRY(pl_implicit_create(set, multiplex));
	return destroy_on_error(set, start(*set, events, count));
}

void pl_implicit_destroy(int *set)
{
	int state;

	if (pl_implicit_holds(*set) && PAPI_state(*set, &state) == PAPI_OK) {
		if (state & PAPI_RUNNING)
			PAPI_stop(*set, NULL);
		PAPI_cleanup_eventset(*set);
		PAPI_destroy_eventset(set);
	}
	*set = PAPI_NULL;
}
