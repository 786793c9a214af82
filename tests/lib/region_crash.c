/* The dump at a fatal signal. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "support/regions.h"

static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
static pthread_barrier_t turn;
static int chosen;

/*
 * Gives the wait status of a child that has run `crash`, and checks that its stderr has `expected`.
 */
static int run_to_death(void (*crash)(void), const char *expected)
{
	int log = memfd_create("stderr", 0), status;
	pid_t child = fork();

	if (child == 0) {
		dup2(log, STDERR_FILENO);
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
			signal(fatal[i], SIG_DFL);
		pthread_barrier_init(&turn, NULL, 2);
		crash();
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);

	pl_autofree char *text = contents_of(log);

	assert_has(text, expected);
	return status;
}

static void *stand_by(void *unused)
{
	perfloom_region_begin("bystander");
	pthread_barrier_wait(&turn);
	for (;;)
		pause();
	return NULL;
}

static void raise_chosen(void)
{
	perfloom_dump_on_crash();
	perfloom_dump_on_crash();
	start_thread(stand_by, NULL);
	pthread_barrier_wait(&turn);
	raise(chosen);
}

static void each_fatal_signal_dumps_all_threads_and_still_kills(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		chosen = fatal[i];
		assert_int_equal(run_to_death(raise_chosen, "#0 bystander") & 0x7f, chosen);
	}
}

static void abort_into_a_closed_pipe(void)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	close(ends[0]);
	dup2(ends[1], STDERR_FILENO);
	perfloom_dump_on_crash();
	abort();
}

static void a_closed_stderr_does_not_change_the_signal(void)
{
	assert_int_equal(run_to_death(abort_into_a_closed_pipe, "") & 0x7f, SIGABRT);
}

static char *volatile forbidden;

static void earlier_handler(int signal, siginfo_t *info, void *context)
{
	_exit(info->si_addr == forbidden ? 42 : 1);
}

static void fault_with_a_handler(void)
{
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_sigaction = earlier_handler, .sa_flags = SA_SIGINFO },
		  NULL);
	perfloom_dump_on_crash();
	perfloom_region_begin("faulty");
	forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*(volatile char *)forbidden = 1;
}

static void the_earlier_handler_gets_the_fault_afterwards(void)
{
	assert_int_equal(run_to_death(fault_with_a_handler, "#0 faulty"), 42 << 8);
}

static PL_NOINLINE int recurse(int depth)
{
	volatile char frame[1024];

	frame[depth % 1024] = 1;
	return depth < INT32_MAX ? recurse(depth + 1) + frame[depth % 1024] : 0;
}

/* Its first mark comes before the request for dumps, and its second after. */
static void *overflow_stack(void *unused)
{
	for (int i = 0; i < 2; i++) {
		perfloom_region_begin("recursion");
		perfloom_region_end(NULL);
	}
	pthread_barrier_wait(&turn);
	pthread_barrier_wait(&turn);
	perfloom_region_begin("recursion");
	return (void *)(intptr_t)recurse(0);
}

static void overflow_in_a_thread(void)
{
	pthread_t thread = start_thread(overflow_stack, NULL);

	pthread_barrier_wait(&turn);
	perfloom_dump_on_crash();
	pthread_barrier_wait(&turn);
	join_thread(thread);
}

static void a_stack_overflow_is_dumped(void)
{
	assert_int_equal(run_to_death(overflow_in_a_thread, "#0 recursion") & 0x7f, SIGSEGV);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_fatal_signal_dumps_all_threads_and_still_kills),
		TEST(the_earlier_handler_gets_the_fault_afterwards),
		TEST(a_stack_overflow_is_dumped),
		TEST(a_closed_stderr_does_not_change_the_signal),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}
