/* Reading the tables `dispatch` and `copy` in order. SQLite sorts such wide rows too slowly. */
#pragma once

#include "profile/database.h"

/* By time, the rows come in the order of launch. Their texts last for the call. */
int pl_profile_each_launch(struct pl_profile *profile, enum pl_table_id table, enum pl_order order,
			   pl_row_visitor *visit, void *data);
