/* The names of profiles, for writing and for reading. */
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/memstream.h"
#include "base/rank.h"
#include "cli/cli.h"
#include "profile/merge.h"
#include "views/human.h"

#define DEFAULT_RANK_PROFILES "perfloom.[0-9]*.db"
#define PERF_MAGIC "PERFILE2"

/* Writes the text with its placeholders filled in. Gives true if it has a %r. */
static bool put_pattern(FILE *out, const char *text, const char *end, long rank)
{
	char host[HOST_NAME_MAX + 1] = "";
	bool differs = false;

	gethostname(host, sizeof(host) - 1);
	for (; text < end; text++) {
		if (*text != '%' || text + 1 == end || !strchr("rhp%", text[1])) {
			fputc(*text, out);
			continue;
		}
		text++;
		differs |= *text == 'r';
		if (*text == 'r' || *text == 'p')
			fprintf(out, "%ld", *text == 'p' ? (long)getpid() : rank < 0 ? 0 : rank);
		else
			fputs(*text == 'h' ? host : "%", out);
	}
	return differs;
}

char *pl_output_path(const char *pattern)
{
	const char *name = basename(pattern), *end = pattern + strlen(pattern),
		   *dot = strrchr(name, '.');
	const char *extension = dot && dot != name && !strchr(dot, '%') ? dot : end;
	long rank = pl_find_job().rank;
	char *path = NULL;
	size_t size;
	FILE *out = open_memstream(&path, &size);

	if (!out)
		return NULL;
	/* Add the rank unless the name is unique. A pid is unique only together with its host. */
	if (!put_pattern(out, pattern, extension, rank) && rank >= 0 && *name &&
	    !(strstr(pattern, "%h") && strstr(pattern, "%p")))
		fprintf(out, ".%ld", rank);
	fputs(extension, out);
	pl_close_memstream(out, &path);
	return path;
}

/* 0 if there is no such file. */
static uint64_t modified_ns(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? pl_timespec_ns(status.st_mtim) + 1 : 0;
}

/* The latest run has left either the default profile or one for each rank. */
static int open_default(struct pl_window window, struct pl_profile **profile)
{
	pl_cleanup(globfree) glob_t ranks = { 0 };
	uint64_t single_ns = modified_ns(PL_DEFAULT_PROFILE);

	if (glob(DEFAULT_RANK_PROFILES, 0, NULL, &ranks) == GLOB_NOSPACE)
		return pl_fail_memory();
	for (size_t i = 0; i < ranks.gl_pathc; i++)
		if (modified_ns(ranks.gl_pathv[i]) > single_ns)
			return pl_profile_open_all(ranks.gl_pathv, ranks.gl_pathc, true, window,
						   profile);
	if (!single_ns)
		return pl_fail(ENOENT, "there is no " PL_DEFAULT_PROFILE
				       " here; name a profile, or make one with 'perfloom record'");
	return pl_profile_open_all((char *[]){ PL_DEFAULT_PROFILE }, 1, false, window, profile);
}

/* Gives `err`, with a better message if one of the files is a perf.data. */
static int explain_failure(char *const *paths, int count, int err)
{
	char magic[sizeof(PERF_MAGIC)];
	struct stat status;

	for (int i = 0; i < count; i++)
		if (stat(paths[i], &status) == 0 && S_ISREG(status.st_mode) &&
		    pl_read_text(paths[i], magic, sizeof(magic)) > 0 &&
		    strcmp(magic, PERF_MAGIC) == 0)
			return pl_fail(
				EINVAL,
				"'%s' is perf's, and only perf reads it; make a profile with 'perfloom record'",
				paths[i]);
	return err;
}

int pl_open_operands(char *const *paths, int count, struct pl_window window,
		     struct pl_profile **profile)
{
	if (window.to_ns && window.to_ns <= window.from_ns)
		return pl_fail(EINVAL, "--to has to be later than --from");

	int err = count ? pl_profile_open_all(paths, (size_t)count, false, window, profile) :
			  open_default(window, profile);

	if (err)
		return explain_failure(paths, count, err);

	uint64_t wall_ns = pl_profile_overview(*profile)->run.wall_ns;

	if (window.from_ns && window.from_ns >= wall_ns)
		return pl_fail(EINVAL, "--from is past the end of %s, which covers %s",
			       count == 1 ? paths[0] : "the profile", pl_human_time(wall_ns).text);
	return 0;
}
