"""`--exact` beside Valgrind's own counting tools."""
import contextlib
import random
import tempfile
from pathlib import Path

from harness import PERFLOOM, Command, cost, show


def exact() -> None:
    job = ["xz", "-6", "-kf", "text"]
    commands: list[Command] = [job, [PERFLOOM, "stat", "--exact", *job],
                               ["valgrind", "--tool=cachegrind", "--cache-sim=no", *job],
                               ["valgrind", "--tool=callgrind", *job]]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        dice = random.Random(1)
        Path("text").write_text(" ".join(str(dice.randrange(9999)) for _ in range(400_000)))
        rounds = [[cost(command).seconds for command in commands] for _ in range(2)]
    alone, ours, cachegrind, callgrind = (min(times[i] for times in rounds) for i in range(4))
    show("--exact on xz: times faster than cachegrind", f"{ours:.1f} s, {alone:.1f} s alone", cachegrind / ours,
         at_least=1.5)
    show("  times faster than callgrind", "", callgrind / ours, at_least=3)


BENCHMARKS = [exact]
