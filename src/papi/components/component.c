/* PAPI's components. There is one, for the CPU, and it has the name that PAPI gives to that. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/fork.h"
#include "counters/perf.h"
#include "papi/core/codes.h"
#include "papi/core/eventset.h"
#include "papi/core/options.h"

#define NAME "perf_event"

static bool disabled;

bool pl_papi_disabled(void)
{
	return READ_ONCE(disabled);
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

static void describe(PAPI_component_info_t *info)
{
	unsigned int nr_counters = pl_count_hardware_counters();
	struct utsname machine = { 0 };

	*info = (PAPI_component_info_t){
		.name = NAME,
		.short_name = "perf",
		.description = "perfloom's counters: perf_event, and the kernel's usage figures",
		.initialized = 1,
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
	uname(&machine);
	snprintf(info->version, sizeof(info->version), "%s", perfloom_version());
	snprintf(info->kernel_version, sizeof(info->kernel_version), "%.63s", machine.release);
}

/* Brings the defaults up to date. It writes only changes, since other threads may be reading. */
static PAPI_component_info_t *with_defaults(PAPI_component_info_t *info)
{
	int domain = READ_ONCE(pl_papi_defaults.domain);
	int granularity = READ_ONCE(pl_papi_defaults.granularity);

	if (READ_ONCE(info->default_domain) != domain)
		PUBLISH(info->default_domain, domain);
	if (READ_ONCE(info->default_granularity) != granularity)
		PUBLISH(info->default_granularity, granularity);
	return info;
}

const PAPI_component_info_t *PAPI_get_component_info(int component)
{
	static const PAPI_component_info_t off = { .name = NAME,
						   .short_name = "perf",
						   .disabled = PAPI_ECMP_DISABLED,
						   .disabled_reason =
							   "Disabled by PAPI_disable_component()" };
	static PAPI_component_info_t *described;

	if (component != 0 || pl_papi_disabled())
		return component ? NULL : &off;

	PAPI_component_info_t *info = __atomic_load_n(&described, __ATOMIC_ACQUIRE), *none = NULL;

	if (info)
		return with_defaults(info);
	/* describe() takes locks itself, so it runs under none. If threads race, the first wins. */
	info = malloc(sizeof(*info));
	if (!info)
		return NULL;
	describe(info);
	with_defaults(info);

	PL_GUARD(PL_LOCK_PAPI);

	if (__atomic_compare_exchange_n(&described, &none, info, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return info;
	free(info);
	return none;
}

int PAPI_num_components(void)
{
	return 1;
}

int PAPI_get_component_index(const char *name)
{
	return name && strcmp(name, NAME) == 0 ? 0 : PAPI_ENOCMP;
}

int PAPI_disable_component(int component)
{
	if (pl_papi_ready())
		return PAPI_ENOINIT;
	if (component != 0)
		return PAPI_ENOCMP;
	PUBLISH(disabled, true);
	return PAPI_OK;
}

int PAPI_disable_component_by_name(const char *name)
{
	return PAPI_disable_component(PAPI_get_component_index(name));
}

int PAPI_assign_eventset_component(int handle, int component)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || component != 0)
		return pl_papi_error(set ? PAPI_ENOCMP : PAPI_ENOEVST);
	if (set->settings.has_component)
		return pl_papi_error(PAPI_EINVAL);
	pl_papi_bind(set);
	return PAPI_OK;
}

int PAPI_get_eventset_component(int handle)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	if (!set)
		return pl_papi_error(PAPI_ENOEVST);
	return set->settings.has_component ? 0 : pl_papi_error(PAPI_ENOCMP);
}

int PAPI_num_cmp_hwctrs(int component)
{
	return PAPI_get_cmp_opt(PAPI_MAX_HWCTRS, NULL, component);
}

int PAPI_num_hwctrs(void)
{
	return PAPI_num_cmp_hwctrs(0);
}
