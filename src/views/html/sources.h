/* The source text in a page: the lines that have a cost, and a few round each. */
#pragma once

#include "views/annotate/annotate.h"
#include "views/html/samples.h"

/* Pages get shared, so it takes only files that lie inside the folders. Gives how many. */
int pl_add_page_sources(const struct pl_page_samples *samples, struct pl_profile *profile,
			const pl_source_folders *folders);
