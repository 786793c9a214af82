/*
 * libc's ways to start a program that do not go through the stand-ins of agents/exec.c. The
 * collector has to hear beforehand if the agent may get lost there.
 */
#include <stdio.h>

#include "agents/next.h"
#include "agents/threads/report.h"
#include "preload/exec.h"

PL_DECLARE_NEXT(fexecve);
PL_DECLARE_NEXT(popen);
PL_DECLARE_NEXT(system);

static void before_shell(void)
{
	if (!strstr(getenv("LD_PRELOAD") ?: "", PL_THREADS_AGENT))
		pl_report_leaving();
}

int system(const char *command)
{
	before_shell();
	return PL_NEXT(system)(command);
}

FILE *popen(const char *command, const char *mode)
{
	before_shell();
	return PL_NEXT(popen)(command, mode);
}

int fexecve(int fd, char *const *arguments, char *const *environment)
{
	pl_tell_of_exec(arguments, false);

	int result = PL_NEXT(fexecve)(fd, arguments, environment);

	pl_tell_of_failed_exec();
	return result;
}
