"""Both samplers: their shares, and the ways in which peers have broken programs."""
import contextlib
import math
import re
import shutil
import signal
import sqlite3

import support
from support import MS, PERFLOOM, program

SAMPLED = program("sampled")


class Recording(support.Case):
    sampler = []

    def record(self, *command, flags=(), **options):
        before = support.stolen_ns()
        done = self.perfloom("record", *self.sampler, *flags, "--", *command, **options)
        self.stolen_ns = support.stolen_ns() - before
        return done

    def functions(self, *flags):
        return {row["function"]: row for row in self.rows("function", *flags)}

    def all_weight(self, *flags):
        return sum(row["self_task-clock"] for row in self.rows("function", *flags))

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(f"file:{self.dir}/perfloom.db?immutable=1", uri=True)) as db:
            return db.execute(sql).fetchall()

    def weights(self, key):
        return [weight for weight, in self.query(
            f"SELECT sum(weight) FROM sample JOIN thread ON thread.id = thread_id GROUP BY {key} ORDER BY 1")]


class AnySampler:
    def assertSplit(self, parts):
        for part, expected in zip(parts, (1, 2, 4), strict=True):
            self.assertAlmostEqual(part / sum(parts), expected / 7, delta=0.03, msg=parts)

    def chance_of(self, thread):
        """How far chance may take a thread's samples from its CPU time."""
        return 5 * MS

    def assertSampled(self, function, count):
        self.assertGreaterEqual(sum(row["total"] for name, row in self.functions().items() if function in name), count)

    def test_a_known_split_over_functions_threads_and_processes(self):
        # Sampling at the tick misplaces a few milliseconds at each change of function.
        self.record(program("split"), 24)
        functions = self.functions()
        self.assertSplit([functions[name]["task-clock"] for name in ("one", "two", "four")])
        self.assertSplit(self.weights("process_id"))
        ranks = self.query("SELECT process_id, thread.id, sum(weight) FROM sample JOIN thread ON thread.id = thread_id "
                           "JOIN process ON process.id = process_id WHERE tid != pid "
                           "GROUP BY 1, 2 ORDER BY 1, tid")
        self.assertSplit([sum(row[2] for row in ranks[rank::3]) for rank in range(3)])
        self.assertEqual(list(self.functions("--callers", "four")), ["run_thread"])
        self.assertLessEqual({"one", "two", "four"}, set(self.functions("--callees", "run_thread")))
        busiest = self.rows("thread")[0]
        own = self.functions("--pid", busiest["pid"], "--tid", busiest["tid"])["run_thread"]["task-clock"]
        self.assertAlmostEqual(own / functions["run_thread"]["task-clock"], 16 / 49, delta=0.03)

    def test_the_functions_inside_one_region(self):
        self.record(program("split"), 3)
        self.assertEqual({"one", "two", "four"} & set(self.functions("--region", "in two")), {"two"})

    def test_equal_threads_that_never_registered_get_equal_shares_that_add_up(self):
        self.record(SAMPLED, "equal")
        total = self.totals()["task-clock"]
        self.assertAddsUp(self.all_weight(), total, 0.01 * total, self.stolen_ns)
        for thread in self.rows("thread")[:4]:
            self.assertAddsUp(self.all_weight("--tid", thread["tid"]), thread["task-clock"], self.chance_of(thread),
                              self.stolen_ns)
            self.assertGreater(self.functions("--tid", thread["tid"])["burn_ms(int)"]["task-clock"], 160 * MS)

    def test_fork_of_a_large_process_while_sampling_fast_completes(self):
        self.record(SAMPLED, "fork", flags=["-F", 10000])
        self.assertSampled("fork_large", 100)
        self.assertEqual(len(self.rows("process")), 6)

    def test_exec_stop_or_a_reset_of_handlers_with_a_sample_pending(self):
        self.record(SAMPLED, "exec", flags=["-F", 5000])
        self.assertSampled("reset_stop_and_exec", 25)

    def test_a_poll_with_no_retry_gets_no_eintr(self):
        self.record(SAMPLED, "poll", flags=["-F", 2000])
        self.assertSampled("poll_beside_a_busy_thread", 10)

    def test_samples_during_throws_backtrace_dlopen_and_malloc_do_not_deadlock(self):
        self.record(SAMPLED, "locks", flags=["-F", 5000])
        self.assertIn("__cxa_throw", self.functions())

    def test_a_program_that_closes_our_descriptors_keeps_its_files(self):
        self.record(SAMPLED, "descriptors")
        self.assertSampled("replace_all_descriptors", 5)

    def test_a_crash_or_kill_keeps_the_samples(self):
        for number in (signal.SIGSEGV, signal.SIGKILL):
            self.record(program("oddities"), "die", int(number), status=128 + number)
            self.assertSampled("work_and_linger", 50)
            self.assertAddsUp(self.all_weight(), self.totals()["task-clock"], 6 * MS, self.stolen_ns)


class WithPerfEvent:
    def test_sampling_on_page_faults(self):
        self.record(SAMPLED, "fault", flags=["-e", "page-faults", "-c", 100])
        self.assertBetween(self.functions()["touch_pages"]["page-faults"], 19500, 20300)


class Kernel(AnySampler, WithPerfEvent, Recording, support.WithPerf):
    def chance_of(self, thread):
        """Threads hand the timer on at a switch. Each turn is then off by 0.41 periods (RMS), and this allows five
        times the deviation of their sum."""
        return max(5, 5 * 0.41 * math.sqrt(thread["context-switches"])) * MS

    def test_a_static_program(self):
        self.record(program("workers_static"), 1, 1, 200)
        worker = next(row for row in self.rows("thread") if row["name"] == "worker-1")
        functions = self.functions("--tid", worker["tid"])
        # The number of samples depends on the load, but all of those in user mode lead to work().
        in_user_mode = sum(row["self"] for name, row in functions.items() if name != "[kernel]")
        self.assertGreater(in_user_mode, 100)
        self.assertGreaterEqual(functions["work"]["total"], in_user_mode - 2)

    def test_attaching(self):
        server = self.start(program("oddities"), "serve")
        server.stdout.readline()
        watcher = self.start(PERFLOOM, "record", "-p", server.pid, "--", "sh", "-c", "echo; read line")
        watcher.stdout.readline()
        server.stdin.write(b"\n")
        server.stdin.flush()
        server.stdout.readline()
        self.finish(watcher, input=b"\n")
        functions = self.functions()
        self.assertGreater(functions["work"]["total"], 120)
        self.assertGreater(functions["main"]["total"], 60)

    def test_wrong_questions_get_a_reason(self):
        self.record(program("split"), 1)
        self.assertRefused(["report", "--region", "in three"], 2, "nothing in the profile passes")
        self.assertRefused(["report", "--callers", "run_thraed"], 2, "did you mean 'run_thread'")
        self.assertRefused(["report", "--by", "thread", "--pid", 1], 2, "--by function")
        self.assertRefused(["record", "-c", 1000, "true"], 125, "10 microseconds")
        self.assertRefused(["stat", "-F", 99, "true"], 125, "perfloom record")
        self.stat("true")
        self.assertRefused(["report", "--by", "function"], 2, "no call stacks")

    def test_lost_samples_are_counted(self):
        work = program("workers")
        script = f"kill -STOP $PPID; {work} 1 1 400; kill -CONT $PPID; sleep 0.3; {work} 1 1 50"
        self.record("sh", "-c", script, flags=["-F", 4000])
        (loss,) = [loss for loss in self.report("function")["lost"] if loss["topic"] == "samples"]
        self.assertTrue(loss["count"] is None or loss["count"] > 100, loss)

    def test_the_top_function_of_a_real_program_agrees_with_perfs(self):
        (self.dir / "loop.py").write_text("x = 0\nfor i in range(20_000_000): x += i * i\n")
        perf = ["perf", "record", "-e", "task-clock:u", "-N", "-o", "perf.data"]
        if not shutil.which("perf") or self.execute(*perf, "true", status=None).returncode:
            self.skipTest("perf does not work here")
        # Both watch one run, since the shares differ by several points from one run to the next.
        self.record(*perf, "python3", "loop.py")
        theirs = self.execute("perf", "report", "-i", "perf.data", "--stdio", "-q", "--sort", "symbol").stdout
        share, name = re.search(r"([\d.]+)% +\[\.\] (?!0x)(\w+)", theirs).groups()
        pid = self.rows("process")[0]["pid"]
        rows = [row for row in self.rows("function", "--interpreter", "--pid", pid) if row["module"]]
        # perf splits a stripped function by address, so only those with names can be compared.
        top = next(row for row in rows if "+0x" not in row["function"])
        self.assertEqual(top["function"], name)
        self.assertAlmostEqual(100 * top["self"] / sum(row["self"] for row in rows), float(share), delta=5)


class Root(Recording, support.AsRoot):
    def test_time_in_the_kernel_stands_on_its_callers(self):
        self.record(SAMPLED, "fault")
        self.assertIn("touch_pages", self.functions("--callers", "[kernel]"))


class Signal(AnySampler, WithPerfEvent, Recording, support.WithPerf):
    sampler = ["--sampler", "signal"]


class Denied(AnySampler, Recording, support.WithoutPerf):
    def test_what_needs_the_kernels_sampler_is_refused(self):
        self.assertRefused(["record", "--sampler", "kernel", "true"], 125, "perf_event is denied")
        self.assertRefused(["record", "--no-waits", "-p", self.start("cat").pid], 125, "kernel's sampler")

    def test_a_static_program_is_said_to_have_no_samples(self):
        self.assertIn("static programs", " ".join(self.record(program("workers_static"), 1, 1, 200).stderr.split()))
