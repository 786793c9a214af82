#include "papi/hl/implicit.h"

#include "papi/core/eventset.h"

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

static int create_tagged(int *handle)
{
	int err = PAPI_create_eventset(handle);
	struct pl_papi_set *set = err ? NULL : pl_papi_set(*handle);

	if (set) {
		set->handler = tag;
		maker = READ_ONCE(set->user);
	}
	return err;
}

int pl_implicit_init(void)
{
	if (!pl_papi_ready()) {
		int version = PAPI_library_init(PAPI_VER_CURRENT);

		if (version < 0)
			return version;
	}
	pl_papi_note_high_level();
	return PAPI_OK;
}

static int make_multiplexed(int set)
{
	int err = PAPI_multiplex_init();

	if (!err)
		err = PAPI_assign_eventset_component(set, 0);
	return err ? err : PAPI_set_multiplex(set);
}

int pl_implicit_create(int *set, bool multiplex)
{
	int err = pl_implicit_init();

	*set = PAPI_NULL;
	if (!err)
		err = create_tagged(set);
	if (!err && multiplex)
		err = make_multiplexed(*set);
	if (err)
		pl_implicit_destroy(set);
	return err;
}

int pl_implicit_start(int *set, const int *events, int count, bool multiplex)
{
	int err = pl_implicit_create(set, multiplex);

	for (int i = 0; !err && i < count; i++)
		err = PAPI_add_event(*set, events[i]);
	if (!err)
		err = PAPI_start(*set);
	if (err)
		pl_implicit_destroy(set);
	return err;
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
