#include "views/imbalance.h"

#include "base/error.h"

/* The section 0 stands for all sections, in both maps. */
struct teams {
	PL_MAP(struct share {
		struct {
			uint64_t thread_id, section_id;
		} key;
		uint64_t work_ns, wait_ns;
	})
	shares;
	PL_MAP(struct section {
		struct {
			uint64_t process_id, section_id;
		} key;
		struct pl_imbalance sums;
		uint64_t wait_ns;
	})
	sections;
};

static void free_teams(struct teams *teams)
{
	pl_map_free(&teams->shares);
	pl_map_free(&teams->sections);
}

static int add_to_share(struct teams *teams, const struct pl_sample_record *sample,
			uint32_t section_id, bool waits)
{
	struct share *share = pl_map_get(&teams->shares, { sample->thread_id, section_id });

	if (!share)
		return -ENOMEM;
	*(waits ? &share->wait_ns : &share->work_ns) += sample->weight;
	return 0;
}

static int add_to_section(struct teams *teams, const struct share *share,
			  const struct pl_thread_label *thread)
{
	struct section *section =
		pl_map_get(&teams->sections, { thread->process_id, share->key.section_id });

	if (!section)
		return -ENOMEM;
	section->wait_ns += share->wait_ns;
	section->sums.section_id = (uint32_t)share->key.section_id;
	section->sums.nr_threads++;
	section->sums.total_ns += share->work_ns;
	if (share->work_ns > section->sums.max_ns) {
		section->sums.max_ns = share->work_ns;
		section->sums.tid = thread->tid;
	}
	return 0;
}

/* What the other threads would have had to wait for the slowest. */
static uint64_t loss_of(struct pl_imbalance sums)
{
	return pl_minus(sums.max_ns * sums.nr_threads, sums.total_ns);
}

int pl_find_imbalance(const struct pl_samples *samples, const struct pl_setting *settings,
		      struct pl_imbalance *worst)
{
	pl_cleanup(free_teams) struct teams teams = { 0 };

	*worst = (struct pl_imbalance){ 0 };
	pl_vec_for_each(sample, &samples->samples) {
		struct pl_setting setting = settings[sample->stack_id];
		bool waits = pl_doing_in(setting, sample->reason).activity == PL_OPENMP_WAIT;

		if (waits || setting.in_team)
			PL_TRY(add_to_share(&teams, sample, 0, waits));
		if (!waits && setting.section_id)
			PL_TRY(add_to_share(&teams, sample, setting.section_id, false));
	}
	pl_vec_for_each(share, &teams.shares)
		PL_TRY(add_to_section(&teams, share,
				      &samples->threads.items[share->key.thread_id - 1]));
	pl_vec_for_each(section, &teams.sections) {
		const struct section *team =
			pl_map_find(&teams.sections, { section->key.process_id, 0 });
		struct pl_imbalance sums = section->sums;

		sums.nr_threads = team->sums.nr_threads;
		/*
		 * Threads that have not waited were busy elsewhere, as with tasks of several kinds.
		 */
		if (sums.section_id && loss_of(sums) > team->wait_ns + team->wait_ns / 4)
			continue;
		if (sums.nr_threads > 1 && sums.total_ns && loss_of(sums) >= loss_of(*worst))
			*worst = sums;
	}
	return 0;
}
