#include "agents/threads/signal_stack.h"

#include <signal.h>
#include <sys/mman.h>

#include "agents/next.h"
#include "agents/threads/sandbox.h"

PL_DECLARE_NEXT(sigaltstack);

/* The program's handlers run on it too. Only the pages that are used take up memory. */
#define STACK_SIZE (1 << 20)
#define GUARD_SIZE (64 << 10)

/* A thread with more signal stacks makes coroutines of them, and runs on none for long. */
#define MOST_SUBSTITUTES 16

/*
 * It is above SIGSTKSZ on any CPU. Runtimes that go by the address of their stack have larger ones.
 */
#define LARGEST_SMALL_STACK (48 << 10)

/* The kernel refuses a smaller one, and has to go on doing so. */
#define SMALLEST_STACK 2048

/*
 * It lies at the top of its stack. Each of the program's stacks has one of its own, for as long as
 * the thread lives, since some libraries make a coroutine of a handler's frame.
 */
struct pl_substitute {
	struct pl_substitute *next;
	void *program_stack;
	size_t program_size;
};

static char *map_stack(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
	char *memory = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	/* It does without the guard if that fails. mprotect() would be one more call to allow. */
	(void)!mmap(memory, GUARD_SIZE, PROT_NONE, flags | MAP_FIXED, -1, 0);
	return memory + GUARD_SIZE;
}

static char *stack_of(struct pl_substitute *substitute)
{
	return (char *)(substitute + 1) - STACK_SIZE;
}

static struct pl_substitute *find_or_add(struct pl_watched *thread, const stack_t *programs)
{
	struct pl_substitute *found = thread->substitutes;
	size_t count = 0;

	for (; found && (found->program_stack != programs->ss_sp ||
			 found->program_size != programs->ss_size);
	     count++)
		found = found->next;

	char *memory = found || count == MOST_SUBSTITUTES ? NULL : map_stack();

	if (!memory)
		return found;
	found = (struct pl_substitute *)(memory + STACK_SIZE) - 1;
	*found = (struct pl_substitute){ thread->substitutes, programs->ss_sp, programs->ss_size };
	return thread->substitutes = found;
}

static stack_t for_kernel(struct pl_watched *thread, stack_t programs)
{
	PL_KEEP_ERRNO;
	PL_WITH_LEAVE_FOR(PL_NEEDS_SIGNALS);

	if (!has_leave)
		return programs;
	if (programs.ss_flags & SS_DISABLE)
		return (stack_t){ thread->signal_stack, 0, STACK_SIZE };

	bool is_small =
		programs.ss_size >= SMALLEST_STACK && programs.ss_size <= LARGEST_SMALL_STACK;
	struct pl_substitute *substitute = is_small ? find_or_add(thread, &programs) : NULL;

	return substitute ? (stack_t){ stack_of(substitute), programs.ss_flags,
				       STACK_SIZE - sizeof(*substitute) } :
			    programs;
}

static stack_t for_program(const struct pl_watched *thread, stack_t kernels)
{
	if (kernels.ss_sp == thread->signal_stack)
		return (stack_t){ .ss_flags = SS_DISABLE };
	for (struct pl_substitute *each = thread->substitutes; each; each = each->next)
		if (kernels.ss_sp == stack_of(each))
			return (stack_t){ each->program_stack, kernels.ss_flags,
					  each->program_size };
	return kernels;
}

int sigaltstack(const stack_t *wanted, stack_t *earlier)
{
	struct pl_watched *thread = pl_watched;

	if (!thread || !thread->signal_stack)
		return PL_NEXT(sigaltstack)(wanted, earlier);

	stack_t given = wanted ? for_kernel(thread, *wanted) : (stack_t){ 0 };
	int result = PL_NEXT(sigaltstack)(wanted ? &given : NULL, earlier);

	if (result == 0 && earlier)
		*earlier = for_program(thread, *earlier);
	return result;
}

bool pl_signal_stack_start(struct pl_watched *thread)
{
	stack_t programs;

	thread->signal_stack = thread->signal_stack ?: map_stack();
	if (!thread->signal_stack || sigaltstack(NULL, &programs) != 0)
		return false;
	/* A child that was forked in a handler is on its signal stack, and keeps it. */
	return sigaltstack(&programs, NULL) == 0 || errno == EPERM;
}

bool pl_signal_stack_stop(struct pl_watched *thread)
{
	stack_t programs;

	if (!thread->signal_stack)
		return true;
	if (sigaltstack(NULL, &programs) != 0 || PL_NEXT(sigaltstack)(&programs, NULL) != 0)
		return false;
	/* Several are the stacks of coroutines, which other threads may go on with. */
	if (thread->substitutes && !thread->substitutes->next)
		munmap(stack_of(thread->substitutes) - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
	thread->substitutes = NULL;
	return true;
}
