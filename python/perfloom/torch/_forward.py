"""Runs a layer in its region, and finds the nodes of the autograd graph that each call of a layer has made.

Autograd numbers the nodes of a thread in the order in which it makes them. So a log of the number at each entry and
exit tells a node's layer, whatever the layers do with their tensors.
"""
from __future__ import annotations

import threading
from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import Any

import torch

from .._native import region
from ._backward import Call, hook_node, is_leaf

_next_number = torch.autograd._get_sequence_nr
_DEEPEST_OUTPUT = 6  # how far containers are searched for tensors


class Layer:
    __slots__ = ("forward", "backward")

    def __init__(self, label: str) -> None:
        self.forward = region(f"{label} forward")
        self.backward = region(f"{label} backward")


class _Log:
    """One call of an outermost layer. The nodes from `numbers[i]` on belong to `calls[i]`."""

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.calls: list[Call] = []
        self.hooked: set[int] = set()

    def note(self, number: int, call: Call) -> None:
        if self.numbers and self.numbers[-1] == number:
            self.calls[-1] = call
        else:
            self.numbers.append(number)
            self.calls.append(call)

    def hook_nodes(self, nodes: list[Any]) -> None:
        """Hooks these nodes and all that they lead to, as far as they were made in this log's time."""
        own = range(self.numbers[0], _next_number())
        while nodes:
            node = nodes.pop()
            number = node._sequence_nr()
            if number not in own or number in self.hooked:
                continue
            self.hooked.add(number)
            followers = [follower for follower, _ in node.next_functions]
            hook_node(node, self.calls[bisect_right(self.numbers, number) - 1], followers, own)
            nodes += [follower for follower in followers if follower is not None and not is_leaf(follower)]


class _Thread(threading.local):
    log: _Log | None = None


_thread = _Thread()


def _find_nodes(value: Any, nodes: list[Any], seen: set[int], depth: int = 0) -> None:
    """Adds the nodes of the tensors in a layer's output, also from containers, dataclasses and distributions."""
    if isinstance(value, torch.Tensor):
        try:
            node = value.grad_fn
        except RuntimeError:  # Autograd refuses some views whose base has changed, but only once they are used.
            return
        if node is not None:
            nodes.append(node)
        return
    if depth == _DEEPEST_OUTPUT or id(value) in seen:
        return
    if isinstance(value, (tuple, list)):
        parts = value
    elif isinstance(value, Mapping):
        parts = list(value.values())
    elif hasattr(type(value), "__dataclass_fields__"):
        parts = [getattr(value, field, None) for field in value.__dataclass_fields__]
    elif isinstance(value, torch.distributions.Distribution):
        parts = list(vars(value).values())
    else:
        return
    seen.add(id(value))
    for part in parts:
        _find_nodes(part, nodes, seen, depth + 1)


def run(layer: Layer, call_module: Callable[..., Any], module: Any, arguments: Any, keywords: Any) -> Any:
    with layer.forward:
        outer_log = _thread.log
        log = outer_log or _Log()
        call = Call(layer.backward, log.calls[-1] if outer_log else None, _next_number())
        try:
            _thread.log = log
            log.note(call.first_number, call)
            output = call_module(module, *arguments, **keywords)
            if _next_number() != call.first_number:
                nodes: list[Any] = []
                _find_nodes(output, nodes, set())
                log.hook_nodes(nodes)
            return output
        finally:
            _thread.log = outer_log
            if call.parent:
                log.note(_next_number(), call.parent)
