"""A program that cannot load an agent runs as it does alone, and the report says why it has no samples."""
import os
import platform
import shutil
from pathlib import Path

import support
from support import PEERS, program

OLD_GLIBC = PEERS / "sysroot_linux-64/x86_64-conda-linux-gnu/sysroot"
APPTAINER = PEERS / "apptainer/bin"

# It runs for 0.3 s of CPU time, which is long enough to be looked at.
HELLO = """#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(int argc, char **argv) {
    while (argc == 1 && clock() < CLOCKS_PER_SEC * 3 / 10) {}
    for (int i = 1; i < argc; i++) printf("%s ", argv[i]);
    return printf("hello %s\\n", getenv("GREETING") ?: "") < 0;
}"""
# Starts the program `hello` by the function of libc that is named.
STARTER = """import ctypes, os, sys
name = sys.argv[1]
function, file = getattr(ctypes.CDLL(None), name), b"hello" if "p" in name[4:].replace("spawn", "") else b"./hello"
words, environment = [b"hello", b"a", b"b", None], [b"%s=%s" % pair for pair in os.environb.items()] + [b"GREETING=x"]
array = lambda items: (ctypes.c_char_p * (len(items) + 1))(*items)
if "spawn" in name:
    assert function(ctypes.byref(ctypes.c_int()), file, None, None, array(words), array(environment)) == 0
    sys.exit(os.wait()[1] != 0)
function(file, *(words if name.startswith("execl") else [array(words)]), array(environment))
sys.exit(1)
"""


class Preloaded(support.WithoutPerf):
    def compare(self, *command, **options):
        alone = self.execute(*command, **options)
        recorded = self.perfloom("record", "-q", "--rocm", "--", *command, **options)
        self.assertEqual((recorded.stdout, recorded.stderr), (alone.stdout, alone.stderr))
        return recorded.stdout

    def build(self, compiler, *flags):
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        (self.dir / "hello.c").write_text(HELLO)
        self.execute(compiler, "hello.c", "-o", "hello", *flags)

    def build_for_old_glibc(self):
        """Makes a root folder with glibc 2.28 and /bin/hello."""
        if platform.machine() != "x86_64" or not OLD_GLIBC.exists():
            self.skipTest("needs x86-64, and sysroot_linux-64=2.28 from tests/tools/conda-peer")
        root = self.dir / "root"
        for folder in ("lib64", "bin", "proc", "dev", "sys", "tmp", "etc"):
            (root / folder).mkdir(parents=True)
        for file in ("lib64/ld-linux-x86-64.so.2", "lib64/libc.so.6", "usr/lib64/crt1.o", "usr/lib64/crti.o",
                     "usr/lib64/crtn.o", "usr/lib64/libc_nonshared.a"):
            shutil.copy(OLD_GLIBC / file, root / "lib64")
        self.build("cc", "-nostdlib", "-no-pie", *(f"root/lib64/{name}" for name in
                                                   ("crt1.o", "crti.o", "libc.so.6", "libc_nonshared.a", "crtn.o")))
        shutil.copy(self.dir / "hello", root / "bin")
        return root


class OtherLibc(Preloaded):
    def test_a_musl_program_runs_and_is_named(self):
        self.build("musl-gcc")
        self.compare("./hello")
        self.assertRegex(self.lost_text(), r"\(hello\) are missing: its libc is musl")

    def test_each_way_to_start_a_program_is_checked(self):
        self.build("musl-gcc")
        (self.dir / "starter.py").write_text(STARTER)
        for name in "execv execvp execl execlp execve execvpe execle posix_spawn posix_spawnp".split():
            with self.subTest(name):
                told = self.compare("python3", "starter.py", name, env={"PATH": f"/nowhere:/usr/bin:{self.dir}"})
                self.assertEqual(told, "a b hello x\n" if name[-1] == "e" or "spawn" in name else "a b hello \n")

    def test_the_agent_of_roctx_alone_is_checked_too(self):
        self.build("musl-gcc")
        self.denial = None  # so that the threads agent stays out
        told = self.perfloom("stat", "--no-gpu", "--rocm", "env", "./hello", "a").stdout
        self.assertEqual(told, "a hello \n")

    def test_a_script_is_judged_by_its_interpreter(self):
        self.build("musl-gcc")
        (self.dir / "script").write_text(f"#! {self.dir}/hello word\n")
        (self.dir / "script").chmod(0o755)
        self.assertEqual(self.compare("env", "./script"), "word ./script hello \n")

    def test_a_loader_that_is_run_as_a_program_is_checked(self):
        self.build("musl-gcc")
        self.assertEqual(self.compare("env", f"/lib/ld-musl-{platform.machine()}.so.1", "./hello", "a"), "a hello \n")

    def test_a_32_bit_program_gets_no_complaint(self):
        if not os.path.exists("/lib32/libc.so.6") or self.execute("env", "/lib32/libc.so.6", status=None).returncode:
            self.skipTest("needs libc6-i386, and a kernel that runs 32-bit programs")
        self.compare("env", "/lib32/libc.so.6")

    def test_a_container_with_an_older_glibc_runs_and_is_named(self):
        root = self.build_for_old_glibc()
        box = ["bwrap", "--bind", root / "lib64", "/lib64", "--bind", root / "bin", "/bin",
               "--bind", support.STAGE, support.STAGE]
        if not shutil.which("bwrap") or self.execute(*box, "/bin/hello", "a", status=None).returncode:
            self.skipTest("bwrap is not installed, or may make no namespaces here")
        self.compare(*box, "/bin/hello")
        self.assertRegex(self.lost_text(), r"\(hello\) are missing: its libc is musl or an older glibc")


class Fitting(Preloaded):
    def test_another_build_of_a_recent_glibc_is_sampled(self):
        (path,) = [word for word in self.execute("ldd", "/bin/sh").stdout.split() if "/ld-linux" in word]
        loader = bytearray(Path(path).read_bytes())
        loader[loader.index(b"GNU\0", loader.index(b"\x14\0\0\0\x03\0\0\0")) + 4] ^= 1  # in its build id
        (self.dir / "loader").write_bytes(loader)
        (self.dir / "loader").chmod(0o755)
        self.build("cc", f"-Wl,--dynamic-linker={self.dir}/loader")
        self.compare("env", "./hello")
        self.assertNotIn("are missing", self.lost_text())
        self.assertGreater(sum(row["self"] for row in self.rows("function")), 0)

    def test_a_failed_start_gives_the_same_error(self):
        (self.dir / "text").write_text("echo no first line\n")
        (self.dir / "text").chmod(0o755)
        os.mkfifo(self.dir / "fifo")
        told = self.compare("python3", "-c", "import os\nfor name in ('./text', './fifo', './none', '.'):\n"
                            " try: os.posix_spawn(name, [name], os.environ)\n"
                            " except OSError as error: print(error.errno)")
        self.assertEqual(told.split(), ["8", "13", "2", "13"])

    def test_a_filter_against_files_allows_the_exec_of_a_static_program(self):
        (self.dir / "next.c").write_text("int main(void) { return 0; }")
        self.execute("cc", "-static", "next.c", "-o", "next")
        for call in ("openat", "newfstatat"):
            with self.subTest(call):
                self.compare(program("sandboxed"), "static", call)


class Apptainer(Preloaded):
    privileged = True  # The peers' folder is closed to other users.
    settings = {"PATH": f"/usr/bin:/bin:{APPTAINER}"}

    def box(self, root, *options):
        words = ["apptainer", "--silent", "exec", "--userns", *options, root]
        if not APPTAINER.exists() or self.execute(*words, "/bin/sh", "-c", ":", status=None).returncode:
            self.skipTest("needs apptainer from tests/tools/conda-peer, and user namespaces")
        return words

    def box_like_the_host(self, *options):
        root = self.dir / "like"
        for folder in ("usr", "etc", "proc", "dev", "sys", "tmp", "var/tmp"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for folder in ("bin", "lib", "lib64"):
            if not (root / folder).is_symlink():
                (root / folder).symlink_to(f"usr/{folder}")
        return self.box(root, "-B", "/usr", *options)

    def test_an_older_glibc_gets_no_agent(self):
        root = self.build_for_old_glibc()
        shutil.copy(root / "bin/hello", root / "bin/sh")
        box = self.box(root, "-B", support.STAGE)
        for launcher in ([], ["env"]):
            self.assertEqual(self.compare(*launcher, *box, "/bin/hello", "a"), "a hello \n")

    def test_a_container_that_lacks_the_agents_gets_no_complaint(self):
        self.compare(*self.box_like_the_host("--contain"), "/bin/echo", "hello")

    def test_a_recent_glibc_gets_the_agent_before_the_users_own_libraries(self):
        box = self.box_like_the_host("-B", support.STAGE)
        told = self.perfloom("record", "-q", "sh", "-c", 'LD_PRELOAD=$LD_PRELOAD:libm.so.6 exec "$@"', "sh", *box,
                             "/bin/printenv", "LD_PRELOAD")
        self.assertRegex(told.stdout, r"^/\S*/libperfloom-threads.so\S*:libm.so.6\n$")

    def test_a_clean_environment_gets_none_of_the_users_libraries(self):
        for option in ("--cleanenv", "-ec"):
            told = self.compare("sh", "-c", 'LD_PRELOAD=$LD_PRELOAD:libm.so.6 exec "$@"', "sh",
                                *self.box_like_the_host(option), "/bin/sh", "-c", "echo $LD_PRELOAD")
            self.assertEqual(told, "\n")

    def test_samples_arrive_from_a_clean_environment(self):
        self.perfloom("record", *self.box_like_the_host("--containall", "-B", support.STAGE), program("workers"),
                      1, 1, 300)
        self.assertIn("burn_ms", [row["function"] for row in self.rows("function") if row["total"]])

    def test_a_variable_that_would_not_be_evaluated_is_not_set(self):
        self.assertEqual(self.compare(*self.box_like_the_host("--no-eval"), "/bin/sh", "-c", "echo $LD_PRELOAD"), "\n")
