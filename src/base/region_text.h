/* How open regions are printed, by a process itself and by the command. Async-signal-safe. */
#pragma once

#include "base/print.h"

/* `fate` follows the name, and may be empty. */
void pl_print_process_heading(struct pl_printer *printer, uint64_t pid, const char *name,
			      const char *fate);

void pl_print_thread_heading(struct pl_printer *printer, uint64_t tid, const char *name,
			     bool leaving, uint64_t unrecorded);

/* `index` is 0 for the innermost. `open_ns` may be PERFLOOM_UNKNOWN. */
void pl_print_frame(struct pl_printer *printer, uint64_t index, const char *name, size_t length,
		    uint64_t open_ns);
