"""Runs scripts that use the Python package, on a Python from conda-forge."""
import functools
import json
import shutil
import subprocess
import textwrap

import support
from support import SOURCE, STAGE

# Each script starts with this. `burn` gives the truth that CPU times are compared with.
PRELUDE = """
import collections, contextlib, ctypes, json, os, sys, threading, time
import perfloom
from perfloom import region

core = ctypes.CDLL("libperfloom.so.0")
core.perfloom_regions_empty.restype = ctypes.c_bool
burnt = collections.Counter()

def burn(ms, name=""):
    start = time.thread_time_ns()
    while time.thread_time_ns() < start + ms * 1e6:
        pass
    burnt[name] += time.thread_time_ns() - start

@contextlib.contextmanager
def raises(kind, text=""):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind}")
"""
EPILOGUE = """
if __name__ == "__main__":
    assert core.perfloom_regions_empty()
    print(json.dumps(burnt))
"""


@functools.cache
def package_for(peer):
    """A folder for PYTHONPATH, laid out as a wheel is. It takes the build's library, to spare compiling that again."""
    package = STAGE / f"site-{peer}" / "perfloom"
    headers = next(support.peer(peer).glob("include/python3*/Python.h")).parent
    shutil.copytree(SOURCE / "python" / "perfloom", package, ignore=shutil.ignore_patterns("*.so*", "__pycache__"))
    shutil.copy(STAGE / support.LIBDIR / "libperfloom.so.0", package)
    subprocess.run(["cc", "-std=gnu11", "-O1", "-Wall", "-Werror", "-shared", "-fPIC", "-fvisibility=hidden",
                    "-D_GNU_SOURCE", f"-I{SOURCE}/src", f"-I{SOURCE}/include", "-isystem", headers,
                    "-o", package / "_native.so", *SOURCE.glob("python/extension/*.c")], check=True)
    subprocess.run(["chmod", "-R", "a+rX", package.parent], check=True)
    return package.parent


class PythonCase(support.Case):
    peer = "python3.12"
    prelude = ""

    def setUp(self):
        super().setUp()
        self.python = support.peer(self.peer) / "bin" / "python3"
        self.settings = {**self.settings, "PYTHONPATH": str(package_for(self.peer)), "PYTHONDONTWRITEBYTECODE": "1"}

    def command(self, script):
        (self.dir / "script.py").write_text(PRELUDE + self.prelude + textwrap.dedent(script) + EPILOGUE)
        return [self.python, "script.py"]

    def profile(self, script, *flags, verb="stat", may_stay_open=()):
        """Runs a script that has to end in silence and balance. Keeps its regions, and the CPU time it has burnt."""
        done = self.perfloom(verb, "-q", "-o", "perfloom.db", *flags, "--", *self.command(script))
        self.assertEqual(done.stderr, "")
        self.burnt = json.loads(done.stdout)
        report = self.report("region")
        self.regions = {row["path"]: row for row in report["rows"]}
        self.assertEqual([loss for loss in report["lost"] if loss["topic"].startswith("region")], [])
        self.assertEqual([path for path, row in self.regions.items() if row["open"] and path not in may_stay_open], [])

    def calls(self):
        return {path: row["calls"] for path, row in self.regions.items()}

    def assertBurnt(self, path, name):
        """Scripts burn 60 ms or more where a wrong region could get it, so the slack hides no mistake."""
        truth = self.burnt[name]
        self.assertBetween(self.regions[path]["task-clock"], truth - 10 * support.MS, truth + 25 * support.MS, path)
