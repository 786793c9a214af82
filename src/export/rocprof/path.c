#include "export/rocprof/path.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/memstream.h"
#include "base/rank.h"
#include "base/spelling.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz_"
#define DIGITS "0123456789"

struct placeholder {
	const char *key;
	char letter; /* Its short form, as in "%p", or 0. */
	const char
		*text; /* If it is NULL, the value is the number, which is unknown if negative. */
	long number;
};

struct pl_rocprof_origin pl_rocprof_origin_of(char *const *command)
{
	struct pl_rocprof_origin origin = { command, time(NULL), getppid() };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", origin.parent, origin.parent);

	pl_autofclose FILE *children = fopen(path, "re");

	/* A blank follows each pid. */
	for (int c; children && (c = fgetc(children)) != EOF;)
		origin.nr_siblings += c == ' ';
	return origin;
}

static const char *first_set(const char *const *variables, const char *otherwise)
{
	for (; *variables; variables++) {
		const char *value = getenv(*variables);

		if (value && *value)
			return value;
	}
	return otherwise;
}

#define FIRST_SET(otherwise, ...) first_set((const char *const[]){ __VA_ARGS__, NULL }, otherwise)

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

/* Writes an argument as a part of a file's name. Gives whether that has any characters. */
static bool put_argument(FILE *out, const char *argument)
{
	const char *start = argument + strspn(argument, PL_BLANKS "./_");
	const char *end = start + strlen(start);

	while (end > start && strchr(PL_BLANKS, end[-1]))
		end--;
	for (const char *at = start; at < end; at++)
		fputc(*at == '/' ? '_' : *at, out);
	return end > start;
}

static bool put_arguments(FILE *out, char *const *arguments)
{
	bool wrote = false;

	for (size_t i = 0; arguments[i]; i++) {
		fputs(i ? "_" : "", out);
		wrote |= put_argument(out, arguments[i]) || i;
	}
	return wrote;
}

/* Gives 1 after it has written the value of a key such as "args" or "arg2", and 0 for any other. */
static int put_command(FILE *out, const char *key, char *const *command, const char **rest)
{
	bool wrote;

	if (strcmp(key, "argv") == 0) {
		wrote = put_arguments(out, command);
	} else if (strcmp(key, "argt") == 0) {
		fputs(basename(command[0]), out);
		put_arguments(out, command + 1);
		wrote = true;
	} else if (strcmp(key, "args") == 0) {
		wrote = put_arguments(out, command + 1);
	} else if (skip_prefix(&key, "arg") && *key && !key[strspn(key, DIGITS)]) {
		for (unsigned long index = strtoul(key, NULL, 10); index && *command; index--)
			command++;
		wrote = *command && put_argument(out, *command);
	} else {
		return 0;
	}
	/* Nothing needs no separator after it, and "{arg9}/out" must not become "/out". */
	if (!wrote)
		*rest += strspn(*rest, "-/_");
	return 1;
}

static int put_value(FILE *out, const struct placeholder *known)
{
	if (!known->text && known->number < 0)
		return pl_fail(ENOENT, "the output's name uses {%s}, which is unknown here",
			       known->key);
	if (known->text)
		fputs(known->text, out);
	else
		fprintf(out, "%ld", known->number);
	return 1;
}

/* Expands "{key}" or "%key%" and gives 1. It gives 0 if no known key is at `*text`. */
static int put_key(FILE *out, const char **text, const struct placeholder *known,
		   char *const *command)
{
	size_t length = strspn(*text + 1, LETTERS DIGITS);
	const char *rest = *text + length + 2;
	char key[32];

	if (length >= sizeof(key) || rest[-1] != (**text == '{' ? '}' : '%'))
		return 0;
	snprintf(key, sizeof(key), "%.*s", (int)length, *text + 1);
	while (known->key && strcmp(known->key, key) != 0)
		known++;

	int found = known->key ? put_value(out, known) : put_command(out, key, command, &rest);

	if (found)
		*text = rest;
	return found;
}

/* Expands a short form such as "%p". */
static int put_letter(FILE *out, const char **text, const struct placeholder *known)
{
	size_t word = strspn(*text + 1, LETTERS);
	/* "%p_%r" is two short forms, but "%ptid%" must not be read as "%p" and "tid%". */
	bool closed = word > 1 && (*text)[word + 1] == '%' && (*text)[2] != '_';

	for (; known->key && !closed; known++) {
		if (known->letter && known->letter == (*text)[1]) {
			*text += 2;
			return put_value(out, known);
		}
	}
	return pl_fail(EINVAL,
		       "the placeholder '%.*s' is not supported; see 'perfloom rocprof --help'",
		       (int)(word + 1 + closed), *text);
}

/* Moves past one placeholder, or else past one character. */
static int put_next(FILE *out, const char **text, const struct placeholder *known,
		    char *const *command)
{
	if (skip_prefix(text, "%env{") || skip_prefix(text, "%ENV{"))
		return put_variable(out, text, "}%");
	if (skip_prefix(text, "$env{") || skip_prefix(text, "$ENV{") || skip_prefix(text, "%q{"))
		return put_variable(out, text, "}");

	int found = strchr("%{", **text) ? put_key(out, text, known, command) : 0;

	if (found)
		return found;
	if (**text == '%')
		return put_letter(out, text, known);
	fputc(*(*text)++, out);
	return 0;
}

static const char *format_time(char text[static NAME_MAX], time_t time, const char *format)
{
	struct tm local;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* The format is the user's. */
	return localtime_r(&time, &local) && strftime(text, NAME_MAX, format, &local) ? text : NULL;
#pragma GCC diagnostic pop
}

static int put_expanded(FILE *out, const char *text, const struct pl_rocprof_origin *origin,
			uint64_t pid)
{
	char host[HOST_NAME_MAX + 1] = "localhost", day[NAME_MAX], moment[NAME_MAX];
	pl_autofree char *folder = getcwd(NULL, 0);
	long rank = pl_find_job().rank;

	gethostname(host, sizeof(host) - 1);

	const struct placeholder known[] = {
		{ "hostname", 'h', host },
		{ "pid", 'p', NULL, (long)pid },
		{ "ppid", .number = origin->parent },
		{ "pgid", .number = getpgrp() },
		{ "psid", .number = getsid(0) },
		{ "psize", .number = origin->nr_siblings ?: -1 },
		{ "rank", 'r', NULL, rank < 0 ? 0 : rank },
		{ "size", 's', FIRST_SET("1", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS") },
		{ "job", 'j', FIRST_SET("0", "SLURM_JOB_ID") },
		{ "nid", .number = rank < 0 ? (long)pid : rank },
		{ "tag", 0, basename(origin->command[0]) },
		{ "cwd", 0, folder, -1 },
		{ "launch_date", 0,
		  format_time(day, origin->start_time, FIRST_SET("%F", "ROCPROF_DATE_FORMAT")),
		  -1 },
		{ "launch_time", 0,
		  format_time(moment, origin->start_time,
			      FIRST_SET("%F_%H.%M", "ROCPROF_TIME_FORMAT")),
		  -1 },
		{ 0 },
	};

	/* No shell has seen a path in an input file, or one after "--output-file=". */
	if (text[0] == '~' && (!text[1] || text[1] == '/') && getenv("HOME")) {
		fputs(getenv("HOME"), out);
		text++;
	}
	while (*text)
		PL_TRY(put_next(out, &text, known, origin->command));
	return 0;
}

static int expand_placeholders(const char *text, const struct pl_rocprof_place *place, uint64_t pid,
			       char **expanded)
{
	size_t size;
	FILE *out = open_memstream(expanded, &size);

	if (!out)
		return pl_fail_memory();

	int err = put_expanded(out, text, &place->origin, pid);

	return pl_close_memstream(out, expanded) ?: err;
}

int pl_rocprof_prefix(const struct pl_rocprof_place *place, uint64_t pid, char **prefix)
{
	pl_autofree char *folder = NULL;
	pl_autofree char *name = NULL;

	PL_TRY(expand_placeholders(place->folder ?: "", place, pid, &folder));
	PL_TRY(expand_placeholders(place->name ?: "%hostname%/%pid%", place, pid, &name));

	/* An absolute name brings its own folder. */
	bool absolute = name[0] == '/';
	const char *head = absolute ? name : folder, *tail = absolute ? basename(name) : name;
	size_t length = absolute ? (size_t)(tail - name) : strlen(folder);
	const char *slash = length && head[length - 1] != '/' ? "/" : "";

	if (asprintf(prefix, "%.*s%s%s%s", (int)length, head, slash, place->subfolder, tail) >= 0)
		return 0;
	*prefix = NULL;
	return pl_fail_memory();
}

int pl_rocprof_summary_name(const struct pl_rocprof_place *place, uint64_t pid, char **name)
{
	*name = NULL;
	return place->summary ? expand_placeholders(place->summary, place, pid, name) : 0;
}
