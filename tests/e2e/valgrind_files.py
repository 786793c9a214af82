"""Reads the files that cachegrind and callgrind write."""
import collections
import os


def cachegrind_lines(path):
    """For each function, base name of a file, and line: the counts by the names of their events."""
    lines = collections.defaultdict(collections.Counter)
    for text in path.read_text(errors="replace").splitlines():
        if text.startswith("events:"):
            events = text.split()[1:]
        elif text.startswith("fl="):
            file = os.path.basename(text[3:])
        elif text.startswith("fn="):
            function = text[3:]
        elif text[:1].isdigit():
            line, *counts = map(int, text.split())
            lines[function, file, line].update(dict(zip(events, counts)))
    return lines


def callgrind_totals(path):
    """The instructions of each function with its callees. The inner rounds of a recursion have names of their own."""
    names, totals = {}, collections.Counter()
    for text in path.read_text(errors="replace").splitlines():
        if text.startswith(("fn=", "cfn=")):
            number, _, name = text.split("=", 1)[1].partition(" ")
            names.setdefault(number, name)
            if text.startswith("fn="):
                function = names[number]
        elif text[:1] and text[0] in "0123456789+-*":
            totals[function] += int(text.split()[1])
    return totals
