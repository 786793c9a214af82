/* The rapl component: PAPI's events for the CPU's energy registers, as the kernel shows them. */
#include <stdio.h>

#include "papi/components/zones.h"

/* The highest value of a register. A zone's range is this many of the register's steps. */
#define LARGEST_COUNT UINT32_MAX

static const struct domain {
	const char *zone; /* How the name of its zone starts. */
	const char *event;
	const char *what;
} domains[] = {
	{ "package", "PACKAGE", "the whole" }, { "uncore", "PP1", "the graphics" },
	{ "dram", "DRAM", "the memory" },      { "psys", "PSYS", "the platform" },
	{ "core", "PP0", "the cores" },
};

/* A package with several dies has a zone of each kind for each. */
static bool are_twins(const struct pl_zone *a, const struct pl_zone *b)
{
	return a->package == b->package && (a->subzone < 0) == (b->subzone < 0) &&
	       (a->subzone < 0 || strcmp(a->name, b->name) == 0);
}

/* Adds up a file of the sensor's zone and its twins, or without one their energy. */
static int add_up(const struct pl_papi_sensor *sensor, long long *sum)
{
	*sum = 0;
	pl_vec_for_each(zone, &pl_zones) {
		long long value;

		if (!are_twins(zone, sensor->device))
			continue;
		PL_TRY(sensor->file ? pl_zone_read(zone, sensor->file, &value) :
				      pl_zone_energy(zone, &value));
		*sum += value;
	}
	return PAPI_OK;
}

/* The product may wrap after years, which the differences that sets give do not show. */
static int read_nanojoules(const struct pl_papi_sensor *sensor, long long *value)
{
	PL_TRY(add_up(sensor, value));

	uint64_t nanojoules = (uint64_t)*value * 1000;

	*value = (long long)nanojoules;
	return PAPI_OK;
}

/* The kernel has rounded steps of many microjoules down, so rounding gives them back. */
static int read_steps(const struct pl_papi_sensor *sensor, long long *value)
{
	const struct pl_zone *zone = sensor->device;

	PL_TRY(add_up(sensor, value));

	uint64_t half_steps = pl_mul_div((uint64_t)*value, 2ULL * LARGEST_COUNT, zone->range);
	uint64_t steps = (half_steps + 1) / 2;

	*value = (long long)steps;
	return PAPI_OK;
}

static int read_watts(const struct pl_papi_sensor *sensor, long long *value)
{
	PL_TRY(add_up(sensor, value));

	double watts = (double)*value / 1e6;

	memcpy(value, &watts, sizeof(watts));
	return PAPI_OK;
}

/* Whether the zone is the first of its twins, and the counters of all of them can be read. */
static bool stands_for_package(const struct pl_zone *zone)
{
	pl_vec_for_each(other, &pl_zones)
		if (are_twins(other, zone) && (other < zone || !other->range))
			return false;
	return true;
}

/* Adds `sensor`, with its package after its name and description, for each that has the domain. */
static int add_for_packages(struct pl_papi_catalog *catalog, const struct domain *domain,
			    const struct pl_papi_sensor *model)
{
	pl_vec_for_each(zone, &pl_zones) {
		struct pl_papi_sensor sensor = *model;
		int package = zone->package < 0 ? 0 : zone->package;
		long long value;

		sensor.device = zone;
		if (!pl_starts_with(zone->name, domain->zone) || !stands_for_package(zone) ||
		    (sensor.file && (add_up(&sensor, &value) != PAPI_OK || !value)))
			continue;
		snprintf(sensor.name, sizeof(sensor.name), "rapl:::%.64s:PACKAGE%d", model->name,
			 package);
		snprintf(sensor.description, sizeof(sensor.description), "%.96s of package %d",
			 model->description, package);
		if (pl_vec_push(&catalog->sensors, sensor) != 0)
			return PAPI_ENOMEM;
	}
	return PAPI_OK;
}

static int add_energy(struct pl_papi_catalog *catalog, bool in_steps)
{
	struct pl_papi_sensor model = { .units = in_steps ? "" : "nJ",
					.data_type = PAPI_DATATYPE_UINT64,
					.cumulative = true,
					.read = in_steps ? read_steps : read_nanojoules };

	for (size_t i = 0; i < ARRAY_SIZE(domains); i++) {
		snprintf(model.name, sizeof(model.name), "%s_ENERGY%s", domains[i].event,
			 in_steps ? "_CNT" : "");
		snprintf(model.description, sizeof(model.description), "Energy%s used by %s",
			 in_steps ? ", in steps of the register," : "", domains[i].what);
		PL_TRY(add_for_packages(catalog, &domains[i], &model));
	}
	return PAPI_OK;
}

static int list(struct pl_papi_catalog *catalog)
{
	static const struct pl_papi_sensor ratings[] = {
		{ "THERMAL_SPEC", "Thermal design power", "W", PAPI_DATATYPE_FP64,
		  .read = read_watts, .file = "constraint_0_max_power_uw" },
		{ "MAXIMUM_POWER", "Highest rated power", "W", PAPI_DATATYPE_FP64,
		  .read = read_watts, .file = "constraint_1_max_power_uw" },
	};

	PL_TRY(pl_zones_find(catalog->reason));
	PL_TRY(add_energy(catalog, true));
	for (size_t i = 0; i < ARRAY_SIZE(ratings); i++)
		PL_TRY(add_for_packages(catalog, &domains[0], &ratings[i]));
	return add_energy(catalog, false);
}

const struct pl_papi_component pl_papi_rapl = {
	"rapl", "The energy of each package, its cores and its memory", list, pl_zones_watch
};
