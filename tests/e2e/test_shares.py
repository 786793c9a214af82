"""Shares that add up: over functions, the kernel, regions and seconds, with and without privilege."""
import collections
import os

import support
from support import MS, program

SHARES = program("shares")
POINTS = 0.03
Phase = collections.namedtuple("Phase", "name begin end used")


class AnyUser:
    def record(self, *command, **options):
        stolen, interrupts = support.stolen_ns(), support.interrupts_ns()
        result = self.perfloom("record", "--", *command, **options)
        self.stolen_ns = support.stolen_ns() - stolen
        self.foreign_ns = self.stolen_ns + support.interrupts_ns() - interrupts
        self.run_record = self.report("event")["run"]
        return result

    def weights(self, *flags):
        """The weight of all that passes, and of each function with what it calls."""
        rows = self.rows("function", *flags)
        return sum(row["self_task-clock"] for row in rows), {row["function"]: row["task-clock"] for row in rows}

    def foreign_share(self, used):
        """How far a share can move if all the time of the hypervisor and of interrupts fell into this work."""
        return self.foreign_ns / (used.total() + self.foreign_ns)

    def assertWhole(self, weight, points):
        total = self.totals()["task-clock"]
        self.assertAddsUp(weight, total, points * total, self.stolen_ns)

    def assertShares(self, used, *flags, points=POINTS):
        whole, weights = self.weights(*flags)
        points += self.foreign_share(used)
        for name, ns in used.items():
            self.assertAlmostEqual(weights.get(name, 0) / whole, ns / used.total(), delta=points,
                                   msg=f"{name} with {flags}: {weights} for {used}")
        # The reads are all in the kernel. Of a page fault, an unknown part is not.
        reads = used["read_noise"] + used["read_zeros"]
        self.assertBetween(weights["[kernel]"] / whole, (reads + used["fault"] / 2) / used.total() - points,
                           (reads + used["fault"]) / used.total() + points, flags)
        return whole

    def record_phases(self, case):
        phases = []
        for name, begin, end, *pairs in map(str.split, self.record(SHARES, case).stdout.splitlines()):
            since = [f"{int(time) - self.run_record['started_unix_ns']}ns" for time in (begin, end)]
            phases.append(Phase(name, *since, collections.Counter(dict(zip(pairs[::2], map(int, pairs[1::2]))))))
        return phases

    def test_two_callers_of_one_system_call_in_one_region(self):
        # Without privilege this rests on looks at the stack, of which a busy machine allows few.
        self.assertShares(self.record_phases("two_readers")[0].used, points=0.08)

    def test_a_known_split_over_functions_kernel_time_regions_and_seconds(self):
        phases = self.record_phases("phases")
        used = phases[0].used + phases[1].used
        whole = self.assertShares(used)
        self.assertWhole(whole, 0.01)
        for phase in phases:
            for flags in (["--region", phase.name], ["--from", phase.begin, "--to", phase.end]):
                self.assertAlmostEqual(self.assertShares(phase.used, *flags) / whole,
                                       phase.used.total() / used.total(),
                                       delta=POINTS + self.foreign_share(used), msg=flags)

    def test_short_threads_are_sampled_or_said_not_to_be(self):
        self.record(SHARES, "short_threads")
        threads = self.rows("thread")
        whole, _ = self.weights()
        self.assertWhole(whole, POINTS)
        main, _ = self.weights("--tid", threads[0]["tid"])
        self.assertAlmostEqual(main / whole, threads[0]["task-clock"] / self.totals()["task-clock"], delta=POINTS)

    def test_256_busy_threads_lose_no_samples(self):
        self.skip_if_sanitized("the sanitizer's allocator makes the copying of samples many times slower")
        self.record(SHARES, "crowd")
        self.assertEqual([loss for loss in self.report("function")["lost"] if loss["topic"] == "samples"], [])
        whole, _ = self.weights()
        self.assertWhole(whole, POINTS)


class WithKernelSampler:
    def assertHalves(self, *prefix):
        truth = float(self.record(*prefix, SHARES, "periodic").stdout)
        _, weights = self.weights()
        first, second = weights["first_half"], weights["second_half"]
        # A thread that has waited for its CPU goes on at a tick of the scheduler, and so in step with the loop.
        undisturbed = self.totals()["context-switches"] < 20
        self.assertAlmostEqual(first / (first + second), truth, delta=POINTS if undisturbed else 0.15)

    def test_the_period_does_not_lock_on_to_a_loop_of_a_millisecond(self):
        self.assertHalves()

    def test_preemption_does_not_stretch_the_period_to_that_of_the_loop(self):
        pinned = ["taskset", "-c", max(os.sched_getaffinity(0))]
        self.start(*pinned, SHARES, "preempt")
        self.assertHalves(*pinned)


class Root(AnyUser, WithKernelSampler, support.AsRoot):
    def test_kernel_frames_have_their_names(self):
        if not any(int(line.split()[0], 16) for line in self.execute("tail", "/proc/kallsyms").stdout.splitlines()):
            self.skipTest("the kernel hides its addresses")
        self.record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50")
        modules = {row["function"]: row["module"] for row in self.rows("function")}
        self.assertEqual(modules["vfs_read"], "[kernel]")


class Unprivileged(AnyUser, WithKernelSampler, support.WithPerf):
    pass


class Denied(AnyUser, support.WithoutPerf):
    def test_a_program_that_cannot_be_sampled_is_a_row_under_its_process(self):
        self.record(program("workers_static"), 1, 1, 200)
        lines = self.perfloom("export", "--format", "folded", "-o", "-").stdout.splitlines()
        counts = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
        (row,) = [row for row in self.rows("function") if row["function"] == "[not sampled]"]
        self.assertEqual(row["self"], 0)
        self.assertGreater(row["task-clock"], 100 * MS)
        self.assertGreater(counts["workers_static;[not sampled]"], 100)
