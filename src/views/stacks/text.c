#include "base/error.h"
#include "views/human.h"
#include "views/stacks/stacks.h"

#define WIDEST_NAME 200
#define MOST_AWAITED 4 /* lines for one group */

typedef PL_VEC(long) number_list;

static int compare_numbers(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* Writes "rank 3", or "ranks 0-2, 5". */
static void put_numbers(FILE *out, const char *one, const char *many, number_list *numbers)
{
	pl_vec_sort(numbers, compare_numbers);
	if (numbers->count)
		fprintf(out, "%s ",
			numbers->items[0] == numbers->items[numbers->count - 1] ? one : many);
	for (size_t first = 0, last = 0; first < numbers->count; first = ++last) {
		while (last + 1 < numbers->count &&
		       numbers->items[last + 1] <= numbers->items[last] + 1)
			last++;
		fprintf(out, first ? ", %ld" : "%ld", numbers->items[first]);
		if (numbers->items[last] != numbers->items[first])
			fprintf(out, "-%ld", numbers->items[last]);
	}
}

static void put_name(const struct pl_outlet *outlet, const char *name)
{
	if (!name)
		return;
	fputs(" (", outlet->file);
	pl_put_printable(outlet, name, WIDEST_NAME);
	fputc(')', outlet->file);
}

static int put_members(const struct pl_outlet *outlet, const struct pl_stack_group *group)
{
	pl_autovec number_list ranks = { 0 };
	pl_autovec number_list pids = { 0 };
	pl_autovec number_list tids = { 0 };
	const char *command = group->threads.items[0]->command,
		   *name = group->threads.items[0]->name;
	FILE *out = outlet->file;

	pl_vec_for_each(thread, &group->threads) {
		if ((*thread)->rank >= 0)
			PL_TRY(pl_vec_push(&ranks, (*thread)->rank));
		PL_TRY(pl_vec_push(&pids, (*thread)->pid));
		PL_TRY(pl_vec_push(&tids, (*thread)->tid));
		command = command && strcmp(command, (*thread)->command) == 0 ? command : NULL;
		name = name && strcmp(name, (*thread)->name) == 0 ? name : NULL;
	}
	fputs("  ", out);
	put_numbers(out, "rank", "ranks", &ranks);
	fputs(ranks.count ? "; " : "", out);
	put_numbers(out, "process", "processes", &pids);
	put_name(outlet, command);
	fputs("; ", out);
	put_numbers(out, "thread", "threads", &tids);
	put_name(outlet, name && command && strcmp(name, command) == 0 ? NULL : name);
	fputc('\n', out);
	return 0;
}

static void put_heading(const struct pl_outlet *outlet, const struct pl_stack_group *group)
{
	const struct pl_seen_thread *first = group->threads.items[0];
	enum pl_activity activity = group->doing.activity;
	size_t count = group->threads.count;
	bool waits = first->reason != PL_STOPPED && pl_is_waiting(activity);

	pl_set_style(outlet, PL_BOLD);
	fprintf(outlet->file, "%s thread%s %s", pl_human_count(count).text, count == 1 ? "" : "s",
		waits ? "waiting" : pl_state_name(first));
	if (waits && group->doing.call) {
		fputs(" in ", outlet->file);
		pl_put_printable(outlet, group->doing.call, WIDEST_NAME);
	}
	if (waits)
		fprintf(outlet->file, " (%s)", pl_activity_name(activity));
	pl_set_style(outlet, PL_PLAIN);
	fputc('\n', outlet->file);
}

static void put_awaited(FILE *out, const struct pl_seen_thread *thread)
{
	fprintf(out, thread->awaits_end ? "the end of thread %d" : "a mutex that thread %d holds",
		thread->awaited->tid);
}

static void put_all_awaited(FILE *out, const struct pl_stack_group *group)
{
	const struct pl_seen_thread *first = group->threads.items[0];
	size_t nr_lines = 0;
	bool is_same = first->awaited;

	pl_vec_for_each(thread, &group->threads)
		is_same &= (*thread)->awaited == first->awaited;
	pl_vec_for_each(thread, &group->threads) {
		if (!(*thread)->awaited || nr_lines++ >= (is_same ? 1 : MOST_AWAITED))
			continue;
		if (is_same)
			fputs("  for ", out);
		else
			fprintf(out, "  thread %d for ", (*thread)->tid);
		put_awaited(out, *thread);
		fputc('\n', out);
	}
	if (!is_same && nr_lines > MOST_AWAITED)
		fprintf(out, "  ... and %zu more; '--format json' has all\n",
			nr_lines - MOST_AWAITED);
}

static void put_regions(const struct pl_outlet *outlet, const pl_open_region_list *regions)
{
	for (size_t i = regions->count; i--;) {
		fputs(i + 1 == regions->count ? "  in the region " : " > ", outlet->file);
		pl_put_printable(outlet, regions->items[i].name, WIDEST_NAME);
	}
	fputs(regions->count ? "\n" : "", outlet->file);
}

static void put_frame(const struct pl_outlet *outlet, size_t index, struct pl_seen_frame frame)
{
	fprintf(outlet->file, "    #%-2zu ", index);
	pl_put_printable(outlet, frame.function, WIDEST_NAME);
	if (*frame.file) {
		fputs(" at ", outlet->file);
		pl_put_printable(outlet, frame.file, WIDEST_NAME);
		if (frame.line)
			fprintf(outlet->file, ":%u", frame.line);
	}
	pl_set_style(outlet, PL_DIM);
	put_name(outlet, frame.inlined			   ? "inlined" :
			 *frame.module && !frame.is_python ? frame.module :
							     NULL);
	pl_set_style(outlet, PL_PLAIN);
	fputc('\n', outlet->file);
}

static int put_group(const struct pl_outlet *outlet, const struct pl_stack_group *group)
{
	fputc('\n', outlet->file);
	put_heading(outlet, group);
	PL_TRY(put_members(outlet, group));
	put_all_awaited(outlet->file, group);
	put_regions(outlet, &group->threads.items[0]->regions);
	if (group->differs_inside)
		fputs("    ... at different places inside:\n", outlet->file);
	if (!group->nr_frames)
		fputs("    The stack is unknown.\n", outlet->file);
	for (size_t i = 0; i < group->nr_frames; i++)
		put_frame(outlet, i, pl_group_frame(group, i));
	return 0;
}

static void put_deadlock(const struct pl_outlet *outlet, const struct pl_seen_thread *first)
{
	const struct pl_seen_thread *thread = first;

	fputc('\n', outlet->file);
	pl_set_style(outlet, PL_RED);
	fputs("Deadlock:", outlet->file);
	pl_set_style(outlet, PL_PLAIN);
	fputc('\n', outlet->file);
	do {
		fprintf(outlet->file, "  thread %d", thread->tid);
		put_name(outlet, thread->name);
		fputs(" waits for ", outlet->file);
		put_awaited(outlet->file, thread);
		fputc('\n', outlet->file);
		thread = thread->awaited;
	} while (thread != first);
}

int pl_put_stacks_as_text(const struct pl_census *census, const pl_stack_groups *groups,
			  const struct pl_outlet *outlet)
{
	size_t count = census->threads.count;

	fprintf(outlet->file, "%s thread%s in %s process%s, with %s different stack%s\n",
		pl_human_count(count).text, count == 1 ? "" : "s",
		pl_human_count(census->nr_processes).text, census->nr_processes == 1 ? "" : "es",
		pl_human_count(groups->count).text, groups->count == 1 ? "" : "s");
	pl_vec_for_each(thread, &census->threads)
		if (pl_starts_deadlock(thread))
			put_deadlock(outlet, thread);
	pl_vec_for_each(group, groups)
		PL_TRY(put_group(outlet, group));
	for (uint32_t id = 1; id <= pl_names_count(&census->notes); id++) {
		fputs(id == 1 ? "\n" : "", outlet->file);
		pl_put_paragraph(outlet, PL_YELLOW, "Note: ", pl_names_text(&census->notes, id));
	}
	return 0;
}
