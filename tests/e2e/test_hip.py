"""The HIP agent, on a stand-in for the runtime, and on the real one where it is installed."""
import functools
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from collections import Counter, namedtuple
from contextlib import closing
from pathlib import Path

from support import LIBDIR, MS, PERFLOOM, SOURCE, STAGE, Case, parse_csv, preloading, program

AGENT = STAGE / LIBDIR / "perfloom" / "libperfloom-rocm.so"
SCENES, COPIES = program("hip/hip_scenes"), program("hip/hip_copies")
MODULES = program("hip/hip_modules")
BY_NAME, RUNTIME = program("hip/hip_by_name"), program("hip/libamdhip64.so.5")
ROCTX = program("libroctx64.so")
STAND_IN = {"LD_LIBRARY_PATH": program("hip")}
REFERENCE = SOURCE.parent / "shared" / "reference-programs" / "gpu_multiprocess.cpp"
INVALID_CONFIGURATION = 9

Copy = namedtuple("Copy", "name stream direction size result")


@functools.cache
def hipcc(source, *flags):
    """The reference program wants a header that tells it the number of cores."""
    folder = STAGE / source.stem
    (folder / "utils").mkdir(parents=True)
    (folder / "utils" / "test_utils.h").write_text("inline int GetNumberOfCores() { return 8; }\n")
    built = subprocess.run(["hipcc", "--offload-arch=gfx906", "-std=c++17", "-pthread", *flags, f"-I{folder}",
                            f"-I{SOURCE / 'src'}", source, "-o", folder / "program"], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr[-4000:]
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    return folder / "program"


class HipCase(Case):
    def dispatches(self):
        return parse_csv(self.perfloom("report", "--by", "dispatch", "--format", "csv").stdout)

    def ask(self, sql):
        with closing(sqlite3.connect(self.dir / "perfloom.db")) as profile:
            return profile.execute(sql).fetchall()

    def reach_notes(self):
        return " ".join(text for text, in self.ask("SELECT text FROM note WHERE topic = 'agent-reach'"))

    def needs(self):
        return self.ask("SELECT kernel.symbol, registers, accumulators, scalar_registers, scratch_bytes, local_bytes"
                        " FROM dispatch JOIN kernel ON kernel.id = kernel_id ORDER BY launch_ns")

    def assertStatuses(self, rows, **expected):
        self.assertEqual(Counter(row["status"] for row in rows), expected)


class StandIn(HipCase):
    def assertEveryCall(self):
        rows = self.dispatches()
        self.assertStatuses(rows, ok=10)
        self.assertEqual(Counter(row["kernel"] for row in rows), {"work(float*)": 7, "first": 1, "second": 2})
        columns = ("grid_x", "grid_y", "grid_z", "group_x", "group_y", "group_z", "work_items", "work_groups")
        for row in rows:
            self.assertEqual([int(row[column]) for column in columns], [16, 6, 4, 8, 2, 1, 384, 24])
        self.assertEqual(Counter(row["device"] for row in rows), {"Stand-in 0": 9, "Stand-in 1": 1})
        self.assertEqual(self.ask("SELECT address FROM device ORDER BY name"), [("0000:c1:00.0",), ("0000:c2:00.0",)])

    def test_each_way_to_launch_gives_one_row(self):
        self.stat(SCENES, "every_call")
        self.assertEveryCall()

    def test_runtime_loaded_late_and_locally(self):
        self.stat(program("hip/hip_loader"), program("hip/libhip_plugin.so"), "every_call", flags=["--rocm"])
        self.assertEveryCall()

    def test_times_are_on_the_hosts_clock(self):
        windows = [[int(time) for time in line.split()] for line in self.stat(SCENES, "times").stdout.splitlines()]
        rows = sorted(self.dispatches(), key=lambda row: int(row["start_ns"]))
        self.assertStatuses(rows, ok=8)
        # Whatever the report counts from, one shift has to put every launch in its window.
        least = max(before - int(row["start_ns"]) for row, (before, _) in zip(rows, windows))
        most = min(after - int(row["end_ns"]) for row, (_, after) in zip(rows, windows))
        self.assertLessEqual(least, most)
        for index, row in enumerate(rows, 1):
            self.assertGreaterEqual(int(row["end_ns"]) - int(row["start_ns"]), index * 5 * MS - 100)

    def test_program_sees_the_same_errors(self):
        for env in ({}, {"STICKY_ERRORS": "1"}):
            with self.subTest(env=env):
                alone = self.execute(SCENES, "errors", env=env).stdout
                self.assertEqual(self.stat(SCENES, "errors", env=env).stdout, alone)
                rows = self.dispatches()
                self.assertStatuses(rows, ok=41, failed=40)
                self.assertEqual({int(row["error"]) for row in rows if row["status"] == "failed"},
                                 {INVALID_CONFIGURATION})

    def test_capture_is_undisturbed_and_a_graph_is_one_row(self):
        self.assertEqual(self.stat(SCENES, "capture").stdout, "0\n")
        rows = self.dispatches()
        self.assertStatuses(rows, ok=42)
        self.assertEqual([row["work_items"] for row in rows if row["kernel"] == "(graph)"], [""])
        self.assertEqual(self.ask("SELECT count(*) FROM copy"), [(0,)])
        self.assertEqual(self.ask("SELECT call FROM gpu_wait"), [("hipStreamSynchronize",)])

    def test_kill_keeps_launches_and_their_regions(self):
        self.stat(SCENES, "killed", status=None)
        self.assertEqual({row["status"]: re.findall(r"\w+", row["region"])[-1] for row in self.dispatches()},
                         {"ok": "outer", "untimed": "inner"})

    def test_wait_at_exit_is_bounded(self):
        self.stat(SCENES, "unfinished")
        self.assertStatuses(self.dispatches(), ok=1, untimed=1)

    def test_an_exit_from_a_signal_handler_does_not_hang(self):
        self.stat(SCENES, "interrupted", status=signal.SIGSEGV)

    def test_no_event_outlives_a_reset(self):
        self.stat(SCENES, "reset")
        self.assertStatuses(self.dispatches(), ok=6)

    def test_events_are_used_again(self):
        self.assertBetween(int(self.stat(SCENES, "pool").stdout), 2, 64)
        self.assertStatuses(self.dispatches(), ok=5000)

    def test_the_legacy_stream_is_the_default_one(self):
        self.stat(SCENES, "legacy")
        rows = sorted(self.dispatches(), key=lambda row: int(row["launch_ns"]))
        self.assertStatuses(rows, ok=4)
        queues = [row["queue"] for row in rows]
        self.assertEqual([queues.index(queue) for queue in queues], [0, 0, 2, 2])

    def test_launches_keep_their_times_when_their_stream_is_destroyed(self):
        self.stat(SCENES, "destroyed")
        rows = self.dispatches()
        self.assertStatuses(rows, ok=3)
        self.assertGreaterEqual(min(int(row["duration_ns"]) for row in rows), 2 * MS - 100)

    def test_events_flush_no_cache_where_the_runtime_can_avoid_it(self):
        for env, fences in (({}, 0), ({"HIP_5": "1"}, 2)):
            self.assertEqual(self.stat(SCENES, "fences", env=env).stdout, f"{fences} 0\n")
            self.assertStatuses(self.dispatches(), ok=1)

    def test_the_runtime_tells_the_needs_of_compressed_kernels(self):
        (self.dir / "compressed").write_bytes(b"CCOB" + bytes(100))
        for way, (registers, scratch, local) in (("fat", (81, 82, 83)), ("memory", (71, 72, 73))):
            self.stat(MODULES, way, *["compressed"] * (1 if way == "fat" else 2))
            # The first device has no accumulators.
            self.assertEqual(self.needs(), [(name, registers, accumulators, None, scratch, local + 5)
                                            for accumulators in (0, None) for name in ("light", "heavy")])

    def test_amds_counters_are_refused(self):
        self.assertRefused(["stat", "--pmc", "SQ_WAVES", "--", SCENES, "legacy"], 125, "SQ_WAVES", "rocprofiler-sdk")

    def test_forks_amid_launching_threads(self):
        self.stat(SCENES, "forks")
        rows = self.dispatches()
        self.assertStatuses(rows, ok=16008)
        self.assertEqual(Counter(Counter((row["pid"], row["tid"]) for row in rows).values()), {1000: 16, 1: 8})
        self.assertEqual({row["kernel"] for row in rows}, {"work(float*)"})

    def test_a_child_needs_no_lock_of_the_loader_that_a_fork_may_leave_taken(self):
        self.stat(SCENES, "fork_amid_loader")
        self.assertCountEqual([row["kernel"] for row in self.dispatches()], ["work(float*)", "(graph)"])

    def test_a_fork_amid_the_first_launch_leaves_the_child_its_times(self):
        self.stat(program("hip/hip_fork_amid_atexit"))
        self.assertStatuses(self.dispatches(), ok=2)

    def test_agent_is_idle_without_a_collector(self):
        self.assertEqual(self.execute(SCENES, "pool", env={"LD_PRELOAD": str(AGENT)}).stdout, "0\n")

    def test_a_process_that_never_calls_hip_loads_only_the_stub(self):
        maps = self.stat("cat", "/proc/self/maps", flags=["--rocm"], env={"PERFLOOM_NO_AGENT": "1"}).stdout
        self.assertEqual(set(re.findall(r"libperfloom\S*", maps)), {"libperfloom-rocm.so"})

    def test_program_without_hip(self):
        self.assertEqual(self.stat("echo", "fine", flags=["--rocm"]).stdout, "fine\n")


class CopiesAndWaits(HipCase):
    def check_every_copy(self, env):
        told = self.stat(COPIES, env=env).stdout
        self.assertEqual(told, self.execute(COPIES, env=env).stdout)
        calls = [Copy(*line.split()[:5]) for line in told.splitlines()]
        meant = [call for call in calls if call.direction not in ("on-host", "nothing")]
        rows = self.ask("SELECT direction, bytes, status, queue, end_ns - start_ns FROM copy ORDER BY launch_ns")
        self.assertEqual([row[:3] for row in rows],
                         [(call.direction, None if call.size == "unknown" else int(call.size),
                           "ok" if call.result == "0" else "failed") for call in meant])
        self.assertEqual(len({(call.stream, row[3]) for call, row in zip(meant, rows)}), 3)
        self.assertEqual(len({row[3] for row in rows}), 3)
        for _, size, status, _, duration in rows:
            if size and status == "ok":
                self.assertGreaterEqual(duration, size * 1000 - 100)
        self.assertEqual([call for call, in self.ask("SELECT call FROM gpu_wait ORDER BY start_ns")],
                         [call.name for call in calls
                          if "Async" not in call.name and call.direction in ("to-device", "to-host", "on-host")])
        return {call.name for call in calls}

    def test_each_call_has_its_direction_size_and_stream(self):
        interposed = re.findall(r" T (hip\w*Mem(?:cpy|set)\w*)", self.execute("nm", "-D", AGENT).stdout)
        for env in ({}, {"HIP_5": "1"}, {"STICKY_ERRORS": "1"}):
            with self.subTest(env=env):
                self.assertCountEqual(self.check_every_copy(env), interposed)

    def test_a_wait_lies_inside_its_call_and_lasts_until_the_work_has_ended(self):
        calls = [int(line) for line in self.stat(SCENES, "waits").stdout.split()]
        waits = self.ask("SELECT call, end_ns - start_ns, end_ns FROM gpu_wait ORDER BY start_ns")
        self.assertEqual([wait[0] for wait in waits],
                         ["hipDeviceSynchronize", "hipStreamSynchronize", "hipEventSynchronize", "hipMemcpyWithStream"])
        launches = self.ask("SELECT launch_ns FROM dispatch ORDER BY launch_ns")
        for (_, length, end), call, (launch,) in zip(waits, calls, launches):
            self.assertLessEqual(length, call)
            self.assertGreaterEqual(end, launch + 20 * MS)

    def test_the_programs_pauses_bound_what_is_kept_when_asked(self):
        alone = self.execute(SCENES, "paused").stdout
        for flags, steps in (([], [1, 2, 3, 4, 5]), (["--gpu-capture", "unpaused"], [1, 2, 4]),
                             (["--gpu-capture", "started"], [2, 4])):
            with self.subTest(flags=flags):
                self.assertEqual(self.stat(SCENES, "paused", flags=flags).stdout, alone)
                for query in ("SELECT grid_x, status FROM dispatch", "SELECT bytes, status FROM copy"):
                    self.assertCountEqual(self.ask(query), [(step, "ok") for step in steps])
                self.assertEqual(self.ask("SELECT count(*) FROM gpu_wait"), [(len(steps),)])


class Reach(HipCase):
    """How the agent gets into a process, and what the report says if it does not."""

    def assertTritonsLaunch(self):
        self.assertEqual([(row["kernel"], row["grid_x"], row["status"]) for row in self.dispatches()],
                         [("triton_add", "320", "ok")])
        self.assertEqual(self.reach_notes(), "")

    def test_functions_that_are_found_by_name_as_triton_does(self):
        for way in ("dlsym", "hipGetProcAddress"):
            with self.subTest(way=way):
                self.stat(BY_NAME, way, RUNTIME, flags=["--rocm"])
                self.assertTritonsLaunch()

    def test_roctx_that_is_found_by_name(self):
        self.stat(BY_NAME, "roctx", ROCTX, flags=["--rocm"])
        self.assertEqual([row["path"] for row in self.rows("region")], ["by name"])

    def test_a_program_finds_only_the_functions_that_it_finds_alone(self):
        commands = [[BY_NAME, way, library] for way in ("probe", "probe_global") for library in (RUNTIME, ROCTX)]
        linked_plugin = [program("hip/hip_loader"), program("hip/libhip_by_name_plugin.so"), "probe"]
        for command in ([BY_NAME, "probe"], *commands, linked_plugin):
            with self.subTest(command=command):
                self.assertEqual(self.stat(*command, flags=["--rocm"]).stdout, self.execute(*command).stdout)

    def test_agents_that_are_loaded_late_leave_the_spare_static_tls_to_the_program(self):
        for name in ("hip", "roctx"):
            flags = self.execute("readelf", "--dynamic", AGENT.with_name(f"libperfloom-{name}.so")).stdout
            self.assertIn("BIND_NOW", flags)
            self.assertNotIn("STATIC_TLS", flags)

    def test_another_preloaded_tool_finds_the_runtime(self):
        settings = preloading(program("hip/libhip_other_tool.so"))
        told = self.stat(SCENES, "every_call", env=settings).stdout
        self.assertEqual(told, "the other tool: 1\n")
        self.assertStatuses(self.dispatches(), ok=10)

    def test_a_library_with_hips_names_can_load_the_runtime_itself(self):
        for runtime, told in ((RUNTIME, "0 2\n"), ("/nowhere.so", "-1 0\n")):
            command = [program("hip/hip_loader"), program("hip/libhip_wrapper.so"), runtime]
            self.assertEqual(self.execute(*command).stdout, told * 2)
            self.assertEqual(self.stat(*command, flags=["--rocm"]).stdout, told * 2)

    def test_a_runtime_that_is_only_loaded_is_named(self):
        self.stat(BY_NAME, "nothing", RUNTIME, flags=["--rocm"])
        self.assertRegex(self.reach_notes(), r"\(hip_by_name\) loaded HIP, but .* never started")

    def test_processes_with_the_agent_are_not_named(self):
        for command in ([SCENES, "forks"], [BY_NAME, "count", RUNTIME]):
            self.stat(*command, flags=["--rocm"])
            self.assertEqual(self.reach_notes(), "")


class Wheels(HipCase):
    """On a machine that has no ROCm of its own, with a runtime inside a Python environment."""

    def setUp(self):
        super().setUp()
        (self.dir / "empty").touch()
        self.machine = ["bwrap", "--dev-bind", "/", "/", "--dev", "/dev", "--ro-bind", "empty", "/etc/ld.so.cache"]
        if not shutil.which("bwrap") or self.execute(*self.machine, "true", status=None).returncode:
            self.skipTest("needs bwrap, and leave to use it")
        if os.path.exists("/opt/rocm"):
            self.skipTest("needs a machine without /opt/rocm")

    def install(self, library, prefix="env [1]"):
        """The environment's python3 runs its arguments."""
        path = self.dir / prefix / "lib/python3.12/site-packages" / library
        path.parent.mkdir(parents=True)
        shutil.copyfile(RUNTIME, path)
        (self.dir / prefix / "bin").mkdir()
        (self.dir / prefix / "bin/python3").symlink_to(shutil.which("env"))
        return path

    def launches(self, *command, devices=(), **env):
        self.execute(*self.machine, *devices, PERFLOOM, "stat", "-o", "perfloom.db", "--", *command, env=env)
        return self.ask("SELECT count(*) FROM dispatch")[0][0]

    def test_an_environment_on_the_command_line(self):
        for index, library in enumerate(["torch/lib/libamdhip64.so", "_rocm_sdk_core/lib/libamdhip64.so.7",
                                         "cupy.libs/libamdhip64-0a1b2c3d.so.6"]):
            with self.subTest(library=library):
                runtime = self.install(library, f"env [{index}]")
                self.assertEqual(self.launches(f"env [{index}]/bin/python3", BY_NAME, "dlsym", runtime), 1)

    def test_an_environment_that_is_active(self):
        runtime = self.install("torch/lib/libamdhip64.so")
        for env in ({"PATH": f"{self.dir}/env [1]/bin:/usr/bin"}, {"PYTHONPATH": f"/nowhere:{runtime.parents[2]}"}):
            with self.subTest(env=env):
                self.assertEqual(self.launches("sh", "-c", f"{BY_NAME} dlsym '{runtime}'", **env), 1)

    def test_any_place_is_followed_where_the_machine_has_amds_driver(self):
        driver = ["--ro-bind", "empty", "/dev/kfd"]
        self.assertEqual(self.launches("sh", "-c", f"{BY_NAME} dlsym {RUNTIME}", devices=driver), 1)

    def test_a_runtime_that_nothing_foretold_is_named(self):
        self.assertEqual(self.launches("sh", "-c", f"{BY_NAME} dlsym {RUNTIME}"), 0)
        self.assertRegex(self.reach_notes() + self.lost_text(), r"\(hip_by_name\).*--rocm")


class Compiled(HipCase):
    def setUp(self):
        if not shutil.which("hipcc"):
            self.skipTest("hipcc is not installed")
        super().setUp()

    def build(self, source, *flags):
        if not source.exists():
            self.skipTest(f"{source.name} is not here")
        return hipcc(source, *flags)

    def need_no_gpu(self):
        if os.path.exists("/dev/kfd"):
            self.skipTest("needs a machine without an AMD GPU")

    def assertOneRowAThread(self, rows):
        self.assertEqual(sorted(Counter(row["pid"] for row in rows).values()), [4, 4])
        self.assertEqual(len({row["tid"] for row in rows} - {row["pid"] for row in rows}), 8)
        for row in rows:
            if row["status"] == "ok":
                self.assertGreater(int(row["work_items"]), 0)
                self.assertGreater(int(row["work_groups"]), 0)
                self.assertGreaterEqual(int(row["end_ns"]), int(row["start_ns"]))

    def build_bundle(self):
        """The stand-in's devices are gfx906 and gfx90a, without xnack."""
        return self.build(SOURCE / "tests/hip/kernels.hip", "--genco", "-nogpuinc", "-nogpulib",
                          "--offload-arch=gfx90a:xnack+", "--offload-arch=gfx90a:xnack-", "--offload-arch=gfx900")

    def read_code_objects(self, path):
        """Writes those in a file out, named by target. Gives what llvm-readelf says of their kernels."""
        readelf = shutil.which("llvm-readelf") or self.skipTest("llvm-readelf is not installed")
        data, found = path.read_bytes(), {}
        for start in re.finditer(rb"\x7fELF\x02\x01\x01\x40", data):
            (self.dir / "object").write_bytes(data[start.start():])
            notes = self.execute(readelf, "--notes", "object").stdout
            target = re.search(r"amdhsa--([\w:+-]+)", notes)[1]
            (self.dir / "object").rename(self.dir / target)
            kernels = [dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", text, re.M))
                       for text in re.split(r"^  - ", notes, flags=re.M)[1:]]
            found[target] = {
                kernel["name"]: [int(kernel.get(key, 0)) for key in (
                    "vgpr_count", "agpr_count", "sgpr_count", "private_segment_fixed_size", "group_segment_fixed_size")]
                for kernel in kernels if "name" in kernel}
        return found

    def test_needs_of_kernels_are_those_in_the_metadata_for_the_device(self):
        bundle = self.build_bundle()
        objects, targets = self.read_code_objects(bundle), ["gfx906", "gfx90a:xnack-"]
        self.assertEqual(objects["gfx90a:xnack-"]["heavy"][1], 12)
        self.assertNotEqual(objects["gfx90a:xnack-"], objects["gfx90a:xnack+"])
        expected = [(name, *objects[target][name][:4], objects[target][name][4] + 5)
                    for target in targets for name in ("light", "heavy")]
        for way, *files in (("fat", bundle), ("file", bundle, bundle), ("memory", bundle, bundle),
                            ("memory", *targets)):
            with self.subTest(way=way, files=files):
                self.stat(MODULES, way, *files)
                self.assertEqual(self.needs(), expected)

    def test_a_damaged_file_does_not_disturb_the_program(self):
        whole, files = self.build_bundle().read_bytes(), []
        metadata = [found.start() for found in re.finditer(b"amdhsa.kernels", whole)]
        places = [*range(0, 400, 5), *(start + offset for start in metadata for offset in range(-30, 900, 23))]
        for index, place in enumerate(places):
            files.append(self.dir / str(index))
            files[-1].write_bytes(whole[:place] + (b"\xdd\xff" + whole[place + 2:] if index % 3 else b""))
        self.stat(MODULES, "file", *files)
        self.assertStatuses(self.dispatches(), ok=2 * len(files))

    def test_declarations_match_amds(self):
        self.execute(self.build(SOURCE / "tests/hip/check_api.cpp"))

    def test_every_launch_copy_and_fill_of_the_real_runtime_is_interposed(self):
        def launchers(library):
            symbols = self.execute("nm", "-D", "--defined-only", library).stdout
            return set(re.findall(r" T (\w*Launch\w*|hip(?:Drv)?Mem(?:cpy|set)\w*)", symbols))

        linked = self.execute("ldd", self.build(SOURCE / "tests/hip/processes.cpp")).stdout
        missing = launchers(Path(re.search(r"libamdhip64\S* => (\S+)", linked)[1])) - launchers(AGENT)
        # One launches no kernel, and the other serves only the retired hcc compiler.
        self.assertEqual([name for name in missing if not re.search("HostFunc|GGLImpl", name)], [])

    def test_processes_on_the_stand_in(self):
        built = self.build(SOURCE / "tests/hip/processes.cpp")
        printed = self.stat(built, env=STAND_IN).stdout
        rows = self.dispatches()
        self.assertStatuses(rows, ok=8)
        self.assertOneRowAThread(rows)
        self.assertEqual({row["kernel"] for row in rows}, {"empty()"})
        self.assertCountEqual([f"{row['pid']} {row['tid']} {row['work_groups']} 0 0" for row in rows],
                              printed.splitlines())
        self.assertEqual(set(self.needs()), {("_Z5emptyv", *self.read_code_objects(built)["gfx906"]["_Z5emptyv"])})

    def test_processes_on_the_real_runtime(self):
        self.need_no_gpu()
        built = self.build(SOURCE / "tests/hip/processes.cpp")
        alone, measured = ([line.split() for line in run(built).stdout.splitlines()]
                           for run in (self.execute, self.stat))
        self.assertCountEqual([line[2:] for line in measured], [line[2:] for line in alone])
        rows = self.dispatches()
        self.assertStatuses(rows, failed=8)
        self.assertCountEqual([[row["pid"], row["tid"], row["grid_x"], row["error"]] for row in rows],
                              [[pid, tid, str(int(blocks) * 64), error] for pid, tid, blocks, error, _ in measured])

    def test_reference_program_on_the_stand_in(self):
        self.stat(self.build(REFERENCE), env=STAND_IN)
        rows = self.dispatches()
        self.assertStatuses(rows, ok=8)
        self.assertOneRowAThread(rows)
        self.assertEqual({row["kernel"] for row in rows}, {"kernel()"})

    def test_reference_program_on_the_real_runtime(self):
        self.need_no_gpu()
        built = self.build(REFERENCE)
        alone = self.execute(built, status=None)
        self.assertEqual(self.stat(built, status=alone.returncode).stdout, alone.stdout)
        rows = self.dispatches()
        self.assertStatuses(rows, failed=8)
        self.assertOneRowAThread(rows)
