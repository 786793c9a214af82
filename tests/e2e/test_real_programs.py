"""The totals of programs that others wrote, against `perf stat` around the same run."""
import random
import shutil

import support
from support import MS, PERFLOOM

POOL = "import multiprocessing as m\np = m.Pool(2)\np.map(sum, [range(5_000_000)] * 8)\np.close()\np.join()"


class AnyMethod:
    def compare(self, *command):
        """perf counts perfloom too, so a run of `true` tells how much to allow for that."""
        if not shutil.which("perf") or self.execute("perf", "stat", "true", status=None).returncode:
            self.skipTest("perf does not work here")
        denial = [support.program("deny_perf"), 1] if self.deny else []
        before = support.stolen_ns()
        self.execute("perf", "stat", "-x,", "-o", "outer.csv", "-e", "task-clock,page-faults", *denial,
                     PERFLOOM, "stat", "-o", "perfloom.db", *command)
        stolen = support.stolen_ns() - before
        self.execute("perf", "stat", "-x,", "-o", "idle.csv", "-e", "task-clock,page-faults", *denial,
                     PERFLOOM, "stat", "-o", "idle.db", "true")
        (time, faults), (own_time, own_faults) = self.read_perf("outer.csv"), self.read_perf("idle.csv")
        totals = self.totals()
        self.assertBetween(totals["task-clock"], 0.9 * time - 2 * own_time - stolen - 20 * MS, 1.1 * time + stolen)
        self.assertBetween(totals["page-faults"], 0.97 * faults - 2 * own_faults, 1.1 * faults)
        self.assertEqual(self.report("process")["lost"], [])

    def read_perf(self, name):
        time, faults = [line.split(",") for line in (self.dir / name).read_text().splitlines() if "," in line]
        return float(time[0]) * (MS if time[1] == "msec" else 1), int(faults[0])

    def test_make(self):
        (self.dir / "unit.c").write_text("".join(f"int f{i}(int x) {{ return x * {i} % 7; }}\n" for i in range(200)))
        (self.dir / "Makefile").write_text("all: a.o b.o c.o d.o\n%.o: unit.c\n\tcc -O2 -c $< -o $@\n")
        self.compare("make", "-r", "-j2")
        self.assertEqual([row["command"] for row in self.rows("process")[:4]], ["cc1"] * 4)

    def test_xz(self):
        (self.dir / "data").write_bytes(random.Random(1).randbytes(3 << 20))
        self.compare("xz", "-T2", "-1", "--block-size=512KiB", "-c", "data")
        self.assertEqual(len(self.rows("thread")), 3)

    def test_python_multiprocessing(self):
        self.compare("python3", "-c", POOL)
        self.assertEqual(len(self.rows("process")), 3)


class Unprivileged(AnyMethod, support.WithPerf):
    deny = False


class Denied(AnyMethod, support.WithPerf):
    deny = True
