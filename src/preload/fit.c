#include "preload/fit.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/util.h"

#define HEAD_SIZE 256	     /* The kernel reads no more of a script's first line. */
#define MOST_INTERPRETERS 4  /* The kernel's limit on scripts that run scripts. */
#define LOADER_HEAD_SIZE 768 /* Holds a loader's program headers and its build id. */
#define CORE_FROM_AGENT "../libperfloom.so.0"
#define KIND(...) ((struct pl_program_kind){ __VA_ARGS__ })

extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") PL_HIDDEN;

/* Opening a device or a FIFO could block, or have an effect. */
static int open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC);
}

static int open_loader(int root, const char *path)
{
	struct pl_open_how how = { .flags = O_RDONLY | O_CLOEXEC, .resolve = PL_RESOLVE_IN_ROOT };

	return root == AT_FDCWD ? open_regular(path) :
				  (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

/* Gives the highest number that follows `prefix` in a file: 0 if none does, -1 if unreadable. */
static int highest_number_after(int fd, const char *prefix)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return -1;

	char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	size_t length = strlen(prefix);
	int highest = 0;

	if (bytes == MAP_FAILED)
		return -1;
	for (const char *at = bytes, *end = bytes + status.st_size;
	     (at = memmem(at, (size_t)(end - at), prefix, length));) {
		int number = 0;

		for (at += length; at < end && *at >= '0' && *at <= '9' && number < 1000; at++)
			number = 10 * number + (*at - '0');
		if (number > highest)
			highest = number;
	}
	munmap(bytes, (size_t)status.st_size);
	return highest;
}

/* Gives N of the glibc 2.N that a library needs. That is often older than its build's. */
static int glibc_needed_by(const char *library)
{
	pl_autoclose int fd = open_regular(library);
	int minor = highest_number_after(fd, "GLIBC_2.");

	return minor < 0 || minor > __GLIBC_MINOR__ ? __GLIBC_MINOR__ : minor;
}

enum pl_fit pl_judge_fit(struct pl_program_kind kind, const char *agent)
{
	if (kind.fit != PL_OTHER_LIBC)
		return kind.fit;

	size_t folder_length = (size_t)(basename(agent) - agent);
	char core[folder_length + sizeof(CORE_FROM_AGENT)];

	memcpy(mempcpy(core, agent, folder_length), CORE_FROM_AGENT, sizeof(CORE_FROM_AGENT));
	if (kind.glibc_minor < glibc_needed_by(agent) || kind.glibc_minor < glibc_needed_by(core))
		return PL_OTHER_LIBC;
	return PL_FITS;
}

/* Nearly every exec is of this kind, and is spared the search through whole files. */
static bool is_own_loader(int fd)
{
	const void *own = (const void *)getauxval(AT_BASE);
	char head[LOADER_HEAD_SIZE];

	return own && pread(fd, head, sizeof(head), 0) == sizeof(head) &&
	       memcmp(head, own, sizeof(head)) == 0;
}

/* From 2.33 on, glibc's loader holds the text that it prints for --version. musl's has no such. */
static struct pl_program_kind kind_of_loader(int fd)
{
	if (fd < 0 || is_own_loader(fd))
		return KIND(PL_FITS);

	int minor = highest_number_after(fd, "release version 2.");

	return minor < 0 ? KIND(PL_FITS) : KIND(PL_OTHER_LIBC, minor);
}

static struct pl_program_kind kind_of_elf(int root, int fd, const ElfW(Ehdr) * header)
{
	if (header->e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS] ||
	    header->e_machine != own_header.e_machine)
		return KIND(PL_OTHER_MACHINE);
	for (size_t i = 0; i < header->e_phnum; i++) {
		char loader[HEAD_SIZE] = "";
		ElfW(Phdr) segment;

		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(header->e_phoff + i * sizeof(segment))) != sizeof(segment))
			return KIND(PL_FITS);
		if (segment.p_type != PT_INTERP)
			continue;
		if (pread(fd, loader, sizeof(loader) - 1, (off_t)segment.p_offset) <= 0)
			return KIND(PL_FITS);

		pl_autoclose int loader_fd = open_loader(root, loader);

		return kind_of_loader(loader_fd);
	}
	return KIND(PL_IS_STATIC);
}

struct pl_program_kind pl_read_program_kind(int root, const char *program)
{
	union {
		ElfW(Ehdr) elf;
		char text[HEAD_SIZE + 1];
	} head;

	for (int depth = 0; depth <= MOST_INTERPRETERS; depth++) {
		/* A loader can be run as a program, and has none of its own. */
		bool is_loader = pl_starts_with(basename(program), "ld-");
		pl_autoclose int fd = open_regular(program);
		ssize_t size = fd < 0 ? -1 : pread(fd, head.text, HEAD_SIZE, 0);

		if (size >= (ssize_t)sizeof(head.elf) && memcmp(head.text, ELFMAG, SELFMAG) == 0) {
			struct pl_program_kind kind = kind_of_elf(root, fd, &head.elf);

			return kind.fit == PL_IS_STATIC && is_loader ? kind_of_loader(fd) : kind;
		}
		if (size < 2 || memcmp(head.text, "#!", 2) != 0)
			break;
		head.text[size] = '\0';

		char *interpreter = head.text + 2 + strspn(head.text + 2, " \t");

		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		program = interpreter;
	}
	return KIND(PL_FITS);
}
