"""An installation works from wherever it has been moved."""
import os
import re
import subprocess

import support

USER = """#include <perfloom.h>
int main(void) { struct perfloom_set *set; return perfloom_set_open(&set, "task-clock", 0); }
"""


class Moved(support.Case):
    def setUp(self):
        super().setUp()
        subprocess.run(["cmake", "--install", support.BUILD, "--prefix", self.dir / "first"], check=True,
                       stdout=subprocess.DEVNULL)
        self.prefix = (self.dir / "first").rename(self.dir / "moved")
        self.lib = self.prefix / support.LIBDIR
        (self.dir / "user.c").write_text(USER)

    def test_pkg_config_serves_c_and_cxx(self):
        flags = self.execute("pkg-config", "--cflags", "--libs", "perfloom",
                             env={"PKG_CONFIG_PATH": str(self.lib / "pkgconfig")}).stdout.split()
        for compiler in (["cc", "-std=c11"], ["c++", "-std=c++17", "-xc++"]):
            self.execute(*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", "user.c", *flags)
            self.execute("./a.out", env={"LD_LIBRARY_PATH": str(self.lib)})

    def test_find_package(self):
        (self.dir / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.16)\nproject(user C)\nfind_package(perfloom 0.1 REQUIRED)\n"
            "add_executable(user user.c)\ntarget_link_libraries(user perfloom::perfloom)\n")
        self.execute("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.execute("cmake", "--build", "out")
        self.execute("out/user")

    def test_the_agent_is_found_in_a_folder_with_a_space(self):
        prefix = self.prefix.rename(self.dir / "with space")
        self.execute(support.program("deny_perf"), 1, prefix / "bin" / "perfloom", "stat", "-o", "perfloom.db",
                     support.program("swarm"), 5, 0)
        self.assertEqual([row["quality"] for row in self.rows("thread")], ["measured"] * 6)

    def test_the_library_needs_only_libc_and_exports_only_its_header(self):
        library = os.path.realpath(self.lib / "libperfloom.so")
        needed = re.findall(r"NEEDED +(\S+)", self.execute("objdump", "-p", library).stdout)
        # Before glibc 2.34, parts of it are libraries of their own.
        self.assertEqual([name for name in needed if not re.match(r"ld-|lib(dl|pthread|rt)\.", name)], ["libc.so.6"])
        public = re.findall(r"(\w+)@@PERFLOOM_\d", self.execute("nm", "-D", library).stdout)
        declared = re.findall(r"^(?!static|typedef)\w[\w *]*\b(perfloom_\w+)\(",
                              (self.prefix / "include" / "perfloom.h").read_text(), re.M)
        self.assertEqual(sorted(public), sorted(declared))
