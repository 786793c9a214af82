#include "channel/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Only the pages that are written take up memory. */
#define CHANNEL_SIZE (1ULL << 40)

void *pl_channel_map(int fd, uint64_t offset, uint64_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTDUMP);
	return memory;
}

int pl_channel_make(void)
{
	struct rlimit limit = { RLIM_INFINITY };
	uint64_t page = (uint64_t)getpagesize();

	/* The limit on the size of files holds for this one too, and passing it raises a signal. */
	getrlimit(RLIMIT_FSIZE, &limit);

	const struct pl_channel_header header = {
		.magic = PL_CHANNEL_MAGIC,
		.size = pl_min(CHANNEL_SIZE, limit.rlim_cur) / page * page,
		.used = page,
	};

	if (!header.size)
		return -EFBIG;

	int fd = memfd_create(PL_CHANNEL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	/* Sealed, so that nobody can shrink it under another's mapping. */
	if (fd >= 0 && fchmod(fd, 0600) == 0 && ftruncate(fd, (off_t)header.size) == 0 &&
	    pwrite(fd, &header, sizeof(header), 0) == sizeof(header) &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		return fd;

	int err = errno ? -errno : -EIO;

	pl_close_at_exit(&fd);
	return err;
}

int pl_channel_open(const char *address, int flags)
{
	char *at = (char *)address, path[64];
	unsigned long long fields[3];
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (!at || (i && *at++ != ':'))
			return -ENOENT;
		fields[i] = strtoull(at, &at, 10);
	}
	snprintf(path, sizeof(path), "/proc/%llu/fd/%llu", fields[0], fields[1]);
	if (stat(path, &status) != 0)
		return -errno;
	/* A daemon can outlive the collector, whose pid may by now be another program's. */
	if (status.st_ino != fields[2] || !S_ISREG(status.st_mode) ||
	    status.st_size < getpagesize())
		return -ENOENT;

	int fd = open(path, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}
