/*
 * Reads the files of a zone. Each read opens its file anew, which costs microseconds beside a
 * counter that moves once in a millisecond, and leaves the program its descriptors.
 * Async-signal-safe.
 */
#include "base/file.h"
#include "papi/components/zones.h"

const char *pl_zone_path(const struct pl_zone *zone, const char *file, char path[PL_ZONE_PATH_SIZE])
{
	size_t length = strlen(zone->folder);

	memcpy(path, zone->folder, length);
	memcpy(path + length, file, strlen(file) + 1);
	return path;
}

int pl_zone_read(const struct pl_zone *zone, const char *file, long long *value)
{
	char path[PL_ZONE_PATH_SIZE], text[32], *end;
	ssize_t length = pl_read_text(pl_zone_path(zone, file, path), text, sizeof(text));

	*value = (long long)strtoull(text, &end, 10);
	if (length > 0 && end != text && *value >= 0)
		return PAPI_OK;
	errno = length < 0 ? (int)-length : EBADMSG;
	return pl_zone_failure();
}

/*
 * The total leaves the same remainder as the counter, so the two give the step between them. The
 * counter is read after the total, and again if another thread has moved that, so it is never
 * older.
 */
int pl_zone_energy(struct pl_zone *zone, long long *microjoules)
{
	uint64_t before = __atomic_load_n(&zone->total, __ATOMIC_ACQUIRE), after;

	do {
		long long counter;

		PL_TRY(pl_zone_read(zone, "energy_uj", &counter));
		after = before +
			((uint64_t)counter + zone->range - before % zone->range) % zone->range;
	} while (!__atomic_compare_exchange_n(&zone->total, &before, after, false, __ATOMIC_ACQ_REL,
					      __ATOMIC_ACQUIRE));
	*microjoules = (long long)after;
	return PAPI_OK;
}
