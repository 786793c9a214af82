"""The page of a profile that is too large for it: what stays true, and what the page says about the rest."""
import collections
import json
import random

import made_up
from page_support import PageCase
from support import MS

WALL = 1000 * MS
THREADS = (1, 2, 3)
NAMES = ("alpha", "beta", "gamma", "rare")
TASKS = {"process": [(1, 10, 1, "program", 0, WALL)],
         "thread": [(i, 1, 9 + i, "worker", 0, WALL) for i in THREADS],
         "region": [(i, None, name) for i, name in enumerate(NAMES, 1)]}


class Limited(PageCase):
    def ask(self, expression, **state):
        """Changes the state as a reader of the tables would, and gives the value of an expression about `app`."""
        return self.app(f"(app.change({json.dumps(dict(state, at='tables'))}), {expression})")

    def shown(self, **state):
        """The words in each of the table's first rows."""
        rows = self.ask("[...document.querySelectorAll('#table tbody tr')].map(row => "
                        "[...row.cells].map(cell => cell.textContent).join(' '))", rows=4, **state)
        return [row.split() for row in rows]

    def figures(self, *names, **state):
        """The cells of some columns, unrounded, for all rows of the table."""
        return sorted(map(tuple, self.ask(f"""(({{rows, columns}}) => Array.from(rows, row =>
            {json.dumps(names)}.map(name => columns.find(column => column.name === name))
                .map(column => column.isText ? column.words(row) : column.cells()[row])
        ))(app.tables.tableMemo.kept.value)""", **state)))

    def reported(self, view, *names, flags=()):
        return sorted(tuple(row[name] for name in names) for row in self.rows(view, *flags))


class Calls(Limited):
    def setUp(self):
        """The calls named "rare" are ordinary in every way, so only their name can keep them in the page."""
        super().setUp()
        dice = random.Random(1)
        self.spans, self.launches = [], []
        for i in range(3000):
            name = 4 if i % 100 == 50 and 1000 < i < 2000 else dice.randint(1, 3)
            thread, start = dice.choice(THREADS), i * 300_000 + 5000
            end = start + (dice.randint(100_000, 110_000) if name == 4 else dice.randint(1000, 250_000))
            self.spans.append((thread, name, start, end))
            times = ("untimed", None, start - 2000, None, None) if i % 7 == 3 else (
                "ok", None, start - dice.randint(1, 5000), start, end)
            self.launches.append((i + 1, thread, name, 1, None, thread, *times, dice.randint(1, 9999), 1, 1, 64, 1, 1))
        made_up.profile(self, "perfloom.db", **TASKS, span=self.spans, dispatch=self.launches,
                        kernel=[(i, name, name) for i, name in enumerate(NAMES, 1)], device=[(1, "cuda", "GPU")])

    def assertSameTops(self, view, name):
        columns = self.ask("app.profile.table(app.state.table).shown.map(column => column.name)", table=view)
        self.assertGreaterEqual(len(columns), 4)
        for column in columns:
            for sign in "+-":
                with self.subTest(view=view, sort=sign + column):
                    lines = self.perfloom("report", "--by", view, "--sort", sign + column, "--limit", 3000).stdout
                    expected = [words for words in map(str.split, lines.splitlines()) if set(words) & set(NAMES)]
                    self.assertEqual(self.shown(sort=sign.strip("+") + column, filter=""), expected[:4])
                    self.assertEqual(self.shown(filter=name)[0], next(row for row in expected if name in row))

    def test_a_sort_and_a_filter_put_on_top_what_report_does(self):
        self.open("--limit", 300)
        for view in ("span", "dispatch"):
            self.assertSameTops(view, "rare")
            self.assertRegex(self.text("#tables .remarks"),
                             rf"Of 3,000 rows the page holds \d+: .* of each name in each thread.*--by {view}")
        self.assertIn("merged into runs", self.text("#timeline .remarks"))

    def test_rows_and_runs_stay_within_the_limit(self):
        for limit, promise in ((300, "name in each thread"), (70, "name"), (30, "column")):
            self.open("--limit", limit)
            for calls in ("spans", "kernels"):
                rows, items = self.ask(f"[app.profile.{calls}.table.count, app.profile.{calls}.length]")
                self.assertBetween(rows, limit // 4, limit)
                # However low the limit, a name in a thread has a run of timed calls, and one of the others.
                self.assertBetween(items - rows, 1, limit // 4 + 2 * len(NAMES) * len(THREADS))
            self.ask("0", table="dispatch")
            self.assertIn(f"lowest of each {promise}. ", self.text("#tables .remarks"))

    def test_runs_keep_the_number_and_the_times_of_their_calls(self):
        def sums(calls):
            lengths = collections.defaultdict(list)
            for name, start, end in calls:
                lengths[NAMES[name - 1]].append(start and end - start)
            return sorted((name, len(each), *(total(filter(None, each)) for total in (sum, min, max)))
                          for name, each in lengths.items())

        self.open("--limit", 30)
        untimed = sum(launch[6] == "untimed" for launch in self.launches)
        self.assertIn(f"lack of times: {untimed} launches", self.text("#timeline .remarks"))
        self.assertEqual(self.figures("kernel", "calls", "total_ns", "min_ns", "max_ns", table="kernel", thread=2),
                         sums((launch[2], *launch[9:11]) for launch in self.launches if launch[1] == 2))
        self.assertEqual(self.figures("region", "calls", "wall_ns", "min_wall_ns", "max_wall_ns", table="region",
                                      **{"from": 1}),
                         sums(span[1:] for span in self.spans if span[0] == 2))

    def test_tasks_are_never_left_out(self):
        self.open("--limit", 1)
        self.assertEqual(len(self.shown(table="thread")), len(THREADS))


class Samples(Limited):
    def make(self, stacks, slices):
        """Each stack has a sample in so many slices of time. A fifth of them wait. A function has three lines."""
        dice = random.Random(1)
        frames, tables = {}, collections.defaultdict(list)
        for i, (locations, weight) in enumerate(stacks, 1):
            frame = None
            for location in locations:
                frame = frames.setdefault((frame, location), len(frames) + 1)
            kind, own = "sample" if i % 5 else "wait", (THREADS[i % 3], frame, None)
            amounts = (slices, slices * weight)
            tables[kind].append((*own, *amounts, i) if i % 5 else (i, *own, "futex", *amounts))
            tables[kind + "_time"] += [(ns, i, 1, weight) for ns in dice.sample(range(MS // 2, WALL, MS), slices)]
        made_up.profile(
            self, "perfloom.db", **TASKS, **tables, module=[(1, "/bin/program", "")],
            sampling=[("task-clock", "ns", "signal", 1000, 0, len(stacks) * slices, 0, MS, 0, 1, 1)],
            function=[(i + 1, 1, f"f{i}", "/src/program.c") for i in range(20)],
            location=[(i + 1, i // 3 + 1, i + 1, None, 0) for i in range(60)],
            stack=[(frame, *key) for key, frame in frames.items()])
        return tables

    def test_pruned_stacks_keep_totals_and_own_costs(self):
        dice = random.Random(2)
        light = [([1, 4, *dice.choices(range(7, 61), k=5), dice.randint(49, 60)], dice.randint(1, 99))
                 for _ in range(3000)]
        heavy = [(locations, 10 * MS) for locations in ([1, 4, 7], [1, 10], [1, 4, 13], [1, 16], [1, 19])]
        self.make(heavy + light, 1)
        self.open("--limit", 300)
        self.assertIn("merged into [too small]", self.text("#flame .remarks"))
        sums, frames = self.ask("[app.profile.samples.count, app.profile.stacks.count]")
        self.assertLessEqual(sums, 300)
        self.assertLessEqual(frames, 900)
        for time, column in (("cpu", "task-clock"), ("wait", "wait_ns"), ("wall", "wall_ns")):
            for thread, only in ((0, ()), (2, ("--tid", 11))):
                flags = ("--time", time, *only)
                for view, keys in (("function", ["function"]), ("line", ["function", "line"])):
                    with self.subTest(view=view, flags=flags):
                        ours = self.figures(*keys, "self_weight", table=view, time=time, thread=thread)
                        theirs = self.reported(view, *keys, "self_" + column, flags=flags)
                        self.assertEqual([row for row in ours if row[-1]], [row for row in theirs if row[-1]])
                totals = dict(self.reported("function", "function", column, flags=flags))
                ours = dict(self.figures("function", "weight", table="function"))
                self.assertEqual(ours["f0"], totals["f0"])
                self.assertGreater(ours.pop("[too small]"), 0)
                self.assertEqual([name for name in ours if ours[name] > totals[name]], [])

    def test_nothing_is_called_pruned_that_is_not(self):
        self.make([([1, 4 + i], MS) for i in range(30)], 1)
        self.open("--limit", 10)
        self.assertEqual(self.text("#flame .remarks"), "")

    def test_widened_slices_keep_their_sums(self):
        tables = self.make([([1, 4 + 3 * i], 1000 + i) for i in range(10)], 900)
        self.open("--limit", 150)
        width, moments = self.ask("[app.profile.samples.hostMoments.slice, app.profile.samples.hostMoments.sum.length]")
        self.assertBetween(moments, 450 // 2, 450)
        self.assertEqual(width % MS, 0)
        for start, end in ((1, WALL), (3 * width, 20 * width), (5 * width, 6 * width)):
            expected = sum(weight for ns, _, _, weight in tables["sample_time"] + tables["wait_time"]
                           if start <= ns < end)
            rows = self.figures("self_weight", table="function", time="wall", **{"from": start, "to": end})
            self.assertEqual(sum(weight for weight, in rows), expected)
        self.assertIn(f"known to {width / MS:.1f} ms", self.text("#flame .remarks"))
