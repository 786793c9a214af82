#include "collect/feeds/samples/python_notes.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/wait.h>

#include "base/memstream.h"
#include "base/stand_ins.h"
#include "symbols/python_name.h"

#define MOST_DEATHS 4
#define MOST_FRAMES 6

static const struct pl_sampled_task *record_of(const struct pl_sampling *sampling,
					       const struct pl_task *task)
{
	static const struct pl_sampled_task unseen;

	return task->id <= sampling->tasks.count ? &sampling->tasks.items[task->id - 1] : &unseen;
}

static int put_stack(FILE *out, const struct pl_unwinder *unwinder, uint32_t node)
{
	for (int i = 0; node && i < MOST_FRAMES; i++) {
		struct pl_trie_site site = pl_unwinder_site(unwinder, node);
		pl_autofree char *name = pl_python_name(site.code);

		if (!name)
			return pl_fail_memory();
		fprintf(out, "%s%s (%s",
			i == 0 ? "" :
			i == 1 ? ", called from " :
				 ", from ",
			name, i ? basename(site.code->path) : site.code->path);
		fprintf(out, site.offset ? ":%" PRIu64 ")" : ")", site.offset);
		node = pl_unwinder_python_part(unwinder, pl_unwinder_parent(unwinder, node));
	}
	fputs(node ? ", and so on." : ".", out);
	return 0;
}

/* How a process has ended, and the threads that tell where. */
struct death {
	int signal; /* 0 if it is unknown */
	const struct pl_task *crashed, *main, *latest;
	bool has_agent, has_exited;
};

static struct death examine(const struct pl_sampling *sampling, const struct pl_process *process)
{
	struct death death = { 0 };
	uint64_t last_exec_ns =
		process->execs.count ? process->execs.items[process->execs.count - 1] : 0;

	for (const struct pl_task *task = process->threads; task; task = task->next) {
		const struct pl_sampled_task *record = record_of(sampling, task);

		death.has_agent |= record->has_agent;
		death.has_exited |= record->has_exited;
		if (!record->python_node || record->python_ns < last_exec_ns)
			continue;
		if (record->crash_signal) {
			death.crashed = task;
			death.signal = record->crash_signal;
		}
		if (task->tid == process->pid)
			death.main = task;
		if (!death.latest ||
		    record->python_ns > record_of(sampling, death.latest)->python_ns)
			death.latest = task;
	}
	return death;
}

static int note_death(struct pl_sampling *sampling, const struct pl_process *process,
		      struct death death)
{
	const struct pl_task *first = death.crashed ?: death.main ?: death.latest;
	const char *signal = death.signal ? sigabbrev_np(death.signal) : NULL;
	pl_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return pl_fail_memory();
	fprintf(out, "Process %d (%s) died of %s%s. In Python, thread %d was %s ", process->pid,
		process->command, signal ? "SIG" : "a signal", signal ?: "", first->tid,
		death.crashed ? "in" : "last seen in");

	int err = put_stack(out, sampling->unwinder, record_of(sampling, first)->python_node);

	if (!err && !death.crashed && death.latest != first) {
		fprintf(out, " Thread %d was last seen in ", death.latest->tid);
		err = put_stack(out, sampling->unwinder,
				record_of(sampling, death.latest)->python_node);
	}
	PL_TRY(pl_close_memstream(out, &text) ?: err);
	pl_run_note(sampling->feed.run, death.crashed ? "python-crash" : "python-death", "%s",
		    text);
	return 0;
}

/* A pool ends its idle workers by a signal. */
static bool is_idle_worker(const struct pl_sampling *sampling, const struct pl_task *task)
{
	uint32_t node = record_of(sampling, task)->python_node;

	return strstr(pl_unwinder_site(sampling->unwinder, node).code->path, "/multiprocessing/");
}

/*
 * Only the command's own status is known. Another process has died of a signal if its agent has not
 * seen it exit, which is worth a word only in a job that has failed.
 */
static bool has_died(const struct pl_sampling *sampling, const struct pl_process *process,
		     struct death *death)
{
	const struct pl_run *run = sampling->feed.run;

	if (process->pid == run->child && !run->attached) {
		death->signal = WIFSIGNALED(run->wait_status) ? WTERMSIG(run->wait_status) : 0;
		return death->signal;
	}
	return death->crashed ||
	       (process->end_ns && run->wait_status && death->has_agent && !death->has_exited &&
		!sampling->source->lost && !is_idle_worker(sampling, death->main ?: death->latest));
}

/* Crashes come first, since the other deaths mostly follow from them. */
static int note_deaths(struct pl_sampling *sampling)
{
	size_t count = 0;

	for (int wants_crashes = 1; wants_crashes >= 0; wants_crashes--) {
		pl_vec_for_each(process, &sampling->feed.run->tree.processes) {
			struct death death = examine(sampling, *process);

			if (death.latest && !death.crashed == !wants_crashes &&
			    has_died(sampling, *process, &death) && count++ < MOST_DEATHS)
				PL_TRY(note_death(sampling, *process, death));
		}
	}
	if (count > MOST_DEATHS)
		pl_run_note(sampling->feed.run, "python-death",
			    "%zu more Python processes died of signals.", count - MOST_DEATHS);
	return 0;
}

int pl_add_python_notes(struct pl_sampling *sampling)
{
	const struct pl_python_tally *tally = pl_unwinder_python_tally(sampling->unwinder);
	struct pl_run *run = sampling->feed.run;
	char text[PATH_MAX];

	if (pl_explain_missing_python(sampling->unwinder, text, sizeof(text)))
		pl_run_loss(run, "python-frames", PERFLOOM_UNKNOWN, "%s", text);
	if (tally->nr_late > tally->nr_read / 100)
		pl_run_note(
			run, "python-pairing",
			"Python's frames were read from outside, just after each sample and not at the same instant. In %.1f%% of those samples the thread had moved on by then; native code in them stands under " PL_UNPAIRED_FUNCTION
			".%s",
			100.0 * (double)tally->nr_unpaired / (double)tally->nr_late,
			run->attached ?
				" A command that 'perfloom record' starts gets exact pairs." :
			sampling->settings.sampler == PL_BY_KERNEL ?
				" '--sampler signal' gives exact pairs." :
				"");
	return run->finished && tally->nr_read ? note_deaths(sampling) : 0;
}
