"""Large machines, many ranks and tight limits. The 256 CPUs are a stand-in: see many_cpus.c."""
import os
import resource

import support
from support import MS, PERFLOOM, program

LARGE = support.preloading(program("many_cpus.so"))
COUNT_EVENTS = ["sh", "-c", "ls -l /proc/$PPID/fd | grep -c perf_event"]
ROAMED = {"at_home": 0.1, "abroad": 0.2, "in_thread": 0.3, "in_program": 0.4}


def limits(locked_kb, cpu=None):
    def apply():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (locked_kb << 10, locked_kb << 10))
        if cpu is not None:
            os.sched_setaffinity(0, [cpu])
    return apply


class Case(support.WithPerf):
    def setUp(self):
        super().setUp()
        self.cpus = sorted(os.sched_getaffinity(0))
        if len(self.cpus) < 2 or len(self.cpus) != os.cpu_count():
            self.skipTest("needs all CPUs of a machine that has several")


class Counting(Case):
    def check_workers(self, *command, **options):
        before = support.stolen_ns()
        lines = self.stat(*command, 2, 2, 40, **options).stdout.splitlines()
        stolen = support.stolen_ns() - before + 10 * MS
        rows = {row["tid"]: row for row in self.rows("thread")}
        self.assertEqual(len(lines), 6)
        for line in lines:
            _, tid, name, *own = line.split()
            cpu, faults, switches = map(int, own)
            row = rows[int(tid)]
            self.assertEqual(row["name"], name)
            self.assertNotRegex(row["quality"], "^partial|task-clock|faults|switches", line)
            # /proc gives the time before the gauge, and for a running thread that is up to a tick old.
            self.assertBetween(row["task-clock"], 0.9 * cpu - 10 * MS, 1.02 * cpu + stolen, line)
            if name.startswith("worker-"):
                self.assertBetween(row["page-faults"], 0.9 * faults - 3, faults + 30, line)
                self.assertBetween(row["context-switches"], 0.9 * switches - 3, switches + 20, line)

    def test_stat_opens_no_event_for_a_cpu(self):
        for settings in ({}, {"PERFLOOM_NO_AGENT": "1"}):
            opened = self.stat(*COUNT_EVENTS, flags=["-e", "task-clock,page-faults"], env={**LARGE, **settings})
            self.assertBetween(int(opened.stdout), 2, 14)

    def test_each_thread_has_its_row_on_a_large_machine(self):
        for name, locked_kb in (("workers", 64), ("workers_static", 1024)):
            self.check_workers(program(name), env=LARGE, preexec_fn=limits(locked_kb))

    def test_programs_that_lose_the_agent_keep_their_rows(self):
        script = self.dir / "job"
        for line in (f'{program("workers_static")} "$@"; true', f'exec {program("workers_static")} "$@"',
                     f'env -i {program("workers")} "$@"'):
            script.write_text(f"#!/bin/sh\n{line}\n")
            script.chmod(0o755)
            self.check_workers(script)

    def test_the_agent_is_not_handed_to_programs_on_other_machines(self):
        (self.dir / "srun").symlink_to("/usr/bin/env")
        for command in (["./srun"], ["sh", "-c", "./srun"]):
            self.assertNotIn("libperfloom-threads", self.stat(*command).stdout)
        self.assertIn("libperfloom-threads", self.stat("env").stdout)

    def test_a_static_program_that_is_spawned_keeps_its_row(self):
        (self.dir / "Makefile").write_text(f"all:\n\t@{program('workers_static')} 1 0 2\n")
        self.stat("make")
        self.assertEqual(len(self.rows("process")), 2)

    def test_no_row_of_a_swarm_is_lost_on_a_large_machine(self):
        self.stat(program("swarm"), 1000, 100, env=LARGE, preexec_fn=limits(64))
        self.assertEqual([row["quality"] for row in self.rows("thread")], ["measured"] * 1101)

    def test_an_event_that_usage_lacks_is_counted_for_each_thread(self):
        """Faults in user mode alone take a gauge, as hardware events do."""
        lines = self.stat(program("workers"), 2, 3, 0, flags=["-e", "page-faults:u"], env=LARGE).stdout
        rows = {row["tid"]: row for row in self.rows("thread")}
        for _, tid, name, _, faults, _ in map(str.split, lines.splitlines()):
            self.assertEqual(rows[int(tid)]["quality"], "measured")
            if name.startswith("worker-"):
                self.assertBetween(rows[int(tid)]["page-faults:u"], 500 * int(name[-1]), int(faults) + 30)

    def test_a_program_goes_on_when_the_collector_is_dead(self):
        script = f'kill -9 $PPID; for i in 1 2 3; do {program("workers_static")} 1 0 0; done; touch done'
        self.stat("sh", "-c", script, status=-9)
        support.wait_until((self.dir / "done").exists)


class Handovers(Case):
    """Faults in user mode take a gauge, as hardware events do."""

    def subjects(self, *command, **options):
        self.stat(*command, flags=["-e", "task-clock,page-faults,page-faults:u"], **options)
        return [row for row in self.rows("thread") if row["name"] == "subject"]

    def test_the_destructors_of_libraries_count_once(self):
        for prefix in ([], ["sh", "-c", '"$@"; true', "sh"]):
            (row,) = self.subjects(*prefix, program("handovers"), "destructor")
            self.assertEqual(row["quality"], "measured")
            self.assertGreater(row["task-clock"], 95 * MS)
            for event in ("page-faults", "page-faults:u"):
                self.assertBetween(row[event], 2000, 2500)
                self.assertBetween(self.totals()[event], 2000, 2700)

    def test_a_second_thread_that_execs_keeps_its_counts(self):
        for _ in range(5):
            (row,) = self.subjects(program("handovers"), "exec-in-thread")
            self.assertNotEqual(row["tid"], row["pid"])
            self.assertBetween(row["page-faults:u"], 2000, 2500)

    def test_a_short_trip_to_another_cpu_gives_no_wrong_count(self):
        rows = self.subjects(program("handovers"), "trips", env={"PERFLOOM_NO_AGENT": "1"},
                             preexec_fn=limits(8192, self.cpus[0]))
        self.assertEqual(len(rows), 10)
        for row in rows:
            self.assertTrue(row["quality"] != "measured" or min(row["page-faults"], row["page-faults:u"]) >= 300, row)

    def test_a_child_that_ends_before_its_spawn_returns_has_one_row(self):
        for _ in range(3):
            self.stat(program("handovers"), "slow-spawn", program("workers_static"), 1, 0, 2)
            self.assertEqual([row["command"] for row in self.rows("process")], ["handovers", "workers_static"])

    def test_shells_in_a_cleared_environment_have_rows(self):
        self.stat(program("handovers"), "shells")
        self.assertEqual(len(self.rows("process")), 11)


class Sampling(Case):
    def shares(self, *profiles):
        rows = self.rows("function", *profiles)
        whole = sum(row["self_task-clock"] for row in rows)
        return {row["function"]: row["task-clock"] / whole for row in rows}

    def test_record_pays_only_for_the_cpus_of_the_job(self):
        opened = self.perfloom("record", "-e", "task-clock", *COUNT_EVENTS, env=LARGE,
                               preexec_fn=limits(8192, self.cpus[0]))
        self.assertBetween(int(opened.stdout), 3, 12)

    def test_a_job_that_leaves_its_cpus_is_still_sampled(self):
        for flags in ([], ["--sampler", "kernel"]):
            before = support.stolen_ns() + support.interrupts_ns()
            self.perfloom("record", *flags, program("roamer"), 150, preexec_fn=limits(8192, self.cpus[0]))
            foreign = (support.stolen_ns() + support.interrupts_ns() - before) / self.totals()["task-clock"]
            shares = self.shares()
            for name, share in ROAMED.items():
                self.assertAlmostEqual(shares.get(name, 0), share, delta=0.05 + foreign, msg=f"{flags} {shares}")
            self.assertNotRegex(" ".join(row["quality"] for row in self.rows("thread")), "(^| )partial|task-clock")
            self.assertEqual([row["command"] for row in self.rows("process")], ["roamer"] * 2)

    def test_a_collector_that_falls_behind_lowers_its_rate_and_keeps_the_shares(self):
        for sampler in ("kernel", "signal"):
            (self.dir / "busy").touch()
            light, heavy = map(int, self.perfloom(
                "record", "--sampler", sampler, "-F", 10000, program("deep_split"), 600,
                env=LARGE, preexec_fn=limits(8192, self.cpus[0])).stdout.split())
            shares = self.shares()
            self.assertAlmostEqual(shares["light"] / (shares["light"] + shares["heavy"]), light / (light + heavy),
                                   delta=0.1, msg=sampler)
            self.assertIn("thinned-samples", [note["topic"] for note in self.report("event")["notes"]])

    def test_a_thread_that_gets_no_ring_is_not_said_to_be_in_the_kernel(self):
        def starve():
            resource.setrlimit(resource.RLIMIT_NOFILE, (28, 28))
            # The signal sampler needs a roomy channel, and so cannot step in.
            resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))

        self.perfloom("record", "-e", "task-clock", program("roamer"), 50, "child", env=LARGE, preexec_fn=starve)
        self.assertIn("were not sampled", self.lost_text())
        self.assertEqual(self.shares(), {"[not sampled]": 1})

    def check_ranks(self, count, locked_kb, bound):
        """Each rank waits until all have started, so that all hold their rings at once."""
        ranks = [self.start(PERFLOOM, "record", "-q", "-o", f"{rank}.db", "sh", "-c",
                            f"echo; read go; exec {program('roamer')} 10 child",
                            env={**LARGE, "OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": str(count)},
                            preexec_fn=limits(locked_kb, self.cpus[rank % 2] if bound else None))
                 for rank in range(count)]
        for rank in ranks:
            rank.stdout.readline()
        for rank in ranks:
            self.finish(rank, input=b"\n")
        self.assertEqual({(row["quality"], row["task-clock"] > 39 * MS) for row in self.rows("process", ".")},
                         {("measured", True)})
        found = [row for row in self.rows("function", "--per", "rank", ".") if row["function"] == "main"]
        self.assertEqual(len(found), count)
        self.assertGreater(sum(row["task-clock"] for row in found), 0.8 * 40 * MS * count)

    def test_a_few_ranks_get_right_profiles_with_64_kb_of_locked_memory(self):
        for bound in (False, True):
            self.check_ranks(8, 64, bound)

    def test_128_ranks_all_get_their_counts_and_samples(self):
        self.skip_if_sanitized("128 sanitized collectors take too much memory")
        for locked_kb, bound in ((8192, False), (64, True)):
            self.check_ranks(128, locked_kb, bound)
