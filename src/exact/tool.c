/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Options, threads and the library's requests. */
#include "exact/tool.h"

#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>

/* Valgrind's core has these, and its interface for tools does not. */
extern void VG_(discard_translations)(Addr start, ULong range, const HChar *who);
extern VexControl vex_control;

/* The optimiser drops a load or a sum whose result is not used, although the CPU does it. */
#define NEEDS_PLAIN_IR                                                                \
	(BIT(PL_EXACT_LOADS) | BIT(PL_EXACT_FP_INSTRUCTIONS) | BIT(PL_EXACT_SINGLE) | \
	 BIT(PL_EXACT_DOUBLE))

uint64_t live_counts[PL_NR_EXACT];
unsigned int enabled_counters;
Bool counts_blocks;

static const HChar *channel_address = "";

static struct thread {
	struct pl_exact_thread *record; /* It is NULL until the thread first runs. */
	unsigned int pauses;
} * threads;

static void on_start(ThreadId id, ULong blocks)
{
	struct thread *thread = &threads[id];

	if (!thread->record)
		thread->record = new_thread_record();
	VG_(memcpy)(live_counts, thread->record->counts, sizeof(live_counts));
	thread->record->running = True;
}

static void on_stop(ThreadId id, ULong blocks)
{
	struct thread *thread = &threads[id];

	if (!thread->pauses)
		VG_(memcpy)(thread->record->counts, live_counts, sizeof(live_counts));
	thread->record->running = False;
}

static void on_create(ThreadId parent, ThreadId id)
{
	threads[id] = (struct thread){ 0 };
}

static void translate_anew(void)
{
	VG_(discard_translations)(0x1000, ~0xfffULL, "perfloom");
}

static void on_fork(ThreadId id)
{
	records_start(channel_address);
	threads[id].record = NULL;
	/* The translated blocks hold the addresses of the parent's records. */
	if (counts_blocks)
		translate_anew();
}

static void enable(unsigned int counters)
{
	enabled_counters |= counters;
	if (enabled_counters & NEEDS_PLAIN_IR)
		VG_(clo_vex_control).iropt_level = vex_control.iropt_level = 0;
}

/* Valgrind stops a thread for its request, so the thread's record is up to date. */
static Bool on_request(ThreadId id, UWord *words, UWord *result)
{
	struct thread *thread = &threads[id];

	switch (words[0]) {
	case PL_EXACT_HELLO:
		break;
	case PL_EXACT_ENABLE:
		if (words[1] & ~enabled_counters) {
			enable((unsigned int)words[1]);
			translate_anew();
		}
		break;
	case PL_EXACT_READ:
		VG_(memcpy)((void *)words[1], thread->record->counts, sizeof(live_counts));
		break;
	case PL_EXACT_PAUSE:
		thread->pauses++;
		break;
	case PL_EXACT_RESUME:
		thread->pauses -= thread->pauses > 0;
		break;
	default:
		return False;
	}
	*result = 1;
	return True;
}

static const HChar *value_of(const HChar *argument, const HChar *name)
{
	return VG_(strncmp)(argument, name, VG_(strlen)(name)) == 0 ? argument + VG_(strlen)(name) :
								      NULL;
}

static Bool take_option(const HChar *argument)
{
	const HChar *value;

	if ((value = value_of(argument, "--counters=")))
		enabled_counters = (unsigned int)VG_(strtoull10)(value, NULL);
	else if ((value = value_of(argument, "--channel=")))
		channel_address = value;
	else if ((value = value_of(argument, "--blocks=")))
		counts_blocks = *value == 'y';
	return value != NULL;
}

static void print_usage(void)
{
	VG_(printf)("    This tool is run by 'perfloom stat --exact'.\n");
}

static void after_options(void)
{
	/* Both would have a block hold instructions that may not run, or run more than once. */
	VG_(clo_vex_control).guest_chase = False;
	VG_(clo_vex_control).iropt_unroll_thresh = 0;
	enable(0);
	threads = VG_(calloc)("perfloom.threads", VG_N_THREADS, sizeof(*threads));
	records_start(channel_address);
}

static void at_exit(Int status)
{
}

static void before_options(void)
{
	VG_(details_name)("perfloom");
	VG_(details_description)("exact event counts");
	VG_(details_copyright_author)("Copyright the perfloom authors. GPL-2.0-or-later.");
	VG_(details_bug_reports_to)("perfloom's maintainers");
	VG_(details_avg_translation_sizeB)(200);
	VG_(basic_tool_funcs)(after_options, instrument, at_exit);
	VG_(needs_command_line_options)(take_option, print_usage, print_usage);
	VG_(needs_client_requests)(on_request);
	VG_(track_start_client_code)(on_start);
	VG_(track_stop_client_code)(on_stop);
	VG_(track_pre_thread_ll_create)(on_create);
	VG_(atfork)(NULL, NULL, on_fork);
}

VG_DETERMINE_INTERFACE_VERSION(before_options)
