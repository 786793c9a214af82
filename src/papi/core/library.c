/* Initialisation and shutdown. Nothing is set up before it is needed, so both are cheap. */
#include "base/clock.h"
#include "base/fork.h"
#include "papi/core/eventset.h"
#include "papi/core/options.h"
#include "papi/core/threads.h"

static int level = PAPI_NOT_INITED;

bool pl_papi_ready(void)
{
	return READ_ONCE(level) != PAPI_NOT_INITED;
}

void pl_papi_note_high_level(void)
{
	__atomic_fetch_or(&level, PAPI_HIGH_LEVEL_INITED, __ATOMIC_RELAXED);
}

int PAPI_library_init(int version)
{
	if ((version & ~0xffff) != (int)PAPI_VER_CURRENT)
		return pl_papi_error(PAPI_EINVAL);
	PL_TRY(pl_papi_error(pl_papi_register()));
	__atomic_fetch_or(&level, PAPI_LOW_LEVEL_INITED, __ATOMIC_RELAXED);
	return (int)PAPI_VER_CURRENT;
}

int PAPI_is_initialized(void)
{
	return READ_ONCE(level) | (pl_papi_names_threads() ? PAPI_THREAD_LEVEL_INITED : 0);
}

void PAPI_shutdown(void)
{
	PUBLISH(level, PAPI_NOT_INITED);
	pl_papi_end_sets();
	pl_papi_forget_threads();
	PUBLISH(pl_papi_defaults.domain, PAPI_DOM_USER);
	PUBLISH(pl_papi_defaults.granularity, PAPI_GRN_THR);
}

uint64_t pl_papi_hz(void)
{
	static uint64_t hz;

	if (!READ_ONCE(hz)) {
		PL_GUARD(PL_LOCK_THREADS);

		PUBLISH(hz, pl_nominal_hz());
	}
	return READ_ONCE(hz);
}
