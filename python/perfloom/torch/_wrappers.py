"""Wraps the two functions of PyTorch through which all layers and all backward passes run.

Hooks on the modules would be copied and pickled with the model, would turn off the fused path of Transformer layers,
and would miss KeyboardInterrupt.
"""
from __future__ import annotations

import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._dynamo import compiled_autograd
from torch._dynamo.eval_frame import skip_code
from torch.compiler import is_dynamo_compiling

from . import _backward, _forward, _graph

Function = Callable[..., Any]

# By the id of each watched module, its layer in every watch that has it. The oldest watch names it.
layers: dict[int, tuple[_forward.Layer, ...]] = {}
_installed: dict[str, Any] = {}


def _wrap_module_call(call: Function) -> Function:
    def call_in_region(module: Any, /, *arguments: Any, **keywords: Any) -> Any:
        found = None if is_dynamo_compiling() else layers.get(id(module))
        if not found:
            return call(module, *arguments, **keywords)
        return _forward.run(found[0], call, module, arguments, keywords)
    return call_in_region


def _wrap_engine(run: Function) -> Function:
    def run_in_regions(outputs: Any, /, *arguments: Any, **keywords: Any) -> Any:
        # Compiled autograd would try to compile the hooks.
        if is_dynamo_compiling() or not layers or compiled_autograd.compiled_autograd_enabled:
            return run(outputs, *arguments, **keywords)
        return _backward.run(run, outputs, arguments, keywords)
    return run_in_regions


_TARGETS = ((torch.nn.Module, "__call__", _wrap_module_call), (torch.autograd, "_engine_run_backward", _wrap_engine))


def install() -> None:
    for owner, name, wrap in _TARGETS:
        if name not in _installed:
            original = getattr(owner, name)
            _installed[name] = functools.wraps(original)(wrap(original))
            setattr(owner, name, _installed[name])


def uninstall() -> None:
    """A wrapper stays, with nothing to do, if other code has wrapped it in turn."""
    for owner, name, _ in _TARGETS:
        if getattr(owner, name) is _installed.get(name):
            setattr(owner, name, _installed.pop(name).__wrapped__)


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
    own = [item for module in (_forward, _graph, _backward) for item in vars(module).values()
           if getattr(item, "__module__", None) == module.__name__]
    for item in (_wrap_module_call, _wrap_engine, *own):
        for code in _code_in(item):
            skip_code(code)


_hide_from_compiler()
