"""The CUDA agent with no GPU: a stand-in makes the callbacks and buffers, and the real CUPTI parses and plans."""
import json
import os
import shutil
import signal
import unittest
from pathlib import Path

from support import LIBDIR, SOURCE, STAGE, Case, parse_csv, program

AGENTS = STAGE / LIBDIR / "perfloom"
STAND_IN = program("cuda/libcuda.so.1")
USER = program("cuda_user")
WARPS = "sm__warps_launched.sum"
ONE_PASS = [WARPS, "sm__cycles_elapsed.max", "smsp__inst_executed.sum", "dram__bytes_read.sum"]
THROUGHPUT = "sm__throughput.avg.pct_of_peak_sustained_elapsed"


@unittest.skipUnless(os.path.exists(USER), "CUPTI was not found")
class WithCupti(Case):
    privileged = os.geteuid() == 0  # the real CUPTI may lie in root's home


class Metrics(WithCupti):
    settings = {"PERFLOOM_CUDA_CHIP": "GH100"}

    def ask(self, *metrics):
        return self.execute(AGENTS / "cuda-metrics", *metrics).stdout

    def assertNotStarted(self, metrics, *phrases, **options):
        done = self.stat("touch", "started", flags=["--pmc", metrics], status=None, **options)
        self.assertGreater(done.returncode, 0)
        self.assertFalse((self.dir / "started").exists())
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def test_metrics_share_a_pass(self):
        self.assertEqual(int(self.ask(*ONE_PASS)), 1)

    def test_a_throughput_needs_several(self):
        self.assertGreater(int(self.ask(THROUGHPUT)), 1)

    def test_listed_names_can_be_counted(self):
        listed = dict(line.split("\t") for line in self.ask().splitlines())
        self.assertIn("warps", listed[WARPS])
        self.assertIn(THROUGHPUT, listed)
        self.ask(WARPS, THROUGHPUT, next(name for name in listed if name.endswith(".ratio")))

    def test_a_bad_name_among_good_ones_is_refused(self):
        self.assertNotStarted(f"{WARPS},no__such.thing,dram__bytes_read.sum", "GH100 has no metric 'no__such.thing'")

    def test_suggestions(self):
        self.assertNotStarted("sm__warps_launched", f"did you mean '{WARPS}'")
        self.assertNotStarted("sm__warp_launched.max", "did you mean 'sm__warps_launched.max'")

    def test_unknown_chip(self):
        self.assertNotStarted(WARPS, WARPS, "chip 'XY1'", env={"PERFLOOM_CUDA_CHIP": "XY1"})

    @unittest.skipIf(os.path.exists("/dev/nvidiactl"), "there is a GPU")
    def test_no_gpu(self):
        self.assertNotStarted(WARPS, f"cannot count '{WARPS}'", "NVIDIA driver", env={"PERFLOOM_CUDA_CHIP": ""})


class Launches(WithCupti):
    settings = {"PERFLOOM_CUPTI": STAND_IN, "LD_LIBRARY_PATH": str(Path(STAND_IN).parent)}

    def launches(self, scenario, *flags, **options):
        self.output = self.stat(USER, scenario, flags=flags, **options).stdout
        return parse_csv(self.perfloom("report", "--by", "dispatch", "--format", "csv").stdout)

    def statuses(self, scenario, *flags, **options):
        return [(row["kernel"], row["status"]) for row in self.launches(scenario, *flags, **options)]

    def assertNoted(self, phrase):
        self.assertIn(phrase, " ".join(note["text"] for note in self.report("kernel")["notes"]))

    def assertOwnRows(self, rows):
        self.assertEqual([(row["kernel"], row["status"]) for row in rows], [("empty()", "ok")] * 16)
        self.assertCountEqual([f"{row['pid']} {row['tid']} {row['work_groups']} {row['group_x']}" for row in rows],
                              self.output.splitlines())

    def test_a_row_for_each_launch_of_each_thread_and_process(self):
        rows = self.launches("tree")
        self.assertOwnRows(rows)
        wall = self.report("kernel")["run"]["wall_ns"]
        for row in rows:
            self.assertBetween(int(row["start_ns"]), int(row["launch_ns"]), wall)
            self.assertEqual(int(row["end_ns"]) - int(row["start_ns"]), 1500)

    def test_processes_take_turns_at_the_counters(self):
        rows = self.launches("tree", "--pmc", f"{WARPS},work_items,dram__bytes_read.sum")
        self.assertOwnRows(rows)
        for row in rows:
            warps = int(row["work_groups"]) * -(-int(row["group_x"]) // 32)
            self.assertEqual((float(row[WARPS]), float(row["dram__bytes_read.sum"])), (warps, 2 * warps))

    def test_counters_outlast_an_early_record(self):
        rows = self.launches("driver", "--pmc", f"{WARPS},{THROUGHPUT}")
        self.assertEqual([float(row[WARPS]) for row in rows], [48, 5])
        self.assertNoted("passes on GH100")

    def test_denied_counters_leave_the_times(self):
        rows = self.launches("driver", "--pmc", WARPS, env={"STAND_IN_NO_PRIVILEGE": "1"})
        self.assertEqual([(row["status"], row.get(WARPS, "")) for row in rows], [("ok", "")] * 2)
        self.assertNoted("NVreg_RestrictProfilingToAdminUsers")

    def test_sizes_and_regions(self):
        columns = "kernel status region device grid_x grid_y grid_z group_x group_y group_z work_items".split()
        self.assertEqual([",".join(row[column] for column in columns) for row in self.launches("driver")],
                         ["plain,ok,solve,Stand-in (cuda:0),16,12,8,8,4,2,1536",
                          "configured,ok,,Stand-in (cuda:0),160,1,1,32,1,1,160"])

    def test_contexts_do_not_share_a_queue(self):
        self.assertEqual([row["queue"] for row in self.launches("contexts")], ["1", "2", "2"])

    def test_each_failure_is_one_row(self):
        for flags in ((), ("--pmc", WARPS)):
            rows = self.launches("failures", *flags)
            self.assertEqual([(row["kernel"], row["status"], row["error"]) for row in rows],
                             [("by_runtime", "failed", "9"), ("by_both", "failed", "1"), ("by_driver", "failed", "1"),
                              ("(graph)", "failed", "1"), ("fine", "ok", "")])

    def test_a_graph_has_a_row_for_each_node_and_none_for_its_capture(self):
        for flags in ((), ("--pmc", WARPS)):
            rows = self.launches("graph", *flags)
            self.assertCountEqual([row["work_groups"] for row in rows], "123123")
            for row in rows:
                self.assertEqual((row["status"], row["region"], row["tid"]), ("ok", "replay", row["pid"]))
        self.assertNoted("graphs have no hardware counters")

    def test_dropped_and_unfinished(self):
        self.assertEqual(self.statuses("losses"), [("fine", "ok"), ("dropped", "untimed"), ("endless", "untimed")])
        self.assertIn(("launches", 1), [(loss["topic"], loss["count"]) for loss in self.report("kernel")["lost"]])

    def test_a_kill_loses_no_launch(self):
        self.assertEqual(self.statuses("killed", status=None), [("flushed", "ok"), ("running", "untimed")])
        self.assertEqual(self.report("kernel")["run"]["signal"], signal.SIGKILL)

    def test_a_cupti_that_gives_up_is_reported(self):
        self.assertEqual(self.statuses("fatal"), [("before", "ok")])
        self.assertNoted("(no room on the device), so later CUDA kernels are missing")

    def test_a_forked_child_does_not_flush(self):
        self.assertEqual(self.statuses("late_fork"), [("before", "ok"), ("after", "ok")])

    def test_fork_and_exec_from_a_cuda_program_does_not_hang(self):
        self.assertEqual(self.statuses("fork_and_exec"),
                         [(kernel, "ok") for kernel in ("before", "plain", "configured", "after")])

    def test_many_buffers(self):
        self.assertEqual(self.statuses("many"), [("many", "ok")] * 20000)

    def test_no_signal_handler(self):
        self.assertEqual(self.statuses("handlers"), [("fine", "ok")])
        self.assertEqual(self.output, "")

    def test_another_tool_is_left_alone(self):
        self.assertEqual(self.launches("driver", env={"STAND_IN_OTHER_TOOL": "1"}), [])
        self.assertNoted("stop the other profiler")

    def test_missing_cupti(self):
        self.assertEqual(self.launches("driver", env={"PERFLOOM_CUPTI": "/nowhere.so"}), [])
        self.assertNoted("PERFLOOM_CUPTI")

    @unittest.skipIf(os.path.exists("/dev/nvidiactl"), "there is a GPU")
    def test_the_real_cupti_is_found_and_tells_that_it_has_no_driver(self):
        self.assertEqual(self.launches("driver", env={"PERFLOOM_CUPTI": ""}), [])
        self.assertNoted("CUPTI_ERROR_")

    def test_without_a_collector(self):
        done = self.execute(USER, "driver", env={"CUDA_INJECTION64_PATH": str(AGENTS / "libperfloom-cuda.so")})
        self.assertEqual(done.stdout + done.stderr, "")

    def test_the_collector_of_the_gpu_tests(self):
        done = self.execute(program("cuda_collect"), "rows", USER, "tree",
                            env={"CUDA_INJECTION64_PATH": str(AGENTS / "libperfloom-cuda.so"), "PERFLOOM_PMC": WARPS})
        rows = [json.loads(line) for line in (self.dir / "rows").read_text().splitlines()]
        self.assertCountEqual([(row["tid"], row["status"], row[WARPS]) for row in rows],
                              [(tid, "ok", blocks * -(-threads // 32))
                               for _, tid, blocks, threads in (map(int, line.split())
                                                               for line in done.stdout.splitlines())])


@unittest.skipUnless(shutil.which("nvcc", path="/usr/local/cuda/bin"), "there is no nvcc")
class GpuTests(WithCupti):
    def test_they_build(self):
        self.execute(SOURCE / "tests/cuda/test-gpu", "--build-only")
