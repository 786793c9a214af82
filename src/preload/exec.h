/*
 * Starts a program with only those of our entries in LD_PRELOAD that it can load. For any other,
 * its loader would complain on stderr, or refuse to start it. Inside a container, the agents'
 * folder may be missing, and libc may be another.
 *
 * This allocates nothing, so it may run after vfork().
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The start of the name of the threads agent's file. */
#define PL_THREADS_AGENT "libperfloom-threads"

/* Embed this in a struct with whatever else `run` needs. */
struct pl_exec {
	const char *file;
	bool searches_path; /* as execvp() does */
	char *const *arguments;
	/* `keeps_agent` says whether the program is going to load the threads agent. */
	int (*run)(const struct pl_exec *exec, char *const *environment, bool keeps_agent);
};

/* Gives what `exec->run` does. */
int pl_exec_with_fitting_agents(const struct pl_exec *exec, char *const *environment);

/* Whether a program, which is sought as execvp() does, would load that file. */
bool pl_can_load_agent(const char *program, const char *agent);

/* The system calls that pl_exec_with_fitting_agents() makes before the exec. */
#define PL_CALLS_BEFORE_EXEC \
	SYS_newfstatat, SYS_fstat, SYS_openat, SYS_pread64, SYS_close, SYS_mmap, SYS_munmap

/* Whether a seccomp filter may kill the caller for those. Only the threads agent defines it. */
extern bool pl_filter_forbids_calls_before_exec __attribute__((weak));

/* That agent defines this too: true if the collector can follow a program that lacks it. */
extern bool pl_threads_agent_is_optional __attribute__((weak));

/* And it defines these, which come before and after an exec. */
void pl_tell_of_exec(char *const *arguments, bool keeps_agent) __attribute__((weak));
void pl_tell_of_failed_exec(void) __attribute__((weak));

/* These come before and after a posix_spawn() of a program that will not load that agent. */
uint64_t pl_time_spawn(void) __attribute__((weak));
void pl_tell_of_spawn(pid_t child, char *const *arguments, uint64_t spawn_ns) __attribute__((weak));
