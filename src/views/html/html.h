/* A profile as one HTML page that needs no other file. */
#pragma once

#include "views/table.h"

/* The query's filter narrows only the call stacks. */
int pl_export_html(struct pl_profile *profile, const struct pl_query *query, FILE *out);
