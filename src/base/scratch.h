/* Where the command puts temporary files. A job's TMPDIR can be tiny, so it is only a candidate. */
#pragma once

/* Adds a candidate, such as the folder of the output. It has to last. Call this before the next. */
void pl_scratch_offer(const char *folder);

/* The first writable candidate with plenty of room, or else the roomiest. NULL if there is none. */
const char *pl_scratch_folder(void);
