"""Named regions and counter sets, for the perfloom profiler.

    with perfloom.region("load"): ...     # also a decorator
    perfloom.torch.watch(model)           # each layer is a region, forward and backward

Run the program under `perfloom stat` or `perfloom record`, or set PERFLOOM_REPORT=1.
"""
import importlib
from typing import TYPE_CHECKING

from . import _decorate, _native, _tasks
from ._counters import Counters, Figure, Quality
from ._native import Error, Region, dump_on_crash, region

__all__ = ["Counters", "Error", "Figure", "Quality", "Region", "dump_on_crash", "region"]
__version__ = _native.version

_native.connect(_decorate.decorate, _tasks.running_flow)

if TYPE_CHECKING:
    from . import torch as torch  # noqa: F401
else:
    def __getattr__(name):
        if name == "torch":
            return importlib.import_module("perfloom.torch")
        raise AttributeError(f"module 'perfloom' has no attribute {name!r}")
