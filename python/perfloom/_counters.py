"""Counter sets. The numbers of the constants are those of perfloom.h, which never change."""
from __future__ import annotations

import enum
from typing import NamedTuple, Optional

from . import _native

_SELF, _THREAD, _PROCESS, _CPU = range(4)
_INHERIT, _NO_MULTIPLEX, _STRICT = 1, 2, 4


class Quality(enum.IntEnum):
    """What a number is. The values rise as trust falls."""

    EXACT = 0  # counted by instrumentation
    MEASURED = 1  # counted by the kernel or the hardware, all the time
    SCALED = 2  # counted part of the time, and scaled up to all of it
    ESTIMATED = 3  # worked out from another quantity, or simulated
    PARTIAL = 4  # a lower bound: some of the work was not seen


class Figure(NamedTuple):
    value: Optional[int]  # None if the event could not be measured
    unit: str  # "ns", or "" for a plain count
    quality: Quality
    user_only: bool  # True if what happens in the kernel is left out


class Counters:
    """A stopwatch over some events. It starts stopped, at zero, and a `with` block runs it.

    It counts the calling thread, and belongs to it, unless `tid`, `pid` or `cpu` names another target.
    `inherit` adds the threads and processes that the target starts later. With `multiplex=False`, hardware
    events that do not fit the counters at once are an error, and with `strict`, so is an estimate.
    """

    def __init__(self, *events: str, tid: int | None = None, pid: int | None = None, cpu: int | None = None,
                 inherit: bool = False, multiplex: bool = True, strict: bool = False) -> None:
        targets = [(kind, id) for kind, id in ((_THREAD, tid), (_PROCESS, pid), (_CPU, cpu)) if id is not None]
        if len(targets) > 1:
            raise ValueError("counters have one target: give only one of tid, pid and cpu")
        if not all(isinstance(event, str) for event in events):
            raise TypeError("each event is a str, as in Counters('task-clock', 'page-faults')")
        names = (name.strip() for name in ",".join(events).replace("\n", ",").split(","))
        self.events = tuple(dict.fromkeys(filter(None, names)))
        kind, id = targets[0] if targets else (_SELF, 0)
        flags = (_INHERIT if inherit else 0) | (0 if multiplex else _NO_MULTIPLEX) | (_STRICT if strict else 0)
        self._set = _native.Set(",".join(self.events), kind, id, flags)

    def start(self) -> None:
        """Goes on from the present values."""
        self._set.start()

    def stop(self) -> None:
        self._set.stop()

    def reset(self) -> None:
        self._set.reset()

    def read(self) -> dict[str, Figure]:
        """Each event's figure, under the name that it was asked for. The counters may be running."""
        return {event: Figure(value, unit, Quality(quality), user_only)
                for event, (value, unit, quality, user_only) in zip(self.events, self._set.read())}

    def close(self) -> None:
        """Frees what the counters hold in the kernel, as the garbage collector would later."""
        self._set.close()

    def __enter__(self) -> Counters:
        self._set.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._set.stop()
