"""The samples and waits in a trace, beside `report` and beside times that are chosen."""
import collections
import json
import shutil
import subprocess
from pathlib import Path

import made_up
import support
from support import MS, program
from test_export import TRACE_ENGINE
from test_gpu_idle import RUNTIME, sampled, wait

Bar = collections.namedtuple("Bar", "path start end args")
THREAD = dict(process=[(1, 100, 1, "app")], thread=[(1, 1, 100, "app", 0, 1000 * MS)])
STACKS = "app 100, stacks per 10.0 ms"


class TraceCase(support.Case):
    def tracks(self, *flags):
        """The bars of stacks and waits on each track, in microseconds. They have to nest in the order of the file."""
        self.perfloom("export", "-o", "x.json", *flags)
        events = json.loads((self.dir / "x.json").read_text(encoding="utf-8"))["traceEvents"]
        names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        tracks, outer = collections.defaultdict(list), collections.defaultdict(list)
        for e in (e for e in events if e["cat"] in ("stack", "wait", "gpu-wait")):
            bars, start, end = tracks[names[e["tid"]]], e["ts"], e["ts"] + e["dur"]
            above = outer[e["tid"]] = [bar for bar in outer[e["tid"]] if bar.end > start]
            self.assertTrue(start < end and (not bars or bars[-1].start <= start))
            self.assertTrue(not above or end <= above[-1].end)
            above.append(Bar((*(above[-1].path if above else ()), e["name"]), start, end, e["args"]))
            bars.append(above[-1])
        return tracks

    def drawn(self, *flags):
        """In milliseconds."""
        return {name: [(bar.path[-1], bar.start / 1000, bar.end / 1000) for bar in bars]
                for name, bars in self.tracks(*flags).items()}


class Chosen(TraceCase):
    def setUp(self):
        super().setUp()
        self.tables = sampled([(0, 20, "main a", None), (20, 23, "main b", None), (23, 26, "main a", None),
                               (26, 33, "main b", None), (507, 520, "main b", None), (520, 530, "main a", "futex")])
        self.tables["wait"].append((2, 1, 3, None, "read", 1, 474 * MS))
        self.tables["long_wait"] = [(1, 2, 33 * MS, 507 * MS)]

    def make(self):
        made_up.profile(self, "perfloom.db", **THREAD, **self.tables)

    def test_a_step_has_each_function_once_and_a_long_wait_its_own_times(self):
        self.make()
        self.assertEqual(self.drawn(), {STACKS: [("main", 0, 530), ("a", 0, 23), ("b", 23, 520),
                                                 ("[wait: read]", 33, 507), ("a", 520, 530),
                                                 ("[wait: futex]", 520, 530)]})
        self.assertEqual([bar.args for bar in self.tracks()[STACKS] if bar.args],
                         [{"reason": "read", "activity": "io"}, {"reason": "futex", "activity": "lock"}])

    def test_time_and_a_window_choose(self):
        self.make()
        self.assertEqual({bar[0] for bar in self.drawn("--time", "cpu")[STACKS]}, {"main", "a", "b"})
        self.assertEqual(self.drawn("--time", "wait", "--from", 0.1, "--to", 0.2),
                         {STACKS: [(name, 100, 200) for name in ("main", "b", "[wait: read]")]})

    def test_a_stack_whose_times_were_thinned_away_is_apart(self):
        self.tables["wait_time"] = []
        self.make()
        self.assertEqual([(name, end - start) for name, start, end in self.drawn()["app 100, stacks at unknown times"]],
                         [("main", 10), ("a", 10), ("[wait: futex]", 10)])

    def test_an_event_that_is_no_time_shares_each_step(self):
        self.tables["sampling"] = [("cycles", "", *self.tables["sampling"][0][2:])]
        self.make()
        tracks = self.tracks()
        self.assertEqual([(bar.path[-1], bar.start, bar.end, bar.args["amount"] / MS)
                          for bar in tracks["app 100, shares of events per 10.0 ms"]],
                         [("main", 0, 40_000, 33), ("a", 0, 23_000, 23), ("b", 23_000, 40_000, 10),
                          ("main", 500_000, 520_000, 13), ("b", 500_000, 520_000, 13)])
        self.assertEqual(len(tracks[STACKS]), 6)

    def test_a_filter_that_leaves_only_spans_is_no_error(self):
        self.tables.update(region=[(1, None, "step")], span=[(1, 1, 0, 5)])
        self.make()
        self.assertEqual(self.drawn("--region", "step"), {})
        self.assertRefused(["export", "-o", "x.json", "--region", "other"], 2, "nothing in the profile passes")

    def test_timed_waits_for_a_gpu(self):
        self.tables = sampled([(0, 40, f"main {RUNTIME}", "poll"), (40, 50, "main", "poll")])
        self.tables["gpu_wait"] = [(1, *wait("cuCtxSynchronize", 1, 39)[1])]
        self.make()
        self.assertEqual(self.drawn()["app 100, waits for a GPU"], [("cuCtxSynchronize", 1, 39)])
        self.assertEqual([bar.args["activity"] for bar in self.tracks()[STACKS] if bar.args], ["gpu-wait", "io"])
        self.assertEqual(list(self.drawn("--from", 0.04)), [STACKS])

    def test_steps_widen_where_there_would_be_millions_of_bars(self):
        deep = [" ".join([name] * 1000) for name in "ab"]
        self.tables = sampled([(0, 1, deep[0], None), (1, 2, deep[1], None)])
        self.tables["sample"] = [(*row[:3], 1, 20_000 * 5 * MS, row[5]) for row in self.tables["sample"]]
        self.tables["sample_time"] = [((10 * i + 5) * MS, row, 1, 5 * MS) for i in range(20_000) for row in (1, 2)]
        self.make()
        self.perfloom("export", "-o", "x.json")
        text = (self.dir / "x.json").read_bytes()
        self.assertIn(b"stacks per 640 ms", text[:2000])
        self.assertEqual(text.count(b'"stack"'), 2000 * -(-20_000 // 64))

    def test_chromes_trace_engine_keeps_every_bar(self):
        if not TRACE_ENGINE.exists() or not shutil.which("node"):
            self.skipTest("needs node and @paulirish/trace_engine, which './dev test-all' installs")
        self.perfloom("record", "--timeline", program("marks"), "die", 9, status=137)
        tracks = self.tracks()
        read = subprocess.run(["node", Path(__file__).with_name("read_trace.mjs"), TRACE_ENGINE, self.dir / "x.json"],
                              capture_output=True, text=True, timeout=support.PATIENCE, check=True)

        def paths(trees, above=()):
            for name, *below in trees:
                yield (*above, name)
                yield from paths(below, (*above, name))

        found = json.loads(read.stdout)["tracks"]
        self.assertEqual(len(tracks), 2)
        for name, bars in tracks.items():
            self.assertEqual(list(paths(found[name])), [bar.path for bar in bars])
        self.assertIn(("outer", "inner"), paths(found["marks"]))


class Recorded(TraceCase):
    def assertSumsAreTheReports(self, *flags):
        """Compares each function's own time, which has that of its waits. A stack's sum is rounded."""
        sums, reported, stacks = collections.Counter(), collections.Counter(), collections.defaultdict(set)
        for track, bars in self.tracks(*flags).items():
            tid = int(track.split(",")[0].split()[-1])
            for bar in bars:
                stacks[tid].add(bar.path)
                for sign, function in zip((1000, -1000), () if bar.args else reversed(bar.path)):
                    sums[tid, function] += sign * (bar.end - bar.start)
        for row in self.rows("function", "--per", "thread", "--time", "wall", *flags):
            reported[row["tid"], row["function"]] += row["self_wall_ns"]
        self.assertLessEqual(set(sums), set(reported))
        self.assertGreater(max(sums.values()), 5 * MS)
        for key, ns in reported.items():
            self.assertAlmostEqual(sums[key], ns, delta=1000 * len(stacks[key[0]]) + 2000, msg=key)

    def test_each_thread_and_function_has_the_time_of_the_report(self):
        self.perfloom("record", program("marks"), "tree")
        busiest = self.rows("thread")[0]
        for flags in ([], ["--pid", busiest["pid"]], ["--tid", busiest["tid"]], ["--region", "wait"],
                      ["--from", "10ms", "--to", f"{busiest['start_ns'] + 50 * MS}ns"]):
            self.assertSumsAreTheReports(*flags)

    def test_the_interpreter_is_folded_unless_it_is_asked_for(self):
        self.perfloom("record", "python3", "-c", "import time\ndef nap(): time.sleep(0.3)\nnap()")
        for flags in ([], ["--interpreter"]):
            nap = max((bar for bars in self.tracks(*flags).values() for bar in bars if bar.args and "nap" in bar.path),
                      key=lambda bar: bar.end - bar.start)
            self.assertEqual(("_PyEval_EvalFrameDefault" in nap.path, nap.args["activity"]), (bool(flags), "sleep"))
