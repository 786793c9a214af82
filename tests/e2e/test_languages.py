"""Programs that others wrote, and their runtimes: under `record` they give the same output and status as alone."""
import shutil

import support

POOL = """import multiprocessing as m, sys
with m.Pool(2) as pool:
    print(sum(pool.map(sum, [range(4_000_000)] * 8)))
sys.exit(3)
"""
NODE = """function spin(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) % 1000003; return x; }
const { Worker, isMainThread } = require('worker_threads');
const result = spin(3e7);
if (isMainThread)
    new Worker(__filename).on('exit', () => { console.log(result); process.exitCode = 3; });
"""
JAVA = """public class Spin {
    static long spin(int n) { long x = 0; for (int i = 0; i < n; i++) x = (x * 31 + i) % 1000003; return x; }
    public static void main(String[] arguments) {
        System.out.println(java.util.stream.IntStream.range(0, 4).parallel().mapToLong(i -> spin(20000000)).sum());
        try { ((Object) null).hashCode(); } catch (NullPointerException e) { System.exit(3); }
    }
}
"""
GO = """package main
import ("fmt"; "os"; "os/user")
//go:noinline
func spin(n int, out chan int) { x := 0; for i := 0; i < n; i++ { x = (x*31 + i) % 1000003 }; out <- x }
func main() {
    user.Current() // makes it a dynamic program, where there is cgo
    out := make(chan int)
    for i := 0; i < 4; i++ { go spin(30000000, out) }
    fmt.Println(<-out + <-out + <-out + <-out)
    os.Exit(3)
}
"""
OPENMP = """#include <stdio.h>
int main(void) {
    long sum = 0;
    #pragma omp parallel for num_threads(4) reduction(+ : sum)
    for (long i = 0; i < 200000000; i++) sum += i * i % 1000003;
    printf("%ld\\n", sum);
    return 3;
}
"""
GUARDED = """#include <stdio.h>
int main(void) {
    volatile long sums[4] = {0};
    for (long i = 0; i < 50000000; i++) sums[i % 4] += i;
    printf("%ld\\n", sums[0]);
    return 3;
}
"""
ASYNCIO = """import asyncio, faulthandler, os, signal, threading
faulthandler.enable()
async def main():
    seen = []
    for number in (signal.SIGUSR1, signal.SIGURG, signal.SIGALRM):
        asyncio.get_running_loop().add_signal_handler(number, seen.append, number.name)
    child = await asyncio.create_subprocess_exec("sh", "-c", "kill -USR1 $PPID")
    threading.stack_size(32768)
    print(await asyncio.to_thread(sum, range(5_000_000)), await child.wait())
    while not seen:
        await asyncio.sleep(0.01)
    print(seen)
asyncio.run(main())
os._exit(3)
"""
TRAPS = """trap 'echo urg' URG; trap 'echo usr1' USR1; set -m
for ((i = 0; i < 40000; i++)); do :; done
kill -USR1 $$
(exit 5) & wait $!; echo $?
trap; exit 3
"""
ALARM = """$SIG{$_} = sub { $seen{$_[0]}++ } for keys %SIG;
$x += $_ for 1 .. 3000000;
require Time::HiRes; Time::HiRes::ualarm(1000);
select(undef, undef, undef, 0.01) until $seen{ALRM};
print join(",", $x, %seen), "\\n"; exit 3;
"""


class AnySampler:
    sampler = []

    def write(self, tool, name, text):
        if not shutil.which(tool, path="/usr/bin"):
            self.skipTest(f"{tool} is not installed")
        (self.dir / name).write_text(text)

    def compare(self, *command, status=3):
        """Gives the names of the functions that were sampled."""
        alone = self.execute(*command, status=status)
        recorded = self.perfloom("record", "-q", *self.sampler, "--", *command, status=status)
        self.assertNotEqual(alone.stdout, "")
        self.assertEqual((recorded.stdout, recorded.stderr), (alone.stdout, alone.stderr))
        return " ".join(row["function"] for row in self.rows("function"))

    def commands(self):
        return [row["command"] for row in self.rows("process")]

    def test_a_shell_pipeline(self):
        self.assertIn("lzma_code", self.compare("sh", "-c", "seq 300000 | sort -r | xz -1 | md5sum; exit 3"))
        self.assertCountEqual(self.commands(), ["sh", "seq", "sort", "xz", "md5sum"])

    def test_a_parallel_build(self):
        self.write("cc", "unit.c", "".join(f"int f{i}(int x) {{ return x * {i} % 7; }}\n" for i in range(100)))
        self.write("make", "Makefile", "all: a.o b.o c.o d.o\n\tmd5sum $^; false\n%.o: unit.c\n\tcc -O2 -c $< -o $@\n")
        self.assertIn("toplev::main", self.compare("make", "-rsB", "-j2", status=2))
        self.assertEqual(self.commands().count("cc1"), 4)

    def test_python_with_multiprocessing(self):
        self.write("python3", "pool.py", POOL)
        self.assertIn("<module>", self.compare("python3", "pool.py"))
        self.assertEqual(len(self.commands()), 3)

    def test_python_with_asyncio_signals_and_a_small_stack(self):
        self.write("python3", "loop.py", ASYNCIO)
        self.assertIn("<module>", self.compare("python3", "loop.py"))

    def test_a_shell_with_traps_and_job_control(self):
        self.write("bash", "traps.sh", TRAPS)
        self.assertIn("execute_command", self.compare("bash", "traps.sh"))

    def test_perl_with_a_handler_for_each_signal(self):
        self.write("perl", "alarm.pl", ALARM)
        self.assertIn("perl_run", self.compare("perl", "alarm.pl"))

    def test_timeout_and_its_process_group(self):
        self.compare("timeout", "-s", "INT", "1", "sh", "-c", "echo up; exec md5sum /dev/zero", status=124)

    def test_a_sandbox_with_namespaces(self):
        self.write("bwrap", "input", "text\n" * 3_000_000)
        box = ["bwrap", "--ro-bind", "/", "/", "--unshare-all", "--new-session", "--die-with-parent", "--proc", "/proc"]
        if self.execute(*box, "true", status=None).returncode:
            self.skipTest("bwrap may make no namespaces here")
        functions = self.compare(*box, "sh", "-c", "for n in 1 2; do xz -1 -T$n < input | md5sum; done; exit 3")
        self.assertIn("lzma_code", functions)  # where xz works with one thread
        self.assertIn("start_thread", functions)  # and with two

    def test_man_with_its_seccomp_filter(self):
        self.write("man", "page.1", ".TH PAGE 1\n" + "Some words to set.\n" * 3000)
        self.compare("sh", "-c", "man -l page.1 | md5sum; exit 3")

    def test_node(self):
        self.write("node", "spin.js", NODE)
        self.assertRegex(self.compare("node", "--perf-basic-prof", "spin.js"), r"\bspin\b")

    def test_java(self):
        self.write("java", "Spin.java", JAVA)
        self.assertIn("Spin.spin", self.compare("java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                                                "Spin.java"))

    def test_go(self):
        self.write("go", "spin.go", GO)
        self.execute("go", "build", "spin.go")
        self.assertIn("main.spin", self.compare("./spin"))

    def test_openmp(self):
        self.write("cc", "spin.c", OPENMP)
        self.execute("cc", "-O2", "-fopenmp", "spin.c")
        self.assertIn("main._omp_fn.0", self.compare("./a.out"))
        self.assertEqual(len(self.rows("thread")), 4)

    def test_a_program_with_address_sanitizer(self):
        self.write("cc", "guarded.c", GUARDED)
        self.execute("cc", "-O1", "-fsanitize=address", "guarded.c")
        self.assertIn("main", self.compare("./a.out").split())


class Kernel(AnySampler, support.WithPerf):
    pass


class Signal(AnySampler, support.WithoutPerf):
    pass


class SignalWithEvents(AnySampler, support.WithPerf):
    sampler = ["--sampler", "signal"]
