"""GPU time under the stacks that launched it, against the times that the programs print themselves."""
import collections
import contextlib
import gzip
import os
import shutil
import sqlite3
from pathlib import Path

import support
from support import parse_csv, program

CALLERS, PLANTED, OPENCL = program("gpu_callers"), program("libgpu_work_planted.so"), program("libgpu_work_opencl.so")
SCRIPT = shutil.copy(Path(__file__).parent.parent / "python" / "gpu_callers.py", support.STAGE)
CACHE = support.STAGE / "pocl-stacks"
CACHE.mkdir()
CACHE.chmod(0o777)
GPU = ("--time", "gpu")


def sum_up(output):
    sums = collections.Counter()
    for caller, ns in map(str.split, filter(None, output.splitlines())):
        sums[caller] += int(ns)
    return sums


class Stacks(support.Case):
    settings = {"POCL_CACHE_DIR": str(CACHE)}
    library = PLANTED
    flags: tuple[str, ...] = ()

    def record(self, *command, flags=(), **options):
        return self.perfloom("record", *self.flags, *flags, "--", *command, **options)

    def run_callers(self, *arguments, **options):
        return sum_up(self.record(CALLERS, self.library, *arguments, **options).stdout)

    def functions(self, *flags, column="gpu_ns"):
        return {row["function"]: row[column] for row in self.rows("function", *GPU, *flags)}

    def folded(self, *flags):
        lines = self.perfloom("export", "--format", "folded", "-o", "-", *GPU, *flags).stdout.splitlines()
        return {tuple(path.split(";")[1:]): int(ns) for path, ns in (line.rsplit(" ", 1) for line in lines)}

    def ask(self, sql):
        with contextlib.closing(sqlite3.connect(self.dir / "perfloom.db")) as db:
            return db.execute(sql).fetchall()

    def check(self, own, *flags):
        """Each caller has its own time to the nanosecond, and there is no other."""
        functions = self.functions(*flags)
        self.assertEqual({caller: functions.get(caller) for caller in own}, own)
        self.assertEqual(sum(self.functions(*flags, column="self_gpu_ns").values()), sum(own.values()))
        self.assertNotIn("[no stack]", functions)


class AnySampler:
    def test_callers_of_one_kernel_in_three_threads(self):
        self.check(self.run_callers("threads"))
        self.assertEqual({(path[:2] == ("step", "input"), *path[-2:]) for path in self.folded()},
                         {(False, "run_kernel", "usual"), (True, "upload", "[copy to-device]")})
        self.assertEqual(self.functions()["usual"], self.rows("kernel")[0]["total_ns"])
        self.assertNotIn("[cut]", self.functions())

    def test_pythons_callers(self):
        self.check_python("/usr/bin/python3")

    def check_python(self, python):
        result = self.record(python, SCRIPT, self.library, flags=["-q"])
        self.check(sum_up(result.stdout))
        lines = sorted((row["line"], row["gpu_ns"]) for row in self.rows("line", *GPU)
                       if row["function"] == "two_lines")
        self.assertEqual([ns for _, ns in lines], [int(ns) for ns in result.stderr.split()[:2]])
        self.assertIn(("<module>", "alternate", "heavy", *["through"] * 61), {path[:64] for path in self.folded()})


class AnyPlanted(AnySampler):
    def test_after_a_fork_and_an_exec(self):
        own = self.run_callers("family")
        self.check(own)
        self.assertEqual(self.ask("SELECT count(DISTINCT thread_id), count(stack_id) FROM dispatch"), [(2, 300)])
        self.assertEqual(self.functions()["main"], sum(own.values()))

    def test_a_killed_program_keeps_its_stacks(self):
        result = self.record("sh", "-c", f"{CALLERS} {PLANTED} killed; test $? = 137")
        self.check(sum_up(result.stdout))

    def test_a_seccomp_filter_costs_its_own_process_the_stacks_and_not_its_life(self):
        result = self.record("sh", "-ec", f"{CALLERS} {PLANTED} sandbox >/dev/null; {CALLERS} {PLANTED} callers")
        functions = self.functions()
        self.assertEqual((functions["[no stack]"], functions["main"]), (100_000, sum(sum_up(result.stdout).values())))


class ByKernel(AnyPlanted, Stacks):
    needs_perf = True
    flags = ("--sampler", "kernel")


class BySignal(AnyPlanted, Stacks):
    flags = ("--sampler", "signal")


class WithoutPerf(AnyPlanted, Stacks, support.WithoutPerf):
    pass


class OpenCL(AnySampler, Stacks):
    library = OPENCL

    def setUp(self):
        super().setUp()
        if not os.path.exists(OPENCL) or not os.path.isdir("/etc/OpenCL/vendors"):
            self.skipTest("OpenCL is not installed")


class Hip(Stacks):
    def test_kernels_and_copies_on_the_stand_in(self):
        for command in (["hip/hip_scenes", "every_call"], ["hip/hip_copies"]):
            self.record(program(command[0]), *command[1:])
            ((ns,),) = self.ask("SELECT sum(end_ns - start_ns) FROM "
                                "(SELECT start_ns, end_ns FROM dispatch UNION ALL SELECT start_ns, end_ns FROM copy)")
            self.check({"main": ns})
            self.assertNotRegex(" ".join(row["module"] or "" for row in self.rows("module", *GPU)), "perfloom|amdhip")


class Pythons(Stacks):
    def test_each_version(self):
        for version in ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"):
            with self.subTest(version):
                AnySampler.check_python(self, support.peer(f"python{version}") / "bin" / "python3")


class HardStacks(Stacks):
    def test_on_a_coroutines_stack(self):
        own = self.run_callers("coroutine")
        self.check(own)
        self.assertEqual(self.functions()["run_coroutine"], sum(own.values()))

    def test_on_the_smallest_stack_of_a_thread(self):
        self.check(self.run_callers("small"))

    def test_while_another_thread_has_the_loaders_lock(self):
        """threadpoolctl waits for the GIL under that lock, and a fork can leave it taken."""
        self.check(self.run_callers("locked"))

    def test_a_stack_that_is_larger_than_its_copy_is_cut(self):
        for size, outermost in ((100_000, "main"), (200_000, "[cut]")):
            own = self.run_callers("large", size)
            self.check(own)
            self.assertEqual(self.functions()[outermost], sum(own.values()))

    def test_what_calls_have_left_on_the_stack_stops_making_new_stacks(self):
        """No two launches have the same old return addresses, so each is sent until the collector has answered."""
        job = self.start(support.PERFLOOM, "record", CALLERS, PLANTED, "rounds")
        output = "".join(line.decode() for line in iter(job.stdout.readline, b"\n"))
        support.wait_until(lambda: self.ask("SELECT count(stack_id) FROM dispatch") == [(100,)])
        self.check(sum_up(output))
        self.assertEqual(self.report("function", *GPU)["quality"]["gpu_ns"], "partial")
        self.check(sum_up(output + self.finish(job, input=b"\n" * 200).stdout))

    def test_of_too_many_stacks_a_sample_is_taken_and_none_is_wrong(self):
        self.run_callers("storm")
        stacks = self.folded()
        without = stacks.pop(("[no stack]", "usual"))
        self.assertEqual(without + sum(stacks.values()), sum(range(1 << 15, 1 << 16)))
        self.assertGreater(len(stacks), 500)
        for path, ns in stacks.items():
            digits = "".join(str(int(name == "one")) for name in reversed(path) if name in ("zero", "one"))
            self.assertEqual(int("1" + digits, 2), ns)
        self.assertEqual([ns for path, ns in stacks.items() if path[-1] == "rare"], [60000])
        self.assertIn(f"{(1 << 15) - len(stacks)} of {1 << 15} launches and copies have no stack", self.lost_text())

    def test_a_library_that_takes_the_place_of_another_has_its_own_frames(self):
        other = shutil.copy(PLANTED, self.dir / "libother.so")
        own = self.run_callers("swap", other)
        modules = {row["module"]: row["gpu_ns"] for row in self.rows("module", *GPU)}
        self.assertEqual((modules["libgpu_work_planted.so"], modules["libother.so"]), (sum(own.values()) / 2,) * 2)

    def test_with_no_room_in_the_channel_the_time_has_a_row_of_its_own(self):
        result = self.execute("sh", "-c", 'ulimit -f 20000; exec "$@"', "sh", support.PERFLOOM, "record", CALLERS,
                              PLANTED, "callers")
        self.assertEqual(self.functions()["[no stack]"], sum(sum_up(result.stdout).values()))
        self.assertIn("101 of 101 launches and copies have no stack", self.lost_text())


class Showing(Stacks):
    def test_gpu_time_is_measured_and_stays_out_of_the_other_times(self):
        own = self.run_callers("callers")
        self.assertEqual(self.report("function", *GPU)["quality"]["gpu_ns"], "measured")
        self.assertEqual(self.functions(column="total")["heavy"], 49)
        modules = {row["module"]: row["self_gpu_ns"] for row in self.rows("module", *GPU) if row["self_gpu_ns"]}
        self.assertEqual(modules, {"[gpu]": sum(own.values()) - own["copier"], "[copy to-device]": own["copier"]})
        self.assertRegex(self.perfloom("report", *GPU).stdout, r"usual +\[gpu\]")
        for flags in ((), ("--time", "wall")):
            self.assertNotIn("usual", [row["function"] for row in self.rows("function", *flags)])
        self.assertRefused(["report", "--by", "activity", *GPU], 2, "--by function")
        self.assertRefused(["top", *GPU, "true"], 125, "no GPU time")
        self.assertRefused(["export", "-o", "trace.json", *GPU], 2, "on its queues")

    def test_the_summary_of_a_run_takes_the_option_too(self):
        for command in ("record", "stat"):
            summary = self.perfloom(command, *GPU, CALLERS, PLANTED, "callers").stderr
            self.assertRegex(summary, r"usual +\[gpu\] +9.90 ms")
            self.assertNotIn("perfloom:", self.perfloom(command, *GPU, "true").stderr)

    def test_a_region_and_a_window(self):
        own = self.run_callers("callers")
        self.check({"copier": own["copier"]}, "--region", "input")
        ((start,),) = self.ask("SELECT start_ns FROM dispatch WHERE end_ns - start_ns = 5000000")
        window = ("--from", f"{start + 1000}ns", "--to", f"{start + 2_001_000}ns")
        functions = self.functions(*window)
        self.assertEqual(functions["once"], 2_000_000)
        self.assertEqual(functions["usual"], self.rows("kernel", *window)[0]["total_ns"])

    def test_stat_gives_regions_and_kernels(self):
        own = sum_up(self.stat(CALLERS, PLANTED, "callers").stdout)
        self.assertEqual(self.folded(), {("step", "usual"): sum(own.values()) - own["copier"],
                                         ("step", "input", "[copy to-device]"): own["copier"]})
        self.assertEqual((self.functions()["step"], self.lost_text()), (sum(own.values()), ""))
        self.assertRegex(self.stat(CALLERS, PLANTED, "callers", flags=["--by", "function", *GPU]).stderr,
                         r"usual +\[gpu\]")
        self.stat("true")
        self.assertRefused(["report", *GPU], 2, "no GPU time")

    def test_merged_profiles_diff_and_pprof(self):
        old = self.run_callers("callers", flags=["-o", "old.db"])
        new = self.run_callers("threads", flags=["-o", "new.db"])
        self.check(old + new, "old.db", "new.db")
        changes = parse_csv(self.perfloom("diff", "old.db", "new.db", *GPU, "--format", "csv").stdout)
        self.assertEqual([(int(row["old"]), int(row["new"])) for row in changes
                          if (row["function"], row["figure"]) == ("heavy", "gpu_ns")], [(old["heavy"], new["heavy"])])
        self.perfloom("export", "old.db", *GPU, "-o", "gpu.pb.gz")
        for text in (b"launches", b"nanoseconds", b"usual", b"heavy"):
            self.assertIn(text, gzip.decompress((self.dir / "gpu.pb.gz").read_bytes()))
