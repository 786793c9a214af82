#include "profile/dispatches.h"

#include <math.h>

#include "base/error.h"
#include "profile/insert.h"

void pl_profile_add_kernel(struct pl_profile *profile, const struct pl_kernel_record *kernel)
{
	PL_INSERT(profile, "kernel", PL_NUMBER(kernel->id), PL_STRING(kernel->name),
		  PL_STRING(kernel->symbol));
}

void pl_profile_add_device(struct pl_profile *profile, uint64_t id, const char *backend,
			   const char *name)
{
	PL_INSERT(profile, "device", PL_NUMBER(id), PL_STRING(backend), PL_STRING(name));
}

void pl_profile_add_gpu_counter(struct pl_profile *profile, uint64_t id, const char *name)
{
	PL_INSERT(profile, "gpu_counter", PL_NUMBER(id), PL_STRING(name));
}

uint64_t pl_profile_add_dispatch(struct pl_profile *profile, const struct pl_dispatch_record *d)
{
	PL_INSERT(profile, "dispatch", PL_NUMBER(PERFLOOM_UNKNOWN), PL_NUMBER(d->thread_id),
		  PL_NUMBER(d->kernel_id), PL_NUMBER(d->device_id), PL_NUMBER(d->region_id),
		  PL_NUMBER(d->queue), PL_STRING(d->status),
		  d->error ? PL_REAL((double)d->error) : PL_NUMBER(PERFLOOM_UNKNOWN),
		  PL_NUMBER(d->launch_ns), PL_NUMBER(d->start_ns), PL_NUMBER(d->end_ns),
		  PL_NUMBER(d->grid[0]), PL_NUMBER(d->grid[1]), PL_NUMBER(d->grid[2]),
		  PL_NUMBER(d->group[0]), PL_NUMBER(d->group[1]), PL_NUMBER(d->group[2]),
		  PL_NUMBER(d->local_bytes));
	return (uint64_t)sqlite3_last_insert_rowid(profile->db);
}

void pl_profile_add_dispatch_count(struct pl_profile *profile, uint64_t key, uint64_t counter_id,
				   double value)
{
	PL_INSERT(profile, "dispatch_count", PL_NUMBER(key), PL_NUMBER(counter_id), PL_REAL(value));
}

/* A launch that has failed did no work. A product past 63 bits turns into a real, and so unknown.
 */
#define WORK_ITEMS "iif(status = 'failed', NULL, grid_x * grid_y * grid_z)"
#define WORK_GROUPS                                                                                   \
	"iif(status = 'failed', NULL, ((grid_x - 1) / group_x + 1) * ((grid_y - 1) / group_y + 1) * " \
	"((grid_z - 1) / group_z + 1))"

struct walk {
	union {
		pl_kernel_visitor *kernel;
		pl_dispatch_visitor *dispatch;
	} visit;
	void *data;
	uint64_t count;
	sqlite3_stmt *counts;
	struct pl_spread *spreads; /* by kernel */
};

/* From a total, and in the next column the number of its terms. */
static struct pl_figure column_sum(sqlite3_stmt *row, int column, uint64_t launches)
{
	double total = sqlite3_column_double(row, column);
	uint64_t terms = pl_column_number(row, column + 1);

	if (!terms || total < 0 || total > 0x1p62)
		return PL_NO_FIGURE;
	return (struct pl_figure){ (uint64_t)total,
				   terms < launches ? PERFLOOM_PARTIAL : PERFLOOM_MEASURED };
}

static int read_kernel(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct walk *walk = data;
	struct pl_kernel_record kernel = {
		.id = pl_column_number(row, 0),
		.name = pl_column_text(profile, row, 1),
		.symbol = pl_column_text(profile, row, 2),
		.calls = pl_column_number(row, 3),
		.failed = pl_column_number(row, 4),
		.untimed = pl_column_number(row, 5),
		.min_ns = pl_column_number(row, 6),
		.max_ns = pl_column_number(row, 7),
		.total_ns = column_sum(row, 8, 0).value,
	};

	kernel.work_items = column_sum(row, 10, kernel.calls - kernel.failed);
	kernel.work_groups = column_sum(row, 12, kernel.calls - kernel.failed);
	if (kernel.id - 1 < profile->overview.nr_kernels)
		kernel.spread = walk->spreads[kernel.id - 1];
	return walk->visit.kernel(&kernel, walk->data);
}

static int read_rank_time(struct pl_profile *profile, sqlite3_stmt *row, void *spreads)
{
	uint64_t index = pl_column_number(row, 0) - 1;
	struct pl_figure total = column_sum(row, 2, 0);

	if (index < profile->overview.nr_kernels && pl_known(total))
		pl_spread_add((struct pl_spread *)spreads + index, pl_column_number(row, 1),
			      total.value);
	return 0;
}

int pl_profile_each_kernel(struct pl_profile *profile, pl_kernel_visitor *visit, void *data)
{
	pl_autofree struct pl_spread *spreads =
		calloc(profile->overview.nr_kernels + 1, sizeof(*spreads));
	int err = spreads ? 0 : pl_fail_memory();

	if (!err && profile->overview.nr_ranks > 1)
		err = pl_profile_query(
			profile,
			"SELECT kernel_id, rank, total(d.end_ns - d.start_ns), count(d.end_ns) "
			"FROM dispatch d " PL_JOIN_THREAD "GROUP BY kernel_id, rank",
			read_rank_time, spreads);
	if (err)
		return err;
	return pl_profile_query(
		profile,
		"SELECT k.id, name, symbol, count(*), sum(status = 'failed'), sum(status = 'untimed'), "
		"min(ns), max(ns), total(ns) AS busy, count(ns), total(items), count(items), total(teams), count(teams) "
		"FROM (SELECT kernel_id, status, end_ns - start_ns AS ns, " WORK_ITEMS
		" AS items, " WORK_GROUPS " AS teams "
		"FROM dispatch) JOIN kernel k ON k.id = kernel_id GROUP BY kernel_id ORDER BY busy DESC, k.id",
		read_kernel, &(struct walk){ { .kernel = visit }, data, .spreads = spreads });
}

static int read_counts(struct pl_profile *profile, sqlite3_stmt *counts, uint64_t key,
		       double *values)
{
	size_t nr_counters = profile->overview.gpu_counters.count;

	for (size_t i = 0; i < nr_counters; i++)
		values[i] = NAN;
	sqlite3_bind_int64(counts, 1, (int64_t)key);
	while (nr_counters && sqlite3_step(counts) == SQLITE_ROW)
		if (pl_column_number(counts, 0) - 1 < nr_counters)
			values[pl_column_number(counts, 0) - 1] = sqlite3_column_double(counts, 1);
	return sqlite3_reset(counts) == SQLITE_OK ? 0 : pl_profile_fail(profile);
}

static int read_dispatch(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct walk *walk = data;
	double counters[profile->overview.gpu_counters.count + 1];
	struct pl_dispatch_record d = { .id = ++walk->count, .counters = counters };
	uint64_t key, *numbers[] = {
		&key,		&d.thread_id,  &d.kernel_id,   &d.device_id, &d.region_id,
		&d.queue,	&d.launch_ns,  &d.start_ns,    &d.end_ns,    &d.grid[0],
		&d.grid[1],	&d.grid[2],    &d.group[0],    &d.group[1],  &d.group[2],
		&d.local_bytes, &d.work_items, &d.work_groups,
	};
	const char **texts[] = {
		&d.status, &d.kernel, &d.symbol, &d.backend, &d.device, &d.region
	};
	int column = 0;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		*numbers[i] = pl_column_number(row, column++);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = pl_column_text(profile, row, column++);
	d.error = sqlite3_column_int(row, column++);
	d.thread = pl_column_thread(profile, row, column);
	if (d.region_id == PERFLOOM_UNKNOWN)
		d.region = NULL;

	int err = read_counts(profile, walk->counts, key, counters);

	return err ? err : walk->visit.dispatch(&d, walk->data);
}

int pl_profile_each_dispatch(struct pl_profile *profile, pl_dispatch_visitor *visit, void *data)
{
	pl_autofinalize sqlite3_stmt *counts = NULL;

	if (sqlite3_prepare_v2(profile->db,
			       "SELECT counter_id, value FROM dispatch_count WHERE dispatch_id = ?",
			       -1, &counts, NULL))
		return pl_profile_fail(profile);
	return pl_profile_query(
		profile,
		"SELECT d.id, thread_id, kernel_id, device_id, region_id, queue, launch_ns, d.start_ns, d.end_ns, "
		"grid_x, grid_y, grid_z, group_x, group_y, group_z, local_bytes, " WORK_ITEMS
		", " WORK_GROUPS ", "
		"status, k.name, symbol, backend, v.name, r.name, error, " PL_THREAD_COLUMNS
		"FROM dispatch d JOIN kernel k ON k.id = kernel_id JOIN device v ON v.id = device_id "
		"LEFT JOIN region r ON r.id = region_id " PL_JOIN_THREAD "ORDER BY launch_ns, d.id",
		read_dispatch, &(struct walk){ { .dispatch = visit }, data, 0, counts });
}
