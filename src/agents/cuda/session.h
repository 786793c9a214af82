/* The agent's use of CUPTI, from its start until the exit, or until another client needs it. */
#pragma once

/* Any trouble goes into the report. */
void pl_session_start(void);
