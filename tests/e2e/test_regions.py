"""Regions under the command, and `perfloom stacks`."""
import os
import re
import signal

import support
from support import MS, PERFLOOM, SOURCE, parse_csv, program

MARKS = program("marks")
STUCK = [r"\(marks\), whose last mark was a begin\n +#0 inner, open for [\d.]+ m?s\n +#1 outer, open for",
         r"\(backward\), whose last mark was an end\n +#0 net, open for"]


class RegionCase(support.Case):
    def regions(self, *flags):
        return {row["path"]: row for row in self.rows("region", *flags)}

    def lost(self):
        return {loss["topic"]: loss["count"] for loss in self.report("region")["lost"]}


class AnyMethod:
    def test_the_tree_has_calls_times_and_events_with_and_without_children(self):
        self.stat(MARKS, "tree", flags=["-e", "page-faults,task-clock"])
        rows = self.regions()
        shape = {path: (row["calls"], row["depth"], row["threads"], row["open"]) for path, row in rows.items()}
        self.assertEqual(shape,
                         {"main": (1, 0, 2, 0), "work": (4, 0, 4, 0), "work/compute": (12, 1, 4, 0),
                          "work/touch": (4, 1, 4, 0), "work/wait": (4, 1, 4, 0)})
        self.assertBetween(rows["work/compute"]["task-clock"], 230 * MS, 270 * MS)
        self.assertBetween(rows["work/touch"]["page-faults"], 8000, 8040)
        self.assertGreaterEqual(rows["work/wait"]["wall_ns"], 80 * MS)
        self.assertLess(rows["work/wait"]["task-clock"], 20 * MS)
        for column in ("wall_ns", "task-clock", "page-faults"):
            inside = sum(row[column] for row in rows.values() if row["depth"] == 1)
            self.assertEqual(rows["work"]["self_" + column], rows["work"][column] - inside)
        self.assertEqual(self.lost(), {})

    def test_a_kill_loses_nothing_and_shows_what_was_open(self):
        for number in (signal.SIGKILL, signal.SIGSEGV):
            summary = self.stat(MARKS, "die", int(number), status=128 + number).stderr
            rows = self.regions()
            self.assertEqual({path: (row["calls"], row["open"]) for path, row in rows.items()},
                             {"outer": (1, 1), "outer/done": (1000, 0), "outer/inner": (1, 1), "net": (1, 1),
                              "net/layer": (1, 0)})
            self.assertBetween(rows["outer/inner"]["wall_ns"], 99 * MS, self.report("event")["run"]["wall_ns"])
            self.assertRegex(rows["outer/inner"]["quality"], "^task-clock=(estimated|partial)")
            self.assertIn("inner (open)", summary)
            for stack in STUCK:
                self.assertRegex(summary, stack)

    def test_the_death_of_a_descendant_is_shown_too(self):
        self.assertRegex(self.stat("sh", "-c", f"{MARKS} die 9; true").stderr, STUCK[0])

    def test_the_open_spans_of_a_descendant_end_at_its_death(self):
        self.stat("sh", "-c", f"{MARKS} die 11; sleep 1", flags=["--timeline"])
        inner = next(row for row in self.rows("span") if row["name"] == "inner")
        self.assertBetween(inner["open_ns"], 99 * MS,
                           self.report("event")["run"]["wall_ns"] - inner["start_ns"] - 500 * MS)

    def test_a_process_that_can_no_longer_open_files_keeps_its_regions(self):
        self.stat(MARKS, "no-files", 3000)
        self.assertEqual((len(self.regions()), self.lost()), (3000, {}))

    def test_exec_ends_the_regions_and_is_no_crash(self):
        summary = self.stat(MARKS, "exec", MARKS, "names", "after").stderr
        self.assertEqual({path: (row["calls"], row["threads"]) for path, row in self.regions().items()},
                         {"before exec": (1, 1), "after": (2, 2)})
        self.assertNotIn("Open regions", summary)
        self.stat(MARKS, "exec", "sh", "-c", "sleep 1; exec true", flags=["--timeline"])
        self.assertAlmostEqual(self.rows("span")[0]["wall_ns"], self.regions()["before exec"]["wall_ns"],
                               delta=10 * MS)
        self.assertLess(self.regions()["before exec"]["wall_ns"], self.report("event")["run"]["wall_ns"] - 1000 * MS)


class Unprivileged(AnyMethod, RegionCase, support.WithPerf):
    pass


class Denied(AnyMethod, RegionCase, support.WithoutPerf):
    pass


class Reports(RegionCase):
    def test_trees_for_each_thread_and_process_and_the_imbalance(self):
        self.stat(MARKS, "tree")
        self.assertNotIn("page-faults", self.regions()["main"])
        walls = [row["wall_ns"] for row in self.rows("region", "--per", "thread") if row["name"] == "compute"]
        self.assertEqual(len(walls), 4)
        self.assertAlmostEqual(self.regions()["work/compute"]["imbalance"], max(walls) * 4 / sum(walls), places=4)
        parent, child = [row for row in self.rows("region", "--per", "process") if row["name"] == "main"]
        self.assertEqual((parent["calls"], child["calls"]), (1, 0))
        self.assertGreater(parent["task-clock"], 48 * MS)
        self.assertLess(child["task-clock"], 25 * MS)
        self.assertRegex(self.perfloom("report", "--by", "region").stdout, r"\n  work .*\n    compute +12 ")
        self.assertRefused(["report", "--by", "thread", "--per", "process"], 2, "--by region")

    def test_the_shortest_and_the_longest_call_are_those_of_the_timeline(self):
        self.stat(MARKS, "tree", flags=["--timeline"])
        walls = [span["wall_ns"] for span in self.rows("span") if span["name"] == "compute"]
        row = self.regions()["work/compute"]
        self.assertAlmostEqual(row["min_wall_ns"], min(walls), delta=1000)
        self.assertAlmostEqual(row["max_wall_ns"], max(walls), delta=1000)

    def test_the_environment_names_events_and_a_missing_one_is_reported(self):
        self.stat(MARKS, "tree", env={"PERFLOOM_EVENTS": " Faults, task-clok\r\n"})
        self.assertBetween(self.regions()["work/touch"]["page-faults"], 8000, 8040)
        self.assertIn("did you mean 'task-clock'", self.report("region")["lost"][0]["text"])

    def test_odd_names_stay_text(self):
        names = ['a,"b"', "x/y", "=cmd()", "two\nlines", "", "'); DROP TABLE region; --", "\x1b[2J"]
        summary = self.stat(MARKS, "names", *names, b"\xff").stderr
        self.assertEqual({row["name"] for row in self.rows("region")}, {*names, "\\xff"})
        self.assertIn("x\\/y", self.regions())
        in_csv = parse_csv(self.perfloom("report", "--by", "region", "--format", "csv").stdout)
        self.assertIn("'=cmd()", [row["name"] for row in in_csv])
        alone = self.execute(MARKS, "names", *names, b"\xff", env={"PERFLOOM_REPORT": "1"}).stderr
        self.assertEqual(len(alone.encode().splitlines()), 2 + len(names) + 1)
        self.assertNotIn("\x1b", summary + alone)

    def test_what_is_past_a_limit_is_counted(self):
        self.stat(MARKS, "nest", 8200, flags=["-q"])
        self.assertEqual({loss["topic"]: loss["count"] for loss in self.report("event")["lost"]},
                         {"region-depth": 8, "region-ends": 1})
        self.assertIn("[8191] r", self.perfloom("report", "--by", "region").stdout)
        self.stat(MARKS, "names", "n" * 5000)
        self.assertEqual((list(self.regions()), self.lost()), (["n" * 1024], {"region-names": 1}))

    def test_the_timeline_has_each_call_in_its_place(self):
        self.stat(MARKS, "tree", flags=["--timeline"], env=support.preloading(program("liblate_work.so")))
        spans, threads = self.rows("span"), {row["tid"]: row for row in self.rows("thread")}
        self.assertEqual(len(spans), 2 + 4 * 6)
        for span in spans:
            self.assertBetween(span["start_ns"], threads[span["tid"]]["start_ns"] - MS, span["end_ns"])
        # Each side scales ticks by two instants of its own, good to 50 ns each, and four threads add up that error.
        self.assertAlmostEqual(sum(span["wall_ns"] for span in spans if span["name"] == "compute"),
                               self.regions()["work/compute"]["wall_ns"], delta=2 * 2 * 50 * 4)

    def test_a_full_timeline_counts_what_it_drops(self):
        self.stat(MARKS, "repeat", 5000, flags=["--timeline=100"])
        spans = self.rows("span")
        self.assertEqual((len(spans), self.lost()), (100, {"timeline": 4901}))
        self.assertGreater(spans[0]["end_ns"], spans[-1]["end_ns"])
        self.assertEqual(self.regions()["all/one"]["calls"], 5000)

    def test_many_threads_do_not_waste_a_small_timeline(self):
        self.stat(MARKS, "tree", flags=["--timeline=26"])
        self.assertEqual((len(self.rows("span")), self.lost()), (26, {}))

    def test_overwritten_records_never_cost_the_profile(self):
        for seed in range(12):
            self.stat(MARKS, "scribble", seed, flags=["--timeline"])
            self.assertGreater(self.totals()["task-clock"], 90 * MS)
            self.rows("region"), self.rows("span")

    def test_the_library_reports_alone_only_when_asked(self):
        self.assertEqual(self.execute(MARKS, "tree").stderr, "")
        report = self.execute(MARKS, "tree", env={"PERFLOOM_REPORT": "1", "PERFLOOM_EVENTS": "faults"}).stderr
        self.assertEqual(len(re.findall(r"^ +6 .* compute$", report, re.M)), 2)
        self.assertEqual(len(re.findall(r"^ +2 .* 40\d\d +touch$", report, re.M)), 2)


class Stacks(support.Case):
    def check(self, *prefix):
        process = self.start(*prefix, MARKS, "hang")
        child = int(process.stdout.readline())
        shown = self.perfloom("stacks", process.pid).stdout
        self.assertEqual(shown.count("Open regions of process"), 2)
        self.assertRegex(shown, r"#1 outer, open for (\d\d\d ms|[\d.]+ s)")
        for stack in STUCK:
            self.assertRegex(shown, stack)
        self.assertRegex(self.perfloom("stacks", child).stdout, f"\nOpen regions of process {child} .*\n.*{STUCK[0]}")
        self.finish(process)

    def test_a_hung_process_and_its_child_without_the_command(self):
        self.check()

    def test_the_same_under_stat(self):
        self.check(PERFLOOM, "stat")

    def test_regions_from_before_an_exec_are_gone(self):
        process = self.start(PERFLOOM, "stat", MARKS, "exec", "sh", "-c", "echo; read line")
        process.stdout.readline()
        self.assertEqual(self.perfloom("stacks", process.pid).stdout.count("before exec, open for"), 1)
        self.finish(process, status=None)

    def test_another_user_is_refused(self):
        if os.geteuid() != 0:
            self.skipTest("needs root, to be two users")
        self.privileged = True
        process = self.start(MARKS, "hang")
        process.stdout.readline()
        self.privileged = False
        self.assertRefused(["stacks", process.pid], 2, "same user")
        self.finish(process)

    def test_a_process_without_regions_or_gone(self):
        process = self.start("cat")
        self.assertNotIn("region", self.perfloom("stacks", process.pid).stdout)
        self.finish(process)
        self.assertRefused(["stacks", process.pid], 2, "no process")


class OtherLanguages(RegionCase):
    def test_nvtx_ranges_from_its_real_headers(self):
        if not os.path.exists(program("nvtx_user")):
            self.skipTest("NVTX's headers were not found")
        self.stat(program("nvtx_user"))
        rows = self.regions()
        self.assertEqual(set(rows), {"plain", "plain/wide 世", "plain/scoped", "plain/scoped/solver:registered",
                                     "across threads"})
        self.assertGreater(rows["plain/scoped/solver:registered"]["task-clock"], 18 * MS)
        self.assertGreater(rows["across threads"]["wall_ns"], rows["plain"]["wall_ns"])
        self.assertIsNone(rows["across threads"]["task-clock"])

    def test_roctx_ranges_against_a_stand_in(self):
        for flags, command in (([], [program("roctx_user")]), (["--rocm"], ["sh", "-c", f"{program('roctx_user')};"])):
            self.stat(*command, flags=flags)
            self.assertEqual(set(self.regions()), {"free", "outer", "outer/inner"})

    def test_disabled_marks_need_no_library_in_c_or_cxx(self):
        for name in ("include/perfloom.h", "examples/pipeline.c", "examples/layers.cpp"):
            (self.dir / os.path.basename(name)).write_bytes((SOURCE / name).read_bytes())
        for command in (["cc", "-std=c11", "-D_GNU_SOURCE", "pipeline.c"], ["c++", "-std=c++17", "layers.cpp"]):
            flags = ["-I.", "-O1", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Wno-missing-field-initializers",
                     "-pedantic", "-Werror", "-pthread", "-lm"]
            self.execute(*command, *flags, "-c")
            self.execute(*command, *flags, "-DPERFLOOM_DISABLE")
            self.stat("./a.out")
            self.assertEqual(self.regions(), {})
