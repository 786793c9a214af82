"""Builds the extension, and a copy of libperfloom, with only a C compiler and Python's headers."""
from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
# A source distribution has the library's sources in a folder of its own.
ROOT = HERE / "library" if (HERE / "library").is_dir() else HERE.parent
MACHINES = {"x86_64", "aarch64"}
SONAME = "libperfloom.so.0"

# The folders, and the flags of the library, follow src/CMakeLists.txt and cmake/Settings.cmake.
FOLDERS = ("base", "events", "counters", "counters/sources", "channel", "regions", "python", "gpu")
COLLECTOR_SIDE = ("channel/reader*.c", "base/file_bytes.c", "base/progress.c", "base/scratch.c")
FLAGS = ["-std=gnu11", "-pthread", "-D_GNU_SOURCE=1", f"-I{ROOT / 'src'}", f"-I{ROOT / 'include'}"]
LIBRARY = Extension(
    "perfloom.libperfloom", [], libraries=["dl", "rt"],
    extra_compile_args=[*FLAGS, "-fvisibility=default", "-fno-semantic-interposition"],
    extra_link_args=["-pthread", f"-Wl,-soname,{SONAME},-z,nodelete,-z,now,-z,defs,-Bsymbolic-functions",
                     "-Xlinker", f"--version-script={ROOT / 'src' / 'libperfloom.map'}"])
NATIVE = Extension(
    "perfloom._native", sorted(f"extension/{path.name}" for path in HERE.glob("extension/*.c")), libraries=["dl"],
    extra_compile_args=[*FLAGS, "-fvisibility=hidden"], extra_link_args=["-pthread"])


def version() -> str:
    header = (ROOT / "include" / "perfloom.h").read_text()
    return ".".join(re.findall(r"^#define PERFLOOM_VERSION_\w+ (\d+)", header, re.M))


def has_libpfm(compiler: list[str]) -> bool:
    return subprocess.run([*compiler, "-E", "-xc", "-"], input=b"#include <perfmon/pfmlib_perf_event.h>\n",
                          capture_output=True).returncode == 0


def library_sources(compiler: list[str]) -> list[str]:
    left_out = [*COLLECTOR_SIDE, *(f"*_{machine}.c" for machine in MACHINES - {platform.machine()}),
                "events/without_libpfm.c" if has_libpfm(compiler) else "events/native.c"]
    return sorted(str(path) for folder in FOLDERS for path in (ROOT / "src" / folder).glob("*.c")
                  if not any(map(path.match, left_out)))


class BuildWithLibrary(build_ext):  # type: ignore[misc]
    def get_ext_filename(self, name: str) -> Any:
        *package, last = name.split(".")
        return os.path.join(*package, SONAME) if last == "libperfloom" else super().get_ext_filename(name)

    def build_extension(self, extension: Extension) -> None:
        # CFLAGS replaces Python's own flags, and would otherwise turn optimisation off unasked.
        if not any(flag.startswith("-O") for flag in self.compiler.compiler_so):
            extension.extra_compile_args.append("-O2")
        if extension is LIBRARY:
            extension.sources = library_sources(self.compiler.compiler_so)
        super().build_extension(extension)
        LIBRARY.sources = []  # setuptools refuses paths outside the project in its lists of files.


class SourcesWithLibrary(sdist):  # type: ignore[misc]
    def make_release_tree(self, base: str, files: list[str]) -> None:
        super().make_release_tree(base, files)
        for folder in ("include", *(f"src/{name}" for name in FOLDERS)):
            shutil.copytree(ROOT / folder, Path(base, "library", folder), dirs_exist_ok=True)
        shutil.copy(ROOT / "src" / "libperfloom.map", Path(base, "library", "src"))


if sys.platform != "linux" or platform.machine() not in MACHINES:
    sys.exit("perfloom runs only on Linux, on x86-64 and arm64.")

# A build outside the checkout works where that is read-only, and never meets objects of older sources.
with tempfile.TemporaryDirectory() as scratch:
    setup(version=version(), ext_modules=[LIBRARY, NATIVE],
          cmdclass={"build_ext": BuildWithLibrary, "sdist": SourcesWithLibrary},
          options={} if "sdist" in sys.argv else {"build": {"build_base": scratch}, "egg_info": {"egg_base": scratch}})
