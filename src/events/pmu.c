/* Finds PMUs and their families in sysfs. */
#include "events/pmu.h"

#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/cpu_list.h"
#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"

#define PATH_SIZE 512

const char *pl_pmu_folder = "/sys/bus/event_source/devices";

ssize_t pl_pmu_read(const char *pmu, char *text, size_t size, const char *format, ...)
{
	char path[PATH_SIZE];
	size_t length = (size_t)snprintf(path, sizeof(path), "%s/%s/", pl_pmu_folder, pmu);
	va_list arguments;

	if (length >= sizeof(path))
		return -ENAMETOOLONG;
	va_start(arguments, format);
	vsnprintf(path + length, sizeof(path) - length, format, arguments);
	va_end(arguments);
	return pl_read_text(path, text, size);
}

bool pl_pmu_number(const char *pmu, const char *file, long *value)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s/%s", pl_pmu_folder, pmu, file);
	return pl_read_number(path, value);
}

static int list_folder(const char *path, pl_strings *names)
{
	return pl_list_folder(path, names) == -ENOMEM ? pl_fail_memory() : 0;
}

int pl_pmu_files(const char *pmu, const char *folder, pl_strings *names)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s/%s", pl_pmu_folder, pmu, folder);
	return list_folder(path, names);
}

bool pl_pmu_is_core(const char *pmu)
{
	long number;

	return pl_pmu_number(pmu, "cpus", &number) ||
	       (pl_pmu_number(pmu, "type", &number) && number == PERF_TYPE_RAW);
}

bool pl_pmu_is_of_cpus(const char *pmu)
{
	long cpu;

	return pl_pmu_number(pmu, "cpumask", &cpu) && !pl_pmu_is_core(pmu);
}

/* Gives the length of the family's name, which is all of the PMU's if that is in no family. */
static size_t family_length(const char *pmu)
{
	const char *mark = strrchr(pmu, '_');

	if (mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")] && pl_pmu_is_of_cpus(pmu))
		return (size_t)(mark - pmu);
	return strlen(pmu);
}

int pl_pmu_find(const char *name, pl_strings *pmus)
{
	pl_cleanup(pl_strings_free) pl_strings all = { 0 };
	size_t length = strlen(name);
	long type;

	if (pl_pmu_number(name, "type", &type))
		return pl_strings_add(pmus, strdup(name));
	PL_TRY(list_folder(pl_pmu_folder, &all));
	pl_vec_for_each(pmu, &all)
		if (strncasecmp(*pmu, name, length) == 0 &&
		    (!(*pmu)[length] || family_length(*pmu) == length))
			PL_TRY(pl_strings_add(pmus, strdup(*pmu)));
	return 0;
}

static bool is_listed(const pl_strings *names, const char *name)
{
	pl_vec_for_each(listed, names)
		if (strcmp(*listed, name) == 0)
			return true;
	return false;
}

int pl_pmu_families(pl_strings *names)
{
	pl_cleanup(pl_strings_free) pl_strings all = { 0 };

	PL_TRY(list_folder(pl_pmu_folder, &all));
	pl_vec_for_each(pmu, &all) {
		(*pmu)[family_length(*pmu)] = '\0';
		if (!is_listed(names, *pmu))
			PL_TRY(pl_strings_add(names, strdup(*pmu)));
	}
	return 0;
}

static int list_events_of(const char *family, pl_strings *names)
{
	pl_cleanup(pl_strings_free) pl_strings pmus = { 0 };
	pl_cleanup(pl_strings_free) pl_strings aliases = { 0 };

	PL_TRY(pl_pmu_find(family, &pmus));
	if (pmus.count)
		PL_TRY(pl_pmu_files(pmus.items[0], "events", &aliases));
	pl_vec_for_each(alias, &aliases) {
		char name[PL_MAX_EVENT_NAME];

		/* Files such as "NAME.scale" describe another. */
		snprintf(name, sizeof(name), "%s/%s/", family, *alias);
		if (!strchr(*alias, '.'))
			PL_TRY(pl_strings_add(names, strdup(name)));
	}
	return 0;
}

int pl_pmu_list_events(pl_strings *names)
{
	pl_cleanup(pl_strings_free) pl_strings families = { 0 };

	PL_TRY(pl_pmu_families(&families));
	pl_vec_for_each(family, &families)
		PL_TRY(list_events_of(*family, names));
	return 0;
}

/* A PMU's "cpumask" has one CPU for each socket or other unit that it counts. */
static int add_places(const char *pmu, pl_place_list *places)
{
	pl_autovec pl_cpu_list cpus = { 0 };
	char path[PATH_SIZE];
	long type;

	snprintf(path, sizeof(path), "%s/%s/cpumask", pl_pmu_folder, pmu);

	int err = pl_pmu_number(pmu, "type", &type) ? pl_cpu_list_read(path, &cpus) : -ENOENT;

	if (err)
		return pl_fail(-err, "cannot read the type and CPUs of the PMU '%s': %s", pmu,
			       strerror(-err));
	pl_vec_for_each(cpu, &cpus)
		PL_TRY(pl_vec_push(places, (struct pl_place){ (uint32_t)type, *cpu }));
	return 0;
}

int pl_counter_places(const struct pl_counter *counter, pl_place_list *places)
{
	pl_cleanup(pl_strings_free) pl_strings pmus = { 0 };
	size_t before = places->count;

	PL_TRY(pl_pmu_find(counter->pmu, &pmus));
	pl_vec_for_each(pmu, &pmus)
		PL_TRY(add_places(*pmu, places));
	return places->count > before ? 0 :
					pl_fail(ENOENT, "the PMU '%s' has no CPU", counter->pmu);
}
