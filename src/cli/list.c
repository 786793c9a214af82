#include <string.h>

#include "base/error.h"
#include "cli/cli.h"
#include "counters/perf.h"
#include "counters/plan.h"
#include "events/exact.h"
#include "events/generic.h"
#include "events/native.h"
#include "events/preset.h"
#include "views/human.h"

static const char help[] =
	"Usage: perfloom list [OPTION]... [WORD]\n"
	"Tries each event, and lists those that open here, with WORD in their name if given.\n\n"
	"      --native         the CPU's own events, by libpfm4's names\n"
	"      --exact          those that open under 'perfloom stat --exact'\n"
	"      --format FORMAT  table (the default), csv or json\n";

enum {
	OPTION_NATIVE = PL_FIRST_OWN_OPTION,
	OPTION_EXACT
};

struct listing {
	struct pl_report_options report;
	struct pl_table table;
	const char *word;
	bool native;
	bool have_perf;
};

static int take_option(int option, const char *value, void *data)
{
	struct listing *listing = data;

	if (option == OPTION_EXACT)
		pl_exact_choose();
	else if (option == OPTION_NATIVE)
		listing->native = true;
	else
		return pl_take_report_option(option, value, &listing->report);
	return 0;
}

static const char *source_of(const struct listing *listing, const struct pl_plan *plan)
{
	if (plan->formulas.items[0].exact)
		return "exact";
	if (plan->formulas.items[0].rate)
		return "estimate";
	if (pl_counter_is_hardware(&plan->counters.items[0]))
		return "hardware";
	return listing->have_perf ? "software" : "accounting";
}

static void put_event_row(struct listing *listing, const char *name, const char *description)
{
	struct pl_table *table = &listing->table;
	struct pl_plan plan = { 0 };
	struct pl_event event;

	if (strcasestr(name, listing->word) && pl_event_parse(name, &event) == 0 &&
	    pl_plan_add(&plan, &event, PL_ESTIMATES_ALLOWED) == 0) {
		pl_table_text(table, name);
		pl_table_text(table, source_of(listing, &plan));
		pl_table_text(table, description);
		pl_table_end_row(table);
	}
	pl_plan_free(&plan);
}

static int put_native_rows(struct listing *listing)
{
	pl_autovec pl_native_list natives = { 0 };

	if (pl_have_pmu())
		PL_TRY(pl_native_list_all(&natives));
	pl_vec_for_each(native, &natives) {
		char name[PL_MAX_EVENT_NAME];

		snprintf(name, sizeof(name), "%s::%s%s%s", native->pmu, native->name,
			 native->umask ? ":" : "", native->umask ? native->umask : "");
		put_event_row(listing, name, native->description);
	}
	return 0;
}

static void explain_what_is_missing(const struct listing *listing)
{
	const char *text = NULL;

	if (!listing->have_perf)
		text = "perf_event is denied here, so few events open. 'perfloom doctor' says why.";
	else if (!pl_have_pmu())
		text = "This machine has no hardware counters. 'perfloom doctor' says more.";
	else if (!listing->native)
		text = "'perfloom list --native' shows the CPU's own events.";
	if (text && listing->report.outlet.format->audience == PL_FOR_PEOPLE)
		printf("\n%s\n", text);
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		{ "exact", no_argument, NULL, OPTION_EXACT },
		{ "native", no_argument, NULL, OPTION_NATIVE },
		PL_FORMAT_OPTION,
		PL_HELP_OPTION,
		{ 0 },
	};
	static const struct pl_column columns[] = {
		{ "event", PL_TEXT },
		{ "source", PL_TEXT },
		{ "description", PL_TEXT },
	};
	struct listing listing = { .report.outlet = pl_outlet_to(stdout) };
	const struct pl_generic_event *generic;
	const struct pl_preset *preset;

	PL_TRY(pl_take_options(argc, argv, ":h", known, take_option, &listing));
	if (argc - optind > 1)
		return pl_fail(EINVAL, "list takes one word to look for, and '%s' is a second",
			       argv[optind + 1]);
	listing.word = optind < argc ? argv[optind] : "";
	listing.have_perf = pl_perf_access() == 0;
	listing.table = (struct pl_table){ .outlet = &listing.report.outlet, .view = "event" };
	pl_table_columns(&listing.table, columns, ARRAY_SIZE(columns));

	for (size_t i = 0; !listing.native && (generic = pl_generic_at(i)); i++)
		put_event_row(&listing, generic->name, generic->description);
	for (size_t i = 0; !listing.native && pl_exact_at(i); i++)
		if (!pl_generic_find(pl_exact_at(i)->name))
			put_event_row(&listing, pl_exact_at(i)->name, pl_exact_at(i)->description);
	for (size_t i = 0; !listing.native && (preset = pl_preset_at(i)); i++)
		put_event_row(&listing, preset->name, preset->description);
	PL_TRY(pl_table_finish(&listing.table, listing.native ? put_native_rows(&listing) : 0));
	explain_what_is_missing(&listing);
	return 0;
}

const struct pl_command pl_list_command = {
	"list", "list the events that really open here", help, PL_EXIT_TROUBLE, run,
};
