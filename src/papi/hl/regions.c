/* The marks of PAPI_hl_*, and the life of a thread that makes them. */
#include "papi/hl/hl.h"

#include <string.h>

#include "base/fork.h"
#include "base/names.h"

struct thread {
	unsigned int generation;
	int set; /* The CPU's, even if it is empty. PAPI_NULL while the thread is not counting. */
	int sensor_sets[PL_PAPI_NR_COMPONENTS]; /* By component, for the others that have events. */
	struct pl_hl_log *log;			/* It is NULL until the thread first counts. */
	struct pl_names names;
	PL_VEC(const char *) open; /* The open regions, with the outermost first. */
	/* This many outer regions are not open in the log, since a fork or a stop came between. */
	size_t unlogged;
};

static PL_TLS struct thread *self;
static pthread_key_t exit_key;
static bool have_exit_key;

static void end_thread(void *data)
{
	struct thread *thread = data;

	pl_hl_stop_counting();
	self = NULL;
	/* A log points to the texts of the names, so then only their index may go. */
	if (pl_hl_config.recording)
		pl_map_free(&thread->names.map);
	else
		pl_names_free(&thread->names);
	pl_vec_free(&thread->open);
	free(thread);
}

static int create_thread(void)
{
	PL_TRY(pl_hl_configure());
	if (!have_exit_key)
		have_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
	self = malloc(sizeof(*self));
	if (!self)
		return pl_papi_error(PAPI_ENOMEM);
	*self = (struct thread){ .generation = pl_generation(), .set = PAPI_NULL };
	if (have_exit_key)
		pthread_setspecific(exit_key, self);
	return PAPI_OK;
}

static int prepare_thread(void)
{
	PL_GUARD(PL_LOCK_PAPI_HIGH);

	if (!self)
		PL_TRY(create_thread());
	if (!pl_hl_config.recording || self->log)
		return PAPI_OK;
	self->log = pl_hl_log_create();
	return self->log ? PAPI_OK : pl_papi_error(PAPI_ENOMEM);
}

static int count_of(int component)
{
	return pl_hl_config.first[component + 1] - pl_hl_config.first[component];
}

static void destroy_sets(struct thread *thread)
{
	pl_implicit_destroy(&thread->set);
	for (int i = PL_PAPI_CPU + 1; i < PL_PAPI_NR_COMPONENTS; i++)
		pl_implicit_destroy(&thread->sensor_sets[i]);
}

static int start_sets(struct thread *thread, const int *events)
{
	for (int i = PL_PAPI_CPU + 1; i < PL_PAPI_NR_COMPONENTS; i++)
		thread->sensor_sets[i] = PAPI_NULL;
	for (int i = PL_PAPI_CPU + 1; i < PL_PAPI_NR_COMPONENTS; i++)
		if (count_of(i))
			PL_TRY(pl_implicit_start(&thread->sensor_sets[i],
						 events + pl_hl_config.first[i], count_of(i),
						 false));
	return pl_implicit_start(&thread->set, events, count_of(PL_PAPI_CPU),
				 pl_hl_config.multiplex);
}

static PL_NOINLINE int start_counting(void)
{
	PL_KEEP_ERRNO;
	int events[PERFLOOM_MAX_EVENTS];

	PL_TRY(prepare_thread());
	if (!pl_hl_config.recording)
		return PAPI_OK;
	for (int i = 0; i < pl_hl_config.nr_events; i++)
		events[i] = pl_hl_config.events[i].code;
	pl_rate_set_stop();

	int err = start_sets(self, events);

	if (err)
		destroy_sets(self);
	return err;
}

PL_INLINE int read_sensors(const struct thread *thread, long long *values)
{
	if (likely(count_of(PL_PAPI_CPU) == pl_hl_config.nr_events))
		return PAPI_OK;
	for (int i = PL_PAPI_CPU + 1; i < PL_PAPI_NR_COMPONENTS; i++)
		if (count_of(i))
			PL_TRY(PAPI_read(thread->sensor_sets[i], values + pl_hl_config.first[i]));
	return PAPI_OK;
}

/* The counters are read nearest to the region's own code, so that they see the least of ours. */
PL_INLINE int log_begin(struct thread *thread, const char *name)
{
	struct pl_hl_mark *mark = pl_hl_log_reserve(thread->log);

	if (unlikely(!mark))
		return pl_papi_error(PAPI_ENOMEM);
	mark->name = name;
	PL_TRY(read_sensors(thread, mark->values));
	mark->ticks = pl_hl_ticks();
	PL_TRY(PAPI_read(thread->set, mark->values));
	pl_hl_log_commit(thread->log);
	return PAPI_OK;
}

PL_INLINE int log_inside(struct thread *thread, enum pl_hl_mark_kind kind)
{
	struct pl_hl_mark *mark = pl_hl_log_reserve(thread->log);

	if (unlikely(!mark))
		return pl_papi_error(PAPI_ENOMEM);
	if (kind != PL_HL_LOST)
		PL_TRY(PAPI_read(thread->set, mark->values));
	mark->kind = kind;
	mark->ticks = pl_hl_ticks();
	if (kind != PL_HL_LOST)
		PL_TRY(read_sensors(thread, mark->values));
	pl_hl_log_commit(thread->log);
	return PAPI_OK;
}

/*
 * After a fork or a shutdown the set is gone. The open regions can still be ended, and in a forked
 * child their records are the parent's.
 */
static PL_NOINLINE void catch_up(struct thread *thread)
{
	if (thread->generation != pl_generation()) {
		thread->generation = pl_generation();
		thread->log = NULL;
		thread->unlogged = thread->open.count;
	}
	for (; thread->log && thread->unlogged < thread->open.count; thread->unlogged++)
		log_inside(thread, PL_HL_LOST);
	thread->set = PAPI_NULL;
}

PL_INLINE struct thread *current(void)
{
	struct thread *thread = self;

	if (thread && unlikely(!pl_implicit_holds(thread->set)))
		catch_up(thread);
	return thread;
}

bool pl_hl_stop_counting(void)
{
	struct thread *thread = current();

	if (!thread || thread->set == PAPI_NULL)
		return false;
	for (; thread->unlogged < thread->open.count; thread->unlogged++)
		if (log_inside(thread, PL_HL_CUT))
			log_inside(thread, PL_HL_LOST);
	destroy_sets(thread);
	return true;
}

int PAPI_hl_region_begin(const char *region)
{
	struct thread *thread = current();
	int err = PAPI_OK;

	if (unlikely(!region))
		return pl_papi_error(PAPI_EINVAL);
	if (unlikely(!thread || (thread->set == PAPI_NULL && pl_hl_config.recording))) {
		PL_TRY(start_counting());
		thread = self;
	}

	uint32_t id = pl_names_add(&thread->names, region, strlen(region));
	const char *name = id ? pl_names_text(&thread->names, id) : NULL;

	if (unlikely(!name || pl_vec_push(&thread->open, name)))
		return pl_papi_error(PAPI_ENOMEM);
	if (pl_hl_config.mirrored)
		perfloom_region_begin(name);
	if (likely(pl_hl_config.recording))
		err = log_begin(thread, name);
	else
		thread->unlogged++;
	if (unlikely(err)) {
		thread->open.count--;
		if (pl_hl_config.mirrored)
			perfloom_region_end(name);
	}
	return err;
}

static bool is_innermost(const struct thread *thread, const char *region, const char *call)
{
	size_t depth = thread->open.count;

	if (likely(depth && strcmp(thread->open.items[depth - 1], region) == 0))
		return true;
	if (pl_hl_config.verbose)
		pl_hl_warn("%s(\"%s\") is ignored: that is not the innermost open region", call,
			   region);
	return false;
}

int PAPI_hl_read(const char *region)
{
	struct thread *thread = current();

	if (!thread || !region)
		return pl_papi_error(thread ? PAPI_EINVAL : PAPI_EMISC);
	/* PAPI, too, lets a stray read pass. */
	if (!is_innermost(thread, region, __func__) || thread->unlogged == thread->open.count)
		return PAPI_OK;
	return log_inside(thread, PL_HL_READ);
}

int PAPI_hl_region_end(const char *region)
{
	struct thread *thread = current();
	int err = PAPI_OK;

	if (unlikely(!thread))
		return pl_papi_error(PAPI_EMISC);
	if (unlikely(!region || !is_innermost(thread, region, __func__)))
		return pl_papi_error(PAPI_EINVAL);
	if (likely(thread->unlogged < thread->open.count))
		err = log_inside(thread, PL_HL_END);
	else
		thread->unlogged--;
	if (unlikely(err) && log_inside(thread, PL_HL_LOST))
		return err;
	thread->open.count--;
	if (pl_hl_config.mirrored)
		perfloom_region_end(region);
	return err;
}

int PAPI_hl_stop(void)
{
	if (pl_hl_stop_counting() || (self && !pl_hl_config.recording))
		return PAPI_OK;
	return pl_papi_error(PAPI_ENOEVNT);
}

/* Destructors run after the program's exit handlers, which may have regions of their own. */
__attribute__((destructor)) static void end_process(void)
{
	PL_KEEP_ERRNO;

	pl_hl_stop_counting();
	pl_hl_write_output();
}
