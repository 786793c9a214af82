"""`perfloom diff` and its gate."""
import json

import made_up
import support
from support import parse_csv, program


class Diff(support.Case):
    def counted(self, name, instructions, quality="exact", user_only=1, **more):
        made_up.profile(self, name, event=[(1, "task-clock", "ns", 0, 5000, "measured"),
                                           (2, "instructions", "", user_only, instructions, quality)], **more)

    def with_regions(self, name, walls):
        """Paths have one name or two, and a parent comes first."""
        ids = {path: i for i, path in enumerate(walls, 1)}
        made_up.profile(self, name, process=[(1, 9, 1, "app")], thread=[(1, 1, 9, "app")],
                        region_event=[(1, "task-clock", "ns", 0)],
                        region=[(i, ids.get(path.rpartition("/")[0]), path.split("/")[-1]) for path, i in ids.items()],
                        region_use=[(i, i, 1, 1, 0, walls[path], 0) for path, i in ids.items()])

    def diff(self, *flags, status=0):
        return self.perfloom("diff", "old", "new", *flags, status=status)

    def changes(self, view, key, figure, *flags):
        rows = json.loads(self.diff("--by", view, "--format", "json", *flags).stdout)["rows"]
        return [(row[key], row["old"], row["new"], row["change"], row["status"])
                for row in rows if row["figure"] == figure]

    def assertTrouble(self, flags, *phrases):
        self.assertRefused(["diff", "old", "new", *flags], 2, *phrases)


class Tables(Diff):
    def test_the_totals_come_by_default(self):
        self.counted("old", 2_000_000)
        self.counted("new", 1_500_000)
        self.assertRegex(self.diff().stdout.splitlines()[1], r"instructions +2,000,000 +1,500,000 +-500,000 +-25.00%")
        rows = parse_csv(self.diff("--format", "csv").stdout)
        self.assertEqual([(row["event"], row["change"], row["percent"], row["quality"]) for row in rows],
                         [("instructions", "-500000", "-25", "exact"), ("task-clock", "0", "0", "measured"),
                          ("wall_ns", "0", "0", "measured")])

    def test_a_large_fall_keeps_all_its_digits(self):
        self.counted("old", 10**14 + 2)
        self.counted("new", 1)
        for form in ("csv", "json"):
            self.assertRegex(self.diff("--format", form).stdout, r"-100000000000001,")

    def test_regions_match_by_path_with_the_largest_change_first(self):
        self.with_regions("old", {"a": 900, "a/x": 100, "b": 500, "b/x": 400, "left": 50})
        self.with_regions("new", {"b": 500, "b/x": 100, "a": 910, "a/x": 300, "came": 70})
        self.assertEqual(self.changes("region", "path", "wall_ns"),
                         [("b/x", 400, 100, -300, "changed"), ("a/x", 100, 300, 200, "changed"),
                          ("came", None, 70, 70, "new"), ("left", 50, None, -50, "gone"),
                          ("a", 900, 910, 10, "changed"), ("b", 500, 500, 0, "same")])
        self.assertEqual(len(self.changes("region", "path", "calls", "--limit", 2)), 2)
        self.assertRegex(self.diff("--by", "region").stdout, r"came +wall_ns +70 ns +\+70 ns +new")

    def test_equal_names_are_summed(self):
        for name, values in (("old", [10, 20]), ("new", [5, 5, 5])):
            self.counted(name, 1, process=[(i, 50 + i, 1, "cc") for i in range(1, len(values) + 1)],
                         process_count=[(i, 2, value, "exact") for i, value in enumerate(values, 1)])
        self.assertEqual(self.changes("process", "command", "instructions"), [("cc", 30, 15, -15, "changed")])
        self.assertEqual(self.changes("process", "command", "task-clock"), [("cc", None, None, None, "unknown")])

    def test_kernels_of_one_name_keep_their_extremes(self):
        for name, end in (("old", 30), ("new", 60)):
            made_up.profile(self, name, process=[(1, 9, 1, "app")], thread=[(1, 1, 9, "app")],
                            kernel=[(1, "k", "k1"), (2, "k", "k2")], device=[(1, "opencl", "gpu")],
                            dispatch=[(1, 1, 1, 1, None, 1, "ok", None, 0, 0, 10),
                                      (2, 1, 2, 1, None, 1, "ok", None, 0, 0, end)])
        self.assertEqual(self.changes("kernel", "kernel", "min_ns"), [("k", 10, 10, 0, "same")])
        self.assertIn("total_ns of 'k' rose from 40 ns to 70 ns",
                      self.diff("--by", "kernel", "--fail-above", "total_ns=50", status=1).stderr)

    def test_functions_at_two_rates_compare_only_by_time(self):
        for name, period in (("old", 1000), ("new", 500)):
            made_up.profile(self, name, process=[(1, 9, 1, "app")], thread=[(1, 1, 9, "app")],
                            sampling=[("task-clock", "ns", "kernel", period, 0, 8000 // period, 0)],
                            function=[(1, None, "f", "")], location=[(1, 1, 0, 0, 0)], stack=[(1, None, 1)],
                            sample=[(1, 1, None, 8000 // period, 8000)])
        self.assertEqual(self.changes("function", "function", "self"), [("f", 8, 16, 8, "changed")])
        self.diff("--by", "function", "--fail-above", "task-clock=0")
        self.assertTrouble(["--by", "function", "--fail-above", "self=1"], "different rates")

    def test_real_runs(self):
        for name in ("old", "new"):
            self.perfloom("stat", "-o", name, "--", program("marks"), "tree")
        self.assertIn(("work/compute", 12, 12, 0, "same"), self.changes("region", "path", "calls"))
        self.assertIn("marks", self.diff("--by", "thread").stdout)
        self.diff("--by", "region", "--fail-above", "calls=0")
        self.assertIn("Passed: page-faults", self.diff("--fail-above", "faults=1000").stderr)
        self.assertTrouble(["--by", "function"], "old: ", "no call stacks")
        self.assertTrouble(["--by", "span"], "activity or line, not 'span'")


class Ranks(Diff):
    def setUp(self):
        super().setUp()
        for side, walls in (("old", [100, 300]), ("new", [500, 200, 200])):
            for rank, wall in enumerate(walls):
                self.with_regions(f"{side}{rank}", {"solve": wall})

    def diff(self, *flags, status=0):
        return self.perfloom("diff", "old0", "old1", "--vs", "new0", *flags, "--", "new1", "new2", status=status)

    def test_the_spread_and_the_slowest_rank_of_both_jobs(self):
        for figure, change in (("rank_min_wall_ns", (100, 200, 100)), ("rank_mean_wall_ns", (200, 300, 100)),
                               ("rank_max_wall_ns", (300, 500, 200)), ("slowest_rank", (1, 0, None))):
            self.assertEqual(self.changes("region", "path", figure), [("solve", *change, "changed")])
        shown = self.diff("--by", "region")
        self.assertRegex(shown.stdout, r"slowest_rank +1 +0 +changed")
        self.assertIn("The old run has 2 ranks, and the new one 3", shown.stderr)

    def test_the_gate_takes_a_time_of_the_spread(self):
        self.diff("--by", "region", "--fail-above", "rank_max_wall_ns=60", status=1)
        self.diff("--by", "region", "--fail-above", "rank_mean_wall_ns=60")
        self.assertIn("a label", self.diff("--by", "region", "--fail-above", "slowest_rank=0", status=2).stderr)

    def test_the_spreads_of_two_kernels_with_one_name_are_not_added(self):
        for name in ("old0", "old1", "new0", "new1", "new2"):
            made_up.profile(self, name, process=[(1, 9, 1, "app")], thread=[(1, 1, 9, "app")],
                            kernel=[(1, "k", "k1"), (2, "k", "k2"), (3, "one", "one")], device=[(1, "opencl", "gpu")],
                            dispatch=[(i, 1, i, 1, None, 1, "ok", None, 0, 0, 10) for i in (1, 2, 3)])
        self.assertEqual(self.changes("kernel", "kernel", "rank_min_total_ns"),
                         [("k", None, None, None, "unknown"), ("one", 10, 10, 0, "same")])


class Gate(Diff):
    def test_it_fails_above_the_limit_however_that_is_typed(self):
        self.counted("old", 10**13)
        self.counted("new", 10**13 + 10**11 + 1)
        for gates in (["instructions=1%"], ["Instructions = 1"], ["task_clock=0, instructions=0.5 %,"],
                      ["instructions=1", "wall_ns=5%"], ["PAPI_TOT_INS=1"]):
            told = self.diff(*(f"--fail-above={gate}" for gate in gates), status=1).stderr
            self.assertIn("Regression: instructions rose from 10,000,000,000,000 to 10,100,000,000,001", told)
            self.assertEqual(told.count("Regression"), 1)
        for passing in (10**13 + 10**11, 5):
            self.counted("new", passing)
            self.assertIn("Passed", self.diff("--fail-above", "instructions=1%").stderr)

    def test_it_sees_rows_past_the_limit_new_ones_and_rises_from_zero(self):
        self.with_regions("old", {"big": 1000, "small": 10, "idle": 0, "left": 5})
        self.with_regions("new", {"big": 500, "small": 12, "idle": 1, "trifle": 100, "heavy": 101})
        told = self.diff("--by", "region", "--limit", 1, "--fail-above", "wall_ns=10", status=1).stderr
        self.assertCountEqual([line.split("'")[1] for line in told.splitlines()], ["small", "idle", "heavy"])

    def test_what_is_missing_or_unknown_never_passes(self):
        gate = ["--fail-above", "instructions=1", "--allow-mixed"]
        self.counted("old", 100)
        made_up.profile(self, "new")
        self.assertTrouble(gate, "new has no 'instructions'")
        self.counted("new", None, None)
        self.assertTrouble(gate, "unknown in new")
        self.assertTrouble(["--fail-above", "instrucions=1"], "did you mean 'instructions'")
        self.assertTrouble(["--by", "kernel", "--fail-above", "total_ns=1"], "has no kernel")

    def test_unlike_numbers_need_consent(self):
        for old, new, caveat in ((("exact", 1), ("measured", 1), "exact against measured"),
                                 (("measured", 1), ("measured", 0), "user mode against both modes"),
                                 (("partial", 1), ("partial", 1), "both are only lower bounds")):
            self.counted("old", 100, *old)
            self.counted("new", 102, *new)
            for form in ("table", "csv", "json"):
                self.assertIn(caveat, self.diff("--format", form).stdout)
            self.assertTrouble(["--fail-above", "instructions=5"], caveat, "--allow-mixed")
            self.diff("--fail-above", "instructions=5", "--allow-mixed")
            self.diff("--fail-above", "instructions=1", "--allow-mixed", status=1)

    def test_times_under_valgrind_are_unlike_native_ones(self):
        valgrind = [("exact", 0, None, "The program ran under Valgrind.")]
        self.counted("old", 100, "measured")
        self.counted("new", 100, note=valgrind)
        self.assertTrouble(["--fail-above", "task-clock=5"], "a native run against Valgrind")
        self.counted("old", 100, note=valgrind)
        self.diff("--fail-above", "task-clock=5")

    def test_json_has_the_qualities_and_the_losses(self):
        self.counted("old", 100, "scaled")
        self.counted("new", 100, note=[("samples", 1, 7, "Seven are gone.")])
        whole = json.loads(self.diff("--format", "json").stdout)
        self.assertEqual(whole["quality"], {"old": "scaled", "new": "measured"})
        self.assertEqual(whole["lost"], [{"run": "new", "topic": "samples", "count": 7, "text": "Seven are gone."}])

    def test_a_failed_run_is_pointed_out(self):
        self.perfloom("stat", "-o", "old", "--", "true")
        self.perfloom("stat", "-o", "new", "--", "false", status=1)
        self.assertIn("The new run exited with status 1", self.diff().stderr)

    def test_mistakes(self):
        for gate in ("", "cycles", "=1", "cycles=", "cycles=-1", "cycles=nan", "cycles=1,5", "cycles=1x"):
            self.assertTrouble(["--fail-above", gate], "EVENT=PERCENT")
        self.assertTrouble([], "cannot read 'old")
        for operands in ("old", "a b c", "a b --vs", "--vs a b", "a --vs b --vs c"):
            self.assertRefused(["diff", *operands.split()], 2, "two profiles", "--vs")
