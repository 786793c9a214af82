"""Kernel launches, copies and waits on a real OpenCL runtime."""
import collections
import os
import shutil
import signal
import sqlite3
from contextlib import closing

import support
from support import parse_csv, program

LAUNCHES, CASES, COPIES = program("opencl_launches"), program("opencl_cases"), program("opencl_copies")
# Puts the stand-in for Khronos's loader between the system's loader and our layer.
AS_KHRONOS = ("sh", "-c", f'LOADER_LAYER=$OPENCL_LAYERS OPENCL_LAYERS={program("libopencl_loader.so")} exec "$@"', "sh")
CACHE = support.STAGE / "pocl"
CACHE.mkdir()
CACHE.chmod(0o777)


class OpenCL(support.Case):
    settings = {"POCL_CACHE_DIR": str(CACHE)}

    def setUp(self):
        super().setUp()
        if not os.path.exists(LAUNCHES) or not os.path.isdir("/etc/OpenCL/vendors"):
            self.skipTest("OpenCL is not installed")

    def statuses(self):
        return collections.Counter(row["status"] for row in self.rows("dispatch"))

    def ask(self, sql):
        with closing(sqlite3.connect(self.dir / "perfloom.db")) as profile:
            return profile.execute(sql).fetchall()


class AnyMethod:
    def check_one_row_for_each_launch(self, processes, threads, launches):
        told = self.stat(LAUNCHES, processes, threads, launches, flags=["--pmc", "Work_Items, work_groups"]).stdout
        rows = parse_csv(self.perfloom("report", "--by", "dispatch", "--format", "csv").stdout)
        self.assertEqual(collections.Counter(f"{row['pid']} {row['tid']}" for row in rows),
                         {line: launches for line in told.splitlines()})
        self.assertEqual(len(rows), processes * threads * launches)
        self.assertEqual({(row["kernel"], row["status"], row["work_items"], row["work_groups"], row["group_y"])
                          for row in rows}, {("scale", "ok", "1024", "16", "1"), ("shift", "ok", "256", "16", "2")})
        self.assertEqual(self.report("kernel")["lost"], [])
        return rows

    def test_the_reference_programs_shape(self):
        rows = self.check_one_row_for_each_launch(2, 4, 2)
        self.assertEqual({row["queue"] for row in rows}, {"1", "2", "3", "4"})
        self.assertEqual({row["local_bytes"] for row in rows if row["kernel"] == "scale"}, {"256"})

    def test_a_checkpoint_has_the_kernels_so_far(self):
        job = self.start(support.PERFLOOM, "record", "sh", "-c", f"{LAUNCHES} 1 2 5 >/dev/null; echo; read line")
        job.stdout.readline()
        support.wait_until(lambda: self.statuses() == {"ok": 10})
        job.kill()
        report = self.report("kernel")
        self.assertEqual((report["run"]["finished"], report["quality"]["total_ns"]), (False, "partial"))

    def test_16000_launches_from_16_threads(self):
        rows = self.check_one_row_for_each_launch(2, 8, 1000)
        durations = [int(row["duration_ns"]) for row in rows if row["kernel"] == "scale"]
        (kernel,) = [row for row in self.rows("kernel") if row["kernel"] == "scale"]
        self.assertEqual([kernel[key] for key in ("calls", "total_ns", "min_ns", "max_ns", "work_items")],
                         [8000, sum(durations), min(durations), max(durations), 8000 * 1024])


class Unprivileged(AnyMethod, OpenCL):
    def test_times_are_the_programs_own_on_the_hosts_clock_and_in_its_region(self):
        own = list(map(int, self.stat(CASES, "times", flags=["--timeline"]).stdout.split()))
        rows, spans = self.rows("dispatch"), [span for span in self.rows("span") if span["name"] == "inner"]
        self.assertEqual([row["end_ns"] - row["start_ns"] for row in rows], own)
        for row, span in zip(rows, spans, strict=True):
            self.assertEqual((row["region"], row["backend"]), ("inner", "opencl"))
            self.assertBetween(row["start_ns"], span["start_ns"] - 50_000, span["end_ns"] - row["duration_ns"] + 50_000)
            self.assertEqual(row["queue_delay_ns"], row["start_ns"] - row["launch_ns"])

    def test_the_program_cannot_tell_that_profiling_is_on(self):
        self.assertEqual(self.stat(CASES, "queues").stdout, self.execute(CASES, "queues").stdout)
        self.assertEqual(self.statuses(), {"ok": 3})

    def test_a_failed_launch_and_an_unknown_group_size(self):
        summary = self.stat(CASES, "odd").stderr
        self.assertEqual([(row["status"], row["error"], row["work_items"], row["work_groups"], row["start_ns"] is None)
                          for row in self.rows("dispatch")],
                         [("failed", -54, None, None, True), ("ok", None, 64, None, False), ("ok", None, 1, 1, False)])
        self.assertRegex(summary, r"kernel +calls .* failed\n +shift +2 .* >1 +0\n +scale +1 +- ")

    def test_exit_without_finish(self):
        self.stat(CASES, "exit")
        self.assertEqual(self.statuses(), {"ok": 500})

    def test_a_kill_loses_no_launch(self):
        self.stat(CASES, "kill", status=128 + signal.SIGKILL)
        self.assertEqual([row["status"] for row in self.rows("dispatch")], ["ok"] * 500 + ["untimed"] * 7)
        # Threads that are killed as young as these may have losses of their own.
        self.assertEqual({loss["topic"]: loss["count"] for loss in self.report("kernel")["lost"]
                          if loss["topic"].startswith("launch")}, {"launch-times": 7})

    def test_neither_a_forked_child_nor_a_blocked_queue_hangs_the_exit(self):
        self.stat(CASES, "fork")
        self.assertEqual(self.statuses(), {"ok": 500, "untimed": 7})

    def test_the_users_own_layer_stays(self):
        shown = self.stat(LAUNCHES, 1, 1, 4, env={"OPENCL_LAYERS": program("libopencl_layer.so")}).stdout
        self.assertEqual((shown.count("user's layer"), self.statuses()), (4, {"ok": 4}))

    def test_khronoss_loader_starts_the_layer_also_as_the_second_of_a_process(self):
        for way in ("first", "second"):
            self.stat(*AS_KHRONOS, LAUNCHES, 1, 1, 4, env={"LOADER_WAY": way})
            self.assertEqual((self.statuses(), self.report("kernel")["lost"]), ({"ok": 4}, []))
            self.assertEqual(self.ask("SELECT address FROM device"), [("0001:3b:00.0",)])

    def test_a_loader_that_skips_the_layer_is_named(self):
        self.stat(*AS_KHRONOS, LAUNCHES, 2, 1, 4, env={"LOADER_WAY": "skips"})
        losses = self.report("kernel")["lost"]
        self.assertEqual((self.statuses(), sum(loss["count"] for loss in losses)), ({}, 2))
        self.assertRegex(losses[0]["text"],
                         r"^OpenCL kernels of process .*\(opencl_launches\).* missing: .*OPENCL_LAYERS")

    def test_a_runtime_that_is_only_loaded_is_named_however_short_the_process(self):
        summary = self.stat(LAUNCHES, status=99).stderr
        self.assertRegex(" ".join(summary.split()), r"\(opencl_launches\) loaded OpenCL, but .* never started")
        self.assertEqual(self.report("kernel")["lost"], [])

    def test_a_forked_child_has_its_parents_agent(self):
        self.stat(CASES, "fork")
        self.assertEqual(self.ask("SELECT text FROM note WHERE topic = 'agent-reach'"), [])

    def check_copies(self, told, kinds):
        lines = [line.split() for line in told.splitlines()]
        self.assertEqual(
            self.ask("SELECT direction, bytes, end_ns - start_ns, status, error FROM copy ORDER BY launch_ns"),
            [(line[1], int(line[2]), int(line[3]), "ok", None) for line in lines if line[0] in kinds]
            + [("to-host", 65536, None, "failed", -30)])
        self.assertEqual(self.ask("SELECT call FROM gpu_wait WHERE end_ns >= start_ns ORDER BY start_ns"),
                         [(line[1],) for line in lines if line[0] == "wait"])

    def test_copies_fills_and_waits_are_the_programs_own(self):
        self.check_copies(self.stat(COPIES).stdout, ["copy"])

    def test_maps_are_copies_on_a_device_with_memory_of_its_own(self):
        self.check_copies(self.stat(*AS_KHRONOS, COPIES).stdout, ["copy", "map"])

    def test_names_and_sizes_follow_the_programs_changes(self):
        self.stat(CASES, "change")
        self.assertEqual([(row["kernel"], row["local_bytes"]) for row in self.rows("dispatch")],
                         [("sized", 256), ("sized", 512)] + [("shift", 0), ("scale", 256)] * 10)

    def test_a_capture_that_is_never_started_is_noted(self):
        summary = self.stat(LAUNCHES, 1, 1, 4, flags=["--gpu-capture", "started"]).stderr
        self.assertEqual(self.statuses(), {})
        self.assertIn("No GPU work was kept", summary)

    def test_no_gpu_leaves_the_runtime_alone(self):
        self.stat(LAUNCHES, 1, 1, 4, flags=["--no-gpu"])
        self.assertEqual(self.statuses(), {})

    def test_clpeak(self):
        if not shutil.which("clpeak"):
            self.skipTest("clpeak is not installed")
        self.assertIn("Kernel launch latency", self.stat("clpeak", "--kernel-latency").stdout)
        (kernel,) = self.rows("kernel")
        self.assertEqual((kernel["calls"] > 100, kernel["failed"], kernel["untimed"]), (True, 0, 0))

    def test_a_counter_that_we_lack_is_refused_before_the_start(self):
        self.assertRefused(["stat", "--pmc", "SQ_WAVES", "touch", "ran"], 125, "'SQ_WAVES'", "AMD")
        self.assertRefused(["stat", "--pmc", "work_item", "touch", "ran"], 125, "did you mean 'work_items'")
        self.assertFalse((self.dir / "ran").exists())


class Denied(AnyMethod, OpenCL, support.WithoutPerf):
    pass
