#include "collect/cpus.h"

#include <ctype.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memstream.h"
#include "counters/perf.h"
#include "events/pmu.h"

/* The kernel's ticks are too coarse for a share of less time than this. */
#define SHORTEST_FOR_SHARE_NS (500 * NS_PER_MS)

/* One perf event: a part of a counter, on one CPU and one PMU. */
struct cpu_event {
	int fd;
	int cpu;
	uint32_t type;
	bool leads; /* It starts and stops its group, or is in none. */
	struct pl_plan_part part;
};

struct pl_cpu_counters {
	struct pl_run *run;
	PL_VEC(struct cpu_event) events;
	bool misses_cpus[PL_MAX_COUNTERS];
	bool has_started;
	uint64_t busy_before_ns, busy_ns; /* as /proc/stat has it; either may be unknown */
};

int pl_online_cpus(pl_cpu_list *cpus)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	int err = pl_cpu_list_read(path, cpus);

	return err ? pl_fail(-err, "cannot read %s: %s", path, strerror(-err)) : 0;
}

int pl_check_cpus(const pl_cpu_list *cpus)
{
	pl_autovec pl_cpu_list online = { 0 };
	struct pl_counter clock = pl_software_counter(PERF_COUNT_SW_CPU_CLOCK);
	struct perf_event_attr attr = pl_perf_attr(&clock, 0);

	PL_TRY(pl_online_cpus(&online));
	pl_vec_for_each(cpu, cpus) {
		if (pl_cpu_list_has(&online, *cpu))
			continue;

		pl_autofree char *text = pl_cpu_list_text(&online);

		return pl_fail(ESRCH, "there is no CPU %d; those that are online are %s", *cpu,
			       text ?: "others");
	}

	int err = pl_perf_access();

	if (err) {
		err = pl_perf_explain_access(err);
		return pl_fail(-err, "cannot count whole CPUs: %s", perfloom_last_error());
	}

	pl_autoclose int fd = pl_perf_syscall(&attr, -1, cpus->items[0], -1);

	if (fd >= 0)
		return 0;
	err = pl_perf_explain_open("whole CPUs", true, fd);
	return pl_fail(-err, "%s. Without -a and -C, any user can count their own programs",
		       perfloom_last_error());
}

static bool is_ours(const struct pl_run *run, size_t slot)
{
	return run->options->cpus.count || !pl_counter_is_of_task(&run->plan.counters.items[slot]);
}

/* The time that the CPUs have spent on anything but waiting. The kernel counts it in ticks. */
static uint64_t read_busy_ns(const pl_cpu_list *cpus)
{
	pl_autofclose FILE *file = fopen("/proc/stat", "re");
	unsigned long long user, nice, system, irq, softirq;
	uint64_t ticks = 0;
	size_t nr_found = 0;
	int cpu;

	for (char line[256];
	     file && fgets(line, sizeof(line), file) && pl_starts_with(line, "cpu");) {
		if (isdigit((unsigned char)line[3]) &&
		    sscanf(line, "cpu%d %llu %llu %llu %*u %*u %llu %llu", &cpu, &user, &nice,
			   &system, &irq, &softirq) == 6 &&
		    pl_cpu_list_has(cpus, cpu)) {
			ticks += user + nice + system + irq + softirq;
			nr_found++;
		}
	}
	return nr_found == cpus->count ? ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)) :
					 PERFLOOM_UNKNOWN;
}

static int find_leader_fd(const struct pl_cpu_counters *self, const struct cpu_event *member)
{
	struct pl_plan_part leader;

	if (!pl_plan_leader(&self->run->plan, member->part, &leader))
		return -1;

	bool of_task = pl_counter_is_of_task(&self->run->plan.counters.items[leader.slot]);

	pl_vec_for_each(event, &self->events)
		if (event->cpu == member->cpu && event->part.slot == leader.slot &&
		    event->part.part == leader.part && (of_task || event->type == member->type))
			return event->fd;
	return -1;
}

/* Gives the kernel's -errno, and sets no message. */
static int open_event(struct pl_cpu_counters *self, struct pl_plan_part part,
		      struct perf_event_attr attr, int cpu)
{
	struct cpu_event event = { .cpu = cpu, .type = attr.type, .part = part };
	int leader_fd = find_leader_fd(self, &event);

	event.leads = leader_fd < 0;
	attr.disabled = event.leads;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	event.fd = pl_perf_syscall(&attr, -1, cpu, leader_fd);
	PL_TRY(event.fd);
	if (pl_vec_push(&self->events, event) == 0)
		return 0;
	close(event.fd);
	return -ENOMEM;
}

static const char *name_of_slot(const struct pl_plan *plan, size_t slot)
{
	pl_vec_for_each(formula, &plan->formulas)
		for (unsigned int i = 0; i < formula->nr_terms; i++)
			if (formula->terms[i].slot == slot)
				return formula->name;
	return "cpu-clock";
}

static int fail_open(const struct pl_cpu_counters *self, size_t slot, int cpu, int err)
{
	char target[PL_MAX_EVENT_NAME + 32];

	if (err == -ENOMEM)
		return pl_fail_memory();
	snprintf(target, sizeof(target), "'%s' on CPU %d", name_of_slot(&self->run->plan, slot),
		 cpu);
	if (err == -EINVAL || err == -ENODEV)
		return pl_fail(-err, "cannot count %s: %s", target, strerror(-err));
	return pl_perf_explain_open(target, true, err);
}

/* On a hybrid CPU each core takes only the part for its type, and some may take none. */
static int open_on_each_cpu(struct pl_cpu_counters *self, size_t slot)
{
	const struct pl_counter *counter = &self->run->plan.counters.items[slot];
	bool is_hybrid = counter->nr_parts > 1 || counter->misses_cores;

	pl_vec_for_each(cpu, &self->run->options->cpus) {
		size_t before = self->events.count;

		for (unsigned int part = 0; part < counter->nr_parts; part++) {
			int err = open_event(self, (struct pl_plan_part){ slot, part },
					     pl_perf_attr(counter, part), *cpu);

			if (err && !(is_hybrid && err == -ENOENT))
				return fail_open(self, slot, *cpu, err);
		}
		self->misses_cpus[slot] |= self->events.count == before;
	}
	return 0;
}

/* sysfs says where such a counter opens: mostly on one CPU of each socket, and on several PMUs. */
static int open_at_its_places(struct pl_cpu_counters *self, size_t slot)
{
	const struct pl_counter *counter = &self->run->plan.counters.items[slot];
	struct perf_event_attr attr = pl_perf_attr(counter, 0);
	pl_autovec pl_place_list places = { 0 };

	PL_TRY(pl_counter_places(counter, &places));
	pl_vec_for_each(place, &places) {
		attr.type = place->type;

		int err = open_event(self, (struct pl_plan_part){ slot }, attr, place->cpu);

		if (err)
			return fail_open(self, slot, place->cpu, err);
	}
	return 0;
}

/* Such a count is easily taken for that of the program, or of the CPUs that were named. */
static void note_wider_events(struct pl_run *run)
{
	char names[512] = "";

	pl_vec_for_each(formula, &run->plan.formulas)
		if (!pl_counter_is_of_task(&run->plan.counters.items[formula->terms[0].slot]))
			snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
				 *names ? ", " : "", formula->name);
	if (*names)
		pl_run_note(
			run, "whole-machine",
			"The count of %s is that of the whole machine, with all that ran on it.",
			names);
}

int pl_cpu_counters_open(struct pl_run *run, struct pl_cpu_counters **counters)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		if (!is_ours(run, slot))
			continue;
		if (!*counters && !(*counters = calloc(1, sizeof(**counters))))
			return pl_fail_memory();
		(*counters)->run = run;
		if (!pl_counter_is_of_task(&run->plan.counters.items[slot]))
			PL_TRY(open_at_its_places(*counters, slot));
		else if (!run->plan.counters.items[slot].busy_only)
			PL_TRY(open_on_each_cpu(*counters, slot));
	}
	note_wider_events(run);
	return 0;
}

void pl_cpu_counters_free(struct pl_cpu_counters *self)
{
	if (!self)
		return;
	/* Members go first, since each would become a group of its own without its leader. */
	while (self->events.count)
		close(self->events.items[--self->events.count].fd);
	pl_vec_free(&self->events);
	free(self);
}

static void switch_all(const struct pl_cpu_counters *self, unsigned long request)
{
	pl_vec_for_each(event, &self->events)
		if (event->leads)
			ioctl(event->fd, request, 0);
}

void pl_cpu_counters_start(struct pl_cpu_counters *self)
{
	if (!self)
		return;
	if (self->run->options->cpus.count)
		self->busy_before_ns = read_busy_ns(&self->run->options->cpus);
	self->has_started = true;
	switch_all(self, PERF_EVENT_IOC_ENABLE);
}

static void update_busy_time(struct pl_cpu_counters *self)
{
	uint64_t now_ns = read_busy_ns(&self->run->options->cpus);

	self->busy_ns = now_ns == PERFLOOM_UNKNOWN || self->busy_before_ns == PERFLOOM_UNKNOWN ?
				PERFLOOM_UNKNOWN :
				pl_minus(now_ns, self->busy_before_ns);
}

void pl_cpu_counters_stop(struct pl_cpu_counters *self)
{
	if (self)
		switch_all(self, PERF_EVENT_IOC_DISABLE);
}

/* Each CPU shares its counters in its own way, so each event is scaled by itself. */
static void add_reading(const struct pl_cpu_counters *self, const struct cpu_event *event,
			bool is_first)
{
	struct pl_run *run = self->run;
	size_t slot = event->part.slot;
	struct pl_counter single = pl_software_counter(PERF_COUNT_SW_DUMMY);
	struct pl_figure figure = PL_NO_FIGURE;
	struct pl_reading reading;

	if (read(event->fd, &reading, sizeof(reading)) == sizeof(reading)) {
		figure = pl_reading_scale(reading, &single);
		run->readings[slot].enabled += reading.enabled;
		run->readings[slot].running += reading.running;
	}
	run->totals[slot] = is_first ? figure : pl_figure_add(run->totals[slot], figure);
}

static void note_busy_time(const struct pl_cpu_counters *self)
{
	struct pl_run *run = self->run;
	uint64_t all_ns = pl_run_time(run, run->end_ns) * run->options->cpus.count;
	char share[64] = "";

	if (self->busy_ns != PERFLOOM_UNKNOWN && all_ns >= SHORTEST_FOR_SHARE_NS)
		snprintf(share, sizeof(share), " They were busy for about %.0f%% of the time.",
			 100.0 * (double)pl_min(self->busy_ns, all_ns) / (double)all_ns);
	pl_run_note(
		run, "whole-cpus",
		"These are the counts of whole CPUs, with all that ran there. Their clocks run also while they are idle.%s",
		share);
}

void pl_cpu_counters_settle(struct pl_cpu_counters *self)
{
	if (!self)
		return;

	struct pl_run *run = self->run;
	const struct pl_counter *counters = run->plan.counters.items;
	bool notes_busy_time = run->options->cpus.count && !run->wants_totals_only;
	bool needs_busy_time = notes_busy_time;

	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		needs_busy_time |= counters[slot].busy_only;
		if (is_ours(run, slot)) {
			run->totals[slot] = PL_NO_FIGURE;
			run->readings[slot] = (struct pl_reading){ 0 };
		}
	}
	pl_vec_for_each(event, &self->events)
		add_reading(self, event,
			    event == self->events.items || event[-1].part.slot != event->part.slot);
	if (needs_busy_time && self->has_started)
		update_busy_time(self);
	for (size_t slot = 0; slot < run->plan.counters.count; slot++) {
		if (counters[slot].busy_only)
			run->totals[slot] = (struct pl_figure){ self->busy_ns, PERFLOOM_ESTIMATED };
		if (self->misses_cpus[slot])
			run->totals[slot].quality = PERFLOOM_PARTIAL;
	}
	if (notes_busy_time)
		note_busy_time(self);
}
