#include "inspect/open_regions.h"

#include "base/error.h"
#include "inspect/live_channel.h"
#include "inspect/process.h"

/* Gives 1 if it has printed something, 0 if not, or an error. */
static int print_process(struct pl_printer *printer, pid_t pid)
{
	pl_cleanup(pl_channel_close) struct pl_channel_reader channel = { 0 };
	uint64_t image;
	int found = pl_watch_process(pid, &channel, &image);

	if (found > 0)
		pl_print_open_regions(printer, pl_channel_cursor(&channel), image, pid);
	return found;
}

int pl_print_live_regions(pid_t pid, int fd)
{
	char buffer[4096];
	struct pl_printer printer = PL_PRINTER(buffer, fd);
	pl_autovec pl_tid_list processes = { 0 };
	pid_t owner = pl_proc_owner(pid);
	int count = 0, first_error = 0;

	if (owner <= 0)
		return pl_fail(ESRCH, "there is no process %d", pid);
	PL_TRY(pl_list_with_descendants(&(pl_tid_list){ &owner, 1 }, &processes));
	pl_ticks_init();
	pl_vec_for_each(process, &processes) {
		int found = print_process(&printer, *process);

		count += found > 0;
		if (found < 0 && !first_error)
			first_error = found;
	}
	errno = -pl_print_flush(&printer);
	if (errno)
		return pl_fail_errno("cannot write the open regions");
	return first_error ?: count;
}
