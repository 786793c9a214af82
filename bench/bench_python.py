"""What Python's frames cost, beside `py-spy record --native` and beside a program that has none."""
import contextlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_record import own_cpu_seconds, sampling_counts
from harness import BUILD, PEERS, PERFLOOM, Command, medians, show

DEPTH = 30
PYTHON = "/usr/bin/python3"
SPY = PEERS / "py-spy" / "bin" / "py-spy"
# Each of its functions has its own file, and calls the next from the 30th line.
SPINNER = f"""
import ctypes
inner = ctypes.CDLL("{BUILD}/bench/stolen.so").main
for level in range({DEPTH - 1}):
    scope = {{"inner": inner}}
    text = f"def function_{{level}}():\\n" + " x = len(__name__) + 1\\n" * 28 + " inner()\\n"
    exec(compile(text, f"/usr/lib/python3/dist-packages/package/module_{{level}}.py", "exec"), scope)
    inner = scope[f"function_{{level}}"]
inner()
"""
REAL = ("import ast, glob\nfor name in sorted(glob.glob(ast.__file__[:-6] + '*.py')) * 2:\n"
        " ast.unparse(ast.parse(open(name).read()))")


def ours(rate: int, *flags: str) -> Command:
    return [PERFLOOM, "record", "-q", "-F", str(rate), *flags, "--"]


def spy(rate: int) -> Command:
    return [SPY, "record", "--native", "-r", str(rate), "-f", "raw", "-o", "spy.txt", "--"]


def stolen_percent(command: Command) -> float:
    """py-spy ends with an error if the program has gone before it looks for that."""
    text = subprocess.run(command, capture_output=True, text=True).stdout
    return float(re.findall(r"stolen (\S+)", text)[0])


def python_frames() -> None:
    if not SPY.exists():
        sys.exit("python_frames needs conda-forge's py-spy, which ./dev bench gets")
    spinner: Command = [PYTHON, "-c", SPINNER]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        in_c = BUILD / "bench" / "stolen"
        commands: list[Command] = [[*ours(1000), in_c], [*ours(1000, "--sampler", "signal"), in_c],
                                   [*ours(1000), *spinner],
                                   [*ours(1000, "--sampler", "kernel"), *spinner], [*spy(1000), *spinner],
                                   spinner, [*ours(100), *spinner], [*spy(100), *spinner]]
        by_kernel, by_signal, default, outside, theirs, alone, slow, theirs_slow = medians(
            [[stolen_percent(command) for command in commands] for _ in range(11)])
        show(f"{DEPTH} Python frames add at 1 kHz, in % of the time", f"{default:.2f}%, {by_signal:.2f}% in C",
             default - by_signal, at_most=1)
        show("  with the change of sampler", f"{by_kernel:.2f}% in C", default - by_kernel, at_most=1)
        show("  read from outside", f"{outside:.2f}%", outside - by_kernel, at_most=1)
        for rate, own, other in (1000, default, theirs), (100, slow, theirs_slow):
            show(f"slowdown at {rate} Hz, over py-spy's", f"{own:.2f}%, {other:.2f}%, {alone:.2f}% alone",
                 (own - alone) / (other - alone), at_most=1)


def cpu_for_a_sample(prefix: Command) -> float:
    """The profiler's whole run counts, with its start and its output."""
    if prefix[0] == PERFLOOM:
        return own_cpu_seconds(prefix, [PYTHON, "-c", REAL]) / sampling_counts()[0]
    # py-spy has to start Python itself, so that tells its own CPU time.
    script = REAL + "\nimport time; open('used', 'w').write(str(time.process_time()))"
    shell = 'TIMEFORMAT="%U %S"; { time "$@" &>/dev/null; } 2>&1; true'
    whole = subprocess.run(["bash", "-c", shell, "bash", *prefix, PYTHON, "-c", script], capture_output=True, text=True)
    count = sum(int(line.rsplit(" ", 1)[1]) for line in Path("spy.txt").read_text().splitlines())
    return (sum(map(float, whole.stdout.split())) - float(Path("used").read_text())) / count


def python_cpu() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        default, outside, theirs = medians(
            [[cpu_for_a_sample(prefix) for prefix in (ours(1000), ours(1000, "--sampler", "kernel"), spy(100))]
             for _ in range(3)])
    for what, own in ("own CPU for a Python sample, over py-spy's", default), ("  read from outside", outside):
        show(what, f"{own * 1e6:.0f} us, {theirs * 1e6:.0f} us", own / theirs, at_most=0.1)


BENCHMARKS = [python_frames, python_cpu]
