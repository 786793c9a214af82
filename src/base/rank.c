#include "base/rank.h"

#include "base/util.h"

static long number_in(const char *variable)
{
	const char *text = getenv(variable);
	char *end;
	long number = text ? strtol(text, &end, 10) : -1;

	return number >= 0 && number <= INT32_MAX && end != text && !*end ? number : -1;
}

/* Slurm gives a batch script and an interactive shell rank 0 too. */
static bool is_alone_in_slurm(void)
{
	return getenv("SLURM_JOB_ID") && number_in("SLURM_PROCID") == 0 &&
	       number_in("SLURM_STEP_NUM_TASKS") < 2;
}

long pl_job_rank(void)
{
	/* An MPI launcher inside a Slurm job knows better than Slurm. */
	static const char *const variables[] = {
		"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
		"MV2_COMM_WORLD_RANK",	"PALS_RANKID", "ALPS_APP_PE"
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (number_in(variables[i]) >= 0)
			return number_in(variables[i]);
	return is_alone_in_slurm() ? -1 : number_in("SLURM_PROCID");
}
