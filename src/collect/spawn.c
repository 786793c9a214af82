#include "collect/spawn.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"
#include "channel/door.h"
#include "preload/exec.h"

/* glibc takes this signal over when we start a thread, and keeps it from sigaction(). */
#define SIGSETXID 33

void pl_spawner_init(struct pl_spawner *spawner)
{
	sigprocmask(SIG_BLOCK, NULL, &spawner->mask);
	/* If SIGCHLD is ignored, the kernel throws the exit status away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &spawner->on_child);
	syscall(SYS_rt_sigaction, SIGSETXID, NULL, spawner->on_setxid, sizeof(uint64_t));

	getrlimit(RLIMIT_NOFILE, &spawner->descriptors);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ spawner->descriptors.rlim_max, spawner->descriptors.rlim_max });
}

void pl_spawner_undo(const struct pl_spawner *spawner)
{
	setrlimit(RLIMIT_NOFILE, &spawner->descriptors);
	sigaction(SIGCHLD, &spawner->on_child, NULL);
	sigprocmask(SIG_SETMASK, &spawner->mask, NULL);
}

/* The lists that exec takes. They borrow their strings. */
typedef PL_VEC(char *) word_list;

static int list_arguments(const struct pl_run *run, word_list *arguments)
{
	pl_vec_for_each(word, &run->wrapper)
		PL_TRY(pl_vec_push(arguments, *word));
	for (char *const *word = run->options->command; *word; word++) {
		if (word == run->after_cleared_environment)
			pl_vec_for_each(setting, &run->environment)
				PL_TRY(pl_vec_push(arguments, *setting));
		PL_TRY(pl_vec_push(arguments, *word));
	}
	return pl_vec_push(arguments, NULL);
}

static int put_setting(word_list *environment, char *setting)
{
	size_t length = strcspn(setting, "=") + 1;

	pl_vec_for_each(old, environment) {
		if (strncmp(*old, setting, length) == 0) {
			*old = setting;
			return 0;
		}
	}
	return pl_vec_push(environment, setting);
}

static int list_environment(const struct pl_run *run, word_list *environment)
{
	for (char **setting = environ; *setting; setting++)
		PL_TRY(pl_vec_push(environment, *setting));
	pl_vec_for_each(setting, &run->environment)
		PL_TRY(put_setting(environment, *setting));
	return pl_vec_push(environment, NULL);
}

static int run_exec(const struct pl_exec *exec, char *const *environment, bool keeps_agent)
{
	return execvpe(exec->file, exec->arguments, environment);
}

/* It must not allocate: another of our threads may have held the allocator's lock at the fork. */
static _Noreturn void become_command(const struct pl_spawner *spawner, unsigned int door,
				     char *const *arguments, char *const *environment,
				     int report_fd)
{
	syscall(SYS_rt_sigaction, SIGSETXID, spawner->on_setxid, NULL, sizeof(uint64_t));
	if (door && pl_slack_can_hold_door(prctl(PR_GET_TIMERSLACK)))
		prctl(PR_SET_TIMERSLACK, (unsigned long)PL_DEFAULT_SLACK_NS + door);
	if (read(report_fd, &(char){ 0 }, 1) != 1)
		_exit(PL_EXIT_FAILURE);
	pl_spawner_undo(spawner);

	struct pl_usage usage = pl_usage_own(RUSAGE_SELF);

	if (write(report_fd, &usage, sizeof(usage)) == sizeof(usage))
		pl_exec_with_fitting_agents(
			&(struct pl_exec){ arguments[0], true, arguments, run_exec }, environment);

	int cause = errno;

	_exit(write(report_fd, &cause, sizeof(cause)) < 0 ? PL_EXIT_FAILURE : PL_EXIT_NOT_FOUND);
}

/* Whoever is at the other end of a pipe has to see it close when the program closes it. */
static void let_go_of_stdio(void)
{
	pl_autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null >= 0) {
		dup2(null, STDIN_FILENO);
		dup2(null, STDOUT_FILENO);
	}
}

int pl_spawn(const struct pl_spawner *spawner, struct pl_run *run, int (*follow)(void *data),
	     void *data, int *status)
{
	const char *name = run->options->command[0];
	pl_autovec word_list arguments = { 0 };
	pl_autovec word_list environment = { 0 };
	int report[2], cause = 0;

	if (list_arguments(run, &arguments) != 0 || list_environment(run, &environment) != 0)
		return pl_fail_memory();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) != 0)
		return pl_fail_errno("cannot start '%s'", name);

	pl_autoclose int from_child = report[0];
	pid_t child = fork();

	if (child == 0) {
		close(from_child);
		become_command(spawner, run->door, arguments.items, environment.items, report[1]);
	}

	int err = child < 0 ? pl_fail_errno("cannot start '%s'", name) : 0;

	close(report[1]);
	PL_TRY(err);
	run->child = child;
	err = follow(data);
	if (err) {
		shutdown(from_child, SHUT_WR);
		waitpid(child, NULL, 0);
		return err;
	}
	send(from_child, "", 1, MSG_NOSIGNAL);
	/* A successful exec closes the socket. */
	if (read(from_child, &run->before_exec, sizeof(run->before_exec)) <= 0 ||
	    read(from_child, &cause, sizeof(cause)) <= 0) {
		if (!run->keeps_stdio)
			let_go_of_stdio();
		return 0;
	}
	waitpid(child, NULL, 0);
	if (cause != ENOMEM)
		*status = cause == ENOENT ? PL_EXIT_NOT_FOUND : PL_EXIT_NOT_EXECUTABLE;
	if (cause == ENOENT && !strchr(name, '/'))
		return pl_fail(cause, "cannot run '%s': command not found", name);
	return pl_fail(cause, "cannot run '%s': %s", name, strerror(cause));
}
