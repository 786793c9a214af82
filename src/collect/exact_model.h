/* The model by which --exact simulates, as text: what --caches takes, and what a profile keeps. */
#pragma once

#include "base/exact.h"
#include "base/util.h"

struct pl_model_text {
	char text[160];
};

/*
 * Takes a list such as "L1D=48K/12,L2=2M/16,line=64", which may start with "default" or "host".
 * What it does not name is as in that. Fails for a geometry that the tool cannot simulate.
 */
int pl_caches_parse(const char *text, struct pl_cache_geometry *geometry);

/* Gives the caches, as pl_caches_parse() takes them, and the predictor. Equal models read alike. */
struct pl_model_text pl_model_describe(const struct pl_cache_geometry *geometry);
