"""Counts by instrumentation."""
import os
import re
import signal

import support
from support import program

KNOWN, SORT = program("known_counts"), program("sort_example")
EACH_ROUND = {"instructions": 28, "retired-instructions": 25,
              "branches": 7, "conditional-branches": 4, "unconditional-branches": 3,
              "taken-branches": 2, "not-taken-branches": 2, "loads": 5, "stores": 4, "loads-and-stores": 9,
              "fp-instructions": 6, "fp-operations": 32, "sp-operations": 29, "dp-operations": 3}
ALL = ",".join(EACH_ROUND)


class Exact(support.Case):
    needs_exact = True

    def exact(self, *command, flags=(), **options):
        done = self.stat(*command, flags=["--exact", *flags], **{"status": None, **options})
        if done.returncode == 77:
            self.skipTest("this CPU has no FMA")
        self.assertEqual(done.returncode, options.get("status", 0), done.stderr)
        return done


class AnyMethod:
    def test_a_handler_that_is_slower_than_its_period_leaves_time_for_the_program(self):
        self.exact(program("papi_overflow"), "slow", "PAPI_TOT_INS", "1000")

    def test_known_loops_match_for_every_event_in_each_thread_of_a_forked_program(self):
        lines = self.exact(KNOWN, ALL, flags=["-e", ALL]).stdout.splitlines()
        threads = {row["tid"]: row for row in self.rows("thread")}
        regions = {(row["tid"], row["name"]): row for row in self.rows("region", "--per", "thread")}
        self.assertEqual(len(lines), 4)
        for tid, rounds, *values in (map(int, line.split()) for line in lines):
            expected = {event: each * rounds for event, each in EACH_ROUND.items()}
            self.assertEqual(dict(zip(EACH_ROUND, values)), expected)
            self.assertEqual((threads[tid]["name"], threads[tid]["quality"]), ("known_counts", "exact"))
            for event, count in expected.items():
                self.assertBetween(threads[tid][event], count, count + 200_000, event)
                self.assertEqual(regions[tid, "long"][event] - regions[tid, "short"][event], count, event)


class Unprivileged(AnyMethod, Exact):
    def test_a_program_can_ask_for_more_events_at_run_time_by_papis_names(self):
        lines = self.exact(KNOWN, "PAPI_SP_OPS,papi_br_tkn,loads").stdout.splitlines()
        for _, rounds, *values in (map(int, line.split()) for line in lines):
            self.assertEqual(values, [29 * rounds, 2 * rounds, 5 * rounds])
        self.assertEqual(list(self.totals()), ["instructions", "task-clock"])

    def test_totals_agree_with_cachegrinds_on_real_programs(self):
        (self.dir / "text").write_text(" ".join(str(i * i % 9973) for i in range(60000)))
        for command in (["xz", "-c", "-1", "text"], ["awk", "BEGIN { for (i = 0; i < 400000; i++) s += i % 7 }"]):
            theirs = self.execute("valgrind", "--tool=cachegrind", "--cache-sim=no", "--vex-guest-chase=no",
                                  *command).stderr
            self.exact(*command)
            self.assertAlmostEqual(self.totals()["instructions"] / int(re.search(r"I +refs: +([\d,]+)", theirs)[1]
                                                                       .replace(",", "")), 1, delta=0.001)

    def test_exec_and_a_kill_keep_the_counts_and_the_names(self):
        self.exact("sh", "-c", f"{program('loops')}; exec sh -c 'kill -KILL $$'", status=128 + signal.SIGKILL)
        self.assertEqual([row["command"] for row in self.rows("process")], ["loops", "loops", "sh"])
        self.assertBetween(self.totals()["instructions"], 210_000_000, 212_000_000)
        self.assertIn("distorted", self.report("event")["notes"][-1]["text"])

    def test_record_gives_instructions_per_function(self):
        self.perfloom("record", "--exact", program("loops"))
        top = self.rows("function")[0]
        self.assertEqual((top["function"], top["quality"]), ("run", "exact"))
        self.assertBetween(top["self"], 210_000_000, 210_000_300)

    def test_the_gate_catches_two_percent_and_raises_no_false_alarm_in_20_of_20_runs(self):
        self.exact(SORT, 50000)
        (self.dir / "perfloom.db").rename(self.dir / "old.db")
        regions = {row["name"]: row["instructions"] for row in self.rows("region", "old.db")}
        for count, verdict in ((50000, 0), (51000, 1)) * 20:
            self.exact(SORT, count)
            self.perfloom("diff", "old.db", "perfloom.db", "--fail-above", "instructions=1%", status=verdict)
            if not verdict:
                self.assertEqual({row["name"]: row["instructions"] for row in self.rows("region")}, regions)
        self.assertRegex(self.perfloom("diff", "old.db", "perfloom.db", "--by", "region").stdout,
                         r"change\n +sort +instructions")

    def test_messages_lead_to_it_and_say_what_it_needs(self):
        if not support.HAVE_PMU:
            for event in ("instructions", "fp-operations", "PAPI_LD_INS"):
                self.assertRefused(["stat", "-e", event, "true"], 125, "--exact")
        self.assertRegex(self.perfloom("doctor").stdout, "exact counts +yes")
        self.assertRegex(self.perfloom("list", "--exact").stdout, "loads +exact")
        self.assertRefused(["stat", "--exact", "-p", os.getpid()], 125, "--exact")
        self.assertRefused(["stat", "--exact", "no-such-program"], 127, "not found")


class Denied(AnyMethod, Exact, support.WithoutPerf):
    pass
