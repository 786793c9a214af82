#include "profile/job.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/map.h"

/* A rank that ended this long before all others began is not of their job, whatever its id. */
#define LONGEST_GAP_NS (30 * NS_PER_S)

/* With no id, less will do: this, and some times the span in which the others began. */
#define SHORTEST_GAP_NS NS_PER_S
#define GAP_IN_SPANS 4

int pl_job_add(pl_job_members *members, char *path, const struct pl_run_record *run)
{
	return pl_vec_push(members,
			   (struct pl_job_member){
				   path, run->rank, run->job_size,
				   *run->job ? pl_hash(run->job, strlen(run->job)) : 0,
				   run->started_unix_ns, run->started_unix_ns + run->wall_ns });
}

static int newest_first(const void *a, const void *b)
{
	return pl_compare(((const struct pl_job_member *)b)->start_unix_ns,
			  ((const struct pl_job_member *)a)->start_unix_ns);
}

static int by_rank(const void *a, const void *b)
{
	return pl_compare(((const struct pl_job_member *)a)->rank,
			  ((const struct pl_job_member *)b)->rank);
}

/* The members are in the order of newest_first(). */
static void mark_earlier(pl_job_members *members)
{
	const struct pl_job_member *newest = members->items, *oldest = newest;

	pl_vec_for_each(member, members) {
		uint64_t span = newest->start_unix_ns - oldest->start_unix_ns;
		uint64_t most_gap =
			newest->job_hash || oldest == newest ?
				LONGEST_GAP_NS :
				pl_min(SHORTEST_GAP_NS + GAP_IN_SPANS * span, LONGEST_GAP_NS);

		member->is_of_earlier_job =
			member->job_hash != newest->job_hash ||
			member->job_size != newest->job_size ||
			pl_minus(oldest->start_unix_ns, member->end_unix_ns) > most_gap;
		if (!member->is_of_earlier_job)
			oldest = member;
	}
}

bool pl_job_sort_out(pl_job_members *members)
{
	pl_vec_sort(members, by_rank);
	pl_vec_for_each(member, members)
		if (member->rank == PERFLOOM_UNKNOWN ||
		    (member > members->items && member->rank == member[-1].rank))
			return false;
	pl_vec_sort(members, newest_first);
	mark_earlier(members);
	pl_vec_sort(members, by_rank);
	return true;
}

/* Adds the ranks from `first` up to, but not with, `end`. */
static void add_ranks(struct pl_rank_list *list, uint64_t first, uint64_t end)
{
	size_t length = strlen(list->text), room = sizeof(list->text) - length;

	if (first >= end)
		return;
	list->count += end - first;
	if (room > 64)
		snprintf(list->text + length, room,
			 end - first > 1 ? "%s%" PRIu64 "-%" PRIu64 : "%s%" PRIu64,
			 length ? ", " : "", first, end - 1);
	else if (list->text[length - 1] != '.')
		snprintf(list->text + length, room, ", ...");
}

struct pl_rank_list pl_job_earlier_ranks(const pl_job_members *members)
{
	struct pl_rank_list list = { 0 };
	uint64_t first = 0, end = 0;

	pl_vec_for_each(member, members) {
		if (!member->is_of_earlier_job)
			continue;
		if (member->rank != end) {
			add_ranks(&list, first, end);
			first = member->rank;
		}
		end = member->rank + 1;
	}
	add_ranks(&list, first, end);
	return list;
}

struct pl_rank_list pl_job_missing_ranks(const pl_job_members *members)
{
	struct pl_rank_list list = { 0 };
	uint64_t next = 0, size = 0;

	pl_vec_for_each(member, members) {
		if (member->is_of_earlier_job)
			continue;
		add_ranks(&list, next, member->rank);
		next = member->rank + 1;
		size = member->job_size == PERFLOOM_UNKNOWN ? 0 : member->job_size;
	}
	add_ranks(&list, next, size);
	return list;
}
