/* The input is a file for `perfloom rocprof -i`, in each format, and a range of iterations. */
#include "base/error.h"
#include "cli/rocprof/ranges.h"
#include "cli/rocprof/rocprof.h"
#include "fuzz.h"

static void check_pass(const struct pl_rocprof_pass *pass)
{
	const struct pl_rocprof_filter *filter = &pass->request.filter;

	pl_vec_for_each(range, &pass->request.common_filter->dispatches)
		REQUIRE(range->first <= range->last);
	pl_vec_for_each(range, &filter->iterations)
		REQUIRE(range->first && range->first <= range->last);
	pl_vec_for_each(period, &filter->periods)
		REQUIRE(period->length_ns &&
			period->delay_ns + period->length_ns > period->delay_ns);
	pl_rocprof_time_passes(filter, UINT64_MAX - 1);
}

static void try_file(const char *name, const uint8_t *data, size_t size)
{
	pl_cleanup(pl_rocprof_input_free) struct pl_rocprof_input input = { 0 };
	pl_cleanup(pl_rocprof_passes_free) pl_rocprof_passes passes = { 0 };

	pl_set_error("%s", "");
	if (pl_rocprof_parse_input(name, (const char *)data, size, &input) != 0 ||
	    pl_rocprof_plan(&(struct pl_rocprof_job){ 0 }, &input, &passes) != 0) {
		REQUIRE(*perfloom_last_error());
		return;
	}
	REQUIRE(passes.count == pl_max(input.jobs.count, 1));
	pl_vec_for_each(pass, &passes)
		check_pass(pass);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pl_autofree char *text = strndup(size ? (const char *)data : "", size);
	pl_autovec pl_rocprof_ranges ranges = { 0 };

	try_file("in.txt", data, size);
	try_file("in.json", data, size);
	try_file("in.yaml", data, size);
	pl_rocprof_parse_iterations("range", text, &ranges);
	pl_vec_for_each(range, &ranges)
		REQUIRE(range->first && range->first <= range->last);
	return 0;
}
