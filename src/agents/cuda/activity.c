#include "agents/cuda/activity.h"

#include "agents/cuda/devices.h"
#include "agents/cuda/pending.h"
#include "agents/cuda/records.h"
#include "gpu/agent.h"

#define BUFFER_SIZE (1 << 20)
#define CLOCK_TRIES 3

static CUpti_ActivityKind kinds[] = { CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
				      CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
				      CUPTI_ACTIVITY_KIND_MEMSET };
static pid_t owner; /* The process that started CUPTI, as opposed to a forked child. */
static bool stopped, has_dropped;
static uint64_t nr_deliveries;

/* CUPTI counts what it drops for lack of a buffer. */
static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
	PL_KEEP_ERRNO;

	*buffer = aligned_alloc(ACTIVITY_RECORD_ALIGNMENT, BUFFER_SIZE);
	*size = *buffer ? BUFFER_SIZE : 0;
	*most_records = 0;
}

/*
 * Gives what turns CUPTI's time into ours. CUPTI could be given our clock, but never its own back,
 * which a later client may rely on. The offset changes only when a measurement contradicts it, so
 * that work in different buffers keeps its order.
 */
static uint64_t clock_offset(void)
{
	static uint64_t known;
	uint64_t offset = 0, doubt = UINT64_MAX, theirs;

	for (int i = 0; i < CLOCK_TRIES; i++) {
		uint64_t before = pl_now_ns();
		CUptiResult result = pl_cupti.GetTimestamp(&theirs);
		uint64_t after = pl_now_ns();

		if (result == CUPTI_SUCCESS && after - before < doubt) {
			doubt = after - before;
			offset = after - theirs;
		}
	}
	/*
	 * A measured offset is too high by up to `doubt`. So the known one stands if it is at most
	 * that much lower, or at most 1 us higher. If it is higher still, the unsigned sum wraps.
	 */
	if (offset - READ_ONCE(known) + NS_PER_US > doubt + NS_PER_US && doubt != UINT64_MAX)
		WRITE_ONCE(known, offset);
	return READ_ONCE(known);
}

/* All of the records have these fields, at different places. */
#define COMMON_FIELDS(record)                                                   \
	.backend = PL_CUDA, .device = pl_cuda_device_known((record)->deviceId), \
	.queue = pl_cuda_queue((record)->contextId, (record)->streamId),        \
	.start_ns = (record)->start, .end_ns = (record)->end

static uint32_t read_kernel(const struct pl_kernel_activity *kernel, struct pl_pending_work *work)
{
	work->row = (struct pl_dispatch){
		COMMON_FIELDS(kernel),
		.name = kernel->name ? pl_launch_text(kernel->name) : 0,
		.grid = { (uint64_t)kernel->gridX * kernel->blockX,
			  (uint64_t)kernel->gridY * kernel->blockY,
			  (uint64_t)kernel->gridZ * kernel->blockZ },
		.group = { kernel->blockX, kernel->blockY, kernel->blockZ },
		.local_bytes = kernel->staticSharedMemory + kernel->dynamicSharedMemory,
		.has_resources = true,
		.resources = { kernel->registersPerThread, PL_UNKNOWN_SIZE, PL_UNKNOWN_SIZE,
			       kernel->localMemoryPerThread },
	};
	return kernel->correlationId;
}

static enum pl_work_kind direction_of(const struct pl_copy_activity *copy)
{
	switch (copy->copyKind) {
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
		return PL_WORK_TO_DEVICE;
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
		return PL_WORK_TO_HOST;
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN:
		return PL_NR_WORK_KINDS;
	default:
		return PL_WORK_ON_DEVICE;
	}
}

/* A copy into pageable memory has ended when its call returns, even if that is named Async. */
static uint32_t read_copy(const struct pl_copy_activity *copy, struct pl_pending_work *work)
{
	work->row = (struct pl_dispatch){ COMMON_FIELDS(copy), .kind = direction_of(copy),
					  .bytes = copy->bytes };
	work->has_blocked = copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE && !copy->graphId;
	return copy->correlationId;
}

static uint32_t read_peer_copy(const struct pl_peer_activity *copy, struct pl_pending_work *work)
{
	work->row = (struct pl_dispatch){ COMMON_FIELDS(copy), .kind = PL_WORK_ON_DEVICE,
					  .bytes = copy->bytes };
	return copy->correlationId;
}

static uint32_t read_fill(const struct pl_fill_activity *fill, struct pl_pending_work *work)
{
	work->row = (struct pl_dispatch){ COMMON_FIELDS(fill), .kind = PL_WORK_FILL,
					  .bytes = fill->bytes };
	return fill->correlationId;
}

/* Gives the record's correlation id. One that is of no interest leaves `work` as it is. */
static uint32_t read_record(const CUpti_Activity *record, struct pl_pending_work *work)
{
	switch (record->kind) {
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
	case CUPTI_ACTIVITY_KIND_KERNEL:
		return read_kernel((const struct pl_kernel_activity *)record, work);
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		return read_copy((const struct pl_copy_activity *)record, work);
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		return read_peer_copy((const struct pl_peer_activity *)record, work);
	case CUPTI_ACTIVITY_KIND_MEMSET:
		return read_fill((const struct pl_fill_activity *)record, work);
	default:
		return 0;
	}
}

static void take_record(const CUpti_Activity *record, uint64_t offset)
{
	struct pl_pending_work work = { .row.kind = PL_NR_WORK_KINDS };
	uint32_t id = read_record(record, &work);
	/* Work that a forced flush finds unfinished has zeros. */
	bool timed = work.row.start_ns && work.row.end_ns >= work.row.start_ns;

	if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY && work.row.kind == PL_NR_WORK_KINDS)
		pl_pending_stayed_on_host(id);
	if (work.row.kind == PL_NR_WORK_KINDS || (!timed && READ_ONCE(stopped)))
		return;
	work.row.start_ns = timed ? work.row.start_ns + offset : 0;
	work.row.end_ns = timed ? work.row.end_ns + offset : 0;
	pl_pending_ran(id, &work);
}

static void count_dropped(CUcontext context, uint32_t stream)
{
	size_t dropped = 0;

	if (pl_cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) != CUPTI_SUCCESS ||
	    !dropped)
		return;
	WRITE_ONCE(has_dropped, true);
	pl_launches_dropped(dropped);
	pl_launches_note(
		"CUPTI dropped records: such a kernel is shown as untimed, and such a node of a graph or copy may be missing.");
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
				 size_t used)
{
	PL_KEEP_ERRNO;
	CUpti_Activity *record = NULL;

	if (getpid() != owner)
		return;

	uint64_t offset = clock_offset();

	while (used && pl_cupti.ActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
		take_record(record, offset);
	free(buffer);
	__atomic_fetch_add(&nr_deliveries, 1, __ATOMIC_RELAXED);
	count_dropped(context, stream);
}

uint64_t pl_activity_deliveries(void)
{
	return READ_ONCE(nr_deliveries);
}

bool pl_activity_has_dropped(void)
{
	return READ_ONCE(has_dropped);
}

bool pl_activity_flush(bool forced)
{
	if (pl_cupti.ActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0) !=
	    CUPTI_SUCCESS)
		return false;
	if (forced)
		count_dropped(NULL, 0);
	return true;
}

bool pl_activity_start(bool counting)
{
	owner = getpid();
	/* Tracing kernels that overlap adds code to them, which the counters would count. */
	if (counting) {
		kinds[0] = CUPTI_ACTIVITY_KIND_KERNEL;
		pl_pending_expect_replays();
	}
	if (!PL_CUPTI(ActivityRegisterCallbacks, lend_buffer, take_buffer) ||
	    !PL_CUPTI(ActivityEnable, kinds[0]))
		return false;
	for (size_t i = 1; i < ARRAY_SIZE(kinds); i++)
		if (!PL_CUPTI(ActivityEnable, kinds[i]))
			pl_launches_notef("Some CUDA copies are missing: %s.", pl_cuda_trouble());
	return true;
}

void pl_activity_stop(void)
{
	WRITE_ONCE(stopped, true);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		pl_cupti.ActivityDisable(kinds[i]);
	pl_activity_flush(true);
}
