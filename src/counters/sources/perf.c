/* Opens the perf events of a counter set, in as few groups as the hardware can run. */
#include "counters/sources/perf.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "counters/sources/userpage.h"
#include "counters/tasks.h"
#include "counters/thread.h"
#include "events/pmu.h"

struct builder {
	const struct pl_target *target;
	const struct pl_request *request;
	bool grouped;	   /* There is one group for each core type, not one for each event. */
	bool keeps_braces; /* The groups that the list of events asks for are made. */
	bool switchable;   /* The source starts disarmed. */
	bool user_reads;   /* The counters are to be read in user space. */
	struct pl_perf_source *source;
};

static void unmap_pages(struct pl_perf_source *self)
{
	self->mapped = false;
	for (size_t i = 0; i < self->count; i++) {
		if (self->members[i].page)
			munmap(self->members[i].page, getpagesize());
		self->members[i].page = NULL;
	}
}

static void close_members(struct pl_perf_source *self, size_t keep)
{
	while (self->count > keep)
		pl_perf_close(&self->members[--self->count].event);
}

static void release(struct pl_source *source, bool forked)
{
	struct pl_perf_source *self = container_of(source, struct pl_perf_source, source);

	if (!forked)
		unmap_pages(self);
	close_members(self, 0);
}

static const struct pl_source_ops steady_ops = {
	.read = pl_perf_source_read,
	.read_as_guest = pl_perf_source_read_as_guest,
	.release = release,
};

static const struct pl_source_ops scheduler_ops = {
	.read = pl_perf_source_read,
	.read_as_guest = pl_perf_source_read_as_guest,
	.peek = pl_perf_source_recall,
	.release = release,
};

static const struct pl_source_ops switchable_ops = {
	.read = pl_perf_source_read,
	.read_as_guest = pl_perf_source_read_as_guest,
	.arm = pl_perf_source_arm,
	.release = release,
};

static const struct pl_source_ops mapped_ops = {
	.read = pl_perf_source_read,
	.read_as_guest = pl_perf_source_read_as_guest,
	.peek = pl_perf_source_peek,
	.arm = pl_perf_source_arm,
	.release = release,
};

static int signal_this_thread(int fd, int signal)
{
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };

	if (fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETSIG, signal) != 0 ||
	    fcntl(fd, F_SETFL, O_ASYNC) != 0)
		return -errno;
	return 0;
}

static bool is_inherited(const struct pl_target *target)
{
	return target->kind == PERFLOOM_TARGET_PROCESS ||
	       (target->inherit && target->kind != PERFLOOM_TARGET_CPU);
}

/* `place` is for a counter of whole CPUs, and otherwise NULL. */
static int open_member(struct builder *b, const struct pl_wanted *wanted, unsigned int part,
		       pid_t tid, const struct pl_place *place, struct pl_perf_member *leader)
{
	struct pl_perf_member *member = &b->source->members[b->source->count];
	struct perf_event_attr attr = pl_perf_attr(wanted->counter, part);
	const struct pl_target *target = b->target;
	int cpu = target->kind == PERFLOOM_TARGET_CPU ? target->id : place ? place->cpu : -1;
	int group_fd = leader ? leader->event.fd : -1;

	attr.read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.type = place ? place->type : attr.type;
	attr.disabled = !leader;
	attr.sample_period = wanted->period;
	/* Close-on-exec is too late: a signal for exec's own work would kill the new program. */
	pl_newer_flags(&attr)->remove_on_exec = wanted->period != 0;
	attr.inherit = is_inherited(target) && !place;
	pl_newer_flags(&attr)->inherit_thread = attr.inherit && !target->inherit;
	if (b->user_reads)
		attr.config1 |= PL_USER_READ_CONFIG1;

	*member = (struct pl_perf_member){
		.slot = wanted->slot,
		.keeps_time = part == 0 || cpu >= 0,
	};

	int err = pl_perf_open(&attr, tid, cpu, group_fd, &member->event);

	/* Kernels before Linux 5.13 lack remove_on_exec. */
	if (err == -EINVAL && pl_newer_flags(&attr)->remove_on_exec) {
		pl_newer_flags(&attr)->remove_on_exec = 0;
		err = pl_perf_open(&attr, tid, cpu, group_fd, &member->event);
	}
	if (err)
		return err;
	b->source->count++;
	(leader ? leader : member)->group_size++;
	return wanted->period ? signal_this_thread(member->event.fd, b->request->signal) : 0;
}

/* Whether the counter is in a group that its list of events, or the CPU, asks for. */
static bool has_own_group(const struct builder *b, const struct pl_counter *counter)
{
	return counter->group && (b->keeps_braces || counter->led_by_slots || counter->of_cpus);
}

/* A CPU is of one core type, and the PMUs of the others decline it. */
static bool is_of_other_cores(const struct pl_counter *counter, pid_t tid, int err)
{
	return err == -ENOENT && tid < 0 && counter->nr_parts > 1;
}

/* Opens that part of a counter, unless an earlier one leads it, and then all that it leads. */
static int open_group(struct builder *b, const struct pl_wanted *first, unsigned int part,
		      pid_t tid, const struct pl_place *place)
{
	const struct pl_wanted *all = b->request->wanted, *end = all + b->request->count;
	struct pl_perf_member *leader = &b->source->members[b->source->count];

	for (const struct pl_wanted *earlier = all; earlier < first; earlier++)
		if (pl_counter_leading_part(earlier->counter, first->counter, part) >= 0)
			return 0;

	int err = open_member(b, first, part, tid, place, NULL);

	if (err)
		return is_of_other_cores(first->counter, tid, err) ? 0 : err;
	for (const struct pl_wanted *later = first + 1; later < end; later++) {
		int its_part = pl_counter_leading_part(later->counter, first->counter, part);

		if (its_part >= 0)
			PL_TRY(open_member(b, later, (unsigned int)its_part, tid, place, leader));
	}
	return 0;
}

/* Opens the other counters of one core type. `loners` picks those that can join no group. */
static int open_part(struct builder *b, unsigned int part, pid_t tid, bool loners)
{
	struct pl_perf_member *leader = NULL;

	for (unsigned int i = 0; i < b->request->count; i++) {
		const struct pl_wanted *wanted = &b->request->wanted[i];
		const struct pl_counter *counter = wanted->counter;

		if (part >= counter->nr_parts || counter->of_cpus || has_own_group(b, counter) ||
		    (counter->misses_cores || counter->beside_core) != loners)
			continue;

		int err = open_member(b, wanted, part, tid, NULL, leader);

		if (is_of_other_cores(counter, tid, err))
			continue;
		if (err)
			return err;
		if (b->grouped && !loners && !leader)
			leader = &b->source->members[b->source->count - 1];
	}
	return 0;
}

static int open_parts(struct builder *b, pid_t tid)
{
	for (unsigned int part = 0; part < PL_MAX_CORE_TYPES; part++) {
		for (unsigned int i = 0; i < b->request->count; i++) {
			const struct pl_wanted *wanted = &b->request->wanted[i];

			if (part < wanted->counter->nr_parts && !wanted->counter->of_cpus &&
			    has_own_group(b, wanted->counter))
				PL_TRY(open_group(b, wanted, part, tid, NULL));
		}
		PL_TRY(open_part(b, part, tid, false));
		PL_TRY(open_part(b, part, tid, true));
	}
	return 0;
}

/* A set for one CPU gets each PMU once, and the kernel finds the socket that the CPU is in. */
static int open_places(struct builder *b, const struct pl_wanted *wanted,
		       const pl_place_list *places)
{
	pl_vec_for_each(place, places)
		if (b->target->kind != PERFLOOM_TARGET_CPU || place == places->items ||
		    place[-1].type != place->type)
			PL_TRY(open_group(b, wanted, 0, -1, place));
	return 0;
}

/* The places of each counter of a request. Those of a task have none. */
struct places {
	pl_place_list of[PL_MAX_COUNTERS];
};

static void free_places(struct places *places)
{
	for (size_t i = 0; i < PL_MAX_COUNTERS; i++)
		pl_vec_free(&places->of[i]);
}

static int open_on_tasks(const pl_tid_list *tids, void *data)
{
	struct builder *b = data;
	pl_cleanup(free_places) struct places places = { 0 };
	size_t nr_members = 0;

	for (unsigned int i = 0; i < b->request->count; i++) {
		const struct pl_counter *counter = b->request->wanted[i].counter;

		if (counter->of_cpus)
			PL_TRY(pl_counter_places(counter, &places.of[i]));
		nr_members += places.of[i].count ?: tids->count * counter->nr_parts;
	}
	b->source = calloc(1, sizeof(*b->source) + nr_members * sizeof(b->source->members[0]));
	if (!b->source)
		return -ENOMEM;

	pl_vec_for_each(tid, tids) {
		size_t before = b->source->count;
		int err = open_parts(b, *tid);

		if (err)
			close_members(b->source, before);
		if (err && err != -ESRCH)
			return err;
	}
	for (unsigned int i = 0; i < b->request->count; i++)
		PL_TRY(open_places(b, &b->request->wanted[i], &places.of[i]));
	return b->source->count ? 0 : -ESRCH;
}

static void discard(void *data)
{
	struct builder *b = data;

	if (b->source)
		release(&b->source->source, false);
	free(b->source);
	b->source = NULL;
}

static int open_on_task(struct builder *b, pid_t tid)
{
	return open_on_tasks(&(pl_tid_list){ .items = &tid, .count = 1 }, b);
}

static int run_trial(struct builder *trial)
{
	const struct pl_request *request = trial->request;
	struct pl_reading readings[PL_MAX_COUNTERS];

	PL_TRY(open_on_task(trial, 0));
	PL_TRY(pl_perf_source_arm(&trial->source->source, true));
	PL_TRY(pl_perf_source_read(&trial->source->source, readings));
	for (unsigned int i = 0; i < request->count; i++)
		if (!readings[request->wanted[i].slot].running &&
		    !request->wanted[i].counter->misses_cores)
			return -ENOSPC;
	return 0;
}

/*
 * The kernel accepts a group that fits an idle PMU, and then never runs it if the NMI watchdog or
 * another user holds a counter. Only a trial shows that.
 */
static bool group_runs(const struct pl_request *request)
{
	struct pl_target self = { .kind = PERFLOOM_TARGET_SELF };
	struct pl_request silent = *request;
	struct builder trial = {
		.target = &self, .request = &silent, .grouped = true, .keeps_braces = true
	};

	for (unsigned int i = 0; i < silent.count; i++)
		silent.wanted[i].period = 0;

	int err = run_trial(&trial);

	discard(&trial);
	return !err || err == -EMFILE; /* The real attempt will report a lack of descriptors. */
}

static bool can_read_in_user_space(const struct builder *b)
{
	const char *preload = getenv("LD_PRELOAD");

	/*
	 * On a hybrid CPU the idle part has stale times, which only the kernel can update. It also
	 * has to turn the fractions of top-down events into counts.
	 */
	for (unsigned int i = 0; i < b->request->count; i++)
		if (b->request->wanted[i].counter->nr_parts > 1 ||
		    b->request->wanted[i].counter->led_by_slots)
			return false;
	/* Valgrind knows neither rdpmc nor arm64's counter registers. */
	return pl_target_is_self(b->target) && !(preload && strstr(preload, "/vgpreload_"));
}

/* Past the limit on locked memory there are no pages, and reads are system calls. */
static void map_pages(struct pl_perf_source *self)
{
	self->mapped = true;
	for (size_t i = 0; self->mapped && i < self->count; i++) {
		void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED,
				  self->members[i].event.fd, 0);

		if (page == MAP_FAILED)
			unmap_pages(self);
		else
			self->members[i].page = page;
	}
}

static int open_on_target(struct builder *b)
{
	static const char *const kinds[] = { "thread", "thread", "process", "CPU" };
	const struct pl_target *target = b->target;
	struct pl_attacher attacher = { open_on_tasks, discard, b };
	bool is_cpu = target->kind == PERFLOOM_TARGET_CPU, partial = false;
	char name[32];
	int err = target->kind == PERFLOOM_TARGET_PROCESS ?
			  pl_attach_to_process(target->id, &attacher, &partial) :
			  open_on_task(b, is_cpu ? -1 : target->id);

	if (!err) {
		b->source->source.partial = partial;
		return 0;
	}
	discard(b);
	/* The events have opened on their own, so what the kernel rejects is inherit_thread. */
	if (err == -EINVAL && target->kind == PERFLOOM_TARGET_PROCESS && !target->inherit)
		return pl_fail(
			EOPNOTSUPP,
			"counting process %d without its children takes Linux 5.13; PERFLOOM_SET_INHERIT counts it with them",
			target->id);
	snprintf(name, sizeof(name), "%s %d", kinds[target->kind], target->id);
	return pl_perf_explain_open(name, is_cpu, err);
}

static bool counts_own_scheduling(const struct builder *b)
{
	for (unsigned int i = 0; i < b->request->count; i++) {
		const struct pl_counter *counter = b->request->wanted[i].counter;

		if (counter->parts[0].type != PERF_TYPE_SOFTWARE ||
		    !pl_counter_needs_kernel(counter))
			return false;
	}
	return pl_target_is_self(b->target);
}

int pl_perf_source_open(const struct pl_target *target, const struct pl_request *request,
			struct pl_source **source)
{
	bool hardware = pl_counter_is_hardware(request->wanted[0].counter);
	struct builder b = { .target = target, .request = request, .switchable = hardware };

	for (unsigned int i = 0; i < request->count; i++)
		b.switchable |= request->wanted[i].period != 0;
	b.user_reads = hardware && can_read_in_user_space(&b);
	b.grouped = !hardware || request->count == 1 || group_runs(request);
	if (!b.grouped && target->no_multiplex)
		return pl_fail(ENOSPC,
			       "%u hardware events do not fit the free counters all at once",
			       request->count);
	/*
	 * Another task may fork between two opens. Its child then has a part of the group, and the
	 * kernel answers every read with ECHILD for as long as that child lives.
	 */
	b.keeps_braces = !is_inherited(target) || target->owner;
	b.grouped &= b.keeps_braces;

	int err = open_on_target(&b);

	if (!b.source)
		return err;
	if (b.user_reads)
		map_pages(b.source);
	*source = &b.source->source;
	if (b.switchable) {
		(*source)->ops = b.source->mapped ? &mapped_ops : &switchable_ops;
		return 0;
	}
	(*source)->ops = &steady_ops;
	if (counts_own_scheduling(&b)) {
		pl_cputime_open(&target->owner->cputime);
		b.source->clock = &target->owner->cputime;
		b.source->seen = 1;
		(*source)->ops = &scheduler_ops;
	}
	err = pl_perf_source_arm(*source, true);
	if (err)
		discard(&b);
	return err;
}
