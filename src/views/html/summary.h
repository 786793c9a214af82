/* What a page says about a run as a whole, and the tasks, regions and devices that it had. */
#pragma once

#include "profile/profile.h"
#include "views/html/document.h"

/* Adds the run, its totals and its notes under `key`. */
int pl_add_page_run(struct pl_document *document, const char *key, struct pl_profile *profile);

/* Adds what cost most, why a GPU was idle, and what was open at a crash. */
int pl_add_page_answers(struct pl_document *document, struct pl_profile *profile);

/* With no profile, the lists are empty. */
int pl_add_page_labels(struct pl_document *document, struct pl_profile *profile);
