#include "collect/feeds/exact/pages.h"

#include "base/usage.h"

struct pl_exact_walk pl_exact_walk_start(struct pl_channel_reader *channel)
{
	return (struct pl_exact_walk){ pl_channel_cursor(channel),
				       .head.next = PL_FOLLOW(channel->header->exact) };
}

bool pl_exact_walk_next(struct pl_exact_walk *walk)
{
	const struct pl_exact_page *page =
		pl_cursor_take_sparse(&walk->cursor, walk->head.next, PL_EXACT_PAGE_SIZE, 4096);
	struct pl_exact_page *head = &walk->head;

	if (!page)
		return false;
	walk->offset = head->next;
	walk->records = page + 1;
	*head = *page;
	if (head->magic != PL_EXACT_MAGIC || !pl_is_pid(head->pid) ||
	    head->kind >= PL_NR_EXACT_KINDS)
		return pl_cursor_fail(&walk->cursor);
	head->count = pl_exact_count_records(walk->records, head->kind);
	head->command[sizeof(head->command) - 1] = '\0';
	return true;
}

uint32_t pl_exact_count_records(const void *records, enum pl_exact_kind kind)
{
	const struct pl_exact_page *page = (const struct pl_exact_page *)records - 1;

	return pl_min(PL_FOLLOW(page->count), PL_EXACT_PAGE_ROOM / pl_exact_record_size(kind));
}
