/*
 * papi_energy STEP...: makes PAPI's calls, and changes the files of a made-up powercap tree between
 * them. A step is a word and its arguments. A call that fails prints its code, and a read its
 * values.
 */
#include <dirent.h>
#include <fcntl.h>
#include <papi.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/wait.h>

#include "work.h"

static int set = PAPI_NULL;
static long long values[64];

static void report(int result)
{
	if (result != PAPI_OK)
		printf("error %d\n", result);
}

static void show(int result)
{
	report(result);
	for (int i = 0, count = PAPI_num_events(set); result == PAPI_OK && i < count; i++)
		printf("%lld%c", values[i], i + 1 < count ? ' ' : '\n');
}

static const char *counter_of(const char *zone)
{
	static char path[256];

	snprintf(path, sizeof(path), "/sys/class/powercap/intel-rapl:%s/energy_uj", zone);
	return path;
}

/* A reader gets the old value or the new one, as from sysfs. */
static void put(const char *zone, const char *text)
{
	FILE *file = fopen("/sys/class/powercap/new", "w");

	CHECK(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
	CHECK(rename("/sys/class/powercap/new", counter_of(zone)) == 0);
}

static void wait_for_a_reader(const char *zone)
{
	int fd = inotify_init();
	struct inotify_event event;

	CHECK(inotify_add_watch(fd, counter_of(zone), IN_CLOSE_NOWRITE) >= 0);
	CHECK(read(fd, &event, sizeof(event)) > 0 && close(fd) == 0);
}

static int count_threads(void)
{
	DIR *folder = opendir("/proc/self/task");
	int count = 0;

	CHECK(folder);
	for (struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

static void describe(const char *name)
{
	PAPI_event_info_t info;
	int code;

	CHECK(PAPI_event_name_to_code(name, &code) == PAPI_OK);
	CHECK(PAPI_get_event_info(code, &info) == PAPI_OK);
	CHECK(PAPI_get_event_component(code) == info.component_index);
	printf("%s|%s|%s|%s\n", PAPI_get_component_info(info.component_index)->name, info.symbol,
	       info.units,
	       info.data_type == PAPI_DATATYPE_FP64   ? "FP64" :
	       info.data_type == PAPI_DATATYPE_UINT64 ? "UINT64" :
							"other");
}

static void write_values(char *list)
{
	for (int i = 0; list; i++)
		values[i] = strtoll(strsep(&list, ","), NULL, 10);
	report(PAPI_write(set, values));
}

static void wait_until_alone(void)
{
	while (count_threads() > 1)
		usleep(1000);
}

/* The child goes on with the steps, once the parent no longer reads the counters. */
static void hand_over_to_child(void)
{
	int status, go[2];

	CHECK(fflush(stdout) == 0 && pipe(go) == 0);
	if (fork() == 0) {
		CHECK(close(go[1]) == 0 && read(go[0], &status, 1) == 0);
		return;
	}
	PAPI_shutdown();
	wait_until_alone();
	CHECK(close(go[1]) == 0 && wait(&status) > 0);
	exit(status != 0);
}

static void on_overflow(int handle, void *pc, long long vector, void *context)
{
}

static void ask_for_overflow(void)
{
	int code, count = 1;

	CHECK(PAPI_list_events(set, &code, &count) == PAPI_OK);
	report(PAPI_overflow(set, code, 1000, 0, on_overflow));
}

#define IS(word) (strcmp(step, word) == 0)

static void take_step(char *text)
{
	const char *step = strsep(&text, " ");

	if (IS("new"))
		set = PAPI_NULL, report(PAPI_create_eventset(&set));
	else if (IS("use"))
		set = number(text);
	else if (IS("add"))
		report(PAPI_add_named_event(set, text));
	else if (IS("remove"))
		report(PAPI_remove_named_event(set, text));
	else if (IS("describe"))
		describe(text);
	else if (IS("start"))
		report(PAPI_start(set));
	else if (IS("read"))
		show(PAPI_read(set, values));
	else if (IS("accum"))
		show(PAPI_accum(set, values));
	else if (IS("stop"))
		show(PAPI_stop(set, values));
	else if (IS("reset"))
		report(PAPI_reset(set));
	else if (IS("write"))
		write_values(text);
	else if (IS("attach"))
		report(PAPI_attach(set, (unsigned long)getpid()));
	else if (IS("overflow"))
		ask_for_overflow();
	else if (IS("begin"))
		report(PAPI_hl_region_begin(text));
	else if (IS("end"))
		report(PAPI_hl_region_end(text));
	else if (IS("put"))
		step = strsep(&text, " "), put(step, text);
	else if (IS("seen"))
		wait_for_a_reader(text);
	else if (IS("alone"))
		wait_until_alone();
	else if (IS("fork"))
		hand_over_to_child();
	else if (IS("pthread_exit"))
		pthread_exit(NULL);
	else
		exit(99);
}

int main(int argc, char **argv)
{
	CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
	CHECK(PAPI_create_eventset(&set) == PAPI_OK);
	for (int i = 1; i < argc; i++)
		take_step(argv[i]);
	return 0;
}
