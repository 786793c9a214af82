/* The collector's side of the door; see channel/door.h. It is a feed that brings no data itself. */
#include "channel/door.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "collect/feeds/feed.h"
#include "inspect/process.h"

#define MOST_GENERATIONS 256

struct door_feed {
	struct pl_feed feed;
	PL_VEC(int) listeners; /* one for each network namespace */
	PL_VEC(struct caller {
		int fd;
		pid_t pid;
	})
	callers;
	bool has_missed_knock;
};

static struct door_feed *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct door_feed, feed);
}

static void wake_for(const struct pl_run *run, int fd)
{
	epoll_ctl(run->rings.epoll_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

static int add_listener(struct door_feed *self, int fd)
{
	if (pl_vec_push(&self->listeners, fd) != 0) {
		close(fd);
		return -ENOMEM;
	}
	wake_for(self->feed.run, fd);
	return 0;
}

static int prepare(struct pl_feed *feed)
{
	struct pl_run *run = feed->run;
	struct pl_channel_header *header = run->channel.header;
	size_t length = strlen(run->channel_address);
	unsigned int door = 0;
	int fd = -EADDRINUSE;

	if (!header)
		return 0;
	header->pid_namespace = pl_own_namespace("pid");
	header->sandbox.own_filters = header->sandbox.known_filters = pl_count_seccomp_filters();
	for (unsigned int slot = 1; fd == -EADDRINUSE && slot < PL_NR_DOOR_SLOTS; slot++) {
		door = pl_door_number(slot, header->sandbox.own_filters);
		fd = pl_door_listen(door);
	}
	if (fd < 0)
		return 0;
	run->door = door;
	snprintf(run->channel_address + length, PL_ADDRESS_SIZE - length, ":%u:%" PRIu64, door,
		 pl_own_namespace("net"));
	return add_listener(self_of(feed), fd);
}

static int answer_knock(struct door_feed *self, struct pl_knock knock)
{
	pl_autoclose int process = (int)syscall(SYS_pidfd_open, knock.pid, 0);
	int fd = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, knock.fd, 0);

	if (fd < 0 && errno != ESRCH && errno != EBADF && !self->has_missed_knock) {
		self->has_missed_knock = true;
		pl_run_loss(
			self->feed.run, "door", PERFLOOM_UNKNOWN,
			"Process %d has a network namespace of its own, and perfloom cannot reach into it (pidfd_getfd: %s). What it and its children have to report is missing.",
			knock.pid, strerror(errno));
	}
	/* The caller may have given up, and used the number for something else. */
	if (fd >= 0 && pl_is_door(fd, self->feed.run->door))
		return add_listener(self, fd);
	pl_close_at_exit(&fd);
	return 0;
}

/* The tree may not know of a new process yet, and an orphan has no ancestor in the job. */
static bool is_of_job(const struct pl_run *run, pid_t pid)
{
	struct pl_task_status status;

	for (int i = 0; i < MOST_GENERATIONS && pl_proc_process(pid, &status) == 0; i++) {
		const struct pl_process *known = pl_tree_process(&run->tree, pid);

		if (known && !known->end_ns)
			return true;
		pid = status.ppid;
	}
	return false;
}

static int let_in(struct door_feed *self, int listener)
{
	/* accept() makes a socket even if nobody is there, and this runs in every round. */
	if (poll(&(struct pollfd){ listener, POLLIN }, 1, 0) == 0)
		return 0;
	for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
		socklen_t size = sizeof(struct ucred);
		struct ucred peer;

		if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
		    peer.uid != geteuid() || !is_of_job(self->feed.run, peer.pid)) {
			close(fd);
		} else if (pl_vec_push(&self->callers, (struct caller){ fd, peer.pid }) != 0) {
			close(fd);
			return -ENOMEM;
		} else {
			wake_for(self->feed.run, fd);
		}
	}
	return 0;
}

/* False if the caller has not asked yet. */
static bool answer(const struct pl_run *run, struct caller caller)
{
	union pl_door_control control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct pl_task_status status;
	pid_t own_tid;
	ssize_t size = recv(caller.fd, &own_tid, sizeof(own_tid), 0);

	if (size != sizeof(own_tid) || pl_proc_process(caller.pid, &status) != 0)
		return size >= 0 || errno != EAGAIN;

	struct pl_ids ids = { caller.pid, pl_find_outer_tid(caller.pid, own_tid), status.ppid };

	memcpy(CMSG_DATA(&control.header), &run->channel.fd, sizeof(int));
	if (ids.tid)
		sendmsg(caller.fd,
			&(struct msghdr){ .msg_iov = &(struct iovec){ &ids, sizeof(ids) },
					  .msg_iovlen = 1,
					  .msg_control = &control,
					  .msg_controllen = sizeof(control) },
			MSG_NOSIGNAL);
	return true;
}

/* A forked child of ours may hold the descriptor too, so closing it would not be enough. */
static void hang_up(int fd)
{
	shutdown(fd, SHUT_RDWR);
	close(fd);
}

static void destroy(struct pl_feed *feed)
{
	struct door_feed *self = self_of(feed);

	pl_vec_for_each(fd, &self->listeners)
		hang_up(*fd);
	pl_vec_for_each(caller, &self->callers)
		hang_up(caller->fd);
	pl_vec_free(&self->listeners);
	pl_vec_free(&self->callers);
}

static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	struct door_feed *self = self_of(feed);
	struct pl_tree *tree = &feed->run->tree;

	while (tree->knocks.count && feed->run->door)
		PL_TRY(answer_knock(self, tree->knocks.items[--tree->knocks.count]));
	pl_vec_for_each(fd, &self->listeners)
		PL_TRY(let_in(self, *fd));
	for (size_t i = self->callers.count; i--;) {
		if (answer(feed->run, self->callers.items[i])) {
			hang_up(self->callers.items[i].fd);
			pl_vec_drop(&self->callers, i);
		}
	}
	if (feed->run->finished)
		destroy(feed);
	return 0;
}

const struct pl_feed_kind pl_door_feed = { sizeof(struct door_feed), prepare, drain,
					   .destroy = destroy };
