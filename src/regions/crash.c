/* Setting up the dump at a crash. */
#include <sys/mman.h>

#include "base/error.h"
#include "regions/dump.h"
#include "regions/tracer.h"

/* The earlier handler runs on it too. Only the pages that are used take up memory. */
#define SIGNAL_STACK_SIZE (256 << 10)

void *pl_signal_stack_make(void)
{
	stack_t stack;

	if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
		return NULL;
	stack = (stack_t){ .ss_size = SIGNAL_STACK_SIZE };
	stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (stack.ss_sp == MAP_FAILED)
		return NULL;
	mprotect(stack.ss_sp, (size_t)getpagesize(), PROT_NONE);
	sigaltstack(&stack, NULL);
	return stack.ss_sp;
}

void pl_signal_stack_free(void *memory)
{
	stack_t stack;

	if (!memory || sigaltstack(NULL, &stack) != 0)
		return;
	if (stack.ss_sp != memory || sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL) == 0)
		munmap(memory, SIGNAL_STACK_SIZE);
}

static int install(int signal)
{
	struct sigaction *earlier = &pl_before_crash_handler[signal];

	if (sigaction(signal, NULL, earlier) != 0)
		return pl_fail_errno("cannot handle signal %d", signal);

	struct sigaction ours = {
		.sa_sigaction = pl_handle_crash,
		.sa_mask = earlier->sa_mask,
		.sa_flags =
			SA_SIGINFO | SA_ONSTACK | (earlier->sa_flags & (SA_NODEFER | SA_RESTART)),
	};

	/* If nobody reads stderr, the crash must not turn into a broken pipe. */
	sigaddset(&ours.sa_mask, SIGPIPE);
	return sigaction(signal, &ours, NULL) == 0 ?
		       0 :
		       pl_fail_errno("cannot handle signal %d", signal);
}

static int install_all(void)
{
	static const int signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
	PL_GUARD(PL_LOCK_REGIONS);
	int err = 0;

	if (pl_regions.dumps_on_crash)
		return 0;
	WRITE_ONCE(pl_regions.dumps_on_crash, true);
	for (size_t i = 0; !err && i < ARRAY_SIZE(signals); i++)
		err = install(signals[i]);
	/* Only a thread itself can get a signal stack, so each does at its next mark. */
	pl_list_for_each(struct pl_tracer, tracer, pl_own_image() ? pl_regions.live : NULL) {
		WRITE_ONCE(tracer->needs_review, true);
		WRITE_ONCE(tracer->fast_generation, PL_NOT_FAST);
	}
	return err;
}

int perfloom_dump_on_crash(void)
{
	PL_KEEP_ERRNO;
	int err = install_all();

	return err || pl_tracer_get() ? err : pl_fail_memory();
}
