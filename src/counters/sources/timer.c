/* A POSIX timer on the thread's CPU time, which fires at the kernel's tick rate at best. */
#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "counters/sources/source.h"

struct timer_source {
	struct pl_source source;
	timer_t timer;
	struct itimerspec next; /* The time that was left at the last stop, so short runs add up. */
};

static int arm(struct pl_source *source, bool on)
{
	PL_KEEP_ERRNO;
	struct timer_source *self = container_of(source, struct timer_source, source);
	struct itimerspec off = { 0 }, left = { 0 };

	timer_settime(self->timer, 0, on ? &self->next : &off, &left);
	if (!on && pl_timespec_ns(left.it_value))
		self->next.it_value = left.it_value;
	return 0;
}

static void release(struct pl_source *source, bool forked)
{
	if (!forked)
		timer_delete(container_of(source, struct timer_source, source)->timer);
}

static const struct pl_source_ops timer_ops = { .arm = arm, .release = release };

int pl_timer_source_open(const struct pl_target *target, const struct pl_request *request,
			 struct pl_source **source)
{
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD_ID,
		.sigev_signo = request->signal,
		.sigev_value.sival_int = PL_TIMER_COOKIE,
		._sigev_un._tid = target->id,
	};
	struct timespec period = pl_ns_timespec(request->wanted[0].period);
	timer_t timer;

	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
		return pl_fail_errno("cannot create a timer for overflow (see 'ulimit -i')");

	struct timer_source *self = malloc(sizeof(*self));

	if (!self) {
		timer_delete(timer);
		return pl_fail_memory();
	}
	*self = (struct timer_source){ { .ops = &timer_ops }, timer, { period, period } };
	*source = &self->source;
	return 0;
}
