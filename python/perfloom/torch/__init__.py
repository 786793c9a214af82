"""The layers of a PyTorch model as regions, forward and backward.

A watch stores nothing in the model. It wraps `torch.nn.Module.__call__`, since hooks would be copied and pickled with
the model, would turn off the fused path of Transformer layers, and would miss KeyboardInterrupt.
"""
from __future__ import annotations

import functools
import threading
import types
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch._dynamo.eval_frame import skip_code
from torch.compiler import is_dynamo_compiling

from . import _backward, _forward
from ._forward import Layer

__all__ = ["Watch", "watch"]

# By the id of each watched module, its layer in every watch that has it. The oldest watch names it.
_layers: dict[int, tuple[Layer, ...]] = {}
# The garbage collector can free a watched module at any point, also where this lock is held.
_lock = threading.RLock()
_wrapper: Any = None


def _wrap_module_call() -> None:
    global _wrapper
    call = torch.nn.Module.__call__

    @functools.wraps(call)
    def call_in_region(module: Any, /, *arguments: Any, **keywords: Any) -> Any:
        layers = None if is_dynamo_compiling() else _layers.get(id(module))
        if not layers:
            return call(module, *arguments, **keywords)
        return _forward.run(layers[0], call, module, arguments, keywords)

    if _wrapper is None:
        _wrapper = torch.nn.Module.__call__ = call_in_region


def _unwrap_module_call() -> None:
    """The wrapper stays, with nothing to do, if other code has wrapped it in turn."""
    global _wrapper
    if _wrapper is torch.nn.Module.__call__:
        torch.nn.Module.__call__, _wrapper = _wrapper.__wrapped__, None


def _forget(key: int, layer: Layer) -> None:
    with _lock:
        _layers[key] = tuple(other for other in _layers[key] if other is not layer)
        if not _layers[key]:
            del _layers[key]


class Watch:
    """What `watch()` gives. `remove()`, or the end of a `with` block, undoes it."""

    def __init__(self, model: torch.nn.Module, name: str | None = None) -> None:
        if not isinstance(model, torch.nn.Module):
            raise TypeError(f"watch() takes a torch.nn.Module, not {type(model).__name__}")
        layers = [(module, Layer(_label(path or name, module))) for path, module in model.named_modules()]
        self._removers = []
        with _lock:
            _wrap_module_call()
            for module, layer in layers:
                _layers[id(module)] = (*_layers.get(id(module), ()), layer)
                remover = weakref.finalize(module, _forget, id(module), layer)
                remover.atexit = False
                self._removers.append(remover)

    def remove(self) -> None:
        """A forward pass that has run already still gets the regions of its backward pass."""
        with _lock:
            while self._removers:
                self._removers.pop()()
            if not _layers:
                _unwrap_module_call()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def _label(path: str | None, module: torch.nn.Module) -> str:
    return f"{path} ({type(module).__name__})" if path else type(module).__name__


def watch(model: torch.nn.Module, name: str | None = None) -> Watch:
    """Makes each layer of the model a region, such as "encoder.fc (Linear) forward" and "... backward".

    `name` tells the model from others of its class. The watch lasts until it is removed, or the model is freed.
    """
    return Watch(model, name)


def _code_in(item: Any) -> Iterator[types.CodeType]:
    """All code of a function or a class, with that of inner functions."""
    if isinstance(item, types.CodeType):
        yield item
        parts = list(item.co_consts)
    elif isinstance(item, types.FunctionType):
        parts = [item.__code__]
    else:
        parts = list(vars(item).values()) if isinstance(item, type) else []
    for part in parts:
        yield from _code_in(part)


def _hide_from_compiler() -> None:
    """torch.compile takes up every function that runs below a compiled one, and must leave ours alone."""
    for item in (_wrap_module_call, *vars(_forward).values(), *vars(_backward).values()):
        if getattr(item, "__module__", "").startswith(__name__):
            for code in _code_in(item):
                skip_code(code)


_hide_from_compiler()
