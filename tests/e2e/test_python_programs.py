"""Python's frames on real programs: beside py-spy, and on PyTorch."""
import collections
import contextlib
import math
import re
import shutil
import sqlite3

import support
from support import MS
from test_python import FOLDER, PythonCase, line_of

# The standard library's own code, on its own source.
REAL = """
import difflib, time
old = open(difflib.__file__).readlines()[:400]
new = [line.replace("e", "a") for line in old]
while time.process_time() < 10:
    for at in range(0, 400, 20):
        list(difflib.ndiff(old[at:at + 20], new[at:at + 20]))
"""


class BesidePySpy(PythonCase):
    # Each tool has a run of its own, and collisions in the dictionaries have to cost the same in all.
    settings = {"PYTHONHASHSEED": "0"}

    def spied(self):
        """The share of each function and line in py-spy's samples. Its status says nothing of the program's.

        It stops the program for each sample, which at a higher rate shifts the shares by several points.
        """
        spy = support.peer("py-spy") / "bin" / "py-spy"
        self.execute(spy, "record", "-r", 300, "-f", "raw", "-o", "spy.txt", "--", self.python, "-c", REAL,
                     status=None)
        counts = collections.Counter()
        for name, line, count in re.findall(r"([^;\n]+) \([^;\n]+:(\d+)\) (\d+)$",
                                            (self.dir / "spy.txt").read_text(), re.M):
            counts[name, int(line)] += int(count)
        return self.shares(counts)

    @staticmethod
    def shares(counts):
        total, shares = sum(counts.values()), collections.Counter()
        for (name, line), count in counts.items():
            shares[name] += count / total
            if line:
                shares[name, line] += count / total
        return shares

    def recorded(self):
        """Native code counts for the Python line that has called it, as it does for py-spy."""
        with contextlib.closing(sqlite3.connect(self.dir / "perfloom.db")) as db:
            innermost, counts = {None: None}, collections.Counter()
            for stack, parent, name, line, language in db.execute(
                    "SELECT stack.id, parent_id, name, line, language FROM stack JOIN location ON location.id = "
                    "location_id JOIN function ON function.id = function_id ORDER BY stack.id"):
                innermost[stack] = (name.split(".")[-1], line) if language == "python" else innermost[parent]
            for stack, count in db.execute("SELECT stack_id, count FROM sample"):
                if innermost[stack]:
                    counts[innermost[stack]] += count
        return self.shares(counts)

    def test_the_top_functions_and_lines_agree(self):
        theirs = self.spied()
        for sampler in "auto", "kernel" if support.HAVE_PERF else "signal":
            self.record(self.python, "-c", REAL, flags=["--sampler", sampler])
            ours = self.recorded()
            for place, _ in theirs.most_common(15) + ours.most_common(15):
                # Between two runs a share of a half has a deviation of 2 points, and smaller ones have less.
                delta = max(0.06, 0.18 * math.sqrt(theirs[place] * (1 - theirs[place])))
                # Reads from outside miss calls of a microsecond, and up to 4 points go to other functions.
                delta += 0.04 if sampler == "kernel" and isinstance(place, str) else 0
                self.assertAlmostEqual(ours[place], theirs[place], delta=delta, msg=(sampler, place))
            # Reads from outside leave some lines unknown, and those in the handler none.
            known = sum(share for place, share in ours.items() if isinstance(place, tuple))
            self.assertGreater(known, 0.5 if sampler == "kernel" else 0.99)


class KernelTime(PythonCase):
    def test_long_and_short_system_calls_get_their_shares(self):
        """The kernel's ticks tell the callers, and there are only some 1,500 of them."""
        self.assertSplit(self.play("system_calls"), delta=0.06)


class PyTorch(PythonCase):
    def setUp(self):
        super().setUp()
        self.python = support.peer("pytorch") / "bin" / "python3"

    def test_one_record_finds_four_planted_causes(self):
        shutil.copy(FOLDER / "train.py", self.dir)
        stalled_at = float(self.record(self.python, "train.py").stdout)
        running, waiting = self.functions(), self.functions("--time", "wait")
        self.assertGreater(running["slow_transform"]["task-clock"], 150 * MS)
        self.assertGreater(waiting["slow_read"]["wait_ns"], 0.8 * 192 * 25 * MS)
        self.assertGreater(running["Heavy.forward"]["task-clock"],
                           max(10 * MS, 5 * running.get("Light.forward", {}).get("task-clock", 0)))
        with contextlib.closing(sqlite3.connect(self.dir / "perfloom.db")) as db:
            start = stalled_at - db.execute("SELECT started_unix_ns FROM run").fetchone()[0] / 1e9
        window = ["--from", start + 0.1, "--to", start + 0.9]
        self.assertGreater(self.functions("--time", "wall", *window)["save_checkpoint"]["wall_ns"], 700 * MS)
        self.assertRegex(self.perfloom("report", *window).stdout, r"Waits most: +save_checkpoint, in clock_nanosleep")
        self.assertNotIn("save_checkpoint", self.functions("--time", "wall", "--to", start - 0.5))

    def test_stacks_names_the_line_of_each_rank_of_a_hung_job(self):
        self.skip_under_yama()
        shutil.copy(FOLDER / "hung_ranks.py", self.dir)
        job = self.start(self.python, "-m", "torch.distributed.run", "--nproc-per-node", 3, "--rdzv-backend", "c10d",
                         "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", "hung_ranks.py",
                         env={"GLOO_SOCKET_IFNAME": "lo"})
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        for _ in range(3):
            self.assertEqual(job.stdout.readline(), b"ready\n")

        def lines(census):
            return {thread["rank"]: next(frame["line"] for frame in stack["frames"]
                                         if frame["module"] == "hung_ranks.py")
                    for stack in self.inside(census, "sums") + self.inside(census, "forgets_to_join")
                    for thread in stack["threads"]}

        summing, sleeping = (line_of(text, "hung_ranks.py") for text in ("dist.all_reduce", "time.sleep"))
        self.assertEqual(lines(self.once(job.pid, lambda now: len(lines(now)) == 3)),
                         {0: summing, 1: sleeping, 2: summing})
