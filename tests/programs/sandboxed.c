/*
 * sandboxed HOW CALL...: works under a seccomp filter of its own, and prints "alive". The filter
 * kills it for the system calls that are named, or with "only" for all but those that it makes.
 *
 *   prctl, seccomp   by that call, the second for all threads; then it starts a thread and a child
 *   only             by prctl
 *   exec             by prctl, and then it works in a new program
 *   static           by prctl, and then it becomes the static program ./next
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "work.h"

#define CALL(name)                \
	{                         \
#name, SYS_##name \
	}

static const struct call {
	const char *name;
	int number;
} known[] = {
	CALL(openat),	       CALL(getdents64),      CALL(readlinkat),	      CALL(getrusage),
	CALL(getppid),	       CALL(prctl),	      CALL(timer_create),     CALL(timer_delete),
	CALL(sigaltstack),     CALL(rt_sigreturn),    CALL(process_vm_readv), CALL(socket),
	CALL(perf_event_open), CALL(rt_sigtimedwait), CALL(mremap),	      CALL(reboot),
	CALL(write),	       CALL(exit_group),      CALL(clock_gettime),    CALL(newfstatat),
};

static struct sock_filter code[64] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
						offsetof(struct seccomp_data, nr)) };
static struct sock_fprog filter = { 1, code };

static void make_filter(char **names, uint32_t for_named, uint32_t for_others)
{
	for (; *names; names++) {
		const struct call *call = known;

		while (strcmp(call->name, *names) != 0)
			CHECK(++call < known + sizeof(known) / sizeof(known[0]));
		code[filter.len++] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->number, 0, 1);
		code[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, for_named);
	}
	code[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, for_others);
}

static FRAME void *confined(void *unused)
{
	burn_ms(60);
	return NULL;
}

static void *work_meanwhile(void *unused)
{
	burn_ms(30);
	return NULL;
}

static void start_more(void)
{
	pthread_t thread;
	int status;

	CHECK(pthread_create(&thread, NULL, confined, NULL) == 0 &&
	      pthread_join(thread, NULL) == 0);

	pid_t child = fork();

	if (!child)
		_exit(confined(NULL) != NULL);
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
	const char *how = argv[1];
	pthread_t thread;

	CHECK(argc > 1);
	if (strcmp(how, "only") == 0) {
		make_filter((char *[]){ "write", "exit_group", "clock_gettime", NULL },
			    SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
	} else {
		make_filter(argv + 2, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
		CHECK(pthread_create(&thread, NULL, work_meanwhile, NULL) == 0);
	}
	burn_ms(10);
	if (strcmp(how, "execed") != 0)
		CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	if (strcmp(how, "seccomp") == 0)
		CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			      &filter) == 0);
	else if (strcmp(how, "execed") != 0)
		CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	if (strcmp(how, "exec") == 0)
		CHECK(execl(argv[0], argv[0], "execed", NULL) == 0);
	if (strcmp(how, "static") == 0)
		CHECK(execl("./next", "next", NULL) == 0);
	confined(NULL);
	if (strcmp(how, "only") != 0)
		start_more();
	return write(STDOUT_FILENO, "alive\n", 6) != 6;
}
