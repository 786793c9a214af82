"""The page of large made-up profiles, in Chromium: the time until it is drawn, and until each change is."""
import contextlib
import json
import random
import sqlite3
import statistics
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import PERFLOOM, ROOT, cost, medians, output, show

sys.path.append(str(ROOT / "tests" / "e2e"))
from browser import Chromium  # noqa: E402

MS = 10**6
WALL_NS = 125_000 * MS
THREADS = 8
REGIONS = 40
FUNCTIONS = 20_000
LINES = 5  # of each function
ROUNDS = 3

State = Mapping[str, str | int]

# A task that is posted from an animation frame runs once that frame has been painted.
PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)));"

SELECTIONS: Sequence[State] = [
    {"from": 10_000 * MS, "to": 110_000 * MS}, {"thread": 2}, {"thread": 0}, {"region": 1}, {"region": 0},
    {"time": "wall"}, {"from": -1, "to": -1}, {"time": "cpu"}]


@contextlib.contextmanager
def made_up(path: Path) -> Iterator[sqlite3.Connection]:
    """A run with threads and with regions four deep, for the caller to fill."""
    output([PERFLOOM, "stat", "-q", "-e", "task-clock", "-o", path, "--", "true"])
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.executescript(f"""
            DELETE FROM thread; DELETE FROM thread_count;
            UPDATE run SET wall_ns = {WALL_NS}; UPDATE process SET start_ns = 0, end_ns = {WALL_NS};""")
        db.executemany(f"INSERT INTO thread VALUES (?1, 1, 100 + ?1, 'worker', 0, {WALL_NS})",
                       [(i + 1,) for i in range(THREADS)])
        db.executemany("INSERT INTO region VALUES (?, ?, ?)",
                       [(i + 1, i if i % 4 else None, f"phase {i}") for i in range(REGIONS)])
        yield db


def add_stacks(db: sqlite3.Connection, dice: random.Random, count: int) -> list[int]:
    """Gives stacks of 20 to 40 frames, which share only their first few."""
    db.executemany("INSERT INTO module VALUES (?1, '/lib/lib' || ?1 || '.so', '')", [(i + 1,) for i in range(20)])
    db.executemany("INSERT INTO function VALUES (?, ?, ?, ?, NULL)",
                   [(i + 1, i % 20 + 1, f"solver::Part{i % 97}::step{i}(int)", f"/src/part{i % 500}.cpp")
                    for i in range(FUNCTIONS)])
    db.executemany("INSERT INTO location (id, function_id, line, inlined) VALUES (?, ?, ?, 0)",
                   [(i + 1, i // LINES + 1, i % 1000 + 1) for i in range(FUNCTIONS * LINES)])
    ids: dict[tuple[int | None, int], int] = {}
    leaves = []
    for _ in range(count):
        frame = 0
        for depth in range(dice.randint(20, 40)):
            location = LINES * (10 * depth + dice.randrange(depth + 1)) if depth < 8 else dice.randrange(
                FUNCTIONS * LINES)
            frame = ids.setdefault((frame or None, location + 1), len(ids) + 1)
        leaves.append(frame)
    db.executemany("INSERT INTO stack VALUES (?, ?, ?)", ((frame, *key) for key, frame in ids.items()))
    return leaves


def make_samples(path: Path) -> None:
    """Each of the 100,000 stacks has ten samples, in slices of time of their own. A tenth of them are waits."""
    dice = random.Random(1)
    with made_up(path) as db:
        db.execute("INSERT INTO sampling VALUES ('task-clock', 'ns', 'signal', ?, 0, 900000, 0, ?, 0, 1, 1, 1)",
                   (MS, 10 * MS))
        for i, leaf in enumerate(add_stacks(db, dice, 100_000), 1):
            row = (i, i % THREADS + 1, leaf, dice.randint(1, REGIONS))
            if i % 10:
                db.execute(f"INSERT INTO sample VALUES (?2, ?3, ?4, 10, {10 * MS}, ?1)", row)
            else:
                db.execute(f"INSERT INTO wait VALUES (?, ?, ?, ?, 'futex', 10, {10 * MS})", row)
            db.executemany(f"INSERT INTO {'sample' if i % 10 else 'wait'}_time VALUES (?, {i}, 1, {MS})",
                           [(ns,) for ns in dice.sample(range(5 * MS, WALL_NS, 10 * MS), 10)])


def make_spans(path: Path) -> None:
    dice = random.Random(1)
    nests = 250_000 // THREADS
    step = WALL_NS // nests
    with made_up(path) as db:
        for thread in range(1, THREADS + 1):
            db.executemany(f"INSERT INTO span VALUES ({thread}, ?, ?, ?, NULL)", (
                (nest * 4 % REGIONS + depth + 1, nest * step + depth * 1000 + dice.randrange(1000),
                 nest * step + step * (4 - depth) // 5 + dice.randrange(step // 5))
                for nest in range(nests) for depth in range(4)))
        db.execute("""
            INSERT INTO region_use (region_id, thread_id, calls, open, wall_ns, self_wall_ns)
            SELECT region_id, thread_id, count(*), 0, sum(end_ns - start_ns), sum(end_ns - start_ns) / 4
            FROM span GROUP BY 1, 2""")


def make_launches(path: Path) -> None:
    dice = random.Random(1)
    step = WALL_NS // 500_000
    with made_up(path) as db:
        leaves = add_stacks(db, dice, 1000)
        db.execute("INSERT INTO device VALUES (1, 'cuda', 'GPU', NULL, NULL)")
        db.executemany("INSERT INTO kernel VALUES (?1, 'kernel' || ?1, 'kernel' || ?1)", [(i + 1,) for i in range(200)])
        db.executemany("""
            INSERT INTO dispatch (thread_id, kernel_id, device_id, region_id, queue, status, launch_ns, start_ns,
                                  end_ns, stack_id, grid_x, grid_y, grid_z, group_x, group_y, group_z)
            VALUES (?1, ?2, 1, ?3, ?1, 'ok', ?4, ?4 + 5000, ?4 + 5000 + ?5, ?6, 1024 * ?2, 1, 1, 256, 1, 1)""", (
            (i % THREADS + 1, i % 200 + 1, i % REGIONS + 1, i * step, dice.randrange(1000, step), leaves[i % 1000])
            for i in range(500_000)))


def seconds_to_open(browser: Any, page: Path) -> float:
    """The browser's helper returns two frames after the page has drawn itself, so this is a little too long."""
    browser.open(page)
    return float(browser.evaluate("performance.now()")) / 1000


def ms_to_redraw(browser: Any, changes: State) -> float:
    """This is until what is in the window has been painted. A table below that follows a frame later."""
    browser.settle()
    return float(browser.evaluate(f"""perfloom.ready.then(async app => {{
        const start = performance.now();
        app.change({json.dumps(changes)});
        {PAINTED}
        return performance.now() - start;
    }})"""))


def show_opening(browser: Any, what: str, profile: Path) -> Path:
    page = profile.with_suffix(".html")
    exported = cost([PERFLOOM, "export", profile, "-o", page]).seconds
    show(f"page of {what}: seconds to open", f"{page.stat().st_size / 2**20:.1f} MB, exported in {exported:.1f} s",
         statistics.median(seconds_to_open(browser, page) for _ in range(ROUNDS)), at_most=2)
    return page


def show_redraws(browser: Any, page: Path, what: str, setting: State, steps: Sequence[State]) -> None:
    """Each round has a fresh page, so that nothing is remembered from the one before."""
    rounds = []
    for _ in range(ROUNDS):
        browser.open(page)
        ms_to_redraw(browser, setting)
        if "table" in setting:
            browser.evaluate("perfloom.ready.then(app => app.go({at: 'tables'}))")
        rounds.append([ms_to_redraw(browser, step) for step in steps])
        if errors := browser.errors():
            raise RuntimeError(errors)
    ms, step = max(zip(medians(rounds), map(json.dumps, steps)))
    show(f"  {what}: ms at worst", step, ms, at_most=100)


def page() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Chromium()) as browser:
        samples, spans, launches = (Path(folder, name + ".db") for name in ("samples", "spans", "launches"))
        make_samples(samples)
        shown = show_opening(browser, "a million samples", samples)
        settings: dict[str, State] = {
            "a new selection": {}, "with the graph inverted": {"invert": True}, "with a function open": {"fn": 2},
            "with a search": {"search": "step12"}, "with the table by line": {"table": "line"}}
        for what, setting in settings.items():
            show_redraws(browser, shown, what, setting, SELECTIONS)

        for what, make, profile, sums, rows, column, name in (
                ("a million spans", make_spans, spans, "region", "span", "wall_ns", "phase"),
                ("500,000 launches", make_launches, launches, "kernel", "dispatch", "duration_ns", "kernel12")):
            make(profile)
            shown = show_opening(browser, what, profile)
            for view in (sums, rows):
                show_redraws(browser, shown, f"a new selection, by {view}", {"table": view}, SELECTIONS)
            show_redraws(browser, shown, "a sort or a filter", {"table": rows},
                         [{"sort": "-" + column}, {"sort": column}, {"filter": name}, {"sort": "start_ns"}])


BENCHMARKS = [page]
