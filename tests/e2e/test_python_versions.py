"""The tests of test_python.py on each version from conda-forge, and what depends on the build."""
import shutil
import subprocess

import support
import test_python
from support import program
from test_python import FOLDER, PythonCase

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"]


class Build:
    """What each version has to be checked for."""

    def compile(self, *arguments):
        done = subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", self.dir / "built", *arguments],
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.dir / "built"

    def test_the_offsets_are_those_of_its_headers(self):
        headers = self.prefix / "include" / f"python{self.version}"
        checker = self.compile(FOLDER / "layout.c", support.SOURCE / "src/python/layout.c", f"-I{support.SOURCE}/src",
                               *(f"-I{headers / part}" for part in ("", "internal", "internal/mimalloc")))
        self.assertGreater(int(self.execute(checker).stdout.split()[0]), 20)

    def test_lines_and_names_are_those_of_its_own_tables(self):
        shutil.copy(FOLDER / "tables.py", self.dir)
        compared = self.execute(self.python, "tables.py", program("python_tables.so"))
        nr_lines, nr_names = map(int, compared.stdout.split())
        self.assertGreater(nr_lines, 20000)
        self.assertTrue(nr_names > 500 or self.version not in ("3.9", "3.10"))

    def test_embedded_from_its_shared_library(self):
        library = self.prefix / "lib" / f"libpython{self.version}.so"
        host = self.compile(FOLDER / "host.c", "-pthread", library, f"-Wl,-rpath,{library.parent}")
        self.assertSplit(self.record(host, "./scenes.py", env={"PYTHONHOME": str(self.prefix)}))
        names = max(self.folded(), key=lambda stack: stack[1])[0]
        self.assertEqual(names[:2], ["host_runs_script", "<module>"])


for number in VERSIONS:
    suffix = number.replace(".", "_")
    globals()[f"Version{suffix}"] = type(f"Version{suffix}", (Build, test_python.Default), {"version": number})
    globals()[f"Outside{suffix}"] = type(f"Outside{suffix}", (test_python.Kernel,), {"version": number})


class FreedUnderARead(PythonCase):
    flags = ("--sampler", "kernel", "-F", 5000)
    needs_perf = True
    version = "3.10"

    def test_no_frame_gets_what_has_taken_its_memory(self):
        self.play("reuse_fast")
        self.assertOwnNames()
        self.assertEqual([name for name, row in self.functions().items() if (row["file"] or "").startswith("file_")
                          and not name.startswith(("made_", "<module>"))], [])


class OtherBuilds(PythonCase):
    compile = Build.compile

    def test_an_unknown_version_gets_native_frames_and_a_line(self):
        python = support.peer("python3.8") / "bin" / "python3"
        self.record(python, "-c", "for i in range(10000000): pass")
        self.assertEqual(self.notes().count("perfloom knows CPython 3.9 to 3.14"), 1)
        self.assertIn("_PyEval_EvalFrameDefault", self.functions())
        self.assertNotIn("<module>", self.functions())

    def test_a_venv_and_a_stripped_copy(self):
        prefix = support.peer("python3.9")
        self.execute(prefix / "bin" / "python3", "-m", "venv", "--copies", "--without-pip", "venv")
        self.execute("strip", "venv/bin/python")
        self.assertSplit(self.record("venv/bin/python", "scenes.py", "split", env={"LD_LIBRARY_PATH": f"{prefix}/lib"}))

    def test_loaded_at_run_time(self):
        prefix = support.peer("python3.12")
        host = self.compile(FOLDER / "host.c", "-pthread", f'-DLIBRARY="{prefix}/lib/libpython3.12.so"')
        self.assertSplit(self.record(host, "./scenes.py", env={"PYTHONHOME": str(prefix)}))
