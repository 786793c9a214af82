"""Stacks that unwind rules and the copy alone do not give: assembly, large frames, coroutines."""
import re
from collections import Counter

from support import MS, SOURCE, WithoutPerf, WithPerf, preloading, program
from test_unwind import Recording, folded

# Holds up the collector before each read of a process's memory.
SLOW_READER = """#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>
long process_vm_readv(int pid, void *to, long nr_to, void *from, long nr_from, long flags) {
    usleep(20000);
    return syscall(SYS_process_vm_readv, pid, to, nr_to, from, nr_from, flags);
}
"""


class Scenes(Recording):
    def play(self, scene, binary="hard_stacks", ms=400):
        self.scene(scene, binary=program(binary), ms=ms)

    def ending_in(self, *leaves):
        return Counter({stack: count for stack, count in self.stacks.items() if stack[-1].name in leaves})

    def count_pairs(self):
        """The samples by whether the caller of large() is the one that goes with the leaf; None if it is missing."""
        counts = Counter()
        for stack, count in self.ending_in("left_leaf", "right_leaf").items():
            caller = re.search(r";(left|right);large;", folded(stack))
            counts[caller and stack[-1].name.startswith(caller[1])] += count
        return counts

    def test_assembly_with_no_rules_or_wrong_ones_has_its_true_callers(self):
        self.play("assembly")
        leaves = "kernel", "misruled", "dispatcher"
        self.assertPhases(*(f"main;assembly;repeat;drive;{leaf}" for leaf in leaves))
        self.assertEqual({folded(stack[-5:-1]) for stack in self.ending_in(*leaves)}, {"main;assembly;repeat;drive"})

    def test_a_trampoline_with_no_frame_pointer_hides_no_caller(self):
        for binary in "hard_stacks", "hard_stacks_framed":
            self.play("trampoline", binary)
            self.assertWhole(r"main;through_trampoline;\[jit\];work;repeat;leaf")

    def test_code_that_a_jit_has_replaced_gets_a_new_rule(self):
        self.play("rewritten", ms=200)
        self.assertWhole(r"main;rewritten;repeat;\[jit\]")

    def test_a_later_phase_does_not_get_the_caller_of_an_earlier_one(self):
        self.play("later_phase")
        self.assertGreater(self.ending_in("right_leaf").total(), 30)
        self.assertLess(self.count_pairs()[False], 0.25 * self.ending_in("right_leaf").total())

    def test_a_recursion_far_deeper_than_the_copy(self):
        for binary in "hard_stacks", "hard_stacks_framed":
            self.play("deep", binary)
            self.assertWhole("main;deep(;recurse){2001};work;repeat;leaf")

    def test_a_stack_past_the_limit_is_labelled_counted_and_explained(self):
        self.play("bottomless")
        self.assertRegex(folded(self.stacks.most_common(1)[0][0]), r"^\[cut\](;recurse){10,};work;repeat;leaf$")
        cut = sum(count for stack, count in self.stacks.items() if stack[0].name == "[cut]")
        self.assertEqual(self.query("SELECT cut FROM sampling"), [(cut,)])
        self.assertRegex(self.lost_text(), r"had more than 8192 frames, in \S+/hard_stacks")

    def test_a_large_frame_has_the_caller_of_each_phase(self):
        self.play("phases")
        self.assertPhases(*(f"main;phases;{side};large;{side}_work;repeat;{side}_leaf" for side in ("left", "right")))
        self.assertEqual(self.count_pairs()[False], 0)

    def test_callers_that_change_faster_than_they_are_read_are_left_out(self):
        """Two reads can agree by chance, until the first that differs has shown that they mean nothing."""
        self.play("turns", ms=2000)
        counts = self.count_pairs()
        self.assertGreater(counts.total(), 500)
        self.assertLess(counts[False], 0.1 * counts.total(), counts)
        self.assertIn("-fno-omit-frame-pointer", self.lost_text())

    def test_frame_pointers_give_those_callers_exactly(self):
        self.play("turns", "hard_stacks_framed")
        self.assertPhases(*(f"main;turns;repeat;take_turns;{side};large;{side}_leaf" for side in ("left", "right")))
        self.assertEqual(self.count_pairs()[False], 0)

    def test_two_calls_in_one_function_keep_what_they_share(self):
        self.play("twice", ms=2000)
        self.assertPhases(*(f"main;twice;repeat;call_twice;both_calls;large;{side}_leaf" for side in ("left", "right")))
        source = (SOURCE / "tests/programs/hard_stacks.c").read_text().splitlines()
        stacks = self.ending_in("left_leaf", "right_leaf")
        wrong = sum(count for stack, count in stacks.items() if stack[0].name != "[cut]" and stack[-3].line and
                    stack[-1].name[:-5] not in source[stack[-3].line - 1])
        self.assertLess(wrong, 0.1 * stacks.total())

    def test_a_wait_below_a_large_frame(self):
        self.play("asleep")
        waits = {row["function"]: row["wait_ns"] for row in self.rows("function", "--time", "wait")}
        self.assertGreater(waits["asleep"], 300 * MS)

    def test_a_coroutine_is_whole(self):
        self.play("fiber")
        for stack in self.assertPhases("fiber_body;work;repeat;leaf", "fiber_body;left;large;work;repeat;leaf"):
            self.assertRegex(stack[0].module, r"^libc(\.so\.6|-2\.\d+\.so)$")
        self.assertEqual(stack[1].name, "fiber_body")

    def test_a_handler_on_a_stack_of_its_own(self):
        self.play("signal_stack")
        self.assertWhole("main;on_signal_stack;raise;.+;handler;work;repeat;leaf")


class Kernel(Scenes, WithPerf):
    sampler = "kernel"


class Signal(Scenes, WithoutPerf):
    sampler = "signal"

    def test_samples_from_while_a_read_was_held_up_do_not_get_the_next_phases_caller(self):
        (self.dir / "slow.c").write_text(SLOW_READER)
        self.execute("cc", "-shared", "-fPIC", "slow.c", "-o", "slow.so")
        self.scene("phases", binary=program("hard_stacks"), ms=300, flags=["--no-waits"],
                   env=preloading("./slow.so"))
        counts = self.count_pairs()
        self.assertGreater(counts[True], 0)
        self.assertEqual(counts[False], 0)
