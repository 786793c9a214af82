/* PAPI's calls about components. */
#include "papi/components/component.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "papi/core/eventset.h"
#include "papi/core/options.h"

static bool disabled[PL_PAPI_NR_COMPONENTS];

bool pl_papi_disabled(int component)
{
	return READ_ONCE(disabled[component]);
}

/* Before 7.2 there is only the field for a component that is disabled altogether. */
void pl_papi_set_partial(PAPI_component_info_t *info, const char *reason)
{
#if PERFLOOM_PAPI_ABI >= 72
	info->partially_disabled = 1;
	PL_PAPI_COPY(info->partially_disabled_reason, reason);
#else
	PL_PAPI_COPY(info->disabled_reason, reason);
#endif
}

static void describe_sensors(const struct pl_papi_catalog *catalog, PAPI_component_info_t *info)
{
	info->num_native_events = (int)catalog->sensors.count;
	info->num_cntrs = (int)pl_min(catalog->sensors.count, PERFLOOM_MAX_EVENTS);
	info->num_mpx_cntrs = info->num_cntrs;
	info->default_domain = info->available_domains = PAPI_DOM_ALL;
	info->default_granularity = info->available_granularities = PAPI_GRN_SYS;
	if (catalog->reason[0])
		pl_papi_set_partial(info, catalog->reason);
}

static void describe(int index, PAPI_component_info_t *info)
{
	const struct pl_papi_component *component = pl_papi_component(index);
	const struct pl_papi_catalog *catalog;
	struct utsname machine = { 0 };

	*info = (PAPI_component_info_t){ .disabled = pl_papi_catalog(index, &catalog) };
	if (info->disabled)
		PL_PAPI_COPY(info->disabled_reason, catalog->reason);
	else if (index == PL_PAPI_CPU)
		pl_papi_describe_cpu(info);
	else
		describe_sensors(catalog, info);
	info->CmpIdx = index;
	info->initialized = 1;
	PL_PAPI_COPY(info->name, component->name);
	PL_PAPI_COPY(info->short_name, index == PL_PAPI_CPU ? "perf" : component->name);
	PL_PAPI_COPY(info->description, component->description);
	PL_PAPI_COPY(info->version, perfloom_version());
	uname(&machine);
	snprintf(info->kernel_version, sizeof(info->kernel_version), "%.63s", machine.release);
}

/* Brings the CPU's defaults up to date. It writes only changes, as other threads may be reading. */
static PAPI_component_info_t *with_defaults(PAPI_component_info_t *info)
{
	int domain = READ_ONCE(pl_papi_defaults.domain);
	int granularity = READ_ONCE(pl_papi_defaults.granularity);

	if (info->CmpIdx != PL_PAPI_CPU)
		return info;
	if (READ_ONCE(info->default_domain) != domain)
		PUBLISH(info->default_domain, domain);
	if (READ_ONCE(info->default_granularity) != granularity)
		PUBLISH(info->default_granularity, granularity);
	return info;
}

const PAPI_component_info_t *PAPI_get_component_info(int component)
{
	/* A component can be turned off after it has been described. */
	static PAPI_component_info_t *all[PL_PAPI_NR_COMPONENTS][2];

	if (!pl_papi_component(component))
		return NULL;

	PAPI_component_info_t **described = &all[component][pl_papi_disabled(component)];
	PAPI_component_info_t *info = __atomic_load_n(described, __ATOMIC_ACQUIRE), *none = NULL;

	if (info)
		return with_defaults(info);
	/* describe() takes locks itself, so it runs under none. If threads race, the first wins. */
	info = malloc(sizeof(*info));
	if (!info)
		return NULL;
	describe(component, info);
	with_defaults(info);

	PL_GUARD(PL_LOCK_PAPI);

	if (__atomic_compare_exchange_n(described, &none, info, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return info;
	free(info);
	return none;
}

int PAPI_num_components(void)
{
	return PL_PAPI_NR_COMPONENTS;
}

int PAPI_get_component_index(const char *name)
{
	for (int i = 0; name && i < PL_PAPI_NR_COMPONENTS; i++)
		if (strcmp(name, pl_papi_component(i)->name) == 0)
			return i;
	return PAPI_ENOCMP;
}

int PAPI_disable_component(int component)
{
	if (pl_papi_ready())
		return PAPI_ENOINIT;
	if (!pl_papi_component(component))
		return PAPI_ENOCMP;
	PUBLISH(disabled[component], true);
	return PAPI_OK;
}

int PAPI_disable_component_by_name(const char *name)
{
	return PAPI_disable_component(PAPI_get_component_index(name));
}

int PAPI_assign_eventset_component(int handle, int component)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !pl_papi_component(component))
		return pl_papi_error(set ? PAPI_ENOCMP : PAPI_ENOEVST);
	if (set->settings.has_component)
		return pl_papi_error(PAPI_EINVAL);
	pl_papi_bind(set, component);
	return PAPI_OK;
}

int PAPI_get_eventset_component(int handle)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	if (!set)
		return pl_papi_error(PAPI_ENOEVST);
	return set->settings.has_component ? set->settings.component : pl_papi_error(PAPI_ENOCMP);
}

int PAPI_num_cmp_hwctrs(int component)
{
	return PAPI_get_cmp_opt(PAPI_MAX_HWCTRS, NULL, component);
}

int PAPI_num_hwctrs(void)
{
	return PAPI_num_cmp_hwctrs(0);
}
