/* For 'record': takes what is new in the tool's records, and hands it to the store. */
#pragma once

#include "collect/run.h"

struct pl_exact_reader;

/* NULL if there is no memory. Destroy it after the run's writer. */
struct pl_exact_reader *pl_exact_reader_create(struct pl_run *run);
void pl_exact_reader_destroy(struct pl_exact_reader *reader);

/* Opens the files that the programs have run, before a build or a script can remove them. */
int pl_exact_reader_drain(struct pl_exact_reader *reader);

/* Has the profile's stacks brought up to date. */
int pl_exact_reader_checkpoint(struct pl_exact_reader *reader);
