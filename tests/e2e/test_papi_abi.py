"""Our papi.h and libraries can stand in for PAPI's. What is compared comes from the peers' own files."""
import re
import subprocess

import support
from papi_peers import CONDA, DEBIAN, ROOT

REMOVED_IN_6 = {"num_counters", "start_counters", "read_counters", "accum_counters", "stop_counters", "flips", "flops"}

USER = """#include <papi.h>
#include <stdio.h>
int main(void)
{
    int set = PAPI_NULL;
    long long ns = 0, start;
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
        PAPI_add_named_event(set, "perf::TASK-CLOCK") || PAPI_start(set))
        return 1;
    for (start = PAPI_get_virt_usec(); PAPI_get_virt_usec() < start + 20000;)
        continue;
    if (PAPI_stop(set, &ns) || ns < 10000000)
        return 2;
    printf("%x", PAPI_get_opt(PAPI_LIB_VERSION, NULL));
    return 0;
}
"""

LAST_PRESET = """#include <papi.h>
#include <stdio.h>
int main(void)
{
    char name[PAPI_MAX_STR_LEN];
    int code = PAPI_PRESET_MASK;
    PAPI_library_init(PAPI_VER_CURRENT);
    while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK)
        continue;
    if (code + 1 != PAPI_END || PAPI_event_code_to_name(code, name))
        return 1;
    printf("%s %#x", name, code);
    return 0;
}
"""

FIND_PAPI = """cmake_minimum_required(VERSION 3.16)
project(user C)
list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR})
find_package(PAPI 7.3.0.0 EXACT REQUIRED)
add_executable(user user.c)
target_include_directories(user PRIVATE ${PAPI_INCLUDE_DIR})
target_link_libraries(user ${PAPI_LIBRARY})
""", r"""find_path(PAPI_INCLUDE_DIR papi.h)
find_library(PAPI_LIBRARY papi)
file(STRINGS ${PAPI_INCLUDE_DIR}/papi.h line REGEX "^#define[ \t]+PAPI_VERSION[ \t]")
string(REGEX REPLACE ".*PAPI_VERSION_NUMBER\\(([0-9]+),([0-9]+),([0-9]+),([0-9]+)\\)" "\\1.\\2.\\3.\\4" found "${line}")
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(PAPI REQUIRED_VARS PAPI_LIBRARY VERSION_VAR found)
"""

PROBE = """#include <papi.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#define SHOW(x) printf("%s = %lld\\n", #x, (long long)(x));
#define BITS(type, member) { \\
    type t; memset(&t, 0, sizeof(t)); t.member--; \\
    for (size_t i = 0; i < sizeof(t); i++) \\
        if (((char *)&t)[i]) printf(#type "." #member " @ %zu = %d\\n", i, ((char *)&t)[i]); }
#define KIND(x) _Generic(x, int: 1, unsigned: 2, long: 3, unsigned long: 4, long long: 5, float: 6, char *: 7, \\
    default: 0)
int main(void) {
"""


def constants(text):
    macros = re.findall(r"^#define (PAPIF?_\w+|USER_EVENT\w+) \S", text, re.M)
    bodies = re.findall(r"\benum\s*{(.*?)}", text, re.S)
    calls = re.findall(r"^#define ((?:PAPI_MH|PAPI_VERSION|IS)_\w+)\(\w+\)", text, re.M)
    return (macros + [name for body in bodies for name in re.findall(r"(?:^|,)\s*(PAPI_\w+)", body)] +
            [f"{name}((int){code})" for name in calls for code in ("0x40123456", "0x80654321", "0xc00fedcb")])


def layouts(text):
    for kind, tag, body, name in re.findall(r"typedef (struct|union)\s*(\w*)\s*{([^{}]*)}\s*(PAPI_\w+);", text):
        yield f"SHOW(sizeof({name})) SHOW(_Alignof({name}))"
        if tag:
            yield f"SHOW(sizeof({kind} {tag}))"
        for member, width in re.findall(r"(\w+)\s*(?:\[\w+\]\s*)*(:\s*\d+)?;", body):
            value = f"(({name} *)0)->{member}"
            yield (f"BITS({name}, {member})" if width else
                   f"SHOW(offsetof({name}, {member})) SHOW(sizeof({value})) SHOW(KIND({value}))")


class Peers(support.Case):
    def setUp(self):
        super().setUp()
        self.privileged = True  # stay ourselves, since the peers may lie in a private folder

    def preprocess(self, peer):
        return self.execute("cc", "-E", "-dD", "-P", peer.include / "papi.h").stdout

    def compare_headers(self, peer):
        text = self.preprocess(peer.require())
        lines = [f"SHOW({name})" for name in constants(text)] + list(layouts(text))
        self.assertGreater(len(lines), 700)
        (self.dir / "probe.c").write_text(PROBE + "\n".join(lines) + "}\n")

        def probe(*flags):
            self.execute("cc", *flags, "probe.c")
            return self.execute("./a.out").stdout.splitlines()

        self.assertEqual(probe(f"-I{ROOT}/include", f"-DPERFLOOM_PAPI_ABI={peer.abi}"), probe(f"-I{peer.include}"))

    def compare_prototypes(self, peer):
        """A second declaration with another type is an error."""
        text = re.sub(r"^#.*", "", self.preprocess(peer.require()), flags=re.M)
        prototypes = re.findall(r"^[ \w*]+\bPAPI_\w+\([^;]*\);", text, re.M)
        self.assertEqual(len(prototypes), 89)
        (self.dir / "again.c").write_text("#include <papi.h>\n" + "\n".join(prototypes))
        self.execute("cc", "-fsyntax-only", f"-I{ROOT}/include", f"-DPERFLOOM_PAPI_ABI={peer.abi}", "again.c")

    def exports(self, library):
        return set(self.execute("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split())

    def compare_exports(self, peer):
        theirs = {name for name in self.exports(peer.require().lib / peer.soname) if re.match("PAPI|papif", name)}
        self.assertGreaterEqual(len(theirs), 89)
        ours = self.exports(ROOT / "lib" / peer.soname)
        self.assertEqual(theirs - ours, set())
        self.assertEqual({name for name in ours - theirs if not re.fullmatch(r"(papif|PAPIF)_\w+", name)},
                         {f"PAPI_{name}" for name in REMOVED_IN_6})

    def run_their_binary(self, peer):
        (self.dir / "user.c").write_text(USER)
        self.execute("cc", f"-I{peer.require().include}", "user.c", peer.lib / peer.soname)
        environment = {"LD_LIBRARY_PATH": str(ROOT / "lib")}
        self.assertIn(str(ROOT / "lib" / peer.soname), self.execute("ldd", "a.out", env=environment).stdout)
        self.assertEqual(self.execute("./a.out", env=environment).stdout, f"70{peer.abi % 10}0000")

    def test_debian_constants_and_layouts(self):
        self.compare_headers(DEBIAN)

    def test_conda_constants_and_layouts(self):
        self.compare_headers(CONDA)

    def test_debian_prototypes(self):
        self.compare_prototypes(DEBIAN)

    def test_conda_prototypes(self):
        self.compare_prototypes(CONDA)

    def test_debian_exports(self):
        self.compare_exports(DEBIAN)

    def test_conda_exports(self):
        self.compare_exports(CONDA)

    def test_debian_binary(self):
        self.run_their_binary(DEBIAN)

    def test_conda_binary(self):
        self.run_their_binary(CONDA)


class Moved(support.Case):
    def setUp(self):
        super().setUp()
        subprocess.run(["cmake", "--install", support.BUILD, "--prefix", self.dir / "first"], check=True,
                       stdout=subprocess.DEVNULL)
        self.root = (self.dir / "first").rename(self.dir / "moved") / support.LIBDIR / "perfloom" / "papi"
        self.loader = {"LD_LIBRARY_PATH": str(self.root / "lib")}
        (self.dir / "user.c").write_text(USER)

    def flags(self, *options):
        return self.execute("pkg-config", *options, "--cflags", "--libs", "papi",
                            env={"PKG_CONFIG_PATH": str(self.root / "lib" / "pkgconfig")}).stdout.split()

    def test_pkg_config_serves_old_c_and_cxx(self):
        for compiler in (["cc", "-std=c89"], ["cc", "-std=c11"], ["c++", "-std=c++98", "-xc++"], ["c++", "-xc++"]):
            self.execute(*compiler, "-Wall", "-Wextra", "-pedantic", "-Wno-long-long", "-Werror", "user.c",
                         *self.flags())
            self.assertEqual(self.execute("./a.out", env=self.loader).stdout, "7030000")

    def test_each_soname_serves_its_abi(self):
        for minor in range(4):
            self.execute("cc", f"-DPERFLOOM_PAPI_ABI=7{minor}", f"-I{self.root}/include", "user.c",
                         self.root / "lib" / f"libpapi.so.7.{minor}")
            self.assertRegex(self.execute("objdump", "-p", "a.out").stdout, rf"NEEDED +libpapi\.so\.7\.{minor}\n")
            self.assertEqual(self.execute("./a.out", env=self.loader).stdout, f"70{minor}0000")

    def test_only_7_3_has_the_presets_for_half_precision(self):
        (self.dir / "last.c").write_text(LAST_PRESET)
        for minor, last in ((2, "PAPI_REF_CYC 0x8000006b"), (3, "PAPI_VEC_HP 0x8000006d")):
            self.execute("cc", f"-DPERFLOOM_PAPI_ABI=7{minor}", f"-I{self.root}/include", "last.c",
                         self.root / "lib" / f"libpapi.so.7.{minor}")
            self.assertEqual(self.execute("./a.out", env=self.loader).stdout, last)

    def test_the_archive_stands_alone(self):
        flags = [flag.replace("-lpapi", "-l:libpapi.a") for flag in self.flags("--static")]
        self.execute("cc", "user.c", *flags)
        self.assertNotRegex(self.execute("objdump", "-p", "a.out").stdout, "NEEDED.*(papi|perfloom)")
        self.assertEqual(self.execute("./a.out").stdout, "7030000")

    def test_the_archive_keeps_its_internals_to_itself(self):
        names = self.execute("nm", "-g", "--defined-only", "--format=just-symbols", self.root / "lib" / "libpapi.a")
        self.assertEqual([name for name in names.stdout.split() if not re.match("PAPI|papif_|perfloom_", name)], [])

    def test_a_find_module_reads_the_version(self):
        for name, text in zip(("CMakeLists.txt", "FindPAPI.cmake"), FIND_PAPI):
            (self.dir / name).write_text(text)
        self.assertIn(str(self.root), self.execute("cmake", "-B", "out", f"-DPAPI_ROOT={self.root}").stdout)
        self.execute("cmake", "--build", "out")
        self.assertEqual(self.execute("out/user").stdout, "7030000")

    def test_utilities_and_fortran_headers_are_installed(self):
        self.assertEqual(self.execute(self.root / "bin" / "papi_version").stdout, "PAPI Version: 7.3.0.0\n")
        for name in ("fpapi.h", "f77papi.h", "f90papi.h"):
            self.assertIn("PAPI_TOT_CYC", (self.root / "include" / name).read_text())
