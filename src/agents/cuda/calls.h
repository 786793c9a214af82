/*
 * The calls that launch kernels, seen in the thread that makes them.
 *
 * The runtime launches through the driver, so launches are noted there, once. The runtime's own
 * calls tell only of failures: it refuses some launches itself, and may try others again.
 */
#pragma once

#include "base/util.h"

/* Becomes CUPTI's subscriber, of which a process has one. */
bool pl_calls_subscribe(bool counting);
