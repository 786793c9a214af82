"""The CUDA agent on a real GPU. test-gpu builds what these tests run, and names it in the environment."""
import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

WARPS = "sm__warps_launched.sum"
ONE_PASS = [WARPS, "sm__cycles_elapsed.max", "smsp__inst_executed.sum", "dram__bytes_read.sum"]
MANY_PASSES = [WARPS, "sm__throughput.avg.pct_of_peak_sustained_elapsed"]
TORCH = """import torch
x = torch.ones(1024, device="cuda")
x.cos_()
with torch.profiler.profile() as profile:
    for _ in range(5):
        x.sin_()
    torch.cuda.synchronize()
x.cos_()
print(sum(event.device_type.name == "CUDA" and "sin" in event.name for event in profile.events()))
"""


class OnGpu(unittest.TestCase):
    def launches(self, scenario, *arguments, **options):
        return self.run_program([os.environ["PERFLOOM_KERNELS"], scenario], *arguments, **options)

    def of_kind(self, *kinds):
        return sorted((row for row in self.rows if row["kind"] in kinds), key=lambda row: row["launch_ns"])

    def run_program(self, command, metrics=(), status=0, **settings):
        """Gives the kernels, and keeps all records in `rows`."""
        agents = Path(os.environ["PERFLOOM_AGENTS"])
        if metrics:
            subprocess.run([agents / "cuda-metrics", *metrics], check=True)
        environment = {**os.environ, "CUDA_INJECTION64_PATH": str(agents / "libperfloom-cuda.so"),
                       "PERFLOOM_PMC": ",".join(metrics), **settings}
        with tempfile.NamedTemporaryFile("r") as file:
            self.began = time.monotonic_ns()
            done = subprocess.run([os.environ["PERFLOOM_COLLECT"], file.name, *command],
                                  env=environment, stdout=subprocess.PIPE, text=True, timeout=120)
            rows = [json.loads(line) for line in file]
        self.output = done.stdout
        for note in {row["kernel"] for row in rows if row["status"] == "note"}:
            print("note:", note)
        self.assertEqual(done.returncode, status)
        self.rows = [row for row in rows if row["status"] != "note"]
        return self.of_kind("kernel")

    def assertTimed(self, rows, count):
        self.assertEqual([row["status"] for row in rows], ["ok"] * count)
        for row in rows:
            self.assertTrue(self.began < row["start_ns"] <= row["end_ns"] < time.monotonic_ns(), row)

    def tree(self, metrics=()):
        rows = self.launches("tree", metrics)
        self.assertCountEqual(
            [f"{row['pid']} {row['tid']} {row['grid_x'] // row['group_x']} {row['group_x']}" for row in rows],
            self.output.splitlines())
        self.assertEqual([row["kernel"] for row in rows], ["_Z5emptyv"] * 16)
        for row in rows if metrics else ():
            self.assertEqual(row.get(WARPS), row["grid_x"] // row["group_x"] * -(-row["group_x"] // 32), row)
            for metric in metrics:
                self.assertGreaterEqual(row[metric], 0)
        return rows

    def test_a_row_for_each_launch_of_each_thread_and_process(self):
        self.assertTimed(self.tree(), 16)

    def test_warps_match_the_launch_size(self):
        self.tree(ONE_PASS)

    def test_warps_match_when_kernels_are_replayed(self):
        self.tree(MANY_PASSES)

    def test_counted_kernels_are_timed(self):
        self.assertTimed(self.launches("late_fork", [WARPS]), 2)

    def test_graph(self):
        for metrics in ((), [WARPS]):
            rows = self.launches("graph", metrics)
            self.assertCountEqual([row["grid_x"] for row in rows], [32, 64, 96] * 2)
            self.assertTrue(all(row["tid"] == row["pid"] for row in rows), rows)
            self.assertTimed(rows, 6)

    def test_failed_launch(self):
        self.assertCountEqual([row["status"] for row in self.launches("failures")], ["failed", "ok"])

    def test_exit_waits_for_a_kernel(self):
        rows = self.launches("unawaited")
        self.assertTimed(rows, 1)
        self.assertGreater(rows[0]["end_ns"] - rows[0]["start_ns"], 45_000_000)

    def test_kill_keeps_what_was_flushed(self):
        self.assertTimed(self.launches("killed", status=128 + signal.SIGKILL), 1)

    def test_forked_child_exits(self):
        self.assertTimed(self.launches("late_fork"), 2)

    def test_many_launches(self):
        self.assertTimed(self.launches("many"), 20000)

    def test_copies_and_fills(self):
        self.assertEqual(self.launches("copies"), [])
        rows = self.of_kind("to-device", "to-host", "on-device", "fill")
        self.assertTimed(rows, 6)
        self.assertEqual([(row["kind"], row["bytes"] / 2 ** 20) for row in rows],
                         [("to-device", 1), ("to-host", 2), ("on-device", 3), ("fill", 4), ("to-device", 5),
                          ("to-host", 6)])

    def test_each_wait_ends_with_its_kernel(self):
        kernels = self.launches("waits")
        waits = self.of_kind("wait")
        self.assertEqual([row["kernel"] for row in waits], ["cudaDeviceSynchronize", "cudaStreamSynchronize",
                                                            "cudaEventSynchronize", "cudaMemcpy", "cuMemcpyDtoHAsync"])
        self.assertTimed(kernels, 5)
        for kernel, wait in zip(kernels, waits):
            self.assertAlmostEqual(wait["end_ns"], kernel["end_ns"], delta=10_000_000)

    def test_registers_scratch_and_address_are_the_runtimes(self):
        row, = self.launches("resources")
        registers, scratch, address = self.output.split()
        self.assertEqual((row["registers"], row["device"].split("\n")[1]), (int(registers), address.lower()))
        self.assertEqual(row["scratch_bytes"], int(scratch))

    def test_start_and_stop(self):
        self.assertEqual([row["grid_x"] for row in self.launches("switched")], [32, 64, 96])
        self.assertEqual([row["grid_x"] for row in self.launches("switched", COLLECT_WHEN_STARTED="1")], [64])

    def beside_a_profiler(self, *command):
        alone = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        rows = self.run_program(command)
        self.assertEqual(self.output, alone)
        return rows

    def test_a_cupti_that_the_program_only_loads(self):
        self.assertTimed(self.beside_a_profiler(os.environ["PERFLOOM_PROFILED"], "launch"), 1)
        self.assertEqual(self.of_kind("pause"), [])

    def test_the_programs_own_profiler(self):
        for before in ("launch subscribe start", "launch start", "launch clock start", "subscribe start", "start"):
            with self.subTest(before):
                rows = self.beside_a_profiler(os.environ["PERFLOOM_PROFILED"], *before.split(), "launch", "flush")
                self.assertIn("1 kernels, 0 other records, 0 wrong times", self.output)
                self.assertTimed(rows, before.count("launch"))
                self.assertEqual(len(self.of_kind("pause")), 1)

    @unittest.skipUnless(importlib.util.find_spec("torch"), "there is no PyTorch")
    def test_pytorchs_profiler(self):
        rows = self.beside_a_profiler(sys.executable, "-c", TORCH)
        self.assertEqual(self.output, "5\n")
        self.assertEqual([row["status"] for row in rows if "cos" in row["kernel"]], ["ok"])
        self.assertIn("libtorch", self.of_kind("pause")[0]["kernel"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
