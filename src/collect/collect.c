/* Setting up a run, starting its command, and waiting for its end. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/progress.h"
#include "collect/agents.h"
#include "collect/course.h"
#include "collect/relay.h"
#include "collect/spawn.h"
#include "counters/perf.h"

/* `*denial` gets the reason why there is no perf_event, if so. It has to outlive the course. */
static int set_up(struct pl_course *course, struct pl_collect_options *options, int epoll_fd,
		  char **denial)
{
	int refusal = pl_perf_access();

	if (refusal)
		pl_perf_explain_access(refusal);
	while (!refusal) {
		PL_TRY(pl_course_init(course, options, NULL, epoll_fd));

		int err = pl_follow_by_perf(&course->run, &course->follower);

		if (!err || err == -ESRCH)
			return err;
		if (err != PL_LACKS_RINGS)
			break;
		pl_course_free(course);
		options->spares_rings = true;
	}
	*denial = strdup(perfloom_last_error());
	pl_course_free(course);
	if (!*denial)
		return pl_fail_memory();
	PL_TRY(pl_course_init(course, options, *denial, epoll_fd));
	return pl_follow_by_usage(&course->run, &course->follower);
}

static int set_up_for_cpus(struct pl_course *course, const struct pl_collect_options *options,
			   int epoll_fd)
{
	PL_TRY(pl_course_init(course, options, NULL, epoll_fd));
	course->run.method = PL_METHOD_OF_CPUS;
	return 0;
}

/* It leaves the child a zombie. Only the bare system call gives the usage along with that. */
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

/*
 * epoll_wait() knows only whole milliseconds, and looks would fall in step with a program's naps.
 */
static void sleep_for_news(int epoll_fd, const struct timespec *timeout)
{
	struct epoll_event ready[64];

	if (ppoll(&(struct pollfd){ epoll_fd, POLLIN }, 1, timeout, NULL) > 0)
		epoll_wait(epoll_fd, ready, ARRAY_SIZE(ready), 0);
}

static bool attachment_ends(const struct pl_run *run, const struct pl_relay *relay)
{
	struct pl_viewer *viewer = run->options->viewer;

	return relay->asked_to_end || (viewer && viewer->wants_end(viewer)) ||
	       (run->options->pids.count && targets_have_ended(&run->options->pids));
}

/* If following fails, this still waits for the command, which is not ours to end. */
static int wait_for_end(struct pl_course *course, struct pl_relay *relay, int epoll_fd)
{
	struct pl_run *run = &course->run;

	for (int err = 0;;) {
		pl_relay_signals(relay, run->child);
		if (relay->asked_to_end && !course->doomed_ns)
			course->doomed_ns = pl_now_ns();
		if (run->child ? child_has_ended(run) : err || attachment_ends(run, relay))
			return err ?: pl_course_stop(course);
		run->is_stopping = run->child && pl_relay_has_stopped(run->child);
		err = err ?: pl_course_round(course);
		if (run->is_stopping) {
			pl_relay_stop_with(relay, run->child);
			run->resumed_ns = pl_now_ns();
			continue;
		}

		struct timespec timeout = pl_ns_timespec(run->wait_ns);

		if (!err || run->child)
			sleep_for_news(epoll_fd, err ? NULL : &timeout);
	}
}

static int reap(struct pl_run *run, struct pl_relay *relay)
{
	if (!run->child)
		return 0;
	/* The signal that has ended the child may have come to us only since the last look. */
	pl_relay_signals(relay, run->child);
	waitpid(run->child, &run->wait_status, 0);
	return pl_relay_status(relay, run->wait_status);
}

static void start_clock(struct pl_run *run)
{
	if (!run->options->pids.count)
		run->start_ns = pl_now_ns();
	run->started_unix_ns = pl_clock_ns(CLOCK_REALTIME) - (pl_now_ns() - run->start_ns);
}

/* With -p or -a, the command only sets the duration. */
static int follow_command(void *data)
{
	struct pl_course *course = data;
	struct pl_run *run = &course->run;
	struct pl_follower *follower = course->follower;

	if (run->attached)
		return 0;

	struct pl_task *task =
		pl_tree_add_process(&run->tree, run->child, getpid(),
				    basename(run->options->command[0]), run->start_ns);

	if (!task)
		return -ENOMEM;
	PL_TRY(pl_announce_arguments(&run->tree, task->process, run->options->command));
	return follower->ops->launch ? follower->ops->launch(follower, task) : 0;
}

/*
 * A profile is there from the start, so that a kill at any moment leaves one. But an empty profile
 * does not replace that of an earlier run, which stays until the first checkpoint.
 */
static int start(struct pl_course *course, const struct pl_spawner *spawner, struct pl_relay *relay,
		 bool is_first, int *status)
{
	struct pl_run *run = &course->run;
	const struct pl_destination *destination = run->options->destination;
	bool saves = is_first && destination && !destination->was_taken;

	PL_TRY(pl_prepare_agents(run));
	start_clock(run);
	if (saves)
		PL_TRY(pl_course_save_start(course));
	start_clock(run);
	pl_cpu_counters_start(course->cpu_counters);
	/*
	 * What a process that we attach to has done so far has to be read before the command runs.
	 */
	if (run->attached)
		PL_TRY(pl_course_round(course));
	sigpending(&relay->early);

	int err =
		run->options->command ? pl_spawn(spawner, run, follow_command, course, status) : 0;

	if (err && saves)
		unlink(destination->name);
	if (!err && !run->attached)
		run->tree.tasks.items[0]->baseline = run->tree.processes.items[0]->baseline =
			run->before_exec;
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

/* What lasts from one run of a command to the next. */
struct series {
	const struct pl_collect_options *options;
	struct pl_spawner spawner;
	struct pl_relay relay;
	uint64_t nr_runs; /* that have ended */
	bool goes_on;
};

static void free_series(struct series *series)
{
	pl_relay_free(&series->relay);
}

static bool may_go_on(const struct series *series)
{
	return series->nr_runs + 1 < series->options->nr_runs;
}

static void tell_end(struct series *series, const struct pl_course *course,
		     const struct pl_profile *profile, int status)
{
	struct pl_listener *listener = series->options->listener;
	struct pl_totals totals;

	pl_course_totals(course, profile, &totals);
	series->goes_on =
		listener->hear_end(listener, &totals, status, series->relay.asked_to_end) &&
		may_go_on(series);
}

static int collect_run(struct series *series, struct pl_profile **profile, int *status)
{
	struct pl_collect_options own_options = *series->options, *options = &own_options;
	struct pl_relay *relay = &series->relay;
	pl_autoclose int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	pl_autofree char *denial = NULL;
	pl_cleanup(pl_course_free) struct pl_course course = { 0 };

	*status = PL_EXIT_FAILURE;
	if (epoll_fd < 0 || epoll_ctl(epoll_fd, EPOLL_CTL_ADD, relay->signal_fd,
				      &(struct epoll_event){ .events = EPOLLIN }) != 0)
		return pl_fail_errno("cannot wait for events");
	PL_TRY(check_targets(&options->pids));
	PL_TRY(options->cpus.count ? set_up_for_cpus(&course, options, epoll_fd) :
				     set_up(&course, options, epoll_fd, &denial));
	course.run.keeps_stdio = may_go_on(series);
	PL_TRY(start(&course, &series->spawner, relay, !series->nr_runs, status));

	int err = wait_for_end(&course, relay, epoll_fd);
	int own_status = reap(&course.run, relay);

	PL_TRY(err);
	if (options->nr_runs > 1)
		pl_run_note(&course.run, PL_SERIES_TOPIC,
			    "This profile is of one run, number %llu of a series.",
			    (unsigned long long)series->nr_runs + 1);
	pl_progress_begin();
	err = pl_course_finish(&course, profile);
	pl_progress_end();
	PL_TRY(err);
	*status = own_status;
	if (options->listener)
		tell_end(series, &course, *profile, own_status);
	series->nr_runs++;
	return 0;
}

/* Each run has to do the same work, and so gets the same input where that is a file. */
static int repeat(struct series *series, off_t input_start, struct pl_profile **profile,
		  int *status)
{
	while (series->goes_on && !pl_relay_wants_end(&series->relay)) {
		pl_autoprofile struct pl_profile *next = NULL;
		int next_status;

		if (input_start >= 0)
			lseek(STDIN_FILENO, input_start, SEEK_SET);

		int err = collect_run(series, &next, &next_status);

		if (err || !*status || next_status == PL_EXIT_INTERRUPTED)
			*status = next_status;
		PL_TRY(err);
		pl_profile_close(*profile);
		*profile = pl_steal(&next);
	}

	/* A series that a signal has cut short is no success, whatever the program makes of it. */
	int signal = series->relay.asked_to_end;

	if (signal && !*status)
		*status = signal == SIGINT ? PL_EXIT_INTERRUPTED : 128 + signal;
	return 0;
}

int pl_collect(const struct pl_collect_options *options, struct pl_profile **profile, int *status)
{
	pl_cleanup(free_series) struct series series = { options };
	off_t input_start = options->nr_runs > 1 ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;

	*status = PL_EXIT_FAILURE;
	pl_ticks_init();
	pl_spawner_init(&series.spawner);
	PL_TRY(pl_relay_init(&series.relay, options->command));
	series.relay.viewer = options->viewer;
	PL_TRY(collect_run(&series, profile, status));
	return options->nr_runs > 1 ? repeat(&series, input_start, profile, status) : 0;
}
