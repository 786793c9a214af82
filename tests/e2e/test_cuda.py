"""The CUDA agent with no GPU: a stand-in makes the callbacks and buffers, and the real CUPTI parses and plans."""
import json
import os
import re
import shutil
import signal
import sqlite3
import unittest
from contextlib import closing
from pathlib import Path

from support import LIBDIR, MS, SOURCE, STAGE, Case, parse_csv, peer, program

AGENTS = STAGE / LIBDIR / "perfloom"
STAND_IN = program("cuda/libcupti-stand-in.so")
CLIENT = program("cuda/libcuda_client.so")
USER = program("cuda_user")
STEPS = program("cuda_steps")
WARPS = "sm__warps_launched.sum"
ONE_PASS = [WARPS, "sm__cycles_elapsed.max", "smsp__inst_executed.sum", "dram__bytes_read.sum"]
THROUGHPUT = "sm__throughput.avg.pct_of_peak_sustained_elapsed"


def cupti_of(version):
    """The folder of a real CUPTI's `include` and `lib`."""
    return next(peer(f"cupti{version}").glob("targets/*"))


@unittest.skipUnless(os.path.exists(USER), "no CUPTI from 12.6 to 13.1 was found")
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


class OnStandIn(WithCupti):
    settings = {"PERFLOOM_CUPTI": STAND_IN, "LD_LIBRARY_PATH": str(Path(STAND_IN).parent)}

    def launches(self, scenario, *flags, **options):
        self.output = self.stat(USER, scenario, flags=flags, **options).stdout
        return parse_csv(self.perfloom("report", "--by", "dispatch", "--format", "csv").stdout)

    def statuses(self, scenario, *flags, **options):
        return [(row["kernel"], row["status"]) for row in self.launches(scenario, *flags, **options)]

    def assertNoted(self, phrase):
        self.assertIn(phrase, " ".join(note["text"] for note in self.report("kernel")["notes"]))

    def ask(self, query):
        with closing(sqlite3.connect(self.dir / "perfloom.db")) as profile:
            return profile.execute(query).fetchall()

    def losses(self):
        return {loss["topic"]: loss["text"] for loss in self.report("event")["lost"]
                if loss["topic"].startswith(("gpu", "launch", "agent", "channel"))}


class Launches(OnStandIn):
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

    def test_registers_scratch_and_the_address_of_the_device(self):
        self.launches("driver")
        self.assertEqual(self.ask("SELECT registers, scratch_bytes, scalar_registers FROM dispatch ORDER BY launch_ns"),
                         [(len(name), 8 * len(name), None) for name in ("plain", "configured")])
        self.assertEqual(self.ask("SELECT address FROM device"), [("0000:3b:00.0",)])

    def test_a_kernel_from_no_call_has_a_row_and_costs_no_other(self):
        self.assertEqual(self.statuses("stray"), [("stray", "ok"), ("fine", "ok")])
        self.assertNoted("under the main thread")
        self.assertEqual(self.losses(), {})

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

    def test_work_that_leaves_no_record_costs_no_other_row(self):
        self.stat(STEPS, "init", "lose_record", "launch=lost", "empty_graphs=70000", "idle", "launch=last")
        self.assertEqual(list(self.losses()), ["launch-times"])
        self.assertEqual(self.ask("SELECT status, count(*) FROM dispatch GROUP BY status ORDER BY status"),
                         [("ok", 71), ("untimed", 70001)])

    def test_an_exit_from_a_signal_handler_does_not_hang(self):
        self.assertEqual(self.statuses("interrupted", status=signal.SIGSEGV), [("before", "untimed")])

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
        self.assertIn("another one had it first", self.losses()["gpu-ceased"])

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


class Copies(OnStandIn):
    def copies(self):
        return self.ask("SELECT direction, bytes, end_ns - start_ns FROM copy ORDER BY launch_ns, bytes")

    def test_directions_bytes_times_and_waits(self):
        directions = ["to-device"] + ["to-host"] * 4 + ["on-device"] * 2 + ["fill"]
        for flags in ((), ("--pmc", WARPS)):
            self.stat(USER, "copies", flags=flags)
            self.assertEqual(self.copies(), [(way, 1000 * i, 1000 * i) for i, way in enumerate(directions, 1)])
            self.assertEqual(self.ask("SELECT bytes FROM copy JOIN device ON device.id = device_id "
                                      "WHERE address != '0000:3b:00.0'"), [(7000,)])
            waits = self.ask("SELECT call, end_ns - start_ns FROM gpu_wait ORDER BY start_ns")
            self.assertEqual([call for call, _ in waits],
                             ["cudaMemcpy", "cuMemcpyDtoH", "cuMemcpyDtoHAsync", "cuMemcpyDtoHAsync",
                              "cudaDeviceSynchronize", "cuStreamSynchronize", "cuEventSynchronize"])
            self.assertGreaterEqual(min(time for _, time in waits), 2 * MS)
            sites = self.ask("SELECT thread_id, region_id FROM copy UNION SELECT thread_id, region_id FROM gpu_wait")
            self.assertEqual([bool(region) for _, region in sites], [True])
            self.assertEqual(self.losses(), {})

    def test_what_is_empty_refused_captured_or_on_the_host_has_no_row(self):
        self.stat(USER, "no_copies")
        self.assertEqual((self.copies(), self.ask("SELECT id FROM dispatch"), self.losses()), ([], [], {}))

    def test_a_graph_with_copies(self):
        self.assertEqual(self.statuses("mixed_graph"), [("mixed", "ok")] * 3)
        self.assertEqual(self.copies(), [("to-device", 100, 100), ("fill", 200, 200)])

    def test_a_kill_loses_neither_a_graph_nor_a_blocking_copy(self):
        self.assertEqual(self.statuses("killed_graph", status=None), [("(graph)", "untimed")])
        self.assertEqual(self.copies(), [("to-device", 1000, None)])

    def test_more_than_are_remembered(self):
        self.stat(USER, "many_copies")
        self.assertEqual(self.copies(), [("to-host", 64, 64)] * 40000)
        self.assertNotIn("main thread", str(self.report("event")["notes"]))

    def test_the_programs_start_and_stop_bound_what_is_kept_when_asked(self):
        for mode, kept, pauses in (("all", ["before", "first", "between", "second", "after"], 0),
                                   ("unpaused", ["before", "first", "second"], 2), ("started", ["first", "second"], 2)):
            self.assertEqual(self.statuses("switched", "--gpu-capture", mode),
                             [(name, status) for name in kept for status in ["ok"] * 4 + ["failed"]])
            self.assertEqual(self.ask("SELECT (SELECT count(*) FROM copy), (SELECT count(*) FROM gpu_wait), "
                                      "(SELECT count(*) FROM gpu_pause)"), [(2 * len(kept), len(kept), pauses)])
            self.assertEqual(self.losses(), {})


class OwnProfiler(OnStandIn):
    """The program has a CUPTI client, which makes the calls of PyTorch's profiler."""
    settings = {**OnStandIn.settings, "PERFLOOM_CUPTI": ""}
    PROFILE = ["client_start", "launch=during", "copy", "launch=during", "client_stop", "launch=after"]

    def kernels(self):
        return [(row["kernel"], row["status"]) for row in self.rows("dispatch")]

    def check(self, *steps, reason, kept=("before",), **options):
        alone = self.execute(STEPS, *steps).stdout
        self.assertRegex(alone, r"2 kernels, [04] callbacks, 0 other records, 0 wrong times, 0 unknown buffers")
        self.assertEqual(self.stat(STEPS, *steps, **options).stdout, alone)
        losses = self.losses()
        self.assertEqual(list(losses), ["gpu-ceased"])
        self.assertIn(reason, losses["gpu-ceased"])
        self.assertEqual(self.ask("SELECT end_ns > 0 FROM dispatch"), [(1,)] * len(kept))
        (since, end), = self.ask("SELECT start_ns, end_ns FROM gpu_pause")
        self.assertEqual((f"From {since / 1e9:.3f} s on", end), (losses["gpu-ceased"].split(",")[0], None))
        self.assertEqual(self.ask(f"SELECT id FROM dispatch WHERE launch_ns > {since}"), [])

    def test_it_starts_after_the_agent(self):
        for load in ("load", "load_lazily"):
            for first, call in ((["client_subscribe"], "cuptiSubscribe"), ([], "cuptiActivityRegisterCallbacks"),
                                (["client_set_clock"], "cuptiActivityRegisterTimestampCallback")):
                self.check(f"{load}={CLIENT}", "init", "launch=before", *first, *self.PROFILE,
                           reason=f"libcuda_client.so called {call}")

    def test_it_is_loaded_after_the_agent(self):
        self.check(f"load={STAND_IN}", "init", "launch=before", f"load={CLIENT}", "client_subscribe", *self.PROFILE,
                   reason="called cuptiSubscribe")

    def test_it_finds_cupti_by_dlsym(self):
        self.check(f"load={CLIENT}", "init", "launch=before", "client_look_up", *self.PROFILE,
                   reason="called cuptiActivityRegisterCallbacks")

    def test_it_starts_before_the_agent(self):
        for first in (["client_subscribe"], ["client_start"], ["client_subscribe", "client_start"]):
            self.check(f"load={CLIENT}", *first, "init", *self.PROFILE["client_start" in first:], kept=(),
                       reason="another one had it first")

    def test_with_counters(self):
        self.check(f"load={CLIENT}", "init", "launch=before", "client_subscribe", *self.PROFILE,
                   reason="called cuptiSubscribe", flags=["--pmc", WARPS], env={"PERFLOOM_CUPTI": STAND_IN})

    def test_while_another_thread_launches_and_waits(self):
        self.stat(STEPS, f"load={CLIENT}", "init", "launch=before", "thread=500", "client_subscribe", "join")
        self.assertEqual(list(self.losses()), ["gpu-ceased"])
        self.assertEqual(self.ask("SELECT DISTINCT status FROM dispatch"), [("ok",)])
        self.assertEqual(self.ask("SELECT id FROM gpu_wait WHERE end_ns IS NULL"), [])

    def test_a_wait_that_outlasts_the_agent_ends_with_it(self):
        self.stat(STEPS, f"load={CLIENT}", "init", "thread=100000000", "await_wait", "client_subscribe")
        self.assertEqual(self.ask("SELECT call, end_ns > start_ns FROM gpu_wait"), [("cuCtxSynchronize", 1)])

    def test_an_empty_graph_long_before_is_not_when_times_cease(self):
        self.stat(STEPS, f"load={CLIENT}", "init", "empty_graphs=1", "client_subscribe")
        self.assertEqual(self.kernels(), [("(graph)", "untimed"), ("between", "ok")])
        self.assertEqual(self.ask("SELECT id FROM dispatch WHERE launch_ns >= (SELECT start_ns FROM gpu_pause)"), [])

    def test_one_that_is_never_started_costs_nothing(self):
        self.stat(STEPS, f"load={CLIENT}", "init", "launch=before", "client_look_up", "launch=after")
        self.assertEqual((self.kernels(), self.losses()), ([("before", "ok"), ("after", "ok")], {}))

    def test_rows_do_not_pile_up_behind_one_that_escapes_the_watch(self):
        unseen = [f"load={CLIENT}", "client_look_up", "init", "client_start"]
        for rest, count in ((["launches=70000", "await_leaving", "launches=1000"], 71000), (["launches=3"], 3)):
            self.assertIn(f"{count} kernels", self.stat(STEPS, *unseen, *rest, "client_stop").stdout)
            self.assertEqual(self.ask("SELECT id FROM dispatch"), [])
            self.assertEqual(list(self.losses()), ["gpu-ceased"])
            self.assertIn("stopped bringing perfloom its records", self.losses()["gpu-ceased"])

    def test_a_second_cupti_gets_the_gpu(self):
        second = shutil.copy(CLIENT, self.dir / "libcupti-1a2b.so.12")
        self.stat(STEPS, f"load={STAND_IN}", "init", "launch=before", f"load={second}", "await_leaving", "launch=after")
        self.assertEqual(self.kernels(), [("before", "ok")])
        self.assertIn(f"PERFLOOM_CUPTI={second}", self.losses()["gpu-ceased"])


class Search(OnStandIn):
    """Which libcupti gets loaded. Empty libraries stand for the candidates."""
    settings = {**OnStandIn.settings, "PERFLOOM_CUPTI": "", "PYTHONPATH": "", "VIRTUAL_ENV": "", "CONDA_PREFIX": ""}
    PACKAGES = "env[1]/lib/python3.12/site-packages"

    def setUp(self):
        super().setUp()
        self.execute("cc", "-shared", "-o", "empty.so", "-xc", "/dev/null")
        self.of_12 = self.library(f"{self.PACKAGES}/nvidia/cuda_cupti/lib/libcupti.so.12")
        self.of_13 = self.library(f"{self.PACKAGES}/nvidia/cu13/lib/libcupti.so.13")

    def library(self, name):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(self.dir / "empty.so", self.dir / name)

    def assertLoads(self, expected, *libraries, command=STEPS, **environment):
        done = self.stat(command, *(f"load={path}" for path in libraries), "init", "list", env=environment)
        self.assertEqual([Path(line).resolve() for line in done.stdout.splitlines()], [expected.resolve()])

    def test_the_one_that_is_loaded(self):
        for own in (self.of_12, self.of_13, self.library("torch/lib/libcupti-ae79a72e.so.12")):
            self.assertLoads(own, own, PYTHONPATH=str(self.dir / self.PACKAGES))

    def test_the_one_that_goes_with_the_runtime(self):
        self.assertLoads(self.of_12, self.library(f"{self.PACKAGES}/nvidia/cuda_runtime/lib/libcudart.so.12"))
        self.assertLoads(self.of_13, self.library(f"{self.PACKAGES}/nvidia/cu13/lib/libcudart.so.13"))
        self.assertLoads(self.library("toolkit/extras/CUPTI/lib64/libcupti.so.12"),
                         self.library("toolkit/targets/any-linux/lib/libcudart.so.12"))

    def test_the_newest_wheel_that_the_driver_serves(self):
        module = self.library(f"{self.PACKAGES}/cupy/core.so")
        self.assertLoads(self.of_13, module)
        self.assertLoads(self.of_12, module, STAND_IN_OLD_DRIVER="1")

    def test_the_wheel_of_the_environment(self):
        self.assertLoads(self.of_13, PYTHONPATH=f"/nowhere:{self.dir / self.PACKAGES}")
        self.assertLoads(self.of_13, VIRTUAL_ENV=str(self.dir / "env[1]"))
        (self.dir / "env[1]/bin").mkdir()
        (self.dir / "env[1]/bin/python").symlink_to(STEPS)
        self.assertLoads(self.of_13, command=self.dir / "env[1]/bin/python")


class Versions(OnStandIn):
    def folders(self):
        toolkit = Path("/usr/local/cuda")
        return [cupti_of("12.1"), cupti_of("13.2")] + [toolkit] * (toolkit / "include/cupti.h").exists()

    def test_the_agent_compiles_with_their_headers_and_reads_their_layouts(self):
        (self.dir / "string").touch()
        for folder in self.folders():
            header = (folder / "include/cupti_activity.h").read_text(errors="replace")
            flags = []
            for macro, name in (("KERNEL", "Kernel"), ("COPY", "Memcpy"), ("PEER_COPY", "MemcpyPtoP"),
                                ("FILL", "Memset")):
                newest = max(map(int, re.findall(rf"}} CUpti_Activity{name}(\d+);", header)))
                flags.append(f"-D{macro}=CUpti_Activity{name}{newest}")
            check = ["cc", "-fsyntax-only", "-Wall", "-Werror", "-D_GNU_SOURCE", "-I", SOURCE / "src", "-I",
                     SOURCE / "include", "-isystem", folder / "include", "-isystem", self.dir,
                     "-idirafter", cupti_of("13.2") / "include"]  # for crt/, which 12.1 has in its compiler's package
            self.execute(*check, *flags, SOURCE / "tests/cuda/layouts.c")
            names = ["activity", "calls", "catalog", "library", "sizes"]
            if (folder / "include/cupti_range_profiler.h").exists():
                names += ["counters", "metrics", "query"]
            else:
                check.append("-DPL_NO_CUDA_COUNTERS")
            self.execute(*check, *(SOURCE / f"src/agents/cuda/{name}.c" for name in names))

    def test_one_that_is_too_old_for_counters_still_traces(self):
        """The stand-in gets the old library, under the name of the one that it was linked with."""
        for major in (12, 13):
            (self.dir / f"libcupti.so.{major}").symlink_to(cupti_of("12.1") / "lib/libcupti.so.12")
        old = ["env", f"LD_LIBRARY_PATH={self.dir}:{self.settings['LD_LIBRARY_PATH']}"]
        self.stat(*old, USER, "mixed_graph", flags=["--pmc", WARPS])
        self.assertEqual(self.ask("SELECT status FROM dispatch UNION ALL SELECT status FROM copy"), [("ok",)] * 5)
        self.assertNoted("that of CUDA 12.6 or later has it")

    @unittest.skipIf(os.path.exists("/dev/nvidiactl"), "there is a GPU")
    def test_13_2_without_a_driver_is_not_called(self):
        chosen = {"PERFLOOM_CUPTI": str(cupti_of("13.2") / "lib/libcupti.so.13")}
        self.assertEqual(self.launches("driver", env=chosen), [])
        self.assertNoted("need a working NVIDIA driver")
        for driver in ("", self.settings["LD_LIBRARY_PATH"]):
            done = self.execute(AGENTS / "cuda-metrics", WARPS, status=1,
                                env={**chosen, "LD_LIBRARY_PATH": driver, "PERFLOOM_CUDA_CHIP": "GH100"})
            self.assertIn("need a working NVIDIA driver", done.stdout)


class Reach(OnStandIn):
    def said(self, *command, **environment):
        """The stand-in maps this plain file where the real driver maps its device."""
        (self.dir / "dev").mkdir(exist_ok=True)
        (self.dir / "dev/nvidia-uvm").write_text("x")
        self.stat(*command, env=environment)
        return " ".join(text for text, in self.ask("SELECT text FROM note WHERE topic = 'agent-reach'"))

    def test_nothing_is_said_of_a_driver_that_is_never_started(self):
        self.assertEqual(self.said(STEPS), "")
        self.assertEqual(self.said("env", "-u", "CUDA_INJECTION64_PATH", "python3", "-IS", "-c",
                                   "import ctypes, time; ctypes.CDLL('libcuda.so.1'); time.sleep(0.2)"), "")

    def test_nothing_is_said_of_one_that_starts_the_agent(self):
        self.assertEqual(self.said(USER, "late_fork"), "")
        self.assertEqual(self.said(USER, "driver", PERFLOOM_CUPTI="/nowhere.so"), "")

    def test_one_that_skips_the_agent_is_named(self):
        self.assertRegex(self.said(STEPS, "init", STAND_IN_NO_INJECTION="1"),
                         r"CUDA kernels of process \d+ \(cuda_steps\) are missing: its runtime never started")


@unittest.skipUnless(shutil.which("nvcc", path="/usr/local/cuda/bin"), "there is no nvcc")
class GpuTests(WithCupti):
    def test_they_build(self):
        self.execute(SOURCE / "tests/cuda/test-gpu", "--build-only")
