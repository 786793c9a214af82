"""The cost of a region from Python, and of watching a model, beside PyTorch's own marks."""
import sys
import tempfile

from harness import PEERS, PERFLOOM, ROOT, figures, output, show

SCRIPT = """
import gc, timeit, perfloom, torch
from torch.profiler import record_function

def best_ns(statement, number):
    return timeit.timeit(statement, "gc.enable()", number=number, globals=globals()) / number * 1e9

def step():
    model(x, x).sum().backward()

def watched_ns():
    with perfloom.torch.watch(model):
        return best_ns(step, 5)

torch.set_num_threads(1)
model, x = torch.nn.Transformer(8, 2, 6, 6, 8, batch_first=True), torch.randn(1, 2, 8)
called = []
with torch.nn.modules.module.register_module_forward_hook(lambda *_: called.append(None)):
    step()
print("layers", len(called))
rounds = [(best_ns('with perfloom.region("x"): pass', 100_000), best_ns('with record_function("x"): pass', 5000),
           best_ns(step, 5), watched_ns()) for _ in range(20)]
for name, times in zip(("region", "record_function", "step", "watched"), zip(*rounds)):
    print(name, min(times))
"""


def python_regions() -> None:
    python = PEERS / "pytorch" / "bin" / "python3"
    if not python.exists():
        sys.exit("python_regions needs conda-forge's PyTorch, which ./dev bench gets")
    with tempfile.TemporaryDirectory() as folder:
        env = {"PYTHONPATH": folder, "PYTHONDONTWRITEBYTECODE": "1", "PIP_ROOT_USER_ACTION": "ignore"}
        output([python, "-m", "pip", "install", "--no-build-isolation", "--no-index", "--target", folder,
                ROOT / "python"], env)
        for verb in ("stat", "record"):
            ns = figures([PERFLOOM, verb, "-q", "-o", f"{folder}/p.db", "--", python, "-c", SCRIPT], env)
            show(f"with perfloom.region() under {verb}, in ns", "", ns["region"], at_most=250)
            show("  over torch.profiler.record_function", f"{ns['record_function']:.0f} ns",
                 ns["region"] / ns["record_function"], at_most=0.1)
            print(f"       torch.watch adds {(ns['watched'] - ns['step']) / ns['layers'] / 1000:.1f} us to a call of a "
                  f"layer, forward and backward; a step has {ns['layers']:.0f} and takes {ns['step'] / 1e6:.1f} ms")


BENCHMARKS = [python_regions]
