/* Finds the regions of a live process, in its own channel or in that of its collector. */
#pragma once

#include "channel/reader.h"

/*
 * Gives 1, with the offset of the process's image in `*image`; or 0 if it has made no mark; or an
 * error. Close the channel in any case.
 */
int pl_watch_process(pid_t pid, struct pl_channel_reader *channel, uint64_t *image);
