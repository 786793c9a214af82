"""Python's frames in samples, waits and live views, on the system's Python."""
import errno
import gzip
import json
import re
import shutil
import signal
from pathlib import Path

import support
from support import MS, PERFLOOM, program
from test_stacks import CensusCase

FOLDER = support.SOURCE / "tests" / "python"

# A part of the name of a native function, and the only Python function that leads to it in the scenes that alternate.
CALLERS = {"deflate": "packs", "PBKDF2": "hashes", "pread": "draws", "readv": "clears"}


def line_of(text, source="scenes.py"):
    lines = (FOLDER / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def cpu_ns(tid):
    return int(Path(f"/proc/{tid}/schedstat").read_text().split()[0])


class PythonCase(CensusCase):
    version = None  # the system's
    flags = ()

    def setUp(self):
        super().setUp()
        self.prefix = support.peer(f"python{self.version}") if self.version else None
        self.python = self.prefix / "bin" / "python3" if self.prefix else "/usr/bin/python3"
        shutil.copy(FOLDER / "scenes.py", self.dir)

    def record(self, *command, flags=(), **options):
        return self.perfloom("record", *self.flags, *flags, "--", *command, **options)

    def play(self, scene, **options):
        return self.record(self.python, "scenes.py", scene, **options)

    def live(self, scene, *arguments):
        self.skip_under_yama()
        job = self.start(self.python, "scenes.py", scene, *arguments)
        job.stdout.readline()
        return job

    def folded(self, *flags):
        """Each stack as a list of names, with its weight."""
        text = self.perfloom("export", "--format", "folded", "-o", "-", *flags).stdout
        return [(stack.split(";")[1:], int(weight)) for stack, weight in
                (line.rsplit(" ", 1) for line in text.splitlines())]

    def functions(self, *flags):
        return {row["function"]: row for row in self.rows("function", *flags)}

    def notes(self):
        report = self.report("event")
        return " ".join(note["text"] if isinstance(note, dict) else note for note in report["notes"] + report["lost"])

    def known_lines(self):
        """A read from outside leaves the line empty if the thread has returned or called under it."""
        return [row for row in self.rows("line") if row["line"] is not None or not self.flags]

    def assertSplit(self, recorded, delta=0.03):
        truth, rows = json.loads(recorded.stdout), self.functions()
        for name, seconds in truth.items():
            share = rows[name]["task-clock"] / sum(rows[other]["task-clock"] for other in truth)
            self.assertAlmostEqual(share, seconds / sum(truth.values()), delta=delta, msg=name)

    def assertPaired(self, most_wrong):
        """Stacks that say that their halves are no pair count for neither."""
        right, wrong = 0, []
        for names, weight in self.folded():
            callers = [caller for part, caller in CALLERS.items() if any(part in name for name in names)]
            if callers and any(name.startswith("alternate") for name in names) and "[unpaired]" not in names:
                if callers[0] in names:
                    right += weight
                else:
                    wrong.append((weight, names))
        self.assertGreater(right, 100)
        self.assertLessEqual(sum(weight for weight, _ in wrong), most_wrong * right, sorted(wrong)[-3:])

    def assertOwnNames(self):
        rows = [row for row in self.known_lines() if row["function"].startswith("made_")]
        self.assertGreater(len(rows), 40)
        for row in rows:
            number = int(row["function"][5:])
            self.assertEqual(row["file"], f"file_{number}.py")
            self.assertIn(row["line"], (number + 1, number + 2))
        pairs = [pair for names, _ in self.folded() for pair in re.findall(r"(\S+) kept_(\d+)", " ".join(names))]
        self.assertGreater(len(set(pairs)), 40)
        self.assertEqual([pair for pair in pairs if pair[0] != f"made_{pair[1]}"], [])


class Frames:
    """What holds under any sampler."""

    def test_a_split_of_1_2_4_is_within_3_points(self):
        self.assertSplit(self.play("split"))
        rows = self.functions()
        self.assertEqual([rows["Model.one"][column] for column in ("module", "file")],
                         ["scenes.py", str(self.dir / "scenes.py")])
        self.assertEqual(next(iter(rows)), "burn")
        lines = {row["line"] for row in self.known_lines() if row["function"] == "make_four.<locals>.four"}
        self.assertIn(line_of("burn(4 * unit)"), lines)
        self.assertLessEqual(lines, {line_of("burn(4 * unit)"), line_of("def four")})

    def test_frames_of_all_shapes_stand_in_their_places(self):
        self.play("shapes")
        stacks = [names for names, _ in sorted(self.folded(), key=lambda stack: -stack[1])]

        def heaviest(name):
            return next(names for names in stacks if name in names and names[-1] == "burn")

        self.assertRegex(" ".join(heaviest("compares")), "^<module> shapes sorts .*ffi_call.* .*qsort.* compares burn$")
        self.assertEqual(heaviest("inner_generator"),
                         ["<module>", "shapes", "outer_generator", "inner_generator", "burn"])
        self.assertEqual(heaviest("inner_task")[-3:], ["outer_task", "inner_task", "burn"])
        self.assertIn("Handle._run", heaviest("inner_task"))
        self.assertEqual(heaviest("größe_関数_𠮷"), ["<module>", "shapes", "größe_関数_𠮷", "burn"])
        self.assertEqual([name for name in heaviest("recurse") if name != "[cut]"],
                         ["<module>", "shapes", *["recurse"] * 901, "burn"])

    def test_reused_code_gets_its_own_name(self):
        self.play("reuse")
        self.assertOwnNames()

    def test_a_short_call_is_not_charged_to_its_return(self):
        """A frame keeps its last line when it has returned, and a read from outside can still find it then."""
        self.play("quick_returns")
        costs = {row["line"]: row["task-clock"] for row in self.rows("line") if row["function"] == "counts_up"}
        self.assertGreater(costs[line_of("total += i")], 0.1 * sum(costs.values()))
        self.assertLess(costs.get(line_of("return total"), 0), 0.06 * sum(costs.values()))

    def test_waits_have_frames_and_the_gil_is_an_activity(self):
        self.play("waits")
        rows = self.functions("--time", "wait")
        for name in "naps", "locks":
            self.assertGreater(rows[name]["wait_ns"], 250 * MS, name)
        activities = {row["activity"]: row["wall_ns"] for row in reversed(self.rows("activity"))}
        self.assertGreater(activities["lock"], 250 * MS)
        if self.version == "3.14t":
            self.assertLess(activities.get("gil", 0), 50 * MS)
        else:
            self.assertGreater(activities["gil"], 200 * MS)
            self.assertGreater(rows["contends"]["wait_ns"], 200 * MS)

    def test_forked_and_spawned_workers(self):
        self.play("workers")
        running, waiting = self.functions(), self.functions("--time", "wait")
        for name in "forked", "spawned":
            self.assertGreater(running[name]["task-clock"], 120 * MS, name)
            self.assertGreater(waiting[name]["wait_ns"], 150 * MS, name)

    def test_spoilt_objects_harm_nobody(self):
        self.assertEqual(self.play("corrupt").stdout, "survived\n")
        self.assertIn("burn", self.functions())


class Default(Frames, PythonCase):
    def test_halves_are_of_one_instant_however_fast_they_alternate(self):
        self.play("alternate_fast")
        self.assertPaired(0)
        self.assertNotIn("[unpaired]", self.functions())
        self.assertNotIn("from outside", self.notes())

    def test_a_crash_is_shown_at_its_line(self):
        told = " ".join(self.play("crash", status=128 + signal.SIGSEGV).stderr.split())
        self.assertRegex(told, r"died of SIGSEGV. In Python, thread \d+ was in string_at \(\S+\), called from "
                         rf"faults \(scenes.py:{line_of('string_at(0)')}\), from crash ")

    def test_stacks_of_a_thread_that_makes_calls(self):
        job = self.live("hang_and_churn")
        # Until the main thread is in its read, it takes the GIL from the other now and then.
        census = self.once(job.pid, lambda now: self.inside(now, "churns") and self.inside(now, "burn")
                           and [stack["call"] for stack in self.inside(now, "hang")] == ["read"])
        self.assertEqual(self.inside(census, "churns")[0]["threads"][0]["state"], "running")

    def test_stacks_and_attaching(self):
        job = self.live("hang")
        census = self.once(job.pid, lambda now: self.inside(now, "hang") and self.inside(now, "spins")
                           and self.inside(now, "hang")[0]["call"] == "read")
        frames = self.inside(census, "hang")[0]["frames"]
        self.assertEqual([(frame["function"], frame["line"]) for frame in frames if frame["language"] == "python"],
                         [("hang", line_of("    sys.stdin.read()")), ("<module>", line_of("    globals()["))])
        self.assertEqual(frames[-1]["function"], "<module>")
        self.assertRegex(self.perfloom("stacks", job.pid).stdout, r"hang at \S+scenes.py:\d+\n")
        self.assertIn("_PyEval_EvalFrameDefault", self.perfloom("stacks", job.pid, "--interpreter").stdout)
        self.assertIn("hang", self.perfloom("top", "-p", job.pid, "-n", 1, "-d", "400ms", "--time", "wall").stdout)


class Denied(Default):
    denial = errno.EPERM


class Kernel(Frames, PythonCase):
    flags = ("--sampler", "kernel")
    needs_perf = True

    def test_pairs_that_cannot_be_confirmed_are_marked_and_counted(self):
        self.play("alternate")
        self.assertPaired(0.01)
        self.assertIn("read from outside", self.notes())

    def test_a_system_call_is_not_paired_by_what_earlier_calls_have_left_on_the_stack(self):
        """Without privilege its callers come from about 100 looks at the stack, which have no registers."""
        self.play("alternate_in_kernel")
        self.assertPaired(0.05)

    def test_attached(self):
        job = self.live("alternate", "wait")
        watcher = self.start(PERFLOOM, "record", "-p", job.pid, "--", "sh", "-c", "echo; read line")
        watcher.stdout.readline()
        enough = cpu_ns(job.pid) + 1000 * MS
        support.wait_until(lambda: cpu_ns(job.pid) > enough, pause=0.05)
        self.finish(watcher, input=b"\n")
        self.assertPaired(0.01)
        self.assertIn("read from outside", self.notes())


class Views(PythonCase):
    def test_the_interpreter_is_shown_when_asked_for(self):
        summary = self.play("split").stderr
        self.assertRegex(summary, r"Runs most: +burn: ")
        self.assertRegex(summary, r"Your Python: +burn ~")
        for flags, is_shown in ([], False), (["--interpreter"], True):
            names = max(self.folded(*flags), key=lambda stack: stack[1])[0]
            self.assertEqual("_PyEval_EvalFrameDefault" in names, is_shown)
            self.assertEqual(names[0], "_start" if is_shown else "<module>")
        # On a busy machine the wait for a CPU can be longer than the work.
        self.assertEqual(next(row["activity"] for row in self.rows("activity") if row["activity"] != "cpu-queue"),
                         "python")
        for name, read in ("p.pb.gz", gzip.decompress), ("p.html", bytes):
            self.perfloom("export", "-o", name)
            self.assertIn(b"Model.two", read((self.dir / name).read_bytes()))
        self.assertIn("Model.two", self.perfloom("diff", "perfloom.db", "perfloom.db", "--by", "function",
                                                 "--format", "csv").stdout)

    def test_a_stack_that_is_too_deep_keeps_its_inner_frames(self):
        self.play("too_deep")
        names = max(self.folded(), key=lambda stack: stack[1])[0]
        self.assertEqual((names[0], names[-2:]), ("[cut]", ["recurse", "burn"]))

    def test_the_program_sees_no_handler_for_crashes(self):
        alone = self.execute(self.python, "scenes.py", "dispositions")
        self.assertEqual(self.play("dispositions").stdout, alone.stdout)

    def test_a_crash_behind_faulthandler_or_in_a_worker(self):
        self.record(self.python, "-X", "faulthandler", "scenes.py", "crash", status=128 + signal.SIGSEGV)
        self.assertIn("called from faults", self.notes())
        for scene, status in ("crash_in_worker", 0), ("crash_after_reset", 128 + signal.SIGSEGV):
            self.play(scene, status=status)
            self.assertIn("called from faults", self.notes())

    def test_a_kill_shows_where_python_was_last_seen(self):
        where = rf"was last seen in doomed \(\S+scenes.py:{line_of('time.sleep(100)')}\)"
        for flags in [], ["--sampler", "kernel"] if support.HAVE_PERF else []:
            self.play("doomed", flags=flags, status=128 + signal.SIGKILL)
            self.assertRegex(self.notes(), "died of SIGKILL. .* " + where)
        self.record("sh", "-c", "python3 scenes.py doomed; exit 1", status=1)
        self.assertRegex(self.notes(), "died of a signal. .* " + where)
        self.record("sh", "-c", "python3 scenes.py workers; exit 1", status=1)
        self.assertNotIn("died", self.notes())
        self.play("fails_after_pool", status=1)
        self.assertNotIn("died", self.notes())

    def test_a_line_owns_its_waits(self):
        self.play("waits")
        rows = {(row["function"], row["line"]): row for row in self.rows("line", "--time", "wait")}
        self.assertGreater(rows["naps", line_of("def naps") + 1]["self_wait_ns"], 250 * MS)


class Launchers(PythonCase):
    needs_perf = True

    def sampler(self, *command):
        return "signal" if "by the signal sampler" in self.record(*command).stderr else "kernel"

    def test_commands_that_lead_to_python_get_the_signal_sampler(self):
        for name, text in ("job.sh", "set -e\n$(which python3) -V\n"), ("tool", "#!/usr/bin/env python3\n"):
            (self.dir / name).write_text(text)
        (self.dir / "tool").chmod(0o755)
        for command in ["bash", "job.sh"], ["nice", "./tool"], ["sh", "-c", "cd /&&python3 -V"]:
            self.assertEqual(self.sampler(*command), "signal", command)
        for command in ["true"], ["sh", "-c", "echo python-like"], ["wc", "tool.txt", "--version"]:
            self.assertEqual(self.sampler(*command), "kernel", command)

    def test_python_that_the_agent_does_not_reach_is_sampled_by_the_kernel(self):
        self.assertSplit(self.record("sh", "-c", "sleep 0.3; env -i /usr/bin/python3 -I scenes.py split"))
        self.assertIn("read from outside", self.notes())

    def test_threads_that_run_for_less_than_a_period_get_their_share(self):
        self.play("brief_threads")
        self.assertBetween(self.functions()["brief"]["task-clock"], 350 * MS, 0.9 * self.totals()["task-clock"])

    def test_each_thread_is_sampled_once_beside_a_static_program(self):
        self.record(self.python, "-c", "import scenes, subprocess; scenes.burn(0.3)\n"
                    f"child = subprocess.Popen([{program('waits_static')!r}, 'compute', '600'])\n"
                    "scenes.burn(0.6); child.wait(); scenes.burn(0.3)")
        self.assertEqual(self.lost_text().count("are missing"), 0)
        for process in self.rows("process"):
            rows = self.functions("--pid", process["pid"])
            sampled = sum(row["self_task-clock"] for name, row in rows.items() if name != "[not sampled]")
            self.assertBetween(sampled / process["task-clock"], 0.7, 1.1, process["command"])
