"""Regions in Python, through ctypes. Try: perfloom stat -- python3 regions.py

The loader has to find the library: install it, or name its folder in LD_LIBRARY_PATH.
"""
import contextlib
import ctypes
import json
import time
from collections.abc import Iterator

# PyDLL keeps the interpreter's lock during a call, which is cheaper for calls this short.
perfloom = ctypes.PyDLL("libperfloom.so.0")


@contextlib.contextmanager
def region(name: str) -> Iterator[None]:
    """For a `with` block, or as a decorator."""
    perfloom.perfloom_region_begin(name.encode())
    try:
        yield
    finally:
        perfloom.perfloom_region_end(None)


@region("batch")
def run_batch() -> None:
    with region("wait for data"):
        time.sleep(0.01)
    with region("parse"):
        json.loads(json.dumps(list(range(100_000))))


if __name__ == "__main__":
    for _ in range(5):
        run_batch()
