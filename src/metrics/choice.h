/* From the names after -M to formulas that this machine can fill in, and the events for them. */
#pragma once

#include "events/event.h"
#include "profile/profile.h"

struct pl_metric_choice {
	pl_metric_records metrics;
	pl_strings formulas; /* It owns those of `metrics`. */
	pl_strings left_out; /* For each metric of a set that the machine lacks, the reason. */
};

/*
 * Adds the metrics of a list with commas, and to `events` those of their events that it lacks.
 * Fails with the reason if the machine cannot give a metric, or any of a set such as "cache".
 */
int pl_metrics_choose(const char *names, struct pl_metric_choice *choice, pl_event_list *events);

void pl_metric_choice_free(struct pl_metric_choice *choice);
