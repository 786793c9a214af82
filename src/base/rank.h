/* What the launcher of a parallel job has put into the environment. */
#pragma once

#define PL_JOB_ID_SIZE 256

struct pl_job {
	long rank;		 /* -1 outside a parallel job */
	long size;		 /* how many ranks there are; -1 if that is unknown */
	char id[PL_JOB_ID_SIZE]; /* the same in all ranks of a job, and may be empty */
};

struct pl_job pl_find_job(void);

/* The same for the environment of another process. */
struct pl_job pl_find_job_in(char *const *environment);
