/* oddities HOW [ARGUMENT]...: the less tidy ways in which programs live and end. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "work.h"

static char **arguments;
static pthread_barrier_t worked;

static void *work_and_linger(void *unused)
{
	burn_ms(100);
	pthread_barrier_wait(&worked);
	for (;;)
		pause();
	return NULL;
}

/* Two threads have each worked for 100 ms, and are still there. */
static void start_lingerers(void)
{
	pthread_t thread;

	pthread_barrier_init(&worked, NULL, 3);
	for (int i = 0; i < 2; i++)
		CHECK(pthread_create(&thread, NULL, work_and_linger, NULL) == 0);
	pthread_barrier_wait(&worked);
}

static void die(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	start_lingerers();
	usleep(300000);
	raise(number(arguments[0]));
}

static void *exec_arguments(void *unused)
{
	burn_ms(50);
	CHECK(execvp(arguments[0], arguments) == 0);
	return NULL;
}

static void exec_in_thread(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, exec_arguments, NULL) == 0);
	pause();
}

static void *work(void *unused)
{
	burn_ms(100);
	return NULL;
}

static void leader_leaves(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
	pthread_exit(NULL);
}

static void *take_name(void *name)
{
	CHECK(pthread_setname_np(pthread_self(), name) == 0);
	return NULL;
}

static void name_threads(void)
{
	for (char **name = arguments; *name; name++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, take_name, *name) == 0);
		pthread_join(thread, NULL);
	}
}

/* For each line of input, a new thread and the first one work for 100 ms each. */
static void serve(void)
{
	char line[16];

	start_lingerers();
	while (dprintf(STDOUT_FILENO, "ready\n") > 0 && fgets(line, sizeof(line), stdin)) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
		work(NULL);
		pthread_join(thread, NULL);
	}
}

static void print_usage(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	printf("%llu %ld\n", (unsigned long long)clock_ns(CLOCK_PROCESS_CPUTIME_ID),
	       usage.ru_minflt);
}

/* It is the kernel that touches these pages first. */
static void read_into_new_pages(void)
{
	size_t size = (size_t)number(arguments[0]) * (size_t)getpagesize();
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	CHECK(read(open("/dev/zero", O_RDONLY), memory, size) == (ssize_t)size);
	print_usage();
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static void short_threads(void)
{
	for (int i = 0; i < number(arguments[0]); i++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
		pthread_join(thread, NULL);
	}
	print_usage();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "die", die },
		{ "exit-early", start_lingerers },
		{ "exec-in-thread", exec_in_thread },
		{ "leader-leaves", leader_leaves },
		{ "name-threads", name_threads },
		{ "serve", serve },
		{ "kernel-faults", read_into_new_pages },
		{ "short-threads", short_threads },
	};

	arguments = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(ways[0]); i++) {
		if (strcmp(argv[1], ways[i].name) == 0) {
			ways[i].run();
			return 0;
		}
	}
	return 99;
}
