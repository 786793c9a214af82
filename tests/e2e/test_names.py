"""Names for code whose file is out of reach, and for what toolchains and runtimes produce."""
import os
import re
import shutil

import support
from support import WithoutPerf, WithPerf, program
from test_unwind import Recording, folded

CHAIN = """#include <time.h>
static inline __attribute__((always_inline)) void inlined(long end) {
    while (clock() < end) for (volatile int i = 0; i < 400000; i++) {} /* the hot line */
}
static __attribute__((noinline)) void hidden(void) { inlined(LENGTH); __asm__(""); }
int main(void) { hidden(); return 0; }
"""
GO = """package main
//go:noinline
func hot(n int) (s int) {
    for i := 0; i < n; i++ { s = s*31 + i } // the hot line
    return
}
func main() { println(hot(400000000)) }
"""
GO_ON_SYSTEM_STACK = """package main
import "runtime"
func init() { runtime.LockOSThread() }
func main() {
    var stats runtime.MemStats
    for i := 0; i < 30000; i++ { runtime.ReadMemStats(&stats) }
}
"""
FORTRAN = """module solver
  private
  public :: sweep
contains
  subroutine relax(u)
    real(8) :: u(:)
    u = u / 3 + sqrt(u) / 7
  end subroutine
  subroutine sweep(u)
    real(8) :: u(:)
    integer :: i
    call relax(u)
    !$omp parallel do
    do i = 1, size(u)
      u(i) = u(i) / 3 + sqrt(u(i)) / 7 ! the parallel line
    end do
  end subroutine
end module
"""
FORTRAN_MAIN = """use solver
real(8) :: u(4000) = 1, now = 0
do while (now < 0.4)
  call sweep(u)
  call cpu_time(now)
end do
end
"""
NODE = "function spinInScript(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s; }\n" \
       "console.log(process.pid); while (process.cpuUsage().user < 8e5) spinInScript(2e6);"
JAVA = """public class Spin {
    static long spin(int n) { long x = 0; for (int i = 0; i < n; i++) x = (x * 31 + i) % 1000003; return x; }
    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 200; i++) sum += spin(2000000);
        System.out.println(ProcessHandle.current().pid() + " " + sum);
    }
}
"""


def line_of(text, source):
    return next(number for number, line in enumerate(source.splitlines(), 1) if text in line)


class Notes(Recording):
    def notes(self):
        report = self.report("event")
        return " ".join(note["text"] if isinstance(note, dict) else note for note in report["notes"] + report["lost"])

    def need(self, *tools):
        for tool in tools:
            if not shutil.which(tool, path="/usr/bin"):
                self.skipTest(f"{tool} is not installed")


class HiddenCode(Notes):
    def play(self, scene, *library, **options):
        return self.scene(scene, *library, binary=program("hidden_code"), ms=300, **options)

    def load(self, scene, **options):
        self.play(scene, program("hidden_code_plugin.so"), **options)

    def test_a_library_that_is_gone_has_its_rules_and_exported_names(self):
        for scene, module, cause in (("unlinked", "unpacked.so", "was gone"), ("memfd", "memfd:plugin", "was gone"),
                                     ("replaced", "unpacked.so", "had been replaced")):
            with self.subTest(scene):
                self.load(scene)
                self.assertWhole(rf"main;exported;{module}\+0x\w+;work")
                self.assertRegex(self.lost_text(), f"Names are missing in \\S*/{module}: the file {cause}")

    def test_its_debug_file_gives_the_other_names(self):
        id = re.search(r"Build ID: (\w+)", self.execute("readelf", "-n", program("hidden_code_plugin.so")).stdout)[1]
        self.execute("install", "-D", program("hidden_code_plugin.so"), f"debug/.build-id/{id[:2]}/{id[2:]}.debug")
        self.load("unlinked", env={"PERFLOOM_DEBUG_DIR": "debug"})
        self.assertTrue(self.assertWhole("main;exported;internal;work")[-2].line)

    def test_a_library_that_can_be_had_in_another_way_has_all_names(self):
        for scene in "open_memfd", "reinstalled", "moved":
            with self.subTest(scene):
                self.load(scene)
                self.assertTrue(self.assertWhole("main;exported;internal;work")[-2].line)
                self.assertNotIn("Names are missing", self.notes())

    def test_a_jitdump_file(self):
        self.play("jit_dump")
        self.assertWhole("main;jit;repeat;dumped")

    def test_code_at_a_reused_address_has_its_own_name(self):
        for scene, name in ("reused_map", "mapped"), ("reused_dump", "dumped"), ("reused_buffered_dump", "dumped"):
            with self.subTest(scene):
                for path in self.play(scene).stdout.split():
                    self.addCleanup(os.unlink, path)
                self.assertPhases("main;jit;run_first;repeat;first", f"main;jit;repeat;{name}")
                self.assertEqual({("run_first" in folded(stack), frame.name) for stack in self.stacks
                                  for frame in stack if frame.module == "[jit]"}, {(True, "first"), (False, name)})

    def test_the_map_of_an_earlier_process_gives_no_names(self):
        self.addCleanup(os.unlink, self.play("jit_old_map").stdout.strip())
        self.assertWhole(r"main;jit;repeat;\[jit\]")
        self.assertRegex(self.notes(), r"% of the samples lack names, in \[jit\]: the process has made this code")

    def test_a_map_in_a_sandbox_with_its_own_pids_and_tmp(self):
        self.need("bwrap")
        box = ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--tmpfs", "/tmp",
               "--bind", support.STAGE, support.STAGE]
        if self.execute(*box, "true", status=None).returncode:
            self.skipTest("bwrap may make no namespaces here")
        self.record(*box, program("hidden_code"), "jit_map", 500)
        self.assertWhole("main;jit;repeat;mapped")


class Kernel(HiddenCode, WithPerf):
    sampler = "kernel"


class Signal(HiddenCode, WithoutPerf):
    sampler = "signal"


class Built(Notes, WithoutPerf):
    sampler = "signal"

    def build(self, *flags, compiler="gcc", length=200000):
        self.need(compiler)
        (self.dir / "chain.c").write_text(CHAIN)
        self.execute(compiler, "-O2", "-g", f"-DLENGTH={length}", *flags, "chain.c", "-o", "chain")

    def assertInlined(self, **options):
        self.record("./chain", **options)
        self.assertEqual(self.assertWhole("main;hidden;inlined")[-1].line, line_of("the hot line", CHAIN))
        self.assertNotIn("missing", self.notes())

    def assertExplained(self, pattern):
        self.record("./chain")
        self.assertWhole("main;hidden")
        self.assertRegex(self.lost_text(), rf"nlined functions are missing in {self.dir}/chain: .*{pattern}")


class Shipped(Built):
    def test_mini_debug_info(self):
        self.build()
        self.execute("sh", "-ec", """objcopy --only-keep-debug chain mini; objcopy -S -K hidden -K main mini; xz mini
                                     strip chain; objcopy --add-section .gnu_debugdata=mini.xz chain""")
        self.record("./chain")
        self.assertWhole("main;hidden")

    def test_a_stripped_program_is_named_as_the_cause(self):
        self.build("-s")
        self.record("./chain")
        self.assertRegex(self.notes(), rf"\d\d% of the samples lack names, in {self.dir}/chain.*are stripped")

    def test_a_short_run_has_the_lines_of_large_compressed_dwarf(self):
        (self.dir / "ballast.c").write_text("".join(f"struct s{i} {{ int m{i}; }} v{i};\n" for i in range(30000)))
        self.build("-gz", "ballast.c", length=40000)
        self.record("./chain")
        self.assertEqual({stack[-1].line for stack in self.stacks if stack[-1].name == "inlined"},
                         {line_of("the hot line", CHAIN)})

    def test_a_very_long_cxx_name(self):
        types = [f"BoundaryCondition{i}" for i in range(400)]
        source = "".join(f"struct {name} {{}};\n" for name in types) + CHAIN.replace(
            "static __attribute__((noinline))", "template <class...> __attribute__((noinline))").replace(
            "{ hidden()", f"{{ hidden<{', '.join(types)}>()")
        (self.dir / "long.cpp").write_text(source)
        self.execute("g++", "-O2", "-DLENGTH=200000", "long.cpp", "-o", "long")
        self.record("./long")
        self.assertEqual(self.stacks.most_common(1)[0][0][-1].name, f"void hidden<{', '.join(types)}>()")

    def test_dwo_files_are_read_and_missed(self):
        self.build("-gsplit-dwarf")
        self.assertInlined()
        for path in self.dir.glob("*.dwo"):
            path.unlink()
        self.assertExplained(r"\.dwo files")


class Toolchains(Built):
    def newer_elfutils(self):
        return {"LD_LIBRARY_PATH": str(support.peer("elfutils") / "lib")}

    def assertReadOrExplained(self, pattern):
        """The system's elfutils may be old or new."""
        self.record("./chain")
        if "elfutils" in self.lost_text():
            self.assertExplained(pattern + r".*this is elfutils 0\.1\d\d")
        else:
            self.assertInlined()
        self.assertInlined(env=self.newer_elfutils())

    def test_zstd(self):
        self.build("-Wl,--compress-debug-sections=zstd")
        self.assertReadOrExplained("zstd")

    def test_a_dwp_file(self):
        self.need("llvm-dwp")
        self.build("-gsplit-dwarf", "-c", compiler="clang")
        self.execute("sh", "-ec", "mv chain chain.o; clang chain.o -o chain; llvm-dwp -e chain -o chain.dwp; rm *.dwo")
        self.assertReadOrExplained(r"\.dwp file")

    def test_dwz(self):
        self.need("dwz")
        for link in self.dir / "sub/shared", "sub/shared", "/usr/lib/debug/.dwz/shared":
            with self.subTest(link):
                self.build()
                self.execute("sh", "-ec", f"""objcopy --only-keep-debug chain chain.debug; cp chain.debug other.debug
                    mkdir -p sub debug/.dwz; dwz -m sub/shared -M {link} chain.debug other.debug
                    cp sub/shared debug/.dwz; strip chain; objcopy --add-gnu-debuglink=chain.debug chain""")
                self.assertInlined(env={"PERFLOOM_DEBUG_DIR": "debug"} if "/usr" in str(link) else {})
        self.record("./chain")
        self.assertIn(".gnu_debugaltlink", self.lost_text())

    def need_go(self):
        """Only the kernel's sampler reaches a static program."""
        self.need("go")
        self.denial, self.sampler = None, "kernel"
        if "software" not in self.perfloom("list").stdout:
            self.skipTest("perf_event is denied to this user")

    def test_gos_system_stack_has_no_stale_caller(self):
        self.need_go()
        (self.dir / "main.go").write_text(GO_ON_SYSTEM_STACK)
        self.execute("go", "build", "-o", "main", "main.go")
        self.record("./main", env={"GOMAXPROCS": "1"})
        callers = {folded(stack).partition("runtime.systemstack")[0] for stack in self.stacks
                   if "runtime.readmemstats_m" in folded(stack)}
        self.assertTrue(callers)
        self.assertEqual([text for text in callers if not re.search(r"^$|^\[cut\];$|ReadMemStats;$", text)], [])

    def test_stripped_go(self):
        self.need_go()
        (self.dir / "main.go").write_text(GO)
        for flags in ["-ldflags=-s -w"], ["-buildmode=pie", "-ldflags=-s -w"], \
                ["-buildmode=pie", "-ldflags=-s -w -linkmode=external"]:
            with self.subTest(flags):
                self.execute("go", "build", *flags, "-o", "main", "main.go")
                self.record("./main")
                self.assertEqual(self.assertWhole("runtime.main;main.main;main.hot")[-1].line,
                                 line_of("the hot line", GO))

    def test_fortran_modules_and_openmp_bodies(self):
        self.need("gfortran")
        (self.dir / "solver.f90").write_text(FORTRAN)
        (self.dir / "main.f90").write_text(FORTRAN_MAIN)
        self.execute("gfortran", "-O2", "-g", "-fopenmp", "solver.f90", "main.f90", "-o", "solve")
        self.record("./solve", env={"OMP_NUM_THREADS": "1"})
        self.assertPhases("solver::sweep;solver::relax", r"solver::sweep;GOMP_parallel;solver::sweep\._omp_fn\.0")
        self.assertEqual(self.query("SELECT file FROM function WHERE name LIKE '%omp_fn%'"),
                         [(str(self.dir / "solver.f90"),)])
        rows = support.parse_csv(self.perfloom("annotate", "sweep", "--format", "csv").stdout)
        self.assertIn("the parallel line", max(rows, key=lambda row: int(row["self"]))["source"])

    def assertAdviceHelps(self, runtime, *arguments, function):
        """Records again with the flags that the first report gives."""
        self.record(runtime, *arguments)
        flags = re.search(r"lack names, in \[jit\]: .* started with '([^']+)'", self.notes())[1].split()
        self.assertMostlyWhole()
        pid = self.record(runtime, *flags, *arguments).stdout.split()[0]
        self.addCleanup(os.unlink, f"/tmp/perf-{pid}.map")
        self.assertIn(function, self.stacks.most_common(1)[0][0][-1].name)
        self.assertMostlyWhole()

    def assertMostlyWhole(self):
        cut = [folded(stack) for stack in self.stacks.elements() if stack[0].name == "[cut]"]
        self.assertLess(len(cut), 0.2 * self.stacks.total(), cut[:5])

    def test_node(self):
        self.need("node")
        (self.dir / "spin.js").write_text(NODE)
        self.assertAdviceHelps("node", "spin.js", function="spinInScript")
        self.record("node", "--perf-prof", "spin.js")
        self.assertIn("spinInScript", self.stacks.most_common(1)[0][0][-1].name)

    def test_java(self):
        self.need("javac")
        (self.dir / "Spin.java").write_text(JAVA)
        self.execute("javac", "Spin.java")
        self.assertAdviceHelps("java", "Spin", function="Spin.")
