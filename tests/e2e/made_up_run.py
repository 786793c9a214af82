"""Makes up a profile from what each thread did, and when. Times are milliseconds."""
import collections

import made_up
from support import MS

SLICE = 10
LONG_WAIT = 100
MODULES = {"pthread_mutex_lock": "/lib/libc.so.6", "MPI_Allreduce": "/lib/libmpi.so.40"}


def ns(ms):
    return None if ms is None else round(ms * MS)


class Run:
    """A stack is a text such as "main:10 solve:25", or a list of names. A region is a path such as "step/solve"."""

    def __init__(self, wall=1000, source="/src/app.c"):
        self.wall, self.source = wall, source
        self.rows = collections.defaultdict(list)
        self.ids = collections.defaultdict(dict)
        self.slices = {"sample": collections.Counter(), "wait": collections.Counter()}

    def id(self, table, *key):
        return self.ids[table].setdefault(key, len(self.ids[table]) + 1)

    def add(self, table, *row):
        self.rows[table].append((len(self.rows[table]) + 1, *row))
        return len(self.rows[table])

    def process(self, pid, name, start=0, end=None, rank=None, arguments=None):
        """Returns its main thread."""
        self.add("process", pid, 1, name, ns(start), ns(end or self.wall), rank, "node", arguments)
        return self.thread(pid, name)

    def thread(self, tid, name):
        """Adds one to the latest process."""
        process = self.rows["process"][-1]
        return self.add("thread", process[0], tid, name, *process[4:6])

    def region(self, path):
        region = None
        for name in path.split("/") if isinstance(path, str) else path or []:
            region = self.id("region", region, name)
        return region

    def stack(self, frames):
        stack = None
        for name, _, line in ((frame.partition(":") for frame in frames.split()) if isinstance(frames, str) else
                              ((frame, "", "") for frame in frames)):
            module = self.id("module", MODULES.get(name, "/bin/app"), "")
            function = self.id("function", module, name, "" if name in MODULES else self.source)
            stack = self.id("stack", stack, self.id("location", function, int(line) if line else None, None, 0))
        return stack

    def fill(self, table, key, start, end):
        for at in range(start - start % SLICE, end, SLICE):
            self.slices[table][at, key] += min(end, at + SLICE) - max(start, at)

    def runs(self, thread, start, end, frames, region=None):
        self.fill("sample", self.id("sample", thread, self.stack(frames), self.region(region)), start, end)

    def waits(self, thread, start, end, frames, reason, region=None):
        wait = self.id("wait", thread, self.stack(frames), self.region(region), reason)
        if end - start >= LONG_WAIT:
            self.add("long_wait", wait, ns(start), ns(end))
        else:
            self.fill("wait", wait, start, end)

    def span(self, thread, start, end, region):
        """With no end, it was open when its process died."""
        self.rows["span"].append((thread, self.region(region), ns(start), ns(end)))

    def launch(self, thread, at, start, end, name, frames, region=None):
        self.add("dispatch", thread, self.id("kernel", name, name), self.id("device", "cuda", "Card"),
                 self.region(region), 1, "ok" if end else "untimed", None, ns(at), ns(start), ns(end), *[None] * 7,
                 self.stack(frames))

    def copy(self, thread, at, start, end, direction, frames, region=None):
        self.add("copy", thread, self.id("device", "cuda", "Card"), self.region(region), self.stack(frames), 1,
                 direction, 4096, ns(at), ns(start), ns(end), "ok")

    def sum_up_samples(self, tables):
        totals = {table: collections.Counter() for table in self.slices}
        for table, slices in self.slices.items():
            tables[table + "_time"] = [(ns(at + SLICE / 2), key, ms, ns(ms)) for (at, key), ms in slices.items()]
            for (_, key), ms in slices.items():
                totals[table][key] += ms
        for _, wait, start, end in self.rows["long_wait"]:
            totals["wait"][wait] += (end - start) // MS
        tables["sample"] = [(*key, totals["sample"][i], ns(totals["sample"][i]), i) for i, *key in tables["sample"]]
        tables["wait"] = [(i, *key, totals["wait"][i], ns(totals["wait"][i])) for i, *key in tables["wait"]]
        count = sum(totals["sample"].values())
        tables["sampling"] = [("task-clock", "ns", "signal", MS, 0, count, 0, ns(SLICE), 0, 1, 1)] if count else []
        tables["event"] = [(1, "task-clock", "ns", 0, ns(count), "measured")]
        threads, processes = collections.Counter(), collections.Counter()
        for thread, _, _, _, weight, _ in tables["sample"]:
            threads[thread] += weight
            processes[self.rows["thread"][thread - 1][1]] += weight
        for table, sums in (("thread_count", threads), ("process_count", processes)):
            tables[table] = [(owner, 1, weight, "measured") for owner, weight in sums.items()]

    def sum_up_spans(self, tables):
        lengths, inner, still_open = collections.defaultdict(list), collections.Counter(), collections.Counter()
        for thread, region, start, end in self.rows["span"]:
            length = (end or self.rows["thread"][thread - 1][5]) - start
            lengths[region, thread].append(length)
            inner[tables["region"][region - 1][1], thread] += length
            if not end:
                still_open[region, thread] += 1
                tables["last_region"].insert(0, (thread, region, length, 0))
        tables["region_event"] = [(1, "task-clock", "ns", 0)] if lengths else []
        tables["region_use"] = [(i, *key, len(each), still_open[key], sum(each), sum(each) - inner[key], min(each),
                                 max(each), 0) for i, (key, each) in enumerate(lengths.items(), 1)]

    def save(self, case, name="perfloom.db"):
        tables = collections.defaultdict(list, self.rows)
        tables.update({table: [(i, *key) for key, i in ids.items()] for table, ids in self.ids.items()})
        self.sum_up_samples(tables)
        self.sum_up_spans(tables)
        made_up.profile(case, name, **tables)
        made_up.change(case, name, f"UPDATE run SET wall_ns = {ns(self.wall)}, command = 'app --steps 8'")
        return name


def job(**options):
    """Eight steps that compute, launch a kernel and wait. The sixth stalls from 440 to 760, and a child dies at 608."""
    run = Run(**options)
    main = run.process(100, "app")
    worker = run.thread(101, "worker")
    child = run.process(200, "packer", 200, 608)
    run.runs(main, 0, 100, "main:10 parse:20 copy:30")
    for step, at in enumerate((100, 160, 220, 280, 340, 400, 760, 820)):
        end = at + (360 if step == 5 else 60)
        run.span(main, at, end, "step")
        run.span(main, at, at + 40, "step/solve")
        run.span(main, at + 40, end, "step/exchange")
        run.runs(main, at, at + 23, "main:11 solve:40 multiply:50", "step/solve")
        run.runs(main, at + 23, at + 30, "main:11 solve:40 multiply:52", "step/solve")
        run.runs(main, at + 30, at + 40, "main:11 solve:41 solve:42 copy:30", "step/solve")
        run.waits(main, at + 40, end, "main:12 exchange:60 pthread_mutex_lock", "futex", "step/exchange")
        run.launch(main, at + 5, at + 10, at + 30 + step, "saxpy", "main:11 solve:43", "step/solve")
        run.copy(main, at + 42, at + 45, at + 55, "to-host", "main:12 exchange:61", "step/exchange")
    run.launch(main, 890, 900, 950, "reduce", "main:13 save:70")
    run.runs(main, 880, 930, "main:13 save:71")
    run.waits(main, 930, 1000, "main:13 save:72", "write")
    run.span(worker, 0, 500, "solve")
    run.runs(worker, 0, 500, "work:80 multiply:50", "solve")
    run.waits(worker, 500, 1000, "work:81", "clock_nanosleep")
    run.span(child, 200, None, "pack")
    run.span(child, 300, None, "pack/block")
    run.runs(child, 200, 300, "main:14 compress:90", "pack")
    run.runs(child, 300, 600, "main:14 compress:91 copy:30", "pack/block")
    return run
