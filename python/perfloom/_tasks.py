"""Gives each asyncio task a flow, so that its regions are open only while it runs.

The extension asks for the running task at the first mark after each switch, which keeps the stack right in any
event loop. asyncio's own loops also tell it of the switches as they happen, which keeps the times right.
"""
from __future__ import annotations

import functools
import sys
import weakref
from typing import Any

from ._native import Flow, switch_task

# By the id of the task, since the owner of a callback may be any object. An entry ends with its task.
_flows: dict[int, Flow] = {}
_hooked = False
_hooked_loops: set[int] = set()


def _running_task() -> Any:
    asyncio: Any = sys.modules.get("asyncio")
    # The module lacks the function while it is being imported.
    loop = asyncio._get_running_loop() if hasattr(asyncio, "current_task") else None
    return None if loop is None else asyncio.current_task(loop)


def running_flow() -> Flow | None:
    task = _running_task()
    if task is None:
        return None
    flow = _flows.get(id(task))
    if flow is None:
        flow = _flows[id(task)] = Flow()
        weakref.finalize(task, lambda key: _flows.pop(key, None), id(task)).atexit = False
        if not _hooked:
            _hook_event_loops(sys.modules["asyncio"])
        loop = task.get_loop()
        if id(loop) not in _hooked_loops:
            # The step that runs now may have begun before the hook. This ends it before the loop waits.
            _hooked_loops.add(id(loop))
            weakref.finalize(loop, _hooked_loops.discard, id(loop)).atexit = False
            loop.call_soon(switch_task, None)
    return flow


def _hook_event_loops(asyncio: Any) -> None:
    global _hooked
    _hooked = True
    run, create_task = asyncio.Handle._run, asyncio.BaseEventLoop.create_task

    @functools.wraps(run)
    def run_in_flow(handle: Any) -> None:
        try:
            switch_task(_flows.get(id(getattr(handle._callback, "__self__", None))))
            run(handle)
        finally:
            switch_task(None)

    @functools.wraps(create_task)
    def create_task_and_return(*arguments: Any, **keywords: Any) -> Any:
        """An eager task takes its first step inside this call, after which its creator goes on."""
        try:
            return create_task(*arguments, **keywords)
        finally:
            switch_task(_flows.get(id(_running_task())))

    asyncio.Handle._run = run_in_flow
    if hasattr(asyncio, "eager_task_factory"):
        asyncio.BaseEventLoop.create_task = create_task_and_return
