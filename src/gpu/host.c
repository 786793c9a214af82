/* The records that the host's clock alone times: waits for a device, and pauses of the capture. */
#include "base/clock.h"
#include "base/fork.h"
#include "channel/writer.h"
#include "gpu/launches.h"
#include "gpu/stacks.h"

/* The program's last choice. A child of a fork has its parent's. */
static enum {
	UNSWITCHED,
	SWITCHED_ON,
	SWITCHED_OFF
} choice;

/* Under PL_LOCK_GPU_CAPTURE. */
static struct {
	struct pl_dispatch *record;
	unsigned int generation;
} open_pause;

static struct pl_dispatch *begin(enum pl_work_kind kind, enum pl_backend backend, uint64_t name)
{
	return pl_launch_begin(&(struct pl_dispatch){
		.kind = kind, .backend = backend, .name = name, .site = pl_bare_site() });
}

static void end(struct pl_dispatch *record)
{
	if (!record)
		return;
	record->start_ns = record->site.time_ns;
	record->end_ns = pl_now_ns();
	pl_launch_end(record, PL_DISPATCH_TIMED);
}

struct pl_dispatch *pl_gpu_wait_begin(enum pl_backend backend, uint64_t call)
{
	return pl_gpu_capture_is_on() ? begin(PL_WORK_WAIT, backend, call) : NULL;
}

void pl_gpu_wait_end(struct pl_dispatch *record)
{
	end(record);
}

static enum pl_gpu_capture capture_mode(void)
{
	const struct pl_channel_header *channel = pl_channel_attach();

	return channel ? READ_ONCE(channel->gpu_capture) : PL_GPU_CAPTURE_ALL;
}

bool pl_gpu_capture_is_on(void)
{
	int chosen = READ_ONCE(choice);

	return chosen == UNSWITCHED ? capture_mode() != PL_GPU_CAPTURE_STARTED :
				      chosen == SWITCHED_ON;
}

void pl_gpu_capture_switch(bool on)
{
	if (capture_mode() == PL_GPU_CAPTURE_ALL)
		return;

	PL_GUARD(PL_LOCK_GPU_CAPTURE);

	if (on == pl_gpu_capture_is_on())
		return;
	WRITE_ONCE(choice, on ? SWITCHED_ON : SWITCHED_OFF);
	if (on && open_pause.generation == pl_generation())
		end(open_pause.record);
	open_pause.record = on ? NULL : begin(PL_WORK_PAUSE, 0, 0);
	open_pause.generation = pl_generation();
}
