/*
 * A stand-in for a machine with 256 CPUs, to preload into the command. An event for one of the CPUs
 * that are not there is a dummy on a real one. It records nothing, but takes a descriptor and
 * locked memory, and each thread inherits it, at the usual cost.
 *
 * While there is a file named "busy", the collector's loop stands still, as if it had the samples
 * of all those CPUs to read.
 */
#undef _FORTIFY_SOURCE /* It would define ppoll() too. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NR_CPUS 256
#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static long nr_real;

__attribute__((constructor)) static void start(void)
{
	nr_real = NEXT(sysconf)(_SC_NPROCESSORS_ONLN);
	unsetenv("LD_PRELOAD");
}

long sysconf(int name)
{
	return name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN ? NR_CPUS :
									      NEXT(sysconf)(name);
}

/* A thread that is bound to some CPUs stays so. */
int sched_getaffinity(pid_t tid, size_t size, cpu_set_t *set)
{
	int result = NEXT(sched_getaffinity)(tid, size, set);

	if (result == 0 && CPU_COUNT_S(size, set) == nr_real)
		for (size_t cpu = 0; cpu < NR_CPUS; cpu++)
			CPU_SET_S(cpu, size, set);
	return result;
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	while (access("busy", F_OK) == 0)
		usleep(1000);
	return NEXT(ppoll)(fds, count, timeout, mask);
}

long syscall(long number, ...)
{
	struct perf_event_attr attr;
	long words[6];
	va_list rest;

	va_start(rest, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	if (number == SYS_perf_event_open && (int)words[2] >= nr_real) {
		attr = *(const struct perf_event_attr *)words[0];
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
		attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 0;
		attr.context_switch = 0;
		words[0] = (long)&attr;
		words[2] = (int)words[2] % nr_real;
	}
	return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
