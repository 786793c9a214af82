#include "collect/follow/counters.h"

#include "counters/perf.h"

/* Gives the descriptor of the group that a part has to join, or -1. */
static int find_leader(const pl_open_counters *list, const struct pl_plan *plan,
		       struct pl_plan_part member)
{
	struct pl_plan_part leader;

	if (!pl_plan_leader(plan, member, &leader))
		return -1;
	for (size_t i = list->count; i--;)
		if (list->items[i].of.slot == leader.slot && list->items[i].of.part == leader.part)
			return list->items[i].fd;
	return -1;
}

static int open_part(pl_open_counters *list, const struct pl_plan *plan, struct pl_plan_part of,
		     pid_t tid, unsigned int counting)
{
	struct perf_event_attr attr = pl_perf_attr(&plan->counters.items[of.slot], of.part);
	int leader = find_leader(list, plan, of);
	struct pl_perf_fd event;

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = !!(counting & PL_COUNT_DESCENDANTS);
	attr.enable_on_exec = leader < 0 && (counting & PL_COUNT_FROM_EXEC);
	attr.disabled = attr.enable_on_exec || (leader < 0 && plan->counters.items[of.slot].group);
	if (attr.inherit)
		PL_TRY(event.fd = pl_perf_syscall(&attr, tid, -1, leader));
	else
		PL_TRY(pl_perf_open(&attr, tid, -1, leader, &event));
	if (pl_vec_push(list, (struct pl_open_counter){ event.fd, of }) == 0)
		return 0;
	close(event.fd);
	return -ENOMEM;
}

/* A group starts once it is whole, or on a running thread its leader would count for longer. */
static void start_groups(const pl_open_counters *list, size_t first, const struct pl_plan *plan)
{
	for (size_t i = first; i < list->count; i++)
		if (plan->counters.items[list->items[i].of.slot].group)
			ioctl(list->items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

int pl_counters_open(pl_open_counters *list, const struct pl_plan *plan, pl_slot_set slots,
		     pid_t tid, unsigned int counting)
{
	size_t before = list->count;

	for (struct pl_plan_part of = { 0 }; of.slot < plan->counters.count; of.slot++) {
		if (!(slots & PL_SLOT(of.slot)))
			continue;
		for (of.part = 0; of.part < plan->counters.items[of.slot].nr_parts; of.part++) {
			int err = open_part(list, plan, of, tid, counting);

			if (err) {
				pl_counters_close(list, before);
				return err;
			}
		}
	}
	if (!(counting & PL_COUNT_FROM_EXEC))
		start_groups(list, before, plan);
	return 0;
}

void pl_counters_close(pl_open_counters *list, size_t count)
{
	while (list->count > count)
		close(list->items[--list->count].fd);
	if (!count)
		pl_vec_free(list);
}

void pl_counters_stop(const pl_open_counters *list)
{
	pl_vec_for_each(counter, list)
		ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool pl_counters_read(const pl_open_counters *list, size_t slot, struct pl_reading *sum)
{
	bool has_any = false;

	*sum = (struct pl_reading){ 0 };
	pl_vec_for_each(counter, list) {
		struct pl_reading reading;

		if (counter->of.slot != slot)
			continue;
		if (read(counter->fd, &reading, sizeof(reading)) != sizeof(reading))
			return false;
		has_any = true;
		sum->value += reading.value;
		sum->running += reading.running;
		/* On a hybrid CPU, each part is enabled whichever core the thread is on. */
		sum->enabled += counter->of.part ? 0 : reading.enabled;
	}
	return has_any;
}
