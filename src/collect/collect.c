/* The course of a run: plan, follow, launch, wait, store. */
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/progress.h"
#include "collect/agents.h"
#include "collect/feeds/exact.h"
#include "collect/feeds/gpu.h"
#include "collect/sampling.h"
#include "collect/spawn.h"
#include "counters/perf.h"
#include "events/exact.h"

#define SIGNAL_DRAIN_MS 10

static bool is_planned(const struct pl_plan *plan, const char *name)
{
	pl_vec_for_each(formula, &plan->formulas)
		if (strcasecmp(formula->name, name) == 0)
			return true;
	return false;
}

static int plan_events(struct pl_plan *plan, const pl_event_list *events)
{
	pl_vec_for_each(event, events) {
		int err = is_planned(plan, event->name) ?
				  0 :
				  pl_plan_add(plan, event, PL_ESTIMATES_ALLOWED);

		if (err)
			return err;
	}
	return 0;
}

/* CPU time scales hardware counts and completes open regions, so it is counted even if not shown.
 */
static int add_reference_clock(struct pl_plan *plan)
{
	pl_vec_for_each(counter, &plan->counters)
		if (pl_counter_is_time(counter))
			return 0;
	if (plan->counters.count == PL_MAX_COUNTERS)
		return pl_fail(E2BIG, "the events need more than %d counters", PL_MAX_COUNTERS - 1);
	return pl_vec_push(&plan->counters, pl_software_counter(PERF_COUNT_SW_TASK_CLOCK));
}

static int make_plan(struct pl_run *run, bool with_hardware)
{
	pl_event_list defaults = { 0 };
	int err = 0;

	pl_plan_free(&run->plan);
	if (run->options->events.count) {
		err = plan_events(&run->plan, &run->options->events);
	} else {
		err = pl_event_list_parse(
			"task-clock,context-switches,page-faults,cycles,instructions", &defaults);
		/* What this machine lacks of the defaults is left out. */
		pl_vec_for_each(event, &defaults)
			if (with_hardware || !pl_counter_is_hardware(&event->terms[0].counter))
				pl_plan_add(&run->plan, event, PL_ESTIMATES_REFUSED);
		pl_vec_free(&defaults);
	}
	if (!err && !run->plan.formulas.count)
		err = pl_fail_memory();
	if (!err)
		err = add_reference_clock(&run->plan);
	if (err)
		return err;
	for (size_t i = 0; i < run->plan.counters.count; i++)
		run->fields[i] = pl_counter_usage_field(&run->plan.counters.items[i]);
	pl_tree_free(&run->tree);
	return pl_tree_init(&run->tree, run->plan.counters.count);
}

static int choose_follower(struct pl_run *run, struct pl_follower **follower)
{
	int err = make_plan(run, true);

	if (err)
		return err;

	int denial = pl_perf_access();

	err = denial ? 0 : pl_sampling_start(run, true);
	if (err)
		return err;
	err = denial ? pl_perf_explain_access(denial) : pl_follow_by_perf(run, follower);
	if (!err || err == -ESRCH)
		return err;

	pl_autofree char *cause = strdup(perfloom_last_error());

	err = cause ? make_plan(run, false) : pl_fail_memory();
	for (size_t i = 0; !err && i < run->plan.counters.count; i++)
		if (run->fields[i] == PL_USAGE_NONE &&
		    !pl_counter_is_exact(&run->plan.counters.items[i]))
			err = pl_fail(EACCES, "%s", cause);
	if (err)
		return err;
	pl_set_error("%s", cause);
	err = pl_sampling_start(run, false);
	if (err)
		return err;
	pl_run_note(run, "no-perf-event", "The figures come from the kernel's accounting: %s.",
		    cause);
	return pl_follow_by_accounting(run, follower);
}

/* Leaves it a zombie. Only the bare system call gives the usage along with that. */
static bool child_has_ended(struct pl_run *run)
{
	struct rusage usage = { 0 };
	siginfo_t info = { 0 };

	if (syscall(SYS_waitid, P_PID, run->child, &info, WEXITED | WNOHANG | WNOWAIT, &usage) ==
		    0 &&
	    !info.si_pid)
		return false;
	run->waited = pl_usage_from_rusage(&usage);
	return true;
}

static bool targets_have_ended(const pl_tid_list *pids)
{
	struct pl_task_status status;

	pl_vec_for_each(pid, pids)
		if (pl_proc_process(*pid, &status) == 0 && !status.ended)
			return false;
	return true;
}

static int drain(struct pl_follower *follower)
{
	uint64_t before_ns = pl_now_ns();
	int wait_ms = follower->ops->drain(follower);
	int err = wait_ms < 0 ? wait_ms : pl_drain_dispatches(follower->run, before_ns);
	const struct pl_sampling *sampling = follower->run->sampling;

	if (err || !sampling || !sampling->by_signal)
		return err ? err : wait_ms;
	err = pl_signal_sampler_drain(follower->run, before_ns);
	return err ? err : (int)pl_min((uint64_t)wait_ms, SIGNAL_DRAIN_MS);
}

/* If following fails, this still waits for the command, which is not ours to end. */
static int wait_for_end(struct pl_run *run, const struct pl_spawner *spawner,
			struct pl_follower *follower)
{
	int wait_ms = 0;

	for (;;) {
		struct epoll_event ready[64];
		bool stop = pl_relay_signals(spawner, run->child);

		if (run->child ? child_has_ended(run) :
				 stop || targets_have_ended(&run->options->pids))
			break;
		if (wait_ms >= 0)
			wait_ms = drain(follower);
		if (wait_ms < 0 && !run->child)
			break;
		epoll_wait(run->epoll_fd, ready, ARRAY_SIZE(ready), wait_ms);
	}
	run->end_ns = pl_now_ns();
	return wait_ms < 0 ? wait_ms : follower->ops->finish(follower);
}

static int reap(struct pl_run *run)
{
	if (!run->child)
		return 0;
	waitpid(run->child, &run->wait_status, 0);
	return WIFSIGNALED(run->wait_status) ? 128 + WTERMSIG(run->wait_status) :
					       WEXITSTATUS(run->wait_status);
}

static int follow(struct pl_run *run, const struct pl_spawner *spawner,
		  struct pl_follower *follower, int *status)
{
	char *const *command = run->options->command;
	int err = pl_prepare_agents(run);

	if (!err && run->options->exact)
		err = pl_exact_prepare(run);
	if (!err && run->sampling && run->sampling->by_signal)
		err = pl_signal_sampler_prepare(run);

	if (!run->attached)
		run->start_ns = pl_now_ns();
	run->started_unix_ns = pl_clock_ns(CLOCK_REALTIME) - (pl_now_ns() - run->start_ns);
	if (command && !err)
		err = pl_spawn(spawner, run, status);
	if (err)
		return err;
	if (command && !run->attached &&
	    !pl_tree_add_process(&run->tree, run->child, getpid(), basename(command[0]),
				 run->start_ns))
		return -ENOMEM;

	err = wait_for_end(run, spawner, follower);

	int own_status = reap(run);

	if (!err && run->options->exact)
		err = pl_exact_finish(run);

	if (err)
		return err;
	pl_progress_begin();
	err = pl_run_store(run, follower->method);
	pl_progress_end();
	if (!err)
		*status = own_status;
	return err;
}

static int check_targets(const pl_tid_list *pids)
{
	pl_vec_for_each(pid, pids) {
		pid_t owner = pl_proc_owner(*pid);

		if (owner <= 0)
			return pl_fail(ESRCH, "there is no process %d", *pid);
		if (owner != *pid)
			return pl_fail(EINVAL, "%d is a thread; its process is %d", *pid, owner);
	}
	return 0;
}

static int collect(struct pl_run *run, int *status)
{
	struct pl_follower *follower = NULL;
	struct pl_spawner spawner;
	int err = pl_spawner_init(&spawner);

	if (err)
		return err;

	pl_autoclose int signal_fd = spawner.signal_fd;
	pl_autoclose int epoll_fd = epoll_create1(EPOLL_CLOEXEC);

	run->epoll_fd = epoll_fd;
	run->start_ns = pl_now_ns();
	err = epoll_fd < 0 ? pl_fail_errno("cannot wait for events") : pl_run_watch(run, signal_fd);
	if (!err)
		err = check_targets(&run->options->pids);
	if (!err)
		err = pl_profile_create(&run->profile);
	if (!err && !run->attached && pl_channel_create(&run->channel) != 0)
		pl_run_note(run, "no-channel", "Regions and agents are off: %s.",
			    perfloom_last_error());
	if (!err)
		err = choose_follower(run, &follower);
	if (!follower)
		return err;
	err = follow(run, &spawner, follower, status);
	follower->ops->destroy(follower);
	return err;
}

int pl_collect(const struct pl_collect_options *options, struct pl_profile **profile, int *status)
{
	struct pl_run run = { .options = options, .attached = options->pids.count > 0 };

	*status = PL_EXIT_FAILURE;
	pl_ticks_init();

	int err = collect(&run, status);

	if (err)
		pl_profile_close(run.profile);
	else
		*profile = run.profile;
	pl_run_free(&run);
	return err;
}
