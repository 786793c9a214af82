/*
 * cuda-metrics [METRIC]...: what the command asks CUPTI, in a process that may crash.
 *
 * With no argument it prints a line for each metric: name, tab, description. With arguments it
 * prints the number of passes that they need. A failure prints "!" and the reason.
 */
#include <stdio.h>
#include <string.h>

#include "agents/cuda/metrics.h"
#include "base/spelling.h"

#define CHIP_VARIABLE "PERFLOOM_CUDA_CHIP"
#define MOST_CHIPS 16
#define NAME_SIZE 256

/* A metric's whole name is a base and a suffix. These are the usual suffixes. */
static const char *const suffixes[CUPTI_METRIC_TYPE__COUNT] = {
	[CUPTI_METRIC_TYPE_COUNTER] = ".sum",
	[CUPTI_METRIC_TYPE_RATIO] = ".ratio",
	[CUPTI_METRIC_TYPE_THROUGHPUT] = ".avg.pct_of_peak_sustained_elapsed",
};

struct chips {
	const char *names[MOST_CHIPS];
	size_t count;
};

static void add_chip(struct chips *chips, const char *chip)
{
	for (size_t i = 0; i < chips->count; i++)
		if (strcmp(chips->names[i], chip) == 0)
			return;
	if (chips->count < MOST_CHIPS)
		chips->names[chips->count++] = chip;
}

static bool find_chips(struct chips *chips)
{
	PL_PARAMS(Profiler_Initialize, initialize);
	const char *chip = getenv(CHIP_VARIABLE);
	bool named = chip && *chip;
	int devices = 0;

	if (!pl_driver_load() && !named)
		return false;
	if (!named && (pl_driver.Init(0) != CUDA_SUCCESS ||
		       pl_driver.DeviceGetCount(&devices) != CUDA_SUCCESS || devices <= 0))
		return pl_cuda_fail("the NVIDIA driver finds no GPU");
	if (!pl_cupti_load() || !pl_cupti_load_counting())
		return false;
	if (named)
		add_chip(chips, chip);
	else if (!PL_CUPTI(ProfilerInitialize, &initialize))
		return false;
	for (int device = 0; device < devices; device++) {
		if (!pl_cuda_chip(device, &chip))
			return false;
		add_chip(chips, chip);
	}
	return true;
}

/* `whole` has the usual suffix: CUPTI 12 answers no question about a name without one. */
typedef void metric_visitor(const struct pl_cuda_plan *plan, const char *base, const char *whole,
			    CUpti_MetricType type, void *data);

static bool each_metric(const char *chip, metric_visitor *visit, void *data)
{
	struct pl_cuda_plan plan;

	if (!pl_cuda_plan_open(&plan, chip, NULL))
		return false;
	for (CUpti_MetricType type = 0; type < CUPTI_METRIC_TYPE__COUNT; type++) {
		PL_PARAMS(Profiler_Host_GetBaseMetrics, get, .pHostObject = plan.host,
			  .metricType = type);

		if (!PL_CUPTI(ProfilerHostGetBaseMetrics, &get))
			return false;
		for (size_t i = 0; i < get.numMetrics; i++) {
			char whole[NAME_SIZE];

			snprintf(whole, sizeof(whole), "%s%s", get.ppMetricNames[i],
				 suffixes[type]);
			visit(&plan, get.ppMetricNames[i], whole, type, data);
		}
	}
	return true;
}

static void print_metric(const struct pl_cuda_plan *plan, const char *base, const char *whole,
			 CUpti_MetricType type, void *data)
{
	PL_PARAMS_UP_TO(Profiler_Host_GetMetricProperties, metricType, get,
			.pHostObject = plan->host, .pMetricName = whole);
	const char *text = PL_CUPTI(ProfilerHostGetMetricProperties, &get) && get.pDescription ?
				   get.pDescription :
				   "";

	printf("%s\t%.*s\n", whole, (int)strcspn(text, "\t\n"), text);
}

struct guess {
	struct pl_suggestion base;
	const char *suffix; /* The suffix that the user typed. */
	char name[NAME_SIZE];
};

static bool has_suffix(const struct pl_cuda_plan *plan, const char *whole, CUpti_MetricType type,
		       const char *suffix)
{
	PL_PARAMS(Profiler_Host_GetSubMetrics, get, .pHostObject = plan->host, .metricType = type,
		  .pMetricName = whole);

	if (!PL_CUPTI(ProfilerHostGetSubMetrics, &get))
		return false;
	for (size_t i = 0; i < get.numOfSubmetrics; i++)
		if (strcmp(get.ppSubMetrics[i], suffix) == 0)
			return true;
	return false;
}

static void offer_metric(const struct pl_cuda_plan *plan, const char *base, const char *whole,
			 CUpti_MetricType type, void *data)
{
	struct guess *guess = data;

	pl_suggestion_offer(&guess->base, base);
	if (guess->base.best == base)
		snprintf(guess->name, sizeof(guess->name), "%s%s", base,
			 has_suffix(plan, whole, type, guess->suffix) ? guess->suffix :
									suffixes[type]);
}

static bool refuse(const char *chip, const char *metric)
{
	const char *suffix = strchrnul(metric, '.');
	pl_autofree char *base = strndup(metric, suffix - metric);
	struct guess guess = { .base.typed = base, .suffix = suffix };

	if (base && each_metric(chip, offer_metric, &guess) && *guess.name &&
	    strcmp(guess.name, metric) != 0)
		return pl_cuda_fail("%s has no metric '%s'; did you mean '%s'?", chip, metric,
				    guess.name);
	return pl_cuda_fail("%s has no metric '%s'; 'perfloom rocprof --list-avail' lists them",
			    chip, metric);
}

/* Finds the metric that made a list fail, since CUPTI does not say which it lacks. */
static bool find_culprit(const char *chip, const char **metrics, size_t count)
{
	struct pl_cuda_plan plan;

	if (!pl_cuda_plan_open(&plan, chip, NULL))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!pl_cuda_plan_add(&plan, &metrics[i], 1))
			return refuse(chip, metrics[i]);
	return pl_cuda_fail("%s cannot count these metrics together", chip);
}

static bool count_passes(const char *chip, const char **metrics, size_t count, size_t *passes)
{
	struct pl_cuda_plan plan;

	if (!pl_cuda_plan_open(&plan, chip, NULL))
		return false;
	if (!pl_cuda_plan_add(&plan, metrics, count))
		return find_culprit(chip, metrics, count);
	if (!pl_cuda_plan_finish(&plan))
		return false;
	free(plan.image);
	*passes = plan.passes;
	return true;
}

/* One chip that has all the metrics is enough, since the program may use only that one. */
static bool check(const struct chips *chips, const char **metrics, size_t count)
{
	size_t passes = 0;

	for (size_t i = 0; i < chips->count; i++)
		if (count_passes(chips->names[i], metrics, count, &passes))
			return printf("%zu\n", passes) > 0;
	return false;
}

int main(int argc, char **argv)
{
	struct chips chips = { 0 };

	/* Under another perfloom, this is not the program to measure. */
	unsetenv("CUDA_INJECTION64_PATH");
	if (find_chips(&chips) && (argc > 1 ? check(&chips, (const char **)argv + 1, argc - 1) :
					      each_metric(chips.names[0], print_metric, NULL)))
		return 0;
	printf("!%s\n", pl_cuda_trouble());
	return 1;
}
