"""The page's flame graph, timeline and heat map of ranks."""
import json

import made_up
from made_up_run import Run, job
from page_support import FLAME, RANKS, ROW, PageCase, unmarked, worded


class FlameGraph(PageCase):
    def test_clicks_and_keys_zoom_and_invert(self):
        self.show(job())
        self.assertEqual(self.frames(1), [("main", 64), ("work", 36)])
        self.browser.hover(*self.frame("compress", 2))
        self.assertEqual(self.tip(), ["compress", "app \u00b7 /src/app.c", "29.2%, 400 samples, ~400 ms of CPU time",
                                      "7.3% in the function itself"])
        self.browser.click(*self.frame("compress", 2))
        self.assertEqual((self.frames(2), self.frames(3)), ([("compress", 100)], [("copy", 75)]))
        self.browser.click("#flame-reset")
        self.browser.press("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
        self.assertEqual(self.frames(3), [("multiply", 75), ("solve", 25)])
        self.assertIn("solve: 23.4%", self.text("#flame-status"))
        self.browser.press("Escape", "i")
        self.assertEqual(self.frames(1), [("multiply", 54), ("copy", 35), ("compress", 7), ("save", 4)])
        self.assertEqual(self.frames(2)[:2], [("work", 36), ("solve", 18)])

    def test_a_search_marks_frames_and_counts_each_sample_once(self):
        self.show(job())
        self.browser.press("/", "C", "O")
        self.assertEqual(self.text("#flame-matches"), "42.3% in 3 matches")
        self.assertEqual([self.pixel(*self.frame(*each)) for each in (("compress", 2), ("copy", 3), ("solve", 2))],
                         [self.colour(name) for name in ("match", "match", "faded")])
        self.write("#flame-search", "  ess  com ")
        self.assertEqual(self.text("#flame-matches"), "29.2% in 1 match")
        self.browser.press("(")
        self.assertEqual(self.text("#flame-matches"), "No match")

    def test_a_search_scrolls_to_each_match_and_invert_and_reset_show_the_top(self):
        run = Run()
        main = run.process(1, "app")
        deep = [f"f{depth}" for depth in range(90)]
        run.runs(main, 0, 700, [*deep[:60], "needle_a"])
        run.runs(main, 700, 999, [*deep[:5], "needle_b"])
        run.runs(main, 999, 1000, [*deep, "needle_c"])
        self.show(run)

        def check(name, depth):
            self.assertTrue(self.is_in_view(FLAME))
            self.assertEqual(self.pixel(*self.frame(name, depth)), self.colour("match"), name)

        self.browser.press("/")
        self.browser.type("needle")
        check("needle_a", 61)
        for key, name, depth in (("Enter", "needle_a", 61), ("Enter", "needle_b", 6), ("Enter", "needle_c", 91),
                                 ("Enter", "needle_a", 61), ("Shift+Enter", "needle_c", 91)):
            self.browser.press(key)
            check(name, depth)
            self.assertEqual(self.text("#function h3 span"), name)
        for button in ("#flame-reset", "#flame-invert"):
            self.assertGreater(self.of("#flame .stage", "it.scrollTop"), 0)
            self.browser.click(button)
            self.assertEqual(self.of("#flame .stage", "it.scrollTop"), 0)
            self.browser.click("#match-on")

    def test_a_function_opens_its_callers_callees_and_lines(self):
        self.show(job())
        self.switch("wall")
        for name, tid in (("copy", None), ("main", None), ("solve", 100)):
            flags = ["--time", "wall", *(["--tid", tid] if tid else [])]
            self.pick("thread", f"({tid})" if tid else "All")
            self.click_text("td", name)
            self.assertTrue(self.is_in_view("#function h3"))
            for kind in ("callers", "callees"):
                self.assertCountEqual([(subject, unmarked(amount)) for _, amount, subject in self.entries(kind)],
                                      [(row["function"], worded(row["wall_ns"]))
                                       for row in self.truth("function", *flags, "--" + kind, name)], (name, kind))
            self.assertCountEqual([(subject, unmarked(amount)) for _, amount, subject in self.entries("lines")],
                                  [(f"app.c:{row['line']}", worded(row["wall_ns"]))
                                   for row in self.truth("line", *flags) if row["function"] == name])
        self.click_text("#function .callees .link", "multiply")
        self.assertEqual(self.entries("lines"), [("18.4%", "~184 ms", "app.c:50"), ("5.6%", "~56.0 ms", "app.c:52")])
        self.switch("wait")
        self.assertEqual(self.text("#function .lines"), "The selection has none of its samples.")

    def test_source_text_goes_in_only_when_asked_for_and_only_from_its_folder(self):
        for folder in ("src", "src-private", "linked"):
            (self.dir / folder).mkdir()
        (self.dir / "src/app.c").write_text("".join(f"<b>text_{line}</b>\n" for line in range(1, 200)))
        (self.dir / "linked/app.c").symlink_to(self.dir / "src/app.c")
        job(source=str(self.dir / "src/app.c")).save(self)
        for flags in ([], ["--source", "src-private"], ["--source", "linked"]):
            self.assertNotIn("text_", self.perfloom("export", "--format", "html", "-o", "-", *flags).stdout, flags)
        self.assertRefused(["export", "-o", "x.html", "--source", "absent"], 2, "absent")
        self.assertRefused(["export", "-o", "x.json", "--source", "src"], 2, "--source goes with a page")
        self.open("--source", "src")
        self.assertNotIn("text_150", (self.dir / "page.html").read_text())
        self.click_text("#function .link", "multiply")
        self.assertEqual([(amount, text) for _, amount, text in self.entries("lines")],
                         [({50: "~684 ms", 52: "~56.0 ms"}.get(line, ""), f"{line} <b>text_{line}</b>")
                          for line in range(48, 55)])


class Timeline(PageCase):
    def test_lanes_show_activities_and_the_use_of_devices(self):
        self.show(job())
        for lane, ms, below, name in (("app (100)", 50, 1, "compute"), ("app (100)", 650, 1, "lock"),
                                      ("app (100)", 970, 1, "io"), ("worker (101)", 450, 0, "compute"),
                                      ("worker (101)", 750, 0, "sleep"), ("GPU: Card", 925, 0, "gpu"),
                                      ("GPU: Card", 450, 0, "copy")):
            self.assertEqual(self.pixel(*self.moment(lane, ms, below)), self.colour(name), (lane, ms))
        self.assertIsNone(self.pixel(*self.moment("GPU: Card", 650)))
        self.browser.hover(*self.moment("app (100)", 650, 1))
        self.assertRegex("\n".join(self.tip()), r"100\.0% lock\nmostly in pthread_mutex_lock")
        self.browser.click("#theme")
        self.assertEqual(self.pixel(*self.moment("app (100)", 650, 1)), self.colour("lock"))
        self.assertEqual(self.of("body", "getComputedStyle(it).colorScheme"), "dark")

    def test_the_open_regions_of_a_crashed_child_end_with_it(self):
        self.show(job())
        self.browser.hover(*self.moment("packer (200)", 550, 1))
        self.assertEqual(self.tip(), ["pack", "408 ms, from 200 ms", "It had not ended when its thread did"])
        for below in (1, 2):
            self.assertIsNotNone(self.pixel(*self.moment("packer (200)", 590, below)))
            self.assertIn(self.colour("bad"), self.pixels(*self.moment("packer (200)", 602, below), 10))
            self.assertEqual(set(self.pixels(*self.moment("packer (200)", 612, below), 60)), {None})

    def test_a_run_of_short_calls_does_not_look_like_one_call(self):
        run = Run()
        main = run.process(1, "app")
        for call in range(2000):
            run.span(main, call / 5, (call + 1) / 5, "step")
        run.span(main, 500, 900, "step")
        self.show(run)
        short, long = (self.pixels(*self.moment("app (1)", ms, 1), 60) for ms in (120, 720))
        self.assertEqual((len(set(long)), long.count(None)), (1, 0))
        self.assertBetween(short.count(None), 15, 30)
        self.browser.hover(*self.moment("app (1)", 150, 1))
        self.assertRegex(self.tip()[0], r"^1\d short calls")

    def test_an_idle_thread_has_a_lane_only_when_asked_for(self):
        run = Run()
        run.runs(run.process(1, "app"), 0, 1000, "main")
        run.waits(run.thread(2, "pool"), 0, 1000, "work pthread_mutex_lock", "futex")
        self.show(run)
        self.assertEqual((self.lanes(), self.text("#idle-lanes")), (["app (1)"], "1 idle thread"))
        self.browser.click("#idle-lanes")
        self.assertEqual(self.pixel(*self.moment("pool (2)", 550)), self.colour("lock"))

    def test_the_waits_of_idle_threads_can_be_hidden(self):
        run = Run()
        main = run.process(100, "app")
        run.runs(main, 0, 600, "main solve")
        run.waits(main, 600, 1000, "main save", "write")
        run.waits(run.thread(101, "pool"), 0, 1000, "nap", "futex")
        self.show(run)
        self.switch("wait")
        self.assertAllAgrees("--time", "wait")
        self.assertIn("71.4% of this is the waiting of idle threads", self.text("#flame .remarks"))
        self.browser.click("#hide-idle")
        self.assertAllAgrees("--time", "wait", "--tid", 100)

    def test_the_launcher_of_a_program_with_no_lines_is_not_libc(self):
        run = Run()
        main = run.process(100, "app")
        run.runs(main, 0, 1000, "main")
        run.launch(main, 5, 10, 30, "saxpy", "pthread_mutex_lock:58 main stripped")
        self.show(run)
        self.open_table("kernel")
        self.browser.click("tbody tr")
        self.assertRegex(self.text("#call"), " by stripped$")

    def test_zooming(self):
        self.show(job())
        self.browser.click("#timeline-in")
        self.assertEqual(self.text("#timeline-status"), "500 ms from 250 ms")
        self.assertEqual(self.pixel(*self.moment("worker (101)", 480)), self.colour("compute"))
        self.assertEqual(self.pixel(*self.moment("worker (101)", 520)), self.colour("sleep"))
        place = self.moment("worker (101)", 300)
        self.browser.wheel(*place, -100, ctrl=True)
        self.assertEqual(self.text("#timeline-status")[:6], "335 ms")
        self.assertAlmostEqual(self.moment("worker (101)", 300)[1], place[1], delta=2)
        self.browser.click(*self.moment("packer (200)", None))
        self.browser.press("z")
        self.assertEqual(self.text("#timeline-status"), "449 ms from 180 ms")
        self.browser.press("0")
        self.assertEqual(self.text("#timeline-status"), "The whole run, 1.00 s")

    def test_a_row_leads_to_its_bar_and_a_kernel_to_the_call_that_launched_it(self):
        self.show(job())
        self.open_table("span")
        self.sort_by("wall")
        self.click_text("td", "exchange")
        self.assertTrue(self.is_in_view("#timeline"))
        self.browser.hover(*self.moment("app (100)", 600, 3))
        self.assertEqual(self.tip(), ["exchange", "320 ms, from 440 ms"])
        self.browser.click("#clear")
        self.open_table("kernel")
        self.click_text("td", "saxpy")
        self.assertIn("One launch of saxpy: 27.0 ms from 830 ms, launched at 825 ms by solve (app.c:43)",
                      self.text("#call"))
        self.assertEqual([[name for name, _, _ in level] for level in self.boxes()],
                         [["all"], ["step"], ["solve"], ["main"], ["solve"], ["saxpy"]])
        self.assertEqual(self.text("#selected b"), "27.0 ms")
        self.browser.hover(*self.moment("GPU queue 1", 845))
        self.assertEqual(self.tip(), ["saxpy", "27.0 ms, from 830 ms", "launched 5.00 ms earlier"])
        self.browser.click("#call .link:last-child")
        self.assertIn("One call of solve: 40.0 ms from 820 ms", self.text("#call"))
        self.browser.back()
        self.click_text("#call .link", "solve (")
        self.assertEqual(self.text("#function h3 span"), "solve")

    def test_one_of_220_namesakes(self):
        run = Run(wall=3000)
        for i in range(220):
            main = run.process(1000 + i, "cc1", 10 * i, 10 * i + (700 if i == 170 else 30),
                               arguments=f"-quiet -Iinclude -O2 -Wall -Wextra src/unit{i}.c")
            run.runs(main, 10 * i, 10 * i + (690 if i == 170 else 10), "main optimize" if i == 170 else "main parse")
        self.show(run)
        self.assertEqual(self.findings()["Busiest process"][0], "cc1 unit170.c")
        self.assertEqual(self.choices("process")[1], "24.0% cc1 unit170.c (1170), 700 ms wall")
        self.assertEqual(len({title[:24] for title in self.lanes()}), 220, "a lane shows only its title's start")
        self.assertEqual(self.lanes()[0], "cc1 unit170.c (1170)")
        self.browser.click("#lane-order")
        self.assertEqual(self.lanes()[:2], ["cc1 unit0.c (1000)", "cc1 unit1.c (1001)"])
        self.pick("process", "unit170.c")
        self.assertAllAgrees("--pid", 1170)
        self.browser.hover(*self.moment("cc1 unit170.c (1170)", None))
        self.assertEqual(self.tip()[1:], ["-quiet -Iinclude -O2 -Wall -Wextra src/unit170.c",
                                          "700 ms of wall time, from 1.70 s"])
        self.write("#lane-search", " src/unit33.c  CC1")
        self.assertEqual(self.lanes(), ["cc1 unit33.c (1033)"])
        self.browser.click(*self.moment("cc1 unit33.c (1033)", None))
        self.assertAllAgrees("--pid", 1033)
        self.browser.click("#clear")
        self.open_table("process")
        self.assertTableAgrees("process", {"pid": "pid", "wall": "wall_ns"})
        self.write("#table-search", "unit219")
        self.assertEqual((self.column("pid"), self.column("which")), (["1219"], ["unit219.c"]))


class Ranks(PageCase):
    @staticmethod
    def add_rank(run, rank, computing):
        main = run.process(50, "app", rank=rank)
        run.runs(main, 0, computing, "main solve", "solve")
        run.runs(main, computing, run.wall, "main MPI_Allreduce", "reduce")
        run.span(main, 0, computing, "solve")
        run.span(main, computing, run.wall, "reduce")

    def test_the_odd_one_of_a_thousand_stands_out(self):
        run = Run(wall=100)
        for rank in range(1000):
            self.add_rank(run, rank, 90 if rank == 617 else 40 + rank % 3)
        self.show(run)
        self.assertEqual(self.findings()["Slowest rank"][0], "rank 617")
        self.assertEqual(self.text("#odd-ranks button"), "rank 617: compute +49.0 ms")
        gutter, width = self.app("[app.heatMap.gutter, app.heatMap.stage.width]")
        for rows, name in (("activity", "compute"), ("region", "solve")):
            self.browser.click(f"#heat-by [value={rows}]")
            reds = [x for x, colour in enumerate(self.pixels(RANKS, gutter, 2.5 * ROW, width - gutter))
                    if colour == self.colour("more")]
            self.assertBetween(len(reds), 3, 5)
            self.assertAlmostEqual(reds[1] / (width - gutter), 0.617, delta=0.005)
            self.browser.hover(RANKS, gutter + reds[1], 2.5 * ROW)
            self.assertEqual([unmarked(line) for line in self.tip()[:2]], [f"rank 617: {name}", "90.0 ms"])
        self.browser.click(RANKS, gutter + reds[1], 2.5 * ROW)
        self.assertIn("rank 617", self.chosen("rank"))
        self.assertEqual(self.frames(2), [("solve", 90), ("MPI_Allreduce", 10)])
        self.browser.press("End", "ArrowLeft", "Enter")
        self.assertEqual(self.frames(2), [("MPI_Allreduce", 58), ("solve", 42)])

    def test_merged_ranks_stay_apart_and_have_a_timeline(self):
        for rank, computing in enumerate((300, 800, 400)):
            run = Run()
            self.add_rank(run, rank, computing)
            self.inputs.append(run.save(self, f"{rank}.db"))
            made_up.change(self, f"{rank}.db", f"UPDATE run SET rank = {rank}, started_unix_ns = 1e18")
        self.open()
        self.assertEqual([title for title in self.lanes() if title], [f"app (50, rank {rank})" for rank in range(3)])
        self.assertEqual([self.pixel(*self.moment(f"app (50, rank {rank})", 650)) for rank in range(3)],
                         [self.colour(name) for name in ("mpi", "compute", "mpi")])
        self.write("#to", "0.5\n")
        self.assertAllAgrees("--to", 0.5)
        self.pick("rank", "rank 2")
        self.assertCountEqual([(row["function"], unmarked(row["with callees"])) for row in self.table()],
                              [(row["function"], worded(row["task-clock"]))
                               for row in self.truth("function", "--per", "rank", "--to", 0.5) if row["rank"] == 2])
        self.browser.click("#clear")
        self.open_table("region")
        solve = next(row for row in self.table() if row["region"] == "solve")
        self.assertEqual([solve[heading] for heading in ("rank min", "mean", "max", "slowest")],
                         ["300 ms", "500 ms", "800 ms", "1"])
        events = json.loads(self.perfloom("export", *self.inputs, "--format", "trace", "-o", "-").stdout)["traceEvents"]
        self.assertEqual(len({event["pid"] for event in events if event["name"] == "MPI_Allreduce"}), 3)
