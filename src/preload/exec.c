#include "preload/exec.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "preload/apptainer.h"
#include "preload/fit.h"

#define PRELOAD "LD_PRELOAD="
#define SEPARATORS ": "
#define OUR_NAME "libperfloom-"
#define DEFAULT_PATH "/bin:/usr/bin" /* as execvp() has it */
#define LONGEST_SETTING 4096

static struct pl_program_kind read_kind_in_path(const char *name)
{
	for (const char *folder = getenv("PATH") ?: DEFAULT_PATH, *end;; folder = end + 1) {
		end = strchrnul(folder, ':');

		size_t length = pl_min((size_t)(end - folder), (size_t)PATH_MAX);
		char path[length + NAME_MAX + 2];
		struct stat status;

		stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111))
			return pl_read_program_kind(AT_FDCWD, path);
		if (!*end)
			return (struct pl_program_kind){ PL_FITS };
	}
}

static struct pl_program_kind read_kind(const struct pl_exec *exec)
{
	if (exec->searches_path && !strchr(exec->file, '/') && strlen(exec->file) <= NAME_MAX)
		return read_kind_in_path(exec->file);
	return pl_read_program_kind(AT_FDCWD, exec->file);
}

/* These give their environment to programs on other machines, which may lack the agent's file. */
static bool is_remote_launcher(const char *program)
{
	static const char *const names[] = { "srun", "sbatch", "salloc", "qsub",
					     "bsub", "jsrun",  "aprun",	 "flux" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(basename(program), names[i]) == 0)
			return true;
	return false;
}

bool pl_can_load_agent(const char *program, const char *agent)
{
	return !pl_is_apptainer(program) && !is_remote_launcher(program) &&
	       pl_judge_fit(read_kind(&(struct pl_exec){ program, true }), agent) == PL_FITS;
}

/* An agent with no folder is found through LD_LIBRARY_PATH. */
static bool is_lost(const char *agent)
{
	if (!strchr(agent, '/'))
		return false;

	pl_autoclose int fd = open(agent, O_RDONLY | O_CLOEXEC);

	return fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES);
}

static bool can_pass_on(struct pl_program_kind kind, const char *agent)
{
	if (is_lost(agent))
		return false;

	enum pl_fit fit = pl_judge_fit(kind, agent);

	return fit == PL_FITS || fit == PL_IS_STATIC;
}

static void append(char *list, const char *entry)
{
	stpcpy(stpcpy(list + strlen(list), *list ? ":" : ""), entry);
}

/*
 * Sorts the entries of a list into two that are empty, and have room for all. Gives whether the
 * program will load the threads agent.
 */
static bool sort_entries(const struct pl_exec *exec, const char *list, char *kept, char *dropped)
{
	PL_KEEP_ERRNO;
	PL_UNCANCELLED;
	bool is_apptainer = pl_is_apptainer(exec->file);
	struct pl_program_kind kind = read_kind(exec);
	/* Nobody could check whether the programs that these start can load it. */
	bool spares_threads =
		&pl_threads_agent_is_optional && pl_threads_agent_is_optional &&
		(is_apptainer || kind.fit == PL_IS_STATIC || is_remote_launcher(exec->file));

	while (*(list += strspn(list, SEPARATORS))) {
		size_t length = strcspn(list, SEPARATORS);
		char entry[length + 1];

		*(char *)mempcpy(entry, list, length) = '\0';
		list += length;

		if (spares_threads && pl_starts_with(basename(entry), PL_THREADS_AGENT))
			continue;

		bool drops = pl_starts_with(basename(entry), OUR_NAME) &&
			     (is_apptainer || !can_pass_on(kind, entry));

		append(drops ? dropped : kept, entry);
	}
	return kind.fit != PL_IS_STATIC && strstr(kept, PL_THREADS_AGENT);
}

/* `environment` has room for the new settings after its `count` own. */
static int run_apptainer(const struct pl_exec *exec, const struct pl_preloads *preloads,
			 char **environment, size_t count)
{
	char settings[PL_NR_APPTAINER_PREFIXES][PL_APPTAINER_SETTING_SIZE(preloads)];

	for (size_t i = 0; i < PL_NR_APPTAINER_PREFIXES; i++) {
		pl_apptainer_write_setting(settings[i], pl_apptainer_prefixes[i], preloads);
		environment[count++] = settings[i];
	}
	environment[count] = NULL;
	return exec->run(exec, environment, false);
}

int pl_exec_with_fitting_agents(const struct pl_exec *exec, char *const *environment)
{
	size_t count = 0, index = SIZE_MAX;

	for (; environment && environment[count]; count++)
		if (pl_starts_with(environment[count], PRELOAD))
			index = count;
	if (index == SIZE_MAX || !strstr(environment[index], OUR_NAME))
		return exec->run(exec, environment, false);
	if (strlen(environment[index]) >= LONGEST_SETTING || !exec->file ||
	    (&pl_filter_forbids_calls_before_exec &&
	     READ_ONCE(pl_filter_forbids_calls_before_exec)))
		return exec->run(exec, environment, true);

	size_t size = strlen(environment[index]) + 1;
	char setting[size], dropped[size];
	char *kept = stpcpy(setting, PRELOAD);

	*dropped = '\0';

	bool keeps_agent = sort_entries(exec, environment[index] + strlen(PRELOAD), kept, dropped);

	if (strlen(setting) == size - 1)
		return exec->run(exec, environment, keeps_agent);

	char *changed[count + PL_NR_APPTAINER_PREFIXES + 1];
	struct pl_preloads preloads = { dropped, kept };

	memcpy(changed, environment, (count + 1) * sizeof(*changed));
	changed[index] = setting;
	if (*dropped && pl_is_apptainer(exec->file) &&
	    pl_apptainer_can_preload(&preloads, exec->arguments, environment))
		return run_apptainer(exec, &preloads, changed, count);
	return exec->run(exec, changed, keeps_agent);
}
