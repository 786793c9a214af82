/*
 * The threads of an OpenMP team work inside the regions that were open where the team was started.
 */
#pragma once

/* Looks for modules that start teams, and that have been loaded since the last call. */
void pl_watch_for_teams(void);
