/* papi_native_avail: the native events of each component, with their qualifiers. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

static const char usage[] =
	"Usage: papi_native_avail [OPTION]...\n"
	"Lists the native events.\n"
	"\n"
	"  -c, --check   mark with <NA> those that cannot be added to an event set\n"
	"  -e EVENT      describe one event\n"
	"  -i TEXT       only those with TEXT in their name\n"
	"  -x TEXT       only those without\n"
	"  --noqual      leave out the qualifiers\n"
	"  -h, --help    show this text\n";

enum {
	NO_QUALIFIERS = 256,
	IGNORED
};

static const struct option long_options[] = {
	{ "check", no_argument, NULL, 'c' },
	{ "help", no_argument, NULL, 'h' },
	{ "noqual", no_argument, NULL, NO_QUALIFIERS },
	{ "nomasks", no_argument, NULL, NO_QUALIFIERS },
	{ "noumasks", no_argument, NULL, NO_QUALIFIERS },
	{ "nogroups", no_argument, NULL, IGNORED },
	{ 0 },
};

struct options {
	const char *event;
	const char *include;
	const char *exclude;
	bool check;
	bool no_qualifiers;
};

static struct options parse(int argc, char **argv)
{
	struct options options = { 0 };

	for (int c; (c = getopt_long(argc, argv, "ce:hi:x:", long_options, NULL)) != -1;) {
		if (c == 'c')
			options.check = true;
		else if (c == 'e')
			options.event = optarg;
		else if (c == 'i')
			options.include = optarg;
		else if (c == 'x')
			options.exclude = optarg;
		else if (c == NO_QUALIFIERS)
			options.no_qualifiers = true;
		else if (c != IGNORED)
			exit_with_usage(c, usage);
	}
	if (optind < argc)
		exit_with_usage('?', usage);
	return options;
}

static int describe(const char *name)
{
	PAPI_event_info_t info;
	int event;

	if (PAPI_event_name_to_code(name, &event) != PAPI_OK ||
	    PAPI_get_event_info(event, &info) != PAPI_OK) {
		printf("Sorry, an event by the name '%s' could not be found.\n", name);
		return EXIT_FAILURE;
	}
	printf("%-16s%s\n", "Event name:", info.symbol);
	printf("%-16s%s\n", "Description:", info.long_descr);
	if (info.units[0])
		printf("%-16s%s\n", "Units:", info.units);
	if (info.note[0])
		printf("%-16s%s\n", "Note:", info.note);
	for (int n = 0; IS_NATIVE(event) && next_qualifier(&event, info.component_index, &info);
	     n++) {
		if (n == 0)
			puts("\nQualifiers:         Name -- Description");
		printf("      Info:   %10s -- %s\n", info.symbol, info.long_descr);
	}
	return finish_output();
}

/* A name is never broken, even if it overruns the box: scripts read names from here. */
static void print_name(int indent, const char *name, const char *mark)
{
	printf("|%*s%-*s%4s|\n", indent, "", LINE_WIDTH - 6 - indent, name, mark);
}

static void print_wrapped(const char *text)
{
	enum {
		INDENT = 12,
		WIDTH = LINE_WIDTH - 2 - INDENT
	};

	while (*text) {
		size_t length = strcspn(text, "\n");

		if (length > WIDTH) {
			const char *space = memrchr(text, ' ', WIDTH + 1);

			length = space ? (size_t)(space - text) : WIDTH;
		}
		printf("|%*s%-*.*s|\n", INDENT, "", WIDTH, (int)length, text);
		text += length;
		text += strspn(text, " \n");
	}
}

static void print_units(const char *units)
{
	char line[PAPI_MAX_STR_LEN];

	snprintf(line, sizeof(line), "Units: %s", units);
	if (units[0])
		print_wrapped(line);
}

/* Some events cannot count without a unit mask. */
static bool fits_in_some_form(int set, int event, int component)
{
	do {
		if (fits(set, event))
			return true;
	} while (PAPI_enum_cmp_event(&event, PAPI_NTV_ENUM_UMASKS, component) == PAPI_OK);
	return false;
}

/* Gives the number of events that it listed. */
static int list(int component, const struct options *options)
{
	int set = new_set(), event, count = 0;

	for (bool more = first_native(&event, component); more;
	     more = PAPI_enum_cmp_event(&event, PAPI_ENUM_EVENTS, component) == PAPI_OK) {
		PAPI_event_info_t info;

		if (PAPI_get_event_info(event, &info) != PAPI_OK ||
		    (options->include && !strstr(info.symbol, options->include)) ||
		    (options->exclude && strstr(info.symbol, options->exclude)))
			continue;

		bool missing = options->check && !fits_in_some_form(set, event, component);

		print_name(1, info.symbol, missing ? "<NA>" : "");
		print_wrapped(info.long_descr);
		print_wrapped(info.note);
		print_units(info.units);
		for (int at = event;
		     !options->no_qualifiers && next_qualifier(&at, component, &info);) {
			print_name(5, info.symbol, "");
			print_wrapped(info.long_descr);
		}
		print_rule('-');
		count++;
	}
	return count;
}

int main(int argc, char **argv)
{
	struct options options = parse(argc, argv);
	int count = 0;

	start_papi();
	print_banner("Available native events and hardware information.");
	if (options.event)
		return describe(options.event);

	for (int i = 0; i < PAPI_num_components(); i++) {
		const PAPI_component_info_t *component = PAPI_get_component_info(i);

		if (component->disabled)
			continue;
		print_rule('=');
		printf(" Native Events in Component: %s\n", component->name);
		print_rule('=');
		count += list(i, &options);
	}
	printf("\nTotal events reported: %d\n", count);
	return finish_output();
}
