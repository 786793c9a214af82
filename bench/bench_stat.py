"""Counter sets and `perfloom stat`."""
import errno
import json
import os
import shutil
import tempfile
from pathlib import Path

from harness import (BUILD, PERFLOOM, Command, cost, figures, figures_in_guest, median_seconds, medians,
                     output, peak_megabytes, show)


def cputime() -> None:
    ns = figures([BUILD / "bench" / "cputime"])
    show("read of CPU time: times faster than read(2)", f"{ns['ours']:.1f} ns, {ns['peer']:.0f} ns",
         ns["peer"] / ns["ours"], at_least=40)


def hardware_read() -> None:
    counts = figures_in_guest(["bench/guest_read"])
    show("hardware read in the guest: instructions", f"read(2) takes {counts['read(2)']:.0f}",
         counts["perfloom_set_read"], at_most=100)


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
         100 * (counted / alone - 1), at_most=0.5)


def starts() -> None:
    """As nobody, if we are root: perf then counts less, and so is the harder peer."""
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, Path(folder) / part, symlinks=True)
        for file in (BUILD / "bench" / "starts", BUILD / "programs" / "many_cpus.so"):
            shutil.copy(file, folder)
        Path(folder).chmod(0o755)
        ours = [f"{folder}/bin/perfloom", "stat", "-q"]
        tools = [["perf", "stat", "-o", "/dev/null"], ours, ["env", f"LD_PRELOAD={folder}/many_cpus.so", *ours]]
        rounds = [[figures([*user, *tool, f"{folder}/starts"]) for tool in tools] for _ in range(15)]
    for name, what in (("thread", "thread start"), ("switch", "context switch"), ("fork", "fork")):
        peer, here, large = medians([[ns[name] for ns in turn] for turn in rounds])
        for machine, value in ((f"{os.cpu_count()} CPUs", here), ("a stand-in for 256", large)):
            if name != "fork":
                show(f"{what} over perf stat's, {machine}", f"{value / 1e3:.2f} us, {peer / 1e3:.2f} us",
                     value / peer, at_most=1.2)
        if name == "fork":
            show("fork at 256 CPUs over that here", f"{here / 1e3:.0f} us here, perf stat {peer / 1e3:.0f} us",
                 large / here, at_most=1.2)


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


BENCHMARKS = [cputime, startup, slowdown, starts, swarm, hardware_read]
