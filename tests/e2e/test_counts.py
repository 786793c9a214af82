"""The figures of `stat`, against what the kernel tells each thread about itself."""
import errno
import os
import resource
import shutil
import signal

import support
from support import MS, program

LATE_POLL = support.preloading(program("late_poll.so"))


def tighten_limits():
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))
    resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))


class AnyMethod:
    def check_workers(self, name):
        before = support.stolen_ns()
        lines = self.stat(program(name), 3, 3, 25).stdout.splitlines()
        stolen = support.stolen_ns() - before + 10 * MS
        report = self.report("thread")
        rows = {row["tid"]: row for row in report["rows"]}
        self.assertEqual(report["lost"], [])
        self.assertEqual(len(report["rows"]), 12)
        self.assertEqual(len(lines), 12)
        for line in lines:
            pid, tid, thread_name, *own = line.split()
            cpu, faults, switches = map(int, own)
            row = rows[int(tid)]
            self.assertEqual((row["pid"], row["name"], row["quality"]), (int(pid), thread_name, "measured"))
            # The first thread's own clock also has the time between fork and exec.
            early = 5 * MS if pid == tid else MS
            self.assertBetween(row["task-clock"], 0.9 * cpu - early, 1.02 * cpu + stolen, line)
            if pid != tid:
                self.assertBetween(row["page-faults"], faults - 3, faults + 30, line)
                self.assertBetween(row["context-switches"], switches, switches + 20, line)

    def test_each_thread_matches_its_own_clock_in_20_of_20_runs(self):
        for _ in range(20):
            self.check_workers("workers")

    def test_processes_hold_their_threads_and_add_up_to_the_total(self):
        self.stat(program("workers"), 3, 2, 20)
        processes, threads = self.rows("process"), self.rows("thread")
        first = min(processes, key=lambda row: row["start_ns"])
        self.assertEqual([row["ppid"] for row in processes if row is not first], [first["pid"]] * 2)
        for row in processes:
            own = sum(thread["task-clock"] for thread in threads if thread["pid"] == row["pid"])
            self.assertEqual((row["command"], row["threads"]), ("workers", 3))
            self.assertBetween(row["task-clock"], own, own + 10 * MS)
        whole = sum(row["task-clock"] for row in processes)
        self.assertBetween(self.totals()["task-clock"], whole, whole + 30 * MS)

    def test_no_row_of_a_swarm_is_lost(self):
        self.stat(program("swarm"), 2000, 400)
        report = self.report("thread")
        self.assertEqual(len(report["rows"]), 2401)
        self.assertEqual({row["quality"] for row in report["rows"]}, {"measured"})
        self.assertEqual(len(self.rows("process")), 401)

    def test_exec_renames_a_process(self):
        self.stat("sh", "-c", "sleep 0; exec env true")
        self.assertEqual(sorted(row["command"] for row in self.rows("process")), ["sleep", "true"])

    def test_exec_by_a_second_thread_keeps_its_work(self):
        self.stat(program("oddities"), "exec-in-thread", program("workers"), 1, 0, 100)
        (row,) = self.rows("process")
        self.assertEqual(row["command"], "workers")
        self.assertGreater(row["task-clock"], 90 * MS)

    def test_exec_by_a_second_thread_counts_once(self):
        for name in ("workers", "workers_static"):
            self.stat(program("oddities"), "exec-in-thread", program(name), 1, 1, 200)
            self.assertLess(sum(row["task-clock"] or 0 for row in self.rows("thread")),
                            1.1 * self.totals()["task-clock"], name)

    def test_totals_agree_with_the_kernels_accounting(self):
        for prefix in ([], ["sh", "-c", '"$@"; true', "sh"]):
            _, faults = map(int, self.stat(*prefix, program("oddities"), "kernel-faults", 5000).stdout.split())
            (row,) = [row for row in self.rows("event") if row["event"] == "page-faults"]
            self.assertBetween(row["total"], max(faults - 150, 5000), faults + 400)
            self.assertEqual((row["quality"], row["user_only"]), ("measured", 0))
            (row,) = [row for row in self.rows("process") if row["command"] == "oddities"]
            self.assertTrue(row["page-faults"] >= 5000 or "page-faults=partial" in row["quality"], row)
            cpu, _ = map(int, self.stat(*prefix, program("oddities"), "short-threads", 2000).stdout.split())
            self.assertGreater(self.totals()["task-clock"], 0.95 * cpu - 5 * MS)

    def test_threads_that_exit_ends_are_counted(self):
        self.stat(program("oddities"), "exit-early")
        busy = [row for row in self.rows("thread") if row["task-clock"] > 90 * MS]
        self.assertEqual([row["quality"] for row in busy], ["measured"] * 2)

    def test_a_thread_outlives_the_first_one(self):
        self.stat(program("oddities"), "leader-leaves")
        busiest, first = self.rows("thread")
        self.assertEqual(first["tid"], first["pid"])
        self.assertGreater(busiest["task-clock"], 90 * MS)
        self.assertGreaterEqual(busiest["end_ns"], first["end_ns"])

    def test_a_crash_or_kill_gives_a_whole_profile(self):
        for number in (signal.SIGSEGV, signal.SIGKILL, signal.SIGTERM):
            summary = self.stat(program("oddities"), "die", int(number), status=128 + number).stderr
            self.assertIn(f"killed by signal {int(number)}", summary)
            report = self.report("thread")
            self.assertEqual(report["run"]["signal"], number)
            self.assertEqual(len(report["rows"]), 3)
            self.assertGreater(self.totals()["task-clock"], 180 * MS)
            for row in report["rows"][:2]:
                self.assertEqual(row["quality"], "partial" if self.denial else "measured")
                self.assertGreater(row["task-clock"], 0 if self.denial else 90 * MS)

    def test_low_limits_leave_the_figures_whole(self):
        self.stat(program("workers"), 2, 2, 20, preexec_fn=tighten_limits)
        self.assertEqual([row["quality"] for row in self.rows("thread")], ["measured"] * 6)

    def test_cycles_without_a_pmu_are_labelled_and_strict_mode_refuses_them(self):
        if support.HAVE_PMU and not self.denial:
            self.skipTest("this machine counts cycles")
        summary = self.stat(program("workers"), 1, 1, 20, flags=["-e", "task-clock,cycles"]).stderr
        self.assertIn("~ estimated", summary)
        report = self.report("thread")
        self.assertEqual(report["quality"], {"task-clock": "measured", "cycles": "estimated"})
        row = report["rows"][0]
        self.assertEqual(row["quality"], "cycles=estimated")
        self.assertBetween(row["cycles"] / row["task-clock"], 0.3, 7)
        self.assertRefused(["stat", "-e", "cycles", "true"], 125, "'cycles'", "PERFLOOM_STRICT",
                           env={"PERFLOOM_STRICT": "1"})
        self.assertRefused(["stat", "-e", "instructions", "touch", "ran"], 125, "'instructions'")
        self.assertFalse((self.dir / "ran").exists())


class Unprivileged(AnyMethod, support.WithPerf):
    def test_a_static_program_is_followed_like_any_other(self):
        self.check_workers("workers_static")
        self.assertEqual(self.report("event")["run"]["method"], "perf_event")


class Root(AnyMethod, support.AsRoot):
    pass


class Traced(AnyMethod, support.Traced):
    def test_low_limits_leave_the_figures_whole(self):
        """With no agent and no ring, that holds for the totals, and the rows say what they are."""
        lines = self.stat(program("workers"), 2, 2, 20, preexec_fn=tighten_limits).stdout.splitlines()
        own = {int(line.split()[1]): int(line.split()[3]) for line in lines}
        self.assertEqual({row["quality"] for row in self.rows("event")}, {"measured"})
        self.assertGreater(self.totals()["task-clock"], 0.9 * sum(own.values()))
        for row in self.rows("thread"):
            self.assertTrue(row["quality"] != "measured" or row["task-clock"] > 0.9 * own[row["tid"]] - 5 * MS, row)


class Denied(AnyMethod, support.WithoutPerf):
    def test_each_denial_is_named_with_its_remedy(self):
        for self.denial in (errno.EACCES, errno.EPERM, errno.ENOSYS):
            self.stat("true")
            report = self.report("process")
            self.assertEqual(report["run"]["method"], "agent")
            self.assertRegex(report["notes"][0]["text"], "CAP_PERFMON|sysctl|only another")

    def test_a_static_program_comes_from_proc_and_is_labelled_partial(self):
        lines = self.stat(program("workers_static"), 1, 2, 300).stdout.splitlines()
        own = {int(line.split()[1]): int(line.split()[3]) for line in lines}
        workers = [row for row in self.rows("thread") if row["tid"] != row["pid"]]
        self.assertEqual([row["quality"] for row in workers], ["partial"] * 2)
        for row in workers:
            self.assertBetween(row["task-clock"], 1, own[row["tid"]] + MS)
        self.assertGreaterEqual(self.totals()["task-clock"], sum(own.values()) - MS)

    def test_the_users_preload_stays(self):
        shown = self.stat("sh", "-c", "echo $LD_PRELOAD", env=support.preloading("libm.so.6")).stdout
        self.assertRegex(shown, r"libperfloom-threads\.so:libm\.so\.6$")


class LatePoll(support.WithPerf):
    """/proc shows what has happened before the agent's reports of it are applied."""

    def test_a_second_thread_that_execs_counts_once(self):
        self.stat(program("handovers"), "exec-in-thread", env=LATE_POLL)
        first, second = sorted(self.rows("thread"), key=lambda row: row["tid"] != row["pid"])
        self.assertEqual((first["name"], second["name"]), ("handovers", "subject"))
        self.assertLess(first["page-faults"] or 0, 1000)
        self.assertGreater(second["page-faults"], 2000)

    def test_a_child_starts_after_its_parent_and_its_exec_ends_its_regions(self):
        self.stat(program("marks"), "exec", "sleep", 0.1, env=LATE_POLL)
        self.assertEqual([(row["path"], row["threads"]) for row in self.rows("region")], [("before exec", 1)])
        parent, child = sorted(self.rows("process"), key=lambda row: row["start_ns"])
        self.assertLess(parent["start_ns"], child["start_ns"])
        self.assertEqual(child["ppid"], parent["pid"])


class SetUserId(support.WithPerf):
    def test_the_time_of_a_set_user_id_child_is_in_the_total_and_its_row_is_partial(self):
        if os.geteuid() != 0 or os.statvfs(self.dir).f_flag & os.ST_NOSUID:
            self.skipTest("needs root, and a file system with set-user-ID programs")
        shutil.copy(program("workers"), self.dir)
        os.chown(self.dir / "workers", support.NOBODY - 1, support.NOBODY)
        (self.dir / "workers").chmod(0o4750)
        self.stat("sh", "-c", "./workers 1 1 200; true")
        self.assertGreater(self.totals()["task-clock"], 195 * MS)
        (row,) = [row for row in self.rows("process") if row["command"] == "workers"]
        self.assertTrue(row["task-clock"] > 195 * MS or "partial" in row["quality"], row)
        # Without the agent nothing polls /proc, and the row has only what perf_event has seen.
        self.stat("sh", "-c", "./workers 1 1 200; true", env={"PERFLOOM_NO_AGENT": "1"})
        self.assertGreater(self.totals()["task-clock"], 195 * MS)
        report = self.report("process")
        self.assertEqual([row["task-clock"] < 50 * MS for row in report["rows"]], [True] * 2)
        self.assertEqual(sum("partial" in row["quality"] for row in report["rows"]), 1)
        self.assertIn("unattributed-cpu-ns", [loss["topic"] for loss in report["lost"]])

    def test_an_unreadable_program_is_named_as_the_cause_of_missing_samples(self):
        shutil.copy(program("workers"), self.dir)
        (self.dir / "workers").chmod(0o111)
        self.perfloom("record", "--sampler", "kernel", "./workers", 1, 1, 300)
        self.assertRegex(self.perfloom("report", "--format", "json").stdout,
                         "No sample stands for .* that this user may not read")
