"""Profiles with chosen contents, for tests that need numbers which no run would repeat."""
import contextlib
import sqlite3


def profile(case, name, **tables):
    """An empty run of one second, and then the given rows. A short row is filled with NULL."""
    case.perfloom("stat", "-q", "-e", "task-clock", "-o", name, "--", "true")
    tables.setdefault("event", [(1, "task-clock", "ns", 0, 1000, "measured")])
    with contextlib.closing(sqlite3.connect(case.dir / name)) as db, db:
        for table in ("event", "process", "thread", "process_count", "thread_count", "note"):
            db.execute(f"DELETE FROM {table}")
        db.execute("UPDATE run SET wall_ns = 1000000000")
        for table, rows in tables.items():
            width = len(db.execute(f"PRAGMA table_info({table})").fetchall())
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})",
                           [(*row, *[None] * (width - len(row))) for row in rows])
    return name


def change(case, name, sql):
    with contextlib.closing(sqlite3.connect(case.dir / name)) as db, db:
        db.execute(sql)
