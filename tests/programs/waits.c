/*
 * waits WHAT MS [WHAT MS]...: waits in each way for about that long, in a function and a region of
 * that name. It prints how long each took by its own clocks: "WHAT WALL_NS CPU_NS".
 */
#include <errno.h>
#include <fcntl.h>
#include <perfloom.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "work.h"

/* After a last call, so that the caller keeps its frame. */
#define NO_TAIL_CALL() __asm__ volatile("")

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t barrier;
static volatile bool is_done;
static int ends[2], amount;

static pthread_t start(void *(*routine)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
	return thread;
}

static bool is_before(uint64_t start_ns)
{
	return clock_ns(CLOCK_MONOTONIC) < start_ns + (uint64_t)amount * 1000000;
}

static void *hold_lock(void *unused)
{
	pthread_mutex_lock(&locks[0]);
	pthread_barrier_wait(&barrier);
	usleep((useconds_t)amount * 1000);
	pthread_mutex_unlock(&locks[0]);
	return NULL;
}

static void *write_late(void *unused)
{
	usleep((useconds_t)amount * 1000);
	CHECK(write(ends[1], "", 1) == 1);
	return NULL;
}

FRAME static void in_sleep(void)
{
	CHECK(usleep((useconds_t)amount * 1000) == 0);
}

FRAME static void in_select(void)
{
	CHECK(select(0, NULL, NULL, NULL,
		     &(struct timeval){ amount / 1000, amount % 1000 * 1000L }) == 0);
}

FRAME static void in_mutex(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_detach(start(hold_lock, NULL));
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&locks[0]);
	CHECK(pthread_mutex_unlock(&locks[0]) == 0);
}

FRAME static void in_pipe(void)
{
	char byte;

	CHECK(pipe(ends) == 0);
	pthread_detach(start(write_late, NULL));
	CHECK(read(ends[0], &byte, 1) == 1);
}

FRAME static void in_join(void)
{
	CHECK(pipe(ends) == 0);
	CHECK(pthread_join(start(write_late, NULL), NULL) == 0);
}

FRAME static void in_disk(void)
{
	static char block[256 << 10];
	int fd = open("block", O_WRONLY | O_CREAT, 0600);

	for (uint64_t start_ns = clock_ns(CLOCK_MONOTONIC); is_before(start_ns);)
		CHECK(pwrite(fd, block, sizeof(block), 0) > 0 && fsync(fd) == 0);
	CHECK(close(fd) == 0 && unlink("block") == 0);
}

FRAME static void in_child(void)
{
	pid_t child = fork();

	if (!child)
		_exit(usleep((useconds_t)amount * 1000));
	CHECK(waitpid(child, NULL, 0) == child);
}

FRAME static void in_naps(void)
{
	for (uint64_t start_ns = clock_ns(CLOCK_MONOTONIC); is_before(start_ns);) {
		CHECK(usleep(1000) == 0);
		for (int i = 0; i < 1000000; i++)
			__asm__ volatile("");
	}
}

FRAME static void in_compute(void)
{
	burn_ms(amount);
	NO_TAIL_CALL();
}

static void *spin(void *unused)
{
	while (!is_done)
		;
	return NULL;
}

/* Shares one CPU with two other threads. */
FRAME static void in_crowd(void)
{
	cpu_set_t all, one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_getaffinity(0, sizeof(all), &all) == 0 &&
	      sched_setaffinity(0, sizeof(one), &one) == 0);
	is_done = false;
	pthread_detach(start(spin, NULL));
	pthread_detach(start(spin, NULL));
	/* Reading the CPU clock would end each turn before a tick, and so hide it from timers. */
	for (uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)amount * 1000000;
	     clock_ns(CLOCK_MONOTONIC) < end_ns;)
		;
	is_done = true;
	CHECK(sched_setaffinity(0, sizeof(all), &all) == 0);
}

/* Leaves return addresses on the stack, where the next function has its buffer. */
FRAME static void litter(void)
{
	char text[64];

	CHECK(snprintf(text, sizeof(text), "%f", (double)amount) > 0);
}

/* A frame of variable size needs the frame pointer, which the kernel does not show. */
FRAME static void with_array(int size)
{
	char array[size];

	__asm__ volatile("" : : "r"(array) : "memory");
	CHECK(poll(&(struct pollfd){ -1 }, 1, amount) == 0);
}

FRAME static void in_array(void)
{
	litter();
	with_array(100000 + amount);
	NO_TAIL_CALL();
}

/* Its callers lie beyond the largest copy of a stack. */
FRAME static void in_huge_array(void)
{
	with_array(4000000 + amount);
	NO_TAIL_CALL();
}

static void *rest(void *unused)
{
	pthread_barrier_wait(&barrier);
	pause();
	return NULL;
}

/* Here the amount is that of threads, which stay. */
static void in_pool(void)
{
	pthread_barrier_init(&barrier, NULL, (unsigned int)amount + 1);
	for (int i = 0; i < amount; i++)
		start(rest, NULL);
	pthread_barrier_wait(&barrier);
}

static void in_secret(void)
{
	CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
	CHECK(usleep((useconds_t)amount * 1000) == 0);
}

FRAME static void take_both(int first)
{
	pthread_mutex_lock(&locks[first]);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&locks[!first]);
	NO_TAIL_CALL();
}

static void *cross_locks(void *first)
{
	take_both(first != NULL);
	return NULL;
}

static void in_deadlock(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	start(cross_locks, &barrier);
	pthread_join(start(cross_locks, NULL), NULL);
}

FRAME static void count(volatile long *counter)
{
	++*counter;
}

FRAME static void in_endless_loop(void)
{
	for (volatile long counter = 0; !is_done;)
		count(&counter);
}

/* Until a line or the end of stdin. */
FRAME static void in_input(void)
{
	char byte;

	CHECK(read(STDIN_FILENO, &byte, 1) >= 0);
}

static void *drain_slowly(void *unused)
{
	static char bytes[1 << 16];

	while (read(ends[0], bytes, sizeof(bytes)) > 0)
		CHECK(usleep(100) == 0);
	return NULL;
}

/* A stop or a signal would cut these calls short. */
FRAME static void in_fragile_calls(void)
{
	static char bytes[1 << 20];

	CHECK(pipe(ends) == 0);
	pthread_detach(start(drain_slowly, NULL));
	for (uint64_t start_ns = clock_ns(CLOCK_MONOTONIC); is_before(start_ns);) {
		CHECK(write(ends[1], bytes, sizeof(bytes)) == sizeof(bytes));
		CHECK(sigtimedwait(&(sigset_t){ 0 }, NULL, &(struct timespec){ 0, 200000 }) == -1 &&
		      errno == EAGAIN);
		burn_ms(1);
	}
}

/* clang-format off */
#define WAY(name) { #name, in_##name }
static const struct {
	const char *name;
	void (*run)(void);
} ways[] = {
	WAY(sleep), WAY(select), WAY(mutex), WAY(pipe), WAY(join), WAY(disk), WAY(child), WAY(naps),
	WAY(compute), WAY(crowd), WAY(array), WAY(huge_array), WAY(pool), WAY(secret), WAY(deadlock), WAY(endless_loop),
	WAY(input), WAY(fragile_calls),
};
/* clang-format on */

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int i = 1; i + 1 < argc; i += 2) {
		size_t way = 0;

		while (strcmp(ways[way].name, argv[i]) != 0)
			CHECK(++way < sizeof(ways) / sizeof(ways[0]));
		amount = number(argv[i + 1]);
		perfloom_region_begin(argv[i]);

		uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC),
			 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		ways[way].run();
		cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		wall_ns = clock_ns(CLOCK_MONOTONIC) - wall_ns;
		perfloom_region_end(argv[i]);
		printf("%s %llu %llu\n", argv[i], (unsigned long long)wall_ns,
		       (unsigned long long)cpu_ns);
	}
	return 0;
}
