"""`perfloom export`, as other people's tools read it."""
import collections
import json
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import made_up
import support
from support import program

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
TRACE_ENGINE = support.PEERS / "npm/node_modules/@paulirish/trace_engine"
ODD = 'a;b\n"<世>" 12'

TASKS = dict(process=[(1, 100, 1, "app"), (2, 200, 100, "child")],
             thread=[(1, 1, 100, "first", 0, 9000), (2, 1, 101, "second", 0), (3, 2, 200, "third", 0)],
             region=[(1, None, "outer"), (2, 1, "inner"), (3, None, ODD)])
SAMPLES = dict(
    TASKS,
    sampling=[("task-clock", "ns", "signal", 1000, 0, 31, 0, None, 0, 1)],
    module=[(1, "/opt/app", "abcd1234")],
    function=[(1, 1, "main", "app.c"), (2, 1, "work", "app.c"), (3, 1, "step", "app.h"), (4, None, ODD, "")],
    location=[(1, 1, 10, 0x100, 0), (2, 2, 20, 0x200, 0), (3, 3, 30, 0x200, 1), (4, 2, 21, 0x210, 0), (5, 4, 0, 0, 0)],
    stack=[(1, None, 1), (2, 1, 2), (3, 2, 3), (4, 1, 4), (5, 1, 5)],
    sample=[(1, 3, 2, 1, 1000), (1, 2, None, 2, 2000), (2, 4, 1, 4, 4000), (3, 3, None, 8, 8000),
            (1, 5, None, 16, 16000)])
REGIONS = dict(TASKS, region_event=[(1, "task-clock", "ns", 0)],
               region_use=[(1, 1, 1, 1, 0, 700, 200), (2, 2, 1, 5, 0, 500, 500), (3, 1, 2, 1, 0, 30, 30)])
TIMELINE = dict(
    TASKS,
    span=[(1, 2, 1000, 2001), (1, 1, 1000, 4000), (1, 3, 3000, 6000), (1, 1, 7000, None)],
    kernel=[(1, "add", "add"), (2, "mul", "mul")], device=[(1, "opencl", "gpu")],
    dispatch=[(1, 1, 1, 1, 2, 1, "ok", None, 1500, 1600, 5000), (2, 2, 2, 1, None, 1, "ok", None, 1700, 2000, 6000),
              (3, 2, 2, 1, None, 1, "failed", -5, 8000)])


class Export(support.Case):
    def made(self, tables):
        made_up.profile(self, "perfloom.db", **tables)

    def folded(self, *flags):
        lines = self.perfloom("export", "--format", "folded", "-o", "-", *flags).stdout.splitlines()
        stacks = {stack: int(number) for stack, number in (line.rsplit(" ", 1) for line in lines)}
        self.assertEqual(len(stacks), len(lines))
        return stacks


class Folded(Export):
    def test_equal_paths_are_one_line_and_names_stay_one_frame(self):
        self.made(SAMPLES)
        self.assertEqual(self.folded(), {"app;main;work": 6, "app;main;work;step": 1, "child;main;work;step": 8,
                                         'app;main;a\\x3bb\\x0a"<世>"\\x2012': 16})

    def test_filters(self):
        self.made(SAMPLES)
        self.assertEqual(self.folded("--pid", 200), {"child;main;work;step": 8})
        self.assertEqual(self.folded("--tid", 101), {"app;main;work": 4})
        self.assertEqual(self.folded("--region", "outer"), {"app;main;work": 4, "app;main;work;step": 1})

    def test_regions_stand_in_for_samples(self):
        self.made(REGIONS)
        self.assertIn("no samples", self.perfloom("export", "-o", "x.folded").stderr)
        self.assertEqual(self.folded(), {"app;outer": 230, "app;outer;inner": 500})
        self.assertEqual(self.folded("--region", "inner"), {"app;outer;inner": 500})

    def test_a_recording_keeps_all_its_samples(self):
        self.perfloom("record", "--", program("workers"), 2, 2, 30)
        sampled = sum(count for stack, count in self.folded().items() if "[not sampled]" not in stack)
        self.assertGreater(sampled, 100)
        self.assertIn(sampled, [sum(row[key] for row in self.rows("function") if row["total"])
                                for key in ("self", "self_task-clock")])

    def test_flamegraph_pl_reads_it(self):
        if not FLAMEGRAPH.exists():
            self.skipTest("needs flamegraph.pl, of libdevel-nytprof-perl")
        self.made(SAMPLES)
        self.perfloom("export", "-o", "x.folded")
        drawn = self.execute("perl", FLAMEGRAPH, "x.folded", env={"LC_ALL": "C"})
        self.assertEqual(drawn.stderr, "")
        for title in ("all (31 samples", "work (7 samples", "step (8 samples", "x2012 (16 samples"):
            self.assertIn(title, drawn.stdout)


class Pprof(Export):
    def pprof(self, *flags):
        if not shutil.which("go"):
            self.skipTest("needs 'go tool pprof', of golang-go")
        self.perfloom("export", "-o", "x.pb.gz")
        read = subprocess.run(["go", "tool", "pprof", *flags, self.dir / "x.pb.gz"], capture_output=True, text=True,
                              check=True, timeout=support.PATIENCE)
        return read.stdout

    def top(self, *flags):
        rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$", self.pprof("-top", *flags), re.M)
        return {name: (int(flat), int(whole)) for flat, whole, name in rows}

    def test_self_and_total_with_inlined_frames(self):
        self.made(SAMPLES)
        self.assertEqual(self.top("-sample_index=samples"),
                         {"main": (0, 31), "work": (6, 15), "step (inline)": (9, 9), "a;b": (16, 16)})

    def test_mappings_lines_and_period(self):
        self.made(SAMPLES)
        raw = self.pprof("-raw")
        self.assertRegex(raw, r"0x10000000200 M=1 step app.h:30\b.*\n +work app.c:20\b")
        for part in ("/opt/app abcd1234 [FN][FL][LN][IN]", "samples/count task-clock/nanoseconds", "Period: 1000", ODD):
            self.assertIn(part, raw)

    def test_labels_choose_samples(self):
        self.made(SAMPLES)
        for label, count in (("pid=^200$", 8), ("tid=^101$", 4), ("region=inner", 1)):
            self.assertEqual(self.top("-sample_index=samples", "-tagfocus", label)["main"], (0, count))

    def test_regions_stand_in_for_samples(self):
        self.made(REGIONS)
        self.assertEqual(self.top("-unit=ns"), {"outer": (230, 730), "inner": (500, 500)})
        self.assertIn("No samples", self.pprof("-comments"))


class Trace(Export):
    def events(self, *flags):
        self.perfloom("export", "-o", "x.json", *flags)
        return json.loads((self.dir / "x.json").read_text(encoding="utf-8"))["traceEvents"]

    def tracks(self, *flags):
        """The slices of each track, in nanoseconds, once it is clear that they nest."""
        events = self.events(*flags)
        names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
        slices = collections.defaultdict(list)
        for e in events:
            if e["ph"] == "X":
                start = round(e["ts"] * 1000)
                slices[e["pid"], e["tid"]].append((e["name"], start, start + round(e["dur"] * 1000)))
        for track in slices.values():
            track.sort(key=lambda piece: (piece[1], -piece[2]))
            ends = []
            for _, start, end in track:
                ends = [outer for outer in ends if outer > start] + [end]
                self.assertEqual(end, min(ends))
        return sorted((names[key], track) for key, track in slices.items())

    def test_what_overlaps_is_spread_over_lanes(self):
        self.made(TIMELINE)
        self.assertEqual(dict(self.tracks()), {
            "first": [("outer", 1000, 4000), ("inner", 1000, 2001), ("launch", 1500, 1500), ("outer", 7000, 9000)],
            "first, lane 2": [(ODD, 3000, 6000)],
            "second": [("launch", 1700, 1700), ("launch", 8000, 8000)],
            "GPU queue 1": [("add", 1600, 5000)],
            "GPU queue 1, lane 2": [("mul", 2000, 6000)]})
        events = self.events()
        self.assertEqual([e["ts"] for e in events if e.get("args", {}).get("open")], [7])
        self.assertEqual({e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"},
                         {100: "app", 200: "child"})

    def test_filters(self):
        self.made(TIMELINE)
        self.assertEqual([name for name, _ in self.tracks("--tid", 101)], ["GPU queue 1", "second"])
        self.assertEqual(dict(self.tracks("--region", "inner")),
                         {"first": [("inner", 1000, 2001), ("launch", 1500, 1500)],
                          "GPU queue 1": [("add", 1600, 5000)]})

    def test_tasks_with_the_same_id_stay_apart(self):
        self.made(dict(process=[(1, 9, 1, "a"), (2, 9, 1, "b")], thread=[(1, 1, 9, "a", 0, 5), (2, 2, 9, "b", 7, 9)]))
        self.assertEqual(self.tracks(), [("a", [("a", 0, 5)]), ("b", [("b", 7, 9)])])
        self.assertIn("--timeline", self.perfloom("export", "-o", "x.json").stderr)

    def test_a_real_run_has_all_its_spans(self):
        self.stat(program("marks"), "tree", flags=["--timeline"])
        self.assertCountEqual([piece[:2] for _, track in self.tracks() for piece in track],
                              [(row["name"], row["start_ns"]) for row in self.rows("span")])

    def test_chromes_trace_engine_reads_it(self):
        if not TRACE_ENGINE.exists() or not shutil.which("node"):
            self.skipTest("needs node and @paulirish/trace_engine, which './dev test-all' installs")
        self.made(TIMELINE)
        self.events()
        read = subprocess.run(["node", Path(__file__).with_name("read_trace.mjs"), TRACE_ENGINE, self.dir / "x.json"],
                              capture_output=True, text=True, timeout=support.PATIENCE)
        self.assertEqual((read.returncode, read.stderr), (0, ""))
        found = json.loads(read.stdout)
        self.assertEqual(found["tracks"]["first"], [["outer", ["inner", ["launch"]]], ["outer"]])
        self.assertEqual(found["tracks"]["first, lane 2"], [[ODD]])
        self.assertCountEqual(found["flows"], [["launch", "add"], ["launch", "mul"]])


class Filters(Export):
    OF_SAMPLES = (["report"], *(["export", "-o", name] for name in ("x.html", "x.pb.gz", "x.folded")))

    def test_one_that_lets_nothing_pass_is_an_error(self):
        self.made(SAMPLES)
        for command in (*self.OF_SAMPLES, ["export", "-o", "x.json"]):
            self.assertRefused([*command, "--pid", 7], 2, "nothing in the profile passes")

    def test_a_region_needs_samples_that_know_theirs(self):
        for sampler in ("kernel", "exact"):
            self.made(dict(SAMPLES, sampling=[("task-clock", "ns", sampler, 1000, 0, 31, 0)]))
            for command in self.OF_SAMPLES:
                self.assertRefused([*command, "--region", "outer"], 2, "do not know their region")

    def test_a_page_that_gets_no_source_text_says_so(self):
        self.made(SAMPLES)
        self.assertIn("no source text", self.perfloom("export", "-o", "x.html", "--source", ".").stderr)

    def test_a_page_does_not_ignore_one(self):
        self.made(REGIONS)
        self.assertRefused(["export", "-o", "x.html", "--tid", 101], 2, "only the call stacks")


class Output(Export):
    def test_the_profile_is_never_overwritten(self):
        self.made(SAMPLES)
        before = (self.dir / "perfloom.db").read_bytes()
        (self.dir / "link.json").symlink_to("perfloom.db")
        for name in ("./perfloom.db", "link.json"):
            self.assertRefused(["export", "--format", "trace", "-o", name], 2, "it is a profile")
        self.assertRefused(["export", ".", "--format", "trace", "-o", "perfloom.db"], 2, "it is a profile")
        with open(self.dir / "perfloom.db", "ab") as end:
            self.assertRefused(["export", "--format", "trace", "-o", "-"], 2, "it is a profile", stdout=end)
        self.assertEqual((self.dir / "perfloom.db").read_bytes(), before)

    def test_a_failed_write_leaves_the_earlier_file(self):
        def little_room():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))

        self.made(SAMPLES)
        for name in ("x.folded", "x.pb.gz", "x.json"):
            self.perfloom("export", "-o", name)
            before = {path: path.read_bytes() for path in self.dir.iterdir()}
            self.assertRefused(["export", "-o", name], 2, "File too large", preexec_fn=little_room)
            self.assertEqual({path: path.read_bytes() for path in self.dir.iterdir()}, before)

    def test_mistakes(self):
        self.assertRefused(["export", "-o", "x.html"], 2, "there is no perfloom.db")
        self.made({})
        self.assertRefused(["export"], 2, "-o")
        self.assertRefused(["export", "-o", "x.txt"], 2, "--format")
        self.assertRefused(["export", "-o", "x", "--format", "svg"], 2, "html, pprof, trace or folded")
        self.assertRefused(["export", "-o", "x.folded"], 2, "neither call stacks nor regions")
        self.assertRefused(["export", "-o", "absent/x.json"], 2, "cannot write 'absent/x.json'")
        self.assertEqual([path.name for path in self.dir.iterdir()], ["perfloom.db"])
