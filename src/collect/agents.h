/* Setting up the program's environment, so that it finds the channel and loads the agents. */
#pragma once

#include "collect/run.h"

/* Comes before the command starts. A run with no channel gets no agents. */
int pl_prepare_agents(struct pl_run *run);

/* Gives 1 if the agent will be preloaded, 0 if it cannot be, or an error. */
int pl_preload_agent(struct pl_run *run, const char *name);
