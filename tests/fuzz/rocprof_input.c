/* The input is a file for `perfloom rocprof -i`, and a range of iterations. */
#include "base/error.h"
#include "cli/rocprof.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pl_autofree char *text = strndup(size ? (const char *)data : "", size);
	pl_rocprof_passes passes = { 0 };
	struct pl_rocprof_filter filter = { 0 };

	pl_set_error("%s", "");
	REQUIRE(pl_rocprof_parse_input((const char *)data, size, &passes, &filter) == 0 ||
		*perfloom_last_error());
	pl_rocprof_parse_iterations(text, &filter.iterations);
	pl_vec_for_each(range, &filter.dispatches)
		REQUIRE(range->first <= range->last);
	pl_vec_for_each(range, &filter.iterations)
		REQUIRE(range->first && range->first <= range->last);
	pl_vec_for_each(pass, &passes)
		pl_strings_free(pass);
	pl_vec_free(&passes);
	pl_rocprof_filter_free(&filter);
	return 0;
}
