/* Reads, enables and disables the perf events of a counter set. Async-signal-safe. */
#include "base/error.h"
#include "counters/sources/perf.h"
#include "counters/sources/userpage.h"

static struct pl_perf_source *perf_source(struct pl_source *source)
{
	return container_of(source, struct pl_perf_source, source);
}

static int fail_closed(void)
{
	return pl_fail_literal(EBADF, "the program has closed a descriptor of the counter set");
}

bool pl_perf_source_peek(struct pl_source *source, uint64_t *values)
{
	struct pl_perf_source *self = perf_source(source);
	const struct pl_perf_member *member = self->members, *end = member + self->count;

	do {
		struct pl_reading reading;

		if (unlikely(!pl_userpage_read(member->page, pl_read_pmc, false, &reading) ||
			     reading.enabled - reading.running != member->missed))
			return false;
		values[member->slot] = reading.value;
	} while (++member < end);
	return true;
}

static void add_reading(struct pl_perf_member *member, struct pl_reading reading,
			struct pl_reading *readings)
{
	struct pl_reading *sum = &readings[member->slot];

	member->missed = reading.enabled - reading.running;
	sum->value += reading.value;
	sum->running += reading.running;
	if (member->keeps_time)
		sum->enabled += reading.enabled;
}

static bool read_group_by_page(struct pl_perf_member *leader, struct pl_reading *readings)
{
	struct pl_reading group[leader->group_size];

	for (unsigned int i = 0; i < leader->group_size; i++)
		if (!pl_userpage_read(leader[i].page, pl_read_pmc, true, &group[i]))
			return false;
	for (unsigned int i = 0; i < leader->group_size; i++)
		add_reading(&leader[i], group[i], readings);
	return true;
}

static int read_group(struct pl_perf_member *leader, struct pl_reading *readings)
{
	PL_KEEP_ERRNO;
	enum {
		NR,
		ENABLED,
		RUNNING,
		VALUES
	};
	uint64_t data[VALUES + leader->group_size];
	ssize_t size;

	if (!pl_perf_is_ours(leader->event))
		return fail_closed();
	/* ECHILD means that an exiting thread was taking its inherited copy of the group apart. */
	do
		size = read(leader->event.fd, data, sizeof(data));
	while (size < 0 && errno == ECHILD);
	if (size != (ssize_t)sizeof(data))
		return fail_closed();
	for (unsigned int i = 0; i < leader->group_size; i++)
		add_reading(&leader[i],
			    (struct pl_reading){ data[VALUES + i], data[ENABLED], data[RUNNING] },
			    readings);
	return 0;
}

int pl_perf_source_read(struct pl_source *source, struct pl_reading *readings)
{
	struct pl_perf_source *self = perf_source(source);

	for (size_t i = 0; i < self->count; i++)
		readings[self->members[i].slot] = (struct pl_reading){ 0 };
	for (size_t i = 0; i < self->count; i += self->members[i].group_size) {
		if (self->mapped && read_group_by_page(&self->members[i], readings))
			continue;
		PL_TRY(read_group(&self->members[i], readings));
	}
	/*
	 * On a hybrid CPU the part that keeps time is read first, enabled last and disabled first.
	 * So the time between those calls can only add to the running time, and is cut off here.
	 */
	for (size_t i = 0; i < self->count; i++) {
		struct pl_reading *sum = &readings[self->members[i].slot];

		sum->running = pl_min(sum->running, sum->enabled);
	}
	return 0;
}

/* A peek for the scheduler's events, which cannot change while the thread stays on its CPU. */
bool pl_perf_source_recall(struct pl_source *source, uint64_t *values)
{
	struct pl_perf_source *self = perf_source(source);
	uint32_t word = READ_ONCE(*self->clock->lock_word);

	if (!self->clock->page || word != self->seen) {
		struct pl_reading readings[PL_MAX_COUNTERS];

		if (pl_perf_source_read(source, readings) != 0)
			return false;
		for (size_t i = 0; i < self->count; i++)
			self->members[i].value = readings[self->members[i].slot].value;
		barrier();
		self->seen = word;
	}
	for (size_t i = 0; i < self->count; i++)
		values[self->members[i].slot] = self->members[i].value;
	return true;
}

int pl_perf_source_arm(struct pl_source *source, bool on)
{
	PL_KEEP_ERRNO;
	struct pl_perf_source *self = perf_source(source);
	int err = 0;

	for (size_t i = 0; i < self->count; i++) {
		const struct pl_perf_member *member = &self->members[on ? self->count - 1 - i : i];

		if (!member->group_size)
			continue;
		if (!pl_perf_is_ours(member->event) ||
		    ioctl(member->event.fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			  0) != 0)
			err = fail_closed();
	}
	return err;
}
