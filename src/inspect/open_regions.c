#include "inspect/open_regions.h"

#include "base/error.h"
#include "inspect/live_channel.h"

/* An id may have had several threads, of which the latest comes last. */
int pl_live_regions_open(struct pl_live_regions *live, pid_t pid)
{
	int found = pl_watch_process(pid, &live->channel, &live->image);
	struct pl_image image;
	struct pl_track track;

	if (found <= 0)
		return found;

	struct pl_cursor cursor = pl_channel_cursor(&live->channel);

	if (!pl_cursor_image(&cursor, live->image, &image))
		return 0;
	for (uint64_t at = image.tracks; pl_cursor_track(&cursor, at, &track); at = track.next) {
		struct pl_live_track *known = pl_map_get(&live->tracks, track.tid);

		if (!known)
			return -ENOMEM;
		known->offset = at;
	}
	return 1;
}

void pl_live_regions_close(struct pl_live_regions *live)
{
	pl_channel_close(&live->channel);
	pl_map_free(&live->tracks);
}

int pl_list_open_regions(struct pl_live_regions *live, pid_t inner_tid, struct pl_names *texts,
			 pl_open_region_list *regions)
{
	const struct pl_live_track *known = pl_map_find(&live->tracks, inner_tid);
	struct pl_cursor cursor = pl_channel_cursor(&live->channel);
	const struct pl_node *node;
	struct pl_image image;
	struct pl_track track;
	struct pl_node copy;

	if (!known || !pl_cursor_image(&cursor, live->image, &image) ||
	    !pl_cursor_track(&cursor, known->offset, &track))
		return 0;

	struct pl_image_clock clock = pl_image_clock(&image);

	for (uint64_t at = pl_top_node(track.top);
	     (node = pl_cursor_node(&cursor, at, 0, &copy)) && copy.parent; at = copy.parent) {
		uint32_t id = pl_names_add(texts, node->name, copy.length);

		if (!id)
			return -ENOMEM;
		PL_TRY(pl_vec_push(regions, (struct pl_open_region){
						    pl_names_text(texts, id),
						    pl_node_age(&copy, clock.now, clock.scale) }));
	}
	return 0;
}

int pl_print_live_regions(pid_t pid, int fd)
{
	pl_cleanup(pl_live_regions_close) struct pl_live_regions live = { 0 };
	char buffer[4096];
	struct pl_printer printer = PL_PRINTER(buffer, fd);

	if (pl_watch_process(pid, &live.channel, &live.image) > 0)
		pl_print_open_regions(&printer, pl_channel_cursor(&live.channel), live.image, pid);
	errno = -pl_print_flush(&printer);
	return errno ? pl_fail_errno("cannot write the open regions") : 0;
}
