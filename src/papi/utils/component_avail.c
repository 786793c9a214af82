/* papi_component_avail: the components, and why any is disabled. */
#include <getopt.h>
#include <stdio.h>

#include "common.h"

#define INDENT "                                "

static const char usage[] = "Usage: papi_component_avail [OPTION]...\n"
			    "Lists the components.\n"
			    "\n"
			    "  -d           show details\n"
			    "  -h, --help   show this text\n";

static void print_name(const PAPI_component_info_t *info)
{
	printf("Name:   %-23s %s\n", info->name, info->description);
}

static void print_compiled_in(const PAPI_component_info_t *info, bool detail)
{
	print_name(info);
	if (info->disabled)
		printf("   \\-> Disabled: %s\n", info->disabled_reason);
	else if (info->partially_disabled)
		printf("   \\-> Partially disabled: %s\n", info->partially_disabled_reason);
	if (!detail)
		return;
	printf(INDENT "Version:\t\t\t%s\n", info->version);
	printf(INDENT "Number of native events:\t%d\n", info->num_native_events);
	printf(INDENT "Number of preset events:\t%d\n\n", info->num_preset_events);
}

static void print_active(const PAPI_component_info_t *info, bool detail)
{
	print_name(info);
	printf(INDENT "Native: %d, Preset: %d, Counters: %d\n", info->num_native_events,
	       info->num_preset_events, info->num_cntrs);
	for (int i = 0; i < PAPI_PMU_MAX && info->pmu_names[i]; i++)
		printf("%s%s", i ? ", " : INDENT "PMUs supported: ", info->pmu_names[i]);
	if (info->pmu_names[0])
		putchar('\n');
	if (detail) {
		printf(INDENT "Version:\t\t\t%s\n", info->version);
		printf(INDENT "Fast counter read:\t\t%d\n", info->fast_counter_read);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	static const struct option long_options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	bool detail = false;

	for (int c; (c = getopt_long(argc, argv, "dh", long_options, NULL)) != -1;) {
		if (c != 'd')
			exit_with_usage(c, usage);
		detail = true;
	}
	if (optind < argc)
		exit_with_usage('?', usage);

	start_papi();
	print_banner("Available components and hardware information.");
	puts("Compiled-in components:");
	for (int i = 0; i < PAPI_num_components(); i++)
		print_compiled_in(PAPI_get_component_info(i), detail);
	puts("\nActive components:");
	for (int i = 0; i < PAPI_num_components(); i++) {
		const PAPI_component_info_t *info = PAPI_get_component_info(i);

		if (!info->disabled)
			print_active(info, detail);
	}
	print_rule('-');
	return finish_output();
}
