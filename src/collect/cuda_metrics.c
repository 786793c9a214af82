#include "collect/cuda_metrics.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/error.h"
#include "collect/collect.h"

static int spawn(const char **arguments, int output, pid_t *child)
{
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);

	if (code)
		return pl_fail_memory();
	code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!code)
		code = posix_spawn(child, arguments[0], &actions, NULL, (char **)arguments,
				   environ);
	posix_spawn_file_actions_destroy(&actions);
	return code ? pl_fail(code, "cannot run %s: %s", arguments[0], strerror(code)) : 0;
}

/* Closes the descriptor. NULL if nothing came. */
static char *read_all(int fd)
{
	FILE *stream = fdopen(fd, "r");
	char *text = NULL;
	size_t size = 0;

	if (!stream) {
		close(fd);
		return NULL;
	}
	if (getdelim(&text, &size, '\0', stream) < 0) {
		free(text);
		text = NULL;
	}
	fclose(stream);
	return text;
}

/* Runs the helper that lies beside the agent, and gives its answer, or NULL with a message. */
static char *run(const char **arguments)
{
	int ends[2], status = 0;
	pid_t child = -1;

	if (pipe2(ends, O_CLOEXEC) != 0) {
		pl_set_error("cannot make a pipe: %m");
		return NULL;
	}

	spawn(arguments, ends[1], &child);
	close(ends[1]);

	char *answer = read_all(ends[0]);

	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	/* The status is lost if SIGCHLD is ignored, so the answer itself tells of a refusal. */
	if (answer && !WIFSIGNALED(status) && strncmp(answer, "!", 1) != 0)
		return answer;
	if (answer && *answer == '!')
		pl_set_error("%.*s", (int)strcspn(answer + 1, "\n"), answer + 1);
	else if (child > 0)
		pl_set_error("CUPTI crashed when asked");
	free(answer);
	return NULL;
}

static char *ask(const char *const *metrics, size_t count)
{
	pl_autofree char *agent = pl_agent_path("cuda");
	pl_autofree const char **arguments = calloc(count + 2, sizeof(*arguments));
	char path[PATH_MAX];

	if (!agent || !arguments) {
		pl_set_error(agent ? "out of memory" :
				     "this perfloom was built without CUPTI's headers");
		return NULL;
	}
	snprintf(path, sizeof(path), "%.*s/cuda-metrics", (int)(strrchr(agent, '/') - agent),
		 agent);
	if (access(path, F_OK) != 0) {
		pl_set_error("this perfloom was built with the headers of a CUPTI before 12.6");
		return NULL;
	}
	arguments[0] = path;
	for (size_t i = 0; i < count; i++)
		arguments[i + 1] = metrics[i];
	return run(arguments);
}

int pl_cuda_metrics_check(const char *const *metrics, size_t count)
{
	pl_autofree char *passes = ask(metrics, count);
	const char *name = metrics[0];

	if (passes)
		return 0;
	/* A reason that quotes a metric needs no other name beside it. */
	if (strstr(perfloom_last_error(), "no metric '"))
		return -ENOENT;
	return pl_fail(ENODEV, "cannot count '%s': %s", name, perfloom_last_error());
}

char *pl_cuda_metrics_list(void)
{
	return ask(NULL, 0);
}
