/* cuda_steps STEP...: loads libraries, uses the stand-in and runs a profiler, in any order. */
#include "stand_in.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *library; /* the one that was loaded last */

static int print_cupti(struct dl_phdr_info *info, size_t size, void *data)
{
	if (strstr(basename(info->dlpi_name), "libcupti"))
		puts(info->dlpi_name);
	return 0;
}

static int count_threads(void)
{
	DIR *folder = opendir("/proc/self/task");
	int count = 0;

	for (const struct dirent *entry; (entry = readdir(folder));)
		count += *entry->d_name != '.';
	closedir(folder);
	return count;
}

static void *keep_busy(void *unused)
{
	for (int i = 0; i < 200; i++) {
		stand_in_runtime_launch("busy", 1, 32, false);
		cuCtxSynchronize();
	}
	return NULL;
}

/* A kernel follows every thousand of them. */
static void launch_empty_graphs(long count)
{
	while (count--) {
		stand_in_set_fate(STAND_IN_LEAVES_NO_RECORD);
		cuGraphLaunch((CUgraphExec) "empty", STAND_IN_STREAM);
		stand_in_set_fate(STAND_IN_RUNS_AT_ONCE);
		if (count % 1000 == 0)
			stand_in_runtime_launch("between", 1, 32, false);
	}
}

static void load(const char *path, int flags)
{
	if (!(library = dlopen(path, flags))) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
}

static void take_step(const char *step, const char *argument)
{
	static pthread_t thread;

	if (strcmp(step, "init") == 0) {
		cuInit(0);
	} else if (strcmp(step, "load") == 0 || strcmp(step, "load_lazily") == 0) {
		load(argument, strcmp(step, "load") == 0 ? RTLD_NOW : RTLD_LAZY);
	} else if (strcmp(step, "launch") == 0) {
		stand_in_runtime_launch(argument, 1, 32, false);
	} else if (strcmp(step, "launches") == 0) {
		for (long i = strtol(argument, NULL, 10); i; i--)
			stand_in_runtime_launch("many", 1, 32, false);
	} else if (strcmp(step, "empty_graphs") == 0) {
		launch_empty_graphs(strtol(argument, NULL, 10));
	} else if (strcmp(step, "lose_record") == 0) {
		stand_in_set_fate(STAND_IN_LEAVES_NO_RECORD);
	} else if (strcmp(step, "idle") == 0) {
		usleep(400000);
	} else if (strcmp(step, "copy") == 0) {
		cuMemcpyHtoD(STAND_IN_DEVICE_MEMORY, STAND_IN_PAGEABLE, 64);
	} else if (strcmp(step, "thread") == 0) {
		stand_in_set_wait(strtoul(argument, NULL, 10));
		pthread_create(&thread, NULL, keep_busy, NULL);
		usleep(10000);
	} else if (strcmp(step, "await_wait") == 0) {
		while (!stand_in_has_waited())
			usleep(1000);
	} else if (strcmp(step, "join") == 0) {
		pthread_join(thread, NULL);
	} else if (strcmp(step, "await_leaving") == 0) {
		/* The agent's thread ends once it has left CUPTI. */
		while (count_threads() > 1)
			usleep(1000);
	} else if (strcmp(step, "list") == 0) {
		dl_iterate_phdr(print_cupti, NULL);
	} else {
		((void (*)(void))dlsym(library, step))();
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const char *step = strsep(&argv[i], "=");

		take_step(step, argv[i]);
	}
	return 0;
}
