"""The counts and models of --exact, against arithmetic and against Valgrind's own tools."""
import collections
import os
import shutil

import support
from support import program
from valgrind_files import cachegrind_lines, callgrind_totals

STRIDES = program("strides")
KB, MB = 1 << 10, 1 << 20
ROUNDS = 4
READS = ["L1-dcache-load-misses", "L2-load-misses", "LLC-load-misses"]
WRITES = ["L1-dcache-store-misses", "L2-store-misses", "LLC-store-misses"]
TRAFFIC = ["memory-bytes-read", "memory-bytes-written"]


class ModelCase(support.Case):
    needs_exact = True


class Arithmetic(ModelCase):
    def check(self, loops, *flags):
        """Each loop has its misses in a round: of reads and of writes at each level, and lines from and to memory."""
        events = READS + WRITES + TRAFFIC
        self.stat(STRIDES, *loops, flags=["--exact", "-e", ",".join(events), *flags])
        rows = {row["name"]: row for row in self.rows("region")}
        for loop, each_round in loops.items():
            for event, count in zip(events, each_round):
                unit = 64 if event in TRAFFIC else 1
                # The loop's own code and its frame take a few lines too.
                self.assertBetween(rows[loop][event] / unit, ROUNDS * count, ROUNDS * count + 24, f"{loop} {event}")
                self.assertIn(f"{event}=estimated", rows[loop]["quality"].split())

    def test_strided_loops_miss_the_levels_that_they_do_not_fit(self):
        many = 16 * MB // 64
        self.check({f"r:{16 * KB}:8": [0] * 8,
                    f"r:{256 * KB}:8": [4096, 0, 0, 0, 0, 0, 0, 0],
                    f"r:{4 * MB}:256": [16384, 16384, 0, 0, 0, 0, 0, 0],
                    f"r:{16 * MB}:64": [many, many, many, 0, 0, 0, many, 0],
                    f"w:{256 * KB}:32": [0, 0, 0, 4096, 0, 0, 0, 0],
                    f"w:{16 * MB}:64": [0, 0, 0, many, many, many, many, many],
                    f"m:{16 * MB}:64": [many, many, many, 0, 0, 0, many, many],
                    f"s:{16 * MB}:128": [many // 2] * 3 + [0, 0, 0, many, 0],
                    # All of these lines have the same set at the first level, which has 8 ways.
                    f"r:{7 * 4096}:4096": [0] * 8,
                    f"r:{64 * 4096}:4096": [64, 0, 0, 0, 0, 0, 0, 0]})

    def test_another_geometry_with_sets_that_are_no_power_of_two(self):
        self.check({f"r:{36 * KB}:64": [0] * 8,
                    f"r:{80 * KB}:64": [1280, 0, 0, 0, 0, 0, 0, 0],
                    f"r:{352 * KB}:64": [5632, 5632, 0, 0, 0, 0, 0, 0],
                    f"r:{1 * MB}:64": [16384, 16384, 16384, 0, 0, 0, 16384, 0]},
                   "--caches", "L1D=48K/12,L2=96K/8,L3=440K/11")


class BesideValgrind(ModelCase):
    def setUp(self):
        super().setUp()
        if not shutil.which("valgrind"):
            self.skipTest("needs valgrind")
        (self.dir / "text").write_text(" ".join(str(i * i % 9973) for i in range(60000)))

    def valgrind(self, tool, *arguments):
        self.execute("valgrind", f"--tool={tool}", f"--{tool}-out-file=theirs", "--vex-guest-chase=no", *arguments)
        return self.dir / "theirs"

    def test_misses_agree_with_cachegrinds(self):
        job = ["xz", "-c", "-4", "text"]
        self.stat(*job, flags=["--exact", "--caches", "L2=128K/8,L3=512K/16", "-e", ",".join(
            READS + WRITES + ["L1-dcache-loads", "L1-dcache-stores", "conditional-branch-misses",
                              "indirect-branch-misses"])])
        ours = self.totals()
        for level, shape in (1, f"{128 * KB},8"), (2, f"{512 * KB},16"):
            theirs = sum(cachegrind_lines(self.valgrind(
                "cachegrind", "--cache-sim=yes", "--branch-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64",
                f"--LL={shape},64", *job)).values(), collections.Counter())
            # Its few misses of writes move by 1% with the size of the environment, so they go into a sum.
            for events, names in ((["L1-dcache-loads"], ["Dr"]), (["L1-dcache-stores"], ["Dw"]), ([READS[0]], ["D1mr"]),
                                  ([READS[0], WRITES[0]], ["D1mr", "D1mw"]), ([READS[level]], ["DLmr"]),
                                  ([READS[level], WRITES[level]], ["DLmr", "DLmw"]),
                                  (["conditional-branch-misses"], ["Bcm"]), (["indirect-branch-misses"], ["Bim"])):
                self.assertAlmostEqual(sum(ours[event] for event in events) / sum(theirs[name] for name in names), 1,
                                       delta=0.01, msg=events)

    def test_lines_agree_with_cachegrinds(self):
        job = [program("sort_example"), 20000]
        self.perfloom("record", "--exact", *job)
        ours, theirs = collections.Counter(), collections.Counter()
        for row in self.rows("line"):
            ours[os.path.basename(row["file"] or ""), row["line"]] += row["self"]
        for (_, file, line), counts in cachegrind_lines(self.valgrind("cachegrind", "--cache-sim=no", *job)).items():
            theirs[file, line] += counts["Ir"]
        lines = [place for place in theirs if place[0] == "sort.c"]
        self.assertGreater(len(lines), 10)
        self.assertEqual({place: ours[place] for place in lines}, {place: theirs[place] for place in lines})

    def test_totals_of_functions_agree_with_callgrinds(self):
        job = ["xz", "-c", "-1", "text"]
        self.perfloom("record", "--exact", *job)
        ours = {row["function"]: row["total"] for row in self.rows("function")}
        theirs = callgrind_totals(self.valgrind("callgrind", *job))
        names = [name for name, total in theirs.items() if name.startswith("lzma_") and total > 10000]
        self.assertIn("lzma_code", names)
        for name in names:
            self.assertAlmostEqual(ours[name] / theirs[name], 1, delta=0.001, msg=name)
