"""`perfloom stacks`, on programs that hang in known places."""
import errno
import json
import os
import signal
from collections import Counter
from pathlib import Path

import support
from support import program

WAITS = program("waits")


def line_of(text, source="waits.c"):
    lines = (support.SOURCE / "tests" / "programs" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


class CensusCase(support.Case):
    def skip_under_yama(self):
        yama = Path("/proc/sys/kernel/yama/ptrace_scope")
        if yama.exists() and int(yama.read_text()):
            self.skipTest("Yama hides the stacks of processes that perfloom has not started")

    def stacks(self, pid):
        return json.loads(self.perfloom("stacks", pid, "--format", "json").stdout)

    def once(self, pid, condition):
        """The first census that meets the condition, since a program needs a moment to get stuck."""
        seen = []
        support.wait_until(lambda: seen.append(self.stacks(pid)) or condition(seen[-1]))
        return seen[-1]

    @staticmethod
    def inside(census, function):
        return [stack for stack in census["stacks"] if any(frame["function"] == function for frame in stack["frames"])]


class StacksCase(CensusCase):
    def setUp(self):
        super().setUp()
        self.skip_under_yama()


class Hung(StacksCase):
    def test_equal_stacks_come_once_with_their_lines_and_regions(self):
        job = self.start(WAITS, "pool", 200, "input", 0)
        job.stdout.readline()
        census = self.once(job.pid, lambda now: [stack["call"] for stack in now["stacks"]] == ["read", "pause"])
        main, pool = census["stacks"]
        self.assertEqual((main["activity"], [thread["tid"] for thread in main["threads"]]), ("io", [job.pid]))
        self.assertEqual([region["name"] for region in main["threads"][0]["regions"]], ["input"])
        frame = next(frame for frame in main["frames"] if frame["function"] == "in_input")
        self.assertEqual((os.path.basename(frame["file"]), frame["line"]), ("waits.c", line_of("read(STDIN_FILENO")))
        self.assertEqual({thread["tid"] for thread in pool["threads"]} | {job.pid},
                         set(map(int, os.listdir(f"/proc/{job.pid}/task"))))
        text = self.perfloom("stacks", job.pid).stdout
        self.assertRegex(text, r"^201 threads in 1 process, with 2 different stacks\n\n1 thread waiting in read \(io\)")
        self.assertRegex(text, r"200 threads waiting in pause \(sleep\)\n.*\n(.*\n)*? +#\d+ +rest at .*waits.c:\d+")
        self.finish(job)

    def test_a_deadlock_of_an_unmarked_static_program_comes_first(self):
        job = self.start(program("waits_static"), "deadlock", 0)
        census = self.once(job.pid, lambda now: now["deadlocks"])
        first, second = census["deadlocks"][0]
        self.assertEqual({thread["tid"]: thread["mutex_holder"] for stack in self.inside(census, "take_both")
                          for thread in stack["threads"]}, {first: second, second: first})
        self.assertRegex(self.perfloom("stacks", job.pid).stdout,
                         rf"^.*\n\nDeadlock:\n  thread {first} .* waits for a mutex that thread {second} holds\n")

    def test_a_held_mutex_is_no_deadlock(self):
        job = self.start(WAITS, "mutex", 100_000)
        census = self.once(job.pid, lambda now: now["stacks"][0]["threads"][0]["mutex_holder"])
        self.assertEqual(census["deadlocks"], [])

    def test_the_whole_tree_with_its_ranks(self):
        script = 'for rank in 0 1 2; do OMPI_COMM_WORLD_RANK=$rank "$0" sleep 100000 & done; ' \
                 'OMPI_COMM_WORLD_RANK=3 "$0" select 100000 & wait'
        job = self.start("sh", "-c", script, WAITS, start_new_session=True)
        self.addCleanup(os.killpg, job.pid, signal.SIGKILL)
        ranks = [Counter([3]), Counter([0, 1, 2]), Counter([None])]
        self.once(job.pid, lambda now: ranks == [Counter(thread["rank"] for thread in stack["threads"])
                                                 for stack in now["stacks"]] and self.inside(now, "in_select"))
        self.assertRegex(self.perfloom("stacks", job.pid).stdout, r"(?s)  rank 3; .*in_select.*  ranks 0-2; .*in_sleep")

    def test_a_stopped_process_stays_stopped(self):
        job = self.start(WAITS, "compute", 0, "input", 0)
        self.once(job.pid, lambda now: self.inside(now, "in_input"))
        job.send_signal(signal.SIGSTOP)
        census = self.once(job.pid, lambda now: now["stacks"][0]["threads"][0]["state"] == "stopped")
        self.assertTrue(self.inside(census, "in_input"))
        self.assertIn("State:\tT", Path(f"/proc/{job.pid}/status").read_text())

    def test_bad_arguments(self):
        self.assertRefused(["stacks"], 2, "one process id")
        self.assertRefused(["stacks", "me"], 2, "'me'")
        self.assertRefused(["stacks", 1, "--format", "csv"], 2, "text or json")


class Running(StacksCase):
    def test_a_thread_that_spins(self):
        job = self.start(WAITS, "compute", 0, "endless_loop", 0)
        job.stdout.readline()
        stack, = self.once(job.pid, lambda now: self.inside(now, "main"))["stacks"]
        self.assertEqual((stack["activity"], stack["threads"][0]["state"]), ("compute", "running"))

    def test_no_system_call_is_cut_short(self):
        job = self.start(WAITS, "fragile_calls", 1000, "input", 0)
        self.once(job.pid, lambda now: self.inside(now, "in_input"))
        self.finish(job)


class RunningDenied(Running):
    denial = errno.EPERM
