#include <fnmatch.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/cli.h"
#include "counters/perf.h"
#include "counters/plan.h"
#include "events/exact.h"
#include "events/generic.h"
#include "events/native.h"
#include "events/pmu.h"
#include "events/preset.h"
#include "events/tracepoint.h"
#include "metrics/choice.h"
#include "metrics/table.h"
#include "views/human.h"

static const char help[] =
	"Usage: perfloom list [OPTION]... [WORD]\n"
	"Tries each event and metric, and lists those that work here, with WORD in their\n"
	"name if given. WORD can also be hw, sw, cache, pmu, tracepoint or metric.\n\n"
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
	const char *source; /* The only one to show, or NULL for all. */
	size_t nr_denied;   /* events of PMUs that this user may not count */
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

/* perf's words for kinds of events choose a source. */
static void take_word(struct listing *listing, const char *word)
{
	static const char *const sources[][2] = {
		{ "hw", "hardware" },	 { "sw", "software" },
		{ "pmu", "pmu" },	 { "tracepoints", "tracepoint" },
		{ "metrics", "metric" }, { "metricgroup", "metric" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (pl_same_name(word, sources[i][0]) || pl_same_name(word, sources[i][1]))
			listing->source = sources[i][1];
	listing->word = listing->source ? "" : word;
}

static bool has_word(const struct listing *listing, const char *name)
{
	return strcasestr(name, listing->word) || fnmatch(listing->word, name, FNM_CASEFOLD) == 0;
}

static bool shows_source(const struct listing *listing, const char *source)
{
	return !listing->source || strcmp(listing->source, source) == 0;
}

static void put_row(struct listing *listing, const char *name, const char *source,
		    const char *description)
{
	if (!shows_source(listing, source))
		return;
	pl_table_text(&listing->table, name);
	pl_table_text(&listing->table, source);
	pl_table_text(&listing->table, description);
	pl_table_end_row(&listing->table);
}

static const char *source_of(const struct listing *listing, const struct pl_plan *plan)
{
	if (plan->formulas.items[0].exact)
		return pl_formula_is_simulated(&plan->formulas.items[0]) ? "simulated" : "exact";
	if (plan->formulas.items[0].rate)
		return "estimate";
	if (pl_counter_is_hardware(&plan->counters.items[0]))
		return "hardware";
	return listing->have_perf ? "software" : "accounting";
}

static int plan_event(const char *name, struct pl_plan *plan)
{
	struct pl_event event;

	return pl_event_parse(name, &event) ?: pl_plan_add(plan, &event, PL_ESTIMATES_ALLOWED);
}

static void put_event_row(struct listing *listing, const char *name, const char *description)
{
	pl_cleanup(pl_plan_free) struct pl_plan plan = { 0 };

	if (has_word(listing, name) && plan_event(name, &plan) == 0)
		put_row(listing, name, source_of(listing, &plan), description);
}

/* "cache" also finds the caches' events that do not have it in their names. */
static void put_generic_row(struct listing *listing, const struct pl_generic_event *generic)
{
	const struct pl_exact_event *exact = pl_exact_mode() ? pl_exact_find(generic->name) : NULL;
	const char *word = listing->word;

	if (generic->type == PERF_TYPE_HW_CACHE && pl_same_name(word, "cache"))
		listing->word = "";
	put_event_row(listing, generic->name, exact ? exact->description : generic->description);
	listing->word = word;
}

static int put_pmu_rows(struct listing *listing)
{
	pl_cleanup(pl_strings_free) pl_strings names = { 0 };

	PL_TRY(shows_source(listing, "pmu") ? pl_pmu_list_events(&names) : 0);
	pl_vec_for_each(name, &names) {
		pl_cleanup(pl_plan_free) struct pl_plan plan = { 0 };
		char description[64];
		int err = has_word(listing, *name) ? plan_event(*name, &plan) : -ENOENT;

		listing->nr_denied += err == -EACCES;
		if (err)
			continue;

		const char *unit = plan.formulas.items[0].unit;

		snprintf(description, sizeof(description), "%s%s%s",
			 plan.counters.items[0].of_cpus ? "of the whole machine" : "of each thread",
			 *unit ? ", in " : "", unit);
		put_row(listing, *name, "pmu", description);
	}
	return 0;
}

/* Closing a tracepoint takes the kernel many milliseconds, so one is tried for all of them. */
static int put_tracepoint_rows(struct listing *listing)
{
	pl_cleanup(pl_strings_free) pl_strings names = { 0 };
	pl_cleanup(pl_plan_free) struct pl_plan plan = { 0 };

	if (!shows_source(listing, "tracepoint") || !(listing->source || *listing->word))
		return 0;

	int err = pl_tracepoint_list("*", &names);

	for (size_t i = 0; !err && i < names.count; i++) {
		if (!has_word(listing, names.items[i]))
			continue;
		err = plan.formulas.count ? 0 : plan_event(names.items[i], &plan);
		if (!err)
			put_row(listing, names.items[i], "tracepoint", NULL);
	}
	return listing->source || err == -ENOMEM ? err : 0;
}

static void put_metric_row(struct listing *listing, const struct pl_metric *metric)
{
	pl_cleanup(pl_metric_choice_free) struct pl_metric_choice choice = { 0 };
	pl_autovec pl_event_list events = { 0 };

	if (shows_source(listing, "metric") &&
	    (has_word(listing, metric->name) || has_word(listing, metric->sets)) &&
	    pl_metrics_choose(metric->name, &choice, &events) == 0)
		put_row(listing, metric->name, "metric",
			pl_table_keep(&listing->table, "for -M: %s", metric->description));
}

static int put_rows(struct listing *listing)
{
	const struct pl_generic_event *generic;
	const struct pl_preset *preset;

	for (size_t i = 0; (generic = pl_generic_at(i)); i++)
		put_generic_row(listing, generic);
	for (size_t i = 0; pl_exact_at(i); i++)
		if (pl_exact_at(i)->description && !pl_generic_find(pl_exact_at(i)->name))
			put_event_row(listing, pl_exact_at(i)->name, pl_exact_at(i)->description);
	for (size_t i = 0; (preset = pl_preset_at(i)); i++)
		put_event_row(listing, preset->name, preset->description);
	PL_TRY(put_pmu_rows(listing));
	PL_TRY(put_tracepoint_rows(listing));
	for (size_t i = 0; pl_metric_at(i); i++)
		put_metric_row(listing, pl_metric_at(i));
	return 0;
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

	if (pl_exact_mode())
		text = "Simulated events come from a model of the caches and the branch predictor.";
	else if (!listing->have_perf)
		text = "perf_event is denied here, so few events open. 'perfloom doctor' says why.";
	else if (!pl_have_pmu())
		text = "This machine has no hardware counters. 'perfloom doctor' says more.";
	else if (!listing->native)
		text = "'perfloom list --native' shows the CPU's own events.";
	if (listing->report.outlet.format->audience != PL_FOR_PEOPLE)
		return;
	if (text)
		printf("\n%s\n", text);
	if (listing->nr_denied && listing->have_perf)
		printf("Events of PMUs that take a lower kernel.perf_event_paranoid, or CAP_PERFMON: %zu.\n",
		       listing->nr_denied);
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

	PL_TRY(pl_take_options(argc, argv, ":h", known, take_option, &listing));
	if (argc - optind > 1)
		return pl_fail(EINVAL, "list takes one word to look for, and '%s' is a second",
			       argv[optind + 1]);
	take_word(&listing, optind < argc ? argv[optind] : "");
	listing.have_perf = pl_perf_access() == 0;
	listing.table = (struct pl_table){ .outlet = &listing.report.outlet, .view = "event" };
	pl_table_columns(&listing.table, columns, ARRAY_SIZE(columns));
	PL_TRY(pl_table_finish(&listing.table,
			       listing.native ? put_native_rows(&listing) : put_rows(&listing)));
	explain_what_is_missing(&listing);
	return 0;
}

const struct pl_command pl_list_command = {
	"list", "list the events that really open here", help, PL_EXIT_TROUBLE, run,
};
