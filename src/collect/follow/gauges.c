#include "collect/follow/gauges.h"

#include <sys/eventfd.h>

#include "base/map.h"
#include "base/thread.h"
#include "channel/turnstile.h"

/* After so many new gauges the main thread is woken, to close those of threads that have ended. */
#define GAUGES_PER_WAKING 32

/* A gauge that has missed no more than one part in this many of a thread's time counts as whole. */
#define NEGLIGIBLE_PART 100

struct gauge {
	pid_t key; /* the tid that the thread was born with */
	bool is_late;
	pl_open_counters counters;
};

struct pl_gauges {
	struct pl_run *run;
	pl_slot_set slots;
	struct pl_reading closed[PL_MAX_COUNTERS];

	pthread_mutex_t lock; /* for the next two */
	PL_MAP(struct gauge) open;
	uint64_t nr_refused;

	struct pl_turnstile *turnstile; /* NULL unless it is served */
	pthread_t server;
	int wake_fd;
	bool stops;
	bool has_leavers; /* The server has seen one since the main thread last looked. */
	PL_VEC(uint32_t *) leavers;
};

/* Gives the gauge, or NULL. */
static struct gauge *open_locked(struct pl_gauges *gauges, pid_t tid, enum pl_gauge_start start)
{
	struct gauge *known = pl_map_find(&gauges->open, tid);
	struct gauge gauge = { tid, start == PL_GAUGE_LATE };

	if (known || !gauges->slots)
		return known;

	int err = pl_counters_open(&gauge.counters, &gauges->run->plan, gauges->slots, tid,
				   start == PL_GAUGE_AT_EXEC ? PL_COUNT_FROM_EXEC : 0);

	gauges->nr_refused += err == -EMFILE;
	known = err ? NULL : pl_map_get(&gauges->open, tid);
	if (known)
		*known = gauge;
	else
		pl_counters_close(&gauge.counters, 0);
	return known;
}

void pl_gauge_open(struct pl_gauges *gauges, pid_t tid, enum pl_gauge_start start)
{
	pthread_mutex_lock(&gauges->lock);
	open_locked(gauges, tid, start);
	pthread_mutex_unlock(&gauges->lock);
}

static void release(uint32_t *slot)
{
	__atomic_store_n(slot, 0, __ATOMIC_RELEASE);
	pl_turnstile_wake(slot);
}

static void answer(struct pl_gauges *gauges, uint32_t *slot, uint32_t request)
{
	pid_t tid = (pid_t)(request & PL_REQUEST_TID);

	pthread_mutex_lock(&gauges->lock);

	struct gauge *gauge = pl_is_pid(tid) ? open_locked(gauges, tid, PL_GAUGE_LATE) : NULL;

	/* If the request still stands, the thread has not moved since its birth. */
	if (gauge &&
	    __atomic_load_n(slot, __ATOMIC_SEQ_CST) == (PL_REQUEST_NEWBORN | (uint32_t)tid))
		gauge->is_late = false;
	pthread_mutex_unlock(&gauges->lock);
	release(slot);
}

static void *serve(void *data)
{
	struct pl_gauges *gauges = data;
	struct pl_turnstile *turnstile = gauges->turnstile;

	pl_ask_for_short_turns();
	for (uint64_t nr_answers = 0;;) {
		bool is_main_stuck = false;
		uint32_t bell = __atomic_load_n(&turnstile->bell, __ATOMIC_SEQ_CST);

		if (READ_ONCE(gauges->stops))
			return NULL;
		for (size_t i = 0; i < PL_TURNSTILE_SLOTS; i++) {
			uint32_t request = READ_ONCE(turnstile->slots[i]);

			if (request & PL_REQUEST_LEAVING) {
				is_main_stuck |= request & PL_REQUEST_IS_LATE;
				PUBLISH(gauges->has_leavers, true);
				eventfd_write(gauges->wake_fd, 1);
			} else if (request) {
				answer(gauges, &turnstile->slots[i], request);
				if (++nr_answers % GAUGES_PER_WAKING == 0)
					eventfd_write(gauges->wake_fd, 1);
			}
		}
		WRITE_ONCE(turnstile->is_stuck, is_main_stuck);
		/* The timeout is for a program that has overwritten the bell as we ring to stop. */
		syscall(SYS_futex, &turnstile->bell, FUTEX_WAIT, bell, &(struct timespec){ 1 });
	}
}

/* Without a thread for it, gauges come late, as they do for a program that has no agent. */
static void start_serving(struct pl_gauges *gauges)
{
	struct pl_run *run = gauges->run;

	gauges->turnstile = &run->channel.header->turnstile;
	gauges->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (pl_wake_by_edge(run->rings.epoll_fd, gauges->wake_fd) != 0 ||
	    !pl_start_thread(&gauges->server, "perfloom-gauge", serve, gauges)) {
		gauges->turnstile = NULL;
		return;
	}
	gauges->turnstile->served =
		PL_REQUEST_LEAVING | (gauges->slots ? PL_REQUEST_NEWBORN | PL_REQUEST_RUNNING : 0);
}

struct pl_gauges *pl_gauges_create(struct pl_run *run, pl_slot_set slots, bool serves_turnstile)
{
	struct pl_gauges *gauges = malloc(sizeof(*gauges));

	if (!gauges)
		return NULL;
	*gauges =
		(struct pl_gauges){ run, slots, .lock = PTHREAD_MUTEX_INITIALIZER, .wake_fd = -1 };
	if (serves_turnstile)
		start_serving(gauges);
	return gauges;
}

void pl_gauges_stop_serving(struct pl_gauges *gauges)
{
	struct pl_turnstile *turnstile = gauges->turnstile;

	if (!turnstile)
		return;
	WRITE_ONCE(turnstile->served, 0);
	WRITE_ONCE(gauges->stops, true);
	pl_turnstile_ring(turnstile);
	pthread_join(gauges->server, NULL);
	PUBLISH(turnstile->is_stuck, true);
	for (size_t i = 0; i < PL_TURNSTILE_SLOTS; i++)
		if (READ_ONCE(turnstile->slots[i]))
			release(&turnstile->slots[i]);
	gauges->turnstile = NULL;
	gauges->has_leavers = false;
}

void pl_gauges_destroy(struct pl_gauges *gauges)
{
	if (!gauges)
		return;
	pl_gauges_stop_serving(gauges);
	pl_vec_for_each(gauge, &gauges->open)
		pl_counters_close(&gauge->counters, 0);
	pl_map_free(&gauges->open);
	pl_vec_free(&gauges->leavers);
	pl_close_at_exit(&gauges->wake_fd);
	free(gauges);
}

static void add_reading(struct pl_reading *sum, struct pl_reading reading)
{
	sum->value += reading.value;
	sum->enabled += reading.enabled;
	sum->running += reading.running;
}

/* `sums` may be NULL. */
static void read_gauge(const struct pl_gauges *gauges, const struct gauge *gauge,
		       struct pl_task *task, struct pl_reading *sums)
{
	const struct pl_plan *plan = &gauges->run->plan;
	struct pl_figure cpu = task->figures[gauges->run->clock_slot];

	for (size_t slot = 0; slot < plan->counters.count; slot++) {
		struct pl_reading reading;

		if (!pl_counters_read(&gauge->counters, slot, &reading))
			continue;
		task->figures[slot] = pl_reading_scale(reading, &plan->counters.items[slot]);
		/* Faults and the like come in bursts, above all at a thread's start. */
		if (gauge->is_late && (!pl_counter_is_hardware(&plan->counters.items[slot]) ||
				       cpu.quality != PERFLOOM_MEASURED ||
				       reading.enabled < cpu.value - cpu.value / NEGLIGIBLE_PART))
			task->figures[slot].quality = PERFLOOM_PARTIAL;
		if (sums)
			add_reading(&sums[slot], reading);
	}
}

void pl_gauge_read(struct pl_gauges *gauges, struct pl_task *task)
{
	pthread_mutex_lock(&gauges->lock);

	const struct gauge *gauge = pl_map_find(&gauges->open, task->tid);

	if (gauge)
		read_gauge(gauges, gauge, task, NULL);
	pthread_mutex_unlock(&gauges->lock);
}

void pl_gauge_close(struct pl_gauges *gauges, struct pl_task *task)
{
	struct gauge gauge = { 0 };

	pthread_mutex_lock(&gauges->lock);

	struct gauge *found = pl_map_find(&gauges->open, task->tid);

	if (found) {
		gauge = *found;
		pl_map_remove(&gauges->open, found);
	}
	pthread_mutex_unlock(&gauges->lock);
	read_gauge(gauges, &gauge, task, gauges->closed);
	pl_counters_close(&gauge.counters, 0);
}

struct pl_reading pl_gauges_sum(struct pl_gauges *gauges, size_t slot)
{
	struct pl_reading sum = gauges->closed[slot], reading;

	pthread_mutex_lock(&gauges->lock);
	pl_vec_for_each(gauge, &gauges->open)
		if (pl_counters_read(&gauge->counters, slot, &reading))
			add_reading(&sum, reading);
	pthread_mutex_unlock(&gauges->lock);
	return sum;
}

uint64_t pl_gauges_refused(struct pl_gauges *gauges)
{
	pthread_mutex_lock(&gauges->lock);

	uint64_t count = gauges->nr_refused;

	pthread_mutex_unlock(&gauges->lock);
	return count;
}

bool pl_gauges_find_leavers(struct pl_gauges *gauges)
{
	if (!__atomic_exchange_n(&gauges->has_leavers, false, __ATOMIC_ACQUIRE))
		return false;
	for (size_t i = 0; i < PL_TURNSTILE_SLOTS; i++) {
		uint32_t *slot = &gauges->turnstile->slots[i];

		if ((__atomic_load_n(slot, __ATOMIC_ACQUIRE) & PL_REQUEST_LEAVING) &&
		    pl_vec_push(&gauges->leavers, slot) != 0)
			release(slot);
	}
	return gauges->leavers.count;
}

void pl_gauges_release_leavers(struct pl_gauges *gauges)
{
	while (gauges->leavers.count)
		release(gauges->leavers.items[--gauges->leavers.count]);
	if (gauges->turnstile)
		WRITE_ONCE(gauges->turnstile->is_stuck, false);
}
