/* Which of several profiles are the ranks of one job, and which of its ranks have none. */
#pragma once

#include "base/vec.h"
#include "profile/records.h"

struct pl_job_member {
	char *path;
	uint64_t rank,
		job_size;  /* PERFLOOM_UNKNOWN outside a job, or if the launcher did not say */
	uint64_t job_hash; /* of the job's id; 0 if it has none */
	uint64_t start_unix_ns, end_unix_ns;
	bool is_of_earlier_job;
};

typedef PL_VEC(struct pl_job_member) pl_job_members;

/* The member borrows `path`. */
int pl_job_add(pl_job_members *members, char *path, const struct pl_run_record *run);

/*
 * False unless each member has a rank of its own. Otherwise it puts them in the order of their
 * ranks, and marks those that are not of the job that began last.
 */
bool pl_job_sort_out(pl_job_members *members);

/* A list of ranks for people, such as "2, 5-7". */
struct pl_rank_list {
	uint64_t count;
	char text[128];
};

/* These two come after pl_job_sort_out(). */
struct pl_rank_list pl_job_earlier_ranks(const pl_job_members *members);
struct pl_rank_list pl_job_missing_ranks(const pl_job_members *members);
