/* papi_command_line: counts the named events over a little work, to show that they count. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

static const char usage[] = "Usage: papi_command_line [OPTION]... EVENT...\n"
			    "Counts the events over some arithmetic and memory accesses.\n"
			    "\n"
			    "  -u           show the counts as unsigned\n"
			    "  -x           show them in hexadecimal\n"
			    "  -h, --help   show this text\n";

/* The array is new and larger than most caches, so that faults and misses count too. */
static void work(void)
{
	enum {
		LENGTH = 4 << 20,
		ROUNDS = 4
	};
	static volatile double numbers[LENGTH];

	for (int round = 0; round < ROUNDS; round++)
		for (int i = 0; i < LENGTH; i++)
			numbers[i] = numbers[i] * 0.5 + i;
}

static void print_count(const char *name, long long value, int format)
{
	PAPI_event_info_t info;
	double real;
	int event;

	require(PAPI_event_name_to_code(name, &event), name);
	require(PAPI_get_event_info(event, &info), name);
	memcpy(&real, &value, sizeof(real));
	printf("%s : \t", name);
	if (format == 'x')
		printf("%#llX", (unsigned long long)value);
	else if (format == 'u')
		printf("%llu(u)", (unsigned long long)value);
	else if (info.data_type == PAPI_DATATYPE_FP64)
		printf("%.3f", real);
	else
		printf("%lld", value);
	printf(" %s", info.units);
	if (info.note[0])
		printf("(%s)", info.note);
	putchar('\n');
}

/* Moves the names that it could add to the front, and gives their number. */
static int add_events(int set, char **names, int count)
{
	int added = 0;

	for (int i = 0; i < count; i++) {
		int result = PAPI_add_named_event(set, names[i]);

		if (result == PAPI_OK) {
			printf("Successfully added: %s\n", names[i]);
			names[added++] = names[i];
		} else {
			printf("Failed adding: %s\nbecause: %s\n", names[i], PAPI_strerror(result));
		}
	}
	return added;
}

static void measure(int set, char **names, int count, int format)
{
	long long *values = calloc(count, sizeof(*values));

	if (!values)
		err(EXIT_FAILURE, "cannot allocate the counts");
	require(PAPI_start(set), "cannot start counting");
	work();
	require(PAPI_stop(set, values), "cannot stop counting");
	putchar('\n');
	for (int i = 0; i < count; i++)
		print_count(names[i], values[i], format);
	puts("\n----------------------------------");
	free(values);
}

int main(int argc, char **argv)
{
	static const struct option long_options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	int format = 'd';

	for (int c; (c = getopt_long(argc, argv, "hux", long_options, NULL)) != -1;) {
		if (c != 'u' && c != 'x')
			exit_with_usage(c, usage);
		format = c;
	}
	start_papi();

	int set = new_set(), count = add_events(set, argv + optind, argc - optind);

	if (count > 0)
		measure(set, argv + optind, count, format);
	else
		puts("No events specified!\nFor names, run papi_avail -a or papi_native_avail.");
	return finish_output();
}
