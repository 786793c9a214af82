"""GPU kernels, on PoCL."""
import json
import statistics
import tempfile
from pathlib import Path

from harness import BUILD, PERFLOOM, figures, output, peak_megabytes, show


def opencl_launch() -> None:
    program = BUILD / "bench" / "opencl"
    rounds = [(figures([program])["launch"], figures([PERFLOOM, "stat", "-q", program])["launch"]) for _ in range(7)]
    alone, counted = (statistics.median(times[i] for times in rounds) / 1000 for i in range(2))
    show("a batched OpenCL launch: microseconds added", f"{counted:.1f} us, {alone:.1f} us alone", counted - alone,
         at_most=2)


def million_launches() -> None:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "launches.db"
        memory = peak_megabytes([PERFLOOM, "stat", "-o", profile, BUILD / "programs" / "opencl_launches", "1", "2",
                                 "500000"])
        rows = json.loads(output([PERFLOOM, "report", profile, "--by", "kernel", "--format", "json"]))["rows"]
    timed = sum(row["calls"] - row["failed"] - row["untimed"] for row in rows)
    show("a million launches: lost or untimed", "", abs(1_000_000 - timed), at_most=0)
    show("  megabytes in the collector", "", memory, at_most=100)


BENCHMARKS = [opencl_launch, million_launches]
