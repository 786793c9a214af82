"""perfloom rocprof, on real OpenCL launches: rocprofv3's options, input files and layouts."""
import collections
import os
import signal
import socket
import statistics
import unittest

from support import LIBDIR, PERFLOOM, STAGE, Case, parse_csv, program, wait_until

LAUNCHES = program("opencl_launches")
HOST = socket.gethostname()
RESOURCES = "LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count"
COLUMNS = {
    "kernel_trace": "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id "
                    f"Start_Timestamp End_Timestamp {RESOURCES} Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z "
                    "Grid_Size_X Grid_Size_Y Grid_Size_Z",
    "counter_collection": "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id "
                          f"Kernel_Name Workgroup_Size {RESOURCES} Counter_Name Counter_Value Start_Timestamp "
                          "End_Timestamp",
    "kernel_stats": "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev",
    "marker_api_trace": "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp",
}


class Rocprof(Case):
    def setUp(self):
        super().setUp()
        self.settings = {"POCL_CACHE_DIR": str(self.dir / "cache")}

    def rocprof(self, *arguments, **options):
        return self.perfloom("rocprof", *arguments, **options)

    def files(self):
        return sorted(str(path.relative_to(self.dir)) for path in self.dir.rglob("*.csv"))

    def table(self, prefix, layout):
        """Also checks the header, and that every row is as wide."""
        text = (self.dir / f"{prefix}_{layout}.csv").read_bytes().decode()
        self.assertEqual(text.split("\n")[0], ",".join(f'"{name}"' for name in COLUMNS[layout].split()))
        rows = parse_csv(text)
        for row in rows:
            self.assertNotIn(None, [*row, *row.values()])
        return rows


@unittest.skipUnless(os.path.exists(LAUNCHES), "needs OpenCL")
class Kernels(Rocprof):
    def launch(self, *flags, shape=(1, 1, 6), **options):
        return self.rocprof(*flags, "--", LAUNCHES, *shape, **options)

    def test_each_process_has_its_files_and_each_launch_its_rows(self):
        result = self.launch("--kernel-trace", "--pmc", "work_items", "WORK_GROUPS", "--stats", shape=(2, 3, 4))
        threads = collections.defaultdict(dict)
        for pid, tid in map(str.split, result.stdout.splitlines()):
            threads[pid][tid] = 4
        self.assertEqual(len(threads), 2)
        self.assertEqual(self.files(), sorted(f"{HOST}/{pid}_{layout}.csv" for pid in threads
                                              for layout in COLUMNS if layout != "marker_api_trace"))
        for pid, expected in threads.items():
            trace = self.table(f"{HOST}/{pid}", "kernel_trace")
            self.assertEqual(collections.Counter(row["Thread_Id"] for row in trace), expected)
            self.assertEqual([int(row["Dispatch_Id"]) for row in trace], list(range(1, 13)))
            self.assertEqual({(row["Kernel_Name"], *list(row.values())[-6:]) for row in trace},
                             {("scale", "64", "1", "1", "1024", "1", "1"), ("shift", "8", "2", "1", "64", "4", "1")})
            self.assertEqual({row[name] for row in trace for name in RESOURCES.split()[1:]}, {""})
            counted = collections.Counter(
                (row["Process_Id"], row["Kernel_Name"], row["Grid_Size"], row["Workgroup_Size"], row["Counter_Name"],
                 float(row["Counter_Value"])) for row in self.table(f"{HOST}/{pid}", "counter_collection"))
            self.assertEqual(counted, {(pid, "scale", "1024", "64", "work_items", 1024): 6,
                                       (pid, "scale", "1024", "64", "work_groups", 16): 6,
                                       (pid, "shift", "256", "16", "work_items", 256): 6,
                                       (pid, "shift", "256", "16", "work_groups", 16): 6})

    def test_statistics_are_those_of_the_trace(self):
        self.launch("--stats", "-o", "out", shape=(1, 2, 10))
        times = collections.defaultdict(list)
        for row in self.table("out", "kernel_trace"):
            times[row["Kernel_Name"]].append(int(row["End_Timestamp"]) - int(row["Start_Timestamp"]))
        stats = self.table("out", "kernel_stats")
        self.assertEqual([int(row["TotalDurationNs"]) for row in stats], sorted(map(sum, times.values()))[::-1])
        for row in stats:
            own = times[row.pop("Name")]
            expected = (10, sum(own), statistics.mean(own), 100 * sum(own) / sum(map(sum, times.values())),
                        min(own), max(own), statistics.stdev(own))
            for (column, value), wanted in zip(row.items(), expected):
                self.assertAlmostEqual(float(value), wanted, places=3, msg=column)

    def test_processes_with_one_name_share_its_files(self):
        self.launch("-o", "out", shape=(3, 2, 4))
        self.assertEqual(self.files(), ["out_kernel_trace.csv"])
        self.assertEqual(len(self.table("out", "kernel_trace")), 24)

    def test_filters(self):
        for number, (flags, expected) in enumerate((
            (["--kernel-include-regex", "^sc|nothing", "-T"], [1, 3, 5]),
            (["--kernel-include-regex=s", "--kernel-exclude-regex", r"\wale$", "-M"], [2, 4, 6]),
            (["--kernel-iteration-range", "[1, [3-9]]"], [1, 2, 5, 6]),
            (["--kernel-iteration-range", "2", "3", "--kernel-exclude-regex", "shift"], [3, 5]),
        )):
            result = self.launch("-o", number, *flags)
            self.assertEqual([int(row["Dispatch_Id"]) for row in self.table(number, "kernel_trace")], expected)
            self.assertIn(f"left out by the filters: {6 - len(expected)}", result.stderr)

    def test_input_files_as_people_type_them(self):
        for number, text in enumerate((
            "pmc: work_items\npmc: work_groups work_items\nrange: 1:5\ngpu: 0\nkernel: hif other\n",
            "\ufeff# two runs\r\n\r\n PMC : Work_Items # one\r\npmc\t:work_groups,\twork_items,\r\n"
            "Range : 1 : 5 \r\nGPU:0, 1\r\nkernel :other,hif",
            "kernel: shift\rrange: 1\rrange: 3:4\rgpu:\rpmc:work_items\rpmc:work_groups work_items\r",
        )):
            (self.dir / "in.txt").write_bytes(text.encode())
            result = self.launch("-i", "in.txt", "-d", number, "-o", "out")
            self.assertEqual(len(result.stdout.splitlines()), 2)
            for folder, names in (("pmc_1", ["work_items"]), ("pmc_2", ["work_groups", "work_items"])):
                rows = self.table(f"{number}/{folder}/out", "counter_collection")
                self.assertEqual([(row["Dispatch_Id"], row["Counter_Name"]) for row in rows],
                                 [(launch, name) for launch in "24" for name in names])

    def test_a_filter_that_leaves_nothing_says_so(self):
        (self.dir / "in.txt").write_text("gpu: 1\n")
        self.assertIn("the filters left no launch", self.launch("-i", "in.txt").stderr)
        self.assertEqual(self.files(), [])

    def test_a_killed_program_keeps_its_rows(self):
        self.rocprof("-o", "out", "--", "sh", "-c", f"{LAUNCHES} 1 1 6; kill -KILL $$", status=137)
        self.assertEqual(len(self.table("out", "kernel_trace")), 6)


class Files(Rocprof):
    def mark(self, *flags, **options):
        return self.rocprof("--marker-trace", *flags, "--", program("roctx_user"), **options)

    def test_ranges(self):
        self.mark()
        (name,) = self.files()
        rows = {row["Function"]: row for row in self.table(name.rsplit("_", 3)[0], "marker_api_trace")}
        self.assertEqual(set(rows), {"free", "outer", "inner"})
        self.assertEqual(name, f"{HOST}/{rows['free']['Process_Id']}_marker_api_trace.csv")
        times = [int(rows[function][f"{edge}_Timestamp"]) for function, edge in
                 (("outer", "Start"), ("inner", "Start"), ("inner", "End"), ("outer", "End"))]
        self.assertEqual(times, sorted(times))

    def test_names_stay_text_and_an_unknown_end_is_empty(self):
        script = ("import ctypes, os, sys\n"
                  "for name in b'=1+1', b'a,\"b\"\\nc', b'\\xff':\n"
                  "    ctypes.CDLL(sys.argv[1]).perfloom_region_begin(name)\n"
                  "os.kill(os.getpid(), 9)")
        result = self.rocprof("--marker-trace", "-o", "out", "--", "python3", "-c", script,
                              STAGE / LIBDIR / "libperfloom.so", status=137)
        self.assertEqual([(row["Function"], row["End_Timestamp"]) for row in self.table("out", "marker_api_trace")],
                         [("'=1+1", ""), ('a,"b"\nc', ""), ("\\xff", "")])
        self.assertIn("never ended: 3", result.stderr)

    def test_placeholders(self):
        self.mark("-d", "a/%h.%env{WHO}%", "--output-file=%tag%_%r_%size%_$env{WHO}", "--output-format", "CSV",
                  env={"WHO": "me", "OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"})
        self.mark("-o", self.dir / "b" / "out", "--stats", "false")
        self.assertEqual(self.files(), [f"a/{HOST}.me/roctx_user_3_4_me_marker_api_trace.csv",
                                        "b/out_marker_api_trace.csv"])

    def test_the_rank_is_that_of_stat(self):
        self.mark("-o", "%rank%-%nid%", env={"PALS_RANKID": "5", "SLURM_PROCID": "0"})
        self.assertEqual(self.files(), ["5-5_marker_api_trace.csv"])

    def test_ranks_with_one_name_overwrite_nothing(self):
        ranks = [self.start(PERFLOOM, "rocprof", "--marker-trace", "--stats", "-d", "new/folder", "-o", "out", "--",
                            program("roctx_user")) for _ in range(8)]
        told = ["are kept" in self.finish(rank).stderr for rank in ranks]
        prefixes = [name.rsplit("_", 3)[0] for name in self.files() if "marker" in name]
        self.assertEqual((told.count(True), len(self.files())), (7, 16))
        self.assertEqual(len({self.table(prefix, "marker_api_trace")[0]["Process_Id"] for prefix in prefixes}), 8)

    def test_more_processes_than_descriptors(self):
        limit = 64 + 8 * os.cpu_count()
        self.execute("prlimit", f"--nofile={limit}", PERFLOOM, "rocprof", "--marker-trace", "--stats", "-o", "%p", "--",
                     "sh", "-c", f"for i in $(seq {limit}); do {program('roctx_user')}; done")
        prefixes = [name.split("_")[0] for name in self.files() if "marker" in name]
        self.assertEqual([len(self.table(prefix, "marker_api_trace")) for prefix in prefixes], [3] * limit)

    def test_a_folder_that_goes_bad_during_the_run_is_our_failure(self):
        self.assertRefused(["rocprof", "--marker-trace", "-d", "out", "--", "sh", "-c",
                            f"touch out; {program('roctx_user')}"], 125, "cannot write 'out/")


class Running(Rocprof):
    def setUp(self):
        super().setUp()
        (self.dir / "three.txt").write_text("pmc: work_items\n" * 3)

    def test_exit_statuses(self):
        for flags in ([], ["-i", "three.txt"]):
            self.assertEqual(self.rocprof(*flags, "--", "sh", "-c", "echo ran; exit 7", status=7).stdout, "ran\n")
            self.rocprof(*flags, "--", "no-such-program", status=127)
            self.rocprof(*flags, "--", "./three.txt", status=126)

    def test_the_program_may_come_without_two_dashes(self):
        self.assertEqual(self.rocprof("--pmc", "work_items", "echo", "a").stdout, "a\n")
        self.assertEqual(self.rocprof("--kernel-trace", "echo", "--", "--stats").stdout, "-- --stats\n")

    def test_every_pass_starts_as_the_program_would_alone(self):
        for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["sh", "-c", "ulimit -n; ls /proc/self/fd; cat"]):
            with open(self.dir / "three.txt") as first, open(self.dir / "three.txt") as second:
                self.assertEqual(self.rocprof("-i", "three.txt", "--", *command, stdin=first).stdout,
                                 self.execute(*command, stdin=second).stdout * 3)

    def test_a_signal_reaches_the_program_and_ends_the_passes(self):
        process = self.start(PERFLOOM, "rocprof", "-i", "three.txt", "--", "sh", "-c",
                             "trap 'echo caught; exit 0' TERM; touch ready; while :; do sleep 0.05; done")
        wait_until((self.dir / "ready").exists)
        process.send_signal(signal.SIGTERM)
        result = self.finish(process)
        self.assertEqual(result.stdout, "caught\n")
        self.assertIn("stopped after pass 1 of 3", result.stderr)

    def test_the_list_of_counters(self):
        self.assertIn("work_groups", self.rocprof("--list-avail").stdout)

    def refuse(self, flags, *phrases):
        self.assertRefused(["rocprof", *flags, "--", "touch", "ran"], 125, *phrases)
        self.assertFalse((self.dir / "ran").exists())

    def test_what_we_lack_is_refused_by_name_before_the_start(self):
        (self.dir / "locked").mkdir(0o555)
        (self.dir / "dangling").symlink_to("nowhere")
        for flags, phrase in (
            (["--hip-trace"], "--hip-trace is not supported"), (["--no-such-flag"], "--no-such-flag"),
            (["--pmc", "work_items", "SQ_WAVES"], "SQ_WAVES"), (["--pmc"], "--pmc"),
            (["--output-format", "csv", "pftrace"], "pftrace"), (["--stats=maybe"], "maybe"),
            (["--kernel-include-regex", "("], "'('"), (["--kernel-exclude-regex", r"k\d"], r"\d"),
            (["--kernel-iteration-range", "0"], "'0'"), (["--kernel-iteration-range", "[5-2]"], "5-2"),
            (["-o", "%ppid%"], "%ppid%"), (["-o", "%env{NOT_SET}%"], "NOT_SET"), (["-o", "x" * 250], "too long"),
            (["-d", "locked/below"], "locked/"), (["-d", "three.txt"], "three.txt"), (["-d", "dangling"], "dangling"),
            (["-i", "missing.txt"], "missing.txt"), (["-i", "three.txt", "--pmc", "work_items"], "both"),
        ):
            with self.subTest(flags):
                self.refuse(flags, phrase)

    def test_an_input_file_that_says_nothing_is_refused(self):
        for text in ("", "\ufeff\r\n# pmc: work_items\n"):
            (self.dir / "in.txt").write_text(text)
            self.refuse(["-i", "in.txt"], "in.txt", "empty")

    def test_a_bad_line_is_refused_with_its_number(self):
        for line, phrase in (("pmc: TCC_HIT[0]", "TCC_HIT[0]"), ("pmc:", "no counter"), ("pcm: a", "pcm"),
                             ("work_items", "expected"), ("range: 9:3", "9:3"), ("range: 3-9", "3-9"),
                             ("range: " + "9" * 30, "range:"), ("gpu: first", "first"), ("jobs:", "YAML")):
            with self.subTest(line):
                (self.dir / "in.txt").write_bytes(f"pmc: work_items\r\n\r\n{line}\r\n".encode())
                self.refuse(["-i", "in.txt"], "in.txt, line 3", phrase)
        (self.dir / "in.txt").write_text("pmc: work_items\n", encoding="utf-16")
        self.refuse(["-i", "in.txt"], "UTF-16")
