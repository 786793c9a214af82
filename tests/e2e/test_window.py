"""--from and --to, on a profile whose times are chosen."""
import json
import shutil

import made_up
import support
from support import MS

TABLES = dict(
    process=[(1, 100, 1, "app")], thread=[(1, 1, 100, "app", 0)], region=[(1, None, "step")],
    sampling=[("task-clock", "ns", "kernel", 1000, 0, 15, 0, 10 * MS, 0, 1)],
    function=[(1, None, "early", ""), (2, None, "late", "")], location=[(1, 1, 0, 0, 0), (2, 2, 0, 0, 0)],
    stack=[(1, None, 1), (2, None, 2)],
    sample=[(1, 1, None, 3, 3000, 1), (1, 2, 1, 12, 12000, 2)],
    sample_time=[(5 * MS, 1, 1, 1000), (255 * MS, 1, 2, 2000), (255 * MS, 2, 4, 4000), (905 * MS, 2, 8, 8000)],
    span=[(1, 1, 0, 100 * MS), (1, 1, 200 * MS, 600 * MS), (1, 1, 900 * MS, None)],
    kernel=[(1, "add", "add")], device=[(1, "opencl", "gpu")],
    dispatch=[(1, 1, 1, 1, None, 1, "ok", None, 0, 10 * MS, 20 * MS),
              (2, 1, 1, 1, None, 1, "ok", None, 30 * MS, 400 * MS, 600 * MS)])


class Window(support.Case):
    def setUp(self):
        super().setUp()
        made_up.profile(self, "perfloom.db", **TABLES)

    def counts(self, *flags):
        return {row["function"]: row["self"] for row in self.rows("function", *flags)}

    def test_samples(self):
        self.assertEqual(self.counts("--to", 0.25), {"early": 1})
        self.assertEqual(self.counts("--from", 0.25, "--to", 0.9), {"early": 2, "late": 4})
        self.assertEqual(self.counts("--from", 0.25), {"early": 2, "late": 12})
        self.assertEqual(self.counts("--from", 0.25, "--region", "step"), {"late": 12})
        self.assertEqual(self.counts("--from", 0.3, "--to", 0.4), {})
        self.assertEqual(self.counts("--from", 0, "--to", "1h"), self.counts())

    def test_a_window_inside_one_slice_gets_that_slice(self):
        self.assertEqual(self.counts("--from", "251ms", "--to", "252ms"), {"early": 2, "late": 4})

    def test_times_as_people_type_them(self):
        for text in ("0.5", ".5", "500ms", "500 ms", " 0.5s ", "0.5 S", "5e-1", "0h 0m 0.5s", "500000us"):
            self.assertEqual(self.report("function", "--to", text)["window"],
                             {"from_ns": 0, "to_ns": 500 * MS, "slice_ns": 10 * MS}, text)
        self.assertEqual(self.report("function", "--to", "1h30min")["window"]["to_ns"], 5400_000 * MS)
        for text in ("", "soon", "-1", "0,5", "1m30", "1:30", "nan", "1e30", "5 parsecs"):
            self.assertRefused(["report", f"--from={text}"], 2, "--from takes a time", f"'{text}'")

    def test_an_empty_window_is_refused(self):
        self.assertRefused(["report", "--from", 0.5, "--to", 0.5], 2, "later than --from")
        self.assertRefused(["report", "--to", 0], 2, "later than 0")
        self.assertRefused(["report", "--from", 2], 2, "past the end", "1.00 s")

    def test_spans_and_kernels(self):
        self.assertEqual([row["start_ns"] for row in self.rows("span", "--from", 0.5)], [200 * MS, 900 * MS])
        self.assertEqual([row["start_ns"] for row in self.rows("dispatch", "--from", 0.5)], [400 * MS])
        (row,) = self.rows("kernel", "--from", 0.5)
        self.assertEqual((row["calls"], row["total_ns"], row["mean_ns"]), (1, 100 * MS, 200 * MS))

    def test_a_view_of_totals_says_that_it_cannot(self):
        for view in ("event", "process", "thread", "region"):
            self.assertRefused(["report", "--by", view, "--from", 0.1], 2, f"by {view}", "cannot honour")
            self.assertRefused(["diff", "--by", view, "--to", 0.1, "perfloom.db", "perfloom.db"], 2, "cannot honour")
        self.stat("true")
        self.assertRefused(["report", "--to", 0.1], 2, "only totals")

    def test_the_summary_shows_what_can_and_names_the_window(self):
        summary = self.perfloom("report", "--from", 0.25, "--to", 0.9).stdout
        self.assertRegex(summary, r"66\.7% +66\.7% +late")
        self.assertNotIn("CPUs busy", summary)
        self.assertIn("from 0.25 s to 0.9 s. The times of samples are known to 10.0 ms.", " ".join(summary.split()))

    def test_exports(self):
        def export(form):
            return self.perfloom("export", "--format", form, "-o", "-", "--from", 0.7).stdout

        self.assertEqual(export("folded"), "app;late 8\n")
        self.assertEqual([(event["name"], event["ts"]) for event in json.loads(export("trace"))["traceEvents"]
                          if event["ph"] == "X"], [("step", 900_000), ("late", 904_996)])
        page = export("html")
        self.assertNotIn('"early"', page)
        self.assertIn("the view by thread has totals", page)

    def test_diff(self):
        made_up.profile(self, "new.db", **{**TABLES, "sample_time": [(905 * MS, 2, 12, 12000), (5 * MS, 1, 3, 3000)]})
        text = self.perfloom("diff", "perfloom.db", "new.db", "--from", 0.7, "--format", "csv").stdout
        rows = support.parse_csv(text)
        self.assertEqual([(row["function"], row["old"], row["new"]) for row in rows if row["figure"] == "self"],
                         [("late", "8", "12")])

    def test_ranks_share_the_clock_of_the_earliest(self):
        shutil.copy(self.dir / "perfloom.db", self.dir / "later.db")
        made_up.change(self, "later.db", f"UPDATE run SET started_unix_ns = started_unix_ns + {500 * MS}")
        self.assertEqual(self.counts("perfloom.db", "later.db", "--from", 0.5, "--to", 0.8), {"early": 3, "late": 4})
