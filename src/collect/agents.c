#include "collect/agents.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/memstream.h"
#include "channel/dispatches.h"
#include "collect/libraries.h"
#include "collect/wheels.h"
#include "preload/apptainer.h"

char *pl_installed_path(const char *name)
{
	pl_autofree char *program = realpath("/proc/self/exe", NULL);
	char path[PATH_MAX];

	if (!program)
		return NULL;
	*strrchr(program, '/') = '\0';
	snprintf(path, sizeof(path), "%s/" PL_BIN_TO_LIB "/perfloom/%s", program, name);
	return access(path, R_OK) == 0 ? realpath(path, NULL) : NULL;
}

char *pl_agent_path(const char *name)
{
	char file[64];

	snprintf(file, sizeof(file), "libperfloom-%s.so", name);
	return pl_installed_path(file);
}

static int preload(struct pl_run *run, char *agent)
{
	char *slash = strrchr(agent, '/');

	/* gcc's AddressSanitizer aborts a program if any library is loaded before its own. */
	PL_TRY(pl_run_prepend_env(run, "ASAN_OPTIONS", "verify_asan_link_order=0"));
	if (!strchr(agent, ' '))
		return pl_run_prepend_env(run, "LD_PRELOAD", agent);
	/* A space ends an item of LD_PRELOAD, but not one of LD_LIBRARY_PATH. */
	*slash = '\0';
	PL_TRY(pl_run_prepend_env(run, "LD_LIBRARY_PATH", agent));
	return pl_run_prepend_env(run, "LD_PRELOAD", slash + 1);
}

int pl_preload_agent(struct pl_run *run, const char *name)
{
	pl_autofree char *agent = pl_agent_path(name);

	if (!run->channel.header)
		return 0;
	if (!agent || strchr(agent, ':')) {
		pl_run_note(
			run, "no-agent",
			"The %s agent is missing from this installation, or has a colon in its path.",
			name);
		return 0;
	}
	run->has_threads_agent |= strcmp(name, "threads") == 0;
	run->has_rocm_stub |= strcmp(name, "rocm") == 0;
	return preload(run, agent) ?: 1;
}

/* For a runtime that loads one tool by a variable. The user's own choice stands. */
static int inject(struct pl_run *run, const char *variable, const char *name)
{
	pl_autofree char *agent = pl_agent_path(name);
	const char *taken = getenv(variable);

	if (!agent || !taken || !*taken)
		return agent ? pl_run_setenv(run, variable, agent) : 0;
	if (strcmp(taken, agent) != 0)
		pl_run_note(run, "no-agent", "%s is set already, so the %s agent is off.", variable,
			    name);
	return 0;
}

/* The Python package loads this library in place of its own copy, since the agents need it. */
static int pass_library_on(struct pl_run *run)
{
	pl_autofree char *library = pl_installed_path("../libperfloom.so.0");

	return library ? pl_run_setenv(run, "PERFLOOM_LIBRARY", library) : 0;
}

static int pass_events_on(struct pl_run *run)
{
	pl_autofree char *names = pl_event_list_spell(&run->options->events);

	return names ? pl_run_setenv(run, "PERFLOOM_EVENTS", names) : pl_fail_memory();
}

static int pass_counters_on(struct pl_run *run)
{
	pl_autofree char *names = NULL;
	size_t size;
	FILE *out = open_memstream(&names, &size);

	if (!out)
		return pl_fail_memory();
	pl_vec_for_each(name, &run->options->pmc)
		if (!pl_pmc_is_common(*name))
			fprintf(out, "%s%s", ftell(out) ? "," : "", *name);
	if (pl_close_memstream(out, &names) != 0)
		return -ENOMEM;
	return *names || getenv(PL_PMC_VARIABLE) ? pl_run_setenv(run, PL_PMC_VARIABLE, names) : 0;
}

/* A runtime can lie anywhere, but it reaches a GPU only through the driver's device. */
static bool may_use_rocm(const struct pl_collect_options *options)
{
	static const char *const libraries[] = { "libamdhip64.so", "libroctx64.so",
						 "librocprofiler-sdk-roctx.so", NULL };

	return access("/dev/kfd", F_OK) == 0 ||
	       pl_may_load(options->command, libraries + options->no_gpu) ||
	       pl_wheels_have(options->command, "libamdhip64");
}

/*
 * Even the stub has a small cost in each process, and so takes a sign of ROCm. With --exact it
 * takes --rocm, since loading it would add to the counts.
 */
static int prepare_rocm(struct pl_run *run)
{
	const struct pl_collect_options *options = run->options;

	if (!options->rocm && (options->exact || !may_use_rocm(options)))
		return 0;
	return pl_preload_agent(run, options->no_gpu ? "roctx" : "rocm");
}

/* A back end that was not built is not missed. */
static int prepare_gpu_agents(struct pl_run *run)
{
	pl_autofree char *layer = pl_agent_path("opencl");

	PL_TRY(pass_counters_on(run));
	/*
	 * The first layer is nearest to the driver, so the user's layers see what they would alone.
	 */
	if (layer && !strchr(layer, ':'))
		PL_TRY(pl_run_prepend_env(run, "OPENCL_LAYERS", layer));
	return inject(run, "CUDA_INJECTION64_PATH", "cuda");
}

/* LD_PRELOAD is left out here. It needs a check inside the container: see preload/apptainer.h. */
static int pass_on_to_apptainer(struct pl_run *run)
{
	size_t count = run->environment.count;

	if (!pl_is_apptainer(run->options->command[0]))
		return 0;
	for (size_t i = 0; i < count * PL_NR_APPTAINER_PREFIXES; i++) {
		const char *setting = run->environment.items[i % count];
		char *prefixed;

		if (strncmp(setting, "LD_", 3) == 0 || strncmp(setting, "ASAN_", 5) == 0)
			continue;
		if (asprintf(&prefixed, "%s%s", pl_apptainer_prefixes[i / count], setting) < 0)
			return pl_fail_memory();
		PL_TRY(pl_strings_add(&run->environment, prefixed));
	}
	return 0;
}

int pl_prepare_agents(struct pl_run *run)
{
	const struct pl_collect_options *options = run->options;

	if (!run->channel.header)
		return 0;
	PL_TRY(pl_run_setenv(run, PL_CHANNEL_VARIABLE, run->channel_address));
	PL_TRY(pass_library_on(run));
	if (options->events.count)
		PL_TRY(pass_events_on(run));
	PL_TRY(inject(run, "NVTX_INJECTION64_PATH", "nvtx"));
	if (!options->no_gpu)
		PL_TRY(prepare_gpu_agents(run));
	PL_TRY(prepare_rocm(run));
	return pass_on_to_apptainer(run);
}
