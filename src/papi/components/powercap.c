/* The powercap component: an event for each file of each zone, under PAPI's name for it. */
#include <fcntl.h>
#include <stdio.h>

#include "papi/components/zones.h"

static int read_file(const struct pl_papi_sensor *sensor, long long *value)
{
	return pl_zone_read(sensor->device, sensor->file, value);
}

static int read_energy(const struct pl_papi_sensor *sensor, long long *value)
{
	return pl_zone_energy(sensor->device, value);
}

/* As in PAPI, the name is the event's description, and its value means nothing. */
static int read_name(const struct pl_papi_sensor *sensor, long long *value)
{
	*value = 0;
	return PAPI_OK;
}

/* A program writes a whole set in order to change one limit, so the others are left alone. */
static int write_limit(const struct pl_papi_sensor *sensor, long long value)
{
	char path[PL_ZONE_PATH_SIZE];
	long long present;

	if (value < 0)
		return PAPI_EINVAL;
	PL_TRY(read_file(sensor, &present));
	if (value == present)
		return PAPI_OK;

	pl_autoclose int fd = open(pl_zone_path(sensor->device, sensor->file, path),
				   O_WRONLY | O_TRUNC | O_CLOEXEC);

	return fd < 0 || dprintf(fd, "%lld\n", value) < 0 ? pl_zone_failure() : PAPI_OK;
}

static const struct pl_papi_sensor models[] = {
	{ "ENERGY_UJ", "Energy used, in microjoules", .cumulative = true, .read = read_energy },
	{ "MAX_ENERGY_RANGE_UJ", "Microjoules at which the kernel's counter wraps",
	  .file = "max_energy_range_uj" },
	{ "MAX_POWER_A_UW", "Highest long-term limit, in microwatts",
	  .file = "constraint_0_max_power_uw" },
	{ "POWER_LIMIT_A_UW", "Long-term limit, in microwatts", .write = write_limit,
	  .file = "constraint_0_power_limit_uw" },
	{ "TIME_WINDOW_A_US", "Window of the long-term limit, in microseconds",
	  .file = "constraint_0_time_window_us" },
	{ "MAX_POWER_B_UW", "Highest short-term limit, in microwatts",
	  .file = "constraint_1_max_power_uw" },
	{ "POWER_LIMIT_B_UW", "Short-term limit, in microwatts", .write = write_limit,
	  .file = "constraint_1_power_limit_uw" },
	{ "TIME_WINDOW_B", "Window of the short-term limit, in microseconds",
	  .file = "constraint_1_time_window_us" },
	{ "ENABLED", "1 if the limits are in force", .file = "enabled" },
	{ "NAME", .read = read_name },
};

static int add_zone(struct pl_papi_catalog *catalog, struct pl_zone *zone, int number)
{
	char subzone[24] = "";

	if (zone->subzone >= 0)
		snprintf(subzone, sizeof(subzone), "_SUBZONE%d", zone->subzone);
	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		struct pl_papi_sensor sensor = models[i];
		long long value;

		sensor.units = "";
		sensor.data_type = PAPI_DATATYPE_UINT64;
		sensor.device = zone;
		sensor.read = sensor.read ?: read_file;
		if (sensor.cumulative ? !zone->range : sensor.read(&sensor, &value) != PAPI_OK)
			continue;
		snprintf(sensor.name, sizeof(sensor.name), "powercap:::%.32s:ZONE%d%s",
			 models[i].name, number, subzone);
		snprintf(sensor.description, sizeof(sensor.description), "%s%s%.64s", zone->name,
			 sensor.read == read_name ? "" : ": ", models[i].description);
		if (pl_vec_push(&catalog->sensors, sensor) != 0)
			return PAPI_ENOMEM;
	}
	return PAPI_OK;
}

/* A zone has the number of its package. Where a package has several dies, they are numbered on. */
static int list(struct pl_papi_catalog *catalog)
{
	int number = -1;

	PL_TRY(pl_zones_find(catalog->reason));
	pl_vec_for_each(zone, &pl_zones) {
		if (zone->package < 0)
			continue;
		if (zone->subzone < 0)
			number = zone->package > number ? zone->package : number + 1;
		PL_TRY(add_zone(catalog, zone, number));
	}
	return PAPI_OK;
}

const struct pl_papi_component pl_papi_powercap = {
	"powercap", "The energy and power limits of the kernel's powercap zones", list,
	pl_zones_watch
};
