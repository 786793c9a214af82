#include "unwind/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/file.h"

#define SMALLEST_PAGE 4096
#define STAT_STARTSTACK 28 /* the field of /proc/PID/stat */

/* The seccomp filters of some containers refuse the system call, but leave the file in /proc. */
ssize_t pl_read_memory_up_to(pid_t pid, uint64_t address, void *to, size_t size)
{
	ssize_t length = process_vm_readv(pid, &(struct iovec){ to, size }, 1,
					  &(struct iovec){ (void *)address, size }, 1, 0);
	char path[32];

	if (length >= 0 || (errno != EPERM && errno != ENOSYS))
		return length;
	snprintf(path, sizeof(path), "/proc/%d/mem", pid);

	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -1;
	length = pread(fd, to, size, (off_t)address);
	if (length < 0)
		errno = EFAULT;
	return length;
}

bool pl_read_memory(pid_t pid, uint64_t address, void *to, size_t size)
{
	return pl_read_memory_up_to(pid, address, to, size) == (ssize_t)size;
}

/* A read ends at the first page that is not mapped, so the part below goes by pages, downwards. */
struct pl_memory_range pl_copy_stack(pid_t tid, struct pl_memory_range wanted, uint64_t middle,
				     char *to)
{
	struct iovec local[PL_MOST_STACK_BYTES / SMALLEST_PAGE], remote[ARRAY_SIZE(local)];
	uint64_t page = (uint64_t)getpagesize();
	size_t count = 0;

	middle = middle / page * page;

	ssize_t above = pl_read_memory_up_to(tid, middle, to + (middle - wanted.start),
					     wanted.end - middle);

	if (above <= 0)
		return (struct pl_memory_range){ middle, middle };
	if (pl_read_memory(tid, wanted.start, to, middle - wanted.start))
		return (struct pl_memory_range){ wanted.start, middle + (uint64_t)above };
	for (uint64_t at = middle; at > wanted.start; at -= page, count++) {
		local[count] = (struct iovec){ to + (at - page - wanted.start), page };
		remote[count] = (struct iovec){ (void *)(at - page), page };
	}

	ssize_t below = process_vm_readv(tid, local, count, remote, count, 0);

	return (struct pl_memory_range){ middle - (below < 0 ? 0 : (uint64_t)below),
					 middle + (uint64_t)above };
}

/* glibc keeps the head of the thread's robust mutexes there, and tells the kernel of it. */
uint64_t pl_find_thread_record(pid_t tid)
{
	void *head = NULL;
	size_t size;

	return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? (uintptr_t)head : 0;
}

uint64_t pl_find_stack_top(pid_t pid, pid_t tid)
{
	char path[32], text[1024];

	/* The record of any thread but the first lies right above its stack. */
	if (tid != pid)
		return pl_find_thread_record(tid);
	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	pl_read_text(path, text, sizeof(text));

	/* The second field, the name, may hold blanks itself. */
	const char *at = strrchr(text, ')');

	for (int field = 2; at && field < STAT_STARTSTACK; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}
