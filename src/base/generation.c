/* Async-signal-safe. */
#include "base/fork.h"

/* Serves until the constructor has mapped the real page, and for good if it cannot. */
static struct pl_wiped_page plain_page;

struct pl_wiped_page *pl_wiped = &plain_page;

unsigned int pl_generation(void)
{
	static unsigned int newest;
	unsigned int generation = READ_ONCE(pl_wiped->generation);

	if (generation)
		return generation;

	unsigned int next = __atomic_add_fetch(&newest, 1, __ATOMIC_RELAXED);

	if (__atomic_compare_exchange_n(&pl_wiped->generation, &generation, next, false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return next;
	return generation;
}
