#include "collect/course.h"

#include "base/clock.h"
#include "base/error.h"
#include "collect/run_events.h"

#define LONGEST_WAIT_NS (100 * NS_PER_MS)
#define DOOMED_WAIT_NS (50 * NS_PER_MS)
#define STRAGGLER_WAIT_NS (200 * NS_PER_MS)
#define STRAGGLER_PAUSE_NS (2 * NS_PER_MS)

/* A kill may lose this much of a run, or one part in this many, whichever is more. */
#define MOST_LOST_NS (5 * NS_PER_S)
#define MOST_LOST_PART 50

static const struct pl_feed_kind *const kinds[PL_NR_FEEDS] = {
	&pl_door_feed,	  &pl_reach_feed,   &pl_exact_feed, &pl_gpu_feed,     &pl_waits_feed,
	&pl_samples_feed, &pl_regions_feed, &pl_tasks_feed, &pl_metrics_feed,
};

/* Calls one function of each feed that has it, up to the first error. */
#define EACH_FEED(course, function, ...)         \
	for (size_t i = 0; i < PL_NR_FEEDS; i++) \
		if (kinds[i]->function)          \
	PL_TRY(kinds[i]->function((course)->feeds[i], ##__VA_ARGS__))

/* The ranks of a job start together, so chance has to keep them from writing together. */
static uint64_t draw(uint64_t low, uint64_t high)
{
	return low + pl_hash_mix(pl_now_ns(), (uint64_t)getpid()) % (high - low);
}

int pl_course_init(struct pl_course *course, const struct pl_collect_options *options,
		   const char *perf_denial, int epoll_fd)
{
	*course = (struct pl_course){ .checkpoint_share = draw(200, 700) };
	PL_TRY(pl_run_init(&course->run, options, perf_denial, epoll_fd));
	for (size_t i = 0; i < PL_NR_FEEDS; i++) {
		course->feeds[i] = calloc(1, kinds[i]->size);
		if (!course->feeds[i])
			return pl_fail_memory();
		course->feeds[i]->run = &course->run;
	}
	EACH_FEED(course, prepare);
	return pl_cpu_counters_open(&course->run, &course->cpu_counters);
}

void pl_course_free(struct pl_course *course)
{
	if (!course->run.options)
		return;
	pl_writer_destroy(pl_steal(&course->run.writer));
	if (course->follower)
		course->follower->ops->destroy(course->follower);
	pl_cpu_counters_free(course->cpu_counters);
	for (size_t i = 0; i < PL_NR_FEEDS && course->feeds[i]; i++) {
		if (kinds[i]->destroy)
			kinds[i]->destroy(course->feeds[i]);
		free(course->feeds[i]);
	}
	pl_run_free(&course->run);
	*course = (struct pl_course){ 0 };
}

static int drain(struct pl_course *course, uint64_t until_ns)
{
	if (course->follower)
		PL_TRY(course->follower->ops->drain(course->follower, until_ns));
	PL_TRY(pl_look_up_unread_arguments(&course->run));
	EACH_FEED(course, drain, until_ns);
	return 0;
}

static int settle(struct pl_course *course)
{
	if (course->follower)
		PL_TRY(course->follower->ops->settle(course->follower));
	pl_cpu_counters_settle(course->cpu_counters);
	return 0;
}

static int write_feeds(struct pl_course *course)
{
	struct pl_run *run = &course->run;

	pl_writer_clear(run->writer, PL_TABLE_note);
	EACH_FEED(course, checkpoint);
	pl_write_lacking_events(run);
	if (run->finished)
		EACH_FEED(course, finish);
	pl_vec_for_each(note, &run->notes)
		pl_writer_put(run->writer, PL_ROW(note, note));
	return 0;
}

static int show(struct pl_run *run)
{
	struct pl_viewer *viewer = run->options->viewer;
	pl_autoprofile struct pl_profile *profile = NULL;
	/* A window that ends before the checkpoint does has figures that are not partial. */
	uint64_t to_ns = pl_minus(pl_run_time(run, run->end_ns), 1);
	struct pl_window window = { pl_minus(to_ns, viewer->span_ns), to_ns };

	PL_TRY(pl_writer_peek(run->writer, window, &profile));
	return viewer->show(viewer, profile);
}

static int make_checkpoint(struct pl_course *course, uint64_t time_ns, bool durable)
{
	struct pl_run *run = &course->run;
	size_t nr_lasting_notes = run->notes.count;

	run->end_ns = time_ns;
	PL_TRY(settle(course));
	PL_TRY(write_feeds(course));
	pl_run_drop_notes(run, nr_lasting_notes);
	if (run->options->viewer)
		return show(run);
	pl_writer_save(run->writer, durable);
	return 0;
}

/*
 * A checkpoint is due early enough to be on disk before the last is `allowed` old, even if saving
 * takes twice as long as it did. But a slow file system gets to rest for as long as it has worked.
 */
static uint64_t next_checkpoint_ns(const struct pl_course *course)
{
	const struct pl_run *run = &course->run;
	uint64_t last_ns = pl_max(run->end_ns, run->start_ns);
	uint64_t saved_ns = run->end_ns ? pl_writer_saved_ns(run->writer) : last_ns;
	uint64_t allowed = pl_max(MOST_LOST_NS, pl_run_time(run, last_ns) / MOST_LOST_PART);
	uint64_t took = pl_minus(saved_ns, last_ns);

	if (run->options->viewer)
		return last_ns + run->options->viewer->interval_ns / (run->end_ns ? 1 : 2);
	if (!run->options->destination || !saved_ns)
		return UINT64_MAX;
	/* SIGKILL may follow soon. But most programs end at once, and need no checkpoint. */
	if (course->doomed_ns > last_ns)
		return course->doomed_ns + DOOMED_WAIT_NS;
	return last_ns + pl_max(pl_min(allowed / 1000 * course->checkpoint_share,
				       pl_minus(allowed, 2 * took)),
				2 * took);
}

/* No feed writes, and the time of the last checkpoint stays. */
static int look_at_totals(struct pl_course *course)
{
	struct pl_run *run = &course->run;
	size_t nr_lasting_notes = run->notes.count;
	uint64_t checkpoint_ns = run->end_ns;

	run->end_ns = pl_now_ns();
	run->wants_totals_only = true;

	int err = settle(course);

	pl_run_totals(run, NULL, &course->totals);
	run->wants_totals_only = false;
	run->end_ns = checkpoint_ns;
	pl_run_drop_notes(run, nr_lasting_notes);
	return err;
}

/* Intervals end at whole multiples of their length, so that one that is late delays no other. */
static uint64_t next_interval_ns(const struct pl_course *course, uint64_t length_ns)
{
	return course->run.start_ns + (course->totals.wall_ns / length_ns + 1) * length_ns;
}

static int serve_listener(struct pl_course *course)
{
	struct pl_listener *listener = course->run.options->listener;

	if (!pl_has_intervals(course->run.options))
		return 0;
	if (pl_now_ns() >= next_interval_ns(course, listener->interval_ns)) {
		PL_TRY(look_at_totals(course));
		listener->hear(listener, &course->totals);
	}
	pl_run_wake_within(&course->run,
			   pl_minus(next_interval_ns(course, listener->interval_ns), pl_now_ns()));
	return 0;
}

int pl_course_round(struct pl_course *course)
{
	uint64_t now = pl_now_ns();

	course->run.wait_ns = LONGEST_WAIT_NS;
	PL_TRY(drain(course, now));
	PL_TRY(serve_listener(course));

	uint64_t due_ns = next_checkpoint_ns(course);

	if (now < due_ns) {
		pl_run_wake_within(&course->run, due_ns - now);
		return 0;
	}
	course->checkpoint_share = draw(650, 900);
	return make_checkpoint(course, now, true);
}

/* The first, empty profile is saved without fsync(), since losing it loses nothing. */
int pl_course_save_start(struct pl_course *course)
{
	PL_TRY(make_checkpoint(course, course->run.start_ns, false));
	pl_writer_wait(course->run.writer);
	course->run.end_ns = 0;
	return 0;
}

static bool has_stragglers(const struct pl_run *run)
{
	struct pl_task_status status;

	pl_vec_for_each(process, &run->tree.processes)
		if (pl_process_lives(*process) && pl_proc_process((*process)->pid, &status) == 0 &&
		    !status.ended)
			return true;
	return false;
}

/* Helpers that end with their parent, such as a container's init, must not count as daemons. */
static int wait_for_stragglers(struct pl_course *course)
{
	struct timespec pause = pl_ns_timespec(STRAGGLER_PAUSE_NS);

	for (uint64_t now; (now = pl_now_ns()) < course->run.end_ns + STRAGGLER_WAIT_NS;) {
		PL_TRY(drain(course, now));
		if (!has_stragglers(&course->run))
			break;
		nanosleep(&pause, NULL);
	}
	return 0;
}

int pl_course_stop(struct pl_course *course)
{
	pl_cpu_counters_stop(course->cpu_counters);
	course->run.end_ns = pl_now_ns();
	if (!course->run.attached)
		PL_TRY(wait_for_stragglers(course));
	if (pl_has_intervals(course->run.options))
		PL_TRY(look_at_totals(course));
	course->run.finished = true;
	if (course->follower)
		PL_TRY(course->follower->ops->stop(course->follower));
	PL_TRY(drain(course, UINT64_MAX));
	return settle(course);
}

int pl_course_finish(struct pl_course *course, struct pl_profile **profile)
{
	PL_TRY(write_feeds(course));
	return pl_writer_finish(course->run.writer, profile);
}

void pl_course_totals(const struct pl_course *course, const struct pl_profile *profile,
		      struct pl_totals *totals)
{
	pl_run_totals(&course->run, pl_profile_overview(profile), totals);
	for (size_t i = 0; i < course->totals.count; i++)
		if (pl_known(totals->events[i].total))
			totals->coverage[i].untimed =
				pl_minus(totals->events[i].total.value,
					 course->totals.events[i].total.value);
}
