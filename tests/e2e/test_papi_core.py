"""libpapi's event sets: error codes, estimates, and none of PAPI's faults."""
import os
import re
import shutil
import signal

import support
from support import program

PEER = support.PEERS / "papi"
OURS = support.STAGE / support.LIBDIR / "perfloom" / "papi" / "lib"


class AnyMethod:
    def test_errors_are_papis_codes(self):
        self.execute(program("papi_errors"))

    def test_a_child_can_neither_read_nor_stop_its_parents_count(self):
        self.execute(program("papi_life"), "fork")

    def test_fork_beside_a_busy_thread_does_not_hang(self):
        self.execute(program("papi_life"), "busy-fork")

    def test_concurrent_init_does_not_hang_and_ended_threads_leak_nothing(self):
        self.execute(program("papi_life"), "threads")

    def test_nothing_leaks_through_exec(self):
        self.assertNotIn("perf_event", self.execute(program("papi_life"), "exec").stdout)

    def test_a_thread_that_calls_in_after_shutdown_gets_an_error(self):
        self.execute(program("papi_life"), "shutdown")

    def test_a_set_counts_the_thread_that_starts_it(self):
        self.execute(program("papi_life"), "hand-over")

    def test_another_thread_may_read_reset_and_stop_a_running_set(self):
        self.execute(program("papi_life"), "guest")

    def test_short_runs_begin_at_zero_and_keep_their_value(self):
        self.execute(program("papi_life"), "short-runs")

    def test_a_handler_that_is_slower_than_its_period_leaves_time_for_the_program(self):
        self.execute(program("papi_overflow"), "slow", "perf::TASK-CLOCK", "1000000")

    def test_a_long_blocked_overflow_signal_neither_kills_nor_loses_calls(self):
        self.execute(program("papi_overflow"), "blocked", "perf::TASK-CLOCK", "200000")

    def test_a_handler_may_clean_up_a_set_with_another_call_due(self):
        self.execute(program("papi_overflow"), "cleanup", "perf::TASK-CLOCK", "1000000")

    def test_the_page_faults_of_exec_do_not_signal_the_new_program(self):
        if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (5, 13):
            self.skipTest("events are removed on exec since Linux 5.13")
        for threshold in ("1", "2"):
            self.execute(program("papi_overflow"), "exec", "perf::PAGE-FAULTS", threshold)

    def test_an_overflow_that_is_pending_at_an_exec_does_not_kill_the_new_program(self):
        for event, threshold in (("perf::PAGE-FAULTS", 1), ("perf::PAGE-FAULTS", 9), ("perf::TASK-CLOCK", 200000)):
            self.execute(program("papi_overflow"), "pending", event, threshold)

    def test_a_thread_that_takes_only_papis_signal_gets_its_calls(self):
        for event, threshold in (("perf::PAGE-FAULTS", "9"), ("perf::TASK-CLOCK", "200000")):
            self.execute(program("papi_overflow"), "masked", event, threshold)

    def test_a_sigio_that_is_not_about_overflow_still_kills(self):
        self.execute(program("papi_overflow"), "sigio", "perf::TASK-CLOCK", "1000000", status=-signal.SIGIO)

    def test_an_estimate_says_so_once_unless_silenced(self):
        if support.HAVE_PMU and not self.denial:
            self.skipTest("this machine counts cycles")
        command = program("papi_life"), "threads"
        cause = "perf_event is denied" if self.denial else ".*"
        self.assertRegex(self.execute(*command, env={"PERFLOOM_QUIET": ""}).stderr,
                         rf"\Aperfloom: {cause}, so PAPI_TOT_CYC is estimated.*\n\Z")
        self.assertEqual(self.execute(*command, env={"PERFLOOM_QUIET": "1"}).stderr, "")
        self.assertIn("PAPI_add_event", self.execute(*command, env={"PERFLOOM_STRICT": "1"}, status=99).stderr)


class Unprivileged(AnyMethod, support.WithPerf):
    pass


class Denied(AnyMethod, support.WithoutPerf):
    pass


class BuiltAgainstPapi(support.AsRoot):
    """One binary gives the same results on PAPI's library and on ours."""

    def check(self, *flags):
        self.execute("cc", "-D_GNU_SOURCE", support.SOURCE / "tests/programs/papi_errors.c", *flags, "-lpapi",
                     "-Wl,--enable-new-dtags")
        self.assertIn(str(OURS), self.execute("ldd", "a.out", env={"LD_LIBRARY_PATH": str(OURS)}).stdout)
        self.execute("./a.out", env={"LD_LIBRARY_PATH": str(OURS)})

    def test_debians(self):
        if not os.path.exists("/usr/include/papi.h"):
            self.skipTest("Debian's PAPI is not installed")
        self.check()

    def test_conda_forges(self):
        if not (PEER / "include" / "papi.h").exists():
            self.skipTest("conda-forge's PAPI is not here")
        self.check(f"-I{PEER}/include", f"-L{PEER}/lib", f"-Wl,-rpath,{PEER}/lib")
        on_peer = self.execute("./a.out", env={"IS_PEER": "1"}, status=None)
        if on_peer.returncode == 77:
            self.skipTest("PAPI cannot count on this machine")
        self.assertEqual((on_peer.returncode, on_peer.stdout), (0, ""))


class Helgrind(support.Case):
    def test_threads_that_set_up_and_overflow_at_once_do_not_race(self):
        if not shutil.which("valgrind"):
            self.skipTest("valgrind is not installed")
        self.execute("valgrind", "-q", "--tool=helgrind", "--fair-sched=yes", "--error-exitcode=3",
                     program("papi_life"), "threads")
