/*
 * Makes a page's stacks fit its limit. The lightest frames give way to one named "[too small]".
 * Each stack keeps its innermost function and its line, so what they cost themselves stays true.
 */
#pragma once

#include "views/html/samples.h"

int pl_prune_page_samples(struct pl_page_samples *samples);
