/*
 * stress SEED STEPS PLUGIN: a random tree of threads and processes that mark regions, take
 * overflows, load PLUGIN, exec and die. Each task draws from a seed of its own, so SEED fixes what
 * is done, though not when. At the end it prints its own tally as JSON.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <perfloom.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "work.h"

#define MOST_DEPTH 3
#define MOST_TEAM 4
#define NR_NAMES 16
#define STEPS_OF_A_TASK 6
#define OVERFLOW_PERIOD_NS 250000

/* AddressSanitizer's allocator stays locked in a child if another thread is inside it. */
#ifdef __SANITIZE_ADDRESS__
#define MAY_FORK_IN_A_CROWD false
#else
#define MAY_FORK_IN_A_CROWD true
#endif

#define MUST(call)                                                                 \
	do {                                                                       \
		if ((call) != 0) {                                                 \
			fprintf(stderr, "%s: %s\n", #call, perfloom_last_error()); \
			exit(98);                                                  \
		}                                                                  \
	} while (0)

/* Shared by the whole tree, through a descriptor that outlives exec. */
static struct tally {
	_Atomic uint64_t processes, threads, execs, kills, loads;
	_Atomic uint64_t calls[NR_NAMES];
	_Atomic uint64_t doomed_least,
		doomed_most; /* a kill can fall between a call and its tally */
	_Atomic uint64_t watches, periods, periods_due;
} * tally;

struct task {
	uint64_t state;
	int depth;
	bool in_a_crowd; /* other threads of this process may be running */
};

static char *plugin_path, tally_fd[16];

/* glibc's loader is not fit for use in a child that was forked in the middle of a dlopen(). */
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;

/* The tree of tasks is made by recursion, which MOST_DEPTH bounds. */
/* NOLINTBEGIN(misc-no-recursion) */
static void take_steps(struct task *task, int count);

/* splitmix64 */
static uint64_t draw(struct task *task)
{
	uint64_t bits = task->state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static int below(struct task *task, int limit)
{
	return (int)(draw(task) % (uint64_t)limit);
}

static void begin_region(struct task *task)
{
	int index = below(task, NR_NAMES);
	char name[16];

	snprintf(name, sizeof(name), "r%d", index);
	MUST(perfloom_region_begin(name));
	tally->calls[index]++;
}

static void mark(struct task *task)
{
	for (int round = below(task, 50); round >= 0; round--) {
		int depth = 1 + below(task, 3);

		for (int i = 0; i < depth; i++)
			begin_region(task);
		while (depth--)
			MUST(perfloom_region_end(NULL));
	}
}

struct watch {
	uint64_t wanted, periods, value;
	_Atomic bool done;
};

static void on_overflow(const struct perfloom_overflow *overflow, void *data)
{
	struct watch *watch = data;

	watch->periods += overflow->periods;
	if (watch->periods >= watch->wanted)
		watch->done = perfloom_set_stop(overflow->set) == 0 &&
			      perfloom_set_read(overflow->set, &watch->value) == 0;
}

static void take_overflows(struct task *task)
{
	struct watch watch = { .wanted = 8 + (uint64_t)below(task, 8) };
	struct perfloom_set *set;

	MUST(perfloom_set_open(&set, "task-clock", NULL));
	MUST(perfloom_set_on_overflow(set, 0, OVERFLOW_PERIOD_NS, on_overflow, &watch));
	MUST(perfloom_set_start(set));
	while (!watch.done) {
		PERFLOOM_SCOPE("r0");

		tally->calls[0]++;
		for (int i = 0; i < 2000; i++)
			__asm__ volatile("");
	}
	perfloom_set_close(set);
	tally->watches++;
	tally->periods += watch.periods;
	tally->periods_due += watch.value / OVERFLOW_PERIOD_NS;
}

static void work_in_plugin(void)
{
	touch_pages(50);
	tally->loads++;
}

static void load_plugin(void)
{
	void (*plugin)(void (*)(void));

	pthread_mutex_lock(&loader);

	void *library = dlopen(plugin_path, RTLD_NOW);

	CHECK(library && (*(void **)&plugin = dlsym(library, "_ZN6shapes4drawEPFvvE")));
	plugin(work_in_plugin);
	CHECK(dlclose(library) == 0);
	pthread_mutex_unlock(&loader);
}

/* Some threads leave a region open and a set running, for their exit to deal with. */
static void *run_thread(void *data)
{
	struct task *task = data;

	take_steps(task, STEPS_OF_A_TASK);
	if (below(task, 3) == 0) {
		struct perfloom_set *set;

		begin_region(task);
		MUST(perfloom_set_open(&set, "task-clock,page-faults", NULL));
		MUST(perfloom_set_start(set));
		return set;
	}
	return NULL;
}

static void run_team(struct task *task)
{
	int size = 1 + below(task, MOST_TEAM);
	struct task members[MOST_TEAM];
	pthread_t threads[MOST_TEAM];

	for (int i = 0; i < size; i++) {
		members[i] =
			(struct task){ draw(task), task->depth + 1, task->in_a_crowd || size > 1 };
		CHECK(pthread_create(&threads[i], NULL, run_thread, &members[i]) == 0);
		tally->threads++;
	}
	for (int i = 0; i < size; i++) {
		void *set;

		CHECK(pthread_join(threads[i], &set) == 0);
		perfloom_set_close(set);
	}
}

static pid_t fork_child(void)
{
	pthread_mutex_lock(&loader);

	pid_t child = fork();

	pthread_mutex_unlock(&loader);
	CHECK(child >= 0);
	return child;
}

static void wait_for(pid_t child, int signal)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	if (signal ? !WIFSIGNALED(status) || WTERMSIG(status) != signal : status != 0) {
		fprintf(stderr, "a child ended with status %#x, not by signal %d\n", status,
			signal);
		exit(97);
	}
	tally->processes++;
	tally->threads++;
	tally->kills += signal != 0;
}

/* With NULL for `child`, this process becomes the new program. */
static void run_again(struct task task, pid_t *child)
{
	char seed[24], depth[12];
	char *arguments[] = { "stress", seed, depth, plugin_path, tally_fd, NULL };

	snprintf(seed, sizeof(seed), "%" PRIu64, task.state);
	snprintf(depth, sizeof(depth), "%d", task.depth);
	tally->execs++;
	CHECK((child ? posix_spawn(child, "/proc/self/exe", NULL, NULL, arguments, environ) :
		       execv("/proc/self/exe", arguments)) == 0);
}

static void spawn(struct task *task)
{
	pid_t child;

	run_again((struct task){ draw(task), task->depth + 1 }, &child);
	wait_for(child, 0);
}

static void run_child(struct task *task)
{
	enum {
		BY_EXIT,
		BY_BARE_EXIT,
		BY_EXEC,
		BY_TERM,
		BY_KILL,
		NR_ENDS
	};
	struct task own = { draw(task), task->depth + 1 };
	int end = below(task, NR_ENDS);
	int signal = end == BY_TERM ? SIGTERM : end == BY_KILL ? SIGKILL : 0;
	pid_t child = fork_child();

	if (child) {
		wait_for(child, signal);
		return;
	}
	take_steps(&own, STEPS_OF_A_TASK);
	begin_region(&own);
	if (end == BY_EXIT)
		exit(0);
	if (end == BY_EXEC)
		run_again(own, NULL);
	if (signal)
		raise(signal);
	_exit(0);
}

static void *mark_until_killed(void *ready)
{
	CHECK(write(*(int *)ready, "", 1) == 1);
	for (;;) {
		tally->doomed_most++;
		MUST(perfloom_region_begin("doomed"));
		MUST(perfloom_region_end("doomed"));
		tally->doomed_least++;
	}
	return NULL;
}

/* The kill finds the child's threads anywhere in the library, in their first mark too. */
static void kill_a_busy_child(struct task *task)
{
	int size = 1 + below(task, MOST_TEAM), ready[2];
	pthread_t thread;
	char byte;

	CHECK(pipe2(ready, O_CLOEXEC) == 0);

	pid_t child = fork_child();

	if (!child) {
		CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
		for (int i = 1; i < size; i++)
			CHECK(pthread_create(&thread, NULL, mark_until_killed, &ready[1]) == 0);
		mark_until_killed(&ready[1]);
	}
	close(ready[1]);
	for (int i = 0; i < size; i++)
		CHECK(read(ready[0], &byte, 1) == 1);
	close(ready[0]);
	usleep((useconds_t)below(task, 300));
	CHECK(kill(child, SIGKILL) == 0);
	wait_for(child, SIGKILL);
	tally->threads += (uint64_t)size - 1;
}

static void take_step(struct task *task)
{
	bool may_start = task->depth < MOST_DEPTH;
	bool may_fork = may_start && (MAY_FORK_IN_A_CROWD || !task->in_a_crowd);
	/* Deeper tasks start fewer of their own. */
	int choice = below(task, 12 + 12 * task->depth);

	if (choice < 3 && may_start)
		run_team(task);
	else if (choice < 6 && may_fork)
		run_child(task);
	else if (choice == 6 && may_fork)
		kill_a_busy_child(task);
	else if (choice == 7 && may_start)
		spawn(task);
	else if (choice == 8)
		take_overflows(task);
	else if (choice % 8 == 1)
		load_plugin();
	else
		mark(task);
}

static void take_steps(struct task *task, int count)
{
	while (count--) {
		begin_region(task);
		take_step(task);
		MUST(perfloom_region_end(NULL));
	}
}
/* NOLINTEND(misc-no-recursion) */

static void print_tally(void)
{
#define PRINT(field) printf("\"" #field "\": %" PRIu64 ", ", (uint64_t)tally->field)
	printf("{");
	PRINT(processes);
	PRINT(threads);
	PRINT(execs);
	PRINT(kills);
	PRINT(loads);
	PRINT(doomed_least);
	PRINT(doomed_most);
	PRINT(watches);
	PRINT(periods);
	PRINT(periods_due);
	printf("\"calls\": {");
	for (int i = 0; i < NR_NAMES; i++)
		printf("%s\"r%d\": %" PRIu64, i ? ", " : "", i, (uint64_t)tally->calls[i]);
	printf("}}\n");
}

/* After an exec, the arguments are SEED DEPTH PLUGIN DESCRIPTOR. */
int main(int argc, char **argv)
{
	CHECK(argc == 4 || argc == 5);

	bool first = argc == 4;
	int fd = first ? memfd_create("tally", 0) : number(argv[4]);
	struct task task = { strtoull(argv[1], NULL, 10), first ? 0 : number(argv[2]) };

	CHECK(ftruncate(fd, sizeof(*tally)) == 0);
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(tally != MAP_FAILED);
	snprintf(tally_fd, sizeof(tally_fd), "%d", fd);
	plugin_path = argv[3];
	take_steps(&task, first ? number(argv[2]) : STEPS_OF_A_TASK);
	if (first) {
		tally->processes++;
		tally->threads++;
		print_tally();
	}
	return 0;
}
