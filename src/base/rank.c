#include "base/rank.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"

/* The names of a launcher's variables. */
struct launcher {
	const char *rank, *size;
	const char *ids[2];
	bool needs_company; /* Its variables are also set for a lone process that is no rank. */
};

static const struct launcher launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", { "PMIX_NAMESPACE" } },
	{ "PMIX_RANK", "PMIX_SIZE", { "PMIX_NAMESPACE" } },
	{ "PMI_RANK", "PMI_SIZE", { "PMI_JOBID" } },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE" },
	{ "PALS_RANKID", "PMI_SIZE", { "PALS_APID" } },
	{ "ALPS_APP_PE", "PMI_SIZE", { "ALPS_APP_ID" } },
	{ "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE" },
	{ "MPI_RANKID", "MPI_NRANKS" },
	{ "MP_CHILD", "MP_PROCS" },
	{ "HOROVOD_RANK", "HOROVOD_SIZE" },
	/* torchrun, DeepSpeed, Accelerate and Kubeflow */
	{ "RANK", "WORLD_SIZE", { "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT" }, true },
};

/* Any launcher inside a scheduler's job knows better than the scheduler. */
static const struct launcher schedulers[] = {
	{ "FLUX_TASK_RANK", "FLUX_JOB_SIZE", { "FLUX_JOB_ID" }, true },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", { "SLURM_JOB_ID", "SLURM_STEP_ID" } },
};

static const char *value_in(char *const *environment, const char *name)
{
	size_t length = strlen(name);

	for (; environment && *environment; environment++)
		if (**environment == *name && strncmp(*environment, name, length) == 0 &&
		    (*environment)[length] == '=')
			return *environment + length + 1;
	return NULL;
}

static long number_in(char *const *environment, const char *name)
{
	const char *text = value_in(environment, name);
	char *end;
	long number = text ? strtol(text, &end, 10) : -1;

	return number >= 0 && number <= INT32_MAX && end != text && !*end ? number : -1;
}

static struct pl_job ask(char *const *environment, const struct launcher *launcher)
{
	struct pl_job job = { number_in(environment, launcher->rank),
			      number_in(environment, launcher->size) };

	if (job.size <= job.rank)
		job.size = -1;
	if (job.rank < 0 || (launcher->needs_company && job.size < 2))
		return (struct pl_job){ -1, -1 };
	for (size_t i = 0; i < ARRAY_SIZE(launcher->ids) && launcher->ids[i]; i++)
		if (value_in(environment, launcher->ids[i]))
			snprintf(job.id + strlen(job.id), sizeof(job.id) - strlen(job.id), "%s%s",
				 *job.id ? "." : "", value_in(environment, launcher->ids[i]));
	return job;
}

/* Where one launcher has started another, as mpirun may torchrun, the inner has more ranks. */
static struct pl_job ask_all(char *const *environment, const struct launcher *list, size_t count)
{
	struct pl_job best = { -1, -1 };

	for (size_t i = 0; i < count; i++) {
		struct pl_job job = ask(environment, &list[i]);

		if (best.rank < 0 || job.size > best.size)
			best = job;
	}
	return best;
}

struct pl_job pl_find_job_in(char *const *environment)
{
	struct pl_job job = ask_all(environment, launchers, ARRAY_SIZE(launchers));

	if (job.rank >= 0)
		return job;
	job = ask_all(environment, schedulers, ARRAY_SIZE(schedulers));
	/* Slurm gives a batch script and an interactive shell rank 0 too. */
	return value_in(environment, "SLURM_JOB_ID") && job.rank == 0 && job.size < 2 ?
		       (struct pl_job){ -1, -1 } :
		       job;
}

struct pl_job pl_find_job(void)
{
	return pl_find_job_in(environ);
}
