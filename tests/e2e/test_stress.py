"""A random mix of all that programs do, with the profile held against the program's own tally.

PERFLOOM_STRESS_SECONDS has the ways of running take turns for that long, with new seeds and larger runs.
PERFLOOM_STRESS_SEED and PERFLOOM_STRESS_STEPS repeat a run that failed.
"""
import collections
import errno
import itertools
import json
import os
import sys
import time

import support
from support import program

SECONDS = float(os.environ.get("PERFLOOM_STRESS_SECONDS", 0))
SEED = int(os.environ.get("PERFLOOM_STRESS_SEED", time.time() if SECONDS else 1))
STEPS = int(os.environ.get("PERFLOOM_STRESS_STEPS", 60 if SECONDS else 20))

Way = collections.namedtuple("Way", "arguments denial settings", defaults=(None, {}))
WAYS = [
    Way(["stat"]),
    Way(["stat"], denial=errno.EPERM),
    Way(["record"]),
    Way(["record"], denial=errno.EPERM),
    Way(["record", "--sampler", "signal"]),
    Way(["stat", "--timeline", "-e", "task-clock,page-faults"], settings={"PERFLOOM_NO_AGENT": "1"}),
]


class Stress(support.Case):
    def check(self, way, seed):
        self.denial, self.settings = way.denial, way.settings
        # The leak checker starts a process of its own at each exit, which the tally does not know.
        done = self.perfloom(*way.arguments, "-q", "-o", "perfloom.db", "--", "env", "LSAN_OPTIONS=detect_leaks=0",
                             program("stress"), seed, STEPS, program("unwind_cxx.so"))
        self.assertEqual(done.stderr, "")
        tally = json.loads(done.stdout)
        report = self.report("process")
        context = f"{report['lost']} {report['notes']}"
        self.assertEqual(len(report["rows"]), tally["processes"], context)
        self.assertEqual(sum(row["threads"] for row in report["rows"]), tally["threads"], context)
        calls = collections.Counter()
        for row in self.rows("region"):
            calls[row["name"]] += row["calls"]
        self.assertBetween(calls.pop("doomed", 0), tally["doomed_least"], tally["doomed_most"], context)
        self.assertEqual(calls, collections.Counter(tally.pop("calls")), context)
        # The kernel's clock is not the set's, so the library reports a period of time up to half of it early.
        # And a set runs on between its last overflow and its stop, which can complete one more.
        self.assertAlmostEqual(tally["periods"], tally["periods_due"], delta=tally["watches"])
        if "record" in way.arguments:
            self.assertIn("take_steps", [row["function"] for row in self.rows("function")])
        return {**tally, "calls": sum(calls.values()), "runs": 1}

    def test_the_totals_match_the_programs_own_tally(self):
        start, totals = time.monotonic(), collections.Counter()
        for seed in itertools.count(SEED):
            for way in WAYS:
                with self.subTest(seed=seed, steps=STEPS, way=way):
                    totals.update(self.check(way, seed))
                if SECONDS and time.monotonic() - start >= SECONDS:
                    break
            if time.monotonic() - start >= SECONDS:
                break
        print(f"\n{time.monotonic() - start:.0f} s, seeds {SEED} to {seed}: {dict(totals)}", file=sys.stderr)
        self.assertTrue(all(totals[kind] for kind in ("execs", "kills", "loads", "watches", "doomed_most")), totals)
