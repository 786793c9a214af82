/* Async-signal-safe. */
#include "channel/door.h"

#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "base/print.h"
#include "base/usage.h"

#define PATIENCE_S 2
#define MOST_ATTEMPTS 100

static socklen_t find_address(unsigned int door, struct sockaddr_un *address)
{
	struct pl_printer printer = { address->sun_path + 1, sizeof(address->sun_path) - 1,
				      .fd = -1 };

	*address = (struct sockaddr_un){ AF_UNIX };
	pl_print_text(&printer, "perfloom-door-");
	pl_print_number(&printer, door / (PL_MOST_DOOR_FILTERS + 1));
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + printer.length);
}

int pl_door_listen(unsigned int door)
{
	struct sockaddr_un address;
	socklen_t size = find_address(door, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		return fd;

	int err = -errno;

	pl_close_at_exit(&fd);
	return err;
}

bool pl_is_door(int fd, unsigned int door)
{
	struct sockaddr_un wanted, own;
	socklen_t size = sizeof(own);

	return getsockname(fd, (struct sockaddr *)&own, &size) == 0 &&
	       size == find_address(door, &wanted) && memcmp(&own, &wanted, size) == 0;
}

static int connect_to(int fd, unsigned int door)
{
	struct sockaddr_un address;
	socklen_t size = find_address(door, &address);

	return TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, size)) ? -errno : 0;
}

static int converse(int fd, struct pl_ids *ids)
{
	union pl_door_control control;
	struct msghdr answer = { .msg_iov = &(struct iovec){ ids, sizeof(*ids) },
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control) };
	pid_t tid = gettid();
	int channel;

	if (send(fd, &tid, sizeof(tid), MSG_NOSIGNAL) < 0)
		return -errno;

	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(fd, &answer, MSG_CMSG_CLOEXEC));

	if (size != sizeof(*ids) || answer.msg_controllen < CMSG_LEN(sizeof(channel)))
		return size < 0 && errno == EAGAIN ? -ETIMEDOUT : -EACCES;
	memcpy(&channel, CMSG_DATA(&control.header), sizeof(channel));
	return channel;
}

static int knock(int fd, unsigned int door, struct pl_ids *ids)
{
	pl_autoclose int listener = pl_door_listen(door);
	char name[PL_COMM_SIZE], knocking[PL_COMM_SIZE];
	struct pl_printer printer = PL_PRINTER(knocking, -1);

	PL_TRY(listener);
	PL_TRY(connect_to(fd, door));
	pl_print_text(&printer, PL_KNOCK);
	pl_print_number(&printer, (uint64_t)listener);
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, knocking);

	int channel = converse(fd, ids);

	prctl(PR_SET_NAME, name);
	return channel;
}

/*
 * In the collector's own network, a door that is shut means that the run is over, and a knock would
 * wait in vain. If that network is unknown, one with no address but the loopback is taken for
 * another.
 */
static bool is_in_other_network(int fd, const struct pl_door *door)
{
	struct ifconf addresses = { 0 };

	if (door->network)
		return pl_own_namespace("net") != door->network;
	return ioctl(fd, SIOCGIFCONF, &addresses) == 0 &&
	       addresses.ifc_len <= (int)sizeof(struct ifreq);
}

int pl_door_ask(const struct pl_door *door, struct pl_ids *ids)
{
	if (!door->number || pl_count_seccomp_filters() > door->number % (PL_MOST_DOOR_FILTERS + 1))
		return -EPERM;

	pl_autoclose int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	const struct timeval patience = { PATIENCE_S };
	int err = -EADDRINUSE;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	/* Another caller may be making the socket just now. */
	for (int attempt = 0; err == -EADDRINUSE && attempt < MOST_ATTEMPTS; attempt++) {
		if (attempt)
			poll(NULL, 0, 1);
		err = connect_to(fd, door->number);
		if (!err)
			return converse(fd, ids);
		if (err == -ECONNREFUSED && is_in_other_network(fd, door))
			err = knock(fd, door->number, ids);
	}
	return err;
}
