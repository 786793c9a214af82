/*
 * Each library that the command preloads has these stand-ins. They take our entries out of
 * LD_PRELOAD when the next program could not open them, as inside a container that lacks our
 * folder. The loader would otherwise complain on the stderr of every program there.
 *
 * They are called after vfork(), and so allocate nothing.
 */
#include <string.h>

#include "agents/next.h"

PL_DECLARE_NEXT(execve);
PL_DECLARE_NEXT(execvpe);

#define PRELOAD "LD_PRELOAD="
#define OUR_NAME "/libperfloom-"
#define LONGEST_SETTING 4096

static bool is_lost_agent(const char *entry, size_t length)
{
	PL_KEEP_ERRNO;
	const char *name = memrchr(entry, '/', length);
	char path[length + 1];

	*(char *)mempcpy(path, entry, length) = '\0';
	return name && strncmp(name, OUR_NAME, strlen(OUR_NAME)) == 0 && access(path, R_OK) != 0;
}

/* Copies a setting of LD_PRELOAD without the lost agents. False if there are none. */
static bool drop_lost_agents(const char *setting, char *copy)
{
	char *start = stpcpy(copy, PRELOAD), *end = start;
	bool has_dropped = false;

	for (const char *entry = setting + strlen(PRELOAD); *entry;) {
		size_t length = strcspn(entry, ": "), with_separator = length + !!entry[length];

		if (is_lost_agent(entry, length))
			has_dropped = true;
		else
			end = mempcpy(end, entry, with_separator);
		entry += with_separator;
	}
	*end = '\0';
	return has_dropped;
}

typedef int exec_function(const char *file, char *const *arguments, char *const *environment);

static int exec_without_lost_agents(exec_function *exec, const char *file, char *const *arguments,
				    char *const *environment)
{
	size_t count = 0, index = SIZE_MAX;

	for (; environment && environment[count]; count++)
		if (strncmp(environment[count], PRELOAD, strlen(PRELOAD)) == 0)
			index = count;
	if (index == SIZE_MAX || strlen(environment[index]) >= LONGEST_SETTING)
		return exec(file, arguments, environment);

	char setting[strlen(environment[index]) + 1];

	if (!drop_lost_agents(environment[index], setting))
		return exec(file, arguments, environment);

	char *changed[count + 1];

	memcpy(changed, environment, sizeof(changed));
	changed[index] = setting;
	return exec(file, arguments, changed);
}

int execve(const char *path, char *const *arguments, char *const *environment)
{
	return exec_without_lost_agents(PL_NEXT(execve), path, arguments, environment);
}

int execvpe(const char *file, char *const *arguments, char *const *environment)
{
	return exec_without_lost_agents(PL_NEXT(execvpe), file, arguments, environment);
}

int execv(const char *path, char *const *arguments)
{
	return execve(path, arguments, environ);
}

int execvp(const char *file, char *const *arguments)
{
	return execvpe(file, arguments, environ);
}
