"""Profiles as `record --exact` writes them, with chosen stacks and counts."""
import zlib

import made_up

EVENTS = ("instructions", "loads", "L1-dcache-load-misses")
QUALITIES = {"instructions": "exact", "loads": "exact", "L1-dcache-load-misses": "estimated"}


def profile(case, name, samples, events=EVENTS, model="32 KB", thinned=0, has_callers=1, texts=None):
    """A sample is a stack, its count of each event, and perhaps a thread (1 or 2) and a region (1 is "hot").

    A stack is a text such as "main:3 work:10", or a list of pairs. `texts` has the source of some lines, by number.
    """
    functions, locations, stacks, rows, counts = {}, {}, {}, [], []
    for stack, values, *more in samples:
        thread, region = (*more, None)[:2] if more else (1, None)
        at = None
        for function, line in (frame.split(":") for frame in stack.split()) if isinstance(stack, str) else stack:
            place = (functions.setdefault(function, len(functions) + 1), int(line))
            at = stacks.setdefault((at, locations.setdefault(place, len(locations) + 1)), len(stacks) + 1)
        rows.append((thread, at, region, values[0], values[0], len(rows) + 1))
        counts += [(len(rows), event, value) for event, value in enumerate(values[1:], 3) if value]
    totals = [sum(sample[1][i] for sample in samples) for i in range(len(events))]
    checksums = {line: zlib.crc32(text.encode()) & 0xfffff | 1 << 20 for line, text in (texts or {}).items()}
    made_up.profile(
        case, name, note=[("exact", 0, None, "The program ran under Valgrind.")],
        event=[(1, "task-clock", "ns", 0, 1000, "measured"),
               *((i + 2, event, "", 1, totals[i], QUALITIES[event]) for i, event in enumerate(events))],
        sampling=[(events[0], "", "exact", None, 1, totals[0], 0, None, thinned, 1, 0, has_callers)],
        process=[(1, 100, 1, "app")], thread=[(1, 1, 100, "app"), (2, 1, 101, "helper")], region=[(1, None, "hot")],
        module=[(1, "/bin/app", "")], function=[(i, 1, function, "/src/app.c") for function, i in functions.items()],
        location=[(i, function, line, None, 0, None, checksums.get(line)) for (function, line), i in locations.items()],
        stack=[(i, *key) for key, i in stacks.items()], sample=rows, sample_count=counts)
    made_up.change(case, name, f"UPDATE run SET model = '{model}'")
    return name
