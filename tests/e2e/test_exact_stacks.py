"""The call stacks of 'record --exact', against scenes with known counts."""
import collections
import contextlib
import os
import re
import sqlite3
from pathlib import Path

import support
from support import program

SCENES = program("exact_stacks")


def cost(rounds, calls=1):
    return (2 * rounds + 1) * calls


class Stacks(support.Case):
    def setUp(self):
        super().setUp()
        if not os.path.exists(SCENES):
            self.skipTest("needs the Valgrind tool, and scenes that gcc has built")

    def play(self, scene, *flags):
        self.perfloom("record", "--exact", *flags, "--", SCENES, scene)

    def work(self, *flags):
        """The stacks that end in work(), from below main(), with '...' for libc's own frames."""
        own = {row["function"] for row in self.rows("function") if row["module"] == "exact_stacks"}
        stacks = collections.Counter()
        for line in self.perfloom("export", "--format", "folded", "-o", "-", *flags).stdout.splitlines():
            stack, weight = line.rsplit(" ", 1)
            names = stack.split(";")[1:]
            if names[-1] == "work":
                names = names[names.index("main") + 1 if "main" in names else 0:-1]
                text = " ".join(name if name in own else "..." for name in names)
                stacks[re.sub(r"(\.\.\. )+", "... ", text + " ").strip()] += int(weight)
        return stacks

    def functions(self, *flags):
        return {row["function"]: row for row in self.rows("function", *flags)}

    def test_a_function_that_makes_a_tail_call_stays_the_caller(self):
        self.play("tail_calls")
        self.assertEqual(self.work(), {"tail_calls": cost(1),
                                       "tail_calls jumps_twice jumps_through_pointer": cost(2),
                                       "tail_calls jumps_to_library ... compare": cost(3),
                                       "tail_calls ping pong ping": cost(4)})
        # Neither the PLT nor the loader, which the first call goes through, is a caller.
        self.assertEqual([row["function"] for row in self.rows("function", "--callers", "qsort")],
                         ["jumps_to_library"])

    def test_longjmp(self):
        self.play("long_jumps")
        self.assertEqual(self.work(), {"long_jumps": cost(1), "long_jumps leaps leaps": cost(2, calls=3)})

    def test_exceptions(self):
        self.play("exceptions")
        self.assertEqual(self.work(), {"exceptions": cost(1) + cost(4), "exceptions cleans throws": cost(2),
                                       "exceptions cleans Cleans::~Cleans()": cost(3)})

    def test_a_handler_stands_on_what_it_interrupts(self):
        self.play("signals")
        self.assertEqual(self.work(), {"signals": cost(1), "signals raises ... returns_from_signal": cost(2),
                                       "signals catches_fault faults leaps_from_signal": cost(3, calls=2),
                                       "signals raises": cost(4), "signals catches_fault": cost(5, calls=2)})

    def test_a_coroutine_has_a_stack_of_its_own(self):
        self.play("coroutines")
        self.assertEqual(self.work(), {"coroutines": cost(1), "in_coroutine yields": cost(2, calls=2),
                                       "coroutines resumes": cost(3, calls=3)})
        rows = self.functions()
        self.assertGreater(rows["main"]["total"], rows["coroutines"]["total"])

    def test_threads_regions_and_a_forked_child_get_their_own(self):
        self.play("tasks", "-e", "instructions,taken-branches,stores,L1-icache-load-misses,branch-misses")
        self.assertEqual(self.work(), {"tasks": cost(1) + cost(4) + cost(5), "... in_thread": cost(2),
                                       "tasks splits": cost(3)})
        self.assertEqual(self.work("--region", "beside"), {"... in_thread": cost(2)})
        self.assertEqual(self.work("--region", "inner"), {"tasks": cost(4), "tasks splits": cost(3)})
        by_thread = self.rows("function", "--per", "thread")
        self.assertEqual(sorted((row["self"], row["self_taken-branches"]) for row in by_thread
                                if row["function"] == "work"),
                         [(cost(2), 1), (cost(3), 2), (cost(1) + cost(4) + cost(5), 7)])
        for thread in self.rows("thread"):
            for event in "instructions", "taken-branches", "stores", "L1-icache-load-misses", "branch-misses":
                self.assertEqual(sum(row[f"self_{event}"] for row in by_thread if row["tid"] == thread["tid"]),
                                 thread[event], event)

    def test_only_a_deep_recursion_is_folded(self):
        self.play("recursion")
        stacks = self.work()
        self.assertEqual([stacks.pop(stack) for stack in ("recursion", "recursion sinks sinks sinks")],
                         [cost(1), cost(2)])
        (deep, weight), = stacks.items()
        self.assertEqual((weight, set(deep.split())), (cost(2), {"recursion", "sinks"}))
        self.assertBetween(deep.count("sinks"), 200, 300)
        rows = self.functions()
        self.assertEqual(rows["sinks"]["total"], rows["sinks"]["self"] + 2 * cost(2))
        self.assertEqual(rows["sinks"]["quality"], "exact")

    def test_past_the_limit_only_the_split_among_callers_is_an_estimate(self):
        self.play("many_stacks", "--most-stacks", 20000)
        rows = self.functions()
        self.assertEqual(rows["work"]["self"], cost(5, calls=3 * 8 ** 6))
        self.assertEqual(self.functions("--region", "late")["work"]["self"], cost(5, calls=2 * 8 ** 6))
        self.assertEqual(sum(row["self"] for row in self.rows("function")), self.totals()["instructions"])
        self.assertEqual(rows["void fans<0>()"]["total"], rows["void fans<0>()"]["self"] + rows["work"]["self"])
        self.assertEqual(rows["twice"]["total"] - rows["twice"]["self"],
                         2 * (rows["once"]["total"] - rows["once"]["self"]))
        self.assertEqual(self.functions("--region", "late")["many_stacks"]["quality"], "exact")
        callers = self.functions("--callers", "void fans<6>()")
        self.assertAlmostEqual(callers["twice"]["total"] / callers["once"]["total"], 2, delta=0.01)
        self.assertIn("estimated", callers["twice"]["quality"])

    def test_the_totals_that_are_counted_apart_are_those_of_whole_stacks(self):
        events = ["instructions", "taken-branches", "L1-icache-load-misses", "cache-misses", "branch-misses"]
        for scene in "tail_calls", "long_jumps", "exceptions", "signals", "coroutines", "tasks", "recursion":
            self.play(scene, "-e", ",".join(events))
            whole = self.rows("function", "--per", "thread")
            with contextlib.closing(sqlite3.connect(self.dir / "perfloom.db")) as profile, profile:
                profile.execute("UPDATE sampling SET thinned = 1")
            counted = {(row["tid"], row["function"]): [row[event] for event in events]
                       for row in self.rows("function", "--per", "thread")
                       if row["module"] == "exact_stacks" and "total=estimated" not in row["quality"]}
            self.assertIn(scene, [name for _, name in counted])
            self.assertEqual(counted, {key: [row[event] for event in events] for row in whole
                                       if (key := (row["tid"], row["function"])) in counted})

    def test_a_program_that_is_replaced_keeps_its_own_names(self):
        for name in "alpha", "beta":
            (self.dir / "p.c").write_text(f"void {name}(void) {{ usleep(300000); }} int main() {{ {name}(); }}")
            self.execute("cc", "-include", "unistd.h", "-o", name, "p.c")
        (self.dir / "libperfloom-demo").mkdir()
        (self.dir / "libperfloom-demo").chmod(0o777)
        self.perfloom("record", "--exact", "sh", "-c",
                      'p=libperfloom-demo/p; for x in alpha beta; do cp $x $p; $p; rm $p; done')
        rows = self.functions()
        self.assertEqual(rows["alpha"]["self"], rows["beta"]["self"])
        self.assertEqual(self.lost_text(), "")

    def test_stacks_that_a_wild_pointer_has_spoilt_are_reported(self):
        self.perfloom("record", "--exact", program("exact_scribble"))
        self.assertIn("do not add up", self.lost_text())

    def test_an_inlined_function_gets_only_its_own_instructions(self):
        self.play("inlined", "-e", "instructions,loads")
        rows = self.functions()
        self.assertEqual((rows["one_load"]["self"], rows["one_load"]["self_loads"]), (1000, 1000))
        self.assertEqual(rows["inlined"]["total"], rows["inlined"]["self"] + 1000)

    def test_dot_products_and_bit_tests_count_as_on_a_cpu(self):
        if " avx " not in Path("/proc/cpuinfo").read_text():
            self.skipTest("this CPU has no AVX")
        self.play("inflated", "-e", "sp-operations,dp-operations,loads,stores")
        row = self.functions()["inflated"]
        # The one load is that of the return.
        self.assertEqual([row[event] for event in ("sp-operations", "dp-operations", "loads", "stores")],
                         [7 + 7 + 14, 3, 1, 0])
