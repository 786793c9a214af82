"""What the benchmarks share: running things in turns, and printing a ratio beside its target."""
import os
import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
PERFLOOM = BUILD / "bin" / "perfloom"
PEERS = Path(os.environ.get("PERFLOOM_PEERS", ""))

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float


def cost(command: Command) -> Cost:
    """Of one run, with the descendants that it waited for."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(seconds, usage.ru_utime + usage.ru_stime)


def medians(rounds: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*rounds)]


def median_seconds(commands: Sequence[Command], rounds: int) -> list[float]:
    """The commands take turns, so that a noisy spell hits all alike."""
    return medians([[cost(command).seconds for command in commands] for _ in range(rounds)])


def output(command: Command, env: Mapping[str, str] | None = None) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True,
                          env={**os.environ, **(env or {})}).stdout


def figures(command: Command, env: Mapping[str, str] | None = None) -> dict[str, float]:
    """Of a program that prints lines of "NAME NUMBER"."""
    return {words[0]: float(words[1]) for words in map(str.split, output(command, env).splitlines())}


def figures_in_guest(command: Command) -> dict[str, float]:
    """The same on the emulated PMU, in the cross build's folder."""
    tools = ROOT / "tests" / "tools"
    output([tools / "test-pmu", "lib.pmu_reads"])
    return figures([tools / "pmu-guest", "--dir", ROOT / "build-arm64", "--", *command])


def peak_megabytes(command: Command) -> float:
    """Of the command's own process, without its children."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1])
            time.sleep(0.001)
    return peak / 1024


def show(what: str, detail: str, value: float, *, at_least: float | None = None,
         at_most: float | None = None) -> None:
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    target = f">= {at_least:g}" if at_least is not None else f"<= {at_most:g}"
    print(f"{'met   ' if met else 'MISSED'} {what:<52} {value:>8.3g}  {target:<8} {detail}", flush=True)
