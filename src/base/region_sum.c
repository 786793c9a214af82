#include "base/region_sum.h"

void pl_region_sum_start(struct pl_region_sum *sum, struct pl_figure *figures,
			 const struct pl_region_sum *first, size_t nr_events)
{
	*sum = *first;
	sum->wholes = figures;
	sum->selves = figures + nr_events;
	for (size_t i = 0; i < nr_events; i++) {
		sum->wholes[i] = first->wholes[i];
		sum->selves[i] = first->selves[i];
	}
}

static uint64_t add(uint64_t a, uint64_t b)
{
	return a == PERFLOOM_UNKNOWN || b == PERFLOOM_UNKNOWN ? PERFLOOM_UNKNOWN : a + b;
}

void pl_region_sum_add(struct pl_region_sum *sum, const struct pl_region_sum *part,
		       size_t nr_events)
{
	/* The longest is unknown for calls in a profile of format 1, and then for their sum too. */
	if (!sum->calls)
		sum->max_wall_ns = part->max_wall_ns;
	else if (part->calls)
		sum->max_wall_ns = pl_max(sum->max_wall_ns, part->max_wall_ns);
	sum->min_wall_ns = sum->max_wall_ns == PERFLOOM_UNKNOWN ?
				   PERFLOOM_UNKNOWN :
				   pl_min(sum->min_wall_ns, part->min_wall_ns);
	sum->calls = add(sum->calls, part->calls);
	sum->open = add(sum->open, part->open);
	if (sum->in_team && !part->in_team)
		sum->wall_ns = sum->self_wall_ns = 0;
	sum->in_team &= part->in_team;
	if (sum->in_team == part->in_team) {
		sum->wall_ns = add(sum->wall_ns, part->wall_ns);
		sum->self_wall_ns = add(sum->self_wall_ns, part->self_wall_ns);
	}
	for (size_t i = 0; i < nr_events; i++) {
		sum->wholes[i] = pl_figure_add(sum->wholes[i], part->wholes[i]);
		sum->selves[i] = pl_figure_add(sum->selves[i], part->selves[i]);
	}
}
