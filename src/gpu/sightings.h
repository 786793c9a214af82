/* How a process tells the collector of its GPU runtimes; see channel/sightings.h. Keeps errno. */
#pragma once

#include "channel/sightings.h"

/* An agent calls this once its runtime has handed it the program's calls. */
void pl_gpu_agent_started(enum pl_backend backend);

/*
 * Tells of the runtimes that are loaded. It is for a destructor at exit, when the loader lets no
 * library go: the collector looks only now and then, and misses a short process.
 */
void pl_gpu_tell_of_runtimes(void);
