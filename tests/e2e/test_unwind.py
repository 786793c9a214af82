"""The frames of stacks and their names, on programs whose call chains are known."""
import os
import re
import shutil
import sqlite3
import subprocess
from collections import Counter, namedtuple
from contextlib import closing
from pathlib import Path

from support import MS, SOURCE, WithoutPerf, WithPerf, program, stolen_ns

Frame = namedtuple("Frame", "name module line inlined")
CHAIN = "main;chain;realigned;work;repeat;leaf"
CXX = ("_ZN6shapes4drawEPFvvE", "shapes::draw(void (*)())")
RUST = ("_ZN6shapes5paint17h0123456789abcdefE", "shapes::paint")


def folded(stack):
    return ";".join(frame.name for frame in stack)


class Recording:
    def query(self, sql):
        with closing(sqlite3.connect(self.dir / "perfloom.db")) as db:
            return db.execute(sql).fetchall()

    def record(self, *command, flags=(), **options):
        """Sets `stacks` to the number of samples of each, outermost frame first."""
        before = stolen_ns()
        result = self.perfloom("record", "--sampler", self.sampler, *flags, "--", *command, **options)
        self.stolen_ms = (stolen_ns() - before) // MS
        stacks = {None: ()}
        for id, parent, name, path, line, inlined in self.query("""
                SELECT s.id, parent_id, name, path, line, inlined FROM stack s
                JOIN location l ON l.id = location_id JOIN function f ON f.id = function_id
                LEFT JOIN module m ON m.id = module_id ORDER BY s.id"""):
            stacks[id] = (*stacks[parent], Frame(name, os.path.basename(path or ""), line, inlined))
        self.stacks = Counter()
        for id, count in self.query("SELECT stack_id, count FROM sample"):
            self.stacks[stacks[id]] += count
        return result

    def scene(self, name, *arguments, binary=program("unwind"), ms=200, **options):
        return self.record(binary, name, ms, *arguments, **options)

    def assertPhases(self, *patterns):
        """Most samples are of whole stacks that end in one of these ways. Gives a stack for each way.

        How they divide is left open: on a busy machine, timer ticks fall unevenly on a short run. Time that a
        hypervisor has taken shows as time in the kernel, and does not count.
        """
        phases = [[stack for stack in self.stacks
                   if stack[0].name != "[cut]" and re.search(f"(^|;){pattern}$", folded(stack))]
                  for pattern in patterns]
        shown = "\n".join(f"{count} {folded(stack)[-400:]}" for stack, count in self.stacks.most_common(8))
        self.assertTrue(all(phases), f"{patterns} in\n{shown}")
        in_kernel = sum(count for stack, count in self.stacks.items() if stack[-1].name == "[kernel]")
        self.assertGreater(sum(self.stacks[stack] for phase in phases for stack in phase),
                           0.6 * (self.stacks.total() - min(in_kernel, self.stolen_ms)), f"{patterns} in\n{shown}")
        return [max(phase, key=self.stacks.get) for phase in phases]

    def assertWhole(self, pattern):
        return self.assertPhases(pattern)[0]

    def keep(self, wanted):
        self.stacks = Counter({stack: count for stack, count in self.stacks.items() if wanted(stack[-1])})

    def functions_named(self, name):
        return sum(row == (name,) for row in self.query("SELECT name FROM function"))


class Frames(Recording):
    def test_a_chain_without_frame_pointers(self):
        self.scene("chain")
        self.assertWhole(f"_start;__libc_start_main;([^;]+;)?{CHAIN}")

    def test_rules_in_debug_frame_alone(self):
        self.scene("chain", binary=program("unwind_debug_frame"))
        self.assertWhole(CHAIN)

    def test_a_signal_handler_leads_back_to_what_it_interrupted(self):
        self.scene("signalled")
        self.assertWhole("main;signalled;raise;.+;handler;work;repeat;leaf")

    def test_the_vdso(self):
        self.scene("vdso", ms=400)
        self.keep(lambda leaf: leaf.module == "[vdso]")
        self.assertWhole("main;vdso;repeat;read_clock;clock_ns;clock_gettime;[^;]+")

    def test_threads_and_children_share_their_functions(self):
        self.scene("family")
        self.assertWhole("thread_main;work;repeat;leaf")
        self.assertEqual(self.functions_named("leaf"), 1)

    def test_code_without_rules(self):
        self.scene("no_rules")
        self.assertPhases("main;no_rules;repeat;bare", "main;no_rules;framed;work;repeat;leaf")

    def test_a_jit_with_an_untidy_map(self):
        self.addCleanup(os.unlink, self.scene("jit").stdout.strip())
        self.assertWhole(r"main;jit;JS:\*hot loop\.js:1;work;repeat;leaf")

    def test_garbage_in_the_stack_and_registers(self):
        self.scene("garbage", ms=500)
        ends = Counter(stack[-1].name for stack in self.stacks.elements())
        self.assertEqual(ends.most_common(1)[0][0], "scrambled")
        self.assertEqual(self.query("SELECT count FROM sampling"), [(sum(ends.values()),)])

    def test_unloaded_libraries_keep_their_demangled_names(self):
        self.scene("plugins", program("unwind_cxx.so"), CXX[0], "true", program("unwind_rust.so"), RUST[0], "true")
        self.assertPhases(*(f"main;plugins;{re.escape(name)};work;repeat;leaf" for _, name in (CXX, RUST)))

    def test_a_library_that_is_written_over_and_then_becomes_a_fifo(self):
        self.execute("cp", program("unwind_cxx.so"), "plugin.so")
        self.scene("plugins", "./plugin.so", CXX[0], f"cp {program('unwind_rust.so')} plugin.so",
                   "./plugin.so", RUST[0], "rm plugin.so && mkfifo plugin.so", ms=500)
        self.assertPhases(*(f"main;plugins;{re.escape(name)};work;repeat;leaf" for _, name in (CXX, RUST)))

    def test_a_program_that_deletes_itself(self):
        shutil.copy(program("unwind"), self.dir / "gone")
        self.scene("deleted", "gone", binary="./gone", ms=500)
        self.assertEqual(self.assertWhole("main;deleted;work;repeat;leaf")[-1].module, "gone")

    def assertMostlyWhole(self, *command):
        self.record(*command)
        [(count, cut)] = self.query("SELECT count, cut FROM sampling")
        self.assertGreater(count, 20)
        self.assertLessEqual(cut, 2 + count // 50,
                             [folded(stack)[:200] for stack in self.stacks if stack[0].name == "[cut]"][:5])

    def test_python(self):
        self.assertMostlyWhole("python3", "-c", "import json\nfor i in range(100000): json.dumps({'a': [i]})")

    def test_xz(self):
        self.assertMostlyWhole("sh", "-c", "head -c 1000000 /usr/bin/python3 | xz -T2 >/dev/null")


class KernelFrames(Frames, WithPerf):
    sampler = "kernel"

    def test_a_plt_entry_is_named_by_its_target(self):
        self.scene("plt_faults", ms=1000, flags=["-e", "page-faults", "-c", "1"])
        self.keep(lambda leaf: leaf.name.endswith("@plt"))
        self.assertWhole("main;plt_faults;pthread_testcancel@plt")

    def test_a_static_program(self):
        self.scene("chain", binary=program("unwind_static"))
        self.assertWhole(f"_start;.+;{CHAIN}")


class SignalFrames(Frames, WithoutPerf):
    sampler = "signal"


class Names(Recording, WithoutPerf):
    sampler = "signal"

    def strip(self, *flags):
        """Makes `stripped` and `stripped.debug`."""
        for arguments in (["--only-keep-debug", "--compress-debug-sections", program("unwind"), "stripped.debug"],
                          ["--strip-all", *flags, program("unwind"), "stripped"]):
            self.execute("objcopy", *arguments)

    def test_inlined_frames_have_their_lines(self):
        self.scene("inlining")
        source = (SOURCE / "tests/programs/unwind.c").read_text().splitlines()
        stack, called = self.assertPhases("main;inlining;outer;inner;work;repeat;leaf",
                                          "main;inlining;inner;work;repeat;leaf")
        for frame, inlined in zip(stack[-6:-3], (False, True, True)):
            self.assertIn(f"/* line of {frame.name} */", source[frame.line - 1])
            self.assertEqual(frame.inlined, inlined)
        self.assertFalse(called[-4].inlined)
        self.assertEqual(self.functions_named("inner"), 1)

    def test_a_stripped_function_is_named_by_its_start(self):
        self.strip()
        self.scene("chain", binary="./stripped")
        symbols = subprocess.check_output(["nm", program("unwind")], text=True).splitlines()
        address = {line[2]: int(line[0], 16) for line in map(str.split, symbols) if len(line) == 3}
        self.assertWhole(";".join(rf"stripped\+{address[name]:#x}" for name in CHAIN.split(";")))

    def test_a_debug_file_by_its_link(self):
        self.strip("--add-gnu-debuglink=stripped.debug")
        self.scene("chain", binary="./stripped")
        self.assertTrue(self.assertWhole(CHAIN)[-1].line)

    def test_a_debug_file_by_its_checksum(self):
        self.strip("--add-gnu-debuglink=stripped.debug", "--remove-section=.note.gnu.build-id")
        self.scene("chain", binary="./stripped")
        self.assertWhole(CHAIN)

    def test_a_debug_file_by_build_id(self):
        self.strip()
        id = re.search(r"Build ID: (\w+)", self.execute("readelf", "-n", "stripped").stdout)[1]
        folder = Path("debug/.build-id", id[:2])
        self.execute("install", "-D", "stripped.debug", folder / f"{id[2:]}.debug")
        self.scene("chain", binary="./stripped", env={"PERFLOOM_DEBUG_DIR": "debug"})
        self.assertTrue(self.assertWhole(CHAIN)[-1].line)

    def test_a_debug_file_of_another_build_or_a_fifo_is_passed_over(self):
        self.strip("--add-gnu-debuglink=stripped.debug")
        self.execute("cp", program("unwind_debug_frame"), "stripped.debug")
        self.execute("sh", "-c", "mkdir .debug && mkfifo .debug/stripped.debug")
        self.scene("chain", binary="./stripped")
        self.assertWhole(r"(stripped\+0x\w+;){5}stripped\+0x\w+")
