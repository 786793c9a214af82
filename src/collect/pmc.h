/* Counters for each GPU kernel. */
#pragma once

#include "base/vec.h"

typedef pl_strings pl_pmc_list;

/* Appends each name of a list with commas or blanks once. Fails on a counter that we lack. */
int pl_pmc_parse(const char *names, pl_pmc_list *list);

/* Whether every back end gives it, with no help from the hardware. */
bool pl_pmc_is_common(const char *name);

typedef void pl_pmc_visitor(const char *name, const char *description, void *data);

/*
 * Visits the common counters, and then the metrics of this machine's NVIDIA GPU. Where there are
 * none of those, it gives -ENODEV after the common ones, and the message says why.
 */
int pl_pmc_each(pl_pmc_visitor *visit, void *data);
