"""Runs a backward pass so that each node is in the regions of the layers that made it."""
from __future__ import annotations

from collections.abc import Callable
from functools import partial
from threading import get_ident
from typing import Any

import torch

from .._native import Flow
from ._forward import Call
from ._graph import Graph


class _Position:
    """Where one thread stands in a pass. To come back to a call resumes its region, and counts no new call."""

    def __init__(self) -> None:
        self.flows: dict[Call, Flow] = {}
        self.open: list[Call] = []  # The outermost comes first.

    def move_to(self, call: Call | None) -> None:
        missing = []
        while call and (call.depth > len(self.open) or self.open[call.depth - 1] is not call):
            missing.append(call)
            call = call.parent
        # The list changes after an exit and before an entry, so that KeyboardInterrupt cannot hide an open flow.
        while len(self.open) > (call.depth if call else 0):
            self.flows[self.open[-1]].__exit__()
            self.open.pop()
        for call in reversed(missing):
            if call not in self.flows:
                self.flows[call] = Flow(call.layer.backward)
            self.open.append(call)
            self.flows[call].__enter__()


class _Pass:
    def __init__(self) -> None:
        self.positions: dict[int, _Position] = {}  # by thread, since the engine has one for each GPU
        self.hooks: list[Any] = []

    def hook_nodes(self, graph: Graph, is_whole: bool) -> None:
        """Hooks are costly, so they go only where the layer changes, if the order of the nodes is certain.

        It is not certain if the engine skips nodes, or runs those of several devices side by side.
        """
        if not graph.logs:
            return
        is_certain = is_whole and len(graph.devices) <= 1
        previous, leave = None, partial(self.move_to, None)
        for node, call in zip(*graph.schedule()):
            if call is not previous:
                self.hooks.append(node.register_prehook(partial(self.move_to, call)))
            if is_certain:
                previous = call
            elif call:
                self.hooks.append(node.register_hook(leave))

    def move_to(self, call: Call | None, *gradients: Any) -> None:
        thread = get_ident()
        if thread not in self.positions:
            self.positions[thread] = _Position()
            # This runs on the engine's own thread, and before DistributedDataParallel waits for the other ranks.
            torch.autograd.Variable._execution_engine.queue_callback(self.leave_all)
        self.positions[thread].move_to(call)

    def leave_all(self) -> None:
        while self.positions:
            _, position = self.positions.popitem()
            position.move_to(None)
            for flow in position.flows.values():
                flow.finish()

    def end(self) -> None:
        self.leave_all()
        while self.hooks:
            self.hooks.pop().remove()


def run(run_engine: Callable[..., Any], outputs: Any, arguments: Any, keywords: Any) -> Any:
    """The fourth of the other arguments has the inputs whose gradients are wanted, or is empty for all."""
    state = _Pass()
    try:
        state.hook_nodes(Graph(outputs), is_whole=len(arguments) > 3 and not arguments[3])
        return run_engine(outputs, *arguments, **keywords)
    finally:
        state.end()
