"""The HTML page, in a real browser."""
import contextlib
import json
import sqlite3
import unittest

import made_up
from browser import CHROMIUM, Chromium
from support import MS, Case

AWKWARD = ["</script><script>window.broken=1</script>", "<!--<script>", "<img src=x onerror='window.broken=1'>",
           "\"quotes' \\ &amp;", "line\u2028break\nhere", "@DATA@", "__proto__", "\u202eturned \U0001f525"]
ROW = 19  # pixels, of a frame and of a lane
AXIS = 22
COUNT_TO = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "


def spelled(name):
    return name.replace("\n", "\\n").replace("\u2028", "\\u2028").replace("\u202e", "\\u202e")


@unittest.skipUnless(CHROMIUM, "needs Chromium")
class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Chromium(1280, 1600)
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertIsNone(self.browser.evaluate("window.broken"))
        self.assertEqual(self.browser.errors(), [])
        self.assertEqual(self.browser.requests(), [(self.dir / "page.html").as_uri()])

    @contextlib.contextmanager
    def profile(self):
        """One second of two processes and three threads, for the test to fill. Its page opens afterwards."""
        self.stat("true")
        with contextlib.closing(sqlite3.connect(self.dir / "perfloom.db")) as db, db:
            db.executescript("""
                UPDATE run SET wall_ns = 1e9; DELETE FROM process; DELETE FROM thread;
                INSERT INTO process (id, pid, command, start_ns, end_ns)
                    VALUES (1, 10, 'first', 0, 1e9), (2, 20, 'second', 0, 1e9);
                INSERT INTO thread (id, process_id, tid, name, start_ns, end_ns)
                    VALUES (1, 1, 10, 'a', 0, 1e9), (2, 1, 11, 'b', 0, 1e9), (3, 2, 20, 'c', 0, 1e9);
                INSERT INTO region VALUES (1, NULL, 'outer'), (2, 1, 'inner');
                INSERT INTO module VALUES (1, '/bin/program', '');
                INSERT INTO sampling VALUES ('task-clock', 'ns', 'signal', 1e6, 0, 100, 0, 1e7, 0, 1, 0);""")
            yield db
        self.open()

    def open(self, *flags):
        self.perfloom("export", "--format", "html", "-o", "page.html", *flags)
        self.browser.open(self.dir / "page.html")

    def add_samples(self, db, samples):
        functions, stacks = {}, {(): None}
        for stack, thread, region, count in samples:
            for depth, name in enumerate(stack):
                if name not in functions:
                    functions[name] = db.execute("INSERT INTO function VALUES (NULL, 1, ?, '', NULL)", [name]).lastrowid
                if stack[:depth + 1] not in stacks:
                    place = db.execute("INSERT INTO location (function_id, line, inlined) VALUES (?, 1, 0)",
                                       [functions[name]]).lastrowid
                    stacks[stack[:depth + 1]] = db.execute("INSERT INTO stack VALUES (NULL, ?, ?)",
                                                           [stacks[stack[:depth]], place]).lastrowid
            db.execute("INSERT INTO sample VALUES (?, ?, ?, ?, ?, NULL)",
                       [thread, stacks[stack], region, count, count * MS])

    def open_known(self):
        with self.profile() as db:
            self.add_samples(db, [(("main", "solve", "copy"), 1, 2, 50), (("main", "solve"), 2, 1, 11),
                                  (("main", "parse", "copy"), 2, None, 30), (("main", "write"), 3, None, 9)])
            db.executescript("""
                INSERT INTO span VALUES (1, 1, 0, 5e8, 1), (1, 2, 1e8, 2e8, 2);
                INSERT INTO kernel VALUES (1, 'saxpy', 'saxpy');
                INSERT INTO device (id, backend, name) VALUES (1, 'opencl', 'gpu');
                INSERT INTO dispatch (thread_id, kernel_id, device_id, queue, status, launch_ns, start_ns, end_ns)
                    VALUES (3, 1, 1, 1, 'ok', 0, 0, 25e7), (3, 1, 1, 1, 'untimed', 0, NULL, NULL);""")

    def frames(self, depth):
        """The names at a depth, from the left, each with its percentage of the width."""
        return self.browser.evaluate(f"""page.flame.boxes.filter(box => box.frame.depth == {depth})
            .map(box => [box.frame.fn.name, Math.round(100 * box.width / page.flame.stage.width)])""")

    def pixel(self, section, x, y):
        return self.browser.evaluate(f"page.{section}.stage.context.getImageData({x}, {y}, 1, 1).data.join()")

    def choose(self, kind, text):
        self.browser.evaluate(f"""{{ const select = byId("flame-{kind}");
            select.value = [...select.options].find(option => option.text == {json.dumps(text)}).value;
            select.dispatchEvent(new Event("change")); }}""")

    def open_table(self, view):
        self.browser.click(f"#table-tabs :nth-child({self.browser.texts('#table-tabs button').index(view) + 1})")

    def heading(self, text):
        return f":nth-child({self.browser.texts('th').index(text) + 1})"

    def column(self, heading):
        return self.browser.texts("td" + self.heading(heading))

    def test_a_click_zooms_the_flame_graph(self):
        self.open_known()
        self.assertEqual(self.frames(2), [["solve", 61], ["parse", 30], ["write", 9]])
        self.browser.hover("#flame canvas", 900, 2.5 * ROW)
        self.assertEqual(self.browser.texts("#tooltip div"), ["parse", "program", "30.0%, 30 samples, ~30.0 ms"])
        self.browser.click("#flame canvas", 900, 2.5 * ROW)
        self.assertEqual((self.frames(2), self.frames(3)), ([["parse", 100]], [["copy", 100]]))
        self.browser.click("#flame-reset")
        self.assertEqual(self.frames(3), [["copy", 50], ["copy", 30]])

    def test_keys_zoom_the_flame_graph(self):
        self.open_known()
        self.browser.evaluate("page.flame.stage.scroller.focus()")
        self.browser.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "Enter")
        self.assertEqual(self.frames(2), [["write", 100]])
        self.assertIn("write: 9.0%", self.browser.text("#flame-status"))
        self.browser.press("Escape")
        self.assertEqual(len(self.frames(2)), 3)

    def test_a_search_marks_frames_and_counts_each_sample_once(self):
        self.open_known()
        self.browser.press("/", "O")
        self.assertEqual(self.browser.text("#flame-matches"), "91.0% match")
        main, solve, parse, copy = (self.pixel("flame", x, depth * ROW + 9)
                                    for x, depth in ((300, 1), (300, 2), (900, 2), (900, 3)))
        self.assertEqual((solve, main), (copy, parse))
        self.assertNotEqual(solve, main)
        self.browser.press("(")
        self.assertEqual(self.browser.text("#flame-matches"), "No match")

    def test_the_inverted_graph_starts_at_the_leaves(self):
        self.open_known()
        self.browser.click("#flame-invert")
        self.assertEqual(self.frames(1), [["copy", 80], ["solve", 11], ["write", 9]])
        self.assertEqual(self.frames(2)[:2], [["solve", 50], ["parse", 30]])

    def test_filters(self):
        self.open_known()
        self.choose("region", "outer")
        self.assertEqual((self.frames(2), self.frames(3)), ([["solve", 100]], [["copy", 82]]))
        self.choose("region", "All regions")
        self.choose("thread", "b (11)")
        self.assertEqual(self.frames(2), [["parse", 73], ["solve", 27]])
        self.choose("process", "second (20)")
        self.assertEqual(self.frames(2), [["write", 100]])
        self.choose("region", "inner")
        self.assertEqual(self.frames(1), [])
        self.open("--tid", "11")
        self.assertEqual(self.frames(2), [["parse", 73], ["solve", 27]])
        self.assertIn("only the samples of tid 11", self.browser.text("#flame .omission"))

    def test_ranks_stay_apart_and_show_their_slowest(self):
        with self.profile() as db:
            self.add_samples(db, [(("main",), 1, None, 50), (("other",), 3, None, 50)])
            db.executescript("""UPDATE process SET pid = 10, command = 'app', rank = id + 3, host = 'node' || id;
                INSERT INTO region_event VALUES (1, 'task-clock', 'ns', 0);
                INSERT INTO region_use VALUES (1, 1, 1, 1, 0, 100, 100, 100, 100, 0),
                    (2, 1, 3, 1, 0, 300, 300, 300, 300, 0);""")
        self.choose("process", "app (10, rank 5)")
        self.assertEqual(self.frames(1), [["other", 100]])
        self.assertEqual(self.browser.evaluate("page.timeline.lanes.filter(l => l.isProcess).map(l => l.title)"),
                         ["app (10, rank 4)", "app (10, rank 5)"])
        self.open_table("region")
        self.assertEqual([self.column(heading) for heading in ("rank min", "mean", "max", "slowest")],
                         [["100 ns"], ["200 ns"], ["300 ns"], ["5"]])

    def test_the_summary_says_why_a_gpu_is_idle_and_copies_are_in_the_timeline(self):
        with self.profile() as db:
            db.executescript("""
                INSERT INTO device (id, backend, name) VALUES (1, 'cuda', 'Card');
                INSERT INTO copy (thread_id, device_id, queue, direction, bytes, launch_ns, start_ns, end_ns)
                    VALUES (1, 1, 1, 'to-host', 8, 0, 0, 1e8), (1, 1, 1, 'fill', 8, 4e8, 4e8, 5e8);""")
        self.assertRegex(self.browser.text("#gpu-summary"), r"(?s)^GPU idle: +60\.0%.*copy to-host: 100 ms")
        self.assertEqual(self.browser.evaluate("""page.timeline.lanes.find(lane => lane.title == "GPU queue 1")
            .bars.map(bar => bar.name)"""), ["copy to-host", "fill"])

    def test_the_timeline_shows_regions_and_kernels_and_zooms(self):
        self.open_known()
        for lane, name, detail in ((1, "outer", "500 ms"), (2, "inner", "100 ms"), (5, "saxpy", "250 ms")):
            self.browser.hover("#timeline canvas", 340, AXIS + (lane + 0.5) * ROW)
            self.assertRegex(self.browser.text("#tooltip div"), f"^{name}\n{detail}, from")
        self.assertIn("1 launch", self.browser.text("#timeline .omission"))
        before = self.pixel("timeline", 900, AXIS + 2 * ROW + 9)
        self.browser.click("#timeline canvas", 340, AXIS + 2.5 * ROW)
        self.assertEqual(self.browser.text("#timeline-status"), "110 ms from 95 ms")
        self.assertNotEqual(self.pixel("timeline", 900, AXIS + 2 * ROW + 9), before)
        self.browser.press("+")
        self.assertEqual(self.browser.text("#timeline-status"), "55.0 ms from 122.5 ms")
        self.browser.press("Escape")
        self.assertIn("whole run", self.browser.text("#timeline-status"))

    def test_tables_sort_by_value_and_filter(self):
        self.open_known()
        self.browser.click(f"th{self.heading('total')} button")
        self.assertEqual(self.column("total"), ["100.0%", "80.0%", "61.0%", "30.0%", "9.0%"])
        self.browser.press("Enter")
        self.assertEqual(self.column("function"), ["write", "parse", "solve", "copy", "main"])
        self.browser.click("#table-search")
        self.browser.press(*"se")
        self.assertEqual(self.column("function"), ["parse"])

    def test_the_summary_tells_quality_and_losses(self):
        with self.profile() as db:
            db.executescript("""UPDATE event SET total = 1234, quality = 'partial' WHERE name = 'page-faults';
                UPDATE thread_count SET quality = 'scaled'; UPDATE run SET signal = 9, exit_code = NULL;
                INSERT INTO note VALUES ('samples', 1, 7, '7 samples were dropped');""")
        self.assertRegex(self.browser.text(".card"), "(?s)killed by signal 9.*page-faults>1,234partial")
        self.assertIn("Lost: 7 samples were dropped", self.browser.texts(".note"))
        self.open_table("thread")
        self.assertRegex(self.browser.text("td.scaled"), r"^\*\d")

    def test_a_part_of_a_run_that_has_not_finished(self):
        self.open_known()
        made_up.change(self, "perfloom.db", "UPDATE run SET finished = 0, exit_code = NULL")
        made_up.change(self, "perfloom.db", "INSERT INTO sample_time VALUES (305e6, 4, 9, 9e6)")
        self.open("--from", 0.25, "--to", 0.5)
        self.assertIn("not finished", self.browser.text(".card"))
        self.assertIn("from 0.25 s to 0.5 s", self.browser.text(".note"))
        self.assertEqual(self.frames(2), [["write", 100]])
        self.assertRegex(self.browser.text("#timeline-status"), r"^250 ms from 250")

    def test_the_dark_theme_reaches_the_canvas(self):
        self.open_known()
        light = self.pixel("flame", 300, ROW + 9)
        self.browser.click("#theme")
        self.assertNotEqual(self.pixel("flame", 300, ROW + 9), light)

    def test_names_stay_text(self):
        joined = " ".join(AWKWARD)
        with self.profile() as db:
            self.add_samples(db, [((name,), 1, 1, 10) for name in AWKWARD])
            for table, column in (("run", "command"), ("process", "command"), ("thread", "name"), ("region", "name"),
                                  ("module", "path")):
                db.execute(f"UPDATE {table} SET {column} = ?", [joined])
            db.execute("INSERT INTO note VALUES ('topic', 0, NULL, ?)", [joined])
            db.execute("INSERT INTO span VALUES (1, 1, 0, 1e9, 1)")
            db.execute("UPDATE function SET file = CAST(x'ff' AS TEXT)")
        names = [spelled(name) for name in AWKWARD]
        self.assertEqual(self.browser.text("h1"), spelled(joined))
        self.assertIn("Note: " + spelled(joined), self.browser.texts(".note"))
        self.assertCountEqual([name for name, _ in self.frames(1)], names)
        self.assertCountEqual(self.column("function"), names)
        self.browser.hover("#flame canvas", 5, 1.5 * ROW)
        self.assertIn(self.browser.texts("#tooltip div")[0], names)
        self.browser.hover("#timeline canvas", 500, AXIS + 1.5 * ROW)
        self.assertEqual(self.browser.texts("#tooltip div")[0], spelled(joined))
        for view in self.browser.texts("#table-tabs button"):
            self.open_table(view)
        self.assertEqual(self.browser.texts("img"), [])

    def test_empty_sections_say_how_to_fill_them(self):
        self.stat("true")
        self.open()
        self.assertIn("perfloom record", self.browser.text("#flame .empty"))
        self.assertEqual(self.column("command"), ["true"])
        for view, advice in (("function", "perfloom record"), ("span", "--timeline"), ("region", "PERFLOOM_SCOPE")):
            self.open_table(view)
            self.assertIn(advice, self.browser.text("#table .empty"))

    def test_a_recorded_program(self):
        self.perfloom("record", "--", "sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done")
        self.open()
        samples = sum(row["self"] for row in self.rows("function"))
        self.assertIn(f"all: 100.0%, {samples:,} samples", self.browser.text("#flame-status"))

    def test_a_large_profile_is_pruned_and_keeps_its_totals(self):
        with self.profile() as db:
            self.add_samples(db, [(("main", "hot"), 1, None, 120_000)])
            db.executescript(f"""
                {COUNT_TO.format(120_000)} INSERT INTO function SELECT i + 2, 1, 'f' || i, '', NULL FROM n;
                INSERT INTO location (id, function_id, line, inlined) SELECT id, id, 1, 0 FROM function WHERE id > 2;
                INSERT INTO stack SELECT id, 1, id FROM function WHERE id > 2;
                INSERT INTO sample SELECT 1, id, NULL, 1, 1e6, NULL FROM function WHERE id > 2;
                {COUNT_TO.format(120_000)} INSERT INTO span SELECT 1, 2, i * 4000, i * 4000 + 1000, NULL FROM n;
                INSERT INTO span VALUES (1, 2, 5e8, 9e8, NULL);""")
        self.assertCountEqual(self.frames(2), [["hot", 50], ["[too small]", 50]])
        self.assertIn("50.0% of the samples", self.browser.text("#flame .omission"))
        self.assertIn("merged", self.browser.text("#timeline .omission"))
        self.assertIn("118,002 more are left out", self.browser.text("#table-status"))
        counts = self.browser.evaluate("page.timeline.lanes[1].bars.map(bar => bar.count)")
        self.assertEqual((sum(counts), counts[-1]), (120_001, 1))
        self.assertLessEqual(len(counts), 100_000)
