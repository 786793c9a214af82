"""A region round a parallel section holds the whole OpenMP team, with gcc's runtime and with clang's."""
import errno
import re
import shutil
import statistics

import support
from support import MS

LIB = support.STAGE / support.LIBDIR
HOST = """#include <dlfcn.h>
#include <perfloom.h>
int main(void)
{
    PERFLOOM_SCOPE("host");
    return ((int (*)(const char *))dlsym(dlopen("./plugin.so", RTLD_NOW), "run_team"))("plain");
}
"""


class Teams:
    settings = {"OMP_WAIT_POLICY": "passive"}

    def build(self, name, *flags, source="teams.c"):
        if not shutil.which(self.compiler):
            self.skipTest(f"needs {self.compiler}")
        self.skip_if_sanitized("its programs are built without the sanitizer's runtime")
        for path in ("tests/programs/teams.c", "tests/programs/work.h", "include/perfloom.h"):
            shutil.copy(support.SOURCE / path, self.dir)
        self.execute(self.compiler, "-O2", "-g", "-D_GNU_SOURCE", "-I.", source, *flags, f"-L{LIB}",
                     f"-Wl,-rpath,{LIB}", "-lperfloom", "-o", name)
        return f"./{name}"

    def record(self, *command):
        stolen = support.stolen_ns()
        done = self.perfloom("record", "--", *command)
        self.stolen = support.stolen_ns() - stolen
        self.regions = {row["path"]: row for row in self.rows("region")}
        return done

    def assertHoldsTheTeam(self, path="solve", outside=80 * MS):
        """The work takes 200 ms. The runtime's spinning comes on top, so the run's total gives the upper bound."""
        self.assertBetween(self.regions[path]["task-clock"], 198 * MS,
                           self.totals()["task-clock"] - outside + 20 * MS + self.stolen)
        self.assertLessEqual(self.regions[path]["wall_ns"], self.report("event")["run"]["wall_ns"])
        self.assertEqual(self.regions[path]["calls"], 1)

    def test_imbalance(self):
        done = self.record(self.build("teams", "-fopenmp"), "uneven")
        times = [int(line.split()[1]) for line in done.stdout.splitlines()]
        self.assertEqual(set(self.regions), {"solve", "solve/work"})
        self.assertEqual(self.regions["solve/work"]["threads"], 4)
        self.assertAlmostEqual(self.regions["solve/work"]["imbalance"], max(times) / statistics.mean(times), delta=0.1)

    def test_cpu_time_and_samples_of_each_kind_of_section(self):
        teams = self.build("teams", "-fopenmp")
        for way in ("plain", "loops", "tasks", "nested"):
            with self.subTest(way):
                self.record(teams, way)
                self.assertHoldsTheTeam()
                inside, everywhere = (next(row["total"] for row in self.rows("function", *flags)
                                           if row["function"] == "share_of_work")
                                      for flags in (["--region", "solve"], []))
                self.assertGreater(inside, 0.95 * everywhere)

    def test_a_workers_region_may_outlast_its_section(self):
        self.record(self.build("teams", "-fopenmp"), "across")
        self.assertEqual({path: (row["calls"], row["open"]) for path, row in self.regions.items()},
                         {"solve": (1, 0), "solve/kept": (4, 0)})

    def test_hardened_programs_and_plugins(self):
        self.record(self.build("teams", "-fopenmp", "-fno-plt", "-Wl,-z,now,-z,relro"), "plain")
        self.assertHoldsTheTeam()
        self.build("plugin.so", "-fopenmp", "-shared", "-fPIC")
        (self.dir / "host.c").write_text(HOST)
        self.record(self.build("host", source="host.c"))
        self.assertHoldsTheTeam("host/solve", outside=0)

    def test_an_imbalance_is_found_with_no_marks(self):
        done = self.record(self.build("teams", "-fopenmp", "-DPERFLOOM_DISABLE"), "lopsided")
        times = {int(tid): int(ns) for tid, ns in map(str.split, done.stdout.splitlines())}
        found = re.search(r"OpenMP: +imbalance ([\d.]+): thread (\d+) ", done.stderr)
        self.assertEqual(int(found[2]), max(times, key=times.get))
        self.assertAlmostEqual(float(found[1]), max(times.values()) / statistics.mean(times.values()), delta=0.25)
        self.assertIn("openmp-wait", {row["activity"] for row in self.rows("activity")})


class Gcc(Teams, support.Case):
    compiler = "gcc"


class GccDenied(Gcc):
    denial = errno.EPERM


class Clang(Teams, support.Case):
    compiler = "clang"
