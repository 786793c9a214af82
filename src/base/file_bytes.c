#include "base/file_bytes.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"

/* Half of the default vm.max_map_count: malloc needs mappings too. */
#define MAX_FILES 32768

/* The mapped files. Entries never move, since the handler reads them without the lock. */
static struct {
	uintptr_t start, size;
} guarded[MAX_FILES];
static size_t nr_guarded; /* The places from here on have never been used. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t page_size;
static struct sigaction earlier_action;

/* A read past the end of a file that `cp` has just truncated must not end the recording. */
static void fill_with_zeros(int number, siginfo_t *info, void *context)
{
	PL_KEEP_ERRNO;
	uintptr_t address = (uintptr_t)info->si_addr;

	(void)context;
	for (size_t i = 0; info->si_code == BUS_ADRERR && i < nr_guarded; i++)
		if (address - guarded[i].start < guarded[i].size &&
		    mmap((void *)(address & -page_size), page_size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
			return;
	sigaction(number, &earlier_action, NULL);
	raise(number);
}

/* Replaces the entry that starts at `old`, which is 0 for a free one. False if there is none. */
static bool set_guard(const void *old, const void *start, size_t size)
{
	struct sigaction action = { .sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO };
	size_t i = 0;

	pthread_mutex_lock(&lock);
	if (!page_size) {
		page_size = (uintptr_t)getpagesize();
		sigaction(SIGBUS, &action, &earlier_action);
	}
	while (i < MAX_FILES && guarded[i].start != (uintptr_t)old)
		i++;
	if (i < MAX_FILES) {
		guarded[i].start = (uintptr_t)start;
		guarded[i].size = size;
		nr_guarded = pl_max(nr_guarded, i + 1);
	}
	pthread_mutex_unlock(&lock);
	return i < MAX_FILES;
}

/* In stat(), overlayfs may put the number of a layer in the upper bits of the inode. */
static bool is_wanted(const struct stat *status, uint64_t inode)
{
	return S_ISREG(status->st_mode) && (!inode || (uint32_t)status->st_ino == (uint32_t)inode);
}

bool pl_file_bytes_open(struct pl_file_bytes *file, const char *path, uint64_t inode)
{
	struct stat status;

	/* Just opening a device or a FIFO has effects. The second check closes the race. */
	if (stat(path, &status) || !is_wanted(&status, inode))
		return false;

	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0 || fstat(fd, &status) || !is_wanted(&status, inode))
		return false;

	char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_NORESERVE, fd, 0);

	if (bytes == MAP_FAILED)
		return false;
	if (!set_guard(NULL, bytes, (size_t)status.st_size)) {
		munmap(bytes, (size_t)status.st_size);
		return false;
	}
	*file = (struct pl_file_bytes){
		.bytes = bytes,
		.size = (size_t)status.st_size,
		.inode = status.st_ino,
		.modified_ns = pl_timespec_ns(status.st_mtim),
		.owner = status.st_uid,
	};
	return true;
}

bool pl_file_bytes_openf(struct pl_file_bytes *file, uint64_t inode, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return length < PATH_MAX && pl_file_bytes_open(file, path, inode);
}

void pl_file_bytes_close(struct pl_file_bytes *file)
{
	if (file->copied) {
		free(file->bytes);
	} else if (file->bytes) {
		set_guard(file->bytes, NULL, 0);
		munmap(file->bytes, file->size);
	}
	*file = (struct pl_file_bytes){ 0 };
}

bool pl_file_bytes_from_memory(struct pl_file_bytes *file, const void *bytes, size_t size)
{
	char *copy = malloc(size);

	if (!copy)
		return false;
	file->bytes = memcpy(copy, bytes, size);
	file->size = size;
	file->copied = true;
	return true;
}

bool pl_file_bytes_detach(struct pl_file_bytes *file)
{
	struct pl_file_bytes mapped = *file;

	if (!pl_file_bytes_from_memory(file, mapped.bytes, mapped.size))
		return false;
	pl_file_bytes_close(&mapped);
	return true;
}

bool pl_file_bytes_are_overwritten(const struct pl_file_bytes *file, const char *path)
{
	struct stat status;

	return file->inode && !stat(path, &status) && status.st_ino == file->inode &&
	       ((size_t)status.st_size != file->size ||
		pl_timespec_ns(status.st_mtim) != file->modified_ns);
}
