/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Options, threads and the library's requests. */
#include "exact/tool.h"

#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>

#include "exact/launcher/launcher.h"
#include "exact/log.h"
#include "exact/others.h"
#include "exact/records.h"

/* Valgrind's core has these, and its interface for tools does not. */
extern void VG_(discard_translations)(Addr start, ULong range, const HChar *who);
extern VexControl vex_control;

/* The optimiser drops a load or a sum whose result is not used, although the CPU does it. */
#define NEEDS_PLAIN_IR (BIT(PL_EXACT_LOADS) | BITS(PL_EXACT_FP_INSTRUCTIONS, PL_EXACT_BYTES_LOADED))

uint64_t live_counts[PL_NR_EXACT];
unsigned int enabled_counters, tallied_counters;

static const HChar *channel_address = "";

static struct thread {
	struct pl_exact_thread *record; /* It is NULL until the thread first runs. */
	struct player player;
	struct birth birth;
	struct birth fork; /* of the child that it is making */
} * threads;

static void translate_anew(void)
{
	VG_(discard_translations)(0x1000, ~0xfffULL, "perfloom");
}

static void enable(unsigned int counters)
{
	enabled_counters |= counters;
	if (enabled_counters & NEEDS_PLAIN_IR)
		VG_(clo_vex_control).iropt_level = vex_control.iropt_level = 0;
	if (enabled_counters & NEEDS_ALL_LOADS)
		VG_(clo_vex_control).iropt_register_updates_default = VG_(clo_px_file_backed) =
			VexRegUpdAllregsAtEachInsn;
}

/* Gives whether any of the counters was not being counted. */
static Bool enable_late(unsigned int counters)
{
	if (!(counters & ~enabled_counters))
		return False;
	enable(counters);
	translate_anew();
	return True;
}

/* The counters that the sets of other processes have asked for. */
static unsigned int wishes(void)
{
	return __atomic_load_n(&channel_header->exact_wishes, __ATOMIC_SEQ_CST) &
	       BITS(0, PL_NR_EXACT - 1);
}

static void on_start(ThreadId id, ULong blocks)
{
	struct thread *thread = &threads[id];

	player = &thread->player;
	if (!thread->record) {
		thread->record = add_thread_record(thread->birth);
		change_owner(&player->stack,
			     owner_for(thread->record, player->totals.owner.region));
	}
	if (!player->caches && (enabled_counters & CACHE_COUNTERS))
		player->caches = create_caches();
	if (!player->predictor && (enabled_counters & PREDICTOR_COUNTERS))
		player->predictor = VG_(calloc)("perfloom.predictor", 1, sizeof(struct predictor));
	settle_signal(&player->stack, VG_(get_SP)(id));
	VG_(memcpy)(live_counts, thread->record->counts, sizeof(live_counts));
	thread->record->running = True;
}

static void on_stop(ThreadId id, ULong blocks)
{
	struct thread *thread = &threads[id];

	replay();
	publish_totals(&player->totals);
	if (!player->pauses)
		VG_(memcpy)(thread->record->counts, live_counts, sizeof(live_counts));
	thread->record->nr_gaps += enable_late(wishes());
	__atomic_store_n(&thread->record->nr_stores, thread->record->nr_stores + 1,
			 __ATOMIC_RELEASE);
	__atomic_store_n(&thread->record->running, False, __ATOMIC_RELEASE);
}

/* A thread that has waited while a set was opened on it has to count from its next instruction. */
static void after_system_call(ThreadId id, UInt number, UWord *arguments, UInt count, SysRes result)
{
	enable_late(wishes());
}

static void on_create(ThreadId parent, ThreadId id)
{
	struct player *old = &threads[id].player;

	/* A thread that has had this id has ended, or has stayed behind in a fork. */
	destroy_caches(old->caches);
	VG_(free)(old->predictor);
	free_call_stack(&old->stack);
	pl_vec_free(&old->totals.changed);
	threads[id] = (struct thread){ 0 };
	if (parent != VG_INVALID_THREADID)
		threads[id].birth = (struct birth){ VG_(gettid)(), now_ns() };
	start_call_stack(&threads[id].player.stack, &threads[id].player.totals);
}

/* A fault is delivered before its thread has stopped, so the log may not be empty. */
static void on_signal(ThreadId id, Int signal, Bool on_alternate_stack)
{
	struct call_stack *stack = &threads[id].player.stack;

	replay();
	settle_signal(stack, VG_(get_SP)(id));
	follow_signal(stack, VG_(get_IP)(id), VG_(get_SP)(id),
		      on_alternate_stack ? VG_(thread_get_altstack_min)(id) : 0);
}

static void on_signal_return(ThreadId id, Int signal)
{
	follow_signal_return(&threads[id].player.stack);
}

static void on_map(Addr start, SizeT size, Bool reads, Bool writes, Bool executes, ULong unused)
{
	if (executes)
		forget_mapped_files();
}

static void before_fork(ThreadId id)
{
	threads[id].fork = (struct birth){ VG_(gettid)(), now_ns() };
}

static void on_fork(ThreadId id)
{
	records_start(channel_address);
	threads[id].record = NULL;
	threads[id].birth = threads[id].fork;
	enable_late(wishes());
	if (!tallied_counters)
		return;
	forget_code_records();
	forget_call_records(&threads[id].player.stack);
	forget_owners();
	forget_tallies();
	forget_totals(&threads[id].player.totals);
	/* The pieces of the translated blocks hold the ids of the parent's records. */
	translate_anew();
}

/* Valgrind stops a thread for its request, so the thread's record is up to date. */
static Bool on_request(ThreadId id, UWord *words, UWord *result)
{
	struct thread *thread = &threads[id];

	switch (words[0]) {
	case PL_EXACT_HELLO:
		break;
	case PL_EXACT_ENABLE:
		enable_late((unsigned int)words[1]);
		break;
	case PL_EXACT_READ:
		VG_(memcpy)((void *)words[1], thread->record->counts, sizeof(live_counts));
		break;
	case PL_EXACT_PAUSE:
		thread->player.pauses++;
		break;
	case PL_EXACT_RESUME:
		thread->player.pauses -= thread->player.pauses > 0;
		break;
	case PL_EXACT_GEOMETRY:
		*(struct pl_cache_geometry *)words[1] = cache_geometry;
		break;
	case PL_EXACT_REGION:
		change_owner(&thread->player.stack, owner_for(thread->record, words[1]));
		break;
	case PL_EXACT_FOLLOW_OTHERS:
		*result = follow_others((struct pl_exact_others *)words[1], channel_address);
		return True;
	case PL_EXACT_READ_OTHERS:
		*result = read_others((struct pl_exact_sum *)words[1]);
		return True;
	default:
		return False;
	}
	*result = 1;
	return True;
}

/* The size of a line, and then the sets and the ways of each cache, with commas between. */
static void take_geometry(const HChar *text)
{
	HChar *end;

	cache_geometry.line_size = (uint32_t)VG_(strtoull10)(text, &end);
	for (int i = 0; i < PL_NR_CACHES; i++) {
		cache_geometry.caches[i].sets = (uint32_t)VG_(strtoull10)(end + !!*end, &end);
		cache_geometry.caches[i].ways = (uint32_t)VG_(strtoull10)(end + !!*end, &end);
	}
}

static Bool take_option(const HChar *argument)
{
	const HChar *value;

	if ((value = value_of(argument, "--counters=")))
		enabled_counters = (unsigned int)VG_(strtoull10)(value, NULL);
	else if ((value = value_of(argument, "--channel=")))
		channel_address = value;
	else if ((value = value_of(argument, "--caches=")))
		take_geometry(value);
	else if ((value = value_of(argument, "--tallies=")))
		most_tallies = VG_(strtoull10)(value, NULL);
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
	if (most_tallies) {
		tallied_counters = enabled_counters;
		choose_columns();
		VG_(track_new_mem_mmap)(on_map);
		VG_(track_pre_deliver_signal)(on_signal);
		VG_(track_post_deliver_signal)(on_signal_return);
	}
	threads = VG_(calloc)("perfloom.threads", VG_N_THREADS, sizeof(*threads));
	records_start(channel_address);
	enable(wishes());
}

static void at_exit(Int status)
{
}

static void before_options(void)
{
	cache_geometry = PL_DEFAULT_CACHES;
	VG_(details_name)("perfloom");
	VG_(details_description)("exact event counts");
	VG_(details_copyright_author)("Copyright the perfloom authors. GPL-2.0-or-later.");
	VG_(details_bug_reports_to)("perfloom's maintainers");
	VG_(details_avg_translation_sizeB)(200);
	launcher_register(after_system_call);
	VG_(basic_tool_funcs)(after_options, instrument, at_exit);
	VG_(needs_command_line_options)(take_option, print_usage, print_usage);
	VG_(needs_client_requests)(on_request);
	VG_(track_start_client_code)(on_start);
	VG_(track_stop_client_code)(on_stop);
	VG_(track_pre_thread_ll_create)(on_create);
	VG_(atfork)(before_fork, NULL, on_fork);
}

VG_DETERMINE_INTERFACE_VERSION(before_options)
