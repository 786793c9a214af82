/*
 * What the oldest supported system lacks: glibc 2.28, with the headers of Linux 4.18. util.h
 * includes this, so the code calls these functions by their usual names. All are async-signal-safe.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * The newer calls that we make, or that a thread can wait in. Since Linux 5.1 a new call has the
 * same number on every architecture. An older kernel gives ENOSYS.
 */
#ifndef __NR_io_uring_enter
#define __NR_io_uring_enter 426
#endif
#ifndef __NR_pidfd_open
#define __NR_pidfd_open 434
#endif
#ifndef __NR_clone3
#define __NR_clone3 435
#endif
#ifndef __NR_openat2
#define __NR_openat2 437
#endif
#ifndef __NR_pidfd_getfd
#define __NR_pidfd_getfd 438
#endif
#ifndef __NR_epoll_pwait2
#define __NR_epoll_pwait2 441
#endif
#ifndef __NR_futex_waitv
#define __NR_futex_waitv 449
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open __NR_pidfd_open
#endif
#ifndef SYS_openat2
#define SYS_openat2 __NR_openat2
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd __NR_pidfd_getfd
#endif

/* The argument of openat2(), as in <linux/openat2.h>. */
struct pl_open_how {
	uint64_t flags, mode, resolve;
};

#define PL_RESOLVE_IN_ROOT 0x10

#if !__GLIBC_PREREQ(2, 30)
static inline pid_t gettid(void)
{
	return (pid_t)syscall(SYS_gettid);
}

static inline int tgkill(pid_t pid, pid_t tid, int signal)
{
	return (int)syscall(SYS_tgkill, pid, tid, signal);
}

static inline ssize_t getdents64(int fd, void *buffer, size_t size)
{
	return syscall(SYS_getdents64, fd, buffer, size);
}
#endif

#if !__GLIBC_PREREQ(2, 32)
static inline const char *sigabbrev_np(int signal)
{
	static const char names[][8] = { "",	 "HUP",	 "INT",	   "QUIT", "ILL",    "TRAP",
					 "ABRT", "BUS",	 "FPE",	   "KILL", "USR1",   "SEGV",
					 "USR2", "PIPE", "ALRM",   "TERM", "STKFLT", "CHLD",
					 "CONT", "STOP", "TSTP",   "TTIN", "TTOU",   "URG",
					 "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH",  "POLL",
					 "PWR",	 "SYS" };

	return signal >= SIGHUP && signal <= SIGSYS ? names[signal] : NULL;
}
#endif

/* Weak, so that a build for an older glibc finds it when it runs on 2.32 or later. */
extern char pl_libc_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

/* True if glibc is sure that the process has never had a second thread. */
static inline bool pl_is_single_threaded(void)
{
	return &pl_libc_single_threaded && pl_libc_single_threaded;
}
