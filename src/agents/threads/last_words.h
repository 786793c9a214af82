/*
 * A Python process that crashes sends one last stack. The agent's handler stands in for the default
 * action of those signals, shows as that to the program, and then lets it happen.
 */
#pragma once

/* Does nothing unless the process has Python, and the collector wants samples. */
void pl_watch_for_crashes(void);

/* For a seccomp filter that would keep the handler from its work. */
void pl_stop_watching_for_crashes(void);
