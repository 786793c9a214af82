#include "agents/hip/timers.h"

#include "agents/hip/devices.h"
#include "agents/hip/runtime.h"
#include "base/fork.h"
#include "gpu/agent.h"

/* Timers are limited, since each event takes one of the driver's signals from the program. */
#define MOST_TIMERS 16384
#define LAUNCHES_PER_COLLECTION 16
/* Elapsed times are floats, in milliseconds. Up to here they are good to 8 ns. */
#define ANCHOR_LIFE_NS (100 * NS_PER_MS)

struct pl_hip_timer {
	struct pl_hip_timer *next;
	struct device *device;
	hip_event start, stop; /* They are made at their first use. */
	uint64_t submitted_ns;
	struct pl_dispatch *record;
};

/* The running timers of one stream, in the order of their launches. */
struct queue {
	struct queue *next;
	uint64_t id;
	struct pl_hip_timer *first, *last;
};

struct device {
	/* PL_LOCK_GPU_AGENT guards the next three. Only the collecting thread shortens `queues`. */
	struct pl_hip_timer *idle;
	struct queue *queues;
	size_t timers;
	/* The anchor is a past event whose time on the host we know. `collecting` guards it. */
	hip_event anchor;
	uint64_t anchor_ns;
};

static struct {
	unsigned int generation;
	/* This is held across calls of the runtime, so it cannot be a lock that fork() takes. */
	pthread_mutex_t collecting;
	unsigned int pauses; /* The number of open stream captures. `collecting` guards it. */
	size_t pending;
	unsigned int launches;
	struct device devices[PL_HIP_MOST_DEVICES];
} own;

/* In a forked child this forgets the parent's timers, whose events mean nothing there. */
static void settle(void)
{
	unsigned int generation = pl_generation();

	if (likely(__atomic_load_n(&own.generation, __ATOMIC_ACQUIRE) == generation))
		return;

	PL_GUARD(PL_LOCK_GPU_AGENT);

	if (own.generation == generation)
		return;
	pthread_mutex_init(&own.collecting, NULL);
	own.pauses = own.pending = 0;
	for (int i = 0; i < PL_HIP_MOST_DEVICES; i++)
		own.devices[i] = (struct device){ 0 };
	PUBLISH(own.generation, generation);
}

static struct device *device_at(int index)
{
	settle();
	return index >= 0 && index < PL_HIP_MOST_DEVICES ? &own.devices[index] : NULL;
}

static struct pl_hip_timer *take_timer(struct device *device)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct pl_hip_timer *timer = device->idle;

	if (timer) {
		device->idle = timer->next;
	} else if (device->timers < MOST_TIMERS && (timer = calloc(1, sizeof(*timer)))) {
		timer->device = device;
		device->timers++;
	}
	return timer;
}

void pl_hip_timer_cancel(struct pl_hip_timer *timer)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);

	timer->next = timer->device->idle;
	timer->device->idle = timer;
}

/*
 * By default an event makes the device flush its caches, which slows the program's next kernel.
 * HIP 5.2 refuses the flag that avoids this.
 */
static int create_event(hip_event *event)
{
	static unsigned int flags = HIP_EVENT_DISABLE_SYSTEM_FENCE;
	int error = pl_hip()->hipEventCreateWithFlags(event, READ_ONCE(flags));

	if (error != HIP_INVALID_VALUE)
		return error;
	WRITE_ONCE(flags, 0);
	return pl_hip()->hipEventCreateWithFlags(event, 0);
}

/* An event belongs to the device that is current as it is made, which need not be the stream's. */
static bool make_event(hip_event *event, int device)
{
	const struct pl_hip_runtime *hip = pl_hip();
	int current;

	if (*event)
		return true;
	if (hip->hipGetDevice(&current) != HIP_SUCCESS ||
	    (current != device && hip->hipSetDevice(device) != HIP_SUCCESS))
		return false;
	if (create_event(event) != HIP_SUCCESS)
		*event = NULL;
	if (current != device)
		hip->hipSetDevice(current);
	return *event;
}

/*
 * HIP tells only the time between two events. But a launch cannot start before it was submitted,
 * nor end after we saw it ended, and the anchor is moved whenever it disagrees with that. So each
 * launch on an idle stream brings it to within the latency of a submission, and we never wait for a
 * device.
 */
static void set_times(struct pl_hip_timer *timer, uint64_t length)
{
	const struct pl_hip_runtime *hip = pl_hip();
	struct device *device = timer->device;
	uint64_t expected = 0;
	float since_ms;

	if (device->anchor &&
	    hip->hipEventElapsedTime(&since_ms, device->anchor, timer->start) == HIP_SUCCESS)
		expected = device->anchor_ns + (int64_t)((double)since_ms * NS_PER_MS);

	uint64_t start =
		pl_max(pl_min(expected, pl_minus(pl_now_ns(), length)), timer->submitted_ns);

	if (start != expected || start > device->anchor_ns + ANCHOR_LIFE_NS) {
		hip_event old = device->anchor;

		device->anchor = timer->start;
		device->anchor_ns = start;
		timer->start = old;
	}
	timer->record->start_ns = start;
	timer->record->end_ns = start + length;
}

/*
 * Gives PL_DISPATCH_LAUNCHED until the launch has ended. We never call hipEventQuery(): it looks
 * into the event's stream, which hipStreamDestroy() or the end of a thread may have freed.
 */
static enum pl_dispatch_state read_timer(struct pl_hip_timer *timer)
{
	float length_ms;
	int error = pl_hip()->hipEventElapsedTime(&length_ms, timer->start, timer->stop);

	if (error == HIP_NOT_READY)
		return PL_DISPATCH_LAUNCHED;
	if (error != HIP_SUCCESS || !(length_ms >= 0))
		return PL_DISPATCH_UNTIMED;
	set_times(timer, (uint64_t)((double)length_ms * NS_PER_MS));
	return PL_DISPATCH_TIMED;
}

static bool enqueue(struct pl_hip_timer *timer)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct queue **place = &timer->device->queues;

	while (*place && (*place)->id != timer->record->queue)
		place = &(*place)->next;
	if (!*place && !(*place = calloc(1, sizeof(**place))))
		return false;

	struct queue *queue = *place;

	queue->id = timer->record->queue;
	timer->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = timer;
	queue->last = timer;
	__atomic_fetch_add(&own.pending, 1, __ATOMIC_RELAXED);
	return true;
}

/* The oldest timer of the queue at `place`, or NULL at the end of the list. */
static struct pl_hip_timer *oldest(struct queue *const *place)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);

	return *place ? (*place)->first : NULL;
}

static void dequeue(struct queue **place)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct queue *queue = *place;

	queue->first = queue->first->next;
	if (!queue->first) {
		*place = queue->next;
		free(queue);
	}
	__atomic_fetch_sub(&own.pending, 1, __ATOMIC_RELAXED);
}

/* Completes the launches that have ended, under `collecting`. False if some remain. */
static bool collect_device(struct device *device, bool give_up)
{
	struct queue **place = &device->queues;

	for (struct pl_hip_timer *timer; (timer = oldest(place));) {
		enum pl_dispatch_state state =
			own.pauses ? PL_DISPATCH_LAUNCHED : read_timer(timer);

		if (state == PL_DISPATCH_LAUNCHED && !give_up) {
			place = &(*place)->next;
			continue;
		}
		dequeue(place);
		pl_launch_end(timer->record,
			      state == PL_DISPATCH_TIMED ? state : PL_DISPATCH_UNTIMED);
		pl_hip_timer_cancel(timer);
	}
	return place == &device->queues;
}

static bool collect(int which, bool give_up)
{
	bool done = true;

	for (int i = 0; i < PL_HIP_MOST_DEVICES; i++)
		if ((which == PL_HIP_ALL_DEVICES || which == i) && READ_ONCE(own.devices[i].queues))
			done &= collect_device(&own.devices[i], give_up);
	return done;
}

struct pl_hip_timer *pl_hip_timer_start(int index, hip_stream stream)
{
	struct device *device = device_at(index);

	if (!device)
		return NULL;
	if (__atomic_add_fetch(&own.launches, 1, __ATOMIC_RELAXED) % LAUNCHES_PER_COLLECTION == 0 &&
	    pthread_mutex_trylock(&own.collecting) == 0) {
		collect(PL_HIP_ALL_DEVICES, false);
		pthread_mutex_unlock(&own.collecting);
	}

	struct pl_hip_timer *timer = take_timer(device);

	if (!timer)
		return NULL;
	if (make_event(&timer->start, index) && make_event(&timer->stop, index)) {
		timer->submitted_ns = pl_now_ns();
		if (pl_hip()->hipEventRecord(timer->start, stream) == HIP_SUCCESS)
			return timer;
	}
	pl_hip_timer_cancel(timer);
	return NULL;
}

void pl_hip_timer_stop(struct pl_hip_timer *timer, hip_stream stream, struct pl_dispatch *record)
{
	timer->record = record;
	if (pl_hip()->hipEventRecord(timer->stop, stream) == HIP_SUCCESS && enqueue(timer))
		return;
	pl_launch_end(record, PL_DISPATCH_UNTIMED);
	pl_hip_timer_cancel(timer);
}

bool pl_hip_timers_pending(void)
{
	settle();
	return READ_ONCE(own.pending);
}

void pl_hip_timers_collect(void)
{
	settle();
	pthread_mutex_lock(&own.collecting);
	collect(PL_HIP_ALL_DEVICES, false);
	pthread_mutex_unlock(&own.collecting);
}

void pl_hip_timers_drain(int device)
{
	uint64_t deadline = pl_now_ns() + PL_GPU_PATIENCE_NS;
	struct timespec limit = pl_ns_timespec(pl_clock_ns(CLOCK_REALTIME) + PL_GPU_PATIENCE_NS);

	settle();
	while (pthread_mutex_timedlock(&own.collecting, &limit) == 0) {
		bool done = collect(device, own.pauses || pl_now_ns() > deadline);

		pthread_mutex_unlock(&own.collecting);
		if (done)
			break;
		usleep(200);
	}
}

void pl_hip_timers_forget(int index)
{
	struct device *device = device_at(index);

	if (!device)
		return;
	pthread_mutex_lock(&own.collecting);
	device->anchor = NULL;
	pl_lock(PL_LOCK_GPU_AGENT);
	for (struct pl_hip_timer *timer = device->idle; timer; timer = timer->next)
		timer->start = timer->stop = NULL;
	pl_unlock(PL_LOCK_GPU_AGENT);
	pthread_mutex_unlock(&own.collecting);
}

void pl_hip_timers_pause(void)
{
	settle();
	pthread_mutex_lock(&own.collecting);
	own.pauses++;
	pthread_mutex_unlock(&own.collecting);
}

void pl_hip_timers_resume(void)
{
	settle();
	pthread_mutex_lock(&own.collecting);
	own.pauses -= own.pauses > 0;
	pthread_mutex_unlock(&own.collecting);
}
