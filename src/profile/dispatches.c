#include "profile/dispatches.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/map.h"
#include "profile/launch_order.h"

static bool is_timed(const struct pl_dispatch_record *d)
{
	return d->end_ns != PERFLOOM_UNKNOWN && d->start_ns <= d->end_ns;
}

static bool has_failed(const struct pl_dispatch_record *d)
{
	return strcmp(d->status, "failed") == 0;
}

static bool is_in_window(const struct pl_profile *profile, uint64_t launch_ns, uint64_t start_ns,
			 uint64_t end_ns)
{
	struct pl_window window = profile->overview.window;

	if (end_ns == PERFLOOM_UNKNOWN || start_ns > end_ns)
		start_ns = end_ns = launch_ns;
	return end_ns >= window.from_ns && (!window.to_ns || start_ns < window.to_ns);
}

static bool is_shown(const struct pl_profile *profile, const struct pl_dispatch_record *d)
{
	return d->kernel_id && d->device_id &&
	       is_in_window(profile, d->launch_ns, d->start_ns, d->end_ns);
}

static uint64_t multiply(uint64_t a, uint64_t b)
{
	uint64_t product;

	return a == PERFLOOM_UNKNOWN || b == PERFLOOM_UNKNOWN ||
			       __builtin_mul_overflow(a, b, &product) || product > INT64_MAX ?
		       PERFLOOM_UNKNOWN :
		       product;
}

static uint64_t count_groups(uint64_t grid, uint64_t group)
{
	if (grid > INT64_MAX || group - 1 >= INT64_MAX)
		return PERFLOOM_UNKNOWN;
	/* Most dimensions are not used, and a division takes long. */
	return grid <= group ? grid != 0 : (grid + group - 1) / group;
}

/* A launch that has failed did no work. */
static void work_out_sizes(struct pl_dispatch_record *d)
{
	d->work_items = d->work_groups = has_failed(d) ? PERFLOOM_UNKNOWN : 1;
	for (int i = 0; i < 3; i++) {
		d->work_items = multiply(d->work_items, d->grid[i]);
		d->work_groups = multiply(d->work_groups, count_groups(d->grid[i], d->group[i]));
	}
}

struct kernel_sums {
	struct pl_kernel_record *kernels; /* by id, less 1 */
	struct timed_launches {
		uint64_t count, ns; /* The time is the whole, also where the window cuts it. */
	} * timed;
	PL_MAP(struct rank_time {
		struct {
			uint64_t kernel_id, rank;
		} key;
		uint64_t ns;
	})
	by_rank;
};

static void add_size(struct pl_figure *sum, uint64_t size, bool is_first)
{
	struct pl_figure figure = size == PERFLOOM_UNKNOWN ? PL_NO_FIGURE : pl_measured(size);

	*sum = is_first ? figure : pl_figure_add(*sum, figure);
}

static int add_launch(struct pl_profile *profile, void *record, void *data)
{
	struct pl_window window = profile->overview.window;
	struct pl_dispatch_record *d = record;
	struct kernel_sums *sums = data;

	if (!is_shown(profile, d))
		return 0;

	struct pl_kernel_record *kernel = &sums->kernels[d->kernel_id - 1];

	work_out_sizes(d);
	if (!has_failed(d)) {
		add_size(&kernel->work_items, d->work_items, kernel->calls == kernel->failed);
		add_size(&kernel->work_groups, d->work_groups, kernel->calls == kernel->failed);
	}
	kernel->calls++;
	kernel->failed += has_failed(d);
	kernel->untimed += strcmp(d->status, "untimed") == 0;
	if (!is_timed(d))
		return 0;

	uint64_t inside = pl_minus(pl_min(d->end_ns, window.to_ns ?: UINT64_MAX),
				   pl_max(d->start_ns, window.from_ns));
	struct rank_time *of_rank = pl_map_get(
		&sums->by_rank, { d->kernel_id, pl_label_of_thread(profile, d->thread_id).rank });

	if (!of_rank)
		return -ENOMEM;
	if (kernel->total_ns == PERFLOOM_UNKNOWN)
		kernel->total_ns = kernel->max_ns = 0;
	kernel->total_ns += inside;
	kernel->min_ns = pl_min(kernel->min_ns, d->end_ns - d->start_ns);
	kernel->max_ns = pl_max(kernel->max_ns, d->end_ns - d->start_ns);
	of_rank->ns += inside;

	struct timed_launches *timed = &sums->timed[d->kernel_id - 1];

	timed->ns += d->end_ns - d->start_ns;
	kernel->mean_ns = timed->ns / ++timed->count;
	return 0;
}

static int sum_up_kernels(struct pl_profile *profile, struct pl_kernel_record *kernels)
{
	pl_autofree struct timed_launches *timed =
		calloc(profile->kernels.count + 1, sizeof(*timed));
	struct kernel_sums sums = { kernels, timed };

	if (!timed)
		return pl_fail_memory();
	pl_vec_for_each(kernel, &profile->kernels) {
		struct pl_kernel_record *sum = &kernels[kernel->id - 1];

		*sum = *kernel;
		sum->total_ns = sum->mean_ns = sum->min_ns = sum->max_ns = PERFLOOM_UNKNOWN;
		sum->work_items = sum->work_groups = PL_NO_FIGURE;
	}

	int err =
		pl_profile_each_row_up_to(profile, PL_TABLE_dispatch, "group_z", add_launch, &sums);

	pl_vec_for_each(time, &sums.by_rank)
		if (profile->overview.nr_ranks > 1)
			pl_spread_add(&kernels[time->key.kernel_id - 1].spread, time->key.rank,
				      time->ns);
	pl_map_free(&sums.by_rank);
	return err;
}

/* An unknown time wraps round to 0, and so comes last. */
static int busiest_first(const void *left, const void *right)
{
	const struct pl_kernel_record *a = left, *b = right;

	return pl_compare(b->total_ns + 1, a->total_ns + 1) ?: pl_compare(a->id, b->id);
}

int pl_profile_each_kernel(struct pl_profile *profile, pl_kernel_visitor *visit, void *data)
{
	PL_TRY(pl_profile_load_labels(profile));

	size_t count = profile->kernels.count;
	pl_autofree struct pl_kernel_record *kernels = calloc(count + 1, sizeof(*kernels));

	if (!kernels)
		return pl_fail_memory();
	PL_TRY(sum_up_kernels(profile, kernels));
	qsort(kernels, count, sizeof(*kernels), busiest_first);
	for (size_t i = 0; i < count; i++)
		if (kernels[i].calls)
			PL_TRY(visit(&kernels[i], data));
	return 0;
}

int pl_profile_devices(struct pl_profile *profile, const struct pl_device_record **devices)
{
	PL_TRY(pl_profile_load_labels(profile));
	*devices = profile->devices.items;
	return 0;
}

static int count_row(struct pl_profile *profile, void *record, void *count)
{
	++*(uint64_t *)count;
	return 0;
}

int pl_profile_count_pauses(struct pl_profile *profile, uint64_t *count)
{
	*count = 0;
	return pl_profile_each_row(profile, PL_TABLE_gpu_pause, "", 0, count_row, count);
}

struct walk {
	pl_dispatch_visitor *visit;
	void *data;
	uint64_t count;
};

static int take_count(struct pl_profile *profile, void *record, void *values)
{
	const struct pl_dispatch_count_record *count = record;

	((double *)values)[count->counter_id - 1] = count->value;
	return 0;
}

static int visit_dispatch(struct pl_profile *profile, void *record, void *data)
{
	struct pl_dispatch_record *d = record;
	struct walk *walk = data;
	size_t nr_counters = profile->overview.gpu_counters.count;
	double counters[nr_counters + 1];

	walk->count++;
	if (!is_shown(profile, d))
		return 0;
	for (size_t i = 0; i < nr_counters; i++)
		counters[i] = NAN;
	if (nr_counters)
		PL_TRY(pl_profile_look_up(profile, PL_TABLE_dispatch_count, d->id, take_count,
					  counters));
	work_out_sizes(d);
	d->id = walk->count;
	d->kernel = profile->kernels.items[d->kernel_id - 1].name;
	d->symbol = profile->kernels.items[d->kernel_id - 1].symbol;
	d->backend = profile->devices.items[d->device_id - 1].backend;
	d->device = profile->devices.items[d->device_id - 1].name;
	d->region = d->region_id ? profile->regions.items[d->region_id - 1].name : NULL;
	d->counters = counters;
	d->thread = pl_label_of_thread(profile, d->thread_id);
	return walk->visit(d, walk->data);
}

int pl_profile_each_dispatch(struct pl_profile *profile, enum pl_order order,
			     pl_dispatch_visitor *visit, void *data)
{
	PL_TRY(pl_profile_load_labels(profile));
	return pl_profile_each_launch(profile, PL_TABLE_dispatch, order, visit_dispatch,
				      &(struct walk){ visit, data });
}

struct copy_walk {
	pl_copy_visitor *visit;
	void *data;
};

static uint64_t rate_of(const struct pl_copy_record *copy)
{
	if (copy->bytes == PERFLOOM_UNKNOWN || copy->end_ns == PERFLOOM_UNKNOWN ||
	    copy->start_ns >= copy->end_ns)
		return PERFLOOM_UNKNOWN;
	return pl_mul_div(copy->bytes, NS_PER_S, copy->end_ns - copy->start_ns);
}

static int visit_copy(struct pl_profile *profile, void *record, void *data)
{
	struct pl_copy_record *copy = record;
	const struct copy_walk *walk = data;

	if (!copy->device_id ||
	    !is_in_window(profile, copy->launch_ns, copy->start_ns, copy->end_ns))
		return 0;
	copy->bytes_per_second = rate_of(copy);
	copy->backend = profile->devices.items[copy->device_id - 1].backend;
	copy->device = profile->devices.items[copy->device_id - 1].name;
	copy->region = copy->region_id ? profile->regions.items[copy->region_id - 1].name : NULL;
	copy->thread = pl_label_of_thread(profile, copy->thread_id);
	return walk->visit(copy, walk->data);
}

int pl_profile_each_copy(struct pl_profile *profile, enum pl_order order, pl_copy_visitor *visit,
			 void *data)
{
	PL_TRY(pl_profile_load_labels(profile));
	return pl_profile_each_launch(profile, PL_TABLE_copy, order, visit_copy,
				      &(struct copy_walk){ visit, data });
}
