/* Uses of PAPI_hl_*: papi_regions SCENARIO [ARGUMENT...] */
#include <papi.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>

#include "work.h"

#define BEGIN(name) CHECK(PAPI_hl_region_begin(name) == PAPI_OK)
#define READ(name) CHECK(PAPI_hl_read(name) == PAPI_OK)
#define END(name) CHECK(PAPI_hl_region_end(name) == PAPI_OK)

static char **arguments;
static sem_t started;

static void pair(const char *name)
{
	BEGIN(name);
	END(name);
}

static void nested(void)
{
	BEGIN("outer");
	burn_ms(20);
	READ("outer");
	for (int i = 0; i < 2; i++) {
		BEGIN("inner");
		touch_pages(500);
		burn_ms(10);
		END("inner");
	}
	READ("outer");
	END("outer");
	CHECK(chdir("/") == 0);
}

static void names(void)
{
	for (char **name = arguments; *name; name++)
		pair(*name);
}

static void many(void)
{
	char name[32];

	for (int i = 0; i < number(arguments[0]); i++) {
		snprintf(name, sizeof(name), "step %d", i % 1000);
		pair(name);
	}
}

static void misuse(void)
{
	CHECK(PAPI_hl_region_end("a") == PAPI_EMISC);
	CHECK(PAPI_hl_read("a") == PAPI_EMISC);
	CHECK(PAPI_hl_stop() == PAPI_ENOEVNT);
	CHECK(PAPI_hl_region_begin(NULL) == PAPI_EINVAL);
	BEGIN("a");
	CHECK(PAPI_is_initialized() & PAPI_HIGH_LEVEL_INITED);
	READ("b");
	CHECK(PAPI_hl_region_end("b") == PAPI_EINVAL);
	CHECK(PAPI_hl_region_end(NULL) == PAPI_EINVAL);
	END("a");
	CHECK(PAPI_hl_region_end("a") == PAPI_EINVAL);
	CHECK(PAPI_hl_stop() == PAPI_OK);
	CHECK(PAPI_hl_stop() == PAPI_ENOEVNT);
	pair("after stop");
}

/* The program's new set may get the number that the regions' set had. */
static void shut_down(void)
{
	int set = PAPI_NULL, state;

	pair("before");
	BEGIN("across");
	PAPI_shutdown();
	CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
	CHECK(PAPI_create_eventset(&set) == PAPI_OK);
	CHECK(PAPI_add_named_event(set, "perf::TASK-CLOCK") == PAPI_OK);
	CHECK(PAPI_start(set) == PAPI_OK);
	END("across");
	CHECK(PAPI_stop(set, NULL) == PAPI_OK);
	pair("after");
	CHECK(PAPI_state(set, &state) == PAPI_OK && (state & PAPI_STOPPED));
}

static void *leave_open(void *name)
{
	BEGIN(name);
	burn_ms(10);
	return NULL;
}

static void *mark_for_ever(void *unused)
{
	BEGIN("busy");
	sem_post(&started);
	for (;;) {
		pair("turn");
		usleep(50);
	}
	return NULL;
}

static void start_busy_thread(void)
{
	pthread_t thread;

	sem_init(&started, 0, 0);
	CHECK(pthread_create(&thread, NULL, mark_for_ever, NULL) == 0);
	sem_wait(&started);
}

static void in_exit_handler(void)
{
	pair("exit handler");
}

static void left_open(void)
{
	pthread_t thread;

	atexit(in_exit_handler);
	leave_open("main");
	CHECK(pthread_create(&thread, NULL, leave_open, "ended thread") == 0);
	pthread_join(thread, NULL);
	start_busy_thread();
}

static void *work(void *unused)
{
	BEGIN("work");
	burn_ms(2);
	END("work");
	return NULL;
}

static void threads(void)
{
	pthread_t team[8];

	for (int round = 0; round < 25; round++) {
		for (int i = 0; i < 8; i++)
			CHECK(pthread_create(&team[i], NULL, work, NULL) == 0);
		for (int i = 0; i < 8; i++)
			pthread_join(team[i], NULL);
	}
}

static void forks(void)
{
	pair("before");
	start_busy_thread();
	BEGIN("across");
	for (int i = 0; i < 10; i++) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			/* Every other child makes no mark, and so has nothing to write. */
			if (i % 2) {
				work(NULL);
				END("across");
			}
			exit(0);
		}
		CHECK(waitpid(child, &status, 0) == child && status == 0);
	}
	burn_ms(10);
	END("across");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "nested", nested },	{ "names", names },	   { "many", many },
		{ "misuse", misuse },	{ "shutdown", shut_down }, { "open", left_open },
		{ "threads", threads }, { "forks", forks },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			arguments = argv + 2;
			scenarios[i].run();
			return 0;
		}
	}
	return 2;
}
