#include "views/leads.h"

#include <string.h>

#include "base/error.h"
#include "views/event_columns.h"

/* A thread hardly runs if it does for less than one part in this many of its time. */
#define IDLE_PART 100

struct process {
	struct pl_thread_part *main, *busiest;
	uint64_t others_cpu_ns;
	bool has_rank, is_build_tool;
};

static void add_sample(struct pl_thread_part *part, const struct pl_sample_record *sample,
		       struct pl_doing doing)
{
	part->wall_ns += sample->weight;
	part->cpu_ns += sample->reason ? 0 : sample->weight;
	part->child_ns += doing.activity == PL_CHILD ? sample->weight : 0;
	part->lock_ns += doing.activity == PL_LOCK ? sample->weight : 0;
	part->join_ns += doing.call && strcmp(doing.call, PL_JOIN_CALL) == 0 ? sample->weight : 0;
}

static bool is_nearly_all(uint64_t part, uint64_t whole)
{
	return part >= whole - whole / 10;
}

/* A thread that works in the rest of the run is not idle where it waits: that is a stall. */
static bool works_elsewhere(const struct pl_thread_part *part, uint64_t one_part_in)
{
	return part->run_cpu_ns > part->life_ns / one_part_in;
}

/* A main thread that waits for a lock may be the job's trouble, unless the others get on. */
static struct pl_thread_part *lead_of(const struct process *process)
{
	struct pl_thread_part *main = process->main, *other = process->busiest;

	if (!main || !other)
		return main ?: other;
	if (works_elsewhere(main, 10))
		return main;
	if (main->wall_ns < other->wall_ns / 10 || is_nearly_all(main->join_ns, main->wall_ns))
		return other;
	return is_nearly_all(main->join_ns + main->lock_ns, main->wall_ns) &&
			       process->others_cpu_ns > main->wall_ns / 2 ?
		       other :
		       main;
}

static bool is_launcher(const struct pl_overview *overview, const struct process *process)
{
	const struct pl_thread_part *lead = lead_of(process);

	return !lead || (overview->nr_ranks > 1 && !process->has_rank) ||
	       (process->is_build_tool &&
		is_nearly_all(lead->wall_ns - lead->cpu_ns, lead->wall_ns)) ||
	       (is_nearly_all(lead->child_ns, lead->wall_ns) && !works_elsewhere(lead, 10));
}

/* These wait for their jobs on a pipe, which looks like input. */
static bool is_build_tool(const char *command)
{
	return strcmp(command, "make") == 0 || strcmp(command, "gmake") == 0 ||
	       strcmp(command, "ninja") == 0;
}

static void add_thread(struct process *process, const struct pl_thread_label *thread,
		       struct pl_thread_part *part)
{
	process->has_rank = thread->rank != PERFLOOM_UNKNOWN;
	process->is_build_tool = is_build_tool(thread->command);
	if (!part->wall_ns)
		return;
	if (thread->tid == thread->pid) {
		process->main = part;
		return;
	}
	process->others_cpu_ns += part->cpu_ns;
	if (!process->busiest || part->cpu_ns > process->busiest->cpu_ns)
		process->busiest = part;
}

struct whole_run {
	const struct pl_overview *overview;
	struct pl_thread_part *parts;
};

static int add_whole_run(const struct pl_task_record *thread, void *data)
{
	const struct whole_run *run = data;
	size_t lead = pl_lead_event(&run->overview->events);
	struct pl_thread_part *part = &run->parts[thread->id];

	if (pl_event_kind(&run->overview->events.items[lead]) == PL_TIME &&
	    pl_known(thread->figures[lead])) {
		part->run_cpu_ns = thread->figures[lead].value;
		part->life_ns = pl_life_in_run(thread, &run->overview->run);
	}
	return 0;
}

int pl_find_leads(struct pl_profile *profile, const struct pl_samples *samples,
		  const struct pl_setting *settings, struct pl_thread_part **threads)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	pl_autofree struct process *processes =
		calloc(overview->nr_processes + 1, sizeof(*processes));
	struct pl_thread_part *parts = *threads =
		calloc(samples->threads.count + 1, sizeof(*parts));
	bool has_workers = false;

	if (!processes || !parts)
		return pl_fail_memory();
	if (pl_window_is_set(overview->window))
		PL_TRY(pl_profile_each_task(profile, PL_THREADS, 0, add_whole_run,
					    &(struct whole_run){ overview, parts }));
	pl_vec_for_each(sample, &samples->samples)
		add_sample(&parts[sample->thread_id], sample,
			   pl_doing_in(settings[sample->stack_id], sample->reason));
	for (size_t id = 1; id <= samples->threads.count; id++) {
		const struct pl_thread_label *thread = &samples->threads.items[id - 1];

		add_thread(&processes[thread->process_id], thread, &parts[id]);
	}
	for (size_t id = 1; id <= overview->nr_processes; id++)
		has_workers |= !is_launcher(overview, &processes[id]);
	for (size_t id = 1; id <= samples->threads.count; id++) {
		const struct process *process =
			&processes[samples->threads.items[id - 1].process_id];
		struct pl_thread_part *part = &parts[id];
		bool launches = has_workers && is_launcher(overview, process);

		part->leads = !launches && part == lead_of(process);
		part->is_idle =
			launches || (!part->leads && part->cpu_ns < part->wall_ns / IDLE_PART &&
				     !works_elsewhere(part, IDLE_PART));
	}
	return 0;
}
