/* Copying the large tables of one profile after another into a new one. */
#pragma once

#include "profile/database.h"

struct pl_copier;

/* The events of the new profile have to be known, and have ids from 1. NULL if there is no memory.
 */
struct pl_copier *pl_copier_create(struct pl_profile *to, const pl_event_records *events);
void pl_copier_destroy(struct pl_copier *copier);

/* `delay_ns` is added to every time. */
int pl_copy_profile(struct pl_copier *copier, struct pl_profile *from, uint64_t rank,
		    uint64_t delay_ns);
