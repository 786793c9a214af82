/* The list of components, and the names and codes of their sensors. */
#include "base/fork.h"
#include "papi/components/component.h"

#define SEPARATOR ":::"

static const struct pl_papi_component cpu = {
	PL_PAPI_CPU_NAME, "perfloom's counters: perf_event, and the kernel's usage figures"
};

static const struct pl_papi_component *const components[PL_PAPI_NR_COMPONENTS] = {
	&cpu, &pl_papi_rapl, &pl_papi_powercap
};

const struct pl_papi_component *pl_papi_component(int component)
{
	return component >= 0 && component < PL_PAPI_NR_COMPONENTS ? components[component] : NULL;
}

int pl_papi_catalog(int component, const struct pl_papi_catalog **catalog)
{
	static const struct pl_papi_catalog turned_off = {
		.reason = "Disabled by PAPI_disable_component()"
	};
	static struct {
		bool listed;
		int verdict;
		struct pl_papi_catalog catalog;
	} all[PL_PAPI_NR_COMPONENTS];
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_PAPI);

	*catalog = &turned_off;
	if (pl_papi_disabled(component))
		return PAPI_ECMP_DISABLED;
	if (!all[component].listed && component != PL_PAPI_CPU)
		all[component].verdict = components[component]->list(&all[component].catalog);
	if (all[component].verdict)
		pl_vec_free(&all[component].catalog.sensors);
	all[component].listed = true;
	*catalog = &all[component].catalog;
	return all[component].verdict;
}

const struct pl_papi_sensor *pl_papi_sensor(int code)
{
	int component = pl_papi_component_of(code);
	size_t index = (size_t)code & ((1 << PL_PAPI_INDEX_BITS) - 1);
	const struct pl_papi_catalog *catalog;

	if (component == PL_PAPI_CPU || !pl_papi_component(component))
		return NULL;
	pl_papi_catalog(component, &catalog);
	return index < catalog->sensors.count ? &catalog->sensors.items[index] : NULL;
}

int pl_papi_component_in(const char *name)
{
	for (int i = 0; i < PL_PAPI_NR_COMPONENTS; i++) {
		size_t length = strlen(components[i]->name);

		if (strncasecmp(name, components[i]->name, length) == 0 &&
		    pl_starts_with(name + length, SEPARATOR))
			return i;
	}
	return -1;
}

int pl_papi_find_sensor(const char *name, int *code)
{
	bool is_bare = pl_papi_component_in(name) < 0;

	/* Every sensor's name has a colon, before its package or zone. */
	for (int i = PL_PAPI_CPU + 1; strchr(name, ':') && i < PL_PAPI_NR_COMPONENTS; i++) {
		size_t skip = is_bare ? strlen(components[i]->name) + strlen(SEPARATOR) : 0;
		const struct pl_papi_catalog *catalog;

		pl_papi_catalog(i, &catalog);
		for (size_t at = 0; at < catalog->sensors.count; at++) {
			if (strcasecmp(catalog->sensors.items[at].name + skip, name) == 0) {
				*code = pl_papi_sensor_code(i, at);
				return PAPI_OK;
			}
		}
	}
	return PAPI_ENOEVNT;
}
