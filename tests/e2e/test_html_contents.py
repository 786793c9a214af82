"""What the page says: its first screen, its tables, profiles of every kind, and the page of a diff."""
import os
import shutil

import made_up
import made_up_exact
import support
from made_up_run import Run, job
from page_support import FLAME, ROW, PageCase, unmarked, worded
from support import program

AWKWARD = ["</script><script>window.broken=1</script>", "<!--<script>", "<img src=x onerror='window.broken=1'>",
           "\"quotes' \\ &amp;", "line\u2028break\nhere", "@DATA@", "@COLUMNS@", "__proto__", "\u202eturned \U0001f525"]
SCRIPT = """
import subprocess, sys, time

def spin(until):
    while time.process_time() < until:
        pass

spin(time.process_time() + 0.2)
subprocess.run(sys.argv[2:], check=True)
"""


def spelled(name):
    return name.replace("\n", "\\n").replace("\u2028", "\\u2028").replace("\u202e", "\\u202e")


class ContentsCase(PageCase):
    def change(self, *statements):
        for sql in statements:
            made_up.change(self, "perfloom.db", sql)

    def visit_each_table(self):
        for view in self.browser.texts("#table-tabs button"):
            self.open_table(view)
            self.assertTrue(self.text("#table"))
            self.assertNotRegex(self.text("main"), "NaN|undefined|Infinity", view)


class FirstScreen(ContentsCase):
    def test_it_says_what_ran_what_cost_most_and_what_was_lost(self):
        job().save(self)
        self.change("UPDATE run SET signal = 11, exit_code = NULL",
                    "INSERT INTO event VALUES (2, 'page-faults', '', 0, 1234, 'partial', 0)",
                    "UPDATE thread_count SET quality = 'scaled'",
                    "INSERT INTO note VALUES ('samples', 1, 7, '7 samples were dropped')")
        self.open()
        summary = " ".join(self.perfloom("report").stdout.split())
        findings = self.findings()
        self.assertEqual(self.text("h1"), "app --steps 8")
        self.assertRegex(self.text(".elapsed"), r"^1.00 s elapsed.*signal 11.*SIGSEGV2 processes, 3 threads")
        self.assertIn(f"{self.text('.wall-time .label')}: {', '.join(self.browser.texts('.wall-time .legend > *'))}",
                      summary)
        self.assertEqual(findings["Runs most"], ("multiply", "~740 ms, 54% of all CPU time"))
        self.assertIn("Runs most: {}: {}".format(*findings["Runs most"]), summary)
        self.assertIn("Waits most: {}, {}".format(*findings["Waits most"]), summary)
        self.assertIn("GPU idle: " + findings["GPU idle"][0], summary)
        self.assertEqual(findings["Busiest process"], ("app", "pid 100: 970 ms, 70.8% of CPU time"))
        self.assertEqual(findings["Longest stall"],
                         ("exchange", "one call took 320 ms, at 440 ms; the others 20.0 ms on average"))
        self.assertIn("Lost: 7 samples were dropped", self.text(".loss"))
        self.assertIn(">1,234 page-faults", self.text("summary"))
        for part in ("h1", "#summary", "#selection"):
            self.assertTrue(self.is_in_view(part), part)
        self.assertLessEqual(self.of("html", "it.scrollWidth"), self.of("html", "it.clientWidth"))

        self.browser.click(".finding:nth-child(3) .link")
        self.assertAllAgrees("--time", "wall", "--tid", 100, "--region", "exchange", "--from", 0.44, "--to", 0.76)
        self.click_text(".finding .link", "multiply")
        self.assertEqual(self.text("#function .cost"), "~740 ms (54.0%) itself, ~740 ms (54.0%) with callees")
        self.open_table("thread")
        self.assertEqual(self.text("td.scaled").split("\n")[0], "*500 ms")
        self.browser.click("summary")
        self.assertIn(" ".join(self.text("#gpu-summary").split()), summary)

    def test_a_few_cut_stacks_get_no_banner(self):
        job().save(self)
        made_up.change(self, "perfloom.db", "INSERT INTO note VALUES ('outer-frames', 1, 3, 'Some stacks are cut.')")
        for cut, banners in ((3, []), (300, ["Lost: Some stacks are cut."])):
            made_up.change(self, "perfloom.db", f"UPDATE sampling SET cut = {cut}")
            self.open()
            self.assertEqual(self.browser.texts(".loss p"), banners)
            self.assertIn(f"{cut} stacks cut", self.text("summary"))
            self.assertNotIn("Nothing was lost", self.text("summary"))

    def test_names_stay_text(self):
        joined = " ".join(AWKWARD)
        run = Run()
        main = run.process(1, joined, end=500, arguments=joined)
        for i, name in enumerate(AWKWARD):
            run.runs(main, 10 * i, 10 * i + 10, [name], [joined])
        run.span(main, 0, None, [joined])
        run.span(main, 100, 400, [joined, ""])
        run.launch(main, 0, 1, 2, joined, [AWKWARD[0]])
        run.launch(main, 5, None, None, joined, [AWKWARD[0]])
        run.rows["note"].append(("topic", 0, None, joined))
        run.save(self)
        self.change("UPDATE run SET command = (SELECT command FROM process)",
                    "UPDATE module SET path = (SELECT command FROM process)",
                    "UPDATE function SET file = CAST(x'ff' AS TEXT)")
        self.open()
        names = [spelled(name) for name in AWKWARD]
        self.assertEqual(self.text("h1"), spelled(joined))
        self.assertIn("Note: " + spelled(joined), self.browser.texts(".note p"))
        self.assertIn(names[-1], self.text("#crash"))
        self.assertIn("1 launch", self.text("#timeline .remarks"))
        self.assertCountEqual([name for name, _ in self.frames(1)], names)
        self.assertCountEqual(self.column("function"), names)
        for below, name in ((1, spelled(joined)), (2, "(no name)")):
            self.browser.hover(*self.moment(spelled(joined) + " (1)", 250, below))
            self.assertEqual(self.tip()[0], name)
        self.browser.hover(FLAME, 5, 1.5 * ROW)
        self.assertIn(self.tip()[0], names)
        self.visit_each_table()
        self.assertEqual(self.browser.texts("img"), [])
        self.assertNotIn("\u202e", self.of("body", "it.innerText") + self.browser.evaluate("document.title"))


class Tables(ContentsCase):
    def test_a_call_has_its_parents_and_a_long_name_hides_no_figure(self):
        run = Run()
        main = run.process(100, "app")
        for at, outer in ((0, "encoder"), (500, "decoder")):
            run.span(main, at, at + 400, outer)
            run.span(main, at, at + 300, outer + "/attention")
        run.runs(main, 0, 1000, ["f" * 400])
        self.show(run)
        self.assertTrue(self.of("#table", "it.scrollWidth <= it.clientWidth"))
        self.open_table("span")
        self.write("#table-search", "attention decoder")
        self.assertEqual([(row["name"], row["inside"], row["start"]) for row in self.table()],
                         [("attention", "decoder", "500 ms")])

    def test_sorting_and_filtering_see_all_of_5000_steps(self):
        run = Run(wall=6000)
        main = run.process(1, "app")
        for step in range(5000):
            at = step + 185 * (step > 3777)
            run.span(main, at, at + (185 if step == 3777 else 0.9 - step / 10000), "step")
            run.runs(main, step, step + 1, ["main", f"f{step}"])
        run.runs(main, 5000, 5001, ["other"])
        self.show(run)
        self.browser.hover("#machine")
        self.write("#table-search", "")
        top = self.of("#table-search", "it.getBoundingClientRect().top")
        self.browser.type("main")
        self.assertEqual(self.of("#table-search", "it.getBoundingClientRect().top"), top, "the filter has moved")
        self.assertEqual([(row["function"], row["with callees"]) for row in self.table()], [("main", "~5.00 s")])
        self.open_table("span")
        for heading, flag in (("start", "-start_ns"), ("wall", "-wall_ns"), ("wall", "+wall_ns")):
            self.sort_by(heading)
            self.assertEqual([(row["start"], row["wall"]) for row in self.table()],
                             [(worded(row["start_ns"]), worded(row["wall_ns"]))
                              for row in self.truth("span", "--sort", flag, "--limit", 50)])
        self.write("#table-search", "185ms 3.78")
        self.assertEqual(self.column("wall"), ["185 ms"])
        self.write("#table-search", "")
        self.browser.click("#table > button")
        self.assertEqual((len(self.table()), self.text("#table-status")), (250, "5,000 rows; the first 250 are shown"))
        self.open_table("region")
        for typed, count in (("5000", 1), ("5,000", 1), ("  5000   STEP ", 1), ("step 5001", 0)):
            self.write("#table-search", typed)
            self.assertEqual(len(self.table()), count, typed)

    def test_a_sorted_or_filtered_region_keeps_its_parents(self):
        run = Run()
        main = run.process(1, "app")
        for start, end, path in ((0, 400, "encoder"), (0, 100, "encoder/attention"), (400, 1000, "decoder"),
                                 (400, 900, "decoder/attention")):
            run.span(main, start, end, path)
        self.show(run)
        tree = ["decoder", "  attention", "encoder", "  attention"]
        paths = ["decoder", "decoder/attention", "encoder", "encoder/attention"]
        self.assertEqual(self.column("region"), tree)
        self.sort_by("wall")
        self.assertEqual(self.column("region"), paths)
        for expected in (paths[::-1], tree):
            self.browser.press("Enter")
            self.assertEqual(self.column("region"), expected)
        self.write("#table-search", "attention")
        self.assertEqual(self.column("region"), paths[1::2])


class Profiles(ContentsCase):
    def test_without_samples_each_section_says_how_to_fill_it(self):
        self.stat("true")
        self.open()
        self.assertIn("perfloom record", self.text("#flame .empty"))
        self.assertEqual(self.column("command"), ["true"])
        for view, advice in (("function", "perfloom record"), ("span", "--timeline"), ("region", "PERFLOOM_SCOPE")):
            self.open_table(view)
            self.assertIn(advice, self.text("#table .empty"))
        self.browser.drag("#timeline canvas", 400, 25, 700, 25)
        self.browser.press("ArrowRight", "Enter", "z", "/")
        self.visit_each_table()

    def test_a_part_of_a_run_that_has_not_finished(self):
        job().save(self)
        self.change("UPDATE run SET finished = 0, exit_code = NULL")
        flags = ["--from", 0.25, "--to", 0.5, "--tid", 100]
        self.open(*flags)
        self.assertIn("not finished", self.text(".card"))
        self.assertIn("from 0.25 s to 0.5 s", self.text(".note"))
        self.assertIn("only the samples of tid 100", self.text("#notes"))
        self.assertEqual(self.text("#timeline-status"), "250 ms from 250 ms")
        self.assertAllAgrees(*flags)
        self.switch("wall")
        self.write("#from", "0.45\n")
        self.assertAllAgrees("--time", "wall", "--from", 0.45, *flags[2:])

    def test_the_older_formats(self):
        for version in (1, 2):
            shutil.copy(support.SOURCE / f"tests/fixtures/profile-v{version}.db", self.dir / "perfloom.db")
            self.open()
            self.assertTrue(self.assertStacksAgree())
            self.write("#from", "0.1\n")
            if version == 1:
                self.assertIn("no times", self.text("#flame .remarks"))
            self.assertStacksAgree(*(["--from", 0.1] if version == 2 else []))
            self.browser.click("#clear")
            for view, columns in (("region", {"region": "name", "calls": "calls", "wall": "wall_ns"}),
                                  ("kernel", {"kernel": "kernel", "total": "total_ns"})):
                self.open_table(view)
                self.assertTableAgrees(view, columns)
            self.assertEqual(self.browser.errors(), [])

    def test_an_event_that_is_no_time(self):
        job().save(self)
        self.change("UPDATE sampling SET event = 'page-faults', unit = '', has_waits = 0", "DELETE FROM wait",
                    "DELETE FROM wait_time", "DELETE FROM long_wait")
        self.open()
        self.assertEqual(self.browser.texts("#times button"), ["page-faults", "GPU"])
        self.write("#to", "0.3\n")
        self.assertTrue(self.assertStacksAgree("--to", 0.3, word="{:,}".format))

    def test_exact_counts(self):
        if not os.path.exists(program("known_counts")):
            self.skipTest("there is no Valgrind tool here")
        self.perfloom("record", "--exact", program("loops"))
        self.open()
        self.assertRows([(row["function"], row["self instructions"]) for row in self.table()],
                        [(row["function"], f"{row['self']:,}") for row in self.truth("function")], "")
        self.browser.click("#function .link")
        self.assertIn("callers", self.text("#function"))

    def test_each_event_of_an_exact_profile_can_weigh_the_stacks(self):
        samples = [("main:4 fill:10", (600, 20, 0)), ("main:5 walk:20", (200, 60, 90))]
        made_up_exact.profile(self, "perfloom.db", samples)
        self.open("--event", "loads")
        self.assertEqual(self.browser.texts("#times button"), ["loads", "instructions", "L1-dcache-load-misses"])
        self.assertEqual(dict(self.frames(2)), {"fill": 25, "walk": 75})
        self.click_text("#times button", "instructions")
        self.assertEqual(dict(self.frames(2)), {"fill": 75, "walk": 25})
        self.click_text("#times button", "L1")
        self.assertEqual([(row["function"], row["self L1-dcache-load-misses"], row["with callees"])
                          for row in self.table()], [("walk", "~90", "~90"), ("main", "~0", "~90")])
        self.browser.click("#function .link")
        self.assertEqual(self.entries("callers"), [("100.0%", "~90", "main")])

    def test_the_callers_of_exact_counts_may_be_drawn_or_unknown(self):
        made_up_exact.profile(self, "perfloom.db", [("main:4 fill:10", (600, 20, 0))], thinned=1)
        self.open()
        self.assertEqual([self.table()[0][name] for name in ("self instructions", "with callees")], ["600", "~600"])
        self.assertIn("split among callers is estimated", self.text("#flame .remarks"))
        self.assertNotIn("The run is long", self.text("#timeline"))
        made_up_exact.profile(self, "perfloom.db", [("fill:0", (600, 0, 0))], has_callers=0)
        self.open()
        self.browser.click("#function .link")
        self.assertNotIn("callers", self.text("#function"))
        self.assertIn("know no callers", self.text("#flame .remarks"))

    def test_a_diff_of_exact_profiles_offers_the_events_that_compare(self):
        made_up_exact.profile(self, "old.db", [("main:4 fill:10", (600, 20, 5))])
        made_up_exact.profile(self, "new.db", [("main:4 fill:10", (9, 50, 700))], made_up_exact.EVENTS[::-1], "64 KB")
        self.perfloom("diff", "old.db", "new.db", "-o", "page.html")
        self.browser.open(self.dir / "page.html", reuses_tab=True)
        self.assertEqual(self.browser.texts("#times button"), ["loads", "instructions"])
        self.open_table("function")
        for event, change in (("loads", "+30"), ("instructions", "+100")):
            self.click_text("#times button", event)
            self.assertEqual([self.table()[0][name] for name in ("self change", "total change")], [change, change])

    def test_a_recorded_program_with_regions_and_threads(self):
        self.perfloom("record", "--timeline", program("marks"), "tree")
        self.open()
        self.assertTrue(self.assertStacksAgree())
        self.switch("wall")
        self.assertStacksAgree("--time", "wall")
        self.browser.drag("#timeline canvas", 500, 30, 1100, 30)
        self.assertStacksAgree("--time", "wall", *self.range_flags())
        self.browser.click("#clear")
        self.pick("region", "compute")
        self.assertStacksAgree("--time", "wall", "--region", "compute")

    def test_gpu_time_needs_no_samples_and_no_flag(self):
        self.stat(program("gpu_callers"), program("libgpu_work_planted.so"), "callers")
        self.open()
        self.assertEqual(self.browser.texts("#times [aria-pressed=true]"), ["GPU"])
        self.assertTrue(self.assertStacksAgree("--time", "gpu"))

    def test_recorded_python_and_gpu_time(self):
        (self.dir / "job.py").write_text(SCRIPT)
        self.perfloom("record", "--", "/usr/bin/python3", "job.py", "--api-token=hunter2", program("gpu_callers"),
                      program("libgpu_work_planted.so"), "callers")
        self.open("--time", "wall")
        self.assertIn("spin", [row["function"] for row in self.assertStacksAgree("--time", "wall")])
        self.switch("gpu")
        self.assertStacksAgree("--time", "gpu")
        self.assertEqual(self.text("#flame-status"), "all: 100.0%, 101 launches, 9.90 ms of GPU time")
        self.write("#lane-search", "job.py")
        self.browser.hover(*self.moment(self.lanes()[0], None))
        self.assertIn("job.py --api-token=", self.tip()[1])
        self.assertNotIn("hunter2", (self.dir / "page.html").read_text())


class Diff(ContentsCase):
    def setUp(self):
        super().setUp()
        for name, costs in (("old.db", {"steady": 300, "query": 100, "checksum": 400, "dropped": 200}),
                            ("new.db", {"steady": 300, "query": 500, "checksum": 100, "added": 350})):
            run = Run(wall=sum(costs.values()) + 100)
            main, at = run.process(1, "app"), 0
            for function, ms in costs.items():
                run.runs(main, at, at := at + ms, f"main:1 {function}:2")
            run.waits(main, at, at + 100, "main:1 steady:3", "read")
            run.save(self, name)

    def test_a_profile_may_have_a_name_that_is_no_text(self):
        self.stat("true")
        (self.dir / "perfloom.db").rename(self.dir / "\udcff.db")
        self.assertIn("\\xff.db", self.perfloom("diff", "\udcff.db", "\udcff.db", "--format", "html").stdout)

    def test_the_page_and_the_ways_to_ask_for_it(self):
        both = ["diff", "old.db", "new.db"]
        self.assertRefused([*both, "-o", "diff.csv"], 2, "-o names a page")
        self.assertRefused([*both, "-o", "absent/diff.html"], 2, "absent")
        self.assertRefused([*both, "--format", "html", "-o", "old.db"], 2, "old.db")
        self.assertRefused([*both, "--format", "svg"], 2, "html")
        page = self.perfloom(*both, "--format", "html").stdout
        gated = self.perfloom(*both, "-o", "page.html", "--fail-above", "task-clock=1%", status=1)
        self.assertIn("task-clock", gated.stdout)
        self.assertEqual((self.dir / "page.html").read_text(), page)

        self.browser.open(self.dir / "page.html")
        self.assertEqual({label: subject for label, (subject, _) in self.findings().items()},
                         {"Elapsed": "+22.7%", "Grew most": "query", "Shrank most": "checksum"})
        colours = {name: self.pixel(*self.frame(name, 2)) for name, _ in self.frames(2)}
        self.assertEqual([colours[name] for name in ("added", "steady", "dropped")],
                         [self.colour(name) for name in ("more", "faded", "less")])
        self.assertGreater(colours["query"][1:3], colours["query"][5:])
        self.assertLess(colours["checksum"][1:3], colours["checksum"][5:])
        self.browser.hover(*self.frame("query", 2))
        self.assertIn("~100 ms \u2192 ~500 ms, +400 ms (+400.0%)", self.tip())
        self.browser.click("#widths [value=old]")
        self.assertEqual(self.frames(2), [("checksum", 40), ("steady", 30), ("dropped", 20), ("query", 10)])
        self.browser.click("#widths [value=new]")
        self.assertEqual(self.frames(2), [("query", 40), ("added", 28), ("steady", 24), ("checksum", 8)])
        self.browser.click(*self.frame("main", 1))
        self.assertEqual([entry[1:] for entry in self.entries("callees")],
                         [("+400 ms", "query"), ("+350 ms", "added"), ("-300 ms", "checksum"), ("-200 ms", "dropped")])
        for time, figure in (("cpu", "task-clock"), ("wall", "wall_ns")):
            self.switch(time)
            changes = support.parse_csv(
                self.perfloom(*both, "--by", "function", "--time", time, "--format", "csv").stdout)
            self.assertCountEqual(
                [(row["function"], unmarked(row["old total"]), unmarked(row["new total"])) for row in self.table()],
                [(row["function"], worded(int(row["old"] or 0)), worded(int(row["new"] or 0)))
                 for row in changes if row["figure"] == figure])
        self.visit_each_table()
