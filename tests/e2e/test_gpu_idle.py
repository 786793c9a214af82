"""Why a GPU is idle: on made-up profiles whose sums are known, and on PoCL with causes that a program plants."""
import collections
import json
import os
import re
from pathlib import Path

import made_up
import support
from support import MS, program

IDLE = program("opencl_idle")
CACHE = support.STAGE / "pocl-idle"
CACHE.mkdir()
CACHE.chmod(0o777)
FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
RUNTIME = "libcuda.so.1+0x40"


def ns(ms):
    return None if ms is None else round(ms * MS)


def status(start):
    return "untimed" if start is None else "ok"


def kernel(launch, start, end, thread=1, device=1, queue=1):
    return "dispatch", (thread, 1, device, None, queue, status(start), None, ns(launch), ns(start), ns(end))


def copy(direction, size, launch, start, end, queue=1):
    return "copy", (1, 1, None, None, queue, direction, size, ns(launch), ns(start), ns(end), status(start))


def wait(call, start, end):
    return "gpu_wait", (1, None, call, ns(start), ns(end))


def pause(start, end, thread=1):
    return "gpu_pause", (thread, ns(start), ns(end))


def sampled(stays):
    """The tables for thread 1, which from `start` to `end` was in `stack`: running, or else waiting for a reason."""
    functions, stacks, cells = {}, {}, collections.defaultdict(collections.Counter)
    for start, end, names, reason in stays:
        stack = None
        for name in names.split():
            stack = stacks.setdefault((stack, functions.setdefault(name, len(functions) + 1)), len(stacks) + 1)
        for ms in range(start, end):
            cells[stack, reason][ms // 10 * 10 + 5] += 1
    tables = collections.defaultdict(
        list, sampling=[("task-clock", "ns", "kernel", MS, 0, 1, 0, 10 * MS, 0, 1, 1)],
        module=[(1, "/bin/app", ""), (2, "/lib/libcuda.so.1", "")],
        function=[(number, 1 + name.startswith(("libcuda", "cu")), name, "") for name, number in functions.items()],
        location=[(number, number, None, None, 0) for number in functions.values()],
        stack=[(number, *key) for key, number in stacks.items()])
    for (stack, reason), slices in cells.items():
        table, total = "wait" if reason else "sample", sum(slices.values())
        number = len(tables[table]) + 1
        tables[table].append((number, 1, stack, None, reason, total, total * MS) if reason else
                             (1, stack, None, total, total * MS, number))
        tables[table + "_time"] += [(time * MS, number, count, count * MS) for time, count in slices.items()]
    return tables


class MadeUp(support.Case):
    def make(self, *rows, name="perfloom.db", **tables):
        """Times are in milliseconds, of a run of 1,000. Thread 2 is another process."""
        for table, row in rows:
            tables.setdefault(table, []).append((len(tables.get(table, ())) + 1, *row))
        return made_up.profile(
            self, name, process=[(1, 100, 1, "app", 0, ns(1000)), (2, 200, 1, "other", 0, ns(500))],
            thread=[(1, 1, 100, "app", 0, ns(1000)), (2, 2, 200, "other", 0, ns(500))], kernel=[(1, "<k>", "k")],
            device=[(1, "cuda", "Card", "#0", "node"), (2, "cuda", "Card", "#1", "node")], **tables)

    def times(self, *flags, columns=("busy", "idle", "kernel", "copy")):
        return [tuple(row[name + "_ns"] and row[name + "_ns"] / MS for name in columns)
                for row in self.rows("device", *flags)]

    def causes(self, *flags):
        return {row["cause"]: row["total_ns"] / MS for row in self.rows("idle", *flags)}

    def summary(self, *flags):
        return " ".join(self.perfloom("report", *flags).stdout.split())


class Copies(MadeUp):
    def setUp(self):
        super().setUp()
        self.make(copy("to-host", 8_000_000, 30, 31, 35), copy("to-device", 1000, 10, 11, 12), kernel(12, 13, 20),
                  copy("fill", None, 40, 41, 42), copy("on-device", 64, 50, None, None))

    def test_rows(self):
        self.assertEqual([(row["pid"], row["direction"], row["bytes"], row["duration_ns"], row["bytes_per_second"])
                          for row in self.rows("copy")],
                         [(100, "to-device", 1000, MS, 10**6), (100, "to-host", 8_000_000, 4 * MS, 2 * 10**9),
                          (100, "fill", None, MS, None), (100, "on-device", 64, None, None)])
        self.assertEqual([row["direction"] for row in self.rows("copy", "--from", "32ms", "--to", "45ms")],
                         ["to-host", "fill"])
        self.assertRegex(self.summary("--by", "copy", "--limit", "1"),
                         r"MB/s 100 100 to-host 8,000,000 .* 2,000 \.\.\.")

    def test_the_trace(self):
        events = json.loads(self.perfloom("export", "--format", "trace", "-o", "-").stdout)["traceEvents"]
        tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
        self.assertEqual([(tracks[event["tid"]], event["name"], event["ts"], event["dur"], event["args"].get("bytes"))
                          for event in events if event["ph"] == "X" and event["name"] != "launch"],
                         [("GPU queue 1", "<k>", 13000, 7000, None),
                          ("GPU queue 1, copies", "copy to-device", 11000, 1000, 1000),
                          ("GPU queue 1, copies", "copy to-host", 31000, 4000, 8_000_000),
                          ("GPU queue 1, copies", "fill", 41000, 1000, None)])
        self.assertEqual(len({event["id"] for event in events if event["ph"] == "f"}), 4)

    def test_the_page(self):
        page = self.perfloom("export", "--format", "html", "-o", "-").stdout
        data = json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])
        self.assertEqual({table["view"]: table["all"] for table in data["tables"]
                          if table["view"] in ("dispatch", "copy")}, {"dispatch": 1, "copy": len(self.rows("copy"))})
        self.assertIn(" ".join(data["gpuSummary"].split()), self.summary())
        self.assertIn("copy to-host: >4.00 ms", data["gpuSummary"])


class Devices(MadeUp):
    def test_overlapping_queues_and_processes_count_once(self):
        self.make(kernel(99, 100, 200), kernel(99, 150, 250, queue=2), kernel(99, 160, 170, thread=2),
                  copy("to-host", 1, 99, 240, 300, queue=3), copy("fill", 1, 99, 290, 310), kernel(400, 400, 500),
                  kernel(0, 10, 20, device=2), kernel(40, 50, 60, device=2))
        self.assertEqual(self.times(), [(310, 90, 250, 70), (20, 30, 20, 0)])
        self.assertEqual([(row["address"], row["cause"], row["total_ns"] / MS) for row in self.rows("idle")],
                         [("#0", "host code", 90), ("#0", "copy to-host", 50), ("#1", "host code", 20),
                          ("#0", "fill", 10), ("#1", "late start of <k>", 10)])
        self.assertIn("GPU idle: 26.7%, 120 ms of the 450 ms from the first work to the last, summed over 2 devices; "
                      "only copying 13.3% Held up by: host code: 110 ms, 24.4%; 2 gaps, the longest 90.0 ms at 310 ms",
                      self.summary())
        self.assertEqual(self.times("--from", "245ms", "--to", "450ms"), [(115, 90, 55, 65)])
        self.assertEqual(self.times("--from", "320ms", "--to", "330ms"), [(0, 10, 0, 0)])
        self.assertEqual(self.causes("--from", "295ms", "--to", "330ms"),
                         {"host code": 20, "fill": 10, "copy to-host": 5})
        self.assertEqual(self.times("--from", "600ms"), [])

    def test_a_pause_is_not_idle_time(self):
        self.make(kernel(100, 100, 200), pause(150, 600), kernel(700, 700, 800), pause(0, None, thread=2))
        self.assertEqual(self.times(columns=("busy", "idle", "paused")), [(200, 100, 400)])
        self.assertEqual(self.causes(), {"host code": 100})
        self.assertIn("leaves out 400 ms with the capture paused", self.summary())

    def test_work_with_no_times_is_not_idle_time(self):
        self.make(kernel(100, 100, 200), kernel(250, None, None), kernel(300, 300, 310, queue=2), kernel(390, 400, 500),
                  kernel(600, 600, 700), kernel(750, None, None), kernel(900, None, None),
                  kernel(5, None, None, device=2))
        self.assertEqual(self.times(columns=("busy", "idle", "unknown")), [(310, 200, 290), (None, None, 0)])
        self.assertEqual([(row["untimed"], "idle_ns=partial" in row["quality"]) for row in self.rows("device")],
                         [(3, True), (1, False)])
        self.assertEqual(self.causes(), {"host code": 200})
        self.assertIn("leaves out 290 ms in which work with no times may have run", self.summary())
        self.make(kernel(100, None, None), kernel(200, None, None))
        self.assertIn("GPU idle: unknown", self.summary())

    def test_dropped_launches_make_idle_time_an_estimate(self):
        self.make(kernel(0, 0, 1), kernel(5, 5, 6), note=[("launches", 1, 9, "Dropped.")])
        self.assertRegex(self.rows("device")[0]["quality"], "busy_ns=partial idle_ns=estimated")

    def test_the_summary_of_a_huge_run_leaves_the_gaps_to_the_views(self):
        self.make(kernel(0, 0, 1), kernel(5, 5, 6), kernel(5, 5, 6, device=2))
        made_up.change(self, "perfloom.db", "UPDATE dispatch SET id = 10000001 WHERE id = 2")
        self.assertIn("GPU idle: not worked out for over 10,000,000", self.summary())
        self.assertNotIn("Card", self.summary())
        self.assertEqual(self.times(), [(2, 4, 2, 0), (1, 0, 1, 0)])

    def test_each_part_of_a_gap_has_its_cause(self):
        self.make(kernel(0, 0, 10), kernel(1, 10.5, 20),  # was queued, though the thread waits
                  wait("sync", 2, 20.2), kernel(20.21, 21, 30),  # a short turn belongs to the wait
                  wait("sync", 22, 31), kernel(35, 37, 40),  # a long one is host code
                  wait("other", 38, 41), kernel(41, 91, 100))
        self.assertEqual(self.causes(), {"late start of <k>": 50, "wait in sync": 4, "host code": 4,
                                         "wait in other": 1, "launch latency": 0.5})
        self.assertEqual(self.times(), [(40.5, 59.5, 40.5, 0)])

    def test_a_gap_counts_once_for_a_cause_that_has_several_parts_of_it(self):
        self.make(kernel(0, 0, 10), wait("sync", 14, 15), wait("other", 20, 22), wait("sync", 25, 27),
                  kernel(30, 30, 40), kernel(50, 50, 60))
        self.assertEqual([(row["cause"], row["gaps"], row["max_ns"] / MS, row["max_start_ns"] / MS)
                          for row in self.rows("idle")],
                         [("host code", 2, 15, 10), ("wait in sync", 1, 3, 14), ("wait in other", 1, 2, 20)])

    def test_the_summary_owns_up_to_the_causes_that_it_leaves_out(self):
        self.make(kernel(0, 0, 10), *(wait(f"call{i}", 10 * i, 10 * i + 10) for i in range(1, 10)),
                  kernel(100, 100, 200))
        self.assertIn("at 60.0 ms 3 smaller causes: 30.0 ms, 15.0%; '--by idle' shows all", self.summary())
        self.assertNotIn("'--by idle'", self.summary("--to", "50ms"))
        self.assertIn("40.0 ms of the 50.0 ms from the first work to the last, cut to the window",
                      self.summary("--to", "50ms"))

    def test_ranks_share_a_device_and_a_diff_matches_causes(self):
        for name, late in (("0.db", 0), ("1.db", 50)):
            self.make(kernel(100, 100, 200), kernel(300 + late, 300 + late, 400), name=name)
            made_up.change(self, name, f"UPDATE run SET rank = {name[0]}, started_unix_ns = {10**18 + ns(late)}")
        self.assertEqual(self.times("0.db", "1.db"), [(300, 50, 300, 0)])
        for view, figure, name in (("device", "idle_ns", "Card"), ("idle", "total_ns", "host code")):
            self.perfloom("diff", "0.db", "1.db", "--by", view, "--fail-above", figure + "=51%")
            self.assertRefused(["diff", "0.db", "1.db", "--by", view, "--fail-above", figure + "=49%"], 1, name)

    def test_older_formats(self):
        for version in (1, 2):
            name = f"profile-v{version}.db"
            (self.dir / name).write_bytes((FIXTURES / name).read_bytes())
            devices, launches = self.rows("device", name), self.rows("dispatch", name)
            self.assertEqual({row["device"] for row in devices}, {row["device"] for row in launches})
            for device in devices:
                timed = [row for row in launches if row["status"] == "ok" and row["device"] == device["device"]]
                self.assertBetween(device["busy_ns"], max(row["duration_ns"] for row in timed),
                                   sum(row["duration_ns"] for row in timed))
            self.assertEqual(sum(row["total_ns"] for row in self.rows("idle", name)),
                             sum(row["idle_ns"] for row in devices))
            self.assertEqual(self.rows("copy", name), [])


class Samples(MadeUp):
    def make_loop(self, name="perfloom.db"):
        """Each step of 23 ms works beside its kernel, spins until that ends, and then keeps the device idle."""
        rows, stays = [], []
        for t in range(0, 920, 23):
            rows += [kernel(t, t, t + 12), wait("cudaDeviceSynchronize", t + 8, t + 12)]
            stays += [(t, t + 8, "main overlapped", None), (t + 8, t + 12, f"main step {RUNTIME}", None),
                      (t + 12, t + 19, "main prepare", None), (t + 19, t + 23, "main load", "read")]
        self.make(*rows, kernel(920, 920, 921), name=name, **sampled(stays))

    def check_loop(self, causes):
        self.assertAlmostEqual(sum(causes.values()), 440)
        self.assertBetween(causes["host code in prepare, called by main"], 280 * 0.95, 280 * 1.05, causes)
        self.assertBetween(causes["host code in load, called by main"], 160 * 0.95, 160 * 1.05, causes)

    def activities(self, *flags):
        return {(row["activity"], row["call"]): round(row["wall_ns"] / MS) for row in self.rows("activity", *flags)}

    def test_code_that_runs_beside_the_kernels_is_not_blamed(self):
        self.make_loop()
        self.check_loop(self.causes())
        self.assertIn("host code in load, called by main (mostly read): ~1", self.summary())
        self.assertRegex(self.summary(), r"called by main: ~[^;]*; ~\d+ gaps, the longest ~11.0 ms at ~")

    def test_host_code_is_named_as_a_whole_and_not_by_its_helpers(self):
        rows, stays = [], []
        for t in range(0, 900, 100):
            rows += [kernel(t, t, t + 10), wait("sync", t, t + 10)]
            stays += [(t, t + 10, f"main train step {RUNTIME}", None), (t + 10, t + 20, "main train step", None),
                      (t + 20, t + 40, "main train prepare spin now", None),
                      (t + 40, t + 50, "main train prepare", None),
                      (t + 50, t + 70, "main train prepare sort compare", None),
                      (t + 70, t + 100, "main train log spin now", None)]
        self.make(*rows, kernel(900, 900, 901), **sampled(stays))
        self.assertEqual({cause: round(ms) for cause, ms in self.causes().items() if ms > 1},
                         {"host code in prepare, called by train": 450, "host code in log, called by train": 270,
                          "host code in step, called by train": 90})
        self.assertEqual(list(self.causes("--from", "20ms", "--to", "70ms")), ["host code in prepare, called by train"])

    def test_the_stacks_of_launches_tell_what_leads_to_the_gpu(self):
        """The only sample in the runtime is one of an allocation, which launches nothing."""
        tables = sampled([(0, 10, "main train", None), (10, 20, f"main train prepare {RUNTIME}", None),
                          (20, 100, "main train prepare spin now", None), (100, 110, "main upload", None),
                          (110, 200, "main upload pack sort", None)])
        names = {number: name for number, _, name, _ in tables["function"]}
        stacks = {names[function]: number for number, _, function in tables["stack"]}
        self.make(kernel(0, 0, 10), kernel(100, 100, 110), copy("fill", 1, 200, 200, 201), **tables)
        made_up.change(self, "perfloom.db", f"UPDATE dispatch SET stack_id = {stacks['train']}")
        made_up.change(self, "perfloom.db", f"UPDATE copy SET stack_id = {stacks['upload']}")
        self.assertEqual({cause: round(ms) for cause, ms in self.causes().items()},
                         {"host code in prepare, called by train": 80, "host code in pack, called by upload": 90,
                          "calls of the runtime from prepare, called by train": 10, "fill": 1})

    def test_functions_share_the_wait_for_a_cpu_by_their_time(self):
        """The stack of such a wait is only a guess, and here it is wrong."""
        stays = [(t + start, t + end, names, reason) for t in range(10, 910, 10) for start, end, names, reason in (
            (0, 3, "main prepare", None), (3, 5, "main augment", None), (5, 10, "main log", "cpu-queue"))]
        self.make(kernel(0, 0, 10), kernel(910, 910, 920), **sampled(stays))
        self.assertEqual({cause: round(ms) for cause, ms in self.causes().items()},
                         {"host code in prepare, called by main": 540, "host code in augment, called by main": 360})

    def test_naps_that_are_seen_in_lumps_keep_their_time(self):
        """Each step naps for 4 ms, but only every other look finds the thread there."""
        stays = [(t + 2, t + 6, "main prepare", None) for t in range(0, 900, 10)]
        stays += [(t + 2, t + 10, "main nap", "nanosleep") for t in range(0, 900, 20)]
        self.make(*(kernel(t, t, t + 2) for t in range(0, 901, 10)), **sampled(stays))
        self.assertEqual({cause: round(ms) for cause, ms in self.causes().items() if ms > 1},
                         {"host code in prepare, called by main": 360, "host code in nap, called by main": 360})

    def test_merged_ranks_keep_their_functions(self):
        self.make_loop("0.db")
        self.make(name="1.db")
        for rank, start in ((0, 10**18 + ns(3)), (1, 10**18)):
            made_up.change(self, f"{rank}.db", f"UPDATE run SET rank = {rank}, started_unix_ns = {start}")
        self.check_loop(self.causes("0.db", "1.db"))

    def test_a_spin_in_a_stripped_runtime_is_a_wait(self):
        self.make_loop()
        call = ("gpu-wait", "cudaDeviceSynchronize")
        self.assertEqual(self.activities(), {("compute", None): 600, call: 160, ("io", "read"): 160})
        self.assertEqual(self.activities("--time", "cpu"), {("compute", None): 600, call: 160})
        self.assertEqual(self.activities("--time", "wait"), {("io", "read"): 160})
        self.assertEqual(self.activities("--to", "230ms")[call], 40)
        self.assertIn("17% gpu-wait", self.summary())

    def test_each_caller_gets_its_own_call_and_what_did_not_block_is_no_wait(self):
        self.make(wait("first", 0, 100), wait("second", 100, 400), wait("cuMemcpyHtoD_v2", 400, 450), **sampled([
            (0, 100, f"main one {RUNTIME}", "futex"), (100, 400, f"main two {RUNTIME}", None),
            (400, 500, "main cuMemcpyHtoD_v2", None), (500, 600, f"main launch {RUNTIME}", None)]))
        self.assertEqual(self.activities(), {("gpu-wait", "first"): 100, ("gpu-wait", "second"): 300,
                                             ("gpu-wait", "cuMemcpyHtoD_v2"): 50, ("compute", None): 150})
        self.assertIn("Waits most: two, in second: ~300 ms", self.summary())


class Planted(MadeUp):
    settings = {"POCL_CACHE_DIR": str(CACHE)}

    def setUp(self):
        super().setUp()
        if not os.path.exists(IDLE) or not os.path.isdir("/etc/OpenCL/vendors"):
            self.skipTest("OpenCL is not installed")

    def assertNear(self, value, own, doubt=0):
        self.assertBetween(value, 0.95 * own - doubt, 1.05 * own + doubt, self.told)

    def run_and_check_what_needs_no_samples(self, command):
        run = self.perfloom(command, "-o", "perfloom.db", "--", IDLE, 3000)
        self.told = run.stdout + run.stderr
        own = {name: int(time) / MS for name, time in map(str.split, run.stdout.splitlines())}
        causes, [(busy, idle, kernels, copies)] = self.causes(), self.times()
        self.assertNear(kernels, own["kernels"])
        self.assertNear(copies, own["copies"])
        self.assertNear(idle, own["span"] - own["kernels"] - own["copies"])
        self.assertAlmostEqual(sum(causes.values()), idle + busy - kernels)
        self.assertNear(causes["copy to-device"], own["copies"])
        self.assertBetween(causes["wait in clWaitForEvents"], 0.95 * (own["gaps"] - own["stalls"]), 1.05 * own["gaps"],
                           self.told)
        for phrase in ("GPU idle: ", " copy to-device: ", " wait in clWaitForEvents: "):
            self.assertIn(phrase, run.stderr)
        return own, causes

    def test_record_names_each_cause(self):
        own, causes = self.run_and_check_what_needs_no_samples("record")
        for function in ("prepare_batch", "await_input"):
            cause = f"host code in {function}, called by alternate_with"
            self.assertIn(cause, self.told)
            # The kernel does not show where a thread waits for a CPU, as it does on a busy machine.
            self.assertNear(causes[cause], own[function], doubt=own["queued"] / 4)
        waits = [row for row in self.rows("activity") if row["activity"] == "gpu-wait"]
        self.assertEqual({row["call"] for row in waits}, {"clFinish", "clWaitForEvents", "clEnqueueWriteBuffer"})
        self.assertBetween(sum(row["wall_ns"] for row in waits) / MS, 0.95 * (own["waits"] - own["stalls"]),
                           1.05 * own["waits"], self.told)

    def test_stat_says_all_but_the_functions(self):
        own, causes = self.run_and_check_what_needs_no_samples("stat")
        planted = own["prepare_batch"] + own["await_input"]
        self.assertBetween(causes["host code"], 0.95 * planted, 1.05 * (planted + own["stalls"]), self.told)
        self.assertIn("'perfloom record' names the functions", self.told)

    def test_stacks_tells_a_wait_in_a_stripped_runtime(self):
        job = self.start(IDLE, 10**9)
        support.wait_until(lambda: any(
            (stack["activity"], len(stack["threads"])) == ("gpu-wait", 1) and "main" in json.dumps(stack["frames"])
            for stack in json.loads(self.perfloom("stacks", "--format", "json", job.pid).stdout)["stacks"]))


class PlantedWithoutPerf(Planted, support.WithoutPerf):
    test_stat_says_all_but_the_functions = test_stacks_tells_a_wait_in_a_stripped_runtime = None
