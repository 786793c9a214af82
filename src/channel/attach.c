#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/exact.h"
#include "base/fork.h"
#include "channel/file.h"
#include "channel/identity.h"
#include "channel/writer.h"

/* A copy, since the program may clear its environment. */
static char address[PL_ADDRESS_SIZE];

void *pl_channel_map_part(struct pl_channel_header *channel, uint64_t offset, uint64_t size)
{
	char *memory = mremap(channel, 0, offset + size, MREMAP_MAYMOVE);

	if (memory != MAP_FAILED) {
		munmap(memory, offset);
		return memory + offset;
	}

	pl_autoclose int fd = pl_channel_open(address, O_RDWR);

	return fd < 0 ? NULL : pl_channel_map(fd, offset, size, PROT_READ | PROT_WRITE);
}

struct pl_queue pl_channel_map_queue(struct pl_channel_header *channel, struct pl_queue_place place)
{
	bool exists = place.offset && place.nr_slots;

	return (struct pl_queue){
		exists ? pl_channel_map_part(channel, place.offset, pl_queue_size(place)) : NULL,
		place
	};
}

static struct pl_door find_door(void)
{
	unsigned long long number = 0, network = 0;

	if (*address) {
		sscanf(address, "%*u:%*u:%*u:%llu:%llu", &number, &network);
	} else if (!getauxval(AT_SECURE)) {
		long slack_ns = prctl(PR_GET_TIMERSLACK);

		number = pl_slack_can_hold_door(slack_ns) ? slack_ns - PL_DEFAULT_SLACK_NS : 0;
	}
	return (struct pl_door){ (unsigned int)number, network };
}

/* Any user may listen at a door that our collector has left. */
static int open_by_door(const struct pl_door *door)
{
	struct stat status;
	struct pl_ids ids;
	int fd = pl_door_ask(door, &ids);

	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
		       status.st_size >= getpagesize()))
		return fd;
	close(fd);
	return -EACCES;
}

static struct pl_channel_header *map_channel(void)
{
	snprintf(address, sizeof(address), "%s", secure_getenv(PL_CHANNEL_VARIABLE) ?: "");

	struct pl_door door = find_door();
	int by_path = pl_channel_open(address, O_RDWR);
	pl_autoclose int fd = by_path >= 0 ? by_path : open_by_door(&door);
	struct pl_channel_header *channel =
		fd < 0 ? NULL : pl_channel_map(fd, 0, sizeof(*channel), PROT_READ | PROT_WRITE);

	if (channel && channel->magic != PL_CHANNEL_MAGIC) {
		munmap(channel, sizeof(*channel));
		return NULL;
	}
	if (channel)
		pl_route = (struct pl_route){ door, channel->pid_namespace };
	return channel;
}

struct pl_channel_header *pl_channel_attach(void)
{
	static struct pl_channel_header *channel;
	static bool tried;

	if (likely(__atomic_load_n(&tried, __ATOMIC_ACQUIRE)))
		return channel;

	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_CHANNEL);

	if (!tried)
		channel = map_channel();
	PUBLISH(tried, true);
	return channel;
}

/* At once, since the program may go on to change its user, or to close its view of /proc. */
__attribute__((constructor(102))) static void attach_early(void)
{
	PL_UNCOUNTED;

	if (getenv(PL_CHANNEL_VARIABLE))
		pl_channel_attach();
}
