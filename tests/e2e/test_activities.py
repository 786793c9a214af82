"""The views of waiting and wall time, on made-up stacks whose sums are known."""
import json

import made_up
import made_up_run
import support
from support import MS

LIBC, APP = "/lib/libc.so.6", "/bin/app"
MAIN = ("main", APP)


def make(case, name, entries, rank=None):
    """An entry is (thread, frames, reason, ms), with "" as the reason of a sample. Thread 3 is another process."""
    modules, functions, stacks, samples, waits = {}, {}, {}, [], []
    for thread, frames, reason, ms in entries:
        stack = None
        for function, module in frames:
            module = module and modules.setdefault(module, len(modules) + 1)
            function = functions.setdefault((module, function), len(functions) + 1)
            stack = stacks.setdefault((stack, function), len(stacks) + 1)
        if reason == "":
            samples.append((thread, stack, None, ms, ms * MS, len(samples) + 1))
        else:
            waits.append((len(waits) + 1, thread, stack, None, reason, 1, ms * MS))
    made_up.profile(
        case, name, process=[(1, 100, 1, "app", 0, 1000 * MS, rank), (2, 200, 100, "other", 0, 1000 * MS, rank)],
        thread=[(1, 1, 100, "app", 0, 1000 * MS), (2, 1, 101, "pool", 0, 1000 * MS),
                (3, 2, 200, "other", 0, 1000 * MS)],
        sampling=[("task-clock", "ns", "kernel", MS, 0, sum(row[3] for row in samples), 0, None, 0, 1, 1)],
        module=[(number, path, "") for path, number in modules.items()],
        function=[(number, *key, "") for key, number in functions.items()],
        location=[(number, number, None, None, 0) for number in functions.values()],
        stack=[(number, *key) for key, number in stacks.items()], sample=samples, wait=waits)
    if rank is not None:
        made_up.change(case, name, f"UPDATE run SET rank = {rank}")
    return name


class Rules(support.Case):
    def test_a_thread_that_stalls_is_not_idle_in_that_part_of_the_run(self):
        run = made_up_run.Run()
        main = run.process(100, "app")
        run.runs(main, 0, 400, "main solve")
        run.waits(main, 400, 1000, "main save pthread_mutex_lock", "futex")
        run.runs(run.thread(101, "saver"), 400, 1000, "compress")
        run.save(self)
        self.assertIn("Waits most:   save, in futex: ~400 ms", self.perfloom("report", "--from", 0.6).stdout)
        self.assertEqual({row["idle_wall_ns"] for row in self.rows("activity", "--from", 0.6)}, {0})

    def test_make_waits_for_its_jobs_and_not_for_input(self):
        make(self, "perfloom.db", [(1, [MAIN, ("jobserver_acquire", APP)], "pselect6", 990), (1, [MAIN], "", 10),
                                   (3, [MAIN], "", 1000)])
        self.assertIn("jobserver_acquire, in pselect6", self.perfloom("report").stdout)
        made_up.change(self, "perfloom.db", "UPDATE process SET command = 'make' WHERE id = 1")
        summary = self.perfloom("report").stdout
        self.assertIn("~1.00 s in the main thread: 100% compute", summary)
        self.assertNotIn("Waits most", summary)

    def test_each_rule(self):
        mpi, gomp, python = "/lib/libmpi.so.40", "/lib/libgomp.so.1", "/usr/bin/python3.11"
        cases = [
            ([], "", ("compute", None)),
            ([("memcpy", LIBC)], "", ("compute", None)),
            ([("write", LIBC), ("[kernel]", None)], "", ("kernel", None)),
            ([("_PyEval_EvalFrameDefault", python), ("malloc", LIBC)], "", ("python", None)),
            ([("_PyEval_EvalFrameDefault", python), ("dgemm_", "/lib/libopenblas.so.0")], "", ("compute", None)),
            ([("take_gil", python), ("pthread_cond_timedwait", LIBC)], "futex", ("gil", "futex")),
            ([("python3.11+0xf92c0", python), ("pthread_cond_timedwait", LIBC)], "futex", ("gil", "futex")),
            ([("PyThread_acquire_lock_timed", python), ("sem_wait", LIBC)], "futex", ("lock", "futex")),
            ([("PMPI_Send", mpi), ("opal_progress", "/lib/libopen-pal.so.40")], "", ("mpi", "MPI_Send")),
            ([("PMPI_Recv", mpi), ("sched_yield", LIBC), ("[kernel]", None)], "", ("mpi", "MPI_Recv")),
            ([("MPI_Allreduce", APP), ("MPI_Wait", APP)], "poll", ("mpi", "MPI_Allreduce")),
            ([("ompi_barrier_f", "/lib/libmpi_mpifh.so.40"), ("PMPI_Barrier", mpi)], "", ("mpi", "MPI_Barrier")),
            ([("PMPI_Wtime", mpi)], "", ("compute", None)),
            ([("GOMP_barrier", gomp), ("libgomp.so.1+0x1f6a0", gomp)], "", ("openmp-wait", "GOMP_barrier")),
            ([("GOMP_parallel", gomp), ("main._omp_fn.0", APP)], "", ("compute", None)),
            ([("GOMP_parallel", gomp), ("main._omp_fn.0", APP), ("read", LIBC)], "read", ("io", "read")),
            ([("__kmp_join_barrier", "/lib/libomp.so.5"), ("sched_yield", LIBC)], "", ("openmp-wait", None)),
            ([("cudaDeviceSynchronize", APP), ("cuX", "/lib/libcuda.so.1")], "", ("gpu-wait", "cudaDeviceSynchronize")),
            ([("clFinish", "/lib/libOpenCL.so.1")], "futex", ("gpu-wait", "clFinish")),
            ([("libpocl.so.2+0x10", "/lib/libpocl.so.2")], "futex", ("gpu-wait", None)),
            ([("pthread_spin_lock", LIBC)], "", ("lock", "pthread_spin_lock")),
            ([("pthread_mutex_lock", LIBC)], "futex", ("lock", "futex")),
            ([("pthread_join", LIBC)], "futex", ("other-wait", "pthread_join")),
            ([], "page-fault", ("io", "page-fault")),
            ([], "clock_nanosleep", ("sleep", "clock_nanosleep")),
            ([], "waitid", ("child", "waitid")),
            ([], "cpu-queue", ("cpu-queue", None)),
            ([], "rt_sigsuspend", ("other-wait", "rt_sigsuspend")),
            ([("[not sampled]", None)], None, ("not-sampled", None)),
        ]
        make(self, "perfloom.db", [(1, [MAIN, *frames], reason, 2 ** n) for n, (frames, reason, _) in enumerate(cases)])
        rows = self.rows("activity")
        found = [[(row["activity"], row["call"]) for row in rows if row["wall_ns"] // MS >> n & 1]
                 for n in range(len(cases))]
        self.assertEqual(found, [[doing] for _, _, doing in cases])


def job(load_ms=300):
    return [(1, [MAIN, ("solve", APP)], "", 500),
            (1, [MAIN, ("load", APP), ("memcpy", LIBC)], "", 100),
            (1, [MAIN, ("load", APP), ("read", LIBC)], "read", load_ms),
            (1, [MAIN, ("solve", APP)], "cpu-queue", 100),
            (2, [("idle", APP), ("pthread_cond_wait", LIBC)], "futex", 1000),
            (3, [MAIN, ("solve", APP)], "", 50)]


class Views(support.Case):
    def setUp(self):
        super().setUp()
        make(self, "perfloom.db", job())

    def cells(self, view, flags, *columns):
        return [tuple(row[column] // MS if column.endswith("_ns") else row[column] for column in columns)
                for row in self.rows(view, *flags)]

    def test_functions_by_each_time(self):
        self.assertEqual(self.cells("function", [], "function", "self")[:2], [("solve", 550), ("memcpy", 100)])
        self.assertLessEqual({("read", 300, 300), ("load", 0, 300), ("solve", 100, 100), ("main", 0, 400)},
                             set(self.cells("function", ["--time", "wait"], "function", "self_wait_ns", "wait_ns")))
        self.assertLessEqual({("load", 0, 400), ("solve", 650, 650), ("main", 0, 1050)},
                             set(self.cells("function", ["--time", " WALL"], "function", "self_wall_ns", "wall_ns")))
        self.assertEqual(self.cells("function", ["--time", "wait", "--callers", "read"], "function", "wait_ns"),
                         [("load", 300)])

    def test_modules(self):
        self.assertEqual(self.cells("module", ["--time", "wall"], "module", "self_wall_ns", "wall_ns"),
                         [("libc.so.6", 1400, 1400), ("app", 650, 2050)])

    def test_per_process_and_thread(self):
        self.assertLessEqual({(100, "solve", 500), (200, "solve", 50)},
                             set(self.cells("function", ["--per", "process"], "pid", "function", "self")))
        self.assertEqual(self.cells("activity", ["--per", "thread"], "tid", "activity", "wall_ns"),
                         [(100, "compute", 600), (100, "io", 300), (100, "cpu-queue", 100), (101, "lock", 1000),
                          (200, "compute", 50)])

    def test_activities(self):
        self.assertEqual(self.cells("activity", [], "activity", "call", "wall_ns", "cpu_ns", "main_wall_ns",
                                    "idle_wall_ns"),
                         [("compute", None, 650, 650, 650, 0), ("io", "read", 300, 0, 300, 0),
                          ("cpu-queue", None, 100, 0, 100, 0), ("lock", "futex", 1000, 0, 0, 1000)])

    def test_sort(self):
        def first(*flags):
            return self.cells("function", ["--time", "wall", "--limit", 2, *flags], "function")

        self.assertEqual(first("--sort", "wall_ns"), [("main",), ("pthread_cond_wait",)])
        self.assertEqual(first("--sort", "function"), [("idle",), ("load",)])
        self.assertEqual(first("--sort=-function"), [("solve",), ("read",)])
        self.assertEqual(first("--sort", "+wall_ns"), [("memcpy",), ("read",)])
        self.assertRefused(["report", "--by", "function", "--sort", "nope"], 2, "no column 'nope'", "self")

    def test_the_summary_answers_first(self):
        shown = self.perfloom("report").stdout
        self.assertIn("Wall time:    ~1.05 s in 2 main threads: 62% compute, 29% io, 10% cpu-queue\n"
                      "Runs most:    solve: ~550 ms, 85% of all CPU time\n"
                      "Waits most:   load, in read: ~300 ms\n", shown)
        self.assertRegex(shown, r"in idle threads\n +61.9% +compute")

    def test_the_busiest_thread_stands_in_for_a_main_thread_that_only_joins(self):
        make(self, "perfloom.db", [(1, [MAIN, ("pthread_join", LIBC)], "futex", 1000),
                                   (2, [("work", APP)], "", 400), (2, [("work", APP), ("read", LIBC)], "read", 600)])
        self.assertRegex(self.perfloom("report").stdout,
                         "~1.00 s in the busiest thread: 60% io, 40% compute\n.*\nWaits most: +work, in read")

    def test_imbalances_of_two_sections_do_not_cancel_out(self):
        gomp = ("GOMP_parallel", "/lib/libgomp.so.1")
        make(self, "perfloom.db", [(1, [gomp, ("first", APP)], "", 100), (2, [gomp, ("first", APP)], "", 500),
                                   (1, [gomp, ("second", APP)], "", 450), (2, [gomp, ("second", APP)], "", 60),
                                   (1, [gomp], "", 400), (2, [gomp], "futex", 390)])
        self.assertIn("imbalance 1.67: thread 101 worked ~500 ms in first; the mean of 2 is ~300 ms",
                      self.perfloom("report").stdout)

    def test_exports(self):
        def folded(time):
            return set(self.perfloom("export", "--time", time, "--tid", 100, "--format", "folded", "-o", "-")
                       .stdout.splitlines())

        waits = {"app;main;load;read;[wait: read] 300000000", "app;main;solve;[wait: cpu-queue] 100000000"}
        self.assertEqual(folded("wait"), waits)
        self.assertEqual(folded("wall"), waits | {"app;main;solve 500000000", "app;main;load;memcpy 100000000"})
        self.assertEqual(folded("cpu"), {"app;main;solve 500", "app;main;load;memcpy 100"})
        self.assertRefused(["export", "--time", "wait", "-o", "run.json"], 2, "--time")

    def test_diff_and_its_gate(self):
        make(self, "new.db", job(load_ms=450))
        both = ["diff", "perfloom.db", "new.db"]
        top = json.loads(self.perfloom(*both, "--time", "wait", "--format", "json").stdout)["rows"][0]
        self.assertEqual(top["function"], "read")
        self.perfloom(*both, "--by", "function", "--fail-above", "task-clock=1%")
        self.perfloom(*both, "--time", "wait", "--fail-above", "wait_ns=51%")
        self.assertRefused([*both, "--time", "wait", "--fail-above", "wait_ns=49%"], 1, "load", "read")
        self.assertRefused([*both, "--time", "wall", "--fail-above", "wall_ns=40%"], 1, "read")
        self.assertRefused([*both, "--by", "activity", "--fail-above", "wall_ns=40%"], 1, "io")

    def test_options_that_do_not_fit_are_refused(self):
        self.assertRefused(["report", "--time", "idle"], 2, "cpu, wait, wall or gpu")
        self.assertRefused(["report", "--by", "process", "--time", "wait"], 2, "--time")
        self.assertRefused(["report", "--by", "event", "--per", "thread"], 2, "--per")


class Ranks(support.Case):
    def test_the_slowest_is_the_one_that_the_others_wait_for(self):
        (self.dir / "run").mkdir(mode=0o777)
        (self.dir / "run").chmod(0o777)
        for rank, ms in enumerate((300, 300, 900)):
            make(self, f"run/{rank}.db", [(1, [MAIN, ("solve", APP)], "", ms),
                                          (1, [MAIN, ("PMPI_Wait", "/lib/libmpi.so.40")], "", 1000 - ms)], rank)
        shown = self.perfloom("report", "run").stdout
        self.assertIn("Waits most:   main, in MPI_Wait: ~1.50 s\n"
                      "Slowest rank: rank 2, with ~900 ms outside MPI; the mean of the ranks is ~500 ms\n", shown)
        self.assertEqual([(row["rank"], row["wall_ns"] // MS) for row in self.rows("activity", "run", "--per", "rank")
                          if row["call"] == "MPI_Wait"], [(0, 700), (1, 700), (2, 100)])
        self.assertEqual({row["rank"]: row["self"] for row in self.rows("function", "run", "--per", "rank")
                          if row["function"] == "solve"}, {0: 300, 1: 300, 2: 900})
