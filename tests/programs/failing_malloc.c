/*
 * Preloaded, it makes one allocation fail: number FAIL_AT, from 1, of the program called FAIL_IN.
 * With FAIL_ALL_LATER, those after it fail too. With FAIL_AT=0 none fails, and the program's first
 * process writes their number to the file "allocations" as it exits. With FAIL_LIBRARY, only the
 * allocations of the library whose path holds that text count.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "work.h"

/* glibc's own allocator, which needs no dlsym(), since that allocates. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static _Atomic int made;
static int fail_at;
static bool all_later;
static const char *only_in;
static pid_t chosen;

__attribute__((constructor)) static void choose(void)
{
	const char *name = getenv("FAIL_IN"), *index = getenv("FAIL_AT");

	if (!name || !index || strcmp(name, program_invocation_short_name) != 0)
		return;
	fail_at = number(index);
	all_later = getenv("FAIL_ALL_LATER");
	only_in = getenv("FAIL_LIBRARY");
	chosen = getpid();
}

__attribute__((destructor)) static void tell(void)
{
	if (chosen == getpid() && !fail_at) {
		int count = made, fd = open("allocations", O_WRONLY | O_CREAT | O_TRUNC, 0666);

		dprintf(fd, "%d\n", count);
		close(fd);
	}
}

static bool fails(const void *caller)
{
	Dl_info library;

	if (only_in && !(dladdr(caller, &library) && strstr(library.dli_fname, only_in)))
		return false;

	int index = chosen ? ++made : 0;

	if (!fail_at || (all_later ? index < fail_at : index != fail_at))
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails(__builtin_return_address(0)) ? NULL : libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails(__builtin_return_address(0)) ? NULL : libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	return size && fails(__builtin_return_address(0)) ? NULL : libc_realloc(memory, size);
}
