#include "cli/stat_output.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "base/error.h"
#include "base/file.h"
#include "base/spelling.h"
#include "views/human.h"

#define TEXT_START "# started on "
#define WIDEST_COMMAND 200

static struct pl_stat_output *self_of(struct pl_listener *listener)
{
	return container_of(listener, struct pl_stat_output, listener);
}

static bool repeats(const struct pl_stat_output *self)
{
	return self->options->collect.nr_runs > 1;
}

static void hear(struct pl_listener *listener, const struct pl_totals *totals)
{
	struct pl_stat_output *self = self_of(listener);
	struct pl_totals part;

	pl_take_interval(&self->intervals, totals, &part);
	if (self->lines.separator)
		pl_put_perf_lines(&self->lines, &part, totals->wall_ns, NULL);
	else
		pl_put_interval(&self->interval_table, &part, totals->wall_ns);
	fflush(self->lines.file);
}

/* A run that ends otherwise than the first has done other work, which would spoil the means. */
static bool hear_end(struct pl_listener *listener, const struct pl_totals *totals, int status,
		     bool was_cut)
{
	struct pl_stat_output *self = self_of(listener);
	uint64_t number = self->runs.wall_ns.nr_runs + 1;
	bool is_first = number == 1, was_killed = status > 128 && status < 128 + NSIG;
	char reason[96] = "";

	if (listener->interval_ns)
		hear(listener, totals);
	if (is_first)
		self->first_status = status;
	if (was_cut || status == PL_EXIT_INTERRUPTED)
		snprintf(reason, sizeof(reason), "was interrupted");
	else if (was_killed || status != self->first_status)
		snprintf(reason, sizeof(reason), "ended with status %d", status);
	if ((is_first || !*reason) && pl_repeats_add(&self->runs, totals) != 0)
		snprintf(reason, sizeof(reason), "could not be added (%s)", perfloom_last_error());
	if (*reason && repeats(self))
		snprintf(self->remark, sizeof(self->remark), "Run %" PRIu64 " %s, so %s.", number,
			 reason,
			 is_first ? "no other was made" : "it is left out and was the last");
	return !*reason;
}

static bool names_descriptor(const char *path)
{
	return pl_starts_with(path, "/dev/std") || pl_starts_with(path, "/dev/fd/") ||
	       pl_starts_with(path, "/proc/");
}

/* perf replaces any file. We replace only its kind of text, since a slip should cost nothing. */
static int clear_text_file(int fd, const char *path, bool appends)
{
	char start[sizeof(TEXT_START)] = "";
	struct stat status;

	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size || appends ||
	    names_descriptor(path))
		return 0;
	if (pl_read_text(path, start, sizeof(start)) < 0 || strcmp(start, TEXT_START) != 0)
		return pl_fail(
			EEXIST,
			"'%s' is not the output of an earlier 'stat -x', and so is not replaced; remove it, or add --append",
			path);
	return ftruncate(fd, 0) == 0 ? 0 : pl_fail_errno("cannot write '%s'", path);
}

static int open_text_file(struct pl_stat_output *self)
{
	const char *name = self->options->text_path;
	bool is_shared = names_descriptor(name) || strcmp(name, "/dev/null") == 0;
	const char *path = self->text_path = is_shared ? strdup(name) : pl_output_path(name);
	time_t now = time(NULL);
	char date[32];

	if (!path)
		return pl_fail_memory();

	FILE *file = fopen(path, "ae");

	if (!file)
		return pl_fail_errno("cannot write '%s'", path);
	self->lines.file = file;
	PL_TRY(clear_text_file(fileno(file), path, self->options->appends));
	fprintf(file, TEXT_START "%s\n", ctime_r(&now, date) ?: "\n");
	return pl_flush_file(file, path);
}

static int add_alias(struct pl_perf_lines *lines, const char *name, const char *typed)
{
	PL_TRY(pl_vec_push(&lines->aliases, (struct pl_alias){ 0 }));

	struct pl_alias *alias = &lines->aliases.items[lines->aliases.count - 1];

	*alias = (struct pl_alias){ strdup(name), strdup(typed) };
	return alias->name && alias->typed ? 0 : -ENOMEM;
}

/* perf names an event as it was typed, and a script looks for that. */
static int find_aliases(struct pl_perf_lines *lines, const char *list)
{
	pl_autofree char *copy = strdup(list);
	struct pl_event event;

	if (!copy)
		return pl_fail_memory();
	for (char *rest = copy, *word; (word = strsep(&rest, ",{}" PL_BLANKS));)
		if (*word && !strchr(word, '/') && pl_event_lookup(word, &event) == 0 &&
		    strcmp(word, event.name) != 0 && add_alias(lines, event.name, word) != 0)
			return pl_fail_memory();
	return 0;
}

int pl_stat_output_init(struct pl_stat_output *self, const struct pl_stat_options *options)
{
	*self = (struct pl_stat_output){
		.listener = { options->interval_ns, hear, hear_end },
		.options = options,
		.lines = { stderr, options->separator },
		.interval_table.outlet = options->report.outlet,
	};
	self->interval_table.outlet.limit = 0;
	if (!options->separator)
		return 0;
	pl_vec_for_each(list, &options->event_lists)
		PL_TRY(find_aliases(&self->lines, *list));
	if (!options->text_path || strcmp(options->text_path, "-") == 0)
		return 0;
	return open_text_file(self);
}

void pl_stat_output_free(struct pl_stat_output *self)
{
	pl_finish_intervals(&self->interval_table, NULL);
	pl_repeats_free(&self->runs);
	pl_vec_for_each(alias, &self->lines.aliases) {
		free(alias->name);
		free(alias->typed);
	}
	pl_vec_free(&self->lines.aliases);
	if (self->lines.file && self->lines.file != stderr)
		fclose(self->lines.file);
	free(self->text_path);
}

static const char untimed_note[] =
	"The kernel's accounting at the end of the run showed more than was counted. That belongs to no known time, and is in the last interval.";

static int finish_lines(struct pl_stat_output *self, const struct pl_overview *overview)
{
	double errors[PERFLOOM_MAX_EVENTS];
	struct pl_totals means;

	pl_repeats_means(&self->runs, &means, errors);
	if (!self->listener.interval_ns)
		pl_put_perf_lines(&self->lines, &means, 0, repeats(self) ? errors : NULL);
	if (*self->remark)
		pl_put_perf_comment(&self->lines, "Note: ", self->remark);
	pl_vec_for_each(note, &overview->notes)
		if (note->is_loss)
			pl_put_perf_comment(&self->lines, "Lost: ", note->text);
	return self->text_path ? pl_flush_file(self->lines.file, self->text_path) : 0;
}

static void put_series_headline(const struct pl_stat_output *self, const char *command,
				const struct pl_outlet *outlet)
{
	uint64_t count = self->runs.wall_ns.nr_runs;

	fputc('\n', outlet->file);
	pl_set_style(outlet, PL_BOLD);
	pl_put_printable(outlet, command, WIDEST_COMMAND);
	pl_set_style(outlet, PL_PLAIN);
	fprintf(outlet->file, "\n%s run%s, exit status %d\n\n", pl_human_count(count).text,
		count == 1 ? "" : "s", self->first_status & 255);
}

/* The notes are those of the last run, but for the one that says so in its profile. */
static int summarise_series(const struct pl_stat_output *self, struct pl_overview overview,
			    struct pl_outlet *outlet)
{
	pl_autovec __typeof__(overview.notes) notes = { 0 };
	bool is_for_people = outlet->format->audience == PL_FOR_PEOPLE;

	pl_vec_for_each(note, &overview.notes)
		if (strcmp(note->topic, PL_SERIES_TOPIC) != 0 && pl_vec_push(&notes, *note) != 0)
			return pl_fail_memory();
	if (*self->remark &&
	    pl_vec_push(&notes, (struct pl_note_record){ "runs", true, PERFLOOM_UNKNOWN,
							 self->remark }) != 0)
		return pl_fail_memory();
	overview.notes = notes;
	if (is_for_people)
		put_series_headline(self, overview.run.command, outlet);
	PL_TRY(pl_put_repeats(&self->runs, &overview, outlet));
	if (outlet->format == &pl_csv_format)
		pl_put_losses(outlet, &overview);
	if (!is_for_people)
		return 0;
	pl_put_legend(outlet);
	fputs(notes.count ? "\n" : "", outlet->file);
	pl_vec_for_each(note, &notes)
		pl_put_note(outlet, note);
	return 0;
}

static int summarise_run(struct pl_profile *profile, const struct pl_query *query,
			 struct pl_outlet *outlet)
{
	if (outlet->format->audience == PL_FOR_PEOPLE)
		fputc('\n', outlet->file);
	return pl_report(profile, query, outlet);
}

int pl_stat_output_finish(struct pl_stat_output *self, struct pl_profile *profile, bool quiet)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	struct pl_report_options report = self->options->report;
	struct pl_outlet *outlet = &report.outlet;
	bool is_for_people = outlet->format->audience == PL_FOR_PEOPLE;

	if (self->lines.separator)
		return quiet && !self->text_path ? 0 : finish_lines(self, overview);

	int err = pl_finish_intervals(&self->interval_table, overview);

	if (is_for_people && self->intervals.has_untimed)
		pl_put_paragraph(outlet, PL_YELLOW, "Note: ", untimed_note);
	outlet->marks = self->interval_table.outlet.marks;
	if (quiet && is_for_people)
		pl_put_legend(outlet);
	/* For programs, the intervals are the one table. */
	if (!err && !quiet && (is_for_people || !self->listener.interval_ns))
		err = repeats(self) ? summarise_series(self, *overview, outlet) :
				      summarise_run(profile, &report.query, outlet);
	if (err)
		pl_put_paragraph(outlet, PL_RED, "perfloom: ", perfloom_last_error());
	if (outlet->format == &pl_csv_format && !quiet && !repeats(self))
		pl_put_losses(outlet, overview);
	return 0;
}
