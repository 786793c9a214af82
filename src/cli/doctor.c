/* Each check tries the thing itself, and takes its remedy from the error that a user would get. */
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "cli/cli.h"
#include "collect/collect.h"
#include "counters/perf.h"
#include "counters/set.h"
#include "events/cores.h"
#include "events/native.h"
#include "inspect/schedule.h"
#include "unwind/memory.h"
#include "views/human.h"

static const char help[] = "Usage: perfloom doctor\n"
			   "Shows what this machine lets this user measure, and how to get more.\n";

struct finding {
	bool good;
	char text[512];
};

PL_PRINTF(2, 3) static struct finding found(bool good, const char *format, ...)
{
	struct finding finding = { .good = good };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding.text, sizeof(finding.text), format, arguments);
	va_end(arguments);
	return finding;
}

/* The last error, without the name of the event that was tried. */
static const char *cause(void)
{
	const char *text = perfloom_last_error(), *colon = strstr(text, ": ");

	return colon && pl_starts_with(text, "cannot count") ? colon + 2 : text;
}

static bool set_opens(const char *events, enum perfloom_target target)
{
	struct perfloom_set_options options = { sizeof(options), target, 0,
						PERFLOOM_SET_NO_MULTIPLEX };
	struct perfloom_set *set;
	int err = perfloom_set_open(&set, events, &options);

	perfloom_set_close(set);
	return !err;
}

static struct finding check_perf_event(void)
{
	int err = pl_perf_access();
	long level = 0;

	if (err) {
		pl_perf_explain_access(err);
		return found(
			false,
			"%s. Until then, CPU time, page faults and context switches come from the kernel's accounting.",
			cause());
	}
	pl_perf_paranoid(&level);
	return found(true, "kernel.perf_event_paranoid is %ld.", level);
}

static struct finding check_pmu(void)
{
	unsigned int core_types = pl_core_types_find().count;
	struct pl_event event = { 0 };
	int err = pl_event_parse("cycles", &event) ?: pl_perf_probe(&event.terms[0].counter);

	if (err) {
		pl_perf_explain_probe(event.name, &event.terms[0].counter, err);
		return found(false, "%s. Cycles are estimated from CPU time.",
			     pl_perf_access() ? "they need perf_event" : cause());
	}
	if (core_types)
		return found(true, "counts are summed over %u core types.", core_types);
	return found(true, "'perfloom list' shows the events.");
}

static struct finding check_exact(void)
{
	if (pl_exact_check() != 0)
		return found(false, "%s.", cause());
	return found(
		true,
		"'perfloom stat --exact' counts instructions, branches, loads, stores and floating-point operations with no PMU.");
}

static struct finding check_kernel_mode(void)
{
	if (set_opens("page-faults:k", PERFLOOM_TARGET_SELF))
		return found(true, "events count in the kernel too.");
	return found(false, "%s.", pl_perf_access() ? "it needs perf_event" : cause());
}

static struct finding check_cpus(void)
{
	if (set_opens("cpu-clock", PERFLOOM_TARGET_CPU))
		return found(true, "a counter set can count all that runs on a CPU.");
	return found(false, "%s.", pl_perf_access() ? "they need perf_event" : cause());
}

static struct finding check_cpu_time(void)
{
	if (set_opens("task-clock", PERFLOOM_TARGET_SELF) && pl_self->cputime.page)
		return found(true, "a thread reads its CPU time with no system call.");
	return found(
		false,
		"each read of CPU time is a system call, since the fast path needs perf_event, a page of locked memory and a steady time counter.");
}

static struct finding check_native_names(void)
{
	pl_autovec pl_native_list natives = { 0 };

	if (pl_native_list_all(&natives) != 0)
		return found(false, "%s.", cause());
	if (natives.count)
		return found(true, "libpfm4 knows this CPU as %s.", natives.items[0].pmu);
	return found(false,
		     "libpfm4 does not know this CPU; perf's names and raw codes need no libpfm4.");
}

/* Looks at a child, as `record` would. One that ends with its pipe needs no signal. */
static struct finding check_waits(void)
{
	struct pl_block_point point;
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	char byte;

	if (child < 0)
		return found(false, "there is no child to try it on: %m.");
	if (!child) {
		close(ends[1]);
		_exit(read(ends[0], &byte, 1) != 0);
	}

	bool may_look = pl_read_block_point(child, child, &point) == 0 &&
			pl_read_memory(child, (uintptr_t)ends, &byte, 1);
	struct finding finding = may_look ?
					 found(true, "'perfloom record' sees where threads wait.") :
					 found(false, "%s. Waiting time is a row without a stack.",
					       pl_explain_refused_look(child));

	close(ends[0]);
	close(ends[1]);
	waitpid(child, NULL, 0);
	return finding;
}

/* Yama tells a descendant from any other process, and a process of ours cannot try the latter. */
static struct finding check_other_processes(void)
{
	long scope = 0;

	if (!check_waits().good)
		return found(false,
			     "'perfloom stacks' and -p cannot see where threads wait either.");
	if (pl_read_number("/proc/sys/kernel/yama/ptrace_scope", &scope) && scope && geteuid())
		return found(false,
			     "%s. Until then, 'perfloom stacks' and -p show no waiting stacks.",
			     pl_explain_refused_look(getpid()));
	return found(true, "'perfloom stacks' and -p see the waits of this user's processes.");
}

static struct finding check_agent(void)
{
	pl_autofree char *path = pl_agent_path("threads");

	if (path)
		return found(true, "it follows threads where perf_event is denied.");
	return found(
		false,
		"libperfloom-threads.so is missing from this installation; without perf_event, short threads go unseen.");
}

static struct finding check_locked_memory(void)
{
	const rlim_t plenty = 1 << 20;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY)
		return found(true, "there is no limit.");
	return found(
		limit.rlim_cur >= plenty, "the limit is %llu KB%s.",
		(unsigned long long)limit.rlim_cur >> 10,
		limit.rlim_cur >= plenty ?
			"" :
			", so buffers are small and hundreds of threads get slower reads; 'ulimit -l' raises it");
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = { PL_HELP_OPTION, { 0 } };
	static const struct {
		const char *name;
		struct finding (*run)(void);
	} checks[] = {
		{ "perf_event", check_perf_event },
		{ "hardware counters", check_pmu },
		{ "exact counts", check_exact },
		{ "kernel mode", check_kernel_mode },
		{ "whole CPUs", check_cpus },
		{ "fast CPU time", check_cpu_time },
		{ "waiting stacks", check_waits },
		{ "other processes", check_other_processes },
		{ "native event names", check_native_names },
		{ "threads agent", check_agent },
		{ "locked memory", check_locked_memory },
	};
	struct pl_outlet outlet = pl_outlet_to(stdout);
	struct utsname machine = { 0 };

	PL_TRY(pl_take_options(argc, argv, ":h", known, NULL, NULL));
	if (optind < argc)
		return pl_fail(EINVAL, "doctor takes no arguments");
	uname(&machine);
	printf("perfloom %s on Linux %s, %s, %ld CPUs, as user %u\n\n", perfloom_version(),
	       machine.release, machine.machine, sysconf(_SC_NPROCESSORS_ONLN), geteuid());
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct finding finding = checks[i].run();
		char label[32];

		snprintf(label, sizeof(label), "  %-19s %-4s", checks[i].name,
			 finding.good ? "yes" : "no");
		pl_put_paragraph(&outlet, finding.good ? PL_GREEN : PL_YELLOW, label, finding.text);
	}
	return 0;
}

const struct pl_command pl_doctor_command = {
	"doctor", "show what this machine allows, and how to get more", help, PL_EXIT_TROUBLE, run,
};
