#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/fork.h"
#include "channel/writer.h"

static int open_channel(void)
{
	char *at = secure_getenv(PL_CHANNEL_VARIABLE), path[64];
	unsigned long long fields[3];
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (!at || (i && *at++ != ':'))
			return -1;
		fields[i] = strtoull(at, &at, 10);
	}
	snprintf(path, sizeof(path), "/proc/%llu/fd/%llu", fields[0], fields[1]);

	/* A daemon can outlive the collector, whose pid may by now be another program's. */
	if (stat(path, &status) != 0 || status.st_ino != fields[2] || !S_ISREG(status.st_mode) ||
	    status.st_size < (off_t)sizeof(struct pl_channel))
		return -1;
	return open(path, O_RDWR | O_CLOEXEC);
}

static struct pl_channel *map_channel(void)
{
	pl_autoclose int fd = open_channel();

	if (fd < 0)
		return NULL;

	struct pl_channel *channel =
		mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (channel == MAP_FAILED)
		return NULL;
	if (channel->magic != PL_CHANNEL_MAGIC) {
		munmap(channel, sizeof(*channel));
		return NULL;
	}
	madvise(channel, sizeof(*channel), MADV_DONTDUMP);
	return channel;
}

struct pl_channel *pl_channel_attach(void)
{
	static struct pl_channel *channel;
	static bool tried;
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_CHANNEL);

	if (!tried)
		channel = map_channel();
	tried = true;
	return channel;
}
