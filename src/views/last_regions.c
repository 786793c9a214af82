#include "views/last_regions.h"

#include <string.h>

#include "base/region_text.h"
#include "profile/regions.h"

struct last_regions {
	const struct pl_overview *overview;
	FILE *out;
	uint64_t process_id,
		thread_id; /* The task of the previous region, which has its heading. */
	uint64_t index;	   /* Counts the regions of that thread, from the innermost. */
};

static int put_open_region(const struct pl_frame_record *frame, void *data)
{
	const struct pl_thread_label *thread = &frame->thread;
	char text[8 * PERFLOOM_MAX_REGION_NAME];
	struct pl_printer printer = PL_PRINTER(text, -1);
	struct last_regions *last = data;
	bool merged = last->overview->nr_ranks > 1;

	if (thread->process_id != last->process_id) {
		/* perfloom learns how a process ended only for the first, which is its child. */
		bool killed = !merged && thread->process_id == 1 &&
			      last->overview->run.signal != PERFLOOM_UNKNOWN;

		pl_print_char(&printer, '\n');
		if (merged) {
			pl_print_text(&printer, "Rank ");
			pl_print_number(&printer, thread->rank);
			pl_print_text(&printer, ". ");
		}
		pl_print_process_heading(&printer, thread->pid, thread->command,
					 killed ? " when it was killed" :
						  " when a signal or _exit() ended it");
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

int pl_put_last_regions(struct pl_profile *profile, const struct pl_outlet *outlet)
{
	return pl_profile_each_frame(
		profile, put_open_region,
		&(struct last_regions){ pl_profile_overview(profile), outlet->file });
}
