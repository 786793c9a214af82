/*
 * Each library that the command preloads has these stand-ins for libc's ways to start a program, so
 * that the next program gets only the agents that it can load.
 */
#include "preload/exec.h"

#include <spawn.h>
#include <stdarg.h>

#include "agents/next.h"

/*
 * On x86-64, libc has two versions of each spawn function, and before glibc 2.36 RTLD_NEXT finds
 * the old one. That hands a file to the shell where the new one gives ENOEXEC.
 */
static void *find_new_spawn(void *handle, const char *name)
{
	void *function = dlsym(handle, name);

#ifdef __x86_64__
	if (function == dlvsym(handle, name, "GLIBC_2.2.5"))
		function = dlvsym(handle, name, "GLIBC_2.15");
#endif
	/* These calls tell their caller by the return address, so none may be a tail call. */
	barrier();
	return function;
}

PL_DECLARE_NEXT(execve);
PL_DECLARE_NEXT(execvpe);
PL_DECLARE_NEXT_BY(find_new_spawn, posix_spawn);
PL_DECLARE_NEXT_BY(find_new_spawn, posix_spawnp);

static int run_exec(const struct pl_exec *exec, char *const *environment, bool keeps_agent)
{
	if (pl_tell_of_exec)
		pl_tell_of_exec(exec->arguments, keeps_agent);

	int result = (exec->searches_path ? PL_NEXT(execvpe) : PL_NEXT(execve))(
		exec->file, exec->arguments, environment);

	if (pl_tell_of_failed_exec)
		pl_tell_of_failed_exec();
	return result;
}

int execve(const char *path, char *const *arguments, char *const *environment)
{
	return pl_exec_with_fitting_agents(&(struct pl_exec){ path, false, arguments, run_exec },
					   environment);
}

int execvpe(const char *file, char *const *arguments, char *const *environment)
{
	return pl_exec_with_fitting_agents(&(struct pl_exec){ file, true, arguments, run_exec },
					   environment);
}

int execv(const char *path, char *const *arguments)
{
	return execve(path, arguments, environ);
}

int execvp(const char *file, char *const *arguments)
{
	return execvpe(file, arguments, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *file, const char *first, va_list rest,
		     bool has_environment)
{
	size_t count = 1;
	va_list again;

	va_copy(again, rest);
	while (va_arg(again, char *))
		count++;
	va_end(again);

	char *arguments[count + 1];

	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(rest, char *);
	return exec(file, arguments, has_environment ? va_arg(rest, char *const *) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                                    \
	int name(const char *file, const char *first, ...)                        \
	{                                                                         \
		va_list rest;                                                     \
		va_start(rest, first);                                            \
		int result = exec_list(exec, file, first, rest, has_environment); \
		va_end(rest);                                                     \
		return result;                                                    \
	}

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

struct spawn {
	struct pl_exec exec;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int run_spawn(const struct pl_exec *exec, char *const *environment, bool keeps_agent)
{
	const struct spawn *spawn = container_of(exec, struct spawn, exec);
	pid_t unwanted, *child = spawn->pid ?: &unwanted;
	uint64_t spawn_ns = !keeps_agent && pl_time_spawn ? pl_time_spawn() : 0;
	int err = (exec->searches_path ? PL_NEXT(posix_spawnp) : PL_NEXT(posix_spawn))(
		child, exec->file, spawn->actions, spawn->attributes, exec->arguments, environment);

	if (!err && spawn_ns)
		pl_tell_of_spawn(*child, exec->arguments, spawn_ns);
	return err;
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		const posix_spawnattr_t *attributes, char *const *arguments,
		char *const *environment)
{
	struct spawn spawn = { { path, false, arguments, run_spawn }, pid, actions, attributes };

	return pl_exec_with_fitting_agents(&spawn.exec, environment);
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attributes, char *const *arguments,
		 char *const *environment)
{
	struct spawn spawn = { { file, true, arguments, run_spawn }, pid, actions, attributes };

	return pl_exec_with_fitting_agents(&spawn.exec, environment);
}
