"""The program does not notice the agent that is preloaded into it, nor the signal sampler."""
import shutil

import support
from support import program

TOUCHY, SANDBOXED = program("touchy"), program("sandboxed")
PLUGIN = "void plugin(void) { for (long i = 0; i < 4000000; i++) __asm__ volatile(\"\"); }"
# Holds up the collector's 20th read of a process's mappings until that has ended. By then most reads are for a sample.
LATE_READER = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
FILE *fopen(const char *path, const char *mode) {
    static int count;
    int pid, end = 0;
    if (sscanf(path, "/proc/%d/maps%n", &pid, &end) == 1 && end && ++count == 20)
        waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    return ((FILE *(*)(const char *, const char *))dlsym(RTLD_NEXT, "fopen"))(path, mode);
}
"""


class Sampled(support.Case):
    def compare(self, *command):
        alone = self.execute(*command)
        recorded = self.perfloom("record", "-q", "--sampler", "signal", "--", *command)
        self.assertEqual((recorded.stdout, recorded.stderr), (alone.stdout, alone.stderr))

    def share(self, *functions, column="task-clock"):
        rows = self.rows("function")
        return (sum(row[column] for row in rows if row["function"] in functions)
                / sum(row["self_task-clock"] for row in rows))

    def lost(self):
        return [loss["topic"] for loss in self.report("event")["lost"]]


class AnyTimer:
    def check(self, *arguments):
        self.compare(TOUCHY, *arguments)
        self.assertGreater(self.share("busy"), 0.6)

    def test_a_thread_whose_stack_is_nearly_full(self):
        self.check("small-thread")

    def test_no_signal_follows_an_exec_while_the_old_memory_is_held(self):
        self.compare(TOUCHY, "held-exec")

    def test_a_coroutine_with_a_tiny_stack(self):
        self.check("coroutine")

    def test_a_handler_on_a_signal_stack_of_its_own(self):
        for spare in (1024, 100_000):
            self.check("signal-stack", spare)

    def test_a_program_that_handles_all_signals_and_then_resets_them(self):
        self.check("own-handlers")

    def test_blocked_signals_reach_neither_sigtimedwait_nor_ppoll_and_hide_no_work(self):
        self.check("blocked")

    def test_work_behind_a_bare_system_call_is_not_charged_to_that_call(self):
        self.compare(TOUCHY, "bare-calls")
        self.assertLess(self.share("hidden"), 0.1)
        self.assertBetween(self.share("[not sampled]"), 0.35, 0.65)

    def test_setgid_and_cancellation_still_work(self):
        self.check("libc")

    def test_the_message_of_a_failed_dlopen_stays(self):
        self.check("loader-error")

    def test_a_handler_with_a_large_frame_and_many_signal_stacks(self):
        self.check("large-handler")

    def test_the_program_keeps_all_its_descriptors(self):
        self.check("descriptors")


class Denied(AnyTimer, Sampled, support.WithoutPerf):
    def assertLibrariesHaveNames(self, **options):
        (self.dir / "plugin.c").write_text(PLUGIN)
        self.execute("cc", "-O1", "-shared", "-fPIC", "plugin.c", "-o", "0.so")
        for number in range(1, 200):
            shutil.copy(self.dir / "0.so", self.dir / f"{number}.so")
        self.perfloom("record", TOUCHY, "libraries", 200, **options)
        self.assertEqual(self.share("[unknown]"), 0)
        self.assertGreater(self.share("plugin"), 0.5)

    def test_libraries_that_are_loaded_in_a_hurry_have_their_names(self):
        self.assertLibrariesHaveNames()

    def test_libraries_have_their_names_if_the_process_ends_while_their_samples_are_unwound(self):
        (self.dir / "late.c").write_text(LATE_READER)
        self.execute("cc", "-shared", "-fPIC", "late.c", "-o", "late.so", "-ldl")
        self.assertLibrariesHaveNames(env=support.preloading("./late.so"))

    def test_a_filter_that_the_agent_passes_costs_no_samples(self):
        for how in ("prctl", "exec"):
            self.compare(SANDBOXED, how, "reboot", "socket")
            self.assertGreater(self.share("confined"), 0.25)
            self.assertNotIn("seccomp", self.lost())

    def test_a_filter_against_files_leaves_the_samples_their_names(self):
        self.compare(SANDBOXED, "prctl", "openat")
        self.assertGreater(self.share("confined"), 0.2)
        self.assertEqual(self.execute(support.PERFLOOM, "stat", SANDBOXED, "prctl", "openat").stdout, "alive\n")

    def test_a_filter_that_allows_next_to_nothing_is_named(self):
        self.compare(SANDBOXED, "only")
        self.assertIn("seccomp", self.lost())

    def test_a_replaced_preload_is_named(self):
        self.perfloom("record", "env", "LD_PRELOAD=libm.so.6", program("workers"), 1, 1, 300)
        (loss,) = [loss for loss in self.report("event")["lost"] if loss["topic"] == "agent-reach"]
        self.assertRegex(loss["text"], r"\(workers\).*LD_PRELOAD.*replaced")


class WithEvents(AnyTimer, Sampled, support.WithPerf):
    pass


class EachCall(Sampled, support.WithPerf):
    def test_no_filter_kills_the_program_for_a_call_of_the_agent(self):
        for call in ("openat", "getdents64", "readlinkat", "getrusage", "getppid", "prctl", "timer_create",
                     "timer_delete", "sigaltstack", "rt_sigreturn", "process_vm_readv", "perf_event_open",
                     "rt_sigtimedwait", "mremap"):
            for how in ("prctl", "seccomp", "exec")[:2 if call == "openat" else 3]:
                with self.subTest(call=call, how=how):
                    self.compare(SANDBOXED, how, call)


class EachCallDenied(EachCall):
    needs_perf = False
    denial = support.WithoutPerf.denial
