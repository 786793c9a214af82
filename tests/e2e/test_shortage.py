"""When something runs out: a clear message, a program that runs on, earlier profiles intact, and nothing left."""
import os
import random
import resource
import signal
from pathlib import Path

import made_up
import made_up_exact
import support
from support import PERFLOOM, program

PATIENT = program("patient")
FAILING_MALLOC = program("failing_malloc.so")
MOST_FAILURES = int(os.environ.get("PERFLOOM_MOST_FAILURES", 25))  # for each command; more is more thorough


class Shortage(support.Case):
    def setUp(self):
        super().setUp()
        self.stat("true")
        self.earlier = (self.dir / "perfloom.db").read_bytes()

    def assertUntouched(self):
        self.assertEqual((self.dir / "perfloom.db").read_bytes(), self.earlier)
        self.assertEqual(list(self.dir.glob(".perfloom*")), [])


class FullDisk(Shortage):
    def on_small_disk(self, script):
        """The disk exists for the script alone, so what is on it is copied back."""
        (self.dir / "disk").mkdir()
        mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=512k none disk && eval "$1"', "sh"]
        if self.execute(*mount, "true", status=None).returncode:
            self.skipTest("cannot mount a small disk in a namespace")
        return self.execute(*mount, f"cp perfloom.db disk; cd disk; {script}; status=$?; rm -f filler; "
                            "cp -a . ..; exit $status", env={"PERFLOOM": PERFLOOM}, status=125)

    def test_a_disk_that_is_full_at_the_start_is_named_before_the_program_runs(self):
        result = self.on_small_disk('cat /dev/zero >filler 2>/dev/null; "$PERFLOOM" record echo ran')
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, "cannot write 'perfloom.db': No space left")
        self.assertUntouched()

    def test_a_disk_that_fills_up_leaves_the_earlier_profile_and_the_new_one_elsewhere(self):
        result = self.on_small_disk('"$PERFLOOM" record sh -c "cat /dev/zero >filler 2>/dev/null; echo ran"')
        self.assertEqual(result.stdout, "ran\n")
        self.assertRegex(result.stderr, "cannot write 'perfloom.db': .*disk is full")
        rescued = Path(result.stderr.split("the profile is in '")[1].split("'")[0])
        self.addCleanup(rescued.unlink)
        self.assertEqual(len(self.rows("process", rescued)), 2)
        self.assertIn("task-clock", result.stderr)
        self.assertUntouched()


class AnyMethod:
    def test_a_killed_collector_leaves_the_program_running_and_no_shared_memory(self):
        def shared_memory():
            return {*Path("/dev/shm").glob("*perfloom*"), *self.dir.iterdir()}

        before = shared_memory()
        collector = self.start(PERFLOOM, "record", "--timeline", PATIENT, "wait")
        self.assertEqual(collector.stdout.readline(), b"waiting\n")
        collector.kill()
        collector.wait()
        self.assertEqual(self.finish(collector, -signal.SIGKILL).stdout, "done\n")
        self.assertEqual(shared_memory(), before)
        self.assertUntouched()

    def record_within(self, kind, limit):
        """Gives whether the program ran. If not, the message has to name the limit."""
        result = self.perfloom("record", PATIENT, status=None,
                               preexec_fn=lambda: resource.setrlimit(kind, (limit, limit)))
        if result.returncode == 0:
            self.assertEqual(result.stdout, "done\n")
            self.assertEqual(len(self.rows("thread")), 3, result.stderr)
            return True
        self.assertEqual((result.returncode, result.stdout), (125, ""), result.stderr)
        self.assertRegex(result.stderr, "(?i)open files|descriptors|ulimit")
        return False

    def test_a_low_limit_on_descriptors_leaves_the_programs_own_open_working(self):
        ran = [self.record_within(resource.RLIMIT_NOFILE, limit) for limit in (5, 6, 7, 8, 10, 12, 16, 24, 32)]
        self.assertEqual(ran[-3:], [True] * 3)

    def test_a_low_limit_on_locked_memory_takes_a_slower_path(self):
        for limit in (0, 64 << 10):
            self.assertTrue(self.record_within(resource.RLIMIT_MEMLOCK, limit))


class Unprivileged(AnyMethod, Shortage, support.WithPerf):
    pass


class Denied(AnyMethod, Shortage, support.WithoutPerf):
    pass


class FailedAllocations(Shortage):
    def fail_each(self, check, name, *command, status=0):
        """Runs the command with one allocation of the program `name` failing, or all from that one on."""
        self.skip_if_sanitized("the sanitizer has an allocator of its own")
        env = {"LD_PRELOAD": FAILING_MALLOC, "FAIL_IN": name}
        self.whole = self.execute(*command, env={**env, "FAIL_AT": "0"}, status=status)
        count = int((self.dir / "allocations").read_text())
        self.assertGreater(count, 3)
        for index in random.Random(1).sample(range(1, count + 1), min(count, MOST_FAILURES)):
            for later in ({}, {"FAIL_ALL_LATER": "1"}):
                (self.dir / "perfloom.db").write_bytes(self.earlier)
                with self.subTest(command=command[1:], allocation=index, **later):
                    check(self.execute(*command, env={**env, "FAIL_AT": str(index), **later}, status=None))

    def assertBlamesMemory(self, result, status):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertRegex(result.stderr, "(?i)perfloom.*memory")

    def test_in_the_library(self):
        def check(result):
            self.assertEqual((result.returncode, result.stdout), (0, "done\n"), result.stderr)
            for line in result.stderr.splitlines():
                self.assertRegex(line, "(?i)memory")

        self.fail_each(check, "patient", PATIENT)
        self.fail_each(check, "patient", PERFLOOM, "record", "-q", "--timeline", "--sampler", "signal", PATIENT)

    def test_in_the_collector(self):
        def check(result):
            self.assertIn(result.stdout, ("", "done\n"))
            if result.returncode:
                self.assertBlamesMemory(result, 125)
            if result.returncode == 0 or (self.dir / "perfloom.db").read_bytes() != self.earlier:
                self.assertEqual(len(self.rows("thread")), 3)
            self.assertEqual(list(self.dir.glob(".perfloom*")), [])

        for command in ("stat", "record"):
            self.fail_each(check, "perfloom", PERFLOOM, command, "-o", "perfloom.db", "--timeline", PATIENT)

    def test_in_libdw_which_leaves_some_unchecked(self):
        self.skip_if_sanitized("the sanitizer has an allocator of its own")
        topics = set()
        for index in (1, 2, 4, 8, 16, 64):
            self.perfloom("record", program("split"), 2, env={
                "LD_PRELOAD": FAILING_MALLOC, "FAIL_IN": "perfloom", "FAIL_LIBRARY": "/libdw", "FAIL_AT": str(index),
                "FAIL_ALL_LATER": "1"})
            report = self.report("function")
            self.assertIn("four", [row["function"] for row in report["rows"]])
            topics.update(loss["topic"] for loss in report["lost"])
        self.assertIn("debug-information", topics)

    def test_a_report_or_an_export_is_whole_or_fails(self):
        def check(result):
            if result.returncode:
                self.assertBlamesMemory(result, 2)
            else:
                self.assertTrue(result.stdout == self.whole.stdout, "the output differs")

        self.perfloom("record", "--timeline", "-o", "full.db", PATIENT)
        # No source needs a search, since glibc's fts_open() crashes without memory.
        (self.dir / "only.c").write_text("int i;\n" * 5)
        made_up.change(self, "full.db", "UPDATE location SET line_file = 'only.c', line = 1 + id % 5")
        for arguments in (["report"], ["report", "--by", "region", "--format", "json"], ["diff", "full.db"],
                          ["report", "perfloom.db"], ["diff", "--format", "html", "full.db"],
                          ["export", "--format", "html", "-o", "-", "--limit", "1", "--source", "."],
                          *(["export", "--format", form, "-o", "-"] for form in ("html", "pprof", "trace", "folded"))):
            self.fail_each(check, "perfloom", PERFLOOM, *arguments, "full.db")

    def test_a_view_of_exact_counts_is_whole_or_fails(self):
        def check(result):
            if result.returncode == 2:
                self.assertBlamesMemory(result, 2)
            else:
                self.assertEqual((result.returncode, result.stdout), (self.whole.returncode, self.whole.stdout))

        made_up_exact.profile(self, "old.db", [("main:4 fill:10", (600, 20, 5))])
        made_up_exact.profile(self, "new.db", [("main:4 fill:10", (900, 20, 5))])
        self.fail_each(check, "perfloom", PERFLOOM, "annotate", "old.db", "fill")
        self.fail_each(check, "perfloom", PERFLOOM, "diff", "old.db", "new.db", "--format", "markdown",
                       "--fail-above", "instructions=1", status=1)
