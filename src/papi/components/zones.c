#include "papi/components/zones.h"

#include <dirent.h>
#include <stdio.h>

#include "base/file.h"

#define ROOT "/sys/class/powercap"

struct pl_zones pl_zones;

/* Parses the numbers of a name such as "intel-rapl:0:1". Gives how many there are, up to 2. */
static int parse_numbers(const char *name, const char *start, const char *between, int numbers[2])
{
	int count = 0;

	numbers[0] = numbers[1] = -1;
	for (const char *before = start; count < 2 && pl_starts_with(name, before);
	     before = between) {
		const char *digits = name + strlen(before);
		size_t length = strspn(digits, "0123456789");

		if (!length || length > 4)
			return 0;
		numbers[count++] = (int)strtol(digits, NULL, 10);
		name = digits + length;
	}
	return *name ? 0 : count;
}

/*
 * The folders are "intel-rapl:N" and "intel-rapl:N:SUBZONE", on AMD too. N need not be the number
 * of the package, which is in the name of the zone at the top. False for any other folder.
 */
static bool identify(const char *entry, struct pl_zone *zone)
{
	char path[PL_ZONE_PATH_SIZE], top[sizeof(zone->name)];
	int folder[2], place[2];

	if (!parse_numbers(entry, "intel-rapl:", ":", folder))
		return false;
	snprintf(path, sizeof(path), ROOT "/intel-rapl:%d/name", folder[0]);
	pl_read_text(path, top, sizeof(top));
	if (!parse_numbers(top, "package-", "-die-", place) && strcmp(top, "psys") != 0)
		return false;
	*zone = (struct pl_zone){ .package = place[0], .die = place[1], .subzone = folder[1] };
	snprintf(zone->folder, sizeof(zone->folder), ROOT "/%.32s/", entry);
	return pl_read_text(pl_zone_path(zone, "name", path), zone->name, sizeof(zone->name)) > 0;
}

static int compare_zones(const void *first, const void *second)
{
	const struct pl_zone *a = first, *b = second;

	return (a->package - b->package) ?: (a->die - b->die) ?: (a->subzone - b->subzone);
}

static int list_zones(void)
{
	PL_VEC(struct pl_zone) found = { 0 };
	DIR *root = opendir(ROOT);
	int err = 0;

	if (!root)
		return -errno;
	for (struct dirent *entry; !err && (entry = readdir(root));) {
		struct pl_zone zone;

		if (identify(entry->d_name, &zone))
			err = pl_vec_push(&found, zone);
	}
	closedir(root);
	if (err)
		pl_vec_free(&found);
	pl_vec_sort(&found, compare_zones);
	pl_zones = (struct pl_zones){ found.items, found.count };
	return err;
}

static int read_or_explain(const struct pl_zone *zone, const char *file, long long least,
			   long long *value, char *reason)
{
	int err = pl_zone_read(zone, file, value);

	if (!err && *value >= least)
		return PAPI_OK;
	snprintf(reason, PAPI_HUGE_STR_LEN, "Cannot read %s%s: %s%s", zone->folder, file,
		 !err || errno == EBADMSG ? "it holds no valid number" : strerror(errno),
		 err == PAPI_EPERM ? ". Since Linux 5.10 only root may read energy, unless an "
				     "administrator changes the mode of that file" :
				     "");
	return err ?: PAPI_ESYS;
}

static int try_counter(struct pl_zone *zone, char *reason)
{
	long long range, energy;

	PL_TRY(read_or_explain(zone, "energy_uj", 0, &energy, reason));
	PL_TRY(read_or_explain(zone, "max_energy_range_uj", 1, &range, reason));
	zone->range = (uint64_t)range;
	return PAPI_OK;
}

static int find(char *reason)
{
	int err = list_zones();
	bool any = false;

	if (err && err != -ENOENT) {
		snprintf(reason, PAPI_HUGE_STR_LEN, "Cannot list " ROOT ": %s", strerror(-err));
		return PAPI_ESYS;
	}
	snprintf(reason, PAPI_HUGE_STR_LEN, "%s",
		 pl_zones.count ? "" :
				  "There is no RAPL zone in " ROOT ". That takes an Intel or AMD "
				  "CPU and the kernel's intel_rapl_msr driver, and virtual "
				  "machines have none");
	err = PAPI_ENOSUPP;
	/* Backwards, so that the reason is that of the first zone which fails. */
	for (size_t i = pl_zones.count; i--;) {
		err = try_counter(&pl_zones.items[i], reason);
		any |= !err;
	}
	return any ? PAPI_OK : err;
}

int pl_zones_find(char reason[PAPI_HUGE_STR_LEN])
{
	static char kept_reason[PAPI_HUGE_STR_LEN];
	static bool done;
	static int verdict;

	if (!done)
		verdict = find(kept_reason);
	done = true;
	memcpy(reason, kept_reason, sizeof(kept_reason));
	return verdict;
}
