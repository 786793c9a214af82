"""Reading the profiles of many ranks."""
import contextlib
import shutil
import sqlite3
import tempfile
from pathlib import Path

from harness import BUILD, PERFLOOM, Command, cost, peak_megabytes, show


def merge() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        cost([PERFLOOM, "record", "-o", "one.db", BUILD / "programs" / "split", "3"])
        for count in (100, 1000):
            Path(str(count)).mkdir()
            for rank in range(count):
                with contextlib.closing(sqlite3.connect(shutil.copy("one.db", f"{count}/{rank}.db"))) as db:
                    db.executescript(f"PRAGMA synchronous = OFF; UPDATE run SET rank = {rank}")
        few: Command = [PERFLOOM, "report", "100", "--by", "region"]
        many: Command = [PERFLOOM, "report", "1000", "--by", "region"]
        show("merging 1,000 profiles: seconds", "", cost(many).seconds, at_most=10)
        memory = peak_megabytes(many)
        show("  memory over that for 100", f"{memory:.0f} MB", memory / peak_megabytes(few), at_most=1.5)


BENCHMARKS = [merge]
