/* Where the calling thread is, for tagging a sample or a GPU launch. Async-signal-safe. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct pl_position {
	pid_t tid;	 /* as the collector knows it, which differs in a new pid namespace */
	uint64_t region; /* the offset of the innermost open node, or 0 */
};

struct pl_position pl_own_position(void);
