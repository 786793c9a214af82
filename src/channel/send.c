/* Async-signal-safe. */
#include "channel/writer.h"

#define SLOTS_TO_TRY 8

void pl_channel_send(struct pl_channel *channel, const struct pl_task_report *report)
{
	for (int attempt = 0; attempt < SLOTS_TO_TRY; attempt++) {
		size_t slot =
			__atomic_fetch_add(&channel->tickets, 1, __ATOMIC_RELAXED) % PL_QUEUE_SLOTS;
		uint8_t expected = PL_SLOT_FREE;

		if (__atomic_compare_exchange_n(&channel->states[slot], &expected, PL_SLOT_WRITING,
						false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
			channel->slots[slot] = *report;
			__atomic_store_n(&channel->states[slot], PL_SLOT_READY, __ATOMIC_RELEASE);
			return;
		}
	}
	__atomic_fetch_add(&channel->dropped, 1, __ATOMIC_RELAXED);
}
