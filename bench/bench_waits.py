"""What waiting stacks cost, and `perfloom stacks` beside gdb."""
import contextlib
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, PERFLOOM, Command, figures, median_seconds, medians, show

WITH: Command = [PERFLOOM, "record", "-q", "--"]
WITHOUT: Command = [PERFLOOM, "record", "-q", "--no-waits", "--"]


@contextlib.contextmanager
def idle_pool(prefix: Command, threads: int) -> Iterator[int]:
    """Gives the pid of the first word of the command, once all threads rest."""
    command = [*prefix, BUILD / "programs" / "waits", "pool", str(threads), "input", "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout
        job.stdout.readline()
        time.sleep(2)
        yield job.pid
        job.communicate(b"\n")


def cpu_seconds(pid: int) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9


def waits() -> None:
    """What spinning threads lose is far less noisy than the elapsed time of a real program."""
    stolen = BUILD / "bench" / "stolen"
    every_cpu: Command = ["sh", "-c", 'for i in $(seq $(nproc)); do "$0" & done | '
                          "awk '{ sum += $2 } END { print $1, sum / NR }'", stolen]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, command in (("one busy CPU", [stolen]), ("all CPUs busy", every_cpu)):
            rounds = [[figures([*prefix, *command])["stolen"] for prefix in (WITH, WITHOUT)] for _ in range(11)]
            ours, without = medians(rounds)
            show(f"waits, {name}: % added to the program", f"{ours:.2f}% stolen, {without:.2f}% without waits",
                 ours - without, at_most=0.5)
        with idle_pool(WITH, 1000) as collector:
            before = cpu_seconds(collector)
            time.sleep(20)
            show("1,000 idle threads: the collector's % of a CPU", "", 100 * (cpu_seconds(collector) - before) / 20,
                 at_most=2)


def stacks() -> None:
    with idle_pool([], 199) as pid:
        ours, theirs = median_seconds([[PERFLOOM, "stacks", str(pid)],
                                       ["gdb", "-nx", "-batch", "-p", str(pid), "-ex", "thread apply all bt"]], 5)
    show("stacks of 200 threads: seconds", "", ours, at_most=0.3)
    show("  over gdb's", f"{theirs:.2f} s", ours / theirs, at_most=0.1)


BENCHMARKS = [waits, stacks]
