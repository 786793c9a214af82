"""Regions in Python. Try: pip install ./python && perfloom stat -- python3 examples/regions.py"""
import json
import time

import perfloom


@perfloom.region("batch")
def run_batch() -> None:
    with perfloom.region("wait for data"):
        time.sleep(0.01)
    with perfloom.region("parse"):
        json.loads(json.dumps(list(range(100_000))))


if __name__ == "__main__":
    for _ in range(5):
        run_batch()
