#include "events/tracepoint.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/spelling.h"

#define PATH_SIZE 512

const char *pl_tracefs_folders[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing", NULL };

/*
 * Gives the length of the system's name, or 0 if the whole does not look like a tracepoint's.
 * libpfm4's names have colons too, but are in capitals.
 */
static int system_length(const char *name)
{
	const char *colon = strchr(name, ':');

	if (!colon || !colon[1] || strchr(colon + 1, ':') || strpbrk(name, "./=") ||
	    (*name >= 'A' && *name <= 'Z'))
		return 0;
	return (int)(colon - name);
}

static void make_id_path(char path[PATH_SIZE], const char *folder, const char *name)
{
	int length = system_length(name);

	snprintf(path, PATH_SIZE, "%s/events/%.*s/%s/id", folder, length, name, name + length + 1);
}

bool pl_tracepoint_encode(const char *name, struct pl_counter *counter)
{
	char path[PATH_SIZE];
	long id;

	for (size_t i = 0; system_length(name) && pl_tracefs_folders[i]; i++) {
		make_id_path(path, pl_tracefs_folders[i], name);
		if (pl_read_number(path, &id)) {
			*counter = (struct pl_counter){
				.nr_parts = 1,
				.parts = { { PERF_TYPE_TRACEPOINT, (uint64_t)id } },
			};
			return true;
		}
	}
	return false;
}

static int fail_closed(const char *folder)
{
	return pl_fail(EACCES,
		       "tracepoints are in %s, which this user may not read; root can open it to a "
		       "group with 'mount -o remount,gid=GROUP,mode=750 %s'",
		       folder, folder);
}

/* The second folder is closed to users whether it has tracefs or not. */
static int find_tracefs(const char **folder)
{
	char path[PATH_SIZE];
	bool is_closed = false;

	for (size_t i = 0; (*folder = pl_tracefs_folders[i]); i++) {
		snprintf(path, sizeof(path), "%s/events", *folder);
		if (faccessat(AT_FDCWD, path, R_OK | X_OK, AT_EACCESS) == 0)
			return 0;
		is_closed |= i == 0 && errno == EACCES;
	}
	if (is_closed)
		return fail_closed(pl_tracefs_folders[0]);
	return pl_fail(
		ENOENT,
		"tracepoints take tracefs, which root can mount with 'mount -t tracefs nodev %s'",
		pl_tracefs_folders[0]);
}

static int check_readable(const char *name)
{
	const char *folder;
	char path[PATH_SIZE];

	PL_TRY(find_tracefs(&folder));
	make_id_path(path, folder, name);
	return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0 && errno == EACCES ?
		       fail_closed(folder) :
		       0;
}

static int list_system(const char *folder, const char *system, const char *pattern,
		       pl_strings *names)
{
	pl_cleanup(pl_strings_free) pl_strings events = { 0 };
	char path[PATH_SIZE], name[PL_MAX_EVENT_NAME];

	snprintf(path, sizeof(path), "%s/events/%s", folder, system);
	if (pl_list_folder(path, &events) == -ENOMEM)
		return pl_fail_memory();
	pl_vec_for_each(event, &events) {
		snprintf(name, sizeof(name), "%s:%s", system, *event);
		if (fnmatch(pattern, name, 0) != 0 || !system_length(name))
			continue;
		/* Files such as "enable" lie among the events, and some events have no number. */
		make_id_path(path, folder, name);
		if (access(path, F_OK) == 0)
			PL_TRY(pl_strings_add(names, strdup(name)));
	}
	return 0;
}

int pl_tracepoint_list(const char *pattern, pl_strings *names)
{
	pl_cleanup(pl_strings_free) pl_strings systems = { 0 };
	const char *folder;
	char path[PATH_SIZE];

	PL_TRY(find_tracefs(&folder));
	snprintf(path, sizeof(path), "%s/events", folder);
	if (pl_list_folder(path, &systems) == -ENOMEM)
		return pl_fail_memory();
	pl_vec_for_each(system, &systems)
		PL_TRY(list_system(folder, *system, pattern, names));
	return 0;
}

int pl_tracepoint_explain(const char *name)
{
	pl_cleanup(pl_strings_free) pl_strings names = { 0 };
	struct pl_suggestion suggestion = { .typed = name };

	if (!system_length(name))
		return 0;
	if (check_readable(name) != 0)
		return pl_fail(EINVAL, "unknown event '%s'; %s", name, perfloom_last_error());
	PL_TRY(pl_tracepoint_list("*", &names));
	pl_vec_for_each(known, &names)
		pl_suggestion_offer(&suggestion, *known);
	if (suggestion.best)
		return pl_fail(EINVAL, "unknown event '%s'; did you mean '%s'?", name,
			       suggestion.best);
	return pl_fail(
		EINVAL,
		"unknown event '%s'; 'perfloom list tracepoint' shows this kernel's tracepoints",
		name);
}
