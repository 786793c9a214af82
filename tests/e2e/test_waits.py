"""Planted waits, beside the program's own clocks. Those hold however busy the machine is."""
import collections
import errno
import os
import re
import signal
import time

import support
from support import MS, PERFLOOM, program

WAITS = program("waits")


class WaitCase(support.Case):
    def record(self, *plan, name="waits", flags=()):
        """Keeps the wall and CPU time that the program has measured for each way of waiting."""
        stolen = support.stolen_ns()
        done = self.perfloom("record", *flags, "--", program(name), *plan)
        self.summary, self.stolen = done.stderr, support.stolen_ns() - stolen
        self.truth = {way: (int(wall), int(cpu)) for way, wall, cpu in map(str.split, done.stdout.splitlines())}
        self.main = min(self.rows("process"), key=lambda row: row["start_ns"])["pid"]

    def functions(self, kind, *flags):
        return {row["function"]: row for row in self.rows("function", "--time", kind, *flags)}

    def activities(self, *flags):
        return collections.Counter({(row["activity"], row["call"]): row["wall_ns"]
                                    for row in self.rows("activity", *flags)})

    def assertNear(self, value, truth, context=""):
        self.assertBetween(value, 0.9 * truth - self.stolen, 1.1 * truth + self.stolen, context)

    def assertWaited(self, *ways):
        rows = self.functions("wait", "--tid", self.main)
        for way in ways:
            wall, cpu = self.truth[way]
            self.assertNear(rows[f"in_{way}"]["wait_ns"], wall - cpu, way)
        return rows


class Planted:
    def test_each_long_wait_has_its_stack_region_and_reason(self):
        ways = {"sleep": ("sleep", "(clock_)?nanosleep"), "mutex": ("lock", "futex"), "pipe": ("io", "read"),
                "child": ("child", "wait4"), "select": ("sleep", "sleep")}
        self.record(*(word for way in ways for word in (way, 400)))
        rows = self.assertWaited(*ways)
        self.assertNear(rows["main"]["wait_ns"], sum(wall - cpu for wall, cpu in self.truth.values()))
        for way, doing in ways.items():
            found = self.activities("--region", way, "--tid", self.main)
            self.assertRegex(" ".join(found.most_common(1)[0][0]), f"^{' '.join(doing)}$")
            self.assertNear(found.total(), self.truth[way][0], way)
        # The child sleeps for 400 ms in the region that it has inherited.
        self.assertGreater(sum(ns for (activity, _), ns in self.activities("--region", "child").items()
                               if activity == "sleep"), 200 * MS)

    def test_a_thousand_naps_between_work(self):
        self.record("naps", 1500)
        self.assertWaited("naps")
        self.assertNear(self.functions("wall")["in_naps"]["wall_ns"], self.truth["naps"][0])

    def test_the_disk(self):
        self.record("disk", 1000)
        wall, cpu = self.truth["disk"]
        if cpu > 0.8 * wall:
            self.skipTest("this file system does not make a writer wait")
        self.assertWaited("disk")
        self.assertIn(("io", "fsync"), self.activities())

    def test_too_few_cpus(self):
        self.record("crowd", 900)
        self.assertWaited("crowd")
        wall, cpu = self.truth["crowd"]
        self.assertNear(self.activities("--region", "crowd")["cpu-queue", None], wall - cpu)

    def test_running_and_waiting_add_up_to_each_threads_life(self):
        self.record("compute", 100, "mutex", 200, "naps", 200, "join", 200, "child", 200)
        sums = collections.Counter()
        for row in self.rows("activity", "--per", "thread"):
            sums[row["tid"]] += row["wall_ns"]
        threads = self.rows("thread")
        self.assertEqual(len(threads), 4)
        for thread in threads:
            life = thread["end_ns"] - thread["start_ns"]
            self.assertBetween(sums[thread["tid"]], 0.97 * life - 5 * MS, 1.03 * life + 5 * MS + self.stolen, thread)

    def test_static_programs_and_frames_that_need_their_pointer(self):
        for name in ("waits_static", "waits_unoptimised"):
            self.record("sleep", 400, "array", 400, name=name)
            rows = self.assertWaited("sleep", "array")
            self.assertNear(rows["main"]["wait_ns"], sum(wall - cpu for wall, cpu in self.truth.values()), name)

    def test_a_deep_wait_has_its_callers_after_one_that_was_cut(self):
        self.record("huge_array", 200, "array", 400)
        self.assertIn("[cut]", self.assertWaited("array"))

    def test_no_system_call_is_cut_short(self):
        self.record("fragile_calls", 1000)
        self.assertLessEqual({("io", "write"), ("other-wait", "rt_sigtimedwait")}, set(self.activities()))

    def test_attached(self):
        job = self.start(WAITS, "compute", 0, "input", 0)
        job.stdout.readline()
        self.perfloom("record", "-p", job.pid, "--", "sleep", 0.5)
        self.stolen = 0
        wall = self.report("event")["run"]["wall_ns"]
        self.assertNear(self.functions("wait", "--region", "input")["in_input"]["wait_ns"], wall)
        # The regions are found after the first look, which stands for the time since the start.
        self.assertEqual(self.activities("--region", "input")["io", "read"], self.activities()["io", "read"])
        self.finish(job)

    def test_a_forbidden_look_leaves_a_row_and_its_cause(self):
        self.record("secret", 400)
        # The sleep lasts for 400 ms. The rest of its wall time is a wait for a CPU, which may be a row of its own.
        self.assertBetween(self.activities("--region", "secret")["not-sampled", None], 0.9 * 400 * MS - self.stolen,
                           1.1 * self.truth["secret"][0] + self.stolen)
        self.assertRegex(" ".join(self.summary.split()), "may not look where: .*dumpable")


class Kernel(Planted, WaitCase, support.WithPerf):
    pass


class Denied(Planted, WaitCase):
    denial = errno.EPERM


class Pools(WaitCase):
    def test_a_thousand_idle_threads_have_their_time_and_do_not_drown_the_summary(self):
        self.record("pool", 1000, "pipe", 1000, "compute", 200)
        rest = self.functions("wait")["rest"]["wait_ns"]
        lives = [row["end_ns"] - row["start_ns"] for row in self.rows("thread") if row["tid"] != self.main]
        self.assertNear(rest, sum(lives))
        # They have left their barrier, although a look at them all is costly while they keep the CPUs busy.
        self.assertGreater(self.activities()["sleep", "pause"], 1000 * self.truth["pipe"][0] / 2)
        self.assertRegex(self.summary, r"Wall time: +~[\d.]+ s in the main thread: .*\d+% io")
        self.assertRegex(self.summary, r"Waits most: +(in_pipe, in read|\w+, in cpu-queue)")
        self.assertRegex(self.summary, r"Runs most: +(burn_ms|in_pool)")
        self.assertLess(self.summary.index("Wall time:"), self.summary.index("context-switches"))

    def test_a_resting_thread_that_wakes_is_followed(self):
        self.record("pool", 50, "sleep", 1000, "pipe", 1000, "mutex", 1000)
        self.assertWaited("sleep", "pipe", "mutex")


class Times(WaitCase):
    def test_a_window_takes_its_part_of_a_long_wait(self):
        self.record("sleep", 700, "pipe", 700, flags=["--timeline"])
        start = next(row["start_ns"] for row in self.rows("span") if row["name"] == "pipe")
        rows = self.functions("wall", "--tid", self.main, "--from", f"{start - 200 * MS}ns",
                              "--to", f"{start + 400 * MS}ns")
        self.assertBetween(rows["in_sleep"]["wall_ns"], 150 * MS, 250 * MS)
        self.assertBetween(rows["in_pipe"]["wall_ns"], 350 * MS, 450 * MS)

    def test_a_checkpoint_has_the_wait_that_still_goes_on(self):
        job = self.start(PERFLOOM, "record", WAITS, "input", 0)
        support.wait_until((self.dir / "perfloom.db").exists)
        support.wait_until(lambda: self.report("event")["run"]["wall_ns"] > 900 * MS)
        report = self.report("function", "--time", "wait")
        self.assertFalse(report["run"]["finished"])
        waited = next(row["wait_ns"] for row in report["rows"] if row["function"] == "in_input")
        self.assertBetween(waited, 0.8 * report["run"]["wall_ns"], report["run"]["wall_ns"])
        self.finish(job)

    def test_a_stop_inside_a_sleep_is_told_from_the_sleep(self):
        for prefix in ([], ["sh", "-c", '"$@"; true', "sh"]):
            job = self.start(PERFLOOM, "record", "-q", *prefix, "sh", "-c", "echo $$; exec sleep 2", process_group=0)
            pid = int(job.stdout.readline())
            time.sleep(0.3)
            os.kill(pid, signal.SIGSTOP)
            start = time.monotonic_ns()
            time.sleep(1)
            stopped = time.monotonic_ns() - start
            os.kill(pid, signal.SIGCONT)
            self.finish(job)
            found = self.activities("--pid", pid)
            self.assertBetween(found["other-wait", "stopped"], 0.8 * stopped, 1.2 * stopped, found)
            self.assertNotIn(("other-wait", "restart_syscall"), found)

    def test_without_waits_a_report_of_them_says_what_to_do(self):
        self.record("compute", 50, flags=["--no-waits"])
        self.assertRefused(["report", "--time", "wait"], 2, "no waits", "perfloom record")
        self.assertNotIn("Wall time:", self.summary)
        self.assertIn("in_compute", self.functions("cpu"))


class Doctor(support.Case):
    def test_it_says_why_a_look_is_forbidden(self):
        self.assertRegex(self.perfloom("doctor").stdout, r"waiting stacks +.*sees where threads wait")
        if os.geteuid() != 0:
            self.skipTest("needs root, to make a program that its user may not read")
        hidden = self.dir / "perfloom"
        hidden.write_bytes((support.STAGE / "bin" / "perfloom").read_bytes())
        hidden.chmod(0o711)
        said = self.execute(hidden, "doctor", env={"LD_LIBRARY_PATH": str(support.STAGE / support.LIBDIR),
                                                   "ASAN_OPTIONS": "detect_leaks=0"}).stdout
        self.assertTrue(re.search(r"waiting stacks .*dumpable.* a row without a stack", " ".join(said.split())), said)
