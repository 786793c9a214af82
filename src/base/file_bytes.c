#include "base/file_bytes.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"

/* Half of the default vm.max_map_count: malloc needs mappings too. */
#define MAX_IMAGES 32768

static struct {
	uintptr_t start, size;
} guarded[MAX_IMAGES];
static size_t nr_guarded;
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

static void guard(const struct pl_file_bytes *image)
{
	struct sigaction action = { .sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO };

	if (!page_size) {
		page_size = (uintptr_t)getpagesize();
		sigaction(SIGBUS, &action, &earlier_action);
	}
	guarded[nr_guarded].start = (uintptr_t)image->bytes;
	guarded[nr_guarded++].size = image->size;
}

static void unguard(const struct pl_file_bytes *image)
{
	for (size_t i = nr_guarded; i--;) {
		if (guarded[i].start == (uintptr_t)image->bytes) {
			guarded[i] = guarded[--nr_guarded];
			return;
		}
	}
}

/* In stat(), overlayfs may put the number of a layer in the upper bits of the inode. */
static bool is_wanted(const struct stat *status, uint64_t inode)
{
	return S_ISREG(status->st_mode) && (!inode || (uint32_t)status->st_ino == (uint32_t)inode);
}

bool pl_file_bytes_open(struct pl_file_bytes *image, const char *path, uint64_t inode)
{
	struct stat status;

	/* Just opening a device or a FIFO has effects. The second check closes the race. */
	if (nr_guarded == MAX_IMAGES || stat(path, &status) || !is_wanted(&status, inode))
		return false;

	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0 || fstat(fd, &status) || !is_wanted(&status, inode))
		return false;

	char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_NORESERVE, fd, 0);

	if (bytes == MAP_FAILED)
		return false;
	*image = (struct pl_file_bytes){
		.bytes = bytes,
		.size = (size_t)status.st_size,
		.inode = status.st_ino,
		.modified_ns = pl_timespec_ns(status.st_mtim),
		.owner = status.st_uid,
	};
	guard(image);
	return true;
}

void pl_file_bytes_close(struct pl_file_bytes *image)
{
	if (image->copied) {
		free(image->bytes);
	} else if (image->bytes) {
		unguard(image);
		munmap(image->bytes, image->size);
	}
	*image = (struct pl_file_bytes){ 0 };
}

bool pl_file_bytes_from_memory(struct pl_file_bytes *image, const void *bytes, size_t size)
{
	char *copy = malloc(size);

	if (!copy)
		return false;
	image->bytes = memcpy(copy, bytes, size);
	image->size = size;
	image->copied = true;
	return true;
}

bool pl_file_bytes_detach(struct pl_file_bytes *image)
{
	struct pl_file_bytes mapped = *image;

	if (!pl_file_bytes_from_memory(image, mapped.bytes, mapped.size))
		return false;
	pl_file_bytes_close(&mapped);
	return true;
}

bool pl_file_bytes_is_overwritten(const struct pl_file_bytes *image, const char *path)
{
	struct stat status;

	return image->inode && !stat(path, &status) && status.st_ino == image->inode &&
	       ((size_t)status.st_size != image->size ||
		pl_timespec_ns(status.st_mtim) != image->modified_ns);
}
