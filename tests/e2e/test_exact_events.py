"""The names, options and metrics of --exact's events, and counter sets of other threads under it."""
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import python_support
import support
from support import program

KERNELS = program("exact_kernels")
DEFAULT = "L1I=32K/8,L1D=32K/8,L2=1M/16,L3=8M/16,line=64"
SMALL = "L1D=8K/8,L2=16K/8,L3=32K/16"
LENGTH, SIDE = 65536, 96
EXACT, PARTIAL = 0, 4


class Exact(support.Case):
    needs_exact = True

    def exact(self, *command, flags=(), **options):
        return self.stat(*command, flags=["--exact", *flags], **options)

    def model(self):
        with closing(sqlite3.connect(self.dir / "perfloom.db")) as profile:
            return profile.execute("SELECT model FROM run").fetchone()[0]


class Names(Exact):
    def test_each_preset_of_the_caches_is_the_sum_that_papi_defines(self):
        parts = {"loads": "L1-dcache-loads L1-dcache-load-misses L2-load-misses LLC-load-misses".split(),
                 "stores": "L1-dcache-stores L1-dcache-store-misses L2-store-misses LLC-store-misses".split(),
                 "fetches": "L1-icache-loads L1-icache-load-misses L2-fetch-misses LLC-fetch-misses".split()}
        kinds = {"D": ["loads", "stores"], "I": ["fetches"], "T": list(parts)}
        sums = [f"PAPI_L{level}_{name}" for level in (1, 2, 3)
                for name in "DCM TCM DCA ICA TCA TCR TCW DCH ICH TCH".split()]
        others = ("L2-loads,L2-stores,L2-fetches,LLC-loads,LLC-stores,LLC-fetches,cache-references,cache-misses,"
                  "branch-misses,branch-load-misses,indirect-branch-misses,PAPI_BR_MSP,PAPI_BR_PRC,PAPI_BR_CN")
        self.exact(KERNELS, flags=["--caches", SMALL, "-e", ",".join([*sums, *sum(parts.values(), []), others])],
                   env={"PERFLOOM_STRICT": "1"})
        totals = self.totals()

        def past(level, chosen):
            return sum(totals[parts[kind][level]] for kind in chosen)

        for name in sums:
            level, chosen = int(name[6]), kinds[name[8]]
            chosen = {"R": ["loads", "fetches"], "W": ["stores"]}.get(name[10], chosen)
            accesses, misses = past(level - 1, chosen), past(level, chosen)
            self.assertEqual(totals[name], {"M": misses, "H": accesses - misses}.get(name[10], accesses), name)
        for kind in parts:
            self.assertEqual((totals[f"L2-{kind}"], totals[f"LLC-{kind}"]), (past(1, [kind]), past(2, [kind])))
        self.assertEqual((totals["cache-references"], totals["cache-misses"]), (past(2, parts), past(3, parts)))
        self.assertEqual(totals["PAPI_BR_MSP"] + totals["PAPI_BR_PRC"], totals["conditional-branches"])
        for name in ("branch-misses", "branch-load-misses"):
            self.assertEqual(totals[name], totals["PAPI_BR_MSP"] + totals["indirect-branch-misses"])
        self.assertGreater(min(count for name, count in totals.items() if not name.endswith("H")), 0)
        self.assertEqual([row["event"] for row in self.rows("event") if row["quality"] != "estimated"],
                         ["conditional-branches"])

    def test_the_summary_says_what_is_simulated_and_by_which_model(self):
        summary = self.exact("true", flags=["-dd"]).stderr
        self.assertRegex(summary, r"instructions +[\d,]+ +\(exact, user mode\)")
        self.assertRegex(summary,
                         r"L1-dcache-load-misses +~[\d,]+ +~[\d.]+% of L1 data loads +\(simulated, user mode\)")
        self.assertEqual(summary.count(DEFAULT), 1)
        self.assertRegex(" ".join(summary.split()), "no count of dTLB-loads, .*: --exact neither counts nor simulates"
                         if not support.HAVE_PMU else "dTLB-loads")
        self.assertNotIn(DEFAULT, self.exact("true").stderr)
        self.assertRegex(self.model(), f"^{DEFAULT} predictor=")

    def test_the_list_and_the_refusals_tell_what_it_has(self):
        sources = {row["event"]: row["source"]
                   for row in support.parse_csv(self.perfloom("list", "--exact", "--format", "csv").stdout)}
        for level in (1, 2, 3):
            for name in "DCM ICM TCM LDM STM DCA DCR DCW DCH ICA ICR ICH TCA TCR TCW TCH".split():
                self.assertEqual(sources[f"PAPI_L{level}_{name}"], "simulated")
        self.assertEqual([sources[name] for name in ("cache-misses", "memory-bytes", "bytes-loaded", "branch-loads")],
                         ["simulated", "simulated", "exact", "exact"])
        self.assertRefused(["stat", "-e", "bytes-loaded", "true"], 125, "--exact")
        self.assertRefused(["stat", "-M", "intensity", "true"], 125, "--exact")
        self.assertRefused(["stat", "--exact", "-e", "cache-misses:k", "true"], 125, "user mode only")
        if not support.HAVE_PMU:
            for event in ("cache-misses", "PAPI_L2_DCM", "L2-loads"):
                self.assertRefused(["stat", "-e", event, "true"], 125, "--exact' simulates it")
            for event in ("dTLB-loads", "PAPI_TLB_DM", "PAPI_CA_SNP"):
                self.assertRefused(["stat", "--exact", "-e", event, "true"], 125, "neither counts nor simulates")

    def test_record_adds_instructions_only_if_no_event_is_the_tools(self):
        for events, expected in (("page-faults", ["page-faults", "instructions"]),
                                 ("branch-misses", ["branch-misses"])):
            self.perfloom("record", "--exact", "--most-stacks", 1000, "-e", events, "true")
            self.assertEqual(list(self.totals()), expected)


class Papi(Exact):
    privileged = os.geteuid() == 0  # Only root may ask for the kernel's domain.

    def test_papi_has_the_models_caches_and_counts_and_overflows_on_them(self):
        done = self.exact(program("papi_caches"), "PAPI_L1_LDM", "PAPI_L2_DCM", "PAPI_L3_TCA",
                          flags=["-q", "--caches", "L1D=48K/12,L2=256K/4,L3=3M/12,line=128"],
                          env={"PERFLOOM_STRICT": "1"})
        found = dict(line.split() for line in done.stdout.splitlines())
        self.assertEqual({name: value for name, value in found.items() if name[0] == "L"},
                         {"L1-1": "32768/8/128", "L1-2": "49152/12/128", "L2-3": "262144/4/128",
                          "L3-3": "3145728/12/128"})
        for name in ("PAPI_L1_LDM", "PAPI_L2_DCM", "PAPI_L3_TCA"):
            self.assertBetween(int(found[name]), 8192, 8192 + 500, name)
        self.assertEqual(found["calls"], "8")
        self.assertEqual(done.stderr.count("PAPI_L1_LDM is simulated"), 1)
        self.assertNotIn("CPU time", done.stderr)


class Caches(Exact):
    def test_a_geometry_has_one_text_however_it_was_typed(self):
        typed = "L1I=32K/8,L1D=48K/12,L2=1280K/20,L3=32M/16,line=64"
        for spec in (" default, l1d = 48 KiB / 12 , l2=1.25mb/20,LLC=33554432, line=64B,", typed):
            self.exact("true", flags=["--caches", spec])
            self.assertEqual(self.model().split()[0], typed)

    def test_host_gives_the_caches_of_sysfs_or_the_reason_why_not(self):
        def read(index, name):
            return (index / name).read_text().strip()

        caches = {f"L{read(index, 'level')}{read(index, 'type')[0].strip('U')}":
                  (int(read(index, "size")[:-1]), int(read(index, "ways_of_associativity")))
                  for index in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")}
        if caches.keys() != {"L1I", "L1D", "L2", "L3"}:
            return self.assertRefused(["stat", "--exact", "--caches", "host", "true"], 125, "does not give")
        self.exact("true", flags=["--caches", "host,L3=16M/8"])
        found = {name: (int(size) * {"K": 1, "M": 1024}[unit], int(ways))
                 for name, size, unit, ways in re.findall(r"(\w+)=(\d+)([KM])/(\d+)", self.model())}
        self.assertEqual(found, {**caches, "L3": (16384, 8)})

    def test_bad_options_are_refused_with_the_cause(self):
        for spec, cause in {"": "empty", "big": "'big' does not fit", "L2=1M,host": "'host' does not fit",
                            "L4=1M": "no part 'L4'", "L2=": "takes a size", "L2=-1M": "takes a size",
                            "L2=1e6": "takes a size", "L2=0.3K": "takes a size", "L2=" + "9" * 40: "takes a size",
                            "L2=1M/": "number of ways", "L2=1M/0": "number of ways", "L2=1M/128": "the most is 64",
                            "L3=256K": "L3 includes L2",
                            "L3=2G": "the most is 1G", "L2=3M/7": "no whole number of sets",
                            "L1D=48K": "power of two", "L1I=512/8": "power of two",
                            "line=48": "not 48", "line=1K": "not 1024", "line=x": "number of bytes"}.items():
            self.assertRefused(["stat", "--exact", "--caches", spec, "true"], 125, cause)
        self.assertRefused(["stat", "--caches", "default", "true"], 125, "--caches goes with --exact")
        self.assertRefused(["record", "--most-stacks", 5, "true"], 125, "--most-stacks goes with --exact")
        self.assertRefused(["stat", "--exact", "--most-stacks", 5, "true"], 125, "perfloom record")
        for number in (0, 20_000_001, "many"):
            self.assertRefused(["record", "--exact", "--most-stacks", number, "true"], 125, "1 to 20000000")


class Metrics(Exact):
    def test_intensity_follows_the_arithmetic_and_shows_the_gain_of_blocking(self):
        summary = self.exact(KERNELS, flags=["--caches", SMALL, "-M", "intensity,cache,branch-miss-ratio"]).stderr
        triad, naive, blocked = ({row["name"]: row for row in self.rows("region")}[name]
                                 for name in ("triad", "naive", "blocked"))
        # A triad does 2 operations for 3 doubles. Memory also gives the line that is written.
        self.assertEqual(triad["fp-operations"], 2 * LENGTH)
        self.assertAlmostEqual(triad["arithmetic-intensity"], 2 / 24, delta=0.0002)
        self.assertAlmostEqual(triad["memory-intensity"], 2 / 32, delta=0.001)
        self.assertAlmostEqual(triad["l1d-miss-ratio"], 1 / 8, delta=0.001)
        # For each row of the result, the naive loop takes all of a matrix that no cache holds.
        self.assertEqual((naive["fp-operations"], blocked["fp-operations"]), (2 * SIDE ** 3, 2 * SIDE ** 3))
        self.assertAlmostEqual(naive["arithmetic-intensity"], 2 * SIDE / (16 * SIDE + 16), delta=0.001)
        self.assertLess(naive["memory-intensity"], 2 / 8)
        self.assertGreater(blocked["memory-intensity"], 4 * naive["memory-intensity"])
        self.assertEqual({row["metric"]: row["quality"] for row in self.rows("metric")},
                         {"arithmetic-intensity": "exact", **dict.fromkeys(
                             ["memory-intensity", "l1d-miss-ratio", "l2-miss-ratio", "llc-miss-ratio",
                              "branch-miss-ratio"], "estimated")})
        self.assertRegex(summary, r"memory-intensity +~0\.\d{3} FLOP/B")


class Others(Exact):
    def test_a_set_counts_just_the_threads_and_processes_of_its_target(self):
        done = self.exact(program("exact_others"))
        found = {name: (int(count), int(quality)) for name, count, quality in map(str.split, done.stdout.splitlines())}
        (count, quality), (done_by_then, _) = found.pop("killed"), found.pop("done")
        self.assertEqual(found, {name: (count, EXACT) for name, count in
                                 {"thread": 1001, "process": 1011, "tree": 1111, "heirs": 111, "own": 1011}.items()})
        self.assertBetween(count, 1 if quality == PARTIAL else done_by_then, done_by_then + 1000)
        for refusal in ("outsider: cannot count process .* not run under the same --exact",
                        "nobody: there is no thread", "cpu: .* no whole CPU"):
            self.assertRegex(done.stderr, refusal)


class OthersWithoutPerf(Others, support.WithoutPerf):
    pass


class Python(python_support.PythonCase):
    def test_counters_have_the_simulated_events_also_when_strict(self):
        if not os.path.exists(KERNELS):
            self.skipTest("there is no Valgrind tool here")
        script = """if 1:
            import perfloom
            data = b"x" * (4 << 20)
            with perfloom.Counters("L2-load-misses", "bytes-loaded", strict=True) as counters:
                data.find(b"y")
            for figure in counters.read().values():
                print(figure.value, figure.quality.name)"""
        lines = self.perfloom("stat", "-q", "--exact", "--", self.python, "-S", "-c", script).stdout.splitlines()
        (misses, of_misses), (loaded, of_loaded) = map(str.split, lines)
        self.assertEqual((of_misses, of_loaded), ("ESTIMATED", "EXACT"))
        self.assertBetween(int(misses), 65536, 65536 + 3000)
        self.assertBetween(int(loaded), 4 << 20, (4 << 20) + 200_000)
