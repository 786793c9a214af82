#include "views/last_regions.h"

#include <string.h>

#include "base/region_text.h"
#include "profile/regions.h"

struct place {
	const struct pl_run_record *run;
	FILE *out;
	bool merged;
	uint64_t process_id, thread_id, index;
};

static int put_frame(const struct pl_frame_record *frame, void *data)
{
	const struct pl_thread_label *thread = &frame->thread;
	char text[8 * PERFLOOM_MAX_REGION_NAME];
	struct pl_printer printer = PL_PRINTER(text, -1);
	struct place *place = data;

	if (thread->process_id != place->process_id) {
		/* Only its parent learns how a process has ended, and we are that of the first. */
		bool killed = !place->merged && thread->process_id == 1 &&
			      place->run->signal != PERFLOOM_UNKNOWN;

		pl_print_char(&printer, '\n');
		if (place->merged) {
			pl_print_text(&printer, "Rank ");
			pl_print_number(&printer, thread->rank);
			pl_print_text(&printer, ". ");
		}
		pl_print_process_heading(&printer, thread->pid, thread->command,
					 killed ? " when it was killed" :
						  " when a signal or _exit() ended it");
	}
	if (frame->thread_id != place->thread_id) {
		pl_print_thread_heading(&printer, thread->tid, thread->name, frame->leaving,
					frame->unrecorded);
		place->index = 0;
	}
	pl_print_frame(&printer, place->index++, frame->name, strlen(frame->name), frame->open_ns);
	fputs(text, place->out);
	place->process_id = thread->process_id;
	place->thread_id = frame->thread_id;
	return 0;
}

int pl_put_last_regions(struct pl_profile *profile, const struct pl_outlet *outlet)
{
	return pl_profile_each_frame(profile, put_frame,
				     &(struct place){ &pl_profile_overview(profile)->run,
						      outlet->file,
						      pl_profile_overview(profile)->nr_ranks > 1 });
}
