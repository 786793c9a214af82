/* The open regions of this process, on request and at a crash. Async-signal-safe. */
#include "regions/dump.h"

#include "base/error.h"
#include "base/region_text.h"
#include "base/signals.h"
#include "channel/cursor.h"
#include "regions/tracer.h"

struct sigaction pl_before_crash_handler[NSIG];

/* A child of _Fork() has no records until its first mark, but has its parent's open regions. */
static void print_without_image(struct pl_printer *printer)
{
	const struct pl_tracer *tracer = pl_tracer;
	uint64_t index = 0;

	pl_print_process_heading(printer, (uint64_t)getpid(), "", "");
	if (!tracer->track || !tracer->current->up) {
		pl_print_text(printer, "  none\n");
		return;
	}
	pl_print_thread_heading(printer, (uint64_t)gettid(), "", false, tracer->unrecorded);
	for (const struct pl_node *node = tracer->current; node->up; node = node->up)
		pl_print_frame(printer, index++, node->name, node->length, PERFLOOM_UNKNOWN);
}

int perfloom_regions_dump(int fd)
{
	PL_KEEP_ERRNO;
	char buffer[1024];
	struct pl_printer printer = PL_PRINTER(buffer, fd);
	uint64_t image = pl_own_image();
	bool damaged = false;

	if (fd < 0)
		return pl_fail_literal(EBADF, "cannot write the open regions");
	if (image)
		pl_print_open_regions(&printer, pl_cursor_over(&pl_arena_extents, &damaged), image,
				      getpid());
	else
		print_without_image(&printer);

	int err = pl_print_flush(&printer);

	return err ? pl_fail_literal(-err, "cannot write the open regions") : 0;
}

/* Threads that crash together take turns. The wait is bounded, in case one of them hangs. */
static void dump_in_turn(int signal)
{
	static unsigned int taken_in; /* a generation */
	uint64_t deadline = pl_now_ns() + 2 * NS_PER_S;
	char buffer[96];
	struct pl_printer printer = PL_PRINTER(buffer, STDERR_FILENO);

	while (__atomic_exchange_n(&taken_in, pl_generation(), __ATOMIC_ACQUIRE) ==
		       pl_generation() &&
	       pl_now_ns() < deadline)
		sched_yield();
	pl_print_text(&printer, "perfloom: thread ");
	pl_print_number(&printer, (uint64_t)gettid());
	pl_print_text(&printer, " got SIG");
	pl_print_text(&printer, sigabbrev_np(signal));
	pl_print_char(&printer, '\n');
	pl_print_flush(&printer);
	if (perfloom_regions_dump(STDERR_FILENO) == -EPIPE)
		pl_take_pending(SIGPIPE, NULL);
	__atomic_store_n(&taken_in, 0, __ATOMIC_RELEASE);
}

void pl_handle_crash(int signal, siginfo_t *info, void *context)
{
	PL_KEEP_ERRNO;
	const struct sigaction *earlier = &pl_before_crash_handler[signal];
	bool is_fault = info->si_code > 0;

	if (earlier->sa_handler == SIG_IGN && !is_fault)
		return;
	dump_in_turn(signal);
	if (!pl_has_handler(earlier)) {
		/*
		 * It arrives as we return, so the core dump has the cause and the place of the
		 * fault.
		 */
		pl_restore_default(signal);
		if (!pl_signal_self(signal, info))
			raise(signal);
		return;
	}
	if (earlier->sa_flags & SA_RESETHAND)
		pl_restore_default(signal);
	pl_call_handler(earlier, signal, info, context);
}
