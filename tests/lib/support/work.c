#include "support/work.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/harness.h"

#ifdef __x86_64__
#define LOOP "1: dec %rdi\n jnz 1b\n"
#else
#define LOOP "1: subs x0, x0, 1\n b.ne 1b\n"
#endif

__asm__(".pushsection .text\n"
	".balign 16\n"
	".globl count_down\n"
	".type count_down, %function\n"
	"count_down:\n" LOOP "ret\n"
	"count_down_end:\n"
	".size count_down, . - count_down\n"
	".popsection");

extern const char count_down_end[] PL_HIDDEN;

bool is_in_count_down(const void *pc)
{
	return (uintptr_t)pc >= (uintptr_t)count_down && (uintptr_t)pc < (uintptr_t)count_down_end;
}

uint64_t thread_ns(void)
{
	return pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void spin(uint64_t ns)
{
	uint64_t now = thread_ns(), end = now + ns, rounds = 1000;

	/*
	 * Steps grow until the system call between them is a small part, whatever the CPU's speed.
	 */
	while (now < end) {
		uint64_t before = now;

		count_down(rounds);
		now = thread_ns();
		if (now - before < 150 * NS_PER_US)
			rounds += rounds / 2;
	}
}

void nap(uint64_t ns)
{
	struct timespec time = pl_ns_timespec(ns);

	while (nanosleep(&time, &time) != 0)
		assert_int_equal(errno, EINTR);
}

/* Hidden from sanitizers, which also intercept mmap(): their shadow memory takes faults too. */
__attribute__((no_sanitize("address", "thread"))) void touch_pages(size_t count)
{
	size_t page = getpagesize(), size = count * page;
	char *memory = (char *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(memory != MAP_FAILED);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		((volatile char *)memory)[at] = 1;
	syscall(SYS_munmap, memory, size);
}

int pin_to_cpu(int nth)
{
	static cpu_set_t allowed;
	cpu_set_t one;

	if (!CPU_COUNT(&allowed))
		assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &allowed) || nth-- > 0)
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
		return cpu;
	}
	return -1;
}

static int count_links(const char *text)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	assert_non_null(directory);
	for (struct dirent *entry; (entry = readdir(directory));) {
		char target[256] = "";

		count += readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) >
				 0 &&
			 strstr(target, text);
	}
	closedir(directory);
	return count;
}

int count_descriptors(void)
{
	return count_links("");
}

int count_perf_descriptors(void)
{
	return count_links("[perf_event]");
}

static int count_lines(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	char line[512];
	int count = 0;

	if (!file)
		skip_because("this kernel's /proc lacks a file that the test needs");
	while (fgets(line, sizeof(line), file))
		count += strstr(line, text) != NULL;
	fclose(file);
	return count;
}

int count_mappings(const char *text)
{
	return count_lines("/proc/self/maps", text);
}

int count_timers(void)
{
	return count_lines("/proc/self/timers", "ClockID:");
}
