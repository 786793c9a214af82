#include "agents/cuda/pending.h"

#include <string.h>

#include "base/clock.h"
#include "base/fork.h"
#include "base/map.h"

/*
 * Nothing tells which record of a graph or a copy is its last, so the latest of these calls are
 * remembered. They are more than a driver lets be in flight, together with a buffer of records.
 */
#define MOST_REMEMBERED (1 << 15)

struct entry {
	uint32_t key;
	bool is_kernel;
	bool ran;	      /* A record has come. */
	bool has_blocked;     /* It says that the call has waited. */
	bool returned;	      /* The call has returned. */
	uint64_t returned_ns; /* only if it may have waited */
	struct pl_pending_call call;
};

/* Under PL_LOCK_GPU_AGENT. */
static PL_MAP(struct entry) entries;
static uint32_t remembered[MOST_REMEMBERED]; /* A ring of ids, in the order of the calls. */
static size_t nr_remembered, nr_rows;
static uint64_t answered_ns; /* The time of the latest call that has got a record. */
static bool abandoned;

static bool replayed, has_skipped;

void pl_pending_expect_replays(void)
{
	replayed = true;
}

void pl_pending_skip(void)
{
	if (!READ_ONCE(has_skipped))
		WRITE_ONCE(has_skipped, true);
}

static enum pl_dispatch_state state_of(const struct pl_dispatch *record)
{
	return record->end_ns ? PL_DISPATCH_TIMED : PL_DISPATCH_UNTIMED;
}

static void end_row(struct entry *entry, enum pl_dispatch_state state)
{
	nr_rows -= entry->call.record != NULL;
	pl_launch_end(entry->call.record, state);
	entry->call.record = NULL;
}

static void add_row(const struct pl_dispatch *ran, struct pl_launch_site site)
{
	struct pl_dispatch row = *ran;

	row.site = site;
	pl_launch_end(pl_launch_begin(&row), state_of(&row));
}

static void add_wait(struct entry *entry)
{
	add_row(&(struct pl_dispatch){ .kind = PL_WORK_WAIT,
				       .backend = PL_CUDA,
				       .name = entry->call.wait,
				       .start_ns = entry->call.site.time_ns,
				       .end_ns = entry->returned_ns },
		entry->call.site);
	entry->call.wait = 0;
}

static void settle(struct entry *entry)
{
	if (!entry->ran || !entry->returned)
		return;
	if (entry->call.record)
		end_row(entry, state_of(entry->call.record));
	if (entry->has_blocked && entry->call.wait)
		add_wait(entry);
	if (!entry->call.runs_many)
		pl_map_remove(&entries, entry);
}

/*
 * Some work never gets a record, such as an empty graph. If a later call has got one, that does not
 * mean that the records have stopped coming.
 */
static bool is_overtaken(const struct entry *entry)
{
	return entry->call.site.time_ns < answered_ns;
}

static void remember(uint32_t id)
{
	uint32_t *place = &remembered[nr_remembered % MOST_REMEMBERED];
	struct entry *oldest =
		nr_remembered++ < MOST_REMEMBERED ? NULL : pl_map_find(&entries, *place);

	*place = id;
	if (!oldest)
		return;
	if (oldest->call.record && !(oldest->returned && is_overtaken(oldest))) {
		oldest->call.runs_many = false;
		return;
	}
	end_row(oldest, PL_DISPATCH_UNTIMED);
	pl_map_remove(&entries, oldest);
}

bool pl_pending_add(uint32_t id, const struct pl_pending_call *call)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);

	if (abandoned)
		return false;
	if (call->runs_many)
		remember(id);

	size_t count = entries.count;
	struct entry *entry = pl_map_get(&entries, id);

	if (entries.count == count)
		return false;
	entry->call = *call;
	entry->is_kernel = !call->runs_many;
	nr_rows += call->record != NULL;
	return true;
}

void pl_pending_returned(uint32_t id, bool accepted)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_find(&entries, id);

	if (!entry)
		return;
	if (!accepted) {
		end_row(entry, PL_DISPATCH_WITHDRAWN);
		pl_map_remove(&entries, entry);
		return;
	}
	entry->returned = true;
	entry->returned_ns = entry->call.wait ? pl_now_ns() : 0;
	settle(entry);
}

static void fill(struct pl_dispatch *record, const struct pl_dispatch *ran)
{
	record->kind = ran->kind;
	record->name = ran->name ?: record->name;
	record->device = ran->device ?: record->device;
	record->queue = ran->queue;
	memcpy(record->grid, ran->grid, sizeof(ran->grid));
	memcpy(record->group, ran->group, sizeof(ran->group));
	record->local_bytes = ran->local_bytes;
	record->has_resources = ran->has_resources;
	record->resources = ran->resources;
	record->bytes = ran->bytes;
	record->start_ns = ran->start_ns;
	record->end_ns = ran->end_ns;
}

/* Whether this is the work that the call has asked for, and not some that was done on the side. */
static bool is_own_work(const struct entry *entry, const struct pl_dispatch *ran)
{
	const struct pl_dispatch *record = entry->call.record;

	if (entry->call.runs_many)
		return true;
	if (entry->ran || (record && record->kind != ran->kind))
		return false;
	return !replayed || !record || record->name == ran->name ||
	       memcmp(record->grid, ran->grid, sizeof(ran->grid)) == 0;
}

/* A row needs a thread, and nothing tells which one has caused this work. */
static void add_stray_row(const struct pl_dispatch *ran)
{
	pl_launches_note(
		"Some CUDA work came from no call that perfloom saw. It is shown under the main thread, as launched when it started.");
	add_row(ran, (struct pl_launch_site){ .time_ns = ran->start_ns ?: pl_now_ns(),
					      .tid = getpid() });
}

void pl_pending_ran(uint32_t id, const struct pl_pending_work *work)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_find(&entries, id);

	if (!entry) {
		if (!replayed && !READ_ONCE(has_skipped))
			add_stray_row(&work->row);
		return;
	}
	answered_ns = pl_max(answered_ns, entry->call.site.time_ns);
	if (!is_own_work(entry, &work->row)) {
		if (!replayed)
			add_row(&work->row, entry->call.site);
		return;
	}
	if (entry->call.record && !entry->ran)
		fill(entry->call.record, &work->row);
	else if (entry->call.runs_many)
		add_row(&work->row, entry->call.site);
	entry->ran = true;
	entry->has_blocked |= work->has_blocked;
	settle(entry);
}

void pl_pending_stayed_on_host(uint32_t id)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct entry *entry = pl_map_find(&entries, id);

	if (entry && !entry->ran && entry->call.record &&
	    entry->call.record->kind != PL_WORK_KERNEL)
		end_row(entry, PL_DISPATCH_WITHDRAWN);
}

size_t pl_pending_count(void)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);

	return nr_rows;
}

bool pl_pending_has_kernel(uint64_t before_ns)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);

	pl_vec_for_each(entry, &entries)
		if (entry->is_kernel && entry->returned && !is_overtaken(entry) &&
		    entry->call.site.time_ns < before_ns)
			return true;
	return false;
}

uint64_t pl_pending_abandon(uint64_t since_ns)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);

	pl_pending_skip();
	abandoned = true;
	pl_vec_for_each(entry, &entries) {
		const struct pl_dispatch *record = entry->call.record;

		if (!record)
			continue;
		if (record->end_ns || is_overtaken(entry)) {
			end_row(entry, state_of(record));
		} else {
			since_ns = pl_min(since_ns, entry->call.site.time_ns);
			end_row(entry, PL_DISPATCH_WITHDRAWN);
		}
	}
	pl_map_free(&entries);
	return since_ns;
}
