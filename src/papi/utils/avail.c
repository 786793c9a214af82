/* papi_avail: the presets, and which of them this machine can count. */
#include <getopt.h>
#include <stdio.h>

#include "common.h"

static const char usage[] =
	"Usage: papi_avail [OPTION]...\n"
	"Lists the preset events. A note in brackets says if one is an estimate.\n"
	"\n"
	"  -a, --avail    only those that are available\n"
	"  -c, --check    only those that can be added to an event set\n"
	"  -d, --detail   show how each is made of native events\n"
	"  -e EVENT       describe one event\n"
	"  -h, --help     show this text\n"
	"\n"
	"To list only some kinds, give any of:\n"
	"  --br --cache --cnd --fp --idl --ins --l1 --l2 --l3 --mem --msc --tlb\n";

/* The value of an option that chooses a kind is this plus the kind's bit. */
enum {
	KIND = 1 << 30
};

static const struct option long_options[] = {
	{ "avail", no_argument, NULL, 'a' },
	{ "check", no_argument, NULL, 'c' },
	{ "detail", no_argument, NULL, 'd' },
	{ "help", no_argument, NULL, 'h' },
	{ "br", no_argument, NULL, KIND | PAPI_PRESET_BIT_BR },
	{ "cache", no_argument, NULL, KIND | PAPI_PRESET_BIT_CACH },
	{ "cnd", no_argument, NULL, KIND | PAPI_PRESET_BIT_CND },
	{ "fp", no_argument, NULL, KIND | PAPI_PRESET_BIT_FP },
	{ "idl", no_argument, NULL, KIND | PAPI_PRESET_BIT_IDL },
	{ "ins", no_argument, NULL, KIND | PAPI_PRESET_BIT_INS },
	{ "l1", no_argument, NULL, KIND | PAPI_PRESET_BIT_L1 },
	{ "l2", no_argument, NULL, KIND | PAPI_PRESET_BIT_L2 },
	{ "l3", no_argument, NULL, KIND | PAPI_PRESET_BIT_L3 },
	{ "mem", no_argument, NULL, KIND | PAPI_PRESET_BIT_MEM },
	{ "msc", no_argument, NULL, KIND | PAPI_PRESET_BIT_MSC },
	{ "tlb", no_argument, NULL, KIND | PAPI_PRESET_BIT_TLB },
	{ 0 },
};

struct options {
	const char *event;
	unsigned kinds; /* A mask of PAPI_PRESET_BIT_*, or 0 for all kinds. */
	bool only_available;
	bool check;
	bool detail;
};

static struct options parse(int argc, char **argv)
{
	struct options options = { 0 };

	for (int c; (c = getopt_long(argc, argv, "acde:h", long_options, NULL)) != -1;) {
		if (c == 'a')
			options.only_available = true;
		else if (c == 'c')
			options.only_available = options.check = true;
		else if (c == 'd')
			options.detail = true;
		else if (c == 'e')
			options.event = optarg;
		else if (c & KIND)
			options.kinds |= c & ~KIND;
		else
			exit_with_usage(c, usage);
	}
	if (optind < argc)
		exit_with_usage('?', usage);
	return options;
}

static void print_terms(const PAPI_event_info_t *info, bool described)
{
	for (unsigned i = 0; i < info->count; i++) {
		PAPI_event_info_t term;

		printf(" Native Code[%u]: %#x |%s|\n", i, info->code[i], info->name[i]);
		if (described && PAPI_get_event_info((int)info->code[i], &term) == PAPI_OK)
			printf(" Native Event Description: |%s|\n\n", term.long_descr);
	}
}

static void describe(const char *name)
{
	PAPI_event_info_t info;
	int event;

	if (PAPI_event_name_to_code(name, &event) != PAPI_OK ||
	    PAPI_get_event_info(event, &info) != PAPI_OK) {
		printf("Sorry, an event by the name '%s' could not be found.\n", name);
		return;
	}
	printf("%-30s%s\n", "Event name:", info.symbol);
	printf("%-30s%#x\n", "Event Code:", info.event_code);
	if (!IS_PRESET(event)) {
		printf("%-29s|%s|\n", "Description:", info.long_descr);
		return;
	}
	printf("%-30s%u\n", "Number of Native Events:", info.count);
	printf("%-29s|%s|\n", "Short Description:", info.short_descr);
	printf("%-29s|%s|\n", "Long Description:", info.long_descr);
	printf("%-29s|%s|\n", "Developer's Notes:", info.note);
	printf("%-29s|%s|\n", "Derived Type:", info.derived);
	printf("%-29s|%s|\n", "Postfix Processing String:", info.postfix);
	print_terms(&info, true);
	printf("\nPRESET event %s is %savailable on this architecture%c\n", info.symbol,
	       info.count ? "" : "NOT ", info.count ? '.' : '!');
}

static void print_heading(const struct options *options)
{
	print_rule('=');
	puts("  PAPI Preset Events");
	print_rule('=');
	if (options->detail)
		puts("Symbol       Event Code Count   |Short Description|\n"
		     " |Long Description|\n |Developer's Notes|\n |Derived|\n |PostFix|\n"
		     " Native Code[n]: <hex> |name|");
	else
		print_preset_heading(!options->only_available);
}

static void print_preset(const PAPI_event_info_t *info, bool available,
			 const struct options *options)
{
	if (options->detail) {
		printf("%s\t%#x\t%u\t|%s|\n |%s|\n |%s|\n |%s|\n |%s|\n", info->symbol,
		       info->event_code, info->count, info->short_descr, info->long_descr,
		       info->note, info->derived, info->postfix);
		print_terms(info, false);
	} else if (options->only_available) {
		print_preset_row(info, NULL);
	} else {
		print_preset_row(info, available ? "Yes" : "No");
	}
}

static void list(const struct options *options)
{
	int set = new_set(), event, possible = 0, available = 0, derived = 0;

	print_heading(options);
	for (bool more = first_preset(&event); more;
	     more = PAPI_enum_event(&event, PAPI_ENUM_EVENTS) == PAPI_OK) {
		PAPI_event_info_t info;

		if (PAPI_get_event_info(event, &info) != PAPI_OK ||
		    (options->kinds && !(options->kinds & info.event_type)))
			continue;

		bool works = options->check ? fits(set, event) : PAPI_query_event(event) == PAPI_OK;

		possible++;
		available += works;
		derived += works && is_derived(&info);
		if (works || !options->only_available)
			print_preset(&info, works, options);
	}
	print_rule('-');
	if (options->only_available)
		printf("Of %d available events, ", available);
	else
		printf("Of %d possible events, %d are available, of which ", possible, available);
	printf("%d %s derived.\n\n", derived, derived == 1 ? "is" : "are");
}

int main(int argc, char **argv)
{
	struct options options = parse(argc, argv);

	start_papi();
	print_banner("Available PAPI preset and user defined events plus hardware information.");
	if (options.event)
		describe(options.event);
	else
		list(&options);
	return finish_output();
}
