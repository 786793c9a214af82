"""Runs a layer in its region, and logs which nodes of the autograd graph each call of a layer has made.

Autograd numbers the nodes of a thread in the order in which it makes them. So the number at each entry and exit
tells a node's layer, whatever the layers do with their tensors.
"""
from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import Any

import torch

from .._native import region

LOG_KEY = "perfloom"  # in the metadata of a node
_DEEPEST_OUTPUT = 6  # How far containers are searched for tensors.
_next_number = torch.autograd._get_sequence_nr


class Layer:
    __slots__ = ("forward", "backward")

    def __init__(self, label: str) -> None:
        self.forward = region(f"{label} forward")
        self.backward = region(f"{label} backward")


class Call:
    """One call of a layer in a forward pass."""

    __slots__ = ("layer", "parent", "depth")

    def __init__(self, layer: Layer, parent: Call | None) -> None:
        self.layer = layer
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 1


class Log:
    """One call of an outermost layer. The nodes from `numbers[i]` on belong to `calls[i]`.

    The nodes of the layers' outputs hold it. So it lives as long as the graph, and a backward pass finds it there.
    """

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.calls: list[Call | None] = []

    def note(self, call: Call | None) -> None:
        number = _next_number()
        if self.numbers and self.numbers[-1] == number:
            self.calls[-1] = call
        else:
            self.numbers.append(number)
            self.calls.append(call)

    def attach_to_tensor(self, tensor: torch.Tensor) -> None:
        # A view loses its node if it is changed in place, while that of its base stays in the graph.
        for holder in (tensor, tensor._base):
            try:
                node = None if holder is None else holder.grad_fn
            except RuntimeError:  # Autograd refuses some views whose base has changed, but only once they are used.
                continue
            if node is not None and node._sequence_nr() >= self.numbers[0]:
                node.metadata[LOG_KEY] = self

    def attach_to_output(self, value: Any, seen: set[int], depth: int = 0) -> None:
        if isinstance(value, torch.Tensor):
            self.attach_to_tensor(value)
        elif depth < _DEEPEST_OUTPUT and id(value) not in seen:
            seen.add(id(value))
            for part in _parts_of(value):
                self.attach_to_output(part, seen, depth + 1)


def _parts_of(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        return value
    if isinstance(value, Mapping):
        return list(value.values())
    if hasattr(type(value), "__dataclass_fields__"):
        return [getattr(value, field, None) for field in value.__dataclass_fields__]
    return list(vars(value).values()) if isinstance(value, torch.distributions.Distribution) else ()


class _Thread(threading.local):
    log: Log | None = None


_thread = _Thread()


def run(layer: Layer, call_module: Callable[..., Any], module: Any, arguments: Any, keywords: Any) -> Any:
    with layer.forward:
        outer_log = _thread.log
        log = outer_log or Log()
        parent = log.calls[-1] if outer_log else None
        first_number = _next_number()
        try:
            _thread.log = log
            log.note(Call(layer, parent))
            output = call_module(module, *arguments, **keywords)
            if _next_number() != first_number:
                log.attach_to_output(output, set())
            return output
        finally:
            _thread.log = outer_log
            log.note(parent)
