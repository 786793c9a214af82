"""The tarball works outside the checkout, with no privilege, in a root that has nothing but RHEL 8's glibc."""
import errno
import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
TOOLCHAIN = Path(os.environ["PERFLOOM_TOOLCHAIN"])
MS = 1_000_000
AS_NOBODY = dict(user=65534, group=65534, extra_groups=[]) if os.geteuid() == 0 else {}


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=120, **options)
    if done.returncode:
        raise AssertionError(f"{command} gave {done.returncode}\n{done.stdout}\n{done.stderr}")
    return done


def setUpModule():
    """Fills ROOT: lib64 with glibc 2.28, opt with the tarball's files, and bin with the programs to measure."""
    global ROOT, PREFIX
    ROOT = Path(tempfile.mkdtemp(prefix="perfloom-dist-"))
    unittest.addModuleCleanup(shutil.rmtree, ROOT)
    for folder in ("bin", "dev", "opt", "proc", "sys", "tmp"):
        (ROOT / folder).mkdir()
    sysroot = TOOLCHAIN / "x86_64-conda-linux-gnu" / "sysroot"
    shutil.copytree(sysroot / "lib64", ROOT / "lib64", symlinks=True, ignore=shutil.ignore_patterns("*.a", "gconv"))
    shutil.copy(sysroot / "usr" / "bin" / "getconf", ROOT / "bin")
    run("tar", "-C", ROOT / "opt", "-xf", os.environ["PERFLOOM_TARBALL"])
    PREFIX, = (ROOT / "opt").iterdir()
    shutil.copytree(PREFIX, ROOT / "opt" / "my tools" / "perf loom", symlinks=True)
    (ROOT / "bin" / "perfloom").symlink_to("../opt/my tools/perf loom/bin/perfloom")

    # With gcc's own specs, no run path leads into the toolchain.
    compiler = TOOLCHAIN / "bin" / "x86_64-conda-linux-gnu-gcc"
    (ROOT / "specs").write_text(run(compiler, "-dumpspecs").stdout)
    for source, folder, package in (("programs/deny_perf", None, None), ("programs/workers", None, None),
                                    ("programs/start_state", None, None), ("dist/marked", "lib", "perfloom"),
                                    ("dist/papi_user", "lib/perfloom/papi/lib", "papi")):
        flags = []
        if package:
            description = PREFIX / folder / "pkgconfig" / f"{package}.pc"
            flags = run("pkg-config", "--cflags", "--libs", description).stdout.split()
            flags.append(f"-Wl,-rpath,$ORIGIN/../opt/{PREFIX.name}/{folder},-rpath-link,{PREFIX}/lib")
        run(compiler, f"-specs={ROOT}/specs", "-D_GNU_SOURCE", "-g", "-O1", "-pthread", TESTS / f"{source}.c", *flags,
            "-ldl", "-o", ROOT / "bin" / Path(source).name)
    run("objcopy", "--compress-debug-sections=zstd", ROOT / "bin" / "marked")
    run("chmod", "-R", "a+rX", ROOT)


class Case(unittest.TestCase):
    denies_perf = False

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="perfloom-test-"))
        self.addCleanup(shutil.rmtree, self.dir)
        self.dir.chmod(0o777)
        self.command = f"/opt/{PREFIX.name}/bin/perfloom"

    def sandbox(self):
        return ["bwrap", "--ro-bind", ROOT, "/", "--dev", "/dev", "--proc", "/proc", "--ro-bind-try", "/sys", "/sys",
                "--bind", self.dir, "/tmp", "--chdir", "/tmp", "--setenv", "PATH", ".:/bin"]

    def execute(self, *command, **env):
        denial = ["deny_perf", errno.EPERM] if self.denies_perf else []
        return run(*self.sandbox(), *denial, *command, cwd=self.dir, env={"PATH": "/usr/bin", **env}, **AS_NOBODY)

    def perfloom(self, *arguments, **env):
        return self.execute(self.command, *arguments, **env)

    def rows(self, view):
        return json.loads(self.perfloom("report", "--by", view, "--format", "json").stdout)["rows"]


class OnOldGlibc(Case):
    def assertNear(self, counted, truth):
        """A hypervisor's stolen time is in task-clock, and not in the thread's own clock."""
        self.assertTrue(0.85 * truth <= counted <= 2 * truth + 20 * MS, f"{counted} is far from {truth}")

    def test_stat_agrees_with_each_threads_own_account(self):
        lines = self.perfloom("stat", "-o", "perfloom.db", "workers", 1, 2, 50).stdout.splitlines()
        own = {int(line.split()[1]): int(line.split()[3]) for line in lines}
        counted = {row["tid"]: row["task-clock"] for row in self.rows("thread")}
        self.assertEqual(set(counted), set(own))
        for tid in sorted(own, key=own.get)[-2:]:
            self.assertNear(counted[tid], own[tid])

    def test_each_sampler_finds_the_function_its_line_and_its_region(self):
        for sampler in ["signal"] if self.denies_perf else ["kernel", "signal"]:
            with self.subTest(sampler):
                self.perfloom("record", "--sampler", sampler, "marked")
                functions = {row["function"]: row["task-clock"] for row in self.rows("function")}
                self.assertNear(functions["solve"], 300 * MS)
                self.assertGreaterEqual(functions["start_thread"], functions["solve"])
                self.assertEqual(Path(self.rows("line")[0]["file"]).name, "work.h")  # from DWARF packed with zstd
                self.assertEqual([(row["name"], row["calls"]) for row in self.rows("region")], [("solve", 1)])

    def test_report_and_export(self):
        self.perfloom("record", "marked")
        self.assertIn("solve", self.perfloom("report").stdout)
        for name in ("out.html", "out.folded", "out.pb.gz"):
            self.perfloom("export", "-o", name)
        self.assertIn("solve", (self.dir / "out.html").read_text())
        self.assertIn(";solve", (self.dir / "out.folded").read_text())
        self.assertIn(b"solve", gzip.decompress((self.dir / "out.pb.gz").read_bytes()))

    def test_a_papi_program_counts(self):
        self.assertNear(*map(int, self.execute("papi_user").stdout.split()))

    def test_exact_needs_no_other_valgrind(self):
        done = self.perfloom("stat", "--exact", "-o", "perfloom.db", "getconf", "PAGESIZE")
        self.assertNotIn("ld.so", done.stderr)
        row, = (row for row in self.rows("event") if row["event"] == "instructions")
        self.assertEqual(row["quality"], "exact")
        self.assertGreater(row["total"], 10_000)

    def test_exact_follows_an_exec_beside_a_broken_valgrind(self):
        for name in ("valgrind", "valgrind.bin", "vgpreload_core-amd64-linux.so"):
            (self.dir / name).write_text("#!/nowhere\n")
            (self.dir / name).chmod(0o755)
        (self.dir / ".valgrindrc").write_text("--no-such-option\n")
        done = self.perfloom("stat", "--exact", "-o", "perfloom.db",
                             "start_state", "exec", "getconf", "getconf", "PAGESIZE",
                             VALGRIND_LIB=".", VALGRIND_OPTS="--no-such-option", HOME=".")
        self.assertEqual(done.stdout, "4096\n")
        self.assertEqual([row["command"] for row in self.rows("process")], ["getconf"])
        self.assertIn(("instructions", "exact"), [(row["event"], row["quality"]) for row in self.rows("event")])


class WithoutPerf(OnOldGlibc):
    denies_perf = True


class ThroughALinkToAPathWithBlanks(OnOldGlibc):
    def setUp(self):
        super().setUp()
        self.command = "perfloom"


class OnThisMachinesGlibc(OnOldGlibc):
    def setUp(self):
        super().setUp()
        self.command = PREFIX / "bin" / "perfloom"

    def sandbox(self):
        return ["env", f"PATH=.:{ROOT}/bin"]


class Contents(Case):
    def test_the_root_has_glibc_2_28(self):
        self.assertEqual(self.execute("getconf", "GNU_LIBC_VERSION").stdout, "glibc 2.28\n")

    def test_the_program_gets_none_of_the_copies(self):
        for command in (self.command, "perfloom"):
            seen = run(*self.sandbox(), command, "record", "--sampler", "signal", "marked", "look", **AS_NOBODY).stdout
            self.assertIn("libperfloom-threads.so", seen)
            self.assertIn("libperfloom-pfm.so", seen)
            self.assertRegex(seen, "reply: unknown event")
            self.assertEqual(re.findall("^(found|missing):", seen, re.M), ["missing"] * 4)
            self.assertNotIn("/command/", seen)

    def test_the_command_has_its_libpfm(self):
        self.assertRegex(self.perfloom("doctor", LIBPFM_FORCE_PMU="skx").stdout, "native event names +yes")

    def test_papis_utilities_run(self):
        self.assertIn("PAPI_TOT_CYC", self.execute(f"/opt/{PREFIX.name}/lib/perfloom/papi/bin/papi_avail").stdout)

    def test_the_users_library_path_does_not_replace_the_copies(self):
        for library in (PREFIX / "lib" / "perfloom" / "command").iterdir():
            (self.dir / library.name).write_text("not a library")
        self.perfloom("stat", "getconf", "PAGESIZE", LD_LIBRARY_PATH="/tmp")

    def test_each_file_loads_with_glibc_2_28_and_from_nowhere_else(self):
        files = [path for path in PREFIX.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
        self.assertLessEqual({f"libperfloom-{name}.so" for name in ("cuda", "hip", "nvtx", "opencl", "roctx")},
                             {path.name for path in files})
        for path in files:
            dynamic = run("readelf", "-d", path).stdout
            for folders in re.findall(r"PATH\).*\[(.*)\]", dynamic):
                self.assertEqual([name for name in folders.split(":") if not name.startswith("$ORIGIN")], [], path)
            if "NEEDED" in dynamic:
                self.execute("/lib64/ld-2.28.so", "--list", Path("/") / path.relative_to(ROOT))

    def test_each_library_has_its_licence(self):
        folder = PREFIX / "share" / "doc" / "perfloom" / "licences"
        packages = {"libbz2": "bzip2", "libdw": "elfutils", "libelf": "elfutils", "libjansson": "jansson",
                    "liblzma": "liblzma", "libprotobuf-c": "protobuf-c", "libyaml-0": "yaml", "libz": "libzlib",
                    "libzstd": "zstd"}
        copies = {path.name.split(".")[0] for path in (PREFIX / "lib" / "perfloom" / "command").iterdir()}
        self.assertEqual(copies, {*packages, "libsqlite3"})  # which is in the public domain
        for name in {*packages.values(), "libiberty", "libpfm4", "valgrind"}:
            self.assertRegex("".join(path.read_text() for path in (folder / name).iterdir()), "(?i)copyright", name)
            self.assertIn(f"\n| {name} |", (folder / "README.md").read_text())
