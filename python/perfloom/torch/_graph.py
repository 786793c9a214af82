"""Works out, before a backward pass, in which order its nodes will run and which layer has made each."""
from __future__ import annotations

from bisect import bisect_right
from heapq import heapify, heappop, heappush
from typing import Any

import torch

from ._forward import LOG_KEY, Call, Log

_AccumulateGrad = torch._C._functions.AccumulateGrad


class Graph:
    """The nodes that a pass can reach, without those that add to a parameter's gradient.

    Each of those runs straight after the node that gives it its gradient, and so counts for the same layer.
    """

    def __init__(self, outputs: Any) -> None:
        self.devices = {output.device for output in outputs if isinstance(output, torch.Tensor)}
        self.logs: set[Log] = set()
        roots = (output.grad_fn if isinstance(output, torch.Tensor) else output.node for output in outputs)
        # For each node, how many results of other nodes it waits for.
        self._waits = {root: 0 for root in roots if root is not None and type(root) is not _AccumulateGrad}
        waits, unvisited = self._waits, list(self._waits)
        while unvisited:
            node = unvisited.pop()
            if LOG_KEY in node.metadata:
                self.logs.add(node.metadata[LOG_KEY])
            for follower, _ in node.next_functions:
                if type(follower) is _AccumulateGrad:
                    self.devices.add(follower.variable.device)
                elif follower in waits:
                    waits[follower] += 1
                elif follower is not None:
                    waits[follower] = 1
                    unvisited.append(follower)

    def _join_logs(self) -> tuple[list[int], list[Call | None]]:
        """Logs overlap only if they are of several threads. A number then names no layer, so those are left out."""
        logs = sorted(self.logs, key=lambda log: log.numbers[0])
        numbers: list[int] = [-1]
        calls: list[Call | None] = [None]
        end = 0
        for log, later in zip(logs, [*logs[1:], None]):
            if end <= log.numbers[0] and (later is None or log.numbers[-1] <= later.numbers[0]):
                numbers += log.numbers
                calls += log.calls
            end = max(end, log.numbers[-1])
        return numbers, calls

    def schedule(self) -> tuple[list[Any], list[Call | None]]:
        """The nodes and their calls. Of the nodes that have all their gradients, the engine takes the highest."""
        numbers, calls = self._join_logs()
        nodes, owners, waits = [], [], self._waits
        ready = [(-node._sequence_nr(), id(node), node) for node, count in waits.items() if not count]
        heapify(ready)
        while ready:
            negated, _, node = heappop(ready)
            nodes.append(node)
            owners.append(calls[bisect_right(numbers, -negated) - 1])
            for follower, _ in node.next_functions:
                if follower in waits:
                    waits[follower] -= 1
                    if not waits[follower]:
                        heappush(ready, (-follower._sequence_nr(), id(follower), follower))
        return nodes, owners
