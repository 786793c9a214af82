#include "inspect/census.h"

#include <limits.h>

#include "base/error.h"
#include "base/file.h"
#include "inspect/awaited.h"
#include "inspect/process.h"
#include "inspect/running.h"
#include "symbols/namer.h"

/* The frames of one site: its function, and those that are inlined there. */
typedef PL_VEC(struct pl_seen_frame) frame_list;

struct taking {
	struct pl_census *census;
	struct pl_looker *looker;
	struct pl_seen_thread process; /* what its threads have in common */
	struct pl_trie trie;
	frame_list *site_frames; /* by the id of a site, less 1 */
};

static void end_taking(struct taking *t)
{
	for (size_t i = 0; t->site_frames && i < t->trie.sites.count; i++)
		pl_vec_free(&t->site_frames[i]);
	free(t->site_frames);
	pl_trie_free(&t->trie);
	if (t->looker)
		pl_unwinder_destroy(t->looker->unwinder);
	free(t->looker);
}

static int add_note(struct pl_census *census, const char *what, const char *why)
{
	char text[1024];

	snprintf(text, sizeof(text), "%s: %s.", what, why);
	return pl_names_add(&census->notes, text, strlen(text)) ? 0 : -ENOMEM;
}

static int look_at(struct taking *t, struct pl_seen_thread *thread,
		   const struct pl_task_status *status)
{
	struct pl_schedule schedule = { 0 };

	pl_read_schedule(thread->pid, thread->tid, &schedule);
	thread->nr_turns = schedule.nr_turns;

	int err = pl_read_block_point(thread->pid, thread->tid, &thread->point);

	thread->reason = status->stopped	  ? PL_STOPPED :
			 err && !status->runnable ? PL_REASON_UNKNOWN :
						    thread->point.reason;
	if (err == -EACCES)
		return add_note(t->census, "The stacks of some blocked threads are unknown",
				pl_explain_refused_look(thread->pid));
	if (!thread->point.registers.pc)
		return 0;
	thread->node = pl_unwind_block_point(
		t->looker, &(struct pl_looked_thread){ thread->pid, thread->tid }, &thread->point);
	return thread->node ? 0 : pl_fail_memory();
}

static int add_thread(pid_t tid, void *data)
{
	struct taking *t = data;
	struct pl_seen_thread thread = t->process;
	struct pl_task_status status;

	if (pl_proc_thread(thread.pid, tid, &status) != 0 || status.ended)
		return 0;
	thread.tid = tid;
	thread.inner_tid = t->process.inner_tid == thread.pid ? tid : pl_find_inner_tid(tid);
	memcpy(thread.name, status.name, sizeof(thread.name));
	/*
	 * The first thread shows no mappings once it has exited, so they are read through this one.
	 */
	if (!t->process.tid)
		pl_unwinder_read_maps_through(t->looker->unwinder, thread.pid, tid);
	t->process.tid = tid;
	PL_TRY(look_at(t, &thread, &status));
	return pl_vec_push(&t->census->threads, thread);
}

static int add_regions(struct pl_census *census, pid_t pid, size_t first_thread)
{
	pl_cleanup(pl_live_regions_close) struct pl_live_regions live = { 0 };
	int found = pl_live_regions_open(&live, pid);

	if (found == -EACCES)
		return add_note(census, "Regions may be missing", perfloom_last_error());
	for (size_t i = first_thread; found > 0 && i < census->threads.count; i++)
		PL_TRY(pl_list_open_regions(&live, census->threads.items[i].inner_tid,
					    &census->texts, &census->threads.items[i].regions));
	return found < 0 ? found : 0;
}

static int add_process(struct taking *t, pid_t pid)
{
	size_t first_thread = t->census->threads.count;
	struct pl_task_status status;

	if (pl_proc_process(pid, &status) != 0)
		return 0;
	t->process = (struct pl_seen_thread){ pid, .inner_tid = pl_find_inner_tid(pid) };
	memcpy(t->process.command, status.name, sizeof(status.name));
	pl_read_rank(pid, &t->process.rank);
	if (pl_proc_each_thread(pid, add_thread, t) == -ENOMEM)
		return -ENOMEM;
	t->census->nr_processes += t->census->threads.count > first_thread;
	return add_regions(t->census, pid, first_thread);
}

static int catch_running(struct taking *t)
{
	pl_autovec PL_VEC(struct pl_running_thread) running = { 0 };
	size_t next = 0;

	pl_vec_for_each(thread, &t->census->threads)
		if (thread->reason == PL_RUNNING)
			PL_TRY(pl_vec_push(&running,
					   (struct pl_running_thread){ thread->pid, thread->tid }));
	PL_TRY(pl_catch_running(t->looker, running.items, running.count));
	pl_vec_for_each(thread, &t->census->threads) {
		if (thread->reason != PL_RUNNING || next == running.count)
			continue;

		const struct pl_running_thread *caught = &running.items[next++];

		thread->node = caught->node;
		thread->reason = caught->reason;
		if (caught->refusal && caught->reason == PL_RUNNING)
			PL_TRY(add_note(t->census,
					"Running threads show their outer frames at most",
					"the rest takes perf_event; see 'perfloom doctor'"));
	}
	return 0;
}

static const char *keep_text(struct pl_census *census, const char *text)
{
	uint32_t id = pl_names_add(&census->texts, text, strlen(text));

	return id ? pl_names_text(&census->texts, id) : NULL;
}

static int add_frame(const struct pl_place *place, const struct pl_named_frame *named, void *data)
{
	struct taking *t = data;
	struct pl_seen_frame frame = { keep_text(t->census, named->function),
				       keep_text(t->census, pl_module_name(named->module ?: "")),
				       keep_text(t->census, named->line_file ?: named->file),
				       named->line,
				       named->inlined,
				       named->is_python };

	if (!frame.function || !frame.module || !frame.file)
		return -ENOMEM;
	return pl_vec_push(&t->site_frames[place->id - 1], frame);
}

/* Searches leave sites in the trie that no stack has, and naming those would take time. */
static int name_sites(struct taking *t, struct pl_namer *namer)
{
	pl_autovec PL_VEC(struct pl_place) places = { 0 };
	pl_autofree bool *is_listed = calloc(t->trie.sites.count + 1, sizeof(*is_listed));

	if (!is_listed)
		return pl_fail_memory();
	pl_vec_for_each(thread, &t->census->threads) {
		for (uint32_t node = thread->node; node;
		     node = t->trie.nodes.items[node - 1].parent) {
			uint32_t id = t->trie.nodes.items[node - 1].site;
			const struct pl_trie_site *site = &t->trie.sites.items[id - 1];
			struct pl_place place = { site->code, site->offset, id, site->seen };

			if (is_listed[id])
				continue;
			is_listed[id] = true;
			PL_TRY(place.code ? pl_vec_push(&places, place) :
					    add_frame(&place,
						      &(struct pl_named_frame){
							      .function = pl_stand_in_name(id),
							      .file = "" },
						      t));
		}
	}
	return pl_name_places(namer, places.items, places.count, PL_NAME_QUICKLY | PL_NAME_LAST,
			      add_frame, t);
}

static int list_frames(const struct taking *t, struct pl_seen_thread *thread)
{
	pl_autovec PL_VEC(uint32_t) sites = { 0 };

	for (uint32_t node = thread->node; node; node = t->trie.nodes.items[node - 1].parent)
		PL_TRY(pl_vec_push(&sites, t->trie.nodes.items[node - 1].site));
	while (sites.count) {
		const frame_list *frames = &t->site_frames[sites.items[--sites.count] - 1];

		pl_vec_for_each(frame, frames)
			PL_TRY(pl_vec_push(&thread->frames, *frame));
	}
	return 0;
}

static int name_frames(struct taking *t)
{
	PL_TRY(pl_unwinder_take_news(t->looker->unwinder, &t->trie));
	t->site_frames = calloc(t->trie.sites.count + 1, sizeof(*t->site_frames));

	struct pl_namer *namer = t->site_frames ? pl_namer_create() : NULL;
	int err = namer ? name_sites(t, namer) : pl_fail_memory();

	pl_namer_destroy(namer);
	PL_TRY(err);
	pl_vec_for_each(thread, &t->census->threads)
		PL_TRY(list_frames(t, thread));
	return 0;
}

static int note_missing_python(struct taking *t)
{
	char text[PATH_MAX];

	if (!pl_explain_missing_python(t->looker->unwinder, text, sizeof(text)))
		return 0;
	return pl_names_add(&t->census->notes, text, strlen(text)) ? 0 : -ENOMEM;
}

int pl_take_census(pid_t pid, struct pl_census *census)
{
	pl_cleanup(end_taking) struct taking t = { census, calloc(1, sizeof(*t.looker)) };
	pl_autovec pl_tid_list processes = { 0 };
	pid_t owner = pl_proc_owner(pid);

	*census = (struct pl_census){ 0 };
	if (!t.looker)
		return pl_fail_memory();
	if (owner <= 0)
		return pl_fail(ESRCH, "there is no process %d", pid);
	PL_TRY(pl_check_process_is_readable(owner));
	PL_TRY(pl_unwinder_create(&t.looker->unwinder, true));
	PL_TRY(pl_list_with_descendants(&(pl_tid_list){ &owner, 1 }, &processes));
	pl_ticks_init();
	pl_vec_for_each(process, &processes)
		PL_TRY(add_process(&t, *process));
	if (!census->threads.count)
		return pl_fail(ESRCH, "process %d has ended", pid);
	PL_TRY(catch_running(&t));
	PL_TRY(pl_find_awaited(census));
	PL_TRY(note_missing_python(&t));
	return name_frames(&t);
}

void pl_census_free(struct pl_census *census)
{
	pl_vec_for_each(thread, &census->threads) {
		pl_vec_free(&thread->frames);
		pl_vec_free(&thread->regions);
	}
	pl_vec_free(&census->threads);
	pl_names_free(&census->notes);
	pl_names_free(&census->texts);
}
