/*
 * Apptainer and Singularity start a container's program with a bare system call, where no agent can
 * check it first. But they evaluate the variables that have their prefix as shell words, inside the
 * container. So the agents travel as a command substitution, which gives them only if the
 * container's shell can load them without a complaint.
 */
#pragma once

#include <stdbool.h>

#define PL_NR_APPTAINER_PREFIXES 2

/* With --cleanenv or --containall, a variable gets into the container only with one of these. */
extern const char *const pl_apptainer_prefixes[PL_NR_APPTAINER_PREFIXES];

bool pl_is_apptainer(const char *program);

/* The entries of LD_PRELOAD outside the container. */
struct pl_preloads {
	const char *agents;
	const char *others; /* the user's own */
};

/* False if a setting might not be evaluated, or might change which others the program gets. */
bool pl_apptainer_can_preload(const struct pl_preloads *preloads, char *const *arguments,
			      char *const *environment);

#define PL_APPTAINER_SETTING_SIZE(preloads) \
	(2 * strlen((preloads)->agents) + strlen((preloads)->others) + 160)

/* Writes the setting of LD_PRELOAD with one of the prefixes. */
void pl_apptainer_write_setting(char *setting, const char *prefix,
				const struct pl_preloads *preloads);
