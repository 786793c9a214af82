#include "base/scratch.h"

#include <sys/statvfs.h>

#include "base/util.h"

/* With this much room a folder will do, and an earlier candidate wins over a roomier one. */
#define PLENTY (4ULL << 30)

static const char *offered;

void pl_scratch_offer(const char *folder)
{
	offered = folder;
}

const char *pl_scratch_folder(void)
{
	const char *candidates[] = { getenv("SQLITE_TMPDIR"), getenv("TMPDIR"), "/var/tmp", "/tmp",
				     offered },
		   *best = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < ARRAY_SIZE(candidates) && most < PLENTY; i++) {
		struct statvfs disk;

		if (candidates[i] && access(candidates[i], W_OK | X_OK) == 0 &&
		    statvfs(candidates[i], &disk) == 0 && disk.f_bavail * disk.f_frsize > most) {
			most = disk.f_bavail * disk.f_frsize;
			best = candidates[i];
		}
	}
	return best;
}
