/* The settings of the whole library. Any thread may change them, so use READ_ONCE and PUBLISH. */
#pragma once

#include "papi/core/internal.h"

extern struct pl_papi_defaults {
	int domain;
	int granularity;
	int debug_level;
	PAPI_debug_handler_t debug_handler;
} pl_papi_defaults;

int pl_papi_default_debug_handler(int code);

/* The domains and granularities that the kernel allows this process. */
int pl_papi_domains(void);
int pl_papi_granularities(void);

/* Tools rely on this number, and block it or handle it. */
#define PL_PAPI_SIGNAL (SIGRTMIN + 2)

/* How often events are polled for overflow in software. */
#define PL_PAPI_POLL_NS 1000000
