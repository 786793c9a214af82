#include "collect/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/error.h"
#include "collect/feeds/gpu.h"
#include "collect/sampling.h"

void pl_run_free(struct pl_run *run)
{
	pl_vec_for_each(setting, &run->environment)
		free(*setting);
	pl_vec_free(&run->environment);
	pl_vec_for_each(argument, &run->wrapper)
		free(*argument);
	pl_vec_free(&run->wrapper);
	pl_free_dispatches(run);
	pl_sampling_free(run);
	pl_paths_free(&run->regions);
	pl_paths_free(&run->region_offsets);
	pl_channel_destroy(&run->channel);
	pl_tree_free(&run->tree);
	pl_plan_free(&run->plan);
}

int pl_run_watch(struct pl_run *run, int fd)
{
	/* By edge, since an event whose thread has exited stays "hung up". */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (epoll_ctl(run->epoll_fd, EPOLL_CTL_ADD, fd, &event) != 0)
		return pl_fail_errno("cannot watch a descriptor");
	return 0;
}

/* The variable as the program will get it, or NULL. A later setting overrides an earlier one. */
static const char *value_of(const struct pl_run *run, const char *name)
{
	const char *value = getenv(name);

	pl_vec_for_each(setting, &run->environment)
		if (strncmp(*setting, name, strlen(name)) == 0 && (*setting)[strlen(name)] == '=')
			value = *setting + strlen(name) + 1;
	return value;
}

static int set_list(struct pl_run *run, const char *name, const char *first, const char *rest)
{
	char *setting;

	if (asprintf(&setting, "%s=%s%s%s", name, first, *rest ? ":" : "", rest) < 0)
		return pl_fail_memory();

	int err = pl_vec_push(&run->environment, setting);

	if (err)
		free(setting);
	return err;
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

PL_PRINTF(3, 0)
static void add_note(struct pl_run *run, struct pl_note_record note, const char *format,
		     va_list arguments)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, arguments);
	note.text = text;
	pl_profile_add_note(run->profile, &note);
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
