/* Finding sched_yield() on the stacks of processes that share their code, as MPI ranks do. */
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "support/harness.h"
#include "unwind/arch.h"
#include "unwind/memory.h"
#include "unwind/unwind.h"

#define RANKS 4
#define ROUNDS 300
#define ROUNDS_TO_LEARN 2

struct rank {
	pid_t pid;
	volatile bool yields;
	volatile uint64_t sp; /* 0 until the rank has made its call */
};

/* The loader binds the jump to sched_yield() only in a process that takes it. */
__attribute__((noinline)) static void progress(const struct rank *rank)
{
	if (rank->yields)
		sched_yield();
}

/* It calls nothing more, so that the return address of progress() stays on the stack. */
__attribute__((noinline)) static void run_rank(struct rank *rank)
{
	progress(rank);
	for (;;)
		rank->sp = (uint64_t)__builtin_frame_address(0);
}

static void start_rank(struct rank *rank, bool yields)
{
	rank->yields = yields;

	pid_t pid = fork();

	assert_true(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		run_rank(rank);
	}
	rank->pid = pid;
	while (!rank->sp)
		usleep(1000);
	kill(pid, SIGSTOP);
	assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
}

static bool is_found_yielding(struct pl_unwinder *unwinder, const struct rank *rank)
{
	static char bytes[PL_MOST_STACK_BYTES];
	uint64_t page = (uint64_t)getpagesize(), start = (rank->sp / page - 1) * page;
	struct pl_memory_range got =
		pl_copy_stack(rank->pid, (struct pl_memory_range){ start, start + sizeof(bytes) },
			      rank->sp, bytes);

	assert_true(got.end > got.start);
	return pl_find_yield(unwinder, rank->pid,
			     &(struct pl_stack_copy){ bytes + (got.start - start), got.start,
						      got.end - got.start, .tid = rank->pid });
}

static void search_in_rounds(size_t straggler)
{
	struct rank *ranks = mmap(NULL, RANKS * sizeof(*ranks), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct pl_unwinder *unwinder;
	int nr_misses = 0;

	assert_true(ranks != MAP_FAILED);
	assert_ok(pl_unwinder_create(&unwinder, false));
	for (size_t i = 0; i < RANKS; i++) {
		start_rank(&ranks[i], i != straggler);
		pl_unwinder_read_maps(unwinder, ranks[i].pid);
	}
	for (int round = 0; round < ROUNDS; round++)
		for (size_t i = 0; i < RANKS; i++)
			nr_misses += !is_found_yielding(unwinder, &ranks[i]) && i != straggler &&
				     round >= ROUNDS_TO_LEARN;
	for (size_t i = 0; i < RANKS; i++) {
		kill(ranks[i].pid, SIGKILL);
		waitpid(ranks[i].pid, NULL, 0);
	}
	pl_unwinder_destroy(unwinder);
	assert_int_equal(nr_misses, 0);
}

static void a_rank_that_has_never_yielded_does_not_hide_the_others(void)
{
	if (pl_arch_has_link_register)
		skip_because("here a tail call leaves no return address on the stack");
	for (size_t straggler = 0; straggler < RANKS; straggler++)
		search_in_rounds(straggler);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(
		a_rank_that_has_never_yielded_does_not_hide_the_others) };

	return run_once(tests, ARRAY_SIZE(tests));
}
