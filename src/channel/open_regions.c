/* The open regions of a live process, from inside or outside. Async-signal-safe. */
#include "base/file.h"
#include "base/region_text.h"
#include "base/usage.h"
#include "channel/cursor.h"

static void read_name(pid_t pid, pid_t tid, char name[PL_COMM_SIZE + 1])
{
	char path[64];
	struct pl_printer printer = PL_PRINTER(path, -1);

	pl_print_text(&printer, "/proc/");
	pl_print_number(&printer, (uint64_t)pid);
	pl_print_text(&printer, "/task/");
	pl_print_number(&printer, (uint64_t)tid);
	pl_print_text(&printer, "/comm");
	if (pl_read_text(path, name, PL_COMM_SIZE + 1) < 0)
		*name = '\0';
}

static bool print_track(struct pl_printer *printer, struct pl_cursor *cursor,
			const struct pl_image *image, const struct pl_track *track, pid_t pid)
{
	uint64_t offset = pl_top_node(track->top), index = 0;
	struct pl_image_clock clock = pl_image_clock(image);
	const struct pl_node *node;
	char name[PL_COMM_SIZE + 1];
	struct pl_node copy;

	if (offset == track->root && !track->unrecorded)
		return false;
	read_name(pid, track->tid, name);
	pl_print_thread_heading(printer, (uint64_t)track->tid, name, track->top & PL_TOP_LEAVING,
				track->unrecorded);
	for (; (node = pl_cursor_node(cursor, offset, 0, &copy)) && copy.parent;
	     offset = copy.parent)
		pl_print_frame(printer, index++, node->name, copy.length,
			       pl_node_age(&copy, clock.now, clock.scale));
	return true;
}

void pl_print_open_regions(struct pl_printer *printer, struct pl_cursor cursor, uint64_t offset,
			   pid_t pid)
{
	char name[PL_COMM_SIZE + 1];
	struct pl_image image;
	struct pl_track track;
	bool any = false;

	if (pl_cursor_image(&cursor, offset, &image)) {
		read_name(pid, pid, name);
		pl_print_process_heading(printer, (uint64_t)pid, name, "");
		for (offset = image.tracks; pl_cursor_track(&cursor, offset, &track);
		     offset = track.next)
			any |= print_track(printer, &cursor, &image, &track, pid);
	}
	if (*cursor.damaged)
		pl_print_text(printer, "  (some records are damaged, or out of reach)\n");
	else if (!any)
		pl_print_text(printer, "  none\n");
}
