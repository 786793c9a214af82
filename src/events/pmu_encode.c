/* Encodes "PMU/TERM,TERM=VALUE/" by the PMU's folders "format" and "events" in sysfs. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <locale.h>
#include <stdio.h>

#include "base/error.h"
#include "base/spelling.h"
#include "events/cores.h"
#include "events/generic.h"

#define MOST_TERMS 32

/* Counts are whole numbers, so an event with a large unit is counted in a smaller one. */
static const struct {
	const char *in_sysfs, *unit;
	double factor;
} units[] = {
	{ "Joules", "uJ", 1e6 },
	{ "MiB", "bytes", 0x1p20 },
	{ "MB", "bytes", 1e6 },
	{ "Bytes", "bytes", 1 },
};

struct term {
	const char *name;
	const char *value; /* NULL if it has none */
};

/* One part of an event, while its terms are applied. */
struct encoder {
	const char *typed; /* The whole event, for messages. */
	const char *pmu;
	struct pl_event *event;
	struct pl_encoding *encoding;
	struct term terms[MOST_TERMS];
	size_t nr_terms;
	char *label; /* It gets the value of "name=". */
};

static struct term take_term(char **text)
{
	char *value = strsep(text, ","), *name = strsep(&value, "=");

	return (struct term){ name, value };
}

/* Finds a file of the PMU in any letter case. Gives 1 with its true name, 0, or an error. */
static int find_file(const char *pmu, const char *folder, const char *name,
		     char found[PL_MAX_EVENT_NAME])
{
	pl_cleanup(pl_strings_free) pl_strings files = { 0 };

	PL_TRY(pl_pmu_files(pmu, folder, &files));
	pl_vec_for_each(file, &files) {
		if (!strchr(*file, '.') && pl_same_name(*file, name)) {
			snprintf(found, PL_MAX_EVENT_NAME, "%s", *file);
			return 1;
		}
	}
	return 0;
}

static int fail_unknown_term(const struct encoder *e, struct term term)
{
	pl_cleanup(pl_strings_free) pl_strings names = { 0 };
	struct pl_suggestion suggestion = { .typed = term.name };
	char known[256] = "config";

	if (pl_same_name(term.name, "period") || pl_same_name(term.name, "freq"))
		return pl_fail(EINVAL, "event '%s': give the rate of samples with -c or -F",
			       e->typed);
	PL_TRY(pl_pmu_files(e->pmu, "format", &names));
	pl_vec_for_each(name, &names)
		snprintf(known + strlen(known), sizeof(known) - strlen(known), ", %s", *name);
	if (!term.value)
		PL_TRY(pl_pmu_files(e->pmu, "events", &names));
	pl_vec_for_each(name, &names)
		if (!strchr(*name, '.'))
			pl_suggestion_offer(&suggestion, *name);
	if (suggestion.best)
		return pl_fail(EINVAL, "unknown event '%s': %s has no '%s'; did you mean '%s'?",
			       e->typed, e->pmu, term.name, suggestion.best);
	return pl_fail(EINVAL, "unknown event '%s': %s has no '%s'; its terms are %s and name",
		       e->typed, e->pmu, term.name, known);
}

static uint64_t *field_named(struct pl_encoding *encoding, const char *name)
{
	return pl_same_name(name, "config")  ? &encoding->config :
	       pl_same_name(name, "config1") ? &encoding->config1 :
	       pl_same_name(name, "config2") ? &encoding->config2 :
					       NULL;
}

/* Gives the bits of a list such as "0-7,32-35", or 0 if it is none. */
static uint64_t parse_bits(char *text)
{
	uint64_t mask = 0;

	while (text && *text >= '0' && *text <= '9') {
		unsigned long low = strtoul(text, &text, 10);
		unsigned long high = *text == '-' ? strtoul(text + 1, &text, 10) : low;

		if (low > high || high > 63)
			return 0;
		mask |= UINT64_MAX >> (63 - high) & UINT64_MAX << low;
		text += *text == ',';
	}
	return mask;
}

/* A value is decimal, or hexadecimal after "0x". A term with no value is 1. */
static int parse_value(const struct encoder *e, struct term term, uint64_t *value)
{
	const char *text = term.value ?: "1";
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (*text < '0' || *text > '9' || *end || errno)
		return pl_fail(EINVAL,
			       "event '%s': %s takes a number, such as 60 or 0x3c, and not '%s'",
			       e->typed, term.name, text);
	return 0;
}

/* Spreads the term's value over its bits, which a file such as "config:0-7,32-35" gives. */
static int set_bits(const struct encoder *e, struct term term)
{
	uint64_t *field = field_named(e->encoding, term.name), mask = UINT64_MAX, value;
	char file[PL_MAX_EVENT_NAME], format[128], *bits = format;

	if (!field) {
		int found = find_file(e->pmu, "format", term.name, file);

		PL_TRY(found ?: fail_unknown_term(e, term));
		pl_pmu_read(e->pmu, format, sizeof(format), "format/%s", file);
		field = field_named(e->encoding, strsep(&bits, ":"));
		mask = parse_bits(bits);
	}
	if (!field || !mask)
		return pl_fail(EINVAL, "event '%s': perfloom cannot set '%s', which lies in '%s'",
			       e->typed, term.name, format);
	PL_TRY(parse_value(e, term, &value));

	uint64_t most = UINT64_MAX >> (64 - __builtin_popcountll(mask));

	if (value > most)
		return pl_fail(EINVAL, "event '%s': %s is at most %#" PRIx64, e->typed, term.name,
			       most);
	for (*field &= ~mask; value; value >>= 1, mask &= mask - 1)
		*field |= value & 1 ? mask & -mask : 0;
	return 0;
}

/* The measured program may have a locale with a decimal comma. */
static double read_scale(const char *pmu, const char *alias)
{
	char text[64];

	if (pl_pmu_read(pmu, text, sizeof(text), "events/%s.scale", alias) <= 0)
		return 1;

	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	double scale = plain ? strtod_l(text, NULL, plain) : 0;

	if (plain)
		freelocale(plain);
	return scale;
}

static int set_unit(const struct encoder *e, const char *alias)
{
	double scale = read_scale(e->pmu, alias);
	char unit[PL_MAX_UNIT - sizeof("micro")];
	size_t i = 0;

	pl_pmu_read(e->pmu, unit, sizeof(unit), "events/%s.unit", alias);
	while (i < ARRAY_SIZE(units) && strcasecmp(unit, units[i].in_sysfs) != 0)
		i++;
	if (i < ARRAY_SIZE(units)) {
		snprintf(e->event->unit, PL_MAX_UNIT, "%s", units[i].unit);
		scale *= units[i].factor;
	} else {
		snprintf(e->event->unit, PL_MAX_UNIT, "%s%s", scale < 1 ? "micro" : "", unit);
		scale *= scale < 1 ? 1e6 : 1;
	}
	if (!(scale >= 0x1p-16 && scale < 0x1p31))
		return pl_fail(EINVAL, "event '%s': its scale in sysfs is out of range", e->typed);
	e->event->scale = scale == 1 ? 0 : (uint64_t)(scale * 0x1p32 + 0.5);
	return 0;
}

static bool is_given(const struct encoder *e, const char *name)
{
	for (size_t i = 0; i < e->nr_terms; i++)
		if (pl_same_name(e->terms[i].name, name))
			return true;
	return false;
}

/* An alias is a file of terms, in which "?" stands for a value that the user has to give. */
static int apply_alias(const struct encoder *e, const char *alias)
{
	char text[PL_MAX_EVENT_NAME];

	if (pl_pmu_read(e->pmu, text, sizeof(text), "events/%s.snapshot", alias) > 0 &&
	    *text == '1')
		return pl_fail(EINVAL, "'%s' is a level that goes up and down, and not a count",
			       e->typed);
	if (pl_pmu_read(e->pmu, text, sizeof(text), "events/%s", alias) <= 0)
		return pl_fail(EINVAL, "event '%s': cannot read its terms in sysfs", e->typed);
	for (char *rest = text; rest;) {
		struct term term = take_term(&rest);

		/* Some aliases suggest a rate of samples. */
		if (strcmp(term.name, "period") == 0)
			continue;
		if (!term.value || strcmp(term.value, "?") != 0)
			PL_TRY(set_bits(e, term));
		else if (!is_given(e, term.name))
			return pl_fail(EINVAL, "event '%s' needs a value for '%s'", e->typed,
				       term.name);
	}
	return set_unit(e, alias);
}

/* Applies a term that stands for a whole event. Gives 1, or 0 for any other term, or an error. */
static int apply_whole(const struct encoder *e, struct term term)
{
	const struct pl_generic_event *generic = pl_generic_find(term.name);
	char alias[PL_MAX_EVENT_NAME];
	uint64_t code;
	int found = term.value ? 0 : find_file(e->pmu, "events", term.name, alias);

	if (found || term.value)
		return found <= 0 ? found : apply_alias(e, alias) ?: 1;
	if (pl_is_raw_code(term.name, &code)) {
		e->encoding->config = code;
		return 1;
	}
	if (!generic || generic->type == PERF_TYPE_SOFTWARE || !pl_pmu_is_core(e->pmu))
		return 0;

	uint64_t core_type = pl_core_types_find().count ? e->encoding->type : 0;

	*e->encoding = (struct pl_encoding){ generic->type, generic->config | core_type << 32 };
	return 1;
}

static int take_label(const struct encoder *e, const char *value)
{
	/* These are the names of other columns, beside which the event's would stand. */
	static const char *const taken[] = { "task-clock", "pid",     "ppid",	  "tid",
					     "name",	   "command", "threads",  "path",
					     "depth",	   "calls",   "open",	  "rank",
					     "host",	   "quality", "wall_ns",  "start_ns",
					     "end_ns",	   "elapsed", "imbalance" };
	size_t length = strlen(value);
	size_t quotes = length > 1 && value[0] == '\'' && value[length - 1] == '\'';

	snprintf(e->label, PL_MAX_EVENT_NAME, "%.*s", (int)(length - 2 * quotes), value + quotes);
	if (!*e->label)
		return pl_fail(EINVAL, "event '%s': 'name=' lacks the name", e->typed);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		if (strcasecmp(e->label, taken[i]) == 0)
			return pl_fail(EINVAL, "event '%s': reports have another column '%s'",
				       e->typed, taken[i]);
	return 0;
}

/* A term changes what an alias has set, whether it comes before or after that. */
static int apply_terms(struct encoder *e, char *text)
{
	size_t whole = MOST_TERMS;

	while (text) {
		struct term term = take_term(&text);

		if (e->nr_terms == MOST_TERMS)
			return pl_fail(EINVAL, "event '%s' has more than %d terms", e->typed,
				       MOST_TERMS);
		if (is_given(e, term.name))
			return pl_fail(EINVAL, "event '%s' has '%s' twice", e->typed, term.name);
		if (*term.name || term.value)
			e->terms[e->nr_terms++] = term;
	}
	if (!e->nr_terms)
		return pl_fail(EINVAL, "unknown event '%s': nothing is between its slashes",
			       e->typed);
	for (size_t i = 0; i < e->nr_terms; i++) {
		int is_whole = apply_whole(e, e->terms[i]);

		PL_TRY(is_whole);
		if (is_whole && whole < i)
			return pl_fail(EINVAL, "'%s' names two events; give each its own slashes",
				       e->typed);
		whole = is_whole ? i : whole;
	}
	for (size_t i = 0; i < e->nr_terms; i++) {
		if (pl_same_name(e->terms[i].name, "name"))
			PL_TRY(take_label(e, e->terms[i].value ?: ""));
		else if (i != whole)
			PL_TRY(set_bits(e, e->terms[i]));
	}
	return 0;
}

static int fail_no_pmu(const char *typed, const char *name)
{
	pl_cleanup(pl_strings_free) pl_strings families = { 0 };
	char known[512] = "";

	PL_TRY(pl_pmu_families(&families));
	pl_vec_for_each(family, &families)
		snprintf(known + strlen(known), sizeof(known) - strlen(known), "%s%s",
			 *known ? ", " : "", *family);
	if (!families.count)
		return pl_fail(EINVAL, "unknown event '%s': %s lists no PMUs; is /sys mounted?",
			       typed, pl_pmu_folder);
	return pl_fail(EINVAL, "unknown event '%s': this machine has no PMU '%s', only %s", typed,
		       name, known);
}

/* As in perf, a family can be named with a star at its end, and without "uncore_". */
static int find_pmus(const char *name, char family[PL_MAX_PMU_NAME], pl_strings *pmus)
{
	int length = (int)strlen(name);

	if (length > 2 && name[length - 1] == '*')
		length -= 1 + (name[length - 2] == '_');
	for (int prefixed = 0; length && *name != '.' && prefixed < 2; prefixed++) {
		if (snprintf(family, PL_MAX_PMU_NAME, "%s%.*s", prefixed ? "uncore_" : "", length,
			     name) < PL_MAX_PMU_NAME)
			PL_TRY(pl_pmu_find(family, pmus));
		if (pmus->count) {
			memcpy(family, pmus->items[0], strlen(family)); /* in its true case */
			return 0;
		}
	}
	return 0;
}

static int fail_sum(const char *typed)
{
	return pl_fail(EINVAL,
		       "unknown event '%s'; '+' adds up the core types of a hybrid CPU, each once, "
		       "as in cpu_core/r11c4/+cpu_atom/r7ec4/",
		       typed);
}

/* `*seen` has a bit for each core type that the counter has a part for. */
static int add_part(struct pl_event *event, const char *name, char *terms, unsigned int *seen,
		    char *label)
{
	pl_cleanup(pl_strings_free) pl_strings pmus = { 0 };
	struct pl_counter *counter = &event->terms[0].counter;
	struct pl_core_types cores = pl_core_types_find();
	char family[PL_MAX_PMU_NAME];
	unsigned int bit = 0;
	long type;

	PL_TRY(find_pmus(name, family, &pmus));

	const char *pmu = pmus.count ? pmus.items[0] : NULL;

	if (!pmu || !pl_pmu_number(pmu, "type", &type))
		return fail_no_pmu(event->name, name);
	for (unsigned int i = 0; i < cores.count; i++)
		bit |= (unsigned int)(cores.pmu_types[i] == type) << i;
	if (counter->nr_parts && (!*seen || !bit || (*seen & bit)))
		return fail_sum(event->name);
	*seen |= bit;

	struct pl_encoding *encoding = &counter->parts[counter->nr_parts++];

	*encoding = (struct pl_encoding){ (uint32_t)type };
	counter->misses_cores = bit && counter->nr_parts < cores.count;
	counter->beside_core = !pl_pmu_is_core(pmu);
	counter->of_cpus = pl_pmu_is_of_cpus(pmu);
	if (counter->of_cpus)
		snprintf(counter->pmu, sizeof(counter->pmu), "%s", family);
	return apply_terms(&(struct encoder){ event->name, pmu, event, encoding, .label = label },
			   terms);
}

int pl_pmu_encode(struct pl_event *event)
{
	char copy[PL_MAX_EVENT_NAME], label[PL_MAX_EVENT_NAME] = "", *rest = copy;
	unsigned int seen = 0;

	memcpy(copy, event->name, sizeof(copy));
	do {
		char *pmu = strsep(&rest, "/"), *terms = strsep(&rest, "/");

		if (!rest)
			return pl_fail(
				EINVAL,
				"unknown event '%s'; a PMU's event has two slashes, as in msr/tsc/",
				event->name);
		if (*rest && *rest != '+')
			return pl_fail(
				EINVAL,
				"unknown event '%s'; only u, k, p, pp, ppp and P can follow its slashes",
				event->name);
		PL_TRY(add_part(event, pmu, terms, &seen, label));
	} while (*rest++);
	if (*label) {
		memcpy(event->spelling, event->name, sizeof(event->name));
		memcpy(event->name, label, sizeof(label));
	}
	return 0;
}

/* Gives 1 if the PMU or family has the alias, 0 if not, or an error. */
static int has_alias(const char *family, const char *name, char alias[PL_MAX_EVENT_NAME])
{
	pl_cleanup(pl_strings_free) pl_strings pmus = { 0 };

	PL_TRY(pl_pmu_find(family, &pmus));
	return pmus.count ? find_file(pmus.items[0], "events", name, alias) : 0;
}

int pl_pmu_encode_alias(struct pl_event *event)
{
	pl_cleanup(pl_strings_free) pl_strings families = { 0 };
	char alias[PL_MAX_EVENT_NAME], unused[PL_MAX_EVENT_NAME];
	const char *first = NULL;
	unsigned int seen = 0;

	event->terms[0].counter = (struct pl_counter){ 0 };
	PL_TRY(pl_pmu_families(&families));
	pl_vec_for_each(family, &families) {
		int found = has_alias(*family, event->name, alias);

		PL_TRY(found);
		if (!found)
			continue;
		if (first && !(seen && pl_pmu_is_core(*family)))
			return pl_fail(EINVAL,
				       "several PMUs have '%s'; choose one, as in %s/%s/ or %s/%s/",
				       alias, first, alias, *family, alias);
		first = *family;
		memcpy(event->name, alias, sizeof(alias));
		PL_TRY(add_part(event, *family, alias, &seen, unused));
	}
	return first ? 0 : -ESRCH;
}
