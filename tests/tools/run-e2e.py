"""run-e2e.py NAME light|wide: runs one suite's share of tests/e2e/test_NAME.py.

A test is wide if tests/wide.tsv lists it, its class or its module, and light otherwise. The table's
names have the form e2e.NAME.CLASS.TEST, where CLASS and TEST are shell patterns.
"""
import collections
import csv
import faulthandler
import importlib
import signal
import sys
import unittest
from fnmatch import fnmatchcase
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
SKIP = 77
HUNG_SECONDS = 590  # A traceback then shows which test hangs, just before ctest's timeout.


def tests_of(suite):
    for item in suite:
        yield from tests_of(item) if isinstance(item, unittest.TestSuite) else [item]


def matches(test, pattern):
    return all(map(fnmatchcase, test.id().split(".")[1:], pattern.split(".")[2:]))


def print_skips(skipped):
    names = collections.defaultdict(list)
    for test, reason in skipped:
        names[reason].append(test.id())
    for reason, (first, *others) in names.items():
        print(f"Skipped {first}{f' and {len(others)} more' if others else ''}: {reason}", file=sys.stderr)


def main(name, suite):
    sys.path.insert(0, str(TESTS / "e2e"))
    tests = list(tests_of(unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(f"test_{name}"))))
    with open(TESTS / "wide.tsv") as table:
        patterns = [row["test"] for row in csv.DictReader(table, delimiter="\t")
                    if row["test"].split(".")[:2] == ["e2e", name]]
    for pattern in patterns:
        if not any(matches(test, pattern) for test in tests):
            return f"tests/wide.tsv lists {pattern}, but there is no such test"
    chosen = [test for test in tests
              if suite == ("wide" if any(matches(test, pattern) for pattern in patterns) else "light")]
    if not chosen:
        return f"test_{name}.py has no test in the {suite} suite; see tests/wide.tsv"
    faulthandler.register(signal.SIGALRM, all_threads=False)
    signal.alarm(HUNG_SECONDS)
    # CI cuts long output, so a test that passes prints only a dot, and the tracebacks come first.
    result = unittest.TextTestRunner().run(unittest.TestSuite(chosen))
    print_skips(result.skipped)
    if not result.wasSuccessful():
        return 1
    skipped = [test for test, _ in result.skipped]
    return SKIP if all(test in skipped for test in chosen) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
