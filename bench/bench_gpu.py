"""GPU kernels and copies, on PoCL."""
import json
import os
import statistics
import tempfile
from pathlib import Path

from harness import BUILD, PERFLOOM, Command, cost, figures, median_seconds, output, peak_megabytes, show


def opencl_commands() -> None:
    """On one CPU, all work of the program's threads is in the time, and their races for a lock are not."""
    program: Command = ["env", "POCL_MAX_PTHREAD_COUNT=1", "taskset", "-c", str(min(os.sched_getaffinity(0))),
                        BUILD / "bench" / "opencl"]
    with tempfile.TemporaryDirectory() as folder:
        ways: dict[str, Command] = {
            "alone": program,
            "profiling": [*program, "profiling"],
            "stat": [PERFLOOM, "stat", "-q", *program],
            "record": [PERFLOOM, "record", "-q", "-o", Path(folder) / "commands.db", *program]}
        rounds = [{way: figures(command) for way, command in ways.items()} for _ in range(9)]
    for work in "launch", "copy":
        us = {way: statistics.median(times[way][work] for times in rounds) / 1000 for way in ways}
        for way, target in ("stat", 1), ("record", 3):
            show(f"a batched OpenCL {work}, {way}: microseconds added",
                 f"{us[way]:.2f} us, {us['alone']:.2f} us alone, {us['profiling']:.2f} us with a profiling queue",
                 us[way] - us["alone"], at_most=target)


def dispatch_report() -> None:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "launches.db"
        cost([PERFLOOM, "stat", "-o", profile, BUILD / "programs" / "opencl_launches", "1", "2", "250000"])
        formats = ["table", "csv", "json"]
        reports: list[Command] = [[PERFLOOM, "report", profile, "--by", "dispatch", "--format", name]
                                  for name in formats]
        for name, seconds in zip(formats, median_seconds(reports, 5)):
            show(f"half a million launches by dispatch, {name}: seconds", "", seconds, at_most=1)


def million_launches() -> None:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "launches.db"
        memory = peak_megabytes([PERFLOOM, "stat", "-o", profile, BUILD / "programs" / "opencl_launches", "1", "2",
                                 "500000"])
        rows = json.loads(output([PERFLOOM, "report", profile, "--by", "kernel", "--format", "json"]))["rows"]
    timed = sum(row["calls"] - row["failed"] - row["untimed"] for row in rows)
    show("a million launches: lost or untimed", "", abs(1_000_000 - timed), at_most=0)
    show("  megabytes in the collector", "", memory, at_most=100)


BENCHMARKS = [opencl_commands, dispatch_report, million_launches]
