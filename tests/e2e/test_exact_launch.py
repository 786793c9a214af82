"""How a program starts under --exact: with no installed Valgrind, and as it would in a native run."""
import itertools
import os
import re
import resource
import shutil
import signal
import struct

import support
from support import program

STATE = program("start_state")
# What perfloom sets for its library and its agents, with or without --exact.
ADDED_BY_ANY_RUN = re.compile(r"^setting (PERFLOOM_\w+|\w+_INJECTION64_PATH|OPENCL_LAYERS|ASAN_OPTIONS)=.*\n|"
                              r"^setting LD_PRELOAD=[^:\n]*libperfloom-\w+\.so\n|(?<==)/.*/libperfloom-\w+\.so:", re.M)


def elf_header(word_size, machine):
    """It has no byte above 127, so Valgrind by itself would take it for a shell script."""
    return struct.pack("<4sBBB9xHHI176x", b"\x7fELF", word_size // 32, 1, 1, 2, machine, 1)


class Launch(support.Case):
    needs_exact = True

    def exact(self, *command, **options):
        return self.stat(*command, flags=["--exact"], **options)

    def executable(self, name, contents, mode=0o755):
        (self.dir / name).write_bytes(contents)
        (self.dir / name).chmod(mode)
        return f"./{name}"

    def moved(self):
        for part in ("bin", support.LIBDIR):
            shutil.copytree(support.STAGE / part, self.dir / "my tools" / part, symlinks=True)
        return self.dir / "my tools" / "bin" / "perfloom"

    def assertCounted(self, command):
        self.assertEqual([row["command"] for row in self.rows("process")], [command])
        self.assertIn(("instructions", "exact"), [(row["event"], row["quality"]) for row in self.rows("event")])

    def assertStartsAsNatively(self, *command, **options):
        native, counted = (ADDED_BY_ANY_RUN.sub("", run(*command, **options).stdout).splitlines()[:-1]
                           for run in (self.execute, self.exact))
        self.assertIn("cmdline last", native)
        self.assertEqual([pair for pair in itertools.zip_longest(counted, native) if pair[0] != pair[1]][:3], [])


class AnyMethod:
    def test_no_other_valgrind_or_setting_of_one_matters_and_the_program_sees_them_unchanged(self):
        for name in ("valgrind", "valgrind.bin", "vgpreload_core-amd64-linux.so"):
            self.executable(name, b"#!/nowhere\n")
        (self.dir / ".valgrindrc").write_text("--no-such-option\n")
        shutil.copy(STATE, self.dir)
        env = {"PATH": str(self.dir), "VALGRIND_LIB": str(self.dir), "VALGRIND_OPTS": "--no-such-option",
               "LD_LIBRARY_PATH": f"{self.dir}/lib::/x:", "LD_PRELOAD": "libm.so.6", "TMPDIR": "/nowhere",
               "DEBUGINFOD_URLS": "file:///nowhere"}
        for before in ((), (STATE, "exec", STATE)):
            self.assertStartsAsNatively(*before, "start_state", "", "--", "last", env=env)
            self.assertCounted("start_state")

    def test_an_exec_keeps_the_name_and_adds_nothing_to_the_environment(self):
        self.assertStartsAsNatively(STATE, "exec", STATE, "-other name", "last")
        self.assertStartsAsNatively("env", "-i", STATE, "last")


class Starts(AnyMethod, Launch):
    def test_a_program_can_run_itself_again_through_proc(self):
        self.assertStartsAsNatively(STATE, "exec", "/proc/self/exe", "again", "last")

    def test_a_script_gets_its_interpreters_argument(self):
        self.executable("script", f"#! {STATE} one word\n".encode())
        for before in ((), (STATE, "exec", "script")):
            self.assertStartsAsNatively(*before, "script", "last", env={"PATH": str(self.dir)})

    def test_a_long_command_line_arrives(self):
        self.assertStartsAsNatively(STATE, *map(str, range(30000)), "last", env={"LONG": "x" * 100_000})

    def test_a_static_program_is_counted(self):
        self.exact("env", program("loops_static"))
        self.assertBetween(self.totals()["instructions"], 210_000_000, 211_000_000)

    def test_the_stack_is_as_large_as_its_limit(self):
        hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
        if 0 <= hard < 64 << 20:
            self.skipTest("the hard limit on the stack is too low")
        self.exact(STATE, "stack", 40, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, hard)))

    def test_the_stack_lies_at_one_place_whatever_the_environments_size(self):
        places = {self.exact(STATE, env=env).stdout.splitlines()[-1]
                  for env in ({}, {"A": "x" * 5001, "B": ""}, {"PATH": "/bin", "TMPDIR": str(self.dir)})}
        self.assertRegex(places.pop(), "^place 0x")
        self.assertEqual(places, set())

    def test_a_daemon_can_exec_after_perfloom_has_ended_from_a_folder_with_blanks(self):
        os.mkfifo(self.dir / "go")
        (self.dir / "go").chmod(0o666)
        job = self.start(self.moved(), "stat", "--exact", "sh", "-c", f"(read line <go; exec {STATE} late) &")
        self.assertEqual(job.wait(support.PATIENCE), 0)
        (self.dir / "go").write_text("\n")
        self.assertIn("argument late", self.finish(job).stdout)


class Denied(AnyMethod, Launch, support.WithoutPerf):
    pass


class WithNoAgentToLoad(Launch, support.WithPerf):
    def test_the_count_does_not_depend_on_where_perfloom_is_installed(self):
        self.exact(STATE, "stack", 1)
        here = self.totals()["instructions"]
        self.execute(self.moved(), "stat", "--exact", "-o", "perfloom.db", STATE, "stack", 1)
        self.assertEqual(self.totals()["instructions"], here)


class Failures(Launch):
    def test_what_cannot_be_run_gets_the_shells_status(self):
        self.executable("plain", b"", 0o644)
        self.executable("orphan", b"#!/nowhere\n")
        for name, status, cause in (("absent", 127, "command not found"), ("./absent", 127, "No such file"),
                                    ("plain", 126, "Permission denied"), ("./plain", 126, "Permission denied"),
                                    ("./orphan", 126, "bad interpreter"), ("/", 126, "directory")):
            self.assertRegex(self.exact(name, status=status, env={"PATH": str(self.dir)}).stderr, f"{name}.*{cause}")

    def test_a_program_for_another_machine_is_refused_by_name_also_within_a_job(self):
        self.executable("i386", elf_header(32, 3))
        self.executable("arm64", elf_header(64, 183))
        self.executable("script", b"#!./i386\n")
        for name in ("./i386", "./arm64", "./script"):
            self.assertIn(f"cannot run '{name}': --exact runs only 64-bit x86", self.exact(name, status=126).stderr)
            self.assertIsNone(self.totals()["instructions"])
        done = self.exact("sh", "-c", "./i386; echo $?")
        self.assertEqual(done.stdout, "126\n")
        self.assertIn("cannot run './i386'", done.stderr)

    def test_a_crash_gives_its_signal_and_its_place(self):
        done = self.exact(STATE, "crash", status=128 + signal.SIGSEGV,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
        offset, path = re.search(r"offset (0x\w+) of (.*)", done.stderr).groups()
        self.assertEqual(path, STATE)
        self.assertEqual(self.execute("addr2line", "-f", "-e", STATE, offset).stdout.split()[0], "main")
        self.assertNotIn("--main-stacksize", done.stderr)

    def test_debug_information_is_not_read(self):
        (self.dir / "junk").write_bytes(b"\x40\0\0\0\x05\0\x01\x08" + b"\xff" * 200)
        self.execute("objcopy", "--strip-debug", STATE, "bare")
        self.execute("objcopy", *(f"--add-section=.debug_{name}=junk" for name in ("info", "abbrev", "line", "str")),
                     "bare", "odd")
        self.assertRegex(self.exact("./odd").stderr, r"\A\s*\./odd\nbegan")
        self.assertCounted("odd")
