"""The CUDA agent on a real GPU. test-gpu builds what these tests run, and names it in the environment."""
import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

WARPS = "sm__warps_launched.sum"
ONE_PASS = [WARPS, "sm__cycles_elapsed.max", "smsp__inst_executed.sum", "dram__bytes_read.sum"]
MANY_PASSES = [WARPS, "sm__throughput.avg.pct_of_peak_sustained_elapsed"]


class OnGpu(unittest.TestCase):
    def launches(self, scenario, metrics=(), status=0):
        agents = Path(os.environ["PERFLOOM_AGENTS"])
        if metrics:
            subprocess.run([agents / "cuda-metrics", *metrics], check=True)
        environment = {**os.environ, "CUDA_INJECTION64_PATH": str(agents / "libperfloom-cuda.so"),
                       "PERFLOOM_PMC": ",".join(metrics)}
        with tempfile.NamedTemporaryFile("r") as file:
            self.began = time.monotonic_ns()
            done = subprocess.run([os.environ["PERFLOOM_COLLECT"], file.name, os.environ["PERFLOOM_KERNELS"], scenario],
                                  env=environment, stdout=subprocess.PIPE, text=True, timeout=120)
            rows = [json.loads(line) for line in file]
        self.output = done.stdout
        for note in {row["kernel"] for row in rows if row["status"] == "note"}:
            print("note:", note)
        self.assertEqual(done.returncode, status)
        return [row for row in rows if row["status"] != "note"]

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


if __name__ == "__main__":
    unittest.main(verbosity=2)
