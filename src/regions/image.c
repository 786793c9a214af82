/* The record of this process, and the events that PERFLOOM_EVENTS adds to its regions. */
#include <stdio.h>

#include "base/error.h"
#include "counters/set.h"
#include "regions/position.h"
#include "regions/tracer.h"

struct pl_process_regions pl_regions;

/* Worked out once, and kept across fork. */
static struct {
	bool ready;
	pl_event_list events; /* Those of whole CPUs come last. */
	size_t nr_of_task;
	struct pl_plan plan;
	char trouble[sizeof(pl_regions.image->trouble)];
} wanted;

static void note_trouble(void)
{
	if (!*wanted.trouble)
		snprintf(wanted.trouble, sizeof(wanted.trouble), "%s", perfloom_last_error());
}

static bool is_wanted_already(const struct pl_event *event)
{
	pl_vec_for_each(earlier, &wanted.events)
		if (strcasecmp(earlier->name, event->name) == 0)
			return true;
	return strcmp(event->name, "task-clock") == 0;
}

/* A mark cannot fail for an event that is missing, so the reports tell of it. */
static void add_events(const pl_event_list *listed, bool of_task)
{
	pl_vec_for_each(event, listed)
		if (pl_counter_is_of_task(&event->terms[0].counter) == of_task &&
		    !is_wanted_already(event) &&
		    (pl_plan_add(&wanted.plan, event, PL_ESTIMATES_ALLOWED) ||
		     pl_vec_push(&wanted.events, *event)))
			note_trouble();
}

static void choose_events(void)
{
	const char *names = secure_getenv("PERFLOOM_EVENTS");
	pl_event_list listed = { 0 };

	wanted.ready = true;
	if (names && names[strspn(names, ", \t\r\n")] && pl_event_list_parse(names, &listed) != 0)
		note_trouble();
	add_events(&listed, true);
	wanted.nr_of_task = wanted.events.count;
	add_events(&listed, false);
	pl_vec_free(&listed);
}

static void describe_events(struct pl_image *image)
{
	image->nr_events = (uint8_t)wanted.events.count;
	memcpy(image->trouble, wanted.trouble, sizeof(image->trouble));
	for (size_t i = 0; i < wanted.events.count; i++) {
		struct pl_image_event *event = &image->events[i];

		memcpy(event->name, wanted.events.items[i].name, sizeof(event->name) - 1);
		event->is_time = strcmp(wanted.plan.formulas.items[i].unit, "ns") == 0;
		event->user_only = pl_plan_user_only(&wanted.plan, i);
	}
}

bool pl_image_start(void)
{
	if (pl_own_image())
		return true;
	if (!wanted.ready)
		choose_events();

	struct pl_block block = pl_arena_take(sizeof(struct pl_image) +
					      wanted.events.count * sizeof(struct pl_image_event));
	struct pl_image *image = (struct pl_image *)block.memory;

	if (!image)
		return false;
	*image = (struct pl_image){
		.magic = PL_IMAGE_MAGIC,
		.pid = getpid(),
		.outer_pid = pl_own_ids().pid,
		.origin = pl_instant_now(),
		.ticks_from_cpu = pl_tick_state.from_cpu,
	};
	describe_events(image);
	pl_arena_publish(&pl_arena_channel->images, &image->next, block.offset);
	pl_regions.offset = block.offset;
	pl_regions.image = image;
	pl_regions.last_track = NULL;
	pl_regions.live = pl_regions.spare = NULL;
	pl_regions.nr_tracks = 0;
	PL_LINK(pl_regions.generation, pl_generation());
	return true;
}

struct perfloom_set *pl_image_open_events(void)
{
	/* An event of whole sockets is the same for all threads, and takes many descriptors. */
	size_t count = gettid() == getpid() ? wanted.events.count : wanted.nr_of_task;
	struct perfloom_set *set = NULL;

	if (!count)
		return NULL;
	if (pl_set_open(&set, wanted.events.items, count, NULL) == 0 &&
	    perfloom_set_start(set) == 0)
		return set;
	note_trouble();
	memcpy(pl_regions.image->trouble, wanted.trouble, sizeof(wanted.trouble));
	perfloom_set_close(set);
	return NULL;
}
