#include "preload/apptainer.h"

#include <string.h>

#include "base/util.h"

const char *const pl_apptainer_prefixes[] = { "APPTAINERENV_", "SINGULARITYENV_" };

bool pl_is_apptainer(const char *program)
{
	const char *name = basename(program);

	return strcmp(name, "apptainer") == 0 || strcmp(name, "singularity") == 0;
}

/* The program's own arguments are searched too. That errs on the side of no agent. */
static bool has_option(char *const *arguments, const char *const *names, const char *letters)
{
	for (; arguments && *arguments; arguments++) {
		const char *word = *arguments;

		if (word[0] == '-' && word[1] != '-' && strpbrk(word, letters))
			return true;
		for (const char *const *name = names; *name; name++)
			if (pl_starts_with(word, *name))
				return true;
	}
	return false;
}

/* `endings` are what follows the name of either tool in a setting. */
static bool has_setting(char *const *environment, const char *const *endings)
{
	static const char *const tools[] = { "APPTAINER", "SINGULARITY" };

	for (; *environment; environment++)
		for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
			for (const char *const *ending = endings; *ending; ending++)
				if (pl_starts_with(*environment, tools[i]) &&
				    pl_starts_with(*environment + strlen(tools[i]), *ending))
					return true;
	return false;
}

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NEEDS_QUOTING "'\"\\`$}\n"

bool pl_apptainer_can_preload(const struct pl_preloads *preloads, char *const *arguments,
			      char *const *environment)
{
	bool is_literal = has_option(arguments, LIST("--no-eval", "--compat", "--oci"), "") ||
			  has_setting(environment, LIST("_NO_EVAL=", "_COMPAT=", "_OCI="));
	bool is_clean = has_option(arguments, LIST("--cleanenv", "--containall"), "eC") ||
			has_setting(environment, LIST("_CLEANENV=", "_CONTAINALL="));

	return !is_literal && !(is_clean && *preloads->others) &&
	       !has_setting(environment, LIST("ENV_LD_PRELOAD=")) &&
	       !strpbrk(preloads->agents, NEEDS_QUOTING) &&
	       !strpbrk(preloads->others, NEEDS_QUOTING);
}

/* The image's own LD_PRELOAD takes the place of the user's, as it does without perfloom. */
void pl_apptainer_write_setting(char *setting, const char *prefix,
				const struct pl_preloads *preloads)
{
	const char *const parts[] = {
		prefix,		  "LD_PRELOAD=$([ -x /bin/sh ] && { LD_PRELOAD='",
		preloads->agents, "' /bin/sh -c : 2>&1 | read -r complaint || echo '",
		preloads->agents, ":'; })${LD_PRELOAD-",
		preloads->others, "}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		setting = stpcpy(setting, parts[i]);
}
