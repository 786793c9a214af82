"""Runs the built command as a user would, with and without privilege and perf_event."""
import atexit
import csv
import errno
import io
import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERFLOOM_BUILD", SOURCE / "build"))
LIBDIR = os.environ.get("PERFLOOM_LIBDIR", "lib")
PEERS = Path(os.environ.get("PERFLOOM_PEERS") or "/nonexistent")
MS = 1_000_000
NOBODY = 65534
PATIENCE = 120  # seconds, after which something counts as hung


def _stage():
    """A copy of the build that any user can reach. It also shows that the tree can be moved."""
    root = Path(tempfile.mkdtemp(prefix="perfloom-stage-"))
    atexit.register(shutil.rmtree, root)
    for part in ("bin", LIBDIR, "programs"):
        shutil.copytree(BUILD / part, root / part, symlinks=True)
    subprocess.run(["chmod", "-R", "a+rX", root], check=True)
    return root


STAGE = _stage()
PERFLOOM = str(STAGE / "bin" / "perfloom")


def program(name):
    return str(STAGE / "programs" / name)


def preloading(library):
    """The settings that load a library into the command, also before a sanitizer's runtime."""
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def peer(name):
    """The folder of a peer from conda-forge, where any user can reach it. Skips the test without it."""
    if not (PEERS / name / ".whole").exists():
        raise unittest.SkipTest(f"needs conda-forge's {name}, which ./dev test-all gets")
    if not (STAGE / name).exists():
        shutil.copytree(PEERS / name, STAGE / name, symlinks=True, copy_function=_link_or_copy)
    return STAGE / name


def _sources():
    listed = subprocess.run([PERFLOOM, "list", "--format", "csv"], capture_output=True, text=True, check=True)
    return {row["source"] for row in csv.DictReader(io.StringIO(listed.stdout))}


HAVE_PERF = "software" in _sources()
HAVE_PMU = "hardware" in _sources()


def machine_ns(*columns):
    """The sum of some columns of the first line of /proc/stat, which is about all CPUs."""
    fields = Path("/proc/stat").read_text().split()
    return sum(int(fields[column]) for column in columns) * 1_000_000_000 // os.sysconf("SC_CLK_TCK")


def stolen_ns():
    """Time that a hypervisor took, which perf_event counts and a thread's own clock does not."""
    return machine_ns(8)


def interrupts_ns():
    """Time in hard and soft interrupts, which most kernels charge to the thread that they interrupt."""
    return machine_ns(6, 7)


def wait_until(condition, pause=0.01):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never came true")
        time.sleep(pause)


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


class Case(unittest.TestCase):
    """Each test has a folder of its own. Subclasses choose the conditions."""

    privileged = False
    denial = None  # the errno with which perf_event_open fails
    needs_perf = False
    needs_exact = False
    settings = {}
    maxDiff = None

    def setUp(self):
        if self.privileged and os.geteuid() != 0:
            self.skipTest("needs root")
        if self.needs_exact and not os.path.exists(program("known_counts")):
            self.skipTest("there is no Valgrind tool here")
        self.dir = Path(tempfile.mkdtemp(prefix="perfloom-test-"))
        self.addCleanup(shutil.rmtree, self.dir)
        self.dir.chmod(0o777)
        if self.needs_perf and "software" not in self.perfloom("list").stdout:
            self.skipTest("perf_event is denied to this user")

    def start(self, *command, env=None, **options):
        prefix = [program("deny_perf"), str(self.denial)] if self.denial else []
        if not self.privileged and os.geteuid() == 0:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        for stream in ("stdin", "stdout", "stderr"):
            options.setdefault(stream, subprocess.PIPE)
        environment = {**os.environ, "HOME": str(self.dir), "PATH": "/usr/bin:/bin:/usr/sbin",
                       **self.settings, **(env or {})}
        process = subprocess.Popen([*prefix, *(c if isinstance(c, bytes) else str(c) for c in command)],
                                   cwd=self.dir, env=environment, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0, input=None):
        """Output keeps its line ends. `status` may be None for any."""
        streams = process.communicate(input, timeout=PATIENCE)
        out, err = ((stream or b"").decode(errors="surrogateescape") for stream in streams)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args}\n{out[-2000:]}\n{err[-4000:]}")
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def execute(self, *command, status=0, input=None, **options):
        return self.finish(self.start(*command, **options), status, input)

    def perfloom(self, *arguments, **options):
        return self.execute(PERFLOOM, *arguments, **options)

    def skip_if_sanitized(self, reason):
        if "libasan" in self.execute("ldd", PERFLOOM).stdout:
            self.skipTest(reason)

    def stat(self, *command, flags=(), **options):
        return self.perfloom("stat", "-o", "perfloom.db", *flags, "--", *command, **options)

    def report(self, view, *flags):
        return json.loads(self.perfloom("report", "--by", view, "--format", "json", *flags).stdout)

    def rows(self, view, *flags):
        return self.report(view, *flags)["rows"]

    def lost_text(self):
        return " ".join(loss["text"] for loss in self.report("event")["lost"])

    def totals(self):
        return {row["event"]: row["total"] for row in self.rows("event")}

    def assertBetween(self, value, low, high, context=""):
        self.assertTrue(value is not None and low <= value <= high, f"{value} is not in {low}..{high} {context}")

    def assertAddsUp(self, weight, counted, delta, stolen):
        """Samples follow perf_event's clock, which has the stolen time that a count by the threads' clocks lacks."""
        self.assertBetween(weight, counted - delta, counted + delta + stolen)

    def assertRefused(self, arguments, status, *phrases, **options):
        message = self.perfloom(*arguments, status=status, **options).stderr
        for phrase in phrases:
            self.assertIn(phrase, message)


class WithPerf(Case):
    needs_perf = True


class AsRoot(WithPerf):
    privileged = True


class Traced(WithPerf):
    """With no agent in the program, as if it were static."""

    settings = {"PERFLOOM_NO_AGENT": "1"}


class WithoutPerf(Case):
    denial = errno.EPERM
