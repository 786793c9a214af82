"""Counter sets and `perfloom stat`."""
import errno
import json
import tempfile
from pathlib import Path

from harness import (BUILD, PERFLOOM, Command, cost, figures, figures_in_guest, median_seconds, output,
                     peak_megabytes, show)


def cputime() -> None:
    ns = figures([BUILD / "bench" / "cputime"])
    show("read of CPU time: times faster than read(2)", f"{ns['ours']:.1f} ns, {ns['peer']:.0f} ns",
         ns["peer"] / ns["ours"], at_least=40)


def hardware_read() -> None:
    counts = figures_in_guest(["bench/guest_read"])
    show("hardware read in the guest: instructions", f"read(2) takes {counts['read(2)']:.0f}",
         counts["perfloom_set_read"], at_most=120)


def startup() -> None:
    ours, peer = median_seconds([[PERFLOOM, "stat", "true"], ["perf", "stat", "true"]], 50)
    show("stat true: time over perf stat's", f"{ours * 1e3:.1f} ms, {peer * 1e3:.1f} ms", ours / peer, at_most=1)


def slowdown() -> None:
    spin = BUILD / "bench" / "spin"
    commands: list[Command] = [[spin], [PERFLOOM, "stat", spin]]
    # The best of each, since the machine's noise is larger than the target and only ever adds.
    rounds = [[cost(command).seconds for command in commands] for _ in range(15)]
    alone, counted = (min(times[i] for times in rounds) for i in range(2))
    show("stat of a CPU-bound program: slowdown, %", f"{alone:.3f} s alone, start-up included",
         100 * (counted / alone - 1), at_most=1)


def swarm() -> None:
    prefixes: dict[str, Command] = {"perf_event": [], "agent": [BUILD / "programs" / "deny_perf", str(errno.EPERM)]}
    for method, prefix in prefixes.items():
        with tempfile.TemporaryDirectory() as folder:
            profile = Path(folder) / "swarm.db"
            runs: list[Command] = [[*prefix, PERFLOOM, "stat", "-q", "-o", profile, BUILD / "programs" / "swarm",
                                    str(threads), str(threads // 5)] for threads in (1000, 10000)]
            seconds = median_seconds(runs, 5)
            memory = [peak_megabytes(run) for run in runs]
            rows = json.loads(output([PERFLOOM, "report", profile, "--by", "thread", "--format", "json"]))["rows"]
        whole = sum(row["quality"] == "measured" for row in rows)
        show(f"10,000 threads, 2,000 processes, {method}: rows lost", f"{whole} whole", abs(12001 - whole), at_most=0)
        show("  time over that of a tenth", f"{seconds[1]:.2f} s", seconds[1] / seconds[0], at_most=11)
        show("  memory over that of a tenth", f"{memory[1]:.0f} MB", memory[1] / memory[0], at_most=10)


BENCHMARKS = [cputime, startup, slowdown, swarm, hardware_read]
