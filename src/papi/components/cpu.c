/* What the CPU's component can do on this machine. It has the name that PAPI gives to that. */
#include <perfloom.h>

#include "base/fork.h"
#include "counters/perf.h"
#include "papi/core/codes.h"
#include "papi/core/options.h"

const char *pl_papi_denial(void)
{
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_THREADS); /* No forked child may inherit the probe's descriptor. */
	int err = pl_perf_access();

	return err && pl_perf_explain_access(err) == -EACCES ? perfloom_last_error() : NULL;
}

const char *pl_papi_why_estimated(void)
{
	return pl_papi_denial() ? "perf_event is denied" : "this machine has no hardware counters";
}

static bool opens(const char *event, enum perfloom_target target)
{
	struct perfloom_set *set;
	int err = perfloom_set_open(
		&set, event,
		&(struct perfloom_set_options){ sizeof(struct perfloom_set_options), target });

	perfloom_set_close(set);
	return !err;
}

int pl_papi_domains(void)
{
	return opens("page-faults:k", PERFLOOM_TARGET_SELF) ? PAPI_DOM_USER | PAPI_DOM_KERNEL :
							      PAPI_DOM_USER;
}

int pl_papi_granularities(void)
{
	return PAPI_GRN_THR | PAPI_GRN_PROC |
	       (opens("cpu-clock", PERFLOOM_TARGET_CPU) ? PAPI_GRN_SYS | PAPI_GRN_SYS_CPU : 0);
}

static int count_events(int first, int modifier)
{
	int code = first, count = 0;

	if (PAPI_enum_event(&code, PAPI_ENUM_FIRST) != PAPI_OK)
		return 0;
	count = modifier == PAPI_ENUM_EVENTS || pl_papi_try(code, NULL) == PAPI_OK;
	while (PAPI_enum_event(&code, modifier) == PAPI_OK)
		count++;
	return count;
}

void pl_papi_describe_cpu(PAPI_component_info_t *info)
{
	unsigned int nr_counters = pl_count_hardware_counters();

	*info = (PAPI_component_info_t){
		/* Programs take this for how many events a set can have. */
		.num_cntrs = nr_counters ? (int)nr_counters : PERFLOOM_MAX_EVENTS,
		.num_mpx_cntrs = PERFLOOM_MAX_EVENTS,
		.num_preset_events = count_events((int)PAPI_PRESET_MASK, PAPI_PRESET_ENUM_AVAIL),
		.num_native_events = count_events(PAPI_NATIVE_MASK, PAPI_ENUM_EVENTS),
		.available_domains = pl_papi_domains(),
		.available_granularities = pl_papi_granularities(),
		.hardware_intr_sig = PL_PAPI_SIGNAL,
		.pmu_names = { (char *)"perf" },
		.hardware_intr = 1,
		.kernel_multiplex = 1,
		.fast_counter_read = nr_counters > 0,
		.fast_real_timer = 1,
		.fast_virtual_timer = 1,
		.attach = 1,
		/* We need no ptrace, but only with this set do programs hold their target still. */
		.attach_must_ptrace = 1,
		.cntr_umasks = 1,
		.cpu = 1,
		.inherit = 1,
	};

	const char *denial = pl_papi_denial();

	if (denial)
		pl_papi_set_partial(info, denial);
}
