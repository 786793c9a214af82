"""The share of whole stacks on numerical programs, beside `perf record --call-graph dwarf`."""
import contextlib
import tempfile

from bench_record import OURS, PERF, perfs_whole_share, sampling_counts
from harness import PEERS, PERFLOOM, ROOT, Command, cost, output, show

NUMPY = """import numpy as np
a = np.random.rand(700, 700)
for _ in range(60):
    a @ a, np.linalg.solve(a, a), np.linalg.eigh(a[:300, :300]), a.astype("f") @ a.astype("f")
"""
PYTORCH = """import torch
from torch import nn
model = nn.Sequential(nn.Linear(512, 2048), nn.GELU(), nn.Linear(2048, 512), nn.LayerNorm(512))
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(150):
    model(torch.randn(256, 512)).square().mean().backward()
    optimizer.step()
"""


def whole_percent(prefix: Command, command: Command) -> float:
    cost([*prefix, *command])
    count, cut = sampling_counts()
    return 100 * (1 - cut / count)


def whole_stacks() -> None:
    """By default Python gets the signal sampler, which copies more of the stack."""
    commands: dict[str, Command] = {
        "numpy with OpenBLAS": ["/usr/bin/python3", "-c", NUMPY],
        "PyTorch with MKL": [PEERS / "pytorch/bin/python3", "-c", PYTORCH],
        "LAMMPS": ["lmp", "-in", "melt", "-log", "none"],
        "Fortran with large frames": ["./large_frames"],
    }
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        output(["gfortran", "-O2", "-g", "-fopenmp", "-fstack-arrays", ROOT / "bench/large_frames.f90",
                "-o", "large_frames"])
        output(["sed", "-n", "s/^run.*/run 2000/; w melt", "/usr/share/lammps/examples/melt/in.melt"])
        for name, command in commands.items():
            cost([*PERF, *command])
            perfs = f"perf {100 * perfs_whole_share():.1f}"
            show(f"{name}: whole stacks, %", perfs, whole_percent(OURS, command), at_least=99)
            if "python" in str(command[0]):
                show("  with --sampler kernel", perfs,
                     whole_percent([PERFLOOM, "record", "-q", "--sampler", "kernel", "--"], command), at_least=99)


BENCHMARKS = [whole_stacks]
