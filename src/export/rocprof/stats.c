#include "export/rocprof/stats.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "views/human.h"

#define ALL_DOMAINS ((1U << PL_ROCPROF_NR_DOMAINS) - 1)

/* The widths of the summary's columns. Names that are longer widen theirs, up to a limit. */
enum {
	LEAST_NAME_WIDTH = 40,
	MOST_NAME_WIDTH = 1000,
	FIELD_WIDTH = 15,
	NR_FIELDS = 8,
};

const char *pl_rocprof_domain_name(enum pl_rocprof_domain domain)
{
	static const char *const names[] = {
		[PL_DOMAIN_MARKER] = "MARKER_API",
		[PL_DOMAIN_KERNEL] = "KERNEL_DISPATCH",
		[PL_DOMAIN_COPY] = "MEMORY_COPY",
	};

	return names[domain];
}

/* Welford's method: a sum of squares would lose a small spread among long times. */
static void add_call(struct pl_rocprof_tally *tally, uint64_t ns)
{
	tally->calls++;
	if (ns == PERFLOOM_UNKNOWN)
		return;

	double step = (double)ns - tally->mean;

	tally->min_ns = tally->timed++ ? pl_min(tally->min_ns, ns) : ns;
	tally->max_ns = pl_max(tally->max_ns, ns);
	tally->total_ns += ns;
	tally->mean += step / (double)tally->timed;
	tally->squared_deviations += step * ((double)ns - tally->mean);
}

int pl_rocprof_stats_add(struct pl_rocprof_stats *stats, enum pl_rocprof_domain domain,
			 uint32_t name_id, uint64_t ns)
{
	struct pl_rocprof_entry *entry = pl_map_get(&stats->entries, { domain, name_id });

	if (!entry)
		return -ENOMEM;
	entry->arrival = pl_map_id(&stats->entries, entry);
	add_call(&entry->tally, ns);
	add_call(&stats->domains[domain], ns);
	return 0;
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct pl_rocprof_entry *a = left, *b = right;

	return pl_compare(b->tally.total_ns, a->tally.total_ns) ?:
								  pl_compare(a->arrival, b->arrival);
}

void pl_rocprof_stats_sort(struct pl_rocprof_stats *stats)
{
	pl_vec_sort(&stats->entries, compare_busiest_first);
}

static bool has(unsigned int domains, unsigned int domain)
{
	return domains >> domain & 1;
}

static uint64_t total_of(const struct pl_rocprof_stats *stats, unsigned int domains)
{
	uint64_t ns = 0;

	for (unsigned int domain = 0; domain < PL_ROCPROF_NR_DOMAINS; domain++)
		ns += has(domains, domain) ? stats->domains[domain].total_ns : 0;
	return ns;
}

void pl_rocprof_put_name_stats(FILE *out, const struct pl_rocprof_stats *stats,
			       const struct pl_names *names, enum pl_rocprof_domain domain)
{
	pl_vec_for_each(entry, &stats->entries)
		if (entry->key.domain == domain)
			pl_rocprof_put_stats(out, pl_names_text(names, entry->key.name_id),
					     &entry->tally, stats->domains[domain].total_ns);
}

void pl_rocprof_put_domain_stats(FILE *out, const struct pl_rocprof_stats *stats)
{
	struct pl_rocprof_entry rows[PL_ROCPROF_NR_DOMAINS];

	for (uint32_t domain = 0; domain < ARRAY_SIZE(rows); domain++)
		rows[domain] =
			(struct pl_rocprof_entry){ { domain }, domain, stats->domains[domain] };
	qsort(rows, ARRAY_SIZE(rows), sizeof(*rows), compare_busiest_first);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (rows[i].tally.calls)
			pl_rocprof_put_stats(out, pl_rocprof_domain_name(rows[i].key.domain),
					     &rows[i].tally, total_of(stats, ALL_DOMAINS));
}

static void put_heading(FILE *out, int width, const char *word, const char *unit)
{
	char text[32];
	int length = snprintf(text, sizeof(text), unit ? "%s (%s)" : "%s", word, unit);
	int before = (width - length) / 2;

	fprintf(out, "| %*s%-*s ", before, "", width - before, text);
}

static void put_headings(FILE *out, int name_width, const char *unit)
{
	static const struct {
		const char *word;
		bool has_unit;
	} fields[NR_FIELDS] = { { "DOMAIN" },	     { "CALLS" },	  { "DURATION", true },
				{ "AVERAGE", true }, { "PERCENT (INC)" }, { "MIN", true },
				{ "MAX", true },     { "STDDEV" } };

	put_heading(out, name_width, "NAME", NULL);
	for (int i = 0; i < NR_FIELDS; i++)
		put_heading(out, FIELD_WIDTH, fields[i].word, fields[i].has_unit ? unit : NULL);
	fputs("|\n", out);
	for (int i = 0; i <= NR_FIELDS; i++) {
		fputc('|', out);
		for (int dashes = (i ? FIELD_WIDTH : name_width) + 2; dashes; dashes--)
			fputc('-', out);
	}
	fputs("|\n", out);
}

static void put_figures(FILE *out, const struct pl_rocprof_tally *tally, uint64_t all_ns,
			uint64_t unit_ns)
{
	double unit = (double)unit_ns;
	int decimals = (int)lround(log10(unit)); /* They keep each nanosecond. */
	const struct {
		double value;
		int decimals; /* -1 is for an exponent. */
	} fields[] = {
		{ (double)tally->total_ns / unit, decimals },
		{ tally->mean / unit, -1 },
		{ pl_rocprof_percentage(tally, all_ns), 6 },
		{ (double)tally->min_ns / unit, decimals },
		{ (double)tally->max_ns / unit, decimals },
		{ pl_rocprof_deviation(tally) / unit, -1 },
	};

	fprintf(out, "| %*" PRIu64 " ", FIELD_WIDTH, tally->calls);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (!tally->timed || isnan(fields[i].value))
			fprintf(out, "| %*s ", FIELD_WIDTH, "");
		else if (fields[i].decimals < 0)
			fprintf(out, "| %*.3e ", FIELD_WIDTH, fields[i].value);
		else
			fprintf(out, "| %*.*f ", FIELD_WIDTH, fields[i].decimals, fields[i].value);
	}
	fputs("|\n", out);
}

static int put_table(FILE *out, const struct pl_rocprof_stats *stats, const struct pl_names *names,
		     const struct pl_rocprof_summary *summary, unsigned int domains)
{
	size_t name_width = LEAST_NAME_WIDTH, width;

	pl_vec_for_each(entry, &stats->entries)
		if (has(domains, entry->key.domain))
			name_width =
				pl_max(name_width, strnlen(pl_names_text(names, entry->key.name_id),
							   MOST_NAME_WIDTH));
	put_headings(out, (int)name_width, summary->unit);
	pl_vec_for_each(entry, &stats->entries) {
		if (!has(domains, entry->key.domain))
			continue;

		pl_autofree char *name =
			pl_printable(pl_names_text(names, entry->key.name_id), SIZE_MAX, &width);

		if (!name)
			return pl_fail_memory();
		fprintf(out, "| %s%*s | %-*s ", name, (int)pl_minus(name_width, width), "",
			FIELD_WIDTH, pl_rocprof_domain_name(entry->key.domain));
		put_figures(out, &entry->tally, total_of(stats, domains), summary->unit_ns);
	}
	fputc('\n', out);
	return 0;
}

int pl_rocprof_put_summary(FILE *out, const struct pl_rocprof_stats *stats,
			   const struct pl_names *names, const struct pl_rocprof_summary *summary)
{
	pl_vec_for_each(group, &summary->groups) {
		size_t shown = 0;

		for (unsigned int domain = 0; domain < PL_ROCPROF_NR_DOMAINS; domain++)
			if (has(*group, domain) && stats->domains[domain].calls)
				fprintf(out, "%s %s", shown++ ? " +" : "\nROCPROFV3",
					pl_rocprof_domain_name(domain));
		if (!shown)
			continue;
		fputs(" SUMMARY:\n\n", out);
		PL_TRY(put_table(out, stats, names, summary, *group));
	}
	if (!summary->overall)
		return 0;
	fputs("\nROCPROFV3 SUMMARY:\n\n", out);
	return put_table(out, stats, names, summary, ALL_DOMAINS);
}
