/* Async-signal-safe. */
#include "channel/identity.h"

#include "base/fork.h"
#include "base/usage.h"

struct pl_route pl_route;

bool pl_is_in_other_pid_namespace(void)
{
	static unsigned int generation;
	static bool is_other;

	if (!pl_route.pid_namespace)
		return false;
	if (__atomic_load_n(&generation, __ATOMIC_ACQUIRE) != pl_generation()) {
		WRITE_ONCE(is_other, pl_own_namespace("pid") != pl_route.pid_namespace);
		PUBLISH(generation, pl_generation());
	}
	return READ_ONCE(is_other);
}

bool pl_find_own_ids(struct pl_ids *ids)
{
	PL_KEEP_ERRNO;
	struct pl_ids told;

	*ids = (struct pl_ids){ getpid(), gettid(), getppid() };
	if (!pl_is_in_other_pid_namespace())
		return true;

	pl_autoclose int fd =
		READ_ONCE(pl_route.is_silent) ? -1 : pl_door_ask(&pl_route.door, &told);

	if (fd >= 0)
		*ids = told;
	else if (fd == -ETIMEDOUT)
		WRITE_ONCE(pl_route.is_silent, true);
	return fd >= 0;
}
