"""The page's one selection: each way to make it, that all parts follow it, and that it lives in the URL."""
import random

from made_up_run import job
from page_support import TIMELINE, TIMES, PageCase

REGIONS = {"region": "name", "calls": "calls", "wall": "wall_ns", "self": "self_wall_ns"}
KERNELS = {"kernel": "kernel", "calls": "calls", "total": "total_ns", "mean": "mean_ns", "max": "max_ns"}
ACTIVITIES = {"activity": "activity", "wall": "wall_ns", "on a CPU": "cpu_ns"}


class Selection(PageCase):
    def setUp(self):
        super().setUp()
        self.show(job())

    def drag(self, start, end, lane="worker (101)"):
        self.browser.drag(*self.moment(lane, start), *self.moment(lane, end)[1:])

    def screen(self):
        """All that a user sees, but for the scrolling and the focus."""
        return {"texts": self.browser.texts("#selection, #function, #table, #flame-matches, #timeline-status"),
                "fields": self.of("body", "[...it.querySelectorAll('input, select')].map(field => field.value)"),
                "pressed": self.browser.texts("[aria-pressed=true], [aria-sort]"),
                "lanes": self.lanes(), "frames": self.boxes()}

    def test_the_switch_chooses_the_kind_of_time(self):
        self.assertEqual(self.browser.texts("#times button"), ["Running", "Waiting", "Wall", "GPU"])
        self.assertEqual(self.text("#selected"), "~1.37 s CPU time")
        for time, name in TIMES.items():
            self.switch(time)
            self.assertIn(name, self.text("#selected"))
            self.assertTrue(self.assertAllAgrees("--time", time))
        for view in ("line", "module"):
            self.open_table(view)
            for time in ("cpu", "wall"):
                self.switch(time)
                self.assertStacksAgree("--time", time, view=view)

    def test_pickers_show_shares_and_narrow_everything(self):
        self.assertEqual(self.choices("process"),
                         ["All processes", "70.8% app (100), 1.00 s wall", "29.2% packer (200), 408 ms wall"])
        self.assertEqual(self.choices("thread"),
                         ["All threads", "36.5% worker (101)", "34.3% app (100)", "29.2% packer (200)"])
        self.assertEqual(self.choices("region")[:3], ["All regions", "59.9% solve", "29.2% pack"])
        self.pick("process", "app")
        self.assertAllAgrees("--pid", 100)
        self.assertEqual(self.choices("thread"), ["All threads", "51.5% worker (101)", "48.5% app (100)"])
        self.pick("region", "solve")
        self.assertAllAgrees("--pid", 100, "--region", "solve")
        self.pick("thread", "app")
        self.assertAllAgrees("--tid", 100, "--region", "solve")
        self.pick("region", "pack")
        self.assertEqual((self.frames(1), self.table()), ([], []))
        self.browser.click("#clear")
        self.assertAllAgrees()

    def test_a_drag_chooses_a_range(self):
        self.drag(620, 250)
        flags = self.range_flags()
        self.assertAlmostEqual(float(flags[1]), 0.25, delta=0.002)
        self.assertAlmostEqual(float(flags[3]), 0.62, delta=0.002)
        for time in ("gpu", "wait", "wall"):
            self.switch(time)
            self.assertTrue(self.assertAllAgrees("--time", time, *flags))
        self.open_table("activity")
        self.assertTableAgrees("activity", ACTIVITIES, *flags)
        self.open_table("span")
        self.assertTableAgrees("span", {"name": "name", "start": "start_ns"}, *flags)
        self.open_table("dispatch")
        self.assertTableAgrees("dispatch", {"kernel": "kernel", "duration": "duration_ns"}, *flags)

    def test_a_typed_range(self):
        self.write("#from", "280ms\n")
        self.assertAllAgrees("--from", 0.28)
        self.write("#to", " 0.76 \n")
        self.assertAllAgrees("--from", 0.28, "--to", 0.76)
        self.open_table("kernel")
        self.assertTableAgrees("kernel", KERNELS, "--from", 0.28, "--to", 0.76)
        self.open_table("region")
        self.assertCountEqual([(row["region"], row["calls"], row["wall"]) for row in self.table()][:2],
                              [("step", "4", "480 ms"), ("  exchange", "4", "360 ms")])

    def test_a_wrong_range_is_refused_until_it_is_mended(self):
        self.write("#from", "0.5\n")
        total = self.text("#selected")
        for text, words in (("soon\n", "Type a time"), ("0.4\n", "not after the start")):
            self.write("#to", text)
            self.assertIn(words, self.text("#selected"))
            self.assertEqual(self.link(), "from=500000000")
        self.write("#to", "")
        self.browser.press("Enter")
        self.assertEqual(self.text("#selected"), total)
        self.browser.click("#clear")
        self.write("#to", "soon\n")
        self.browser.click("#clear")
        self.assertEqual((self.range_flags(), self.text("#selected")), ([], "~1.37 s CPU time"))

    def test_a_click_chooses_a_lane_and_a_second_one_lets_it_go(self):
        for lane, flags in (("worker (101)", ["--tid", 101]), ("packer (200)", ["--pid", 200])):
            self.browser.click(*self.moment(lane, None))
            self.assertAllAgrees(*flags)
        self.assertIn("packer", self.chosen("process"))
        self.browser.click(*self.moment("packer (200)", None))
        self.assertAllAgrees()

    def test_a_click_chooses_one_call(self):
        self.switch("wall")
        top = self.of(TIMELINE, "it.getBoundingClientRect().top")
        self.browser.click(*self.moment("app (100)", 600, below=2))
        self.assertIn("One call of step: 360 ms from 400 ms", self.text("#call"))
        self.assertAlmostEqual(self.of(TIMELINE, "it.getBoundingClientRect().top"), top, delta=1,
                               msg="the bar has moved from under the pointer")
        self.assertAllAgrees("--time", "wall", "--tid", 100, "--region", "step", "--from", 0.4, "--to", 0.76)
        self.open_table("dispatch")
        self.assertEqual(self.column("duration"), ["25.0 ms"])
        self.browser.click("#call .link")
        self.assertEqual(len(self.table()), 9)

    def test_a_call_that_only_waited_leads_to_its_wait(self):
        self.browser.click(*self.moment("app (100)", 600, 3))
        self.assertEqual(self.frames(1), [])
        self.browser.click("#flame canvas", 100, 10)
        self.assertEqual((self.frames(2), self.text("#selected b")), ([("exchange", 100)], "~320 ms"))

    def test_a_picker_widens_a_call_and_forgets_the_choice_before_it(self):
        self.pick("process", "packer")
        self.browser.click(*self.moment("worker (101)", 250, below=1))
        self.pick("thread", "All threads")
        self.assertAllAgrees("--region", "solve", "--to", 0.5)

    def test_tables_of_sums_follow_the_owner(self):
        self.open_table("region")
        self.assertTableAgrees("region", REGIONS)
        for picker, name, column, number in (("process", "app", "pid", 100), ("thread", "worker", "tid", 101)):
            self.pick(picker, name)
            self.assertEqual([(row["region"].strip(), row["calls"]) for row in self.table()],
                             [(row["name"], str(row["calls"])) for row in self.truth("region", "--per", picker)
                              if row[column] == number])

    def test_a_row_chooses_its_thread_process_or_region(self):
        for view, name, flags in (("thread", "worker", ["--tid", 101]), ("process", "packer", ["--pid", 200]),
                                  ("region", "  block", ["--region", "block"])):
            self.open_table(view)
            self.click_text("td", name)
            self.open_table("function")
            self.assertAllAgrees(*flags)
            self.browser.click("#clear")

    def test_seeded_random_selections(self):
        draw = random.Random(7)
        for _ in range(5):
            time = draw.choice(["cpu", "wall"])
            tid, region = draw.choice([(None, None), (None, "solve"), (100, None), (101, "solve"), (None, "pack")])
            start = draw.uniform(210, 400)
            self.switch(time)
            self.pick("thread", f"({tid})" if tid else "All")
            self.pick("region", region or "All")
            self.drag(start, start + draw.choice([7, 45, 290]))
            self.assertAllAgrees("--time", time, *self.range_flags(), *(["--tid", tid] if tid else []),
                                 *(["--region", region] if region else []))

    def test_back_and_forward_take_one_step_and_a_link_restores_all(self):
        steps = [lambda: self.pick("process", "packer"), lambda: self.pick("process", "app"),
                 lambda: self.switch("wall"), lambda: self.drag(150, 800), lambda: self.browser.click("#timeline-fit"),
                 lambda: self.write("#lane-search", "work"), lambda: self.browser.click("#flame-invert"),
                 lambda: self.browser.click(*self.frame("multiply", 1)), lambda: self.write("#flame-search", "a &#%"),
                 lambda: self.open_table("span"), lambda: self.sort_by("start"),
                 lambda: self.write("#table-search", "solve"), lambda: self.browser.click("#theme")]
        screens = [self.screen()]
        for step in steps:
            step()
            self.of(":focus", "it?.blur()")
            screens.append(self.screen())
            self.assertNotEqual(screens[-1], screens[-2])
        link = self.link()
        for screen in screens[-2::-1]:
            self.browser.back()
            self.assertEqual(self.screen(), screen)
        for screen in screens[1:]:
            self.browser.forward()
            self.assertEqual(self.screen(), screen)
        self.browser.reload()
        self.assertEqual(self.screen(), screens[-1])
        self.browser.open(self.dir / "page.html", link)
        self.assertEqual(self.screen(), screens[-1])

    def test_back_returns_to_where_the_reader_was(self):
        self.browser.hover("#flame-help")
        before = self.browser.evaluate("scrollY")
        self.browser.click(*self.frame("main", 1))
        self.browser.back()
        self.assertEqual(self.browser.evaluate("scrollY"), before)
        self.click_text("nav button", "Tables")
        self.browser.open(self.dir / "page.html", self.link())
        self.assertTrue(self.is_in_view("#table-tabs"))

    def test_nonsense_in_the_url_is_left_out(self):
        whole = self.boxes()
        huge = "9" * 18
        for fragment in ("%", "time=never&from=-3&to=1e9&process=7&thread=x&region=99&rank=4&table=__proto__&at=length",
                         "from=500&to=20&left=900&right=3&zoom=..zz&sort=-&heat=x&widths=old&theme=1&call=span.1e99",
                         f"left={huge}&right={huge}&fn={huge}&match={huge}&rows={huge}&call=copy.-1&search=main",
                         "call=constructor.0&sort=constructor&rows=0&invert=yes&lanes=%ff%00&filter=(["):
            with self.browser.awaiting("popstate"):
                self.browser.evaluate(f"location.hash = {fragment!r}")
            self.assertEqual((self.boxes(), self.text("#selected")), (whole, "~1.37 s CPU time"), fragment)
            self.assertNotRegex(self.text("main"), "NaN|undefined|Infinity")

    def tab_to(self, selector, key="Tab"):
        for _ in range(60):
            if self.of(selector, "it === document.activeElement"):
                return
            self.browser.press(key)
        self.fail(selector + " cannot be reached")

    def test_a_walk_with_keys_alone(self):
        press = self.browser.press
        self.tab_to("#times [value=wall]")
        press("Space")
        self.tab_to("#timeline .stage")
        press("ArrowDown", "ArrowDown", "Enter")
        self.assertAllAgrees("--time", "wall", "--tid", 100)
        press("ArrowRight", *["Shift+ArrowRight"] * 6)
        self.assertEqual(self.range_flags(), ["--from", "0.02", "--to", "0.14"])
        self.assertAllAgrees("--time", "wall", "--tid", 100, *self.range_flags())
        press("Escape", "ArrowDown", "ArrowRight", "Enter")
        self.assertIn("One call of step: 60.0 ms from 160 ms", self.text("#call"))
        press("Escape", "Escape", "/", "c", "o", "Enter")
        self.assertEqual(self.text("#function h3 span"), "compress")
        self.tab_to("#function .callees .link")
        press("Enter")
        self.assertEqual(self.text("#function h3 span"), "copy")
        press("Escape")
        self.tab_to("#table-tabs [value=span]")
        press("Enter")
        self.tab_to("tbody tr")
        row = self.table()[1]
        press("ArrowDown", "Enter")
        self.assertIn(f"One call of {row['name']}: {row['wall']} from {row['start']}", self.text("#call"))
        self.assertTrue(self.of("#timeline .stage", "it === document.activeElement"))
