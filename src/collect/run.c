#include "collect/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/error.h"

int pl_run_watch(struct pl_run *run, int fd)
{
	/* By edge, since an event whose thread has exited stays "hung up". */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (epoll_ctl(run->epoll_fd, EPOLL_CTL_ADD, fd, &event) != 0)
		return pl_fail_errno("cannot watch a descriptor");
	return 0;
}

int pl_run_setenv(struct pl_run *run, const char *format, ...)
{
	va_list arguments;
	char *setting;

	va_start(arguments, format);
	int length = vasprintf(&setting, format, arguments);
	va_end(arguments);

	if (length < 0)
		return pl_fail_memory();

	int err = pl_vec_push(&run->environment, setting);

	if (err)
		free(setting);
	return err;
}

int pl_run_prepend_env(struct pl_run *run, const char *name, const char *item)
{
	const char *rest = getenv(name);

	if (!rest || !*rest)
		return pl_run_setenv(run, "%s=%s", name, item);
	return pl_run_setenv(run, "%s=%s:%s", name, item, rest);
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

char *pl_agent_path(const char *name)
{
	pl_autofree char *program = realpath("/proc/self/exe", NULL);
	pl_autofree char *path = NULL;

	if (!program)
		return NULL;
	*strrchr(program, '/') = '\0';
	if (asprintf(&path, "%s/" PL_BIN_TO_LIB "/perfloom/libperfloom-%s.so", program, name) < 0) {
		path = NULL;
		return NULL;
	}
	return access(path, R_OK) == 0 ? realpath(path, NULL) : NULL;
}
