/* The rank that a launcher of parallel jobs has given this process. */
#pragma once

/* -1 if there is none. */
long pl_job_rank(void);
