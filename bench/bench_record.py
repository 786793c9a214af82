"""`perfloom record` beside `perf record --call-graph dwarf`, both at 1 kHz."""
import contextlib
import os
import random
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, PERFLOOM, Command, cost, figures, median_seconds, medians, peak_megabytes, show

PERF: Command = ["perf", "record", "-q", "-e", "task-clock", "-F", "1000", "--call-graph", "dwarf",
                 "-o", "perf.data", "--"]
PERF_REPORT: Command = ["perf", "report", "-i", "perf.data", "--stdio", "--no-inline"]
OURS: Command = [PERFLOOM, "record", "-q", "-F", "1000", "--"]
PYTHON = "import json\nfor i in range(60): json.loads(json.dumps([{'k': str(n)} for n in range(20000)], indent=1))"
CXX = "#include <regex>\nbool f(const char *s) { return std::regex_match(s, std::regex(s)); }"
OUTERMOST = ("_start", "clone", "thread_start", "_dl_start")


@contextlib.contextmanager
def workloads() -> Iterator[dict[str, Command]]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        dice = random.Random(1)
        Path("text").write_text(" ".join(str(dice.randrange(9999)) for _ in range(700_000)))
        Path("unit.cpp").write_text(CXX)
        yield {"python3": ["/usr/bin/python3", "-c", PYTHON], "xz": ["xz", "-kf", "text"],
               "c++": ["c++", "-c", "unit.cpp"]}


def own_cpu_seconds(prefix: Command, command: Command) -> float:
    """The profiler's CPU time, without the program's."""
    shell = 'TIMEFORMAT="%U %S"; { time "$@" >/dev/null; } 2>used'
    whole = cost([*prefix, "bash", "-c", shell, "bash", *command]).cpu_seconds
    return whole - sum(map(float, Path("used").read_text().split()[-2:]))


def perfs_whole_share() -> float:
    """perf does not say, so a stack counts as whole if it gets to an entry point or to libc's caller of main."""
    text = subprocess.run(["perf", "script", "-F", "ip,sym", "--no-inline", "--max-stack", "1000"], text=True,
                          capture_output=True).stdout
    stacks = [stack for stack in text.split("\n\n") if stack.strip()]
    marks = (*OUTERMOST, "__libc_start_main")
    return statistics.mean(any(mark in line for line in stack.splitlines()[-3:] for mark in marks) for stack in stacks)


def sampling_counts() -> tuple[int, int]:
    with contextlib.closing(sqlite3.connect("perfloom.db")) as db:
        count, cut = db.execute("SELECT count, cut FROM sampling").fetchone()
    return count, cut


def record() -> None:
    with workloads() as commands:
        for name, command in commands.items():
            rounds = [(own_cpu_seconds(PERF, command) + cost(PERF_REPORT).cpu_seconds,
                       own_cpu_seconds(OURS, command) + cost([PERFLOOM, "report", "--by", "function"]).cpu_seconds)
                      for _ in range(5)]
            theirs, ours = medians(rounds)
            (count, cut), perfs = sampling_counts(), 100 * perfs_whole_share()
            sizes = os.path.getsize("perf.data"), os.path.getsize("perfloom.db")
            show(f"record {name}: whole stacks, %", f"perf {perfs:.1f}", 100 * (1 - cut / count),
                 at_least=max(99, round(perfs, 1)))
            show("  file: times smaller", f"{sizes[1] >> 10} KB, {sizes[0] >> 10} KB", sizes[0] / sizes[1], at_least=20)
            show("  record and report: own CPU over perf's", f"{ours:.2f} s, {theirs:.2f} s", ours / theirs, at_most=1)
        ours, theirs = median_seconds([[*OURS, "true"], [*PERF, "true"]], 5)
        show("record true: times faster", f"{ours * 1e3:.0f} ms, {theirs * 1e3:.0f} ms", theirs / ours, at_least=20)


def stolen() -> None:
    """The time that a spinning thread loses is far less noisy than the elapsed time of a real program."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        rounds = [[figures([*prefix, BUILD / "bench" / "stolen"])["stolen"] for prefix in ([], PERF, OURS)]
                  for _ in range(11)]
    alone, theirs, ours = medians(rounds)
    show("time stolen from a spinning thread, over perf's", f"{ours:.2f}%, {theirs:.2f}%, {alone:.2f}% alone",
         ours / theirs, at_most=1)


def writer_cpu_seconds(pid: int) -> float:
    tasks = [task for task in Path(f"/proc/{pid}/task").iterdir() if (task / "comm").read_text() == "perfloom-write\n"]
    return int((tasks[0] / "schedstat").read_text().split()[0]) / 1e9


def checkpoints() -> None:
    """One thread of the collector makes them. Its first seconds go to reading symbols, which any profile needs."""
    script = f"while True: exec({PYTHON!r})"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), \
            subprocess.Popen([*OURS, "timeout", "72", "/usr/bin/python3", "-c", script]) as job:
        time.sleep(10)
        before = writer_cpu_seconds(job.pid)
        time.sleep(60)
        used = writer_cpu_seconds(job.pid) - before
    show("checkpoints in a minute of python3: CPU, % of it", f"{used:.2f} s", 100 * used / 60, at_most=0.5)


def day() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        used = figures([BUILD / "bench" / "day", "perfloom.db"])
        show("a day of 128 threads: megabytes in the collector", "", used["peak_megabytes"], at_most=200)
        show("  megabytes on disk", "", os.path.getsize("perfloom.db") / 2**20, at_most=200)
        show("  checkpoints: CPU, % of the run", f"{used['checkpoint_seconds']:.0f} s",
             100 * used["checkpoint_seconds"] / 86400, at_most=0.5)
        windows: list[Command] = [[PERFLOOM, "report", "--from", f"{hour}h", "--to", f"{hour}h10m"]
                                  for hour in (0, 11, 23)]
        show("  seconds to report ten minutes, at worst", "", max(median_seconds(windows, 3)), at_most=1)


def million_samples() -> None:
    """Page faults are an event that can be sampled a million times in seconds."""
    script = ("import json, mmap\nfor i in range(1000):\n m = mmap.mmap(-1, 4096000)\n"
              " json.dumps([[{'a': [n]}] for n in range(1000)], indent=1, default=str)\n"
              " def f(d): return sorted([d], key=lambda d: f(d - 1)) if d else"
              " [m.__setitem__(n << 12, 1) for n in range(1000)]\n"
              " f(i % 5)")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        memory = peak_megabytes([PERFLOOM, "record", "-e", "page-faults", "-c", "1", "/usr/bin/python3", "-c", script])
        detail = f"{sampling_counts()[0]} samples"
        show("a million samples: megabytes in the collector", detail, memory, at_most=200)
        show("  seconds to report", "", median_seconds([[PERFLOOM, "report", "--by", "function"]], 3)[0], at_most=1)
        seconds = median_seconds([[PERFLOOM, "export", "-o", "trace.json"]], 3)[0]
        show("  seconds to export a trace", f"{os.path.getsize('trace.json') / 2**20:.0f} MB", seconds, at_most=2)


BENCHMARKS = [record, stolen, checkpoints, day, million_samples]
