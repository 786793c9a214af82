#include "agents/cuda/activity.h"

#include <pthread.h>
#include <signal.h>

#include "agents/cuda/devices.h"
#include "agents/cuda/pending.h"
#include "gpu/agent.h"

#define BUFFER_SIZE (1 << 20)
#define FLUSH_PERIOD_US 100000
#define EXIT_POLL_US 1000

static bool replayed; /* The profiler runs each kernel again for its hardware counters. */
static pid_t owner;   /* The process that started CUPTI, as opposed to a forked child. */
static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static bool exiting; /* `flushing` guards this. */

static uint64_t CUPTIAPI host_time(void)
{
	return pl_now_ns();
}

/* CUPTI counts what it drops for lack of a buffer. */
static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
	PL_KEEP_ERRNO;

	*buffer = aligned_alloc(ACTIVITY_RECORD_ALIGNMENT, BUFFER_SIZE);
	*size = *buffer ? BUFFER_SIZE : 0;
	*most_records = 0;
}

/* Later versions of the record only add fields at its end. */
static void take_kernel(const CUpti_ActivityKernel9 *kernel)
{
	/* A kernel that a forced flush finds unfinished has zeros. */
	bool timed = kernel->start && kernel->end >= kernel->start;
	struct pl_dispatch ran = {
		.backend = PL_CUDA,
		.site.time_ns = timed ? kernel->start : pl_now_ns(),
		.name = kernel->name ? pl_launch_text(kernel->name) : 0,
		.device = pl_cuda_device_known(kernel->deviceId),
		.queue = pl_cuda_queue(kernel->contextId, kernel->streamId),
		.grid = { (uint64_t)kernel->gridX * kernel->blockX,
			  (uint64_t)kernel->gridY * kernel->blockY,
			  (uint64_t)kernel->gridZ * kernel->blockZ },
		.group = { kernel->blockX, kernel->blockY, kernel->blockZ },
		.local_bytes = kernel->staticSharedMemory + kernel->dynamicSharedMemory,
		.start_ns = timed ? kernel->start : 0,
		.end_ns = timed ? kernel->end : 0,
	};

	pl_pending_ran(kernel->correlationId, &ran, replayed);
}

static void count_dropped(CUcontext context, uint32_t stream)
{
	size_t dropped = 0;

	if (pl_cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) != CUPTI_SUCCESS ||
	    !dropped)
		return;
	pl_launches_dropped(dropped);
	pl_launches_note(
		"CUPTI dropped records: such a kernel is shown as untimed or, if it is of a graph, not at all.");
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
				 size_t used)
{
	PL_KEEP_ERRNO;
	CUpti_Activity *record = NULL;

	if (getpid() != owner)
		return;
	while (used && pl_cupti.ActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
		if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
		    record->kind == CUPTI_ACTIVITY_KIND_KERNEL)
			take_kernel((const CUpti_ActivityKernel9 *)record);
	free(buffer);
	count_dropped(context, stream);
}

/* cuptiActivityFlushPeriod() delivers only full buffers, so a kill would lose the times of most. */
static void *flush_periodically(void *unused)
{
	pthread_setname_np(pthread_self(), "perfloom-cuda");
	for (bool done = false; !done;) {
		usleep(FLUSH_PERIOD_US);
		pthread_mutex_lock(&flushing);
		done = exiting;
		if (!done)
			pl_cupti.ActivityFlushAll(0);
		pthread_mutex_unlock(&flushing);
	}
	return NULL;
}

static void start_flusher(void)
{
	sigset_t all, before;
	pthread_t thread;

	/* The program's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, flush_periodically, NULL) == 0)
		pthread_detach(thread);
	else
		pl_launches_note(
			"No thread could be started to flush CUDA's records, so a kill loses the times of kernels.");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void flush_at_exit(void)
{
	/* A forked child has CUPTI's locks but not its thread, and would wait for ever. */
	if (getpid() != owner)
		return;
	pthread_mutex_lock(&flushing);
	exiting = true;
	pthread_mutex_unlock(&flushing);

	/* This polls, since a synchronize could hang. Replayed kernels have all ended by now. */
	uint64_t deadline = pl_now_ns() + PL_GPU_PATIENCE_NS;

	while (pl_cupti.ActivityFlushAll(0) == CUPTI_SUCCESS && !replayed && pl_pending_count() &&
	       pl_now_ns() < deadline)
		usleep(EXIT_POLL_US);
	pl_cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	count_dropped(NULL, 0);
}

bool pl_activity_start(bool counting)
{
	/* Tracing kernels that overlap adds code to them, which the counters would count. */
	CUpti_ActivityKind kind =
		counting ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

	replayed = counting;
	owner = getpid();
	if (!PL_CUPTI(ActivityRegisterTimestampCallback, host_time) ||
	    !PL_CUPTI(ActivityRegisterCallbacks, lend_buffer, take_buffer) ||
	    !PL_CUPTI(ActivityEnable, kind))
		return false;
	start_flusher();
	return atexit(flush_at_exit) == 0 || pl_cuda_fail("out of memory");
}
