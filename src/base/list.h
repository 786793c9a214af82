/* An intrusive list. A signal handler may walk it while its own thread changes it. */
#pragma once

#include "base/util.h"

struct pl_link {
	struct pl_link *next;
	struct pl_link **back; /* the pointer that leads here; NULL when in no list */
};

static inline void pl_list_add(struct pl_link **head, struct pl_link *link)
{
	link->next = *head;
	link->back = head;
	if (link->next)
		link->next->back = &link->next;
	barrier();
	*head = link;
}

static inline void pl_list_remove(struct pl_link *link)
{
	if (!link->back)
		return;
	*link->back = link->next;
	if (link->next)
		link->next->back = link->back;
	link->back = NULL;
}

/* The body may remove `item`. */
#define pl_list_for_each(type, item, head)                                                 \
	for (struct pl_link *item##_at = (head), *item##_next;                             \
	     item##_at && (item##_next = item##_at->next, true); item##_at = item##_next)  \
		for (__typeof__(type) *(item) = container_of(item##_at, type, link); item; \
		     (item) = NULL)
