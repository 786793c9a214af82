#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/fork.h"
#include "channel/file.h"
#include "channel/writer.h"

/* A copy, since the program may clear its environment. */
static char address[PL_ADDRESS_SIZE];

int pl_channel_reopen(void)
{
	return pl_channel_open(address, O_RDWR);
}

struct pl_queue pl_channel_map_queue(struct pl_queue_place place)
{
	pl_autoclose int fd = place.offset && place.nr_slots ? pl_channel_reopen() : -1;

	return (struct pl_queue){ fd < 0 ? NULL :
					   pl_channel_map(fd, place.offset, pl_queue_size(place),
							  PROT_READ | PROT_WRITE),
				  place };
}

static struct pl_channel_header *map_channel(void)
{
	const char *value = secure_getenv(PL_CHANNEL_VARIABLE);

	snprintf(address, sizeof(address), "%s", value ? value : "");

	pl_autoclose int fd = pl_channel_reopen();
	struct pl_channel_header *channel =
		fd < 0 ? NULL : pl_channel_map(fd, 0, sizeof(*channel), PROT_READ | PROT_WRITE);

	if (!channel || channel->magic == PL_CHANNEL_MAGIC)
		return channel;
	munmap(channel, sizeof(*channel));
	return NULL;
}

struct pl_channel_header *pl_channel_attach(void)
{
	static struct pl_channel_header *channel;
	static bool tried;
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_CHANNEL);

	if (!tried)
		channel = map_channel();
	tried = true;
	return channel;
}

/* At once, since the program may go on to change its user, or to close its view of /proc. */
__attribute__((constructor(102))) static void attach_early(void)
{
	if (getenv(PL_CHANNEL_VARIABLE))
		pl_channel_attach();
}
