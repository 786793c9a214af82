#include "unwind/proc.h"

#include "base/memstream.h"

FILE *pl_open_proc_file(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

char *pl_find_proc_record(pid_t pid, const char *name, int separator, const char *key)
{
	pl_autofclose FILE *file = pl_open_proc_file(pid, name);
	pl_autofree char *record = NULL;
	size_t size;

	while (file && getdelim(&record, &size, separator, file) > 0)
		if (pl_starts_with(record, key))
			return strdup(record + strlen(key));
	return NULL;
}

pid_t pl_find_inner_tid(pid_t tid)
{
	pl_autofree char *ids = pl_find_proc_record(tid, "status", '\n', "NSpid:");
	const char *last = ids ? strrchr(ids, '\t') : NULL;

	return last ? (pid_t)strtol(last, NULL, 10) : tid;
}
