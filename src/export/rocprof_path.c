#include "export/rocprof_path.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/memstream.h"
#include "base/rank.h"

struct placeholder {
	const char *key;
	const char *value;
};

static const char *first_set(const char *const *variables, const char *otherwise)
{
	for (; *variables; variables++) {
		const char *value = getenv(*variables);

		if (value && *value)
			return value;
	}
	return otherwise;
}

static bool skip_prefix(const char **text, const char *start)
{
	bool found = pl_starts_with(*text, start);

	*text += found ? strlen(start) : 0;
	return found;
}

/* `*text` is just past the opening brace. */
static int put_variable(FILE *out, const char **text, const char *end)
{
	pl_autofree char *name = strndup(*text, strcspn(*text, "}"));

	if (!name)
		return pl_fail_memory();
	*text += strlen(name);
	if (!skip_prefix(text, end))
		return pl_fail(EINVAL, "the output's name lacks '%s' after '%s'", end, name);

	const char *value = getenv(name);

	if (!value)
		return pl_fail(EINVAL, "the output's name uses the variable %s, which is not set",
			       name);
	fputs(value, out);
	return 0;
}

static int put_placeholder(FILE *out, const char **text, const struct placeholder *known)
{
	size_t word = strspn(*text + 1, "abcdefghijklmnopqrstuvwxyz_");
	bool closed = word > 1 && (*text)[word + 1] == '%' && (*text)[2] != '_';

	/* "%p_%r" is two short placeholders, but "%ppid%" must not be read as "%p" and "pid%". */
	for (; known->key; known++) {
		if (closed == (strlen(known->key) > 2) && skip_prefix(text, known->key)) {
			fputs(known->value, out);
			return 0;
		}
	}
	return pl_fail(EINVAL,
		       "the placeholder '%.*s' is not supported; see 'perfloom rocprof --help'",
		       (int)(word + 1 + closed), *text);
}

static int put_expanded(FILE *out, const char *text, const struct pl_rocprof_place *place,
			uint64_t pid)
{
	static const char *const sizes[] = { "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS",
					     NULL };
	static const char *const jobs[] = { "SLURM_JOB_ID", NULL };
	char host[HOST_NAME_MAX + 1] = "localhost", process[24], rank[24], started[32] = "";
	long job_rank = pl_find_job().rank;
	struct tm local;

	gethostname(host, sizeof(host) - 1);
	snprintf(process, sizeof(process), "%" PRIu64, pid);
	snprintf(rank, sizeof(rank), "%ld", job_rank < 0 ? 0 : job_rank);
	if (localtime_r(&place->start_time, &local))
		strftime(started, sizeof(started), "%F_%H.%M", &local);

	const struct placeholder known[] = {
		{ "%hostname%", host },
		{ "%h", host },
		{ "%pid%", process },
		{ "%p", process },
		{ "%rank%", rank },
		{ "%r", rank },
		{ "%size%", first_set(sizes, "1") },
		{ "%s", first_set(sizes, "1") },
		{ "%job%", first_set(jobs, "0") },
		{ "%j", first_set(jobs, "0") },
		{ "%nid%", job_rank < 0 ? process : rank },
		{ "%tag%", basename(place->program) },
		{ "%launch_time%", started },
		{ 0 },
	};

	while (*text) {
		if (skip_prefix(&text, "%env{"))
			PL_TRY(put_variable(out, &text, "}%"));
		else if (skip_prefix(&text, "$env{") || skip_prefix(&text, "%q{"))
			PL_TRY(put_variable(out, &text, "}"));
		else if (*text == '%')
			PL_TRY(put_placeholder(out, &text, known));
		else
			fputc(*text++, out);
	}
	return 0;
}

static int expand_placeholders(const char *text, const struct pl_rocprof_place *place, uint64_t pid,
			       char **expanded)
{
	size_t size;
	FILE *out = open_memstream(expanded, &size);

	if (!out)
		return pl_fail_memory();

	int err = put_expanded(out, text, place, pid);

	return pl_close_memstream(out, expanded) ?: err;
}

int pl_rocprof_prefix(const struct pl_rocprof_place *place, uint64_t pid, char **prefix)
{
	pl_autofree char *folder = NULL;
	pl_autofree char *name = NULL;
	char pass[32] = "";

	PL_TRY(expand_placeholders(place->folder ?: "", place, pid, &folder));
	PL_TRY(expand_placeholders(place->name ?: "%hostname%/%pid%", place, pid, &name));
	if (place->pass)
		snprintf(pass, sizeof(pass), "pmc_%zu/", place->pass);

	/* An absolute name brings its own folder. */
	bool absolute = name[0] == '/';
	const char *head = absolute ? name : folder, *tail = absolute ? basename(name) : name;
	size_t length = absolute ? (size_t)(tail - name) : strlen(folder);
	const char *slash = length && head[length - 1] != '/' ? "/" : "";

	if (asprintf(prefix, "%.*s%s%s%s", (int)length, head, slash, pass, tail) >= 0)
		return 0;
	*prefix = NULL;
	return pl_fail_memory();
}
