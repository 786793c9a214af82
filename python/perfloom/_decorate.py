"""A region as a decorator. The wrapper is of the same kind as the function, and times its body."""
from __future__ import annotations

import functools
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from ._native import Flow, Region, region

Function = Callable[..., Any]


class _Steps:
    """Stands in for a generator or an awaitable, and takes each of its steps inside a flow."""

    __slots__ = ("_flow", "_inner")

    def __init__(self, flow: Flow, inner: Any) -> None:
        self._flow = flow
        self._inner = inner

    def __iter__(self) -> Any:
        return self

    __await__ = __iter__

    def send(self, value: Any = None) -> Any:
        with self._flow:
            return self._inner.send(value)

    __next__ = send

    def throw(self, *exception: Any) -> Any:
        with self._flow:
            # Python 3.12 warns of the form with three arguments, in which older code may pass an instance.
            if len(exception) > 1 and isinstance(exception[1], BaseException):
                exception = exception[1:2]
            return self._inner.throw(*exception)

    def close(self) -> None:
        with self._flow:
            self._inner.close()


def _wrap_plain(function: Function, scope: Region) -> Function:
    def in_region(*arguments: Any, **keywords: Any) -> Any:
        with scope:
            return function(*arguments, **keywords)
    return in_region


def _wrap_generator(function: Function, scope: Region) -> Function:
    def in_region(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        flow = Flow(scope)
        try:
            return (yield from _Steps(flow, function(*arguments, **keywords)))
        finally:
            flow.finish()
    return in_region


def _wrap_coroutine(function: Function, scope: Region) -> Function:
    async def in_region(*arguments: Any, **keywords: Any) -> Any:
        flow = Flow(scope)
        try:
            return await _Steps(flow, function(*arguments, **keywords))
        finally:
            flow.finish()
    return in_region


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Hides the generator from the event loop, which would otherwise close it while its wrapper does."""
    hooks = sys.get_asyncgen_hooks()
    try:
        sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda generator: None)
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap_async_generator(function: Function, scope: Region) -> Function:
    async def in_region(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        flow = Flow(scope)
        generator = function(*arguments, **keywords)
        step = _first_step(generator)
        try:
            while True:
                try:
                    item = await _Steps(flow, step)
                except StopAsyncIteration:
                    return
                try:
                    step = generator.asend((yield item))
                except GeneratorExit:
                    await _Steps(flow, generator.aclose())
                    raise
                except BaseException as error:
                    step = generator.athrow(error)
        finally:
            flow.finish()
    return in_region


def decorate(function: Any, scope: Region | None) -> Any:
    """Without a region, one is named after the function."""
    import inspect  # It takes longer to import than this whole package.

    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(function.__func__, scope))
    if isinstance(function, type):
        raise TypeError(f"a region cannot decorate the class {function.__qualname__}; decorate its methods")
    if not callable(function):
        wanted = "perfloom.region() takes a str or a function" if scope is None else "a region decorates a function"
        raise TypeError(f"{wanted}, not {type(function).__name__}")
    if scope is None:
        if not hasattr(function, "__qualname__"):
            raise TypeError(f"{function!r} has no name; give it one, as in perfloom.region('name')(function)")
        scope = region(function.__qualname__)

    if inspect.iscoroutinefunction(function):
        wrapper = _wrap_coroutine(function, scope)
    elif inspect.isasyncgenfunction(function):
        wrapper = _wrap_async_generator(function, scope)
    elif inspect.isgeneratorfunction(function):
        wrapper = _wrap_generator(function, scope)
        if inspect.isfunction(function) and function.__code__.co_flags & inspect.CO_ITERABLE_COROUTINE:
            wrapper = types.coroutine(wrapper)
    else:
        wrapper = _wrap_plain(function, scope)
    return functools.wraps(function)(wrapper)
