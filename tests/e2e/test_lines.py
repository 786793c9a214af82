"""Source lines: report --by line, annotate and diff --by line, on programs whose lines have known costs."""
import collections
import json
import os
import re
import shutil

import support
from support import MS, PERFLOOM, parse_csv

HEAD = """#include <time.h>
#include <unistd.h>
#define BURN(ms) for (long end = clock() + ms * 1000; clock() < end;) for (volatile int i = 0; i < 300000; i++) {}
"""
SOLVE = HEAD + """__attribute__((noipa)) void solver_inner(void) { BURN(100); }
__attribute__((noipa)) void solver_outer(void)
{
\tBURN(100); /* light, caf\xe9 \x1b[31m */
\tBURN(300); /* heavy */
\tsolver_inner();
\tusleep(300000);
#include "body.inc"
\t__asm__("");
}
int main(void) { solver_outer(); return 0; }
"""
SCRIPT = """import time


class Model:
    def forward(self):
        end = time.process_time() + 0.3
        while time.process_time() < end: sum(range(20000))
        time.sleep(0.3)


Model().forward()
"""
GRID = HEAD + """namespace {
struct A { __attribute__((always_inline)) void run() { BURN(100); } }; // of A
struct B { __attribute__((always_inline)) void run() { BURN(100); } }; // of B
}
template <class T> struct Grid {
    __attribute__((noipa)) void step() {
        #pragma omp parallel
        { BURN(100); } // of step
    }
};
static inline __attribute__((always_inline)) void relax(int) {
    #pragma omp parallel
    { BURN(100); } // of relax
}
int main() { A().run(); B().run(); Grid<double>().step(); relax(1); }
"""


def line_of(text, source=SOLVE):
    return next(number for number, line in enumerate(source.splitlines(), 1) if text in line)


class Solving(support.Case):
    def build(self, source=SOLVE, *flags, profile="perfloom.db"):
        self.execute("mkdir", "-p", "tree/src")
        (self.dir / "tree/src/solve.c").write_bytes(source.encode("latin-1"))
        (self.dir / "tree/src/body.inc").write_text("/* included */\nBURN(100);\n")
        self.execute("sh", "-c", f"cd tree; gcc -O1 -g {' '.join(flags)} src/solve.c -o ../solve")
        self.perfloom("record", "-q", "-o", profile, "./solve")

    def annotated(self, *arguments):
        rows = json.loads(self.perfloom("annotate", *arguments, "--format", "json").stdout)["rows"]
        return {(os.path.basename(row["file"]), row["line"]): row for row in rows}

    def states(self, *flags):
        return {file: row["source_state"] for (file, _), row in self.annotated("solver_outer", *flags).items()}


class Annotate(Solving):
    def test_each_line_has_its_running_and_waiting_time(self):
        before = support.stolen_ns()
        self.build()
        slack = 60 * MS + support.stolen_ns() - before
        rows = self.annotated("solver_outer")
        for place, ms in ((("solve.c", line_of("light")), 100), (("solve.c", line_of("heavy")), 300),
                          (("solve.c", line_of("\tsolver_inner")), 100), (("body.inc", 2), 100)):
            self.assertAlmostEqual(rows[place]["task-clock"], ms * MS, delta=slack, msg=place)
        self.assertEqual(rows["solve.c", line_of("\tsolver_inner")]["self"], 0)
        self.assertGreater(rows["solve.c", line_of("usleep")]["wait_ns"], 250 * MS)
        self.assertEqual(rows["solve.c", line_of("heavy")]["source"], "\tBURN(300); /* heavy */")
        by_line = {(os.path.basename(row["file"]), row["line"]): row["total"] for row in self.rows("line")
                   if row["function"] == "solver_outer" and row["total"]}
        self.assertEqual(by_line, {place: row["total"] for place, row in rows.items() if row["total"]})

        text = self.perfloom("annotate", "perfloom.db", "solver_outer").stdout
        self.assertRegex(text, r"^solver_outer ran ~\d+ ms \(\d+\.\d% of all\) and waited ~")
        self.assertRegex(text, rf"% +~\d+ ms .* {line_of('heavy')}      BURN\(300\); /\* heavy \*/\n")
        self.assertRegex(text, r"void solver_outer\(void\)\n")
        self.assertIn(r"caf\xe9 \x1b[31m", text)
        self.assertNotIn("Note:", text)
        rows = parse_csv(self.perfloom("annotate", "solver_outer", "--context", 0, "--format", "csv").stdout)
        self.assertEqual([row["line"] for row in rows if row["file"].endswith("body.inc")], ["2"])

    def test_a_part_of_a_name_and_the_candidates(self):
        self.build()
        for name in "outer", " OUTER ", "solver_outer()":
            self.assertEqual({row["function"] for row in self.annotated(name).values()}, {"solver_outer"})
        self.assertRefused(["annotate", "solver_"], 2, "solver_inner  in /", "solver_outer  in /",
                           "matches 2 functions")
        self.assertRefused(["annotate", "solver_otuer"], 2, "did you mean 'solver_outer'", "main  in /")
        self.assertRefused(["annotate", "outer", "--in", "libc"], 2, "'outer' in 'libc'")
        self.assertRefused(["annotate", "_start", "--in", "solve"], 2, "no lines", "-g")
        self.assertRefused(["annotate", "perfloom.db"], 2, "name of a function")
        self.assertRefused(["annotate", "outer", "--source", "nowhere"], 2, "'nowhere'", "No such file")
        self.assertEqual({row["function"] for row in self.annotated("solver_", "--all").values()},
                         {"solver_inner", "solver_outer"})
        self.assertEqual([row["function"] for row in self.rows("function", "--callers", "inner")], ["solver_outer"])
        self.assertRefused(["report", "--callers", "solver_"], 2, "solver_inner", "solver_outer")

    def test_sources_that_have_moved_or_changed(self):
        self.build(SOLVE, "-gdwarf-4")
        self.assertEqual(self.states(), {"solve.c": "same", "body.inc": "same"})
        self.execute("sh", "-ec",
                     "mkdir -p far/away/old/src; mv tree far/away/new; echo other >far/away/old/src/solve.c")
        self.assertEqual(self.states()["solve.c"], "missing")
        self.assertIn("name its folder with --source", " ".join(self.perfloom("annotate", "outer").stdout.split()))
        for folder in "far/away/new", "far/away/new/src/", "far", self.dir:
            self.assertEqual(self.states("--source", "far/away/old", "--source", folder)["solve.c"], "same", folder)

        path = self.dir / "far/away/new/src/solve.c"
        path.write_bytes(b"\xef\xbb\xbf" + SOLVE.replace("\n", "\r\n").encode("latin-1"))
        rows = self.annotated("outer", "--source", "far/away/new")
        self.assertEqual([rows["solve.c", line_of("heavy")][column] for column in ("source", "source_state")],
                         ["\tBURN(300); /* heavy */", "same"])
        path.write_text("/* all is new */\n")
        self.assertEqual(self.states("--source", "far/away/new"), {"solve.c": "changed", "body.inc": "same"})
        self.assertIn("has changed since the run",
                      " ".join(self.perfloom("annotate", "outer", "--source", "far/away/new").stdout.split()))

    def test_namesakes_of_a_source_with_no_checksum(self):
        self.build(SOLVE, f"-fdebug-prefix-map={self.dir}/tree=.")
        self.execute("sh", "-ec", "mkdir far; mv tree far/m; for d in a z/not-src; do "
                                  "mkdir -p far/$d; echo other >far/$d/solve.c; done")

        def heavy(*folders):
            row = self.annotated("outer", *(f"--source={folder}" for folder in folders))["solve.c", line_of("heavy")]
            return row["source"], row["source_state"]

        right = "\tBURN(300); /* heavy */", "unchecked"
        self.assertEqual(heavy("far"), right)
        self.execute("cp", "-r", "far/m", "far/copy")
        self.assertEqual(heavy("far"), right)
        (self.dir / "far/copy/src/solve.c").write_text("\n" + SOLVE)
        self.assertEqual(heavy("far"), (None, "missing"))
        self.assertRegex(" ".join(self.perfloom("annotate", "outer", "--source", "far").stdout.split()),
                         r"may be far/(m|copy)/src/solve.c or far/(m|copy)/src/solve.c")
        self.assertEqual(heavy("far", "far/m"), right)
        self.assertEqual(heavy("far", "far/m/src/solve.c"), right)

    def test_a_source_that_is_newer_than_the_program(self):
        self.build()
        os.utime(self.dir / "tree/src/solve.c", (2e9, 2e9))
        self.perfloom("record", "-q", "./solve")
        self.assertEqual(self.states(), {"solve.c": "newer", "body.inc": "same"})

    def test_python(self):
        (self.dir / "model.py").write_text(SCRIPT)
        self.perfloom("record", "-q", "python3", "model.py")
        rows = self.annotated("forward")
        self.assertGreater(rows["model.py", line_of("while", SCRIPT)]["self_task-clock"], 200 * MS)
        self.assertGreater(rows["model.py", line_of("sleep", SCRIPT)]["wait_ns"], 250 * MS)
        self.assertEqual(rows["model.py", line_of("def", SCRIPT)]["source"], "    def forward(self):")


class Cxx(Solving):
    def test_private_functions_and_openmp_bodies(self):
        (self.dir / "grid.cpp").write_text(GRID)
        self.execute("g++", "-O2", "-g", "-fopenmp", "grid.cpp", "-o", "grid")
        self.perfloom("record", "-q", "./grid", env={"OMP_NUM_THREADS": "1"})
        for name, text in ("A::run", "of A"), ("B::run", "of B"), ("Grid::step", "of step"), ("relax", "of relax"):
            rows = self.annotated(name).values()
            self.assertEqual([row["line"] for row in rows if row["self"] > 20], [line_of(text, GRID)], name)
        self.assertRefused(["annotate", "run"], 2, "(anonymous namespace)::A::run", "matches 2")


class Diff(Solving):
    def test_lines_match_after_an_edit_has_moved_them(self):
        self.build(profile="old.db")
        edited = SOLVE.replace("{\n", "{\n\tsolver_inner();\n\t/* more */\n").replace("BURN(300)", "BURN(700)")
        self.build(edited, profile="new.db")
        rows = parse_csv(self.perfloom("diff", "old.db", "new.db", "--by", "line", "--format", "csv").stdout)
        rows = [row for row in rows if row["figure"] == "task-clock" and row["function"] == "solver_outer"]
        self.assertLessEqual({(str(line_of(text)), str(line_of(text) + 2))
                              for text in ("light", "heavy", "\tsolver_inner")},
                             {(row["old_line"], row["line"]) for row in rows if row["file"] == "solve.c"})
        self.assertEqual(rows[0]["line"], str(line_of("heavy", edited)))
        self.assertGreater(int(rows[0]["change"]), 250 * MS)
        text = self.perfloom("diff", "old.db", "new.db", "--by", "line").stdout
        self.assertIn(f"solve.c:{line_of('heavy', edited)} (was {line_of('heavy')}) in solver_outer",
                      text.splitlines()[1])
        same = parse_csv(self.perfloom("diff", "old.db", "old.db", "--by", "line", "--format", "csv").stdout)
        self.assertEqual({row["status"] for row in same}, {"same"})


PROGRAMS = {
    "gcc": ("sieve.c", """#include <stdlib.h>
static int order(const void *a, const void *b) {
    return *(const int *)a % 1009 - *(const int *)b % 1009;
}
int main(void) {
    static int numbers[1 << 18];
    unsigned long x = 1;
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 1 << 22; i++)
            numbers[i % (1 << 18)] = (x = x * 6364136223846793005 + 1) % (i + 7);
        qsort(numbers, 1 << 18, sizeof(int), order);
    }
    return numbers[0] < 0;
}
"""),
    "g++": ("count.cpp", """#include <algorithm>
#include <map>
#include <random>
int main() {
    std::mt19937 random;
    std::map<unsigned, int> counts;
    std::vector<unsigned> all;
    for (int i = 0; i < 6000000; i++) {
        counts[random() % 5000]++;
        all.push_back(random());
    }
    std::sort(all.begin(), all.end());
    return counts.empty();
}
"""),
    "gfortran": ("heat.f90", """program heat
  real(8), save :: u(300, 300) = 1, w(300, 300) = 0
  do k = 1, 2500
    do j = 2, 299
      do i = 2, 299
        w(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 4.1d0
      end do
    end do
    u = sqrt(w + 1)
  end do
  print *, u(9, 9)
end program
"""),
}


class BesidePerf(support.WithPerf):
    """perf samples the same run from outside."""

    def test_the_hottest_lines_agree(self):
        for compiler, (name, source) in PROGRAMS.items():
            if not (shutil.which("perf") and shutil.which(compiler)):
                self.skipTest(f"needs perf and {compiler}")
            with self.subTest(compiler):
                (self.dir / name).write_text(source)
                # With DWARF 5, the addr2line that perf runs can name the unit's file for a line of a header.
                self.execute(compiler, "-O2", "-gdwarf-4", name, "-o", "program")
                self.execute("perf", "record", "-q", "-N", "-m", 16, "-e", "task-clock:u", "-F", 1900,
                             "-o", "perf.data", "--", PERFLOOM, "record", "-q", "./program")
                report = self.execute("perf", "report", "-i", "perf.data", "--stdio", "-n", "--dsos", "program",
                                      "--sort", "srcline").stdout
                theirs, ours = collections.Counter(), collections.Counter()
                for count, file, line in re.findall(r"% +(\d+) +(\S+):(\d+)", report):
                    theirs[file, int(line)] += int(count)
                for row in self.rows("line"):
                    if row["module"] == "program" and row["line"]:
                        ours[os.path.basename(row["file"]), row["line"]] += row["self"]
                self.assertGreater(min(ours.total(), theirs.total()), 200)
                for place, _ in theirs.most_common(5) + ours.most_common(5):
                    self.assertAlmostEqual(ours[place] / ours.total(), theirs[place] / theirs.total(), delta=0.1,
                                           msg=(place, ours.most_common(5), theirs.most_common(5)))
