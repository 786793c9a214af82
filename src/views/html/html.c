#include "views/html/html.h"

#include "views/html/sources.h"
#include "views/html/summary.h"
#include "views/html/tables.h"

bool pl_is_page(const char *start, size_t size)
{
	static const char title[] = "\n<title>perfloom</title>\n";

	return memmem(start, pl_min(size, 1024), title, strlen(title));
}

/* With no --time, a filter is about the samples of the event, or else about the work of GPUs. */
static int add_samples(struct pl_page_samples *samples, struct pl_profile *profile,
		       struct pl_filter filter, bool is_old)
{
	const struct pl_overview *overview = pl_profile_overview(profile);

	if (!filter.time && (overview->sampling.event || pl_has_gpu_time(overview)))
		filter.time = overview->sampling.event ? PL_CPU_TIME : PL_GPU_TIME;
	if (!overview->sampling.event && filter.time != PL_GPU_TIME && pl_filter_is_set(&filter))
		return pl_fail(ENOENT,
			       "in a page, --pid, --tid and --region narrow only the call stacks, "
			       "and this profile has none");
	return pl_page_samples_add(samples, profile, &filter, is_old);
}

int pl_write_page(struct pl_profile *profile, const struct pl_page_request *request, FILE *out)
{
	pl_cleanup(pl_document_free) struct pl_document document = {
		json_object(), request->limit ?: PL_DEFAULT_PAGE_LIMIT
	};
	pl_cleanup(pl_page_samples_free) struct pl_page_samples samples = { { &document } };

	PL_TRY(pl_add_page_run(&document, "run", profile));
	pl_list_stack_events(pl_profile_overview(profile), &samples.events);
	PL_TRY(add_samples(&samples, profile, request->filter, false));
	PL_TRY(pl_page_samples_write(&samples, &request->filter));

	int nr_sources = request->sources.count ?
				 pl_add_page_sources(&samples, profile, &request->sources) :
				 1;

	PL_TRY(nr_sources);
	PL_TRY(pl_add_page_answers(&document, profile));
	PL_TRY(pl_add_page_labels(&document, profile));
	PL_TRY(pl_add_page_tables(&document, profile, out));
	PL_TRY(pl_document_write(&document, out));
	return nr_sources ? 0 : PL_PAGE_LACKS_SOURCE;
}

/* Counts of different events cannot be compared, and then neither can their sums with waits. */
static unsigned int comparable_times(const struct pl_diff_request *request)
{
	const char *before = pl_profile_overview(request->old.profile)->sampling.event;
	const char *after = pl_profile_overview(request->new.profile)->sampling.event;

	return before && after && strcmp(before, after) == 0 &&
			       pl_diff_shares_event(request, after) ?
		       ~0U :
		       1U << PL_WAIT_TIME | 1U << PL_GPU_TIME;
}

static void list_shared_events(const struct pl_diff_request *request,
			       struct pl_stack_events *events)
{
	pl_list_stack_events(pl_profile_overview(request->new.profile), events);

	size_t kept = pl_min(events->count, 1);

	for (size_t i = 1; i < events->count; i++)
		if (pl_diff_shares_event(request, events->items[i].name))
			events->items[kept++] = events->items[i];
	events->count = kept;
}

int pl_write_diff_page(const struct pl_diff_request *request, FILE *out)
{
	pl_cleanup(pl_document_free) struct pl_document document = { json_object(),
								     PL_DEFAULT_PAGE_LIMIT };
	pl_cleanup(pl_page_samples_free) struct pl_page_samples samples = { { &document, true } };

	PL_TRY(pl_add_page_run(&document, "oldRun", request->old.profile));
	PL_TRY(pl_add_page_run(&document, "run", request->new.profile));
	list_shared_events(request, &samples.events);
	PL_TRY(add_samples(&samples, request->old.profile, request->query.filter, true));

	unsigned int old_times = samples.times;

	PL_TRY(add_samples(&samples, request->new.profile, request->query.filter, false));
	samples.times &= old_times & comparable_times(request);
	PL_TRY(pl_page_samples_write(&samples, &request->query.filter));
	PL_TRY(pl_add_page_labels(&document, NULL));
	PL_TRY(pl_add_diff_tables(&document, request, out));
	return pl_document_write(&document, out);
}
