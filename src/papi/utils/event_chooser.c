/* papi_event_chooser: the events that can be counted together with the given ones. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

static const char usage[] = "Usage: papi_event_chooser NATIVE|PRESET EVENT...\n"
			    "Lists the events that can be added to a set of the given ones.\n";

static int list_presets(int set)
{
	int event, count = 0;

	print_preset_heading(false);
	for (bool more = first_preset(&event); more;
	     more = PAPI_enum_event(&event, PAPI_PRESET_ENUM_AVAIL) == PAPI_OK) {
		PAPI_event_info_t info;

		if (!fits(set, event) || PAPI_get_event_info(event, &info) != PAPI_OK)
			continue;
		print_preset_row(&info, NULL);
		count++;
	}
	print_rule('-');
	return count;
}

/* Lists the event if it fits, alone or with a qualifier, and says whether it did. */
static bool list_native(int set, int event, int component)
{
	PAPI_event_info_t info, qualifier;
	bool usable = fits(set, event);

	for (int at = event; !usable && next_qualifier(&at, component, &qualifier);)
		usable = fits(set, at);
	if (!usable || PAPI_get_event_info(event, &info) != PAPI_OK)
		return false;

	printf("%s\t%#x\n |%s|\n", info.symbol, info.event_code, info.long_descr);
	for (int at = event; next_qualifier(&at, component, &qualifier);)
		if (fits(set, at))
			printf("    %#x%s  |%s|\n", at, qualifier.symbol, qualifier.long_descr);
	print_rule('-');
	return true;
}

static int list_natives(int set)
{
	int component = PAPI_num_events(set) > 0 ? PAPI_get_eventset_component(set) : 0;
	int event, count = 0;

	for (bool more = first_native(&event, component); more;
	     more = PAPI_enum_cmp_event(&event, PAPI_ENUM_EVENTS, component) == PAPI_OK)
		count += list_native(set, event, component);
	return count;
}

/* Scripts look for these two messages. */
static bool add(int set, const char *name)
{
	int event, result;

	if (PAPI_event_name_to_code(name, &event) != PAPI_OK) {
		fprintf(stderr, "Event %s can't be found\n", name);
		return false;
	}
	result = PAPI_add_event(set, event);
	if (result != PAPI_OK)
		fprintf(stderr, "Event %s can't be counted with others %d\n", name, result);
	return result == PAPI_OK;
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";
	bool presets = strcmp(kind, "PRESET") == 0;

	if (strcmp(kind, "-h") == 0 || strcmp(kind, "--help") == 0)
		exit_with_usage('h', usage);
	if (!presets && strcmp(kind, "NATIVE") != 0)
		exit_with_usage('?', usage);

	start_papi();
	print_banner("Event Chooser: Available events which can be added with given events.");

	int set = new_set();

	for (int i = 2; i < argc; i++)
		if (!add(set, argv[i]))
			return EXIT_FAILURE;
	printf("Total events reported: %d\n", presets ? list_presets(set) : list_natives(set));
	return finish_output();
}
