#include "views/gpu/summary.h"

#include "base/error.h"
#include "views/gpu/host_code.h"
#include "views/human.h"

#define MOST_CAUSES 6
#define WIDEST_CAUSE 100
#define LEAST_PART 200 /* Less than one part in this many of the whole is not worth a line. */

struct summary {
	struct pl_outlet *outlet;
	struct pl_idleness idleness;
	struct pl_device_sums all;
	size_t nr_devices;
	pl_cause_map causes; /* of all devices */
};

static void free_summary(struct summary *s)
{
	pl_idleness_free(&s->idleness);
	pl_map_free(&s->causes);
}

static void add_device(struct summary *s, const struct pl_device_sums *device)
{
	uint64_t idle_ns = device->is_timed ? device->idle_ns : 0;

	s->nr_devices += device->busy_ns || idle_ns;
	s->all.busy_ns += device->busy_ns;
	s->all.idle_ns += idle_ns;
	s->all.kernel_ns += device->kernel_ns;
	s->all.paused_ns += device->paused_ns;
	s->all.unknown_ns += device->unknown_ns + device->idle_ns - idle_ns;
	s->all.idle_quality = pl_worse(s->all.idle_quality, device->idle_quality);
}

static int add_cause(struct summary *s, const struct pl_cause *cause)
{
	struct pl_cause *sum =
		pl_map_get(&s->causes, { 0, cause->key.kind, cause->key.name, cause->key.caller });

	if (!sum)
		return -ENOMEM;
	sum->ns += cause->ns;
	sum->count += cause->count;
	sum->quality = pl_worse(sum->quality, cause->quality);
	if (pl_period_length(cause->longest) > pl_period_length(sum->longest))
		sum->longest = cause->longest;
	if (cause->doing_ns > sum->doing_ns) {
		sum->doing = cause->doing;
		sum->doing_ns = cause->doing_ns;
	}
	return 0;
}

static struct pl_words word_time(const struct summary *s, uint64_t ns,
				 enum perfloom_quality quality)
{
	return pl_human_figure(s->outlet, PL_TIME, (struct pl_figure){ ns, quality });
}

static struct pl_words word_share(const struct summary *s, uint64_t ns)
{
	return pl_human_figure(
		s->outlet, PL_PERCENT,
		pl_ratio(pl_measured(ns), pl_measured(s->all.busy_ns + s->all.idle_ns)));
}

static void put_shares(const struct summary *s, const struct pl_overview *overview)
{
	const struct pl_device_sums *all = &s->all;
	FILE *out = s->outlet->file;

	pl_put_label(s->outlet, "GPU idle:");
	fprintf(out, "%s, %s of the %s from the first work to the last",
		word_share(s, all->idle_ns).text,
		word_time(s, all->idle_ns, all->idle_quality).text,
		pl_human_time(all->busy_ns + all->idle_ns).text);
	if (pl_window_is_set(overview->window))
		fputs(", cut to the window", out);
	if (s->nr_devices > 1)
		fprintf(out, ", summed over %s devices", pl_human_count(s->nr_devices).text);
	if (all->busy_ns > all->kernel_ns)
		fprintf(out, "; only copying %s",
			word_share(s, all->busy_ns - all->kernel_ns).text);
	fputc('\n', out);
	if (all->paused_ns) {
		pl_put_label(s->outlet, "");
		fprintf(out, "That leaves out %s with the capture paused.\n",
			pl_human_time(all->paused_ns).text);
	}
	if (all->unknown_ns) {
		pl_put_label(s->outlet, "");
		fprintf(out, "That leaves out %s in which work with no times may have run.\n",
			pl_human_time(all->unknown_ns).text);
	}
}

static int put_cause(const struct summary *s, const struct pl_cause *cause, const char *label)
{
	pl_autofree char *phrase = pl_describe_cause(&cause->key);
	enum perfloom_quality of_one = pl_quality_of_gap(cause);
	FILE *out = s->outlet->file;

	if (!phrase)
		return pl_fail_memory();
	pl_put_label(s->outlet, label);
	pl_put_printable(s->outlet, phrase, WIDEST_CAUSE);
	if (cause->doing_ns && pl_is_waiting(cause->doing.activity)) {
		fputs(" (mostly ", out);
		pl_put_printable(s->outlet,
				 cause->doing.call ?: pl_activity_name(cause->doing.activity),
				 WIDEST_CAUSE);
		fputc(')', out);
	}
	fprintf(out, ": %s, %s", word_time(s, cause->ns, cause->quality).text,
		word_share(s, cause->ns).text);
	if (cause->count > 1)
		fprintf(out, "; %s%s gaps, the longest %s", pl_quality_mark(of_one),
			pl_human_count(cause->count).text,
			word_time(s, pl_period_length(cause->longest), of_one).text);
	if (cause->count)
		fprintf(out, "%s at %s", cause->count > 1 ? "" : "; one gap",
			word_time(s, cause->longest.start_ns, of_one).text);
	fputc('\n', out);
	return 0;
}

static bool is_worth_a_line(const struct summary *s, uint64_t ns)
{
	return ns > (s->all.busy_ns + s->all.idle_ns) / LEAST_PART;
}

/* Many small causes may be most of the idle time. */
static void put_the_rest(const struct summary *s, size_t first)
{
	enum perfloom_quality quality = PERFLOOM_MEASURED;
	uint64_t ns = 0, count = 0;

	for (size_t i = first; i < s->causes.count; i++) {
		const struct pl_cause *cause = &s->causes.items[i];

		ns += cause->ns;
		count += cause->ns > 0;
		quality = cause->ns ? pl_worse(quality, cause->quality) : quality;
	}
	if (!is_worth_a_line(s, ns))
		return;
	pl_put_label(s->outlet, first ? "" : "Held up by:");
	fprintf(s->outlet->file, "%s smaller cause%s: %s, %s; '--by idle' shows all\n",
		pl_human_count(count).text, count > 1 ? "s" : "", word_time(s, ns, quality).text,
		word_share(s, ns).text);
}

static int put_causes(struct summary *s, const struct pl_overview *overview)
{
	bool has_host_code = false;
	size_t count = 0;

	pl_sort_causes(&s->causes);
	for (; count < pl_min(s->causes.count, MOST_CAUSES); count++) {
		const struct pl_cause *cause = &s->causes.items[count];

		if (!is_worth_a_line(s, cause->ns))
			break;
		has_host_code |= cause->key.kind == PL_CAUSE_HOST;
		PL_TRY(put_cause(s, cause, count ? "" : "Held up by:"));
	}
	put_the_rest(s, count);
	if (has_host_code && !pl_can_name_host_code(overview)) {
		pl_put_label(s->outlet, "");
		fputs("'perfloom record' names the functions of that host code.\n",
		      s->outlet->file);
	}
	return 0;
}

int pl_put_gpu_summary(struct pl_profile *profile, struct pl_outlet *outlet)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	pl_cleanup(free_summary) struct summary s = { outlet };

	if (!overview->nr_devices)
		return 0;
	if (overview->nr_gpu_rows > PL_MOST_SUMMARY_GPU_ROWS) {
		fputc('\n', outlet->file);
		pl_put_label(outlet, "GPU idle:");
		fprintf(outlet->file,
			"not worked out for over %s launches, copies and waits; ask '--by device' and '--by idle'\n",
			pl_human_count(PL_MOST_SUMMARY_GPU_ROWS).text);
		return 0;
	}
	PL_TRY(pl_find_idleness(profile, &s.idleness));
	pl_vec_for_each(device, &s.idleness.devices)
		add_device(&s, &device->sums);
	pl_vec_for_each(cause, &s.idleness.causes)
		PL_TRY(add_cause(&s, cause));
	if (!s.nr_devices && !s.all.unknown_ns)
		return 0;
	fputc('\n', outlet->file);
	if (s.nr_devices) {
		put_shares(&s, overview);
		return put_causes(&s, overview);
	}
	pl_put_label(outlet, "GPU idle:");
	fputs("unknown, as the work has no times\n", outlet->file);
	return 0;
}
