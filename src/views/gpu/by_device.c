/* The views of a GPU's time: by device, and by the cause for which it ran no kernel. */
#include "base/error.h"
#include "views/gpu/causes.h"
#include "views/rank_columns.h"
#include "views/view.h"

#define HOW_TO_GET "The work of OpenCL, CUDA and HIP devices is recorded with no option."

static void declare_device(struct pl_table *table, enum pl_audience audience)
{
	const struct pl_column columns[] = {
		{ "host", PL_TEXT, pl_has_ranks(table) ? audience : PL_FOR_PROGRAMS },
		{ "device", PL_TEXT, audience },
		{ "address", PL_TEXT, audience },
		{ "backend", PL_TEXT, PL_FOR_PROGRAMS },
	};

	pl_table_columns(table, columns, ARRAY_SIZE(columns));
}

static void put_device(struct pl_table *table, const struct pl_device_record *device)
{
	const char *const texts[] = { device->host, device->name, device->address,
				      device->backend };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		pl_table_text(table, *texts[i] ? texts[i] : NULL);
}

/* With no times at all, nothing is known of a device but how often it was used. */
static void put_time(struct pl_table *table, const struct pl_device_use *use, uint64_t ns,
		     enum perfloom_quality quality)
{
	pl_table_figure(table, use->nr_timed ? (struct pl_figure){ ns, quality } : PL_NO_FIGURE);
}

static int put_device_row(const struct pl_device_use *use, void *data)
{
	struct pl_table *table = data;
	uint64_t idle_ns = pl_periods_length(&use->idle);
	bool is_used = pl_period_length(use->span);

	if (!is_used && !use->nr_untimed && pl_window_is_set(table->overview->window))
		return 0;
	put_device(table, use->device);
	pl_table_figure(table, use->nr_timed ? pl_ratio(pl_measured(idle_ns),
							pl_measured(idle_ns + use->busy_ns)) :
					       PL_NO_FIGURE);
	put_time(table, use, use->busy_ns, use->busy_quality);
	put_time(table, use, idle_ns, use->idle_quality);
	put_time(table, use, pl_periods_length(&use->kernels), use->busy_quality);
	put_time(table, use, pl_periods_length(&use->copies), use->busy_quality);
	pl_table_number(table, use->paused_ns);
	pl_table_number(table, use->nr_timed ? use->unknown_ns : use->unknown_ns + idle_ns);
	pl_table_number(table, use->nr_untimed);
	pl_table_number(table, is_used ? use->span.start_ns : PERFLOOM_UNKNOWN);
	pl_table_number(table, is_used ? use->span.end_ns : PERFLOOM_UNKNOWN);
	pl_link_cells(table, (struct pl_row_links){ .device_id = use->device->id });
	return pl_table_end_row(table);
}

static int fill_devices(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "idle_share", PL_PERCENT, PL_FOR_PEOPLE, "idle share" },
		{ "busy_ns", PL_TIME, PL_FOR_ALL, "busy" },
		{ "idle_ns", PL_TIME, PL_FOR_ALL, "idle" },
		{ "kernel_ns", PL_TIME, PL_FOR_ALL, "kernels" },
		{ "copy_ns", PL_TIME, PL_FOR_ALL, "copies" },
		{ "paused_ns", PL_TIME, PL_FOR_ALL, "paused", .optional = true },
		{ "unknown_ns", PL_TIME, PL_FOR_ALL, "unknown", .optional = true },
		{ "untimed", PL_COUNT, .optional = true },
		{ "start_ns", PL_TIME, PL_FOR_ALL, "from", .is_moment = true },
		{ "end_ns", PL_TIME, PL_FOR_ALL, "to", .is_moment = true },
	};
	pl_cleanup(pl_gpu_times_free) struct pl_gpu_times times = { 0 };

	declare_device(table, PL_FOR_ALL);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	pl_link_columns(table);
	return pl_each_device_use(profile, &times, put_device_row, table);
}

static int put_cause_row(struct pl_table *table, const struct pl_cause *cause,
			 const struct pl_device_sums *sums)
{
	static const char *const kinds[] = {
		[PL_CAUSE_HOST] = "host", [PL_CAUSE_RUNTIME] = "runtime",
		[PL_CAUSE_WAIT] = "wait", [PL_CAUSE_LAUNCH] = "launch",
		[PL_CAUSE_COPY] = "copy",
	};
	pl_autofree char *phrase = pl_describe_cause(&cause->key);
	enum perfloom_quality of_one = pl_quality_of_gap(cause);

	if (!phrase)
		return pl_fail_memory();
	put_device(table, sums->device);
	pl_table_figure(table, pl_ratio(pl_measured(cause->ns),
					pl_measured(sums->busy_ns + sums->idle_ns)));
	pl_table_text(table, phrase);
	pl_table_text(table, kinds[cause->key.kind]);
	pl_table_text(table, cause->key.name);
	pl_table_text(table, cause->key.caller);
	pl_table_text(table, cause->doing_ns ? pl_activity_name(cause->doing.activity) : NULL);
	pl_table_text(table, cause->doing.call);
	pl_table_figure(table, (struct pl_figure){ cause->ns, cause->quality });
	pl_table_figure(table, (struct pl_figure){ cause->count, cause->quality });
	pl_table_figure(table, cause->count ? (struct pl_figure){ pl_period_length(cause->longest),
								  of_one } :
					      PL_NO_FIGURE);
	pl_table_figure(table, cause->count ?
				       (struct pl_figure){ cause->longest.start_ns, of_one } :
				       PL_NO_FIGURE);
	return pl_table_end_row(table);
}

static int fill_causes(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "share", PL_PERCENT, PL_FOR_PEOPLE },
		{ "cause", PL_TEXT },
		{ "kind", PL_TEXT, PL_FOR_PROGRAMS },
		{ "name", PL_TEXT, PL_FOR_PROGRAMS },
		{ "caller", PL_TEXT, PL_FOR_PROGRAMS },
		{ "activity", PL_TEXT, PL_FOR_ALL, "mostly" },
		{ "call", PL_TEXT },
		{ "total_ns", PL_TIME, PL_FOR_ALL, "total" },
		{ "gaps", PL_COUNT },
		{ "max_ns", PL_TIME, PL_FOR_ALL, "longest" },
		{ "max_start_ns", PL_TIME, PL_FOR_ALL, "at", .is_moment = true },
	};
	pl_cleanup(pl_idleness_free) struct pl_idleness idleness = { 0 };

	PL_TRY(pl_find_idleness(profile, &idleness));
	declare_device(table, idleness.devices.count > 1 ? PL_FOR_ALL : PL_FOR_PROGRAMS);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	pl_sort_causes(&idleness.causes);
	pl_vec_for_each(cause, &idleness.causes) {
		const struct keyed_sums *device =
			pl_map_find(&idleness.devices, cause->key.device_id);

		if (device && cause->ns)
			PL_TRY(put_cause_row(table, cause, &device->sums));
	}
	return 0;
}

const struct pl_view pl_device_view = {
	"device",
	fill_devices,
	.knows_time = true,
	.how_to_get = HOW_TO_GET,
};
const struct pl_view pl_idle_view = {
	"idle",
	fill_causes,
	.knows_time = true,
	.how_to_get = "It lists the gaps between the kernels of a GPU, by their cause.",
};
