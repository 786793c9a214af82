/*
 * shares CASE: work whose split is known, or that lasts past a checkpoint. run_region() prints its
 * name, the Unix times of its begin and end, and the CPU time of each function that it has called,
 * all in nanoseconds.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <perfloom.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "work.h"

#define MS 1000000
#define ROUNDS 2

struct step {
	const char *name;
	void (*function)(void);
	int ms; /* in each round */
	uint64_t used_ns;
};

#define STEP(function, ms)              \
	{                               \
#function, function, ms \
	}

static char buffer[1 << 18];
static int zeros, noise;

static inline __attribute__((always_inline)) void spin(int count)
{
	for (int i = 0; i < count; i++)
		__asm__ volatile("");
}

static FRAME void add(void)
{
	spin(1000000);
}

static FRAME void multiply(void)
{
	spin(1000001);
}

static FRAME void read_zeros(void)
{
	for (int i = 0; i < 50; i++)
		CHECK(read(zeros, buffer, sizeof(buffer)) > 0);
}

static FRAME void read_noise(void)
{
	CHECK(read(noise, buffer, sizeof(buffer)) > 0);
}

static FRAME void fault(void)
{
	touch_pages(500);
	__asm__ volatile(""); /* Else munmap() would be a tail call, and have no caller here. */
}

static void run_region(const char *name, struct step *steps)
{
	uint64_t begin = clock_ns(CLOCK_REALTIME), now = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	perfloom_region_begin(name);
	for (int round = 0; round < ROUNDS; round++) {
		for (struct step *step = steps; step->name; step++) {
			uint64_t start = now;

			/* The CPU clock is read seldom, since that is a system call too. */
			for (uint64_t end = start + (uint64_t)step->ms * MS; now < end;) {
				uint64_t until = clock_ns(CLOCK_MONOTONIC) + end - now;

				while (clock_ns(CLOCK_MONOTONIC) < until)
					step->function();
				now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
			}
			step->used_ns += now - start;
		}
	}
	perfloom_region_end(name);
	printf("%s %" PRIu64 " %" PRIu64, name, begin, clock_ns(CLOCK_REALTIME));
	for (const struct step *step = steps; step->name; step++)
		printf(" %s %" PRIu64, step->name, step->used_ns);
	putchar('\n');
}

static void phases(void)
{
	run_region("load", (struct step[]){ STEP(read_noise, 525), STEP(add, 225), { 0 } });
	run_region("solve",
		   (struct step[]){ STEP(add, 150), STEP(multiply, 375), STEP(fault, 225), { 0 } });
}

static void two_readers(void)
{
	run_region("load",
		   (struct step[]){
			   STEP(read_noise, 450), STEP(add, 150), STEP(read_zeros, 150), { 0 } });
}

/* A longer turn of the loop was spent off the CPU, in an interrupt, or in the hypervisor. */
#define LONGEST_TURN_NS (MS / 10)

/* The wall clock at the last turn, and the time that the halves follow. */
static uint64_t turn_ns, loop_ns;
static int task_clock;

static void follow_task_clock(void)
{
	CHECK(read(task_clock, &loop_ns, sizeof(loop_ns)) == sizeof(loop_ns));
	turn_ns = clock_ns(CLOCK_MONOTONIC);
}

/*
 * The halves follow the wall clock, so that the loop keeps its period whatever briefly interrupts
 * it. After a long turn they take their time from the sampler's clock, which stops in a wait for
 * the CPU but not in an interrupt. Otherwise each such turn would shift the samples by chance.
 * They add up time, not turns, since two copies of one loop need not run equally fast.
 */
#define HALF(name, index)                                         \
	static FRAME void name(uint64_t *used_ns)                 \
	{                                                         \
		while (loop_ns / (MS / 2) % 2 == (index)) {       \
			uint64_t before = turn_ns;                \
                                                                  \
			spin(200);                                \
			turn_ns = clock_ns(CLOCK_MONOTONIC);      \
			if (turn_ns - before < LONGEST_TURN_NS) { \
				*used_ns += turn_ns - before;     \
				loop_ns += turn_ns - before;      \
			} else {                                  \
				follow_task_clock();              \
			}                                         \
		}                                                 \
	}

HALF(first_half, 0)
HALF(second_half, 1)

/* Prints the share of the first half. */
static void periodic(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.exclude_kernel = 1 };
	uint64_t first = 0, second = 0;

	task_clock = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	CHECK(task_clock >= 0);
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < 1000 * (uint64_t)MS) {
		for (int i = 0; i < 50; i++) {
			first_half(&first);
			second_half(&second);
		}
	}
	printf("%f\n", (double)first / (double)(first + second));
}

/* Takes about 2% of its CPU in brief turns, at random moments, until it is killed. */
static void preempt(void)
{
	for (unsigned seed = 1;;) {
		usleep(1000 + rand_r(&seed) % 2000);

		uint64_t end = clock_ns(CLOCK_MONOTONIC) + MS / 30;

		while (clock_ns(CLOCK_MONOTONIC) < end)
			;
	}
}

static FRAME void *live_briefly(void *unused)
{
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < MS / 4)
		spin(2000);
	return NULL;
}

static void short_threads(void)
{
	pthread_t thread;

	burn_ms(200);
	for (int i = 0; i < 800; i++)
		CHECK(pthread_create(&thread, NULL, live_briefly, NULL) == 0 &&
		      pthread_join(thread, NULL) == 0);
}

static pthread_barrier_t start;

static void *work_in_crowd(void *unused)
{
	pthread_barrier_wait(&start);
	burn_ms(8);
	return NULL;
}

static void crowd(void)
{
	pthread_t threads[256];

	pthread_barrier_init(&start, NULL, 256);
	for (int i = 0; i < 256; i++)
		CHECK(pthread_create(&threads[i], NULL, work_in_crowd, NULL) == 0);
	for (int i = 0; i < 256; i++)
		pthread_join(threads[i], NULL);
}

/* Prints a line, and then calls the function until the input ends. */
static void repeat_until_told(void (*function)(void))
{
	dprintf(STDOUT_FILENO, "started %d\n", getpid());
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 2) == 0)
		function();
}

/* It takes no signal until then. */
static void deaf(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	repeat_until_told(add);
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	burn_ms(20);
}

/* A copy of add() runs as a JIT's code, and the end of its name comes only at the end. */
static void jit(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	CHECK(code != MAP_FAILED);
	memcpy(code, (const void *)add, 256);
	__builtin___clear_cache(code, code + 256);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	int map = creat(path, 0644);

	dprintf(map, "%" PRIxPTR " 100 a_whole", (uintptr_t)code);
	repeat_until_told((void (*)(void))code);
	dprintf(map, "_name\n");
}

static void *mark_often(void *unused)
{
	for (int i = 0; i < 8000; i++) {
		PERFLOOM_SCOPE("brief");
		spin(4000);
	}
	return NULL;
}

/* Each thread in turn logs over 100 KB of marks. */
static void marking_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 40; i++)
		CHECK(pthread_create(&thread, NULL, mark_often, NULL) == 0 &&
		      pthread_join(thread, NULL) == 0);
	repeat_until_told(add);
}

/* Works a little in each step, and prints a line before the first. It ends only by a signal. */
static void endless(void)
{
	PERFLOOM_SCOPE("job");

	CHECK(write(STDOUT_FILENO, "started\n", 8) == 8);
	for (;;) {
		PERFLOOM_SCOPE("step");

		burn_ms(5);
		usleep(100000);
	}
}

int main(int argc, char **argv)
{
	static const struct step cases[] = {
		STEP(phases, 0),
		STEP(two_readers, 0),
		STEP(periodic, 0),
		STEP(preempt, 0),
		STEP(short_threads, 0),
		STEP(crowd, 0),
		STEP(endless, 0),
		STEP(deaf, 0),
		STEP(jit, 0),
		STEP(marking_threads, 0),
		{ 0 },
	};
	const struct step *chosen = cases;

	while (argc == 2 && chosen->name && strcmp(chosen->name, argv[1]) != 0)
		chosen++;
	CHECK(argc == 2 && chosen->name);
	zeros = open("/dev/zero", O_RDONLY);
	noise = open("/dev/urandom", O_RDONLY);
	chosen->function();
	return 0;
}
