/* The syntax of lists of events: commas, groups in braces, and patterns of tracepoints. */
#include <perfloom.h>
#include <stdio.h>

#include "base/memstream.h"
#include "base/spelling.h"
#include "events/parse.h"
#include "events/tracepoint.h"

#define SEPARATORS "," PL_BLANKS

/* The braces that are being parsed. Outside of braces, all but the list is 0. */
struct context {
	pl_event_list *list;
	uint8_t braces;
	struct pl_modifiers modifiers;
};

static const char *spelling_of(const struct pl_event *event)
{
	return *event->spelling ? event->spelling : event->name;
}

static const struct pl_event *find_named(const pl_event_list *list, const char *name)
{
	pl_vec_for_each(event, list)
		if (strcasecmp(event->name, name) == 0)
			return event;
	return NULL;
}

/* A name is that of a column. An event that is counted once more, in a group, gets "NAME#2". */
static int make_name_unique(const pl_event_list *list, struct pl_event *event)
{
	const struct pl_event *earlier = find_named(list, event->name);
	char name[PL_MAX_EVENT_NAME];

	if (earlier && strcasecmp(spelling_of(earlier), spelling_of(event)) != 0)
		return pl_fail(EINVAL, "both '%s' and '%s' have the name '%s'",
			       spelling_of(earlier), spelling_of(event), event->name);
	if (!earlier || !event->braces || !event->terms[0].counter.group)
		return 0;
	memcpy(name, event->name, sizeof(name));
	if (!*event->spelling)
		memcpy(event->spelling, name, sizeof(name));
	for (int copy = 2; earlier && earlier->braces != event->braces; copy++) {
		if (snprintf(event->name, sizeof(name), "%s#%d", name, copy) >= (int)sizeof(name))
			return pl_fail_long_name(name);
		earlier = find_named(list, event->name);
	}
	return 0;
}

static int add_event(const struct context *context, const char *name)
{
	struct pl_event event;

	if (context->list->count == PERFLOOM_MAX_EVENTS)
		return pl_fail(E2BIG, "more than %d events", PERFLOOM_MAX_EVENTS);
	PL_TRY(pl_event_parse_with(name, context->modifiers, &event));
	event.braces = context->braces;
	/* A counter that never has to wait for its turn runs with any group without joining it. */
	for (unsigned int i = 0; event.braces && i < event.nr_terms; i++) {
		struct pl_counter *counter = &event.terms[i].counter;

		if (pl_counter_is_hardware(counter) || counter->of_cpus)
			counter->group = event.braces;
	}
	PL_TRY(make_name_unique(context->list, &event));
	return pl_vec_push(context->list, event);
}

static int add_tracepoints(const struct context *context, const char *pattern)
{
	pl_cleanup(pl_strings_free) pl_strings names = { 0 };

	PL_TRY(pl_tracepoint_list(pattern, &names));
	if (!names.count)
		return pl_fail(EINVAL, "no tracepoint matches '%s'", pattern);
	if (context->list->count + names.count > PERFLOOM_MAX_EVENTS)
		return pl_fail(E2BIG,
			       "'%s' matches %zu tracepoints, which makes more than %d events",
			       pattern, names.count, PERFLOOM_MAX_EVENTS);
	pl_vec_for_each(name, &names)
		PL_TRY(add_event(context, *name));
	return 0;
}

/* Copies one entry and moves past it. Between slashes, commas belong to it and blanks do not. */
static int take_entry(const char **text, char name[PL_MAX_EVENT_NAME])
{
	const char *start = *text;
	bool in_slashes = false;
	size_t length = 0;

	for (; !strchr(in_slashes ? "{}" : "{},\n", **text); ++*text) {
		bool is_blank = strchr(PL_BLANKS, **text);

		in_slashes ^= **text == '/';
		if (is_blank && (in_slashes || length == PL_MAX_EVENT_NAME - 1))
			continue;
		if (length == PL_MAX_EVENT_NAME - 1)
			return pl_fail_long_name(start);
		name[length++] = **text;
	}
	name[length] = '\0';
	pl_trim(name);
	return 0;
}

/* Adds entries up to the next brace, or the end. */
static int add_entries(const struct context *context, const char **text)
{
	char name[PL_MAX_EVENT_NAME];

	while (!strchr("{}", *(*text += strspn(*text, SEPARATORS)))) {
		PL_TRY(take_entry(text, name));
		if (**text == '{')
			return pl_fail(EINVAL, "put a comma between '%s' and the group after it",
				       name);
		if (strpbrk(name, "*?") && strchr(name, ':') && !strchr(name, '/'))
			PL_TRY(add_tracepoints(context, name));
		else
			PL_TRY(add_event(context, name));
	}
	return 0;
}

/* If one member needs "slots" as its leader, then that leads them all. */
static void share_leader(pl_event_list *list, size_t first)
{
	bool led_by_slots = false;

	for (int pass = 0; pass < 2; pass++) {
		for (struct pl_event *event = &list->items[first];
		     event < list->items + list->count; event++) {
			for (unsigned int i = 0; i < event->nr_terms; i++) {
				struct pl_counter *counter = &event->terms[i].counter;

				led_by_slots |= counter->led_by_slots;
				counter->led_by_slots =
					led_by_slots && pl_counter_is_hardware(counter);
			}
		}
	}
}

/* Adds the events of "{...}:MODIFIERS", and moves past it. */
static int add_group(pl_event_list *list, const char **text)
{
	size_t first = list->count;
	struct context context = { list, (uint8_t)(first + 1) };
	const char *end = strpbrk(*text + 1, "{}");

	if (!end)
		return pl_fail(EINVAL, "the group '%.64s' lacks its closing brace", *text);
	if (*end == '{')
		return pl_fail(EINVAL, "a group of events cannot hold another, as in '%.64s'",
			       *text);

	const char *letters = end + 1 + (end[1] == ':');
	size_t length = strcspn(letters, SEPARATORS);

	if (length && end[1] != ':')
		return pl_fail(EINVAL, "put a comma after the group, or a colon before '%.*s'",
			       (int)pl_min(length, 64), letters);
	PL_TRY(pl_modifiers_add(&context.modifiers, letters, length));
	++*text;
	PL_TRY(add_entries(&context, text));
	if (list->count == first)
		return pl_fail(EINVAL, "a group of events is empty");
	share_leader(list, first);
	*text = letters + length;
	return 0;
}

int pl_event_list_parse(const char *names, pl_event_list *list)
{
	size_t before = list->count;

	while (*names) {
		if (*names == '}')
			return pl_fail(EINVAL,
				       "the list of events closes a brace that is not open");
		if (*names == '{')
			PL_TRY(add_group(list, &names));
		else
			PL_TRY(add_entries(&(struct context){ list }, &names));
	}
	return list->count > before ? 0 : pl_fail(EINVAL, "the list of events is empty");
}

char *pl_event_list_spell(const pl_event_list *list)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t i = 0; i < list->count; i++) {
		const struct pl_event *event = &list->items[i];
		bool opens = event->braces && (!i || event[-1].braces != event->braces);
		bool closes =
			event->braces && (i + 1 == list->count || event[1].braces != event->braces);

		fprintf(out, "%s%s%s%s", i ? "," : "", opens ? "{" : "", spelling_of(event),
			closes ? "}" : "");
	}
	pl_close_memstream(out, &text);
	return text;
}
