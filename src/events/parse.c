/* From the name of one event, with its modifiers, to its counters. */
#include "events/parse.h"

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
#include "events/topdown.h"
#include "events/tracepoint.h"

/* Cuts modifiers such as ":u" and ":kpp" off the name. After a slash they need no colon. */
static int cut_modifiers(char *name, struct pl_modifiers *modifiers)
{
	for (;;) {
		char *colon = strrchr(name, ':'), *slash = strrchr(name, '/');
		char *mark = slash && (!colon || slash > colon) ? slash : colon;

		if (!mark || !mark[1] || mark == strchr(name, '/') ||
		    mark[1 + strspn(mark + 1, PL_MODIFIERS)])
			return 0;
		PL_TRY(pl_modifiers_add(modifiers, mark + 1, strlen(mark + 1)));
		mark[mark == slash] = '\0';
	}
}

/* libpfm4 would accept some of perf's other modifiers after a generic name, to no effect. */
static int check_other_modifiers(const char *name)
{
	const char *colon = strchr(name, ':');
	char bare[PL_MAX_EVENT_NAME];

	if (!colon || colon[1 + strspn(colon + 1, PL_MODIFIERS "hHGISDWebR")])
		return 0;
	snprintf(bare, sizeof(bare), "%.*s", (int)(colon - name), name);
	if (!pl_generic_find(bare) && pl_preset_find(bare) < 0)
		return 0;
	return pl_modifiers_add(&(struct pl_modifiers){ 0 }, colon + 1, strlen(colon + 1));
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
	if (!exact->preset)
		return pl_fail(ENOENT, "cannot count '%s': no CPU has such an event%s", exact->name,
			       pl_exact_hint(exact->name));

	bool by_own_name = !pl_same_name(event->name, exact->preset);
	int err = pl_preset_event((size_t)pl_preset_find(exact->preset), event);

	if (err)
		return pl_fail(-err, "%s%s", perfloom_last_error(), pl_exact_hint(exact->name));
	if (by_own_name)
		snprintf(event->name, sizeof(event->name), "%s", exact->name);
	return 0;
}

/* Resolves a name that is none of ours: libpfm4 may know it, or one of the PMUs in sysfs. */
static int resolve_foreign(struct pl_event *event, bool thorough)
{
	struct pl_counter *counter = &event->terms[0].counter;
	const char *name = event->name;
	int err = pl_native_encode(name, counter);
	uint64_t code;

	/* The terms of presets keep their names where libpfm4 is missing, or lacks the CPU. */
	if (err && pl_preset_term_find(name, &code)) {
		*counter = pl_counter_on_all_cores(PERF_TYPE_RAW, code);
		return 0;
	}
	if (!err) {
		const struct pl_generic_event *generic =
			pl_generic_by_encoding(counter->parts[0].type, counter->parts[0].config);

		if (generic)
			use_generic(generic, event);
	}
	if (err != -ESRCH && err != -ELIBACC)
		return err;
	if (!thorough)
		return err == -ESRCH ? pl_fail(EINVAL, "unknown event '%s'", name) : -EINVAL;

	int in_sysfs = pl_pmu_encode_alias(event);

	if (in_sysfs != -ESRCH)
		return in_sysfs;
	PL_TRY(pl_topdown_explain(name));
	PL_TRY(pl_tracepoint_explain(name));
	return fail_unknown(name, err == -ESRCH);
}

/* Fills in the event whose name has no modifiers left. */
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
	if (generic) {
		use_generic(generic, event);
		return 0;
	}
	if (strchr(name, '/'))
		return pl_pmu_encode(event);
	if (pl_is_raw_code(name, &code)) {
		*counter = pl_counter_on_all_cores(PERF_TYPE_RAW, code);
		event->name[0] = 'r';
		return 0;
	}
	PL_TRY(check_other_modifiers(name));
	return pl_tracepoint_encode(name, counter) ? 0 : resolve_foreign(event, thorough);
}

int pl_modifiers_add(struct pl_modifiers *modifiers, const char *letters, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (!strchr(PL_MODIFIERS, letters[i]))
			return pl_fail(
				EINVAL,
				"there is no modifier '%c'; events take u, k, p, pp, ppp and P",
				letters[i]);
		if (letters[i] == 'P')
			modifiers->precise = PL_MOST_PRECISE;
		else if (letters[i] != 'p')
			modifiers->mode |= strchr("uU", letters[i]) ? PL_MODE_USER : PL_MODE_KERNEL;
		else if (modifiers->precise == 3)
			return pl_fail(EINVAL, "the modifier 'p' can be given three times at most");
		else if (modifiers->precise != PL_MOST_PRECISE)
			modifiers->precise++;
	}
	return 0;
}

static int spell_modifiers(char text[PL_MAX_EVENT_NAME], struct pl_modifiers modifiers)
{
	static const char *const modes[] = { "", "u", "k", "uk" };
	static const char *const precisions[] = { "", "p", "pp", "ppp", [PL_MOST_PRECISE] = "P" };
	size_t length = strlen(text), room = PL_MAX_EVENT_NAME - length;

	if ((size_t)snprintf(text + length, room, "%s%s%s", text[length - 1] == '/' ? "" : ":",
			     modes[modifiers.mode], precisions[modifiers.precise]) >= room)
		return pl_fail_long_name(text);
	return 0;
}

static int apply_modifiers(struct pl_event *event, struct pl_modifiers modifiers)
{
	struct pl_counter *first = &event->terms[0].counter;

	/* The kernel's clocks ignore the mode, and the scheduler's events have but one. */
	if (pl_counter_is_time(first) || pl_counter_needs_kernel(first)) {
		first->mode = PL_MODE_DEFAULT;
		return 0;
	}
	/* If a generic name has replaced libpfm4's, a mode that a modifier set becomes a suffix. */
	if (modifiers.mode == PL_MODE_DEFAULT && !strchr(event->name, ':'))
		modifiers.mode = first->mode;
	/* The samples of a software event are always precise. */
	if (first->parts[0].type == PERF_TYPE_SOFTWARE)
		modifiers.precise = 0;
	if (!modifiers.mode && !modifiers.precise)
		return 0;
	for (unsigned int i = 0; i < event->nr_terms; i++) {
		event->terms[i].counter.mode = modifiers.mode ?: event->terms[i].counter.mode;
		event->terms[i].counter.precise = modifiers.precise;
	}
	return spell_modifiers(*event->spelling ? event->spelling : event->name, modifiers);
}

static int parse(const char *name, struct pl_modifiers modifiers, bool thorough,
		 struct pl_event *event)
{
	*event = (struct pl_event){ 0 };
	if (strlen(name) >= sizeof(event->name))
		return pl_fail_long_name(name);
	memcpy(event->name, name, strlen(name));
	if (strpbrk(name, PL_BLANKS))
		return pl_fail(EINVAL, "unknown event '%s'; put commas between events", name);
	PL_TRY(cut_modifiers(event->name, &modifiers));
	PL_TRY(resolve(event, thorough));
	if (!pl_counter_is_exact(&event->terms[0].counter))
		PL_TRY(apply_modifiers(event, modifiers));
	else if (modifiers.mode & PL_MODE_KERNEL)
		return pl_fail(ENOENT, "--exact counts '%s' in user mode only", event->name);
	for (unsigned int i = 0; i < event->nr_terms; i++)
		pl_topdown_mark(&event->terms[i].counter);
	return 0;
}

int pl_event_parse_with(const char *name, struct pl_modifiers modifiers, struct pl_event *event)
{
	return parse(name, modifiers, true, event);
}

int pl_event_parse(const char *name, struct pl_event *event)
{
	return parse(name, (struct pl_modifiers){ 0 }, true, event);
}

int pl_event_lookup(const char *name, struct pl_event *event)
{
	return parse(name, (struct pl_modifiers){ 0 }, false, event);
}
