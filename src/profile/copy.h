/* Copying the rows of one profile after another into a new one, with new ids. */
#pragma once

#include "profile/database.h"

struct pl_copier;

/* NULL if there is no memory. */
struct pl_copier *pl_copier_create(struct pl_profile *to);
void pl_copier_destroy(struct pl_copier *copier);

/*
 * Copies all tables but run, sampling and note, and adds `delay_ns` to every time. Of the slices of
 * time, which are many, it copies only those in the new profile's window, and only if they are
 * needed.
 */
int pl_copy_profile(struct pl_copier *copier, struct pl_profile *from, uint64_t rank,
		    uint64_t delay_ns);
