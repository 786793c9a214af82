/*
 * The feed of waits: it decides when to look at which thread.
 *
 * Active threads get a look in each round. A thread that has stayed at one place for a while is
 * resting, and costs nothing: the CPU clock of its process is the sum over all threads, so as long
 * as the active ones explain its advance, no other has run.
 */
#include <sched.h>

#include "base/error.h"
#include "collect/feeds/waits/watch.h"
#include "profile/samples.h"

#define REST_AFTER_NS (100 * NS_PER_MS)

/* The mean time between rounds. It is short while threads go in and out of their waits. */
#define PAUSE_NS (10 * NS_PER_MS)
#define SHORT_PAUSE_NS (2 * NS_PER_MS)
#define RESTLESS_NS (50 * NS_PER_MS)

/*
 * Looks take one part in so many of a CPU that is spare, or of all CPUs if the job keeps them busy.
 * What they have saved up they may use at once, for a time.
 */
#define SPARE_CPU_PART 20
#define BUSY_CPUS_PART 300
#define MOST_SAVED_NS NS_PER_S
#define LOAD_SPAN_NS (100 * NS_PER_MS)

/*
 * Reading the clock of a process takes time for each of its threads, and gets this part of a CPU.
 */
#define CLOCK_PART 250
#define MOST_CLOCK_NS_PER_THREAD 250 /* If it takes longer, we have lost our CPU meanwhile. */

typedef PL_VEC(struct pl_watch) watch_list;

struct watched_process {
	uint64_t key; /* its id */
	pid_t pid;
	watch_list active, resting;
	uint64_t explained_ns; /* the highest that its clock can be, if no resting thread has run */
	uint64_t rested_ns;    /* None has, up to this time. */
	uint64_t clock_paid_ns;
};

/* By these times the cost of some work is within bounds. Only a busy job has to keep the second. */
struct budget {
	uint64_t spare_paid_ns, busy_paid_ns;
};

struct waits_feed {
	struct pl_feed feed;
	struct pl_watcher *watcher;
	size_t nr_tasks; /* of the tree's, that have got a watch */
	PL_MAP(struct watched_process) processes;
	watch_list ended; /* and waiting for their figures */

	uint64_t next_round_ns;
	struct budget rounds, searches;
	uint64_t nr_cpus, load_since_ns;
	uint64_t job_cpu_ns,
		job_cpu_read_ns; /* The time is 0 if it has not been read in this pause. */
	bool is_busy;
};

static struct waits_feed *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct waits_feed, feed);
}

/* The feed of samples is prepared after this one. */
static int start(struct waits_feed *self)
{
	struct pl_sampling *sampling = self->feed.run->sampling;
	cpu_set_t cpus;

	self->watcher = calloc(1, sizeof(*self->watcher));
	if (!self->watcher)
		return pl_fail_memory();
	self->watcher->sampling = sampling;
	self->watcher->looker.unwinder = sampling->unwinder;
	self->nr_cpus = (uint64_t)(sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ?
					   CPU_COUNT(&cpus) :
					   sysconf(_SC_NPROCESSORS_ONLN));
	self->load_since_ns = pl_now_ns();
	return 0;
}

static int add_new_tasks(struct waits_feed *self)
{
	const struct pl_run *run = self->feed.run;

	if (!self->watcher)
		PL_TRY(start(self));
	for (; self->nr_tasks < run->tree.tasks.count; self->nr_tasks++) {
		const struct pl_task *task = run->tree.tasks.items[self->nr_tasks];
		struct watched_process *process = pl_map_get(&self->processes, task->process->id);

		if (!process)
			return -ENOMEM;
		process->pid = task->process->pid;
		PL_TRY(pl_vec_push(&process->active, pl_watch_of(run, task)));
	}
	return 0;
}

static int move_watch(watch_list *from, size_t index, watch_list *to)
{
	PL_TRY(pl_vec_push(to, from->items[index]));
	pl_vec_drop(from, index);
	return 0;
}

static int look_at(struct waits_feed *self, struct watched_process *process, struct pl_watch *watch)
{
	uint64_t run_ns = watch->ledger.schedule.run_ns;
	bool is_new = !watch->moved_ns;

	if (watch->task->end_ns)
		return 0;
	PL_TRY(pl_watch_look(self->watcher, watch, pl_now_ns()));
	/* What a new thread has run may be in the explained part already. */
	process->explained_ns += is_new ? 0 : watch->ledger.schedule.run_ns - run_ns;
	return 0;
}

static bool rests(const struct pl_watch *watch)
{
	return watch->ledger.place.node &&
	       watch->ledger.looked_ns > watch->moved_ns + REST_AFTER_NS;
}

/* One whose birth went unseen may have ended unseen too. */
static bool has_ended(const struct pl_watch *watch)
{
	return watch->task->end_ns || (watch->gone_ns && !watch->task->start_ns);
}

static int look_at_active(struct waits_feed *self, struct watched_process *process)
{
	for (size_t i = process->active.count; i--;) {
		struct pl_watch *watch = &process->active.items[i];

		PL_TRY(look_at(self, process, watch));
		if (has_ended(watch))
			PL_TRY(move_watch(&process->active, i, &self->ended));
		else if (rests(watch))
			PL_TRY(move_watch(&process->active, i, &process->resting));
	}
	return 0;
}

static void prolong_rest(const struct watched_process *process, struct pl_watch *watch)
{
	watch->ledger.looked_ns = pl_max(watch->ledger.looked_ns, process->rested_ns);
}

/* Looks for the resting threads that have run, from the one that came to rest last. */
static int search_resting(struct waits_feed *self, struct watched_process *process,
			  uint64_t clock_ns)
{
	for (size_t i = process->resting.count; i-- && clock_ns > process->explained_ns;) {
		struct pl_watch *watch = &process->resting.items[i];

		prolong_rest(process, watch);
		PL_TRY(look_at(self, process, watch));
		if (has_ended(watch) || watch->gone_ns || !rests(watch))
			PL_TRY(move_watch(&process->resting, i, &process->active));
	}
	if (clock_ns > process->explained_ns)
		process->explained_ns = clock_ns == UINT64_MAX ? 0 : clock_ns;
	return 0;
}

static void pay(const struct waits_feed *self, struct budget *budget, uint64_t cost_ns)
{
	uint64_t oldest_ns = pl_minus(pl_now_ns(), MOST_SAVED_NS);

	budget->spare_paid_ns = pl_max(budget->spare_paid_ns, oldest_ns) + cost_ns * SPARE_CPU_PART;
	if (self->is_busy)
		budget->busy_paid_ns = pl_max(budget->busy_paid_ns, oldest_ns) +
				       cost_ns * (BUSY_CPUS_PART / self->nr_cpus);
}

static uint64_t paid_ns(const struct waits_feed *self, struct budget budget)
{
	return pl_max(budget.spare_paid_ns, self->is_busy ? budget.busy_paid_ns : 0);
}

/* UINT64_MAX if it is unknown. */
static uint64_t read_cpu_clock(struct watched_process *process, uint64_t now_ns)
{
	uint64_t clock_ns = pl_process_cpu_ns(process->pid) ?: UINT64_MAX;
	uint64_t most_ns = process->resting.count * MOST_CLOCK_NS_PER_THREAD;

	process->clock_paid_ns = now_ns + CLOCK_PART * pl_min(pl_now_ns() - now_ns, most_ns);
	return clock_ns;
}

static bool is_last_chance(const struct waits_feed *self)
{
	return self->feed.run->finished || self->feed.run->is_stopping;
}

/* Adds the CPU time of a search to `*search_ns`. */
static int look_at_process(struct waits_feed *self, struct watched_process *process,
			   uint64_t *search_ns)
{
	uint64_t now = pl_now_ns();

	if (process->resting.count && now < process->clock_paid_ns && !is_last_chance(self))
		return look_at_active(self, process);

	/* It is read first, so that what the active threads run meanwhile cannot raise it. */
	uint64_t clock_ns = process->resting.count ? read_cpu_clock(process, now) : 0;

	PL_TRY(look_at_active(self, process));
	if (clock_ns > process->explained_ns) {
		if (now < paid_ns(self, self->searches) && !is_last_chance(self))
			return 0;

		uint64_t start_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		PL_TRY(search_resting(self, process, clock_ns));
		*search_ns += pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	}
	process->rested_ns = now;
	return 0;
}

static void free_watches(watch_list *watches)
{
	pl_vec_for_each(watch, watches)
		pl_vec_free(&watch->ledger.witnesses);
	pl_vec_free(watches);
}

static void measure_load(struct waits_feed *self, uint64_t now_ns)
{
	uint64_t span_ns = pl_minus(now_ns, self->load_since_ns);

	if (span_ns < LOAD_SPAN_NS)
		return;
	self->is_busy = self->watcher->awake_ns + span_ns / 4 > self->nr_cpus * span_ns;
	self->watcher->awake_ns = 0;
	self->load_since_ns = now_ns;
}

/*
 * The looks measure the load, so in a long pause they cannot tell that a busy job has calmed down,
 * as after it has started a pool. The clocks of its processes can, and cost less.
 */
static void watch_for_calm(struct waits_feed *self, uint64_t now_ns)
{
	uint64_t span_ns = now_ns - self->job_cpu_read_ns, cpu_ns = 0;

	if (span_ns < LOAD_SPAN_NS) {
		pl_run_wake_within(self->feed.run, LOAD_SPAN_NS - span_ns);
		return;
	}
	pl_vec_for_each(process, &self->processes)
		cpu_ns += pl_process_cpu_ns(process->pid);
	if (self->job_cpu_read_ns &&
	    pl_minus(cpu_ns, self->job_cpu_ns) + span_ns / 2 < self->nr_cpus * span_ns) {
		self->is_busy = false;
		self->next_round_ns = pl_min(self->next_round_ns, paid_ns(self, self->rounds));
	}
	self->job_cpu_ns = cpu_ns;
	self->job_cpu_read_ns = now_ns;
	pl_run_wake_within(self->feed.run, LOAD_SPAN_NS);
}

/* The pauses vary, so that the looks do not fall in step with a loop. */
static int make_round(struct waits_feed *self)
{
	uint64_t start_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID), search_ns = 0;
	uint64_t needed_ns = UINT64_MAX; /* when there will next be anything to do */

	pl_unwinder_expect_news(self->watcher->looker.unwinder);
	for (size_t i = self->processes.count; i--;) {
		struct watched_process *process = &self->processes.items[i];

		PL_TRY(look_at_process(self, process, &search_ns));
		if (process->active.count || process->resting.count) {
			needed_ns = pl_min(needed_ns,
					   process->active.count ? 0 : process->clock_paid_ns);
			continue;
		}
		free_watches(&process->active);
		free_watches(&process->resting);
		pl_map_remove(&self->processes, process);
	}

	uint64_t now = pl_now_ns();
	uint64_t pause_ns =
		now < self->watcher->restless_ns + RESTLESS_NS ? SHORT_PAUSE_NS : PAUSE_NS;

	measure_load(self, now);
	pay(self, &self->searches, search_ns);
	pay(self, &self->rounds, pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns - search_ns);
	pause_ns = pl_max(pause_ns, pl_minus(paid_ns(self, self->rounds), now));
	self->job_cpu_read_ns = 0;
	self->next_round_ns = now + pause_ns / 2 + pl_hash_mix(now, 0) % pause_ns;
	if (self->processes.count)
		self->next_round_ns = pl_max(self->next_round_ns, needed_ns);
	return 0;
}

static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	struct waits_feed *self = self_of(feed);

	if (!feed->run->sampling || !feed->run->sampling->settings.has_waits)
		return 0;
	PL_TRY(add_new_tasks(self));
	if (until_ns >= self->next_round_ns || feed->run->is_stopping)
		PL_TRY(make_round(self));
	if (self->is_busy && self->next_round_ns > until_ns + LOAD_SPAN_NS)
		watch_for_calm(self, pl_now_ns());
	pl_run_wake_within(feed->run, pl_minus(self->next_round_ns, pl_now_ns()));
	return 0;
}

static int hand_on(struct waits_feed *self, watch_list *watches, bool is_last)
{
	pl_vec_for_each(watch, watches)
		PL_TRY(is_last ? pl_watch_close(self->watcher, watch) :
				 pl_ledger_flush(&watch->ledger, self->watcher->sampling));
	return 0;
}

static int checkpoint(struct pl_feed *feed)
{
	struct waits_feed *self = self_of(feed);
	struct pl_run *run = feed->run;

	if (!run->sampling || !run->sampling->settings.has_waits)
		return 0;
	PL_TRY(add_new_tasks(self));
	pl_vec_for_each(process, &self->processes) {
		pl_vec_for_each(watch, &process->resting)
			prolong_rest(process, watch);
		PL_TRY(hand_on(self, &process->active, run->finished));
		PL_TRY(hand_on(self, &process->resting, run->finished));
	}
	PL_TRY(hand_on(self, &self->ended, true));
	free_watches(&self->ended);
	if (self->watcher->refusal)
		pl_run_loss(run, "waits", PERFLOOM_UNKNOWN,
			    "Some threads wait under " PL_UNSAMPLED_FUNCTION
			    ", since perfloom may not look where: %s.",
			    self->watcher->refusal);
	return 0;
}

static void destroy(struct pl_feed *feed)
{
	struct waits_feed *self = self_of(feed);

	pl_vec_for_each(process, &self->processes) {
		free_watches(&process->active);
		free_watches(&process->resting);
	}
	pl_map_free(&self->processes);
	free_watches(&self->ended);
	free(self->watcher);
}

const struct pl_feed_kind pl_waits_feed = { sizeof(struct waits_feed), NULL, drain, checkpoint,
					    .destroy = destroy };
