/* Reads, enables and disables the perf events of a counter set. Async-signal-safe. */
#include "base/error.h"
#include "counters/sources/perf.h"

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

	do
		if (!pl_perf_member_peek(member, &values[member->slot]))
			return false;
	while (++member < end);
	return true;
}

static void add_reading(const struct pl_perf_member *member, struct pl_reading reading,
			struct pl_reading *readings)
{
	struct pl_reading *sum = &readings[member->slot];

	sum->value += reading.value;
	sum->running += reading.running;
	if (member->keeps_time)
		sum->enabled += reading.enabled;
}

static bool read_group_by_page(const struct pl_perf_member *leader, struct pl_reading *group)
{
	for (unsigned int i = 0; i < leader->group_size; i++)
		if (!pl_userpage_read(leader[i].page, pl_read_pmc, true, &group[i]))
			return false;
	return true;
}

static int read_group(const struct pl_perf_member *leader, struct pl_reading *group)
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
		group[i] = (struct pl_reading){ data[VALUES + i], data[ENABLED], data[RUNNING] };
	return 0;
}

/* A page tells of the counters of the owner's CPU, so a guest has to ask the kernel. */
PL_INLINE int read_members(struct pl_perf_source *self, bool guest, struct pl_reading *readings)
{
	for (size_t i = 0; i < self->count; i++)
		readings[self->members[i].slot] = (struct pl_reading){ 0 };
	for (size_t i = 0; i < self->count; i += self->members[i].group_size) {
		struct pl_perf_member *leader = &self->members[i];
		unsigned int size = leader->group_size;
		struct pl_reading group[size];

		if (guest || !self->mapped || !read_group_by_page(leader, group))
			PL_TRY(read_group(leader, group));
		for (unsigned int at = 0; at < size; at++) {
			add_reading(&leader[at], group[at], readings);
			if (!guest)
				leader[at].missed = group[at].enabled - group[at].running;
		}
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

int pl_perf_source_read(struct pl_source *source, struct pl_reading *readings)
{
	return read_members(perf_source(source), false, readings);
}

int pl_perf_source_read_as_guest(struct pl_source *source, struct pl_reading *readings)
{
	return read_members(perf_source(source), true, readings);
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
