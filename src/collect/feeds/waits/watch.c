#include "collect/feeds/waits/watch.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "collect/feeds/channel_search.h"

/* Time in the queue gets a stack whenever this much of it has come together. */
#define QUEUE_PIECE_NS NS_PER_MS

/* A thread whose turns on a CPU are shorter than this ends them itself. */
#define SHORT_TURN_NS (250 * NS_PER_US)

/* So many turns between two looks, with time missing between them, are a sign of short waits. */
#define RESTLESS_TURNS 4

/* How much of a stack is searched on either side of a stack pointer that the thread has had. */
#define SEARCHED_BYTES (32 << 10)

/*
 * A thread that shows no sign of yielding is searched for that each time that it has stood in the
 * queue for this long. A number of looks would not do: on a full node they are far apart.
 */
#define QUEUE_PER_SEARCH_NS (40 * NS_PER_MS)

/* A thread that is stopped inside a system call still shows that. A stay this long is checked. */
#define STOP_CHECK_NS (30 * NS_PER_MS)

/* With samples this close together, the last one tells when a thread has stopped running. */
#define LONGEST_TELLING_PERIOD_NS (10 * NS_PER_MS)

/* A look can come before we have heard of the code that the thread is in. */
#define MOST_RETRIES 3

static bool is_older_than_run(const struct pl_run *run, const struct pl_task *task)
{
	return !task->start_ns || (task->process->was_running && task->start_ns <= run->start_ns);
}

struct pl_watch pl_watch_of(const struct pl_run *run, const struct pl_task *task)
{
	return (struct pl_watch){ task, pl_ledger_from((uint32_t)task->id,
						       task->start_ns ?: pl_now_ns()) };
}

/* Without the kernel's sampler, nothing tells the unwinder of a static program. */
static void look_for_new_program(struct pl_watcher *watcher, struct pl_watch *watch)
{
	struct stat file;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", watch->thread.pid);
	if (watcher->sampling->settings.sampler == PL_BY_KERNEL ||
	    watch->thread.tid != watch->thread.pid || stat(path, &file) != 0 ||
	    file.st_ino == watch->program)
		return;
	watch->program = file.st_ino;
	pl_unwinder_read_maps(watcher->looker.unwinder, watch->thread.pid);
}

static uint32_t region_of(const struct pl_watcher *watcher, const struct pl_task *task,
			  uint64_t now_ns)
{
	struct pl_run *run = watcher->sampling->feed.run;
	struct pl_region_index *index =
		run->attached ? pl_found_index(run->channel_search, task->process) : &run->regions;

	return index ? pl_present_region(index, task, now_ns) : 0;
}

/* If we may not look, the thread's state still tells whether it is blocked. */
static int read_block_point(struct pl_watcher *watcher, struct pl_watch *watch,
			    struct pl_block_point *point)
{
	int err = pl_read_block_point(watch->thread.pid, watch->thread.tid, point);
	struct pl_task_status status;

	if (err != -EACCES)
		return err;
	if (pl_proc_thread(watch->thread.pid, watch->thread.tid, &status) != 0 || status.ended)
		return -ESRCH;
	point->reason = status.runnable ? PL_RUNNING : PL_REASON_UNKNOWN;
	/* A process is out of reach for a moment as it execs or exits. */
	if (!status.runnable && watch->nr_retries == 1 && !watcher->refusal)
		watcher->refusal = pl_explain_refused_look(watch->thread.pid);
	return 0;
}

static bool is_stopped(const struct pl_watch *watch)
{
	struct pl_task_status status;

	return pl_proc_thread(watch->thread.pid, watch->thread.tid, &status) == 0 && status.stopped;
}

/* After a stop, the kernel goes on with a timed call under another name. */
static enum pl_reason true_reason(const struct pl_watcher *watcher, struct pl_watch *watch,
				  enum pl_reason reason)
{
	if (reason == PL_IN_CALL + SYS_restart_syscall && watch->last_call)
		reason = watch->last_call;
	if (reason >= PL_SLEEP)
		watch->last_call = reason;
	return watcher->sampling->feed.run->is_stopping && is_stopped(watch) ? PL_STOPPED : reason;
}

/* Gives 0, -ESRCH or -ENOMEM. */
static int find_place(struct pl_watcher *watcher, struct pl_watch *watch, uint64_t now_ns,
		      struct pl_wait_place *place)
{
	struct pl_unwinder *unwinder = watcher->looker.unwinder;
	struct pl_block_point point;

	PL_TRY(read_block_point(watcher, watch, &point));
	*place = (struct pl_wait_place){ .reason = point.reason };
	if (point.reason == PL_RUNNING)
		return 0;
	place->reason = true_reason(watcher, watch, point.reason);
	place->region_id = region_of(watcher, watch->task, now_ns);
	if (point.registers.pc) {
		look_for_new_program(watcher, watch);
		place->pc = point.registers.pc;
		place->sp = watch->sp = point.registers.values[PL_SP_REGISTER];
		place->node = pl_unwind_block_point(&watcher->looker, &watch->thread, &point);
	} else {
		place->node = pl_unwinder_extend(unwinder, 0, PL_SITE_UNSAMPLED);
	}
	if (!place->node)
		return pl_fail_memory();
	PL_TRY(pl_sampling_saw_python(watcher->sampling, (uint32_t)watch->task->id, place->node,
				      now_ns));
	place->is_whole =
		place->reason != PL_REASON_UNKNOWN && pl_unwinder_is_whole(unwinder, place->node);
	return 0;
}

static int stay(struct pl_watcher *watcher, struct pl_watch *watch, uint64_t now_ns)
{
	struct pl_ledger *ledger = &watch->ledger;
	struct pl_wait_place place = ledger->place;

	if (ledger->looked_ns < watch->moved_ns + STOP_CHECK_NS &&
	    now_ns >= watch->moved_ns + STOP_CHECK_NS && is_stopped(watch)) {
		place.reason = PL_STOPPED;
		watch->nr_retries = 0;
	}
	ledger->looked_ns = now_ns;
	/* The regions of a process that we have attached to are found a little later. */
	if (watcher->sampling->feed.run->attached && !place.region_id)
		place.region_id = region_of(watcher, watch->task, now_ns);
	pl_ledger_revise(ledger, place);
	if (now_ns >= watch->moved_ns + STOP_CHECK_NS && !watch->nr_retries &&
	    watcher->sampling->settings.period <= LONGEST_TELLING_PERIOD_NS &&
	    pl_counter_is_time(&watcher->sampling->settings.counter))
		pl_ledger_backdate(ledger,
				   pl_sampling_last(watcher->sampling, watch->task).time_ns);
	if (!watch->nr_retries)
		return 0;
	if (find_place(watcher, watch, now_ns, &place) == -ENOMEM)
		return -ENOMEM;
	watch->nr_retries--;
	if (place.is_whole) {
		pl_ledger_revise(ledger, place);
		watch->nr_retries = 0;
	}
	return 0;
}

static uint32_t search_for_yield(struct pl_watcher *watcher, const struct pl_watch *watch,
				 uint64_t sp)
{
	uint64_t page = (uint64_t)getpagesize();
	struct pl_memory_range wanted = { pl_minus(sp, SEARCHED_BYTES) / page * page,
					  pl_round_up(sp + SEARCHED_BYTES, page) };

	if (!sp || wanted.end < sp)
		return 0;

	struct pl_memory_range got =
		pl_copy_stack(watch->thread.tid, wanted, sp, watcher->looker.stack);

	return pl_find_yield(
		watcher->looker.unwinder, watch->thread.pid,
		&(struct pl_stack_copy){ watcher->looker.stack + (got.start - wanted.start),
					 got.start, got.end - got.start, watch->thread.sampled_node,
					 watch->thread.tid });
}

/*
 * The kernel does not show where a thread stands in the queue. One that has lost its CPU has lost
 * it at a place like that of its last sample. One that gives it up itself hardly gets samples: it
 * stands where it has been woken, or where it yields.
 */
static void place_in_queue(struct pl_watcher *watcher, struct pl_watch *watch,
			   struct pl_schedule before, uint64_t passed_ns)
{
	struct pl_ledger *ledger = &watch->ledger;
	struct pl_last_sample sample = pl_sampling_last(watcher->sampling, watch->task);
	uint64_t run_ns = ledger->schedule.run_ns - before.run_ns;
	uint64_t queue_ns = ledger->schedule.queue_ns - before.queue_ns;
	bool gives_way = run_ns < SHORT_TURN_NS * (ledger->schedule.nr_turns - before.nr_turns);
	bool stood = watch->stands;
	uint32_t node;

	watch->stands = !ledger->place.node && !run_ns && passed_ns > QUEUE_PIECE_NS;
	if (stood && watch->stands)
		return;
	if (sample.node && sample.time_ns != watch->outdated_ns &&
	    (!gives_way || (ledger->queue_place.reason == PL_RUNNING && !watch->yields)))
		ledger->queue_place = (struct pl_wait_place){ sample.node, sample.region_id };
	if (ledger->place.node && (gives_way || !sample.node)) {
		ledger->queue_place = ledger->place;
		watch->outdated_ns = sample.time_ns;
	}
	if (ledger->place.node || (!watch->stands && queue_ns < QUEUE_PIECE_NS))
		return;
	if (!watch->yields && !gives_way && !watch->stands &&
	    ledger->schedule.queue_ns < watch->searched_queue_ns + QUEUE_PER_SEARCH_NS)
		return;
	watch->searched_queue_ns = ledger->schedule.queue_ns;
	node = search_for_yield(watcher, watch, sample.sp ?: watch->sp);
	if (!node)
		return;
	watch->yields = true;
	ledger->queue_place =
		(struct pl_wait_place){ node, region_of(watcher, watch->task, ledger->looked_ns) };
}

static int hand_on_queue(struct pl_watcher *watcher, struct pl_watch *watch, uint64_t kept_ns)
{
	struct pl_ledger *ledger = &watch->ledger;

	return ledger->schedule.queue_ns < ledger->queued_ns + kept_ns + QUEUE_PIECE_NS ?
		       0 :
		       pl_ledger_hand_on_queue(ledger, watcher->sampling, kept_ns);
}

/* Where the kernel keeps no sums, each look counts as one at a thread that has moved. */
static struct pl_schedule read_schedule(struct pl_watch *watch, const struct pl_run *run)
{
	struct pl_schedule now, *base = &watch->baseline, last = watch->ledger.schedule;

	if (!pl_read_schedule(watch->thread.pid, watch->thread.tid, &now))
		return (struct pl_schedule){ last.run_ns, last.queue_ns, last.nr_turns + 1 };
	if (!watch->moved_ns && is_older_than_run(run, watch->task))
		*base = now;
	/* A sum falls if another thread has taken over the id, as in an exec. */
	return (struct pl_schedule){ pl_max(pl_minus(now.run_ns, base->run_ns), last.run_ns),
				     pl_max(pl_minus(now.queue_ns, base->queue_ns), last.queue_ns),
				     pl_minus(now.nr_turns, base->nr_turns) };
}

int pl_watch_look(struct pl_watcher *watcher, struct pl_watch *watch, uint64_t now_ns)
{
	struct pl_ledger *ledger = &watch->ledger;
	struct pl_sampling *sampling = watcher->sampling;
	struct pl_schedule before = ledger->schedule;
	struct pl_wait_place place;

	watch->thread.pid = watch->task->process->pid;
	watch->thread.tid = watch->task->present_tid;
	watch->thread.sampled_node = pl_sampling_last(sampling, watch->task).node;
	/* We make no looks while we are stopped with the command. */
	if (ledger->place.reason == PL_STOPPED)
		ledger->looked_ns = pl_max(ledger->looked_ns, sampling->feed.run->resumed_ns);
	now_ns = pl_max(now_ns, ledger->looked_ns);

	struct pl_schedule schedule = read_schedule(watch, sampling->feed.run);

	watch->thread.has_stayed =
		ledger->place.node && memcmp(&schedule, &before, sizeof(before)) == 0;
	if (watch->thread.has_stayed)
		return stay(watcher, watch, now_ns);
	watch->nr_retries = 0;

	int err = find_place(watcher, watch, now_ns, &place);

	if (err) {
		watch->gone_ns = watch->gone_ns ?: now_ns;
		return err == -ESRCH ? 0 : err;
	}
	watch->gone_ns = 0;
	watch->moved_ns = now_ns;
	watch->nr_retries = place.node && !place.is_whole ? MOST_RETRIES : 0;

	uint64_t passed_ns = now_ns - ledger->looked_ns;
	uint64_t awake_ns = schedule.run_ns + schedule.queue_ns - before.run_ns - before.queue_ns;

	watcher->awake_ns += awake_ns;
	if (place.node ||
	    (schedule.nr_turns >= before.nr_turns + RESTLESS_TURNS && awake_ns < passed_ns / 4 * 3))
		watcher->restless_ns = now_ns;
	PL_TRY(pl_ledger_move(ledger, sampling, now_ns, schedule, place));
	/*
	 * The kernel adds a wait in the queue only when it is over. So this look stands for no more
	 * than half the time since the last, and the rest was spent at the place of that one.
	 */
	if (ledger->queue_place.node)
		PL_TRY(hand_on_queue(watcher, watch,
				     pl_min(schedule.queue_ns - before.queue_ns, passed_ns) / 2));
	place_in_queue(watcher, watch, before, passed_ns);
	return hand_on_queue(watcher, watch, 0);
}

int pl_watch_close(struct pl_watcher *watcher, struct pl_watch *watch)
{
	const struct pl_run *run = watcher->sampling->feed.run;
	const struct pl_task *task = watch->task;
	struct pl_figure cpu = task->figures[run->clock_slot];
	uint64_t end_ns = pl_min(task->end_ns ?: run->end_ns, run->end_ns);

	pl_unwinder_forget_thread(watcher->looker.unwinder, watch->thread.pid, watch->thread.tid);
	/* Polling /proc sees an end late. */
	if (!pl_known(cpu) || cpu.quality == PERFLOOM_PARTIAL)
		end_ns = pl_min(end_ns, watch->gone_ns ?: end_ns);
	/* It sees only a part of the CPU time, and perf_event misses a part of each switch. */
	cpu.value = pl_max(pl_known(cpu) ? cpu.value : 0, watch->ledger.schedule.run_ns);
	return pl_ledger_close(&watch->ledger, watcher->sampling, end_ns, cpu.value);
}
