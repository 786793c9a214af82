/* The answers, as the lines that the summary of a report opens with. */
#include "base/error.h"
#include "views/answers.h"
#include "views/human.h"
#include "views/window.h"

#define WIDEST_NAME 100
#define MOST_ACTIVITIES 5
#define WIDEST_SCRIPT_NAME 40

struct wording {
	struct pl_outlet *outlet;
	enum perfloom_quality quality;
	struct pl_answers answers;
};

static struct pl_words word_time(const struct wording *w, uint64_t ns)
{
	return pl_human_figure(w->outlet, PL_TIME, (struct pl_figure){ ns, w->quality });
}

static int percent(uint64_t part, uint64_t whole)
{
	return (int)((pl_mul_div(part, 200, pl_max(whole, 1)) + 1) / 2);
}

static void put_wall_time(const struct wording *w)
{
	const struct pl_answers *a = &w->answers;
	bool shown[PL_NR_ACTIVITIES] = { 0 };
	FILE *out = w->outlet->file;

	pl_put_label(w->outlet, "Wall time:");
	fprintf(out, "%s in ", word_time(w, a->main_ns).text);
	if (a->nr_leads == 1)
		fputs(a->nr_main ? "the main thread" : "the busiest thread", out);
	else
		fprintf(out, "%s main%s threads", pl_human_count(a->nr_leads).text,
			a->nr_main < a->nr_leads ? " or busiest" : "");
	for (int place = 0; place < MOST_ACTIVITIES; place++) {
		int top = -1;

		for (int i = 0; i < PL_NR_ACTIVITIES; i++)
			if (!shown[i] && (top < 0 || a->activities[i] > a->activities[top]))
				top = i;
		if (!pl_is_worth_a_word(a->activities[top], a->main_ns))
			break;
		shown[top] = true;
		fprintf(out, "%s %d%% %s", place ? "," : ":",
			percent(a->activities[top], a->main_ns), pl_activity_name(top));
	}
	fputc('\n', out);
}

/* The line is for the caller to end. */
static void put_finding(const struct wording *w, const char *label,
			const struct pl_finding *finding)
{
	pl_put_label(w->outlet, label);
	pl_put_printable(w->outlet, finding->function, WIDEST_NAME);
	if (*finding->detail) {
		fputs(", in ", w->outlet->file);
		pl_put_printable(w->outlet, finding->detail, WIDEST_NAME);
	}
	fprintf(w->outlet->file, ": %s", word_time(w, finding->ns).text);
}

static void put_script(const struct wording *w)
{
	const struct pl_finding *script = w->answers.script;
	FILE *out = w->outlet->file;

	pl_put_label(w->outlet, "Your Python:");
	for (size_t i = 0; i < ARRAY_SIZE(w->answers.script) && script[i].ns; i++) {
		fputs(i ? ", " : "", out);
		pl_put_printable(w->outlet, script[i].function, WIDEST_SCRIPT_NAME);
		if (script[i].has_namesake) {
			fputs(" of ", out);
			pl_put_printable(w->outlet, script[i].module, WIDEST_SCRIPT_NAME);
		}
		fprintf(out, " %s", word_time(w, script[i].ns).text);
	}
	fputc('\n', out);
}

static void put_slowest_rank(const struct wording *w)
{
	const struct pl_spread *spread = &w->answers.ranks;

	pl_put_label(w->outlet, "Slowest rank:");
	fprintf(w->outlet->file, "rank %d, with %s %s; the mean of the ranks is %s\n",
		(int)spread->slowest_rank, word_time(w, spread->max_ns).text,
		w->answers.activities[PL_MPI] ? "outside MPI" : "of computing",
		word_time(w, spread->total_ns / spread->nr_ranks).text);
}

static void put_imbalance(const struct wording *w)
{
	const struct pl_imbalance *worst = &w->answers.imbalance;

	pl_put_label(w->outlet, "OpenMP:");
	fprintf(w->outlet->file, "imbalance %.2f: thread %d worked %s in ",
		(double)worst->max_ns * (double)worst->nr_threads / (double)worst->total_ns,
		(int)worst->tid, word_time(w, worst->max_ns).text);
	pl_put_printable(w->outlet, w->answers.section.function ?: "parallel sections",
			 WIDEST_NAME);
	fprintf(w->outlet->file, "; the mean of %s is %s\n", pl_human_count(worst->nr_threads).text,
		word_time(w, worst->total_ns / worst->nr_threads).text);
}

int pl_put_answers(struct pl_profile *profile, struct pl_outlet *outlet)
{
	struct wording w = { outlet,
			     pl_quality_of_sums(pl_profile_overview(profile), PERFLOOM_ESTIMATED) };
	const struct pl_answers *a = &w.answers;

	PL_TRY(pl_find_answers(profile, &w.answers));
	if (!a->main_ns)
		return 0;
	fputc('\n', outlet->file);
	put_wall_time(&w);
	if (a->runs_most.ns) {
		put_finding(&w, "Runs most:", &a->runs_most);
		fprintf(outlet->file, ", %d%% of all CPU time\n",
			percent(a->runs_most.ns, a->cpu_ns));
	}
	if (a->waits_most.ns) {
		put_finding(&w, "Waits most:", &a->waits_most);
		fputc('\n', outlet->file);
	}
	if (a->script[0].ns)
		put_script(&w);
	if (a->ranks.nr_ranks)
		put_slowest_rank(&w);
	if (a->imbalance.max_ns)
		put_imbalance(&w);
	return 0;
}
