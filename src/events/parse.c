/* The syntax of event names and lists. */
#include <linux/perf_event.h>
#include <perfloom.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "events/cores.h"
#include "events/exact.h"
#include "events/generic.h"
#include "events/native.h"
#include "events/preset_table.h"

/* Cuts the suffixes ":u", ":k" and ":uk" off the name, and gives the mode that they choose. */
static enum pl_mode cut_mode(char *name)
{
	enum pl_mode mode = PL_MODE_DEFAULT;
	char *colon;

	while ((colon = strrchr(name, ':')) && colon[1] && !colon[1 + strspn(colon + 1, "ukUK")]) {
		if (strpbrk(colon, "uU"))
			mode |= PL_MODE_USER;
		if (strpbrk(colon, "kK"))
			mode |= PL_MODE_KERNEL;
		*colon = '\0';
	}
	return mode;
}

static bool is_raw_code(const char *name, uint64_t *code)
{
	if (name[0] != 'r' && name[0] != 'R')
		return false;

	const char *digits = name + (strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");

	*code = strtoull(digits, NULL, 16);
	return length > 0 && length <= 16 && !digits[length];
}

/* Adds the part that "PMU/rCODE/" names, unless the text is no such thing or repeats a PMU. */
static bool add_core_part(char *text, struct pl_core_types *unused, struct pl_counter *counter)
{
	const char *pmu = strsep(&text, "/"), *raw = strsep(&text, "/");
	uint64_t code;

	if (!text || *text || !*pmu || !is_raw_code(raw, &code))
		return false;
	for (unsigned int i = 0; i < unused->count; i++) {
		if (strcmp(pmu, unused->pmu_names[i]) == 0) {
			unused->pmu_names[i][0] = '\0';
			counter->parts[counter->nr_parts++] =
				(struct pl_encoding){ unused->pmu_types[i], code };
			return true;
		}
	}
	return false;
}

/* Parses "PMU/rCODE/+PMU/rCODE/", since the core types of a hybrid CPU have different codes. */
static int resolve_by_core_type(const char *name, struct pl_counter *counter)
{
	struct pl_core_types cores = pl_core_types_find();
	char copy[PL_MAX_EVENT_NAME], *rest = copy;

	snprintf(copy, sizeof(copy), "%s", name);
	while (rest)
		if (!add_core_part(strsep(&rest, "+"), &cores, counter))
			return pl_fail(EINVAL,
				       "unknown event '%s'; '/' is only for the core types of a "
				       "hybrid CPU, as in cpu_core/r11c4/+cpu_atom/r7ec4/",
				       name);
	counter->misses_cores = counter->nr_parts < cores.count;
	return 0;
}

static int fail_unknown(const char *name, bool have_libpfm)
{
	struct pl_suggestion suggestion = { .typed = name };
	const struct pl_generic_event *generic;
	pl_autovec pl_native_list natives = { 0 };

	for (size_t i = 0; (generic = pl_generic_at(i)); i++) {
		pl_suggestion_offer(&suggestion, generic->name);
		if (generic->alias)
			pl_suggestion_offer(&suggestion, generic->alias);
	}
	for (size_t i = 0; pl_exact_at(i); i++)
		pl_suggestion_offer(&suggestion, pl_exact_at(i)->name);
	for (size_t i = 0; i < PL_NR_PRESETS; i++)
		pl_suggestion_offer(&suggestion, pl_preset_at(i)->name);
	if (have_libpfm && pl_native_list_all(&natives) == 0)
		pl_vec_for_each(native, &natives)
			if (!native->umask)
				pl_suggestion_offer(&suggestion, native->name);

	if (suggestion.best)
		return pl_fail(EINVAL, "unknown event '%s'; did you mean '%s'?", name,
			       suggestion.best);
	if (!have_libpfm)
		return pl_fail(EINVAL, "unknown event '%s'; %s", name, perfloom_last_error());
	return pl_fail(EINVAL, "unknown event '%s'; 'perfloom list' shows what this machine has",
		       name);
}

static void use_generic(const struct pl_generic_event *generic, struct pl_event *event)
{
	struct pl_counter *counter = &event->terms[0].counter;
	enum pl_mode mode = counter->mode;

	if (generic->type == PERF_TYPE_SOFTWARE)
		*counter = pl_software_counter(generic->config);
	else
		*counter = pl_counter_on_all_cores(generic->type, generic->config);
	counter->mode = mode;
	snprintf(event->name, sizeof(event->name), "%s", generic->name);
}

/* Without --exact, the name of an exact event stands for its PAPI preset. */
static int resolve_in_hardware(const struct pl_exact_event *exact, struct pl_event *event)
{
	bool by_own_name = pl_same_name(event->name, exact->name);
	int err = pl_preset_event((size_t)pl_preset_find(exact->preset), event);

	if (err)
		return pl_fail(-err, "%s%s", perfloom_last_error(), pl_exact_hint(exact->name));
	if (by_own_name)
		snprintf(event->name, sizeof(event->name), "%s", exact->name);
	return 0;
}

/* Fills in the event whose name has no mode suffix left. */
static int resolve(struct pl_event *event, bool thorough)
{
	static const char libpfm_prefix[] = "perf::";
	struct pl_counter *counter = &event->terms[0].counter;
	const char *name = event->name;
	bool prefixed = strncasecmp(name, libpfm_prefix, strlen(libpfm_prefix)) == 0;
	const struct pl_generic_event *generic =
		pl_generic_find(prefixed ? name + strlen(libpfm_prefix) : name);
	int preset = generic ? -1 : pl_preset_find(name);
	const struct pl_exact_event *exact = pl_exact_find(generic ? generic->name : name);
	uint64_t code;

	if (exact && pl_exact_mode()) {
		pl_exact_encode(exact, event);
		return 0;
	}
	if (exact && !generic)
		return resolve_in_hardware(exact, event);
	if (preset >= 0)
		return pl_preset_event((size_t)preset, event);
	event->nr_terms = 1;
	event->terms[0].factor = 1;
	if (strchr(name, '/'))
		return resolve_by_core_type(name, counter);
	if (!generic && is_raw_code(name, &code)) {
		*counter = pl_counter_on_all_cores(PERF_TYPE_RAW, code);
		event->name[0] = 'r';
		return 0;
	}
	if (!generic) {
		int err = pl_native_encode(name, counter);

		if (err == -ESRCH && !thorough)
			return pl_fail(EINVAL, "unknown event '%s'", name);
		if (err == -ELIBACC && !thorough)
			return -EINVAL;
		if (err)
			return err == -ESRCH || err == -ELIBACC ?
				       fail_unknown(name, err == -ESRCH) :
				       err;
		generic = pl_generic_by_encoding(counter->parts[0].type, counter->parts[0].config);
	}
	if (generic)
		use_generic(generic, event);
	return 0;
}

static void apply_mode(struct pl_event *event, enum pl_mode mode)
{
	static const char *const suffixes[] = { "", ":u", ":k", ":uk" };
	struct pl_counter *first = &event->terms[0].counter;
	size_t length = strlen(event->name);

	/* The kernel's clocks ignore the mode, and the scheduler's events have but one. */
	if (pl_counter_is_time(first) || pl_counter_needs_kernel(first)) {
		first->mode = PL_MODE_DEFAULT;
		return;
	}
	/* If a generic name has replaced libpfm4's, a mode that a modifier set becomes a suffix. */
	if (mode == PL_MODE_DEFAULT && !strchr(event->name, ':'))
		mode = first->mode;
	if (mode == PL_MODE_DEFAULT)
		return;
	for (unsigned int i = 0; i < event->nr_terms; i++)
		event->terms[i].counter.mode = mode;
	snprintf(event->name + length, sizeof(event->name) - length, "%s", suffixes[mode]);
}

static int parse_span(const char *name, size_t length, bool thorough, struct pl_event *event)
{
	*event = (struct pl_event){ 0 };
	if (length >= sizeof(event->name))
		return pl_fail(EINVAL, "the event name '%.32s...' is longer than %d bytes", name,
			       PL_MAX_EVENT_NAME - 1);
	memcpy(event->name, name, length);
	if (strpbrk(event->name, PL_BLANKS))
		return pl_fail(EINVAL, "unknown event '%s'; put commas between events",
			       event->name);

	enum pl_mode mode = cut_mode(event->name);

	PL_TRY(resolve(event, thorough));
	if (!pl_counter_is_exact(&event->terms[0].counter))
		apply_mode(event, mode);
	else if (mode & PL_MODE_KERNEL)
		return pl_fail(ENOENT, "--exact counts '%s' in user mode only", event->name);
	return 0;
}

int pl_event_parse(const char *name, struct pl_event *event)
{
	return parse_span(name, strlen(name), true, event);
}

int pl_event_lookup(const char *name, struct pl_event *event)
{
	return parse_span(name, strlen(name), false, event);
}

int pl_event_list_parse(const char *names, pl_event_list *list)
{
	size_t before = list->count;

	while (*(names += strspn(names, "," PL_BLANKS))) {
		size_t span = strcspn(names, ",\n"), length = span;
		struct pl_event event;

		while (strchr(PL_BLANKS, names[length - 1]))
			length--;
		if (list->count == PERFLOOM_MAX_EVENTS)
			return pl_fail(E2BIG, "more than %d events", PERFLOOM_MAX_EVENTS);
		PL_TRY(parse_span(names, length, true, &event));
		PL_TRY(pl_vec_push(list, event));
		names += span;
	}
	return list->count > before ? 0 : pl_fail(EINVAL, "the list of events is empty");
}
