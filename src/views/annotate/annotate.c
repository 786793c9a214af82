#include "views/annotate/annotate.h"

#include <ctype.h>
#include <stdarg.h>

#include "base/error.h"
#include "base/memstream.h"
#include "profile/text.h"
#include "symbols/namer.h"
#include "views/annotate/costs.h"
#include "views/annotate/find_source.h"
#include "views/human.h"
#include "views/view.h"

#define LONGEST_SHOWN_GAP 12 /* between the contexts of two lines */
#define FARTHEST_HEAD 200    /* from the first line with a cost up to the function's name */
#define LONGEST_LINE 1000    /* bytes, for people */
#define TAB_WIDTH 4

struct listing {
	struct pl_profile *profile;
	const struct pl_annotate_request *request;
	struct pl_line_costs costs;
	struct pl_stack_events events;
	struct pl_table table;
	pl_strings notes;
	bool is_for_people;

	/* The file at hand. */
	const char *path;
	struct pl_found_source source;
	uint32_t next_number; /* The lines before this have been shown or left out. */
};

static void free_listing(struct listing *l)
{
	pl_line_costs_free(&l->costs);
	pl_strings_free(&l->notes);
	pl_found_source_free(&l->source);
}

static PL_PRINTF(2, 3) int add_note(struct listing *l, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return pl_strings_add(&l->notes, length < 0 ? NULL : text);
}

static int note_state(struct listing *l)
{
	const char *found = l->source.path;

	if (l->source.rival)
		return add_note(
			l, "%s may be %s or %s, which differ. Name the right one with --source.",
			l->path, found, l->source.rival);
	switch (l->source.state) {
	case PL_SOURCE_MISSING:
		return add_note(
			l,
			l->request->folders.count ?
				"%s cannot be read, and is in no folder of --source." :
				"%s cannot be read. If it has moved, name its folder with --source.",
			l->path);
	case PL_SOURCE_CHANGED:
		return add_note(
			l,
			"%s has changed since the run, so the costs may stand beside the wrong lines.",
			found);
	case PL_SOURCE_UNCHECKED:
		return add_note(
			l,
			"The run has not seen %s, so it is unknown whether that is the text that ran.",
			found);
	case PL_SOURCE_NEWER:
		return add_note(
			l,
			"%s was written after the program was built or started, so it may not be the text that ran.",
			found);
	default:
		return 0;
	}
}

static void put_columns(struct listing *l)
{
	const struct pl_overview *overview = l->table.overview;
	struct pl_weight weight = pl_weight_of(overview, PL_CPU_TIME);
	enum pl_column_kind kind = weight.is_time ? PL_TIME : PL_COUNT;
	const struct pl_column columns[] = {
		{ "function", PL_TEXT, PL_FOR_PROGRAMS },
		{ "module", PL_TEXT, PL_FOR_PROGRAMS },
		{ "file", PL_TEXT, PL_FOR_PROGRAMS },
		{ "line", PL_ID, PL_FOR_PROGRAMS },
		{ "self", PL_COUNT, PL_FOR_PROGRAMS },
		{ "total", PL_COUNT, PL_FOR_PROGRAMS },
		{ pl_table_keep(&l->table, "self_%s", weight.column), kind, PL_FOR_PROGRAMS },
		{ weight.column, kind, PL_FOR_PROGRAMS },
	};
	const struct pl_column of_waits_and_people[] = {
		{ "self_wait_ns", PL_TIME, PL_FOR_PROGRAMS },
		{ "wait_ns", PL_TIME, PL_FOR_PROGRAMS },
		{ "share", PL_WORDED, PL_FOR_PEOPLE },
		{ "running", PL_WORDED, PL_FOR_PEOPLE, weight.is_time ? NULL : weight.name },
		{ "own", PL_WORDED, PL_FOR_PEOPLE, "self" },
		{ "waiting", PL_WORDED, PL_FOR_PEOPLE },
	};
	static const struct pl_column of_source[] = {
		{ "number", PL_WORDED, PL_FOR_PEOPLE, "line" },
		{ "source", PL_TEXT, .is_wide = true },
		{ "source_state", PL_TEXT, PL_FOR_PROGRAMS },
	};

	pl_table_columns(&l->table, columns, ARRAY_SIZE(columns));
	pl_table_columns(&l->table, of_waits_and_people, ARRAY_SIZE(of_waits_and_people));
	for (size_t i = 1; i < l->events.count; i++) {
		const char *name = l->events.items[i].name;
		const struct pl_column of_event[] = {
			{ pl_table_keep(&l->table, "self_%s", name), PL_COUNT, PL_FOR_PROGRAMS },
			{ name, PL_COUNT, PL_FOR_PROGRAMS },
			{ name, PL_WORDED, PL_FOR_PEOPLE,
			  pl_table_keep(&l->table, "self %s", name) },
		};

		pl_table_columns(&l->table, of_event, ARRAY_SIZE(of_event));
	}
	pl_table_columns(&l->table, of_source, ARRAY_SIZE(of_source));
}

/* The weight of waits is an estimate, as is that of the samples which they come with. */
static struct pl_figure own_figure(const struct listing *l, size_t event, uint64_t value)
{
	return (struct pl_figure){ value, l->events.items[event].total.quality };
}

static struct pl_figure total_figure(const struct listing *l, size_t event, uint64_t value)
{
	return pl_figure_of_calls(l->table.overview, value, l->events.items[event].total.quality);
}

static void put_figures(struct listing *l, const struct pl_cost costs[static PL_NR_COSTS])
{
	const struct pl_overview *overview = l->table.overview;
	bool has_waits = overview->sampling.has_waits;
	enum perfloom_quality of_counts = pl_has_exact_samples(overview) ?
						  l->events.items->total.quality :
						  pl_quality_of_counts(overview);

	pl_table_figure(&l->table, (struct pl_figure){ costs[PL_RAN].self_count, of_counts });
	pl_table_figure(&l->table,
			pl_figure_of_calls(overview, costs[PL_RAN].total_count, of_counts));
	pl_table_figure(&l->table, own_figure(l, 0, costs[PL_RAN].self_weight));
	pl_table_figure(&l->table, total_figure(l, 0, costs[PL_RAN].total_weight));
	pl_table_figure(&l->table,
			has_waits ? own_figure(l, 0, costs[PL_WAITED].self_weight) : PL_NO_FIGURE);
	pl_table_figure(&l->table, has_waits ? total_figure(l, 0, costs[PL_WAITED].total_weight) :
					       PL_NO_FIGURE);
}

/* People see nothing where there is no cost. */
static struct pl_words word_figure(struct listing *l, int kind, struct pl_figure figure)
{
	bool is_time = kind == PL_WAITED || pl_samples_are_time(l->table.overview);

	return figure.value && l->is_for_people ?
		       pl_human_figure(l->table.outlet, is_time ? PL_TIME : PL_COUNT, figure) :
		       (struct pl_words){ 0 };
}

/* Where callers are unknown, people see the lines' own costs in place of the totals. */
static struct pl_words word_total(struct listing *l, int kind, uint64_t weight)
{
	return word_figure(l, kind,
			   pl_knows_callers(l->table.overview) ? total_figure(l, 0, weight) :
								 own_figure(l, 0, weight));
}

/* `words` has room for each event, and has to last to the end of the row. */
static void put_other_events(struct listing *l, const struct pl_cost *cost, struct pl_words *words)
{
	for (size_t i = 1; i < l->events.count; i++) {
		struct pl_other_cost other =
			cost->others ? cost->others[i - 1] : (struct pl_other_cost){ 0 };

		words[i] = word_figure(l, PL_RAN, own_figure(l, i, other.self));
		pl_table_figure(&l->table, own_figure(l, i, other.self));
		pl_table_figure(&l->table, total_figure(l, i, other.total));
		pl_table_text(&l->table, *words[i].text ? words[i].text : NULL);
	}
}

static struct pl_words word_share(struct listing *l, uint64_t part, uint64_t all)
{
	return part ? pl_human_figure(l->table.outlet, PL_PERCENT,
				      pl_ratio(pl_measured(part), pl_measured(all))) :
		      (struct pl_words){ 0 };
}

/* For the caller to free. People get blanks for tabs. */
static char *text_of(const struct listing *l, struct pl_source_line line)
{
	size_t length = l->is_for_people ? pl_min(line.length, LONGEST_LINE) : line.length;
	pl_autofree char *text = malloc(length * (l->is_for_people ? TAB_WIDTH : 1) + 1);
	size_t count = 0;

	if (!text)
		return NULL;
	for (size_t i = 0; i < length; i++) {
		bool is_tab = l->is_for_people && line.text[i] == '\t';

		do
			text[count++] = (char)(is_tab || !line.text[i] ? ' ' : line.text[i]);
		while (is_tab && count % TAB_WIDTH);
	}
	text[count] = '\0';
	return pl_valid_text(text);
}

/* `near` is the line itself if it has a cost, and else one whose context it is. */
static int put_row(struct listing *l, const struct pl_line_cost *near, uint32_t number,
		   const char *label, const char *text)
{
	static const char *const states[] = { "missing", "changed", "unchecked", "newer", "same" };
	static const struct pl_cost none[PL_NR_COSTS];
	const struct pl_cost *costs = number == near->key.number ? near->costs : none;
	struct pl_words words[] = {
		word_share(l, costs[PL_RAN].total_weight, l->costs.whole[PL_RAN].total_weight),
		word_total(l, PL_RAN, costs[PL_RAN].total_weight),
		word_figure(l, PL_RAN, own_figure(l, 0, costs[PL_RAN].self_weight)),
		word_total(l, PL_WAITED, costs[PL_WAITED].total_weight),
	};
	struct pl_words of_events[ARRAY_SIZE(l->events.items)];

	pl_table_text(&l->table, near->function->name);
	pl_table_text(&l->table, near->module);
	pl_table_text(&l->table, *l->path ? l->path : NULL);
	pl_table_number(&l->table, number ?: PERFLOOM_UNKNOWN);
	put_figures(l, costs);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		pl_table_text(&l->table, *words[i].text ? words[i].text : NULL);
	put_other_events(l, &costs[PL_RAN], of_events);
	pl_table_text(&l->table, label);
	pl_table_text(&l->table, text);
	pl_table_text(&l->table, states[l->source.state]);
	return pl_table_end_row(&l->table);
}

static int put_remark(struct listing *l, const struct pl_line_cost *near, const char *label,
		      const char *text)
{
	return l->is_for_people ? put_row(l, near, near->key.number ^ 1, label, text) : 0;
}

static int put_line(struct listing *l, const struct pl_line_cost *near, uint32_t number)
{
	bool has_text = number && number <= l->source.lines.count;
	pl_autofree char *text = has_text ? text_of(l, l->source.lines.items[number - 1]) : NULL;
	struct pl_words label;

	if (has_text && !text)
		return pl_fail_memory();
	snprintf(label.text, sizeof(label.text), number ? "%u" : "?", number);
	return put_row(l, near, number, label.text,
		       number || !l->is_for_people ? text : "(at lines that are unknown)");
}

/* Shows the lines from `first` to `last`, and those in a short gap before them. */
static int put_lines(struct listing *l, const struct pl_line_cost *near, uint64_t first,
		     uint64_t last)
{
	if (l->next_number && first <= (uint64_t)l->next_number + LONGEST_SHOWN_GAP &&
	    first <= l->source.lines.count)
		first = l->next_number;
	else if (l->next_number && l->source.lines.count)
		PL_TRY(put_remark(l, near, "...", NULL));
	for (uint64_t number = first; number <= last; number++)
		PL_TRY(put_line(l, near, (uint32_t)number));
	l->next_number = (uint32_t)last + 1;
	return 0;
}

static bool is_of_name(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The profile does not say where a function starts. It is mostly the last line with its name. */
static uint32_t find_head(const struct listing *l, const struct pl_line_cost *first)
{
	const char *name = l->costs.function->name;
	const char *end = name + pl_min(pl_plain_name_length(name), strcspn(name, "<")),
		   *start = end;

	while (start > name && is_of_name(start[-1]))
		start--;

	size_t length = (size_t)(end - start);

	if (!length || first->key.file != 1 || first->key.number > l->source.lines.count)
		return 0;
	for (uint32_t number = first->key.number;
	     number > pl_minus(first->key.number, FARTHEST_HEAD); number--) {
		struct pl_source_line line = l->source.lines.items[number - 1];

		for (size_t at = 0; at + length <= line.length; at++)
			if (strncasecmp(line.text + at, start, length) == 0 &&
			    (!at || !is_of_name(line.text[at - 1])) &&
			    (at + length == line.length || !is_of_name(line.text[at + length])))
				return number;
	}
	return 0;
}

static int put_with_context(struct listing *l, const struct pl_line_cost *line, bool is_last)
{
	uint64_t number = line->key.number, count = l->source.lines.count;
	uint64_t context = number <= count ? l->request->context : 0;
	uint64_t first = pl_max(pl_minus(number, context), 1);
	uint64_t last = pl_max(
		pl_min(number + context, is_last ? count : pl_min(count, line[1].key.number - 1)),
		number);
	uint32_t head = l->next_number ? 0 : find_head(l, line);

	if (head && head < first)
		PL_TRY(put_lines(l, line, head, head));
	return put_lines(l, line, head > first ? head : first, last);
}

static int put_file(struct listing *l, const struct pl_line_cost *first,
		    const struct pl_line_cost *end)
{
	l->path = pl_names_text(&l->costs.files, first->key.file);
	pl_found_source_free(&l->source);
	l->source = (struct pl_found_source){ 0 };
	l->next_number = 0;
	/* Python calls code that has no file <string> or the like. */
	if (*l->path && *l->path != '<' && end[-1].key.number) {
		pl_autovec pl_source_records records = { 0 };

		PL_TRY(pl_profile_load_sources(l->profile, &records));
		PL_TRY(pl_find_source(&records, l->path, &l->request->folders, &l->source));
		PL_TRY(note_state(l));
	}

	pl_autofree char *shown =
		pl_valid_text(l->source.state == PL_SOURCE_MISSING ? l->path : l->source.path);

	if (!shown)
		return pl_fail_memory();
	if (*shown)
		PL_TRY(put_remark(l, first, NULL, pl_table_keep(&l->table, "--- %s", shown)));
	for (const struct pl_line_cost *line = first + !first->key.number; line < end; line++)
		PL_TRY(put_with_context(l, line, line + 1 == end));
	return first->key.number ? 0 : put_line(l, first, 0);
}

static void put_heading(struct listing *l)
{
	static const char *const verbs[] = { "ran", "waited" };
	const struct pl_outlet *outlet = l->table.outlet;

	pl_set_style(outlet, PL_BOLD);
	pl_put_printable(outlet, l->costs.function->name, 200);
	pl_set_style(outlet, PL_PLAIN);
	if (l->costs.nr_names > 1)
		fprintf(outlet->file, " and %zu more", l->costs.nr_names - 1);
	for (int kind = 0, count = 0; kind < PL_NR_COSTS; kind++) {
		uint64_t weight = l->costs.whole[kind].total_weight;
		bool is_event = kind == PL_RAN && !pl_samples_are_time(l->table.overview);

		if (!weight)
			continue;
		fprintf(outlet->file, "%s %s %s%s", count++ ? " and" : "",
			is_event ? "had" : verbs[kind], word_total(l, kind, weight).text,
			is_event ? " " : "");
		pl_put_printable(outlet, is_event ? l->table.overview->sampling.event : "",
				 SIZE_MAX);
		fprintf(outlet->file, " (%s of all)",
			word_share(l, weight, l->costs.samples[kind].weight).text);
	}
	fputs("\n\n", outlet->file);
}

static int put_files(struct listing *l)
{
	const struct pl_line_cost *first = l->costs.lines.items,
				  *all = first + l->costs.lines.count;

	put_columns(l);
	for (const struct pl_line_cost *end = first; first < all; first = end) {
		while (end < all && end->key.file == first->key.file)
			end++;
		PL_TRY(put_file(l, first, end));
	}
	return 0;
}

static int check_lines(const struct pl_line_costs *costs)
{
	pl_vec_for_each(line, &costs->lines)
		if (line->key.number)
			return 0;
	if (!costs->lines.count)
		return pl_fail(ENOENT, "none of the chosen samples has the function '%s'",
			       costs->function->name);
	return pl_fail(
		ENOENT, "the profile has no lines for '%s'; %s", costs->function->name,
		strcmp(costs->lines.items->module, PL_JIT_MODULE) == 0 ?
			"a JIT's map gives only names" :
			"they take a build with -g or its debug file, and 'perfloom report' tells if that could not be read");
}

int pl_annotate(struct pl_profile *profile, const struct pl_annotate_request *request,
		struct pl_outlet *outlet, const struct pl_outlet *remarks)
{
	struct pl_query query = { .filter = request->filter };
	pl_cleanup(free_listing) struct listing l = {
		profile, request,
		.table = { outlet, pl_profile_overview(profile), "annotate", &query },
		.is_for_people = outlet->format->audience == PL_FOR_PEOPLE
	};

	PL_TRY(pl_load_line_costs(profile, request, &l.costs));
	PL_TRY(check_lines(&l.costs));
	pl_list_stack_events(l.table.overview, &l.events);
	if (l.is_for_people)
		put_heading(&l);
	PL_TRY(pl_table_finish(&l.table, put_files(&l)));
	if (l.is_for_people) {
		pl_put_legend(outlet);
		pl_put_window(outlet, l.table.overview);
	}
	pl_vec_for_each(note, &l.notes)
		pl_put_paragraph(l.is_for_people ? outlet : remarks, PL_YELLOW, "Note: ", *note);
	return pl_flush_file(outlet->file, "the report");
}
