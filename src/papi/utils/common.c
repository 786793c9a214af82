#include "common.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

void require(int result, const char *what)
{
	if (result != PAPI_OK)
		errx(EXIT_FAILURE, "%s: %s", what, PAPI_strerror(result));
}

void start_papi(void)
{
	int result = PAPI_library_init(PAPI_VER_CURRENT);

	require(result == PAPI_VER_CURRENT ? PAPI_OK : result, "cannot initialise PAPI");
}

int new_set(void)
{
	int set = PAPI_NULL;

	require(PAPI_create_eventset(&set), "cannot create an event set");
	return set;
}

void exit_with_usage(int option, const char *usage)
{
	fputs(usage, option == 'h' ? stdout : stderr);
	exit(option == 'h' ? finish_output() : EXIT_FAILURE);
}

int finish_output(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	warnx("cannot write the output");
	return EXIT_FAILURE;
}

bool first_preset(int *event)
{
	*event = PAPI_PRESET_MASK;
	return PAPI_enum_event(event, PAPI_ENUM_FIRST) == PAPI_OK;
}

bool first_native(int *event, int component)
{
	*event = PAPI_NATIVE_MASK;
	return PAPI_enum_cmp_event(event, PAPI_ENUM_FIRST, component) == PAPI_OK;
}

bool fits(int set, int event)
{
	if (PAPI_add_event(set, event) != PAPI_OK)
		return false;
	require(PAPI_remove_event(set, event), "cannot remove an event");
	return true;
}

bool is_derived(const PAPI_event_info_t *info)
{
	return info->derived[0] && strcmp(info->derived, "NOT_DERIVED") != 0;
}

bool next_qualifier(int *event, int component, PAPI_event_info_t *info)
{
	if (PAPI_enum_cmp_event(event, PAPI_NTV_ENUM_UMASKS, component) != PAPI_OK ||
	    PAPI_get_event_info(*event, info) != PAPI_OK)
		return false;

	const char *qualifier = strrchr(info->symbol, ':');

	if (qualifier)
		memmove(info->symbol, qualifier, strlen(qualifier) + 1);

	/* The qualifier's own description follows that of its event. */
	const char *marker = "masks:", *own = strstr(info->long_descr, marker);

	if (own) {
		own += strlen(marker);
		memmove(info->long_descr, own, strlen(own) + 1);
	}
	return true;
}

void print_rule(char c)
{
	for (int i = 0; i < LINE_WIDTH; i++)
		putchar(c);
	putchar('\n');
}

void print_version(int version)
{
	printf("%d.%d.%d.%d\n", PAPI_VERSION_MAJOR(version), PAPI_VERSION_MINOR(version),
	       PAPI_VERSION_REVISION(version), PAPI_VERSION_INCREMENT(version));
}

#define FIELD(label, format, ...) printf("%-25s: " format "\n", label, __VA_ARGS__)

static void print_cpu(const PAPI_hw_info_t *cpu)
{
	FIELD("Vendor string and code", "%s (%d, 0x%x)", cpu->vendor_string, cpu->vendor,
	      cpu->vendor);
	FIELD("Model string and code", "%s (%d, 0x%x)", cpu->model_string, cpu->model, cpu->model);
	FIELD("CPU revision", "%f", cpu->revision);
	if (cpu->cpuid_family > 0)
		FIELD("CPUID", "Family/Model/Stepping %d/%d/%d, 0x%02x/0x%02x/0x%02x",
		      cpu->cpuid_family, cpu->cpuid_model, cpu->cpuid_stepping, cpu->cpuid_family,
		      cpu->cpuid_model, cpu->cpuid_stepping);
	FIELD("CPU Max MHz", "%d", cpu->cpu_max_mhz);
	FIELD("CPU Min MHz", "%d", cpu->cpu_min_mhz);
	FIELD("Total cores", "%d", cpu->totalcpus);
	FIELD("SMT threads per core", "%d", cpu->threads);
	FIELD("Cores per socket", "%d", cpu->cores);
	FIELD("Sockets", "%d", cpu->sockets);
	FIELD("Cores per NUMA region", "%d", cpu->ncpu);
	FIELD("NUMA regions", "%d", cpu->nnodes);
	FIELD("Running in a VM", "%s", cpu->virtualized ? "yes" : "no");
	if (cpu->virtualized)
		FIELD("VM Vendor", "%s", cpu->virtual_vendor_string);
}

void print_banner(const char *title)
{
	const PAPI_component_info_t *counters = PAPI_get_component_info(0);
	const PAPI_hw_info_t *cpu = PAPI_get_hardware_info();
	struct utsname os;

	puts(title);
	print_rule('-');
	printf("%-25s: ", "PAPI version");
	print_version(PAPI_get_opt(PAPI_LIB_VERSION, NULL));
	if (uname(&os) == 0)
		FIELD("Operating system", "%s %s", os.sysname, os.release);
	if (cpu)
		print_cpu(cpu);
	if (counters) {
		FIELD("Number Hardware Counters", "%d", counters->num_cntrs);
		FIELD("Max Multiplex Counters", "%d", counters->num_mpx_cntrs);
		FIELD("Fast counter read (rdpmc)", "%s",
		      counters->fast_counter_read ? "yes" : "no");
		if (counters->partially_disabled)
			FIELD("Hardware events", "%s", counters->partially_disabled_reason);
	}
	print_rule('-');
	putchar('\n');
}

void print_preset_heading(bool with_available)
{
	printf("    Name        Code    %sDeriv Description (Note)\n",
	       with_available ? "Avail " : "");
}

void print_preset_row(const PAPI_event_info_t *info, const char *available)
{
	printf("%-12s %#x  ", info->symbol, info->event_code);
	if (available)
		printf("%-6s", available);
	printf("%-5s%s", is_derived(info) ? "Yes" : "No", info->long_descr);
	if (info->note[0])
		printf(" (%s)", info->note);
	putchar('\n');
}
