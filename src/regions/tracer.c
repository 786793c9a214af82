/* The life of a tracer: a thread's first mark, fork, and the ends of threads and of the process. */
#include "regions/tracer.h"

#include "base/exact.h"
#include "base/file.h"
#include "channel/writer.h"
#include "regions/report.h"

/* Without a collector, a process that starts threads without end must not grow without end. */
#define MOST_SEPARATE_TRACKS 1024

static struct pl_tracer idle = { .fast_generation = PL_NOT_FAST };

/* While a tracer is being set up, which may call an allocator that makes marks of its own. */
static struct pl_tracer busy = { .fast_generation = PL_NOT_FAST };

PL_TLS struct pl_tracer *pl_tracer = &idle;

static void review(struct pl_tracer *tracer)
{
	bool fast = pl_tick_state.from_cpu && !tracer->nr_events && !tracer->on_timeline &&
		    !tracer->unrecorded && !pl_exact_request(PL_EXACT_HELLO, 0);

	WRITE_ONCE(tracer->fast_generation, fast ? tracer->generation : PL_NOT_FAST);
}

void pl_set_unrecorded(struct pl_tracer *tracer, uint64_t count)
{
	tracer->unrecorded = count;
	WRITE_ONCE(tracer->track->unrecorded, count);
	review(tracer);
}

/* What is still open counts up to now, and is shown as open. */
static void end_open_regions(struct pl_tracer *tracer)
{
	pl_set_unrecorded(tracer, 0);
	while (tracer->current->up) {
		struct pl_node *node = tracer->current;
		uint64_t shortest = node->shortest;

		pl_leave(tracer);
		WRITE_ONCE(node->shortest,
			   shortest); /* A call that was cut short is not a short one. */
		WRITE_ONCE(node->left_open, node->left_open + 1);
	}
}

static void on_thread_exit(void)
{
	struct pl_tracer *tracer = pl_tracer;
	bool ours = tracer->generation == pl_generation();

	if (!tracer->track)
		return;
	if (ours)
		end_open_regions(tracer);
	pl_tracer = &busy;
	perfloom_set_close(tracer->events);
	pl_signal_stack_free(tracer->signal_stack);
	tracer->signal_stack = NULL;

	PL_GUARD(PL_LOCK_REGIONS);

	if (ours)
		pl_list_remove(&tracer->link);
	if (ours && pl_regions.nr_tracks >= MOST_SEPARATE_TRACKS && !pl_channel_attach())
		pl_list_add(&pl_regions.spare, &tracer->link);
	else
		free(tracer);
	pl_tracer = &idle;
}

static struct pl_cputime *open_clock(void)
{
	PL_GUARD(PL_LOCK_THREADS);
	struct pl_thread *thread = pl_thread_get();

	if (!thread)
		return NULL;
	thread->on_exit = on_thread_exit;
	pl_cputime_open(&thread->cputime);
	return &thread->cputime;
}

static struct pl_tracer *find_tracer(void)
{
	struct pl_tracer *tracer;

	if (pl_regions.spare) {
		tracer = container_of(pl_regions.spare, struct pl_tracer, link);
		pl_list_remove(&tracer->link);
		WRITE_ONCE(tracer->track->earlier_threads, tracer->track->earlier_threads + 1);
		WRITE_ONCE(tracer->track->tid, pl_self->tid);
		return tracer;
	}
	tracer = calloc(1, sizeof(*tracer));
	if (tracer && pl_tree_start(tracer))
		return tracer;
	free(tracer);
	return NULL;
}

static struct pl_tracer *make_tracer(void)
{
	PL_GUARD(PL_LOCK_REGIONS);
	struct pl_cputime *clock = open_clock();
	struct pl_tracer *tracer = clock && pl_image_start() ? find_tracer() : NULL;

	if (!tracer)
		return NULL;
	tracer->generation = pl_generation();
	tracer->fast_generation = PL_NOT_FAST;
	tracer->clock = clock;
	pl_start_intervals(tracer);
	tracer->on_timeline = pl_arena_channel->timeline;
	tracer->nr_events = pl_regions.image->nr_events;
	tracer->events = pl_image_open_events();
	for (size_t i = tracer->events ? perfloom_set_size(tracer->events) : 0;
	     i < tracer->nr_events; i++)
		WRITE_ONCE(tracer->track->qualities[i], PL_NOT_COUNTED);
	pl_list_add(&pl_regions.live, &tracer->link);
	return tracer;
}

/* The other tracer goes on writing to its nodes, but never to their names or their links upward. */
size_t pl_enter_path(struct pl_tracer *tracer, const struct pl_node *last, enum pl_entry entry)
{
	pl_autofree const struct pl_node **path = calloc(last->depth + 1, sizeof(struct pl_node *));
	size_t entered = 0;

	for (const struct pl_node *node = last; path && node->up; node = node->up)
		path[node->depth - 1] = node;
	for (; path && path[entered]; entered++) {
		struct pl_name name = pl_name_of_node(path[entered]);
		struct pl_node *node = pl_get_child(tracer, tracer->current, name);

		if (!node)
			break;
		pl_enter(tracer, node, entry);
	}
	return entered;
}

static void inherit_open_regions(struct pl_tracer *tracer, const struct pl_tracer *parents)
{
	size_t entered = pl_enter_path(tracer, parents->current, PL_INHERITED);

	pl_set_unrecorded(tracer, parents->unrecorded + parents->current->depth - entered);
}

static struct pl_tracer *replace(struct pl_tracer *old)
{
	pl_tracer = &busy;

	struct pl_tracer *tracer = make_tracer();

	if (tracer && old->track) {
		inherit_open_regions(tracer, old);
		tracer->signal_stack = old->signal_stack;
		perfloom_set_close(old->events);
		free(old);
	}
	pl_tracer = tracer ? tracer : old;
	return tracer;
}

struct pl_tracer *pl_tracer_get(void)
{
	struct pl_tracer *tracer = pl_tracer;

	if (likely(tracer->track && pl_generation_is(tracer->generation) &&
		   !READ_ONCE(tracer->needs_review)))
		return tracer;

	PL_KEEP_ERRNO;

	if (tracer == &busy)
		return NULL;
	if (tracer->generation != pl_generation())
		tracer = replace(tracer);
	if (!tracer)
		return NULL;
	WRITE_ONCE(tracer->needs_review, false);
	review(tracer);
	if (READ_ONCE(pl_regions.dumps_on_crash) && !tracer->signal_stack)
		tracer->signal_stack = pl_signal_stack_make();
	return tracer;
}

void pl_tracer_settle(void)
{
	if (pl_tracer->track && (pl_tracer->current->up || pl_tracer->unrecorded))
		pl_tracer_get();
}

/* After the handlers of the layers below, which run in the order of their registration. */
__attribute__((constructor(103))) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, pl_tracer_settle);
}

/* After the program's own destructors. Other threads may go on marking; nothing is torn down. */
__attribute__((destructor(103))) static void on_exit_of_process(void)
{
	pl_tracer_settle();
	if (!pl_own_image())
		return;
	if (pl_tracer->generation == pl_generation())
		end_open_regions(pl_tracer);
	WRITE_ONCE(pl_regions.image->exited, true);
	if (pl_env_flag("PERFLOOM_REPORT"))
		pl_print_report(STDERR_FILENO);
}
