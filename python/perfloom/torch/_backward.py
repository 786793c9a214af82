"""Has each node of a backward pass run in the regions of the layers that made it.

The engine runs the nodes of a device from the highest number down, so those of one call of a layer come in a row.
The call's region stays open between them for as long as another of its nodes is known to be due.
"""
from __future__ import annotations

from functools import partial
from heapq import heappop, heappush
from threading import get_ident
from typing import Any

import torch

from .._native import Flow, Region

_pass_id = torch._C._current_graph_task_id
_AccumulateGrad = torch._C._functions.AccumulateGrad


class Call:
    """One call of a layer in a forward pass. It made the nodes from `first_number` on, until it returned."""

    __slots__ = ("region", "parent", "first_number", "depth")

    def __init__(self, region: Region, parent: Call | None, first_number: int) -> None:
        self.region = region
        self.parent = parent
        self.first_number = first_number
        self.depth: int = parent.depth + 1 if parent else 1


class _Leaf:
    """Stands for the node that adds to a parameter's gradient. That has no number, and can outlive many passes."""

    def before(self, gradients: Any) -> None:
        state = _passes.get((_pass_id(), get_ident()))
        if state and self in state.feeders:
            state.move_to(state.feeders.pop(self))

    def after(self, results: Any, gradients: Any) -> None:
        state = _passes.get((_pass_id(), get_ident()))
        if state:
            state.leave_finished_calls()


class _Pass:
    """One thread's part in one backward pass."""

    def __init__(self) -> None:
        self.flows: dict[Call, Flow] = {}
        self.open: list[Call] = []  # The outermost comes first.
        self.due: list[int] = []  # A heap of the numbers of nodes that have got a gradient, negated.
        self.feeders: dict[_Leaf, Call] = {}  # The call that last gave each leaf a gradient.

    def leave(self) -> None:
        # In this order, KeyboardInterrupt cannot leave a flow open that the list has forgotten.
        self.flows[self.open[-1]].__exit__()
        self.open.pop()

    def move_to(self, call: Call | None) -> None:
        missing = []
        while call and (call.depth > len(self.open) or self.open[call.depth - 1] is not call):
            missing.append(call)
            call = call.parent
        while len(self.open) > (call.depth if call else 0):
            self.leave()
        for call in reversed(missing):
            if call not in self.flows:
                self.flows[call] = Flow(call.region)
            self.open.append(call)
            self.flows[call].__enter__()

    def leave_finished_calls(self) -> None:
        while self.open and not (self.due and -self.due[0] >= self.open[-1].first_number):
            self.leave()


_passes: dict[tuple[int, int], _Pass] = {}  # by the ids of the pass and of the thread


class _End:
    """Ends a pass's regions. The engine calls this after a pass that succeeds, and only frees it after a failure."""

    def __init__(self, key: tuple[int, int]) -> None:
        self.key = key

    def __call__(self) -> None:
        state = _passes.pop(self.key, None)
        if state:
            state.move_to(None)
            for flow in state.flows.values():
                flow.finish()

    __del__ = __call__


def _own_pass() -> _Pass | None:
    """None if a node is called by hand, outside any pass."""
    key = (_pass_id(), get_ident())
    if key not in _passes and key[0] >= 0:
        torch.autograd.Variable._execution_engine.queue_callback(_End(key))
        _passes[key] = _Pass()
    return _passes.get(key)


def _before_node(call: Call, gradients: Any) -> None:
    state = _own_pass()
    if state:
        state.move_to(call)


def _after_node(call: Call, number: int, followers: list[int | _Leaf | None], results: Any, gradients: Any) -> None:
    state = _passes.get((_pass_id(), get_ident()))
    if not state:
        return
    while state.due and -state.due[0] >= number:
        heappop(state.due)
    # Each device has a thread of its own, so a node on another device is not due in this one.
    device = next((gradient.get_device() for gradient in gradients if gradient is not None), None)
    for follower, result in zip(followers, results):
        if follower is None or result is None or device not in (None, result.get_device()):
            continue
        if isinstance(follower, _Leaf):
            state.feeders[follower] = call
        else:
            heappush(state.due, -follower)
    state.leave_finished_calls()


def is_leaf(node: Any) -> bool:
    return isinstance(node, _AccumulateGrad)


def _identify(node: Any, own: range) -> int | _Leaf | None:
    """What a hook keeps in place of a node, to which it must hold no reference."""
    if node is None:
        return None
    if not is_leaf(node):
        number: int = node._sequence_nr()
        return number if number in own else None
    leaf: _Leaf | None = node.metadata.get("perfloom")
    if leaf is None:
        leaf = node.metadata["perfloom"] = _Leaf()
        node.register_prehook(leaf.before)
        node.register_hook(leaf.after)
    return leaf


def hook_node(node: Any, call: Call, followers: list[Any], own: range) -> None:
    """`followers` get the node's results. `own` has the numbers of the nodes that the outermost call has made."""
    node.register_prehook(partial(_before_node, call))
    node.register_hook(partial(_after_node, call, node._sequence_nr(), [_identify(other, own) for other in followers]))
