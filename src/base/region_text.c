/* Async-signal-safe. */
#include "base/region_text.h"

#include <perfloom.h>
#include <string.h>

static void print_task(struct pl_printer *printer, const char *what, uint64_t id, const char *name)
{
	pl_print_text(printer, what);
	pl_print_number(printer, id);
	if (!*name)
		return;
	pl_print_text(printer, " (");
	pl_print_name(printer, name, strlen(name));
	pl_print_char(printer, ')');
}

void pl_print_process_heading(struct pl_printer *printer, uint64_t pid, const char *name,
			      const char *fate)
{
	print_task(printer, "Open regions of process ", pid, name);
	pl_print_text(printer, fate);
	pl_print_text(printer, ":\n");
}

void pl_print_thread_heading(struct pl_printer *printer, uint64_t tid, const char *name,
			     bool leaving, uint64_t unrecorded)
{
	print_task(printer, "  thread ", tid, name);
	pl_print_text(printer, leaving ? ", whose last mark was an end\n" :
					 ", whose last mark was a begin\n");
	if (!unrecorded)
		return;
	pl_print_text(printer, "    ... ");
	pl_print_number(printer, unrecorded);
	pl_print_text(printer, " more, past a limit\n");
}

void pl_print_frame(struct pl_printer *printer, uint64_t index, const char *name, size_t length,
		    uint64_t open_ns)
{
	pl_print_text(printer, "    #");
	pl_print_number(printer, index);
	pl_print_char(printer, ' ');
	pl_print_name(printer, name, length);
	if (open_ns != PERFLOOM_UNKNOWN) {
		pl_print_text(printer, ", open for ");
		pl_print_duration(printer, open_ns);
	}
	pl_print_char(printer, '\n');
}
