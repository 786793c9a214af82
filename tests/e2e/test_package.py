"""The main job works outside the checkout: from a Debian package, a moved install and a parent project."""
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import support

MARKED = """#include <perfloom.h>
#include <time.h>
int main(void)
{
    PERFLOOM_SCOPE("work");
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return 0;
}
"""

PAPI_USER = """#include <papi.h>
#include <stdio.h>
int main(void)
{
    int set = PAPI_NULL;
    long long count = 0;
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
        PAPI_add_named_event(set, "perf::TASK-CLOCK") || PAPI_start(set))
        return 1;
    for (long long end = PAPI_get_virt_usec() + 20000; PAPI_get_virt_usec() < end;)
        continue;
    return PAPI_stop(set, &count) || printf("%lld", count) < 0;
}
"""

PARENT = """cmake_minimum_required(VERSION 3.20)
project(parent VERSION 1 LANGUAGES C)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_UNITY_BUILD ON)
include(FetchContent)
FetchContent_Declare(perfloom GIT_REPOSITORY ${url} GIT_TAG main)
FetchContent_MakeAvailable(perfloom)
add_executable(marked marked.c)
target_link_libraries(marked PRIVATE perfloom::perfloom)
install(FILES marked.c DESTINATION share)
if(PERFLOOM_COMMAND AND NOT TARGET perfloom::command)
    message(FATAL_ERROR "no command")
endif()
"""


def run(*command, **options):
    """As ourselves, since the build and the sources may lie in a private folder."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise AssertionError(f"{command}\n{done.stdout}\n{done.stderr}")
    return done.stdout


class Prepared(support.Case):
    """Its tests share one folder, which prepare() fills."""

    tools = ()

    @classmethod
    def setUpClass(cls):
        for tool in cls.tools:
            if not shutil.which(tool):
                raise unittest.SkipTest(f"needs {tool}")
        cls.root = Path(tempfile.mkdtemp(prefix="perfloom-install-"))
        cls.addClassCleanup(shutil.rmtree, cls.root)
        cls.prepare()
        run("chmod", "-R", "a+rX", cls.root)


class MainJob:
    """For an installation at self.prefix."""

    def perfloom(self, *arguments, **options):
        return self.execute(self.prefix / "bin" / "perfloom", *arguments, **options)

    def compile(self, text, package, lib):
        (self.dir / "user.c").write_text(text)
        flags = self.execute("pkg-config", "--cflags", "--libs", package,
                             env={"PKG_CONFIG_PATH": str(lib / "pkgconfig")}).stdout.split()
        self.execute("cc", "-g", "user.c", *flags, f"-Wl,-rpath,{lib}")
        return "./a.out"

    def test_stat_follows_children(self):
        self.stat("sh", "-c", "seq 3 | cat")
        self.assertEqual(sorted(row["command"] for row in self.rows("process")), ["cat", "seq", "sh"])

    def test_record_finds_its_agent_and_the_regions(self):
        self.perfloom("record", "--sampler", "signal", "--",
                      self.compile(MARKED, "perfloom", self.prefix / support.LIBDIR))
        self.assertEqual([(row["name"], row["calls"]) for row in self.rows("region")], [("work", 1)])
        self.assertEqual(self.rows("function")[0]["function"], "main")

    def test_a_papi_program_counts(self):
        user = self.compile(PAPI_USER, "papi", self.prefix / support.LIBDIR / "perfloom" / "papi" / "lib")
        self.assertGreater(int(self.execute(user).stdout), 10 * support.MS)

    def test_exact_finds_its_tool(self):
        if not (support.BUILD / support.LIBDIR / "perfloom" / "valgrind").exists():
            self.skipTest("built without Valgrind")
        self.stat("true", flags=["--exact"])
        row, = (row for row in self.rows("event") if row["event"] == "instructions")
        self.assertEqual(row["quality"], "exact")
        self.assertGreater(row["total"], 10_000)

    def test_the_manual_and_completion_are_there(self):
        for pattern in ("man/man1/perfloom.1*", "man/man3/libperfloom.3*", "bash-completion/completions/perfloom"):
            self.assertEqual(len(list((self.prefix / "share").glob(pattern))), 1, pattern)
        self.assertRegex((self.prefix / "share/doc/perfloom/copyright").read_text(),
                         r"Files: src/exact/\*\n.*\nLicense: GPL-2.0-or-later")


class Moved(MainJob, Prepared):
    @classmethod
    def prepare(cls):
        run("cmake", "--install", support.BUILD, "--prefix", cls.root / "first")
        cls.prefix = (cls.root / "first").rename(cls.root / "moved")


class Debian(MainJob, Prepared):
    tools = ("cpack", "dpkg-shlibdeps", "file", "lintian")

    @classmethod
    def prepare(cls):
        run("cpack", "--config", support.BUILD / "CPackConfig.cmake", "-B", cls.root / "made", cwd=cls.root)
        cls.package, = (cls.root / "made").glob("*.deb")
        run("dpkg-deb", "--extract", cls.package, cls.root / "unpacked")
        shutil.rmtree(cls.root / "made" / "_CPack_Packages")
        cls.prefix = cls.root / "unpacked" / "usr"

    def test_it_depends_on_what_it_loads_and_on_no_other_papi(self):
        depends = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", self.package, "Depends"))
        self.assertLessEqual({"libc6", "libpfm4", "libsqlite3-0", "libjansson4", "libyaml-0-2"}, set(depends))
        self.assertEqual([name for name in depends if "papi" in name], [])

    def test_lintian_finds_no_error(self):
        run("lintian", "--fail-on", "error", self.package)


class Fetched(Prepared):
    tools = ("git", "ninja")

    @classmethod
    def prepare(cls):
        """A repository of the files as they are now, committed or not."""
        cls.repository = cls.root / "perfloom"
        for folder in ("cmake", "include", "man", "packaging", "src"):
            shutil.copytree(support.SOURCE / folder, cls.repository / folder)
        shutil.copy(support.SOURCE / "CMakeLists.txt", cls.repository)
        for command in (["init", "-b", "main"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@perfloom.invalid", *command, cwd=cls.repository)

    def configure(self, *options):
        (self.dir / "CMakeLists.txt").write_text(PARENT)
        (self.dir / "marked.c").write_text(MARKED)
        run("cmake", "-G", "Ninja", "-B", "out", f"-Durl={self.repository.as_uri()}", *options, cwd=self.dir)

    def test_the_library_needs_none_of_the_commands_dependencies(self):
        self.configure("-DPERFLOOM_COMMAND=OFF")
        self.assertNotRegex((self.dir / "out" / "CMakeCache.txt").read_text(), "PKG_CONFIG|IBERTY|PROTOC|VALGRIND")
        run("ninja", "-C", self.dir / "out", "marked")
        run("chmod", "-R", "a+rX", self.dir)
        self.stat("out/marked")
        self.assertEqual([(row["name"], row["calls"]) for row in self.rows("region")], [("work", 1)])

    def test_the_parent_keeps_its_flags_build_type_and_install(self):
        self.configure("-DCMAKE_C_FLAGS=")
        out = self.dir / "out"
        self.assertIn("\nCMAKE_BUILD_TYPE:STRING=\n", (out / "CMakeCache.txt").read_text())
        commands = run("ninja", "-C", out, "-t", "commands", "marked")
        own, = re.findall(r".* -o CMakeFiles/marked\.dir/.*", commands)
        self.assertEqual(re.findall(r" (-[DOWfgs]\S*)", own), ["-fvisibility=hidden"])
        self.assertNotIn("-Werror", commands)
        self.assertEqual([*out.glob("CPack*"), *out.glob("compile_commands.json")], [])
        run("cmake", "--install", out, "--prefix", self.dir / "prefix")
        self.assertEqual([path.name for path in (self.dir / "prefix").rglob("*")], ["share", "marked.c"])
