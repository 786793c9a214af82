#include "views/last_regions.h"

#include <string.h>

#include "base/region_text.h"
#include "profile/regions.h"

struct last_regions {
	const struct pl_overview *overview;
	FILE *out;
	/* The task of the previous region, whose heading has been written. */
	uint64_t process_id, thread_id;
	uint64_t index; /* Counts the regions of that thread, from the innermost. */
};

static const char *fate_of(const struct pl_overview *overview, const struct pl_thread_label *thread)
{
	if (!overview->run.finished)
		return " when it was last seen";
	/* perfloom learns how a process ended only for the first, which is its child. */
	if (overview->nr_ranks <= 1 && thread->process_id == 1 &&
	    overview->run.signal != PERFLOOM_UNKNOWN)
		return " when it was killed";
	return " when a signal or _exit() ended it";
}

static int put_open_region(const struct pl_last_region_record *frame, void *data)
{
	const struct pl_thread_label *thread = &frame->thread;
	char text[8 * PERFLOOM_MAX_REGION_NAME];
	struct pl_printer printer = PL_PRINTER(text, -1);
	struct last_regions *last = data;

	if (thread->process_id != last->process_id) {
		pl_print_char(&printer, '\n');
		if (last->overview->nr_ranks > 1) {
			pl_print_text(&printer, "Rank ");
			pl_print_number(&printer, thread->rank);
			pl_print_text(&printer, ". ");
		}
		pl_print_process_heading(&printer, thread->pid, thread->command,
					 fate_of(last->overview, thread));
	}
	if (frame->thread_id != last->thread_id) {
		pl_print_thread_heading(&printer, thread->tid, thread->name, frame->leaving,
					frame->unrecorded);
		last->index = 0;
	}
	pl_print_frame(&printer, last->index++, frame->name, strlen(frame->name), frame->open_ns);
	fputs(text, last->out);
	last->process_id = thread->process_id;
	last->thread_id = frame->thread_id;
	return 0;
}

int pl_put_last_regions(struct pl_profile *profile, struct pl_outlet *outlet)
{
	return pl_profile_each_last_region(
		profile, put_open_region,
		&(struct last_regions){ pl_profile_overview(profile), outlet->file });
}
