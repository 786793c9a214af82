#include "collect/run.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "collect/libraries.h"
#include "collect/run_events.h"

int pl_run_init(struct pl_run *run, const struct pl_collect_options *options,
		const char *perf_denial, int epoll_fd)
{
	*run = (struct pl_run){ .options = options,
				.attached = options->pids.count || options->cpus.count,
				.job = pl_find_job(),
				.perf_denial = perf_denial,
				.regions = { &run->channel, &run->region_paths },
				.start_ns = pl_now_ns() };
	pl_rings_init(&run->rings, epoll_fd);
	if (!run->attached && !options->no_gpu && !options->exact)
		run->after_cleared_environment = pl_find_gpu_program_behind_env(options->command);
	PL_TRY(pl_plan_run(run));
	PL_TRY(pl_tree_init(&run->tree, run->plan.counters.count));
	PL_TRY(pl_writer_create(&run->writer, options->destination));
	if (!run->attached && pl_channel_create(&run->channel, run->channel_address) != 0)
		pl_run_note(run, "no-channel", "Regions and agents are off: %s.",
			    perfloom_last_error());
	if (perf_denial)
		pl_run_note(run, "no-perf-event",
			    "The figures come from the kernel's accounting: %s.", perf_denial);
	return 0;
}

void pl_run_free(struct pl_run *run)
{
	pl_strings_free(&run->environment);
	pl_strings_free(&run->wrapper);
	pl_run_drop_notes(run, 0);
	pl_vec_free(&run->notes);
	pl_rings_free(&run->rings);
	pl_region_index_free(&run->regions);
	pl_paths_free(&run->region_paths);
	pl_channel_close(&run->channel);
	pl_tree_free(&run->tree);
	pl_plan_free(&run->plan);
	pl_vec_for_each(event, &run->lacking)
		free(event->reason);
	pl_vec_free(&run->lacking);
}

/* The variable as the program will get it, or NULL. A later setting overrides an earlier one. */
static const char *value_of(const struct pl_run *run, const char *name)
{
	const char *value = run->after_cleared_environment ? NULL : getenv(name);

	pl_vec_for_each(setting, &run->environment)
		if (pl_starts_with(*setting, name) && (*setting)[strlen(name)] == '=')
			value = *setting + strlen(name) + 1;
	return value;
}

static int set_list(struct pl_run *run, const char *name, const char *first, const char *rest)
{
	char *setting;

	if (asprintf(&setting, "%s=%s%s%s", name, first, *rest ? ":" : "", rest) < 0)
		return pl_fail_memory();
	return pl_strings_add(&run->environment, setting);
}

int pl_run_setenv(struct pl_run *run, const char *name, const char *value)
{
	return set_list(run, name, value, "");
}

int pl_run_prepend_env(struct pl_run *run, const char *name, const char *item)
{
	const char *rest = value_of(run, name), *found = rest ? strstr(rest, item) : NULL;

	if (found && (found == rest || found[-1] == ':') && strchr(":", found[strlen(item)]))
		return 0;
	return set_list(run, name, item, rest ? rest : "");
}

static int spoil(struct pl_profile *profile, void *context, const void *bytes, size_t size)
{
	return -ENOMEM;
}

PL_PRINTF(3, 0)
static void add_note(struct pl_run *run, struct pl_note_record note, const char *format,
		     va_list arguments)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, arguments);
	note.text = strdup(text);
	if (note.text && pl_vec_push(&run->notes, note) == 0)
		return;
	/* A profile that lacks one of its notes could mislead. */
	free((char *)note.text);
	pl_writer_call(run->writer, spoil, NULL, NULL, 0);
}

void pl_run_drop_notes(struct pl_run *run, size_t count)
{
	while (run->notes.count > count)
		free((char *)run->notes.items[--run->notes.count].text);
}

void pl_run_note(struct pl_run *run, const char *topic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(run, (struct pl_note_record){ topic, false, PERFLOOM_UNKNOWN }, format, arguments);
	va_end(arguments);
}

void pl_run_loss(struct pl_run *run, const char *topic, uint64_t count, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(run, (struct pl_note_record){ topic, true, count }, format, arguments);
	va_end(arguments);
}
