/* A whole profile in the format of another tool. */
#pragma once

#include "views/table.h"

/* Given in place of 0 when the profile lacks what the format is for, and the next best is shown. */
#define PL_EXPORT_FELL_BACK 1

/* All heed the query's filter. The caller checks `out` for errors. */
int pl_export_html(struct pl_profile *profile, const struct pl_query *query, FILE *out);
int pl_export_pprof(struct pl_profile *profile, const struct pl_query *query, FILE *out);
int pl_export_trace(struct pl_profile *profile, const struct pl_query *query, FILE *out);
int pl_export_folded(struct pl_profile *profile, const struct pl_query *query, FILE *out);
