/* The channel as a file. These give a descriptor or -errno, and set no message. */
#pragma once

#include "base/util.h"
#include "channel/layout.h"

#define PL_CHANNEL_NAME "perfloom-channel"

int pl_channel_make(void);

/* `address` is a value of PL_CHANNEL_VARIABLE, or NULL. */
int pl_channel_open(const char *address, int flags);

/* NULL on failure. The mapping stays out of core dumps. */
void *pl_channel_map(int fd, uint64_t offset, uint64_t size, int protection);
