/* marks HOW [ARGUMENT]...: programs with regions, for the tests of the command. */
#include <perfloom.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "work.h"

static char **arguments;
static pthread_barrier_t ready;

static void *work(void *data)
{
	int rank = *(int *)data;
	PERFLOOM_SCOPE("work");

	for (int i = 0; i < 3; i++) {
		PERFLOOM_SCOPE("compute");
		burn_ms(10 * rank);
	}
	perfloom_region_begin("touch");
	touch_pages(1000 * rank);
	perfloom_region_end("touch");
	perfloom_region_begin("wait");
	usleep(arguments[0] ? (useconds_t)number(arguments[0]) * 1000 : 20000);
	perfloom_region_end(NULL);
	return NULL;
}

/*
 * Two processes, each with a thread that does one unit of work and a thread that does three. Each
 * of those then waits for 20 ms, or for as many as an argument says.
 */
static void tree(void)
{
	static int ranks[] = { 1, 3 };
	pthread_t threads[2];
	PERFLOOM_SCOPE("main");

	burn_ms(50);

	pid_t child = fork();

	for (int i = 0; i < 2; i++)
		CHECK(pthread_create(&threads[i], NULL, work, &ranks[i]) == 0);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (child)
		waitpid(child, NULL, 0);
}

static void *linger_on_the_way_back(void *unused)
{
	pthread_setname_np(pthread_self(), "backward");
	perfloom_region_begin("net");
	perfloom_region_begin("layer");
	perfloom_region_end("layer");
	pthread_barrier_wait(&ready);
	for (;;)
		pause();
	return NULL;
}

static void get_stuck(void)
{
	pthread_t thread;

	pthread_barrier_init(&ready, NULL, 2);
	CHECK(pthread_create(&thread, NULL, linger_on_the_way_back, NULL) == 0);
	pthread_barrier_wait(&ready);
	perfloom_region_begin("outer");
	for (int i = 0; i < 1000; i++) {
		PERFLOOM_SCOPE("done");
	}
	perfloom_region_begin("inner");
	burn_ms(100);
}

static void die(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	get_stuck();
	raise(number(arguments[0]));
}

static void hang(void)
{
	get_stuck();

	pid_t child = fork();

	if (!child)
		dprintf(STDOUT_FILENO, "%d\n", getpid());
	getchar();
	if (child)
		waitpid(child, NULL, 0);
}

/* It serves one request at once, and then one for each line of its input. */
static void serve(void)
{
	perfloom_region_begin("start");
	perfloom_region_end("start");
	perfloom_region_begin("serve");
	do {
		perfloom_region_begin("request");
		burn_ms(20);
		perfloom_region_end("request");
		dprintf(STDOUT_FILENO, "\n");
	} while (getchar() != EOF);
}

static void names(void)
{
	for (char **name = arguments; *name; name++) {
		perfloom_region_begin(*name);
		CHECK(perfloom_region_end(*name) == 0);
	}
}

static void repeat(void)
{
	PERFLOOM_SCOPE("all");

	for (int i = 0; i < number(arguments[0]); i++) {
		PERFLOOM_SCOPE("one");
	}
}

static void nest(void)
{
	for (int i = 0; i < number(arguments[0]); i++)
		perfloom_region_begin("r");
	for (int i = 0; i < number(arguments[0]); i++)
		CHECK(perfloom_region_end("r") == 0);
	CHECK(perfloom_regions_empty() && perfloom_region_end("r") < 0);
}

static void no_files(void)
{
	char name[16];

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 });
	for (int i = 0; i < number(arguments[0]); i++) {
		snprintf(name, sizeof(name), "%d", i);
		perfloom_region_begin(name);
		perfloom_region_end(name);
	}
}

/* A child that only execs, and then an exec of our own. */
static void exec(void)
{
	PERFLOOM_SCOPE("before exec");

	if (fork())
		wait(NULL);
	CHECK(execvp(arguments[0], arguments) == 0);
}

/* Writes noise over the shared memory, as a wild pointer would. */
static void scribble(void)
{
	unsigned int seed = (unsigned int)number(arguments[0]);
	char line[256];

	get_stuck();

	FILE *maps = fopen("/proc/self/maps", "r");

	while (maps && fgets(line, sizeof(line), maps)) {
		uint64_t *words = (uint64_t *)strtoul(line, NULL, 16);

		for (int i = 0; strstr(line, "perfloom-channel") && i < 12; i++)
			words[rand_r(&seed) % 384] ^= 1ULL << rand_r(&seed) % (i % 2 ? 64 : 12);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "tree", tree },   { "die", die },	      { "hang", hang },
		{ "names", names }, { "repeat", repeat },     { "nest", nest },
		{ "exec", exec },   { "scribble", scribble }, { "no-files", no_files },
		{ "serve", serve },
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
