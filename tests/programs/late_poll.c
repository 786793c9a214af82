/*
 * Preloaded into the command, it holds up the first look at a process's threads. That look then
 * finds in /proc what the agent has reported only after the collector last took reports.
 */
#undef _FORTIFY_SOURCE /* It would define open() too. */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdbool.h>

#include "work.h"

__attribute__((constructor)) static void start(void)
{
	unsetenv("LD_PRELOAD");
}

int open(const char *path, int flags, ...)
{
	static bool was_late;
	va_list rest;

	va_start(rest, flags);

	mode_t mode = va_arg(rest, mode_t);

	va_end(rest);
	if (fnmatch("/proc/*/task", path, 0) == 0 && !was_late) {
		was_late = true;
		usleep(50000);
	}
	return openat(AT_FDCWD, path, flags, mode);
}
