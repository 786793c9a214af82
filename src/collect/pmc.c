#include "collect/pmc.h"

#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "channel/dispatches.h"
#include "collect/cuda_metrics.h"

static const char *const common[] = { "work_items", "work_groups" };

bool pl_pmc_is_common(const char *name)
{
	return strcmp(name, common[0]) == 0 || strcmp(name, common[1]) == 0;
}

/* Gives the counter's proper name, or NULL with a message. */
static const char *check(const char *name)
{
	struct pl_suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(common); i++) {
		if (pl_same_name(name, common[i]))
			return common[i];
		pl_suggestion_offer(&suggestion, common[i]);
	}
	/* NVIDIA's metrics are named UNIT__COUNTER. */
	if (strstr(name, "__"))
		return name;
	if (suggestion.best)
		pl_set_error("unknown counter '%s'; did you mean '%s'?", name, suggestion.best);
	else
		pl_set_error(
			"cannot count '%s': perfloom has none of AMD's hardware counters, which need rocprofiler-sdk. It has work_items and work_groups on every GPU, and NVIDIA's metrics",
			name);
	return NULL;
}

static int add(pl_pmc_list *list, const char *name)
{
	pl_vec_for_each(earlier, list)
		if (strcasecmp(*earlier, name) == 0)
			return 0;
	if (list->count == PL_MAX_DISPATCH_COUNTERS)
		return pl_fail(E2BIG, "more than %d counters", PL_MAX_DISPATCH_COUNTERS);
	return pl_strings_add(list, strdup(name));
}

static int check_hardware(const pl_pmc_list *list)
{
	const char *metrics[PL_MAX_DISPATCH_COUNTERS];
	size_t count = 0;

	pl_vec_for_each(name, list)
		if (!pl_pmc_is_common(*name))
			metrics[count++] = *name;
	return count ? pl_cuda_metrics_check(metrics, count) : 0;
}

int pl_pmc_parse(const char *names, pl_pmc_list *list)
{
	pl_autofree char *copy = strdup(names);

	if (!copy)
		return pl_fail_memory();
	for (char *rest = copy, *item; (item = strsep(&rest, ", \t\r\n"));) {
		const char *name = *item ? check(item) : "";

		if (!name)
			return -ENOENT;
		if (*name)
			PL_TRY(add(list, name));
	}
	return check_hardware(list);
}

int pl_pmc_each(pl_pmc_visitor *visit, void *data)
{
	pl_autofree char *lines = pl_cuda_metrics_list();

	visit(common[0], "Work-items of the launch: its threads", data);
	visit(common[1], "Work-groups of the launch: its blocks", data);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, "\t");

		if (line)
			visit(name, line, data);
	}
	return lines ? 0 : -ENODEV;
}
