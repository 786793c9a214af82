#include "collect/follow/usage_gauge.h"

#include <sys/mman.h>

#include "base/clock.h"

/* What /proc shows of a running thread's time can be this old. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

/* A gauge may miss this much of its thread's time as it starts, and gets so many tries at that. */
#define MOST_LOST_NS NS_PER_MS
#define MOST_ATTEMPTS 4

static bool needs_page(const struct pl_run *run, pl_slot_set slots)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (run->fields[slot] == PL_USAGE_SWITCHES && !(slots & PL_SLOT(slot)))
			return true;
	return false;
}

static void map_clock(struct pl_usage_gauge *gauge, size_t clock_slot)
{
	pl_vec_for_each(counter, &gauge->counters) {
		if (counter->of.slot != clock_slot)
			continue;

		void *page =
			mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, counter->fd, 0);

		gauge->page = page == MAP_FAILED ? NULL : page;
	}
}

static uint64_t read_clock(const struct pl_usage_gauge *gauge, const struct pl_run *run)
{
	struct pl_reading reading;

	return pl_counters_read(&gauge->counters, run->clock_slot, &reading) ? reading.value : 0;
}

/*
 * The counters are read after /proc, so that nothing is counted twice. What the thread does in
 * between is lost, and that is much if we lose the CPU there. Then this gives -EAGAIN.
 */
static int find_start(struct pl_usage_gauge *gauge, const struct pl_run *run,
		      const struct pl_task *task)
{
	uint64_t before_ns = read_clock(gauge, run);
	struct pl_task_status status;
	struct pl_reading reading;

	PL_TRY(pl_proc_thread(task->process->pid, task->present_tid, &status));
	gauge->first_lock = gauge->page ? READ_ONCE(gauge->page->lock) : 0;
	gauge->start = status.usage;
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (pl_counters_read(&gauge->counters, slot, &reading))
			gauge->start.values[run->fields[slot]] =
				pl_minus(status.usage.values[run->fields[slot]], reading.value);
	return read_clock(gauge, run) > before_ns + MOST_LOST_NS ? -EAGAIN : 0;
}

bool pl_usage_gauge_open(struct pl_usage_gauge *gauge, const struct pl_run *run, pl_slot_set slots,
			 const struct pl_task *task)
{
	int err = -EAGAIN;

	if (pl_counters_open(&gauge->counters, &run->plan, slots, task->present_tid, 0) != 0)
		return false;
	if (needs_page(run, slots))
		map_clock(gauge, run->clock_slot);
	for (int attempt = 0; err == -EAGAIN && attempt < MOST_ATTEMPTS; attempt++)
		err = find_start(gauge, run, task);
	/* If no attempt is quick, the machine is just slow, and the last is as good as any. */
	if (!err || err == -EAGAIN)
		return true;
	pl_usage_gauge_close(gauge);
	return false;
}

static bool read_value(const struct pl_usage_gauge *gauge, const struct pl_run *run, size_t slot,
		       const struct pl_task *task, uint64_t *value)
{
	enum pl_usage_field field = run->fields[slot];
	struct pl_reading reading;

	if (field == PL_USAGE_SWITCHES && gauge->page)
		reading.value = (READ_ONCE(gauge->page->lock) - gauge->first_lock) / 2;
	else if (!pl_counters_read(&gauge->counters, slot, &reading))
		return false;
	*value = pl_minus(gauge->start.values[field] + reading.value, task->baseline.values[field]);
	return true;
}

void pl_usage_gauge_read(const struct pl_usage_gauge *gauge, const struct pl_run *run,
			 struct pl_task *task)
{
	struct pl_figure polled = task->figures[run->clock_slot];
	uint64_t value;

	/* The kernel takes the events off a thread that starts a set-user-ID program. */
	if (!read_value(gauge, run, run->clock_slot, task, &value) ||
	    (pl_known(polled) && polled.value > value + LONGEST_TICK_NS))
		return;
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		struct pl_figure *figure = &task->figures[slot];

		if (figure->quality != PERFLOOM_MEASURED &&
		    read_value(gauge, run, slot, task, &value))
			*figure = pl_measured(pl_known(*figure) ? pl_max(figure->value, value) :
								  value);
	}
}

void pl_usage_gauge_close(struct pl_usage_gauge *gauge)
{
	if (gauge->page)
		munmap(gauge->page, (size_t)getpagesize());
	gauge->page = NULL;
	pl_counters_close(&gauge->counters, 0);
}
