/* A whole profile in the format of another tool. */
#pragma once

#include "views/table.h"

/* Returned in place of 0 if the profile lacks the format's usual data, and other data stands in. */
#define PL_EXPORT_FELL_BACK 1

/* Each applies the query's filter. The caller checks `out` for errors. */
int pl_export_pprof(struct pl_profile *profile, const struct pl_query *query, FILE *out);
int pl_export_trace(struct pl_profile *profile, const struct pl_query *query, FILE *out);
int pl_export_folded(struct pl_profile *profile, const struct pl_query *query, FILE *out);
