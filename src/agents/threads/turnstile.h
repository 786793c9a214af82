/* The agent's side of channel/turnstile.h. Async-signal-safe, and safe in a child of vfork(). */
#pragma once

#include <sys/types.h>

#include "channel/turnstile.h"

extern struct pl_turnstile *pl_turnstile PL_HIDDEN; /* NULL if there is no collector */

static inline bool pl_turnstile_serves(enum pl_request kind)
{
	return pl_turnstile && (READ_ONCE(pl_turnstile->served) & kind);
}

/* Waits for the answer, if the collector serves that kind. A dead collector costs a second, once.
 */
void pl_pass_turnstile(enum pl_request kind, pid_t tid);
