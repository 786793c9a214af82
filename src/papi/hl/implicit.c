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

static int create(int *handle, int component, bool multiplex)
{
	*handle = PAPI_NULL;
	PL_TRY(pl_implicit_init());
	PL_TRY(PAPI_create_eventset(handle));

	struct pl_papi_set *set = pl_papi_set(*handle);

	if (set) {
		set->handler = tag;
		maker = READ_ONCE(set->user);
	}
	PL_TRY(PAPI_assign_eventset_component(*handle, component));
	return multiplex ? PAPI_set_multiplex(*handle) : PAPI_OK;
}

static int start(int set, const int *events, int count)
{
	for (int i = 0; i < count; i++)
		PL_TRY(PAPI_add_event(set, events[i]));
	return count ? PAPI_start(set) : PAPI_OK;
}

static int destroy_on_error(int *set, int err)
{
	if (err)
		pl_implicit_destroy(set);
	return err;
}

int pl_implicit_create(int *set, bool multiplex)
{
	return destroy_on_error(set, create(set, PL_PAPI_CPU, multiplex));
}

int pl_implicit_start(int *set, const int *events, int count, bool multiplex)
{
	int component = count ? pl_papi_component_of(events[0]) : PL_PAPI_CPU;

	return destroy_on_error(set,
				create(set, component, multiplex) ?: start(*set, events, count));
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
