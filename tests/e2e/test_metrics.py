"""-M: for the run, its tasks and its regions, in each format, and from stored profiles."""
import json
import os

import support
import test_events
from support import PERFLOOM, program


class Refusals(support.Case):
    def test_a_metric_that_the_machine_lacks_is_refused_before_the_program_starts(self):
        listed = self.perfloom("list", "metric").stdout
        for name in ("ipc", "flops", "llc-miss-ratio", "memory-bandwidth", "retiring", "energy"):
            if f" {name} " not in listed:
                self.assertRefused(["stat", "-M", name, "touch", "ran"], 125, f"'{name}', which takes")
        self.assertRefused(["record", "-M", "icp", "touch", "ran"], 125, "did you mean 'ipc'")
        self.assertFalse((self.dir / "ran").exists())

    def test_ipc_is_never_made_of_estimated_cycles(self):
        if support.HAVE_PMU:
            self.skipTest("this machine counts cycles")
        self.assertNotIn("--exact", self.perfloom("stat", "-M", "ipc", "true", status=125).stderr)
        self.assertRefused(["stat", "-M", "flops", "true"], 125, "--exact")


class Exact(support.Case):
    def setUp(self):
        super().setUp()
        if "exact counts" not in (doctor := self.perfloom("doctor").stdout) or \
                doctor.split("exact counts")[1].split()[0] != "yes":
            self.skipTest("needs Valgrind")

    def test_the_flop_rate_is_that_of_a_known_loop(self):
        done = self.stat(program("known_counts"), "instructions", flags=["--exact", "-M", "flops"])
        self.assertRegex(done.stderr, r"flops +~[\d.]+ [kMG]?FLOP/s")
        report = json.loads(self.perfloom("report", "--format", "json").stdout)
        (row,), (metric,) = report["rows"], report["metrics"]
        self.assertEqual((row["metric"], row["unit"], row["quality"]), ("flops", "FLOP/s", "estimated"))
        self.assertEqual((metric["value"], metric["formula"]), (row["value"], "fp-operations / seconds"))
        self.assertAlmostEqual(row["value"] * report["run"]["wall_ns"] / 1e9, self.totals()["fp-operations"], delta=1)

        rounds = sum(int(line.split()[1]) for line in done.stdout.splitlines())
        regions = support.parse_csv(self.perfloom("report", "--by", "region", "--format", "csv").stdout)
        operations = {row["name"]: float(row["flops"]) * int(row["wall_ns"]) / 1e9 for row in regions}
        self.assertAlmostEqual(operations["long"] - operations["short"], 32 * rounds, delta=1)
        self.assertRefused(["stat", "--exact", "-M", "ipc", "true"], 125, "no true count of 'cycles'")


class Sockets(test_events.InNamespace):
    """The made-up PMUs count nanoseconds: the package takes 50 W, and four counters move 64 bytes in each."""

    WATTS, BYTES_PER_S = 50, 4 * 64e9

    def setUp(self):
        super().setUp()
        place = {"type": test_events.SOFTWARE, "cpumask": str(min(os.sched_getaffinity(0)))}
        self.make_up("power", {**place, "events/energy-pkg": "config=0", "events/energy-pkg.unit": "Joules",
                               "events/energy-pkg.scale": "5e-8"})
        for pmu in ("uncore_imc_0", "uncore_imc_1"):
            self.make_up(pmu, place)
            for number, event in enumerate(("events/cas_count_read", "events/cas_count_write")):
                self.make_up(pmu, {event: f"config=0,config1={number}", event + ".unit": "MiB",
                                   event + ".scale": "6.103515625e-5"})

    def measure(self, *command, name="perfloom.db", **options):
        return self.inside(PERFLOOM, "stat", "-o", name, "-M", "energy,power,memory-bandwidth", *command, **options)

    def metrics(self, *profiles):
        rows = json.loads(self.perfloom("report", *profiles, "--format", "json").stdout)["rows"]
        return {row["metric"]: row["value"] for row in rows}, {row["quality"] for row in rows}

    def assertNear(self, value, expected):
        self.assertBetween(value, 0.8 * expected, 1.2 * expected)

    def test_the_run_has_them_and_its_processes_do_not(self):
        self.assertRegex(self.measure("sleep", 0.3).stderr, r"power +[\d.]+ W +\(whole machine\)")
        values, qualities = self.metrics()
        self.assertNear(values["power"], self.WATTS)
        self.assertNear(values["memory-bandwidth"], self.BYTES_PER_S)
        self.assertNear(values["energy"], self.WATTS * self.report("event")["run"]["wall_ns"] / 1e9)
        self.assertEqual(qualities, {"measured"})
        self.assertEqual([row["power"] for row in self.rows("process")], [None])

    def test_a_region_counts_the_machine_once_for_its_whole_team(self):
        self.measure(program("teams"), "uneven")
        solve, work = self.rows("region")
        self.assertNear(solve["power"], self.WATTS)
        self.assertNear(solve["memory-bandwidth"], self.BYTES_PER_S)
        self.assertNear(solve["energy"], self.WATTS * solve["wall_ns"] / 1e9)
        self.assertEqual(solve["quality"], "measured")
        # Three of the four callers of this one are not the main thread.
        self.assertNear(work["power"], self.WATTS)
        self.assertIn("energy=partial", work["quality"])
        self.assertEqual(sum(row["power"] is not None for row in self.rows("region", "--per", "thread")), 2)

    def test_processes_that_share_a_region_have_its_rates_and_no_sum(self):
        self.measure("sh", "-c", '"$0" uneven & "$0" uneven; wait', program("teams"))
        solve = self.rows("region")[0]
        self.assertNear(solve["power"], self.WATTS)
        self.assertEqual((solve["energy"], solve["power/energy-pkg/"]), (None, None))
        self.assertEqual([row["energy"] > 0 for row in self.rows("region", "--per", "process") if not row["depth"]],
                         [True, True])

    def test_ranks_on_one_host_count_its_sockets_once(self):
        for rank in (0, 1):
            self.measure("sleep", 0.1 + rank / 10, name="%r.db", env={"PMI_RANK": str(rank), "PMI_SIZE": "2"})
        values, qualities = self.metrics("0.db", "1.db")
        self.assertEqual(values["energy"], max(self.metrics(name)[0]["energy"] for name in ("0.db", "1.db")))
        self.assertEqual(qualities, {"estimated"})
