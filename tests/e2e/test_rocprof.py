"""perfloom rocprof, on real OpenCL launches: rocprofv3's options, input files and layouts."""
import collections
import json
import os
import re
import signal
import socket
import statistics
import time
import unittest

from support import LIBDIR, PERFLOOM, STAGE, Case, parse_csv, program, wait_until

LAUNCHES = program("opencl_launches")
HOST = socket.gethostname()
RESOURCES = "LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count"
STATS = "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev"
COLUMNS = {
    "kernel_trace": "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id "
                    f"Start_Timestamp End_Timestamp {RESOURCES} Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z "
                    "Grid_Size_X Grid_Size_Y Grid_Size_Z",
    "counter_collection": "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id "
                          f"Kernel_Name Workgroup_Size {RESOURCES} Counter_Name Counter_Value Start_Timestamp "
                          "End_Timestamp",
    "memory_copy_trace": "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id "
                         "Start_Timestamp End_Timestamp",
    "kernel_stats": STATS, "memory_copy_stats": STATS, "marker_api_stats": STATS, "domain_stats": STATS,
    "marker_api_trace": "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp",
}


def duration(row):
    return int(row["End_Timestamp"]) - int(row["Start_Timestamp"])


def summaries(text):
    """The rows of each table of a summary, by its title."""
    tables = {}
    for title, body in re.findall(r"^ROCPROFV3 (.*):\n\n((?:\|.*\n)+)", text, re.M):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in body.splitlines())
        tables[title] = [dict(zip(header, row)) for row in rows]
    return tables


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
                                              for layout in ("kernel_trace", "counter_collection", "kernel_stats",
                                                             "domain_stats", "agent_info")))
        for pid, expected in threads.items():
            trace = self.table(f"{HOST}/{pid}", "kernel_trace")
            self.assertEqual(collections.Counter(row["Thread_Id"] for row in trace), expected)
            self.assertEqual([int(row["Dispatch_Id"]) for row in trace], list(range(1, 13)))
            self.assertEqual({(row["Kernel_Name"], *list(row.values())[-6:]) for row in trace},
                             {("scale", "64", "1", "1", "1024", "1", "1"), ("shift", "8", "2", "1", "64", "4", "1")})
            self.assertEqual({row[name] for row in trace for name in RESOURCES.split()[2:]}, {""})
            self.assertTrue(all(row["Scratch_Size"].isdigit() for row in trace))
            self.assertEqual({row[name] for row in self.table(f"{HOST}/{pid}", "counter_collection")
                              for name in RESOURCES.split()[2:]}, {"-"})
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
            times[row["Kernel_Name"]].append(duration(row))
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
        self.assertEqual(self.files(), ["out_agent_info.csv", "out_kernel_trace.csv"])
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
            "\ufeff# two runs\r\n\r\n PMC :\u00a0Work_Items # one\r\npmc\t:work_groups,\twork_items,\r\n"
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

    def test_jobs_in_json_and_yaml(self):
        jobs = [{"pmc": ["work_items"], "kernel_include_regex": "^sc", "kernel_iteration_range": "[1, [3-4]]",
                 "output_file": "out"},
                {"pmc_groups": [["work_groups"], ["work_items"]], "kernel_iteration_range": [2], "output_file": "out",
                 "kernel_trace": True, "stats": False, "kernel_exclude_regex": "", "output_format": ["csv"]}]
        for name, text in (
            ("a.json", "\ufeff" + json.dumps({"jobs": jobs}, indent=2).replace("\n", "\r\n")),
            ("b.YML", "# two jobs\nboth: &both {output_file: out, stats: ~}\njobs:\n"
                      "  - <<: *both\n    pmc: work_items\n    kernel-include-regex: ^sc\n"
                      "    kernel_iteration_range: [1, [3-4]]\n"
                      "  - <<: *both\n    pmc_groups:\n      - [work_groups]\n      - - work_items\n"
                      "    kernel_iteration_range: 2\n    kernel_trace: True\n"),
        ):
            (self.dir / name).write_bytes(text.encode())
            self.launch("-i", name, "-d", name[0])
            self.assertEqual([file[2:-4] for file in self.files() if file[0] == name[0]],
                             ["pass_1/out_agent_info", "pass_1/out_counter_collection", "pass_2/out_agent_info",
                              "pass_2/out_counter_collection", "pass_2/out_kernel_trace"])
            self.assertEqual([[(row["Dispatch_Id"], row["Counter_Name"])
                               for row in self.table(f"{name[0]}/pass_{number}/out", "counter_collection")]
                              for number in (1, 2)],
                             [[("1", "work_items"), ("5", "work_items")],
                              [(launch, counter) for launch in "34" for counter in ("work_groups", "work_items")]])

    def test_copies_and_their_agents(self):
        result = self.rocprof("-r", "--stats", "-o", "out", "--", program("opencl_copies"))
        ends = {"to-device": ("HOST_TO_DEVICE", "Agent 0", "Agent 1"),
                "to-host": ("DEVICE_TO_HOST", "Agent 1", "Agent 0"),
                "on-device": ("DEVICE_TO_DEVICE", "Agent 1", "Agent 1")}
        told = [line.split() for line in result.stdout.splitlines()]
        rows = self.table("out", "memory_copy_trace")
        timed = [row for row in rows if row["End_Timestamp"]]
        self.assertEqual([(row["Direction"][len("MEMORY_COPY_"):], row["Source_Agent_Id"],
                           row["Destination_Agent_Id"], duration(row)) for row in timed],
                         [(*ends[words[1]], int(words[3])) for words in told
                          if words[0] == "copy" and words[1] != "fill"])
        self.assertIn("failed copies, whose times are empty: 1", result.stderr)
        self.assertIn("has no rows for: 3", result.stderr)
        self.assertEqual({row["Name"]: (int(row["Calls"]), int(row["TotalDurationNs"]))
                          for row in self.table("out", "memory_copy_stats")},
                         {name: (calls, sum(duration(row) for row in timed if row["Direction"] == name))
                          for name, calls in collections.Counter(row["Direction"] for row in rows).items()})
        host, device = parse_csv((self.dir / "out_agent_info.csv").read_text())
        self.assertEqual({name: value for name, value in host.items() if value != ""},
                         {"Node_Id": "0", "Logical_Node_Id": "0", "Agent_Type": "CPU",
                          "Cpu_Cores_Count": str(os.cpu_count())})
        self.assertEqual((len(device), device["Logical_Node_Id"], device["Agent_Type"]), (53, "1", "GPU"))
        self.assertTrue(device["Name"] and device["Name"] == device["Product_Name"])

    def steps(self, flags, steps):
        result = self.rocprof(*flags, "--", program("opencl_marked"), *steps.split())
        return result, self.table(flags[flags.index("-o") + 1], "kernel_trace")

    def test_summaries_of_renamed_kernels(self):
        result, trace = self.steps(["-s", "-S", "-D", "--summary-groups", "KERNEL.*|MARKER_API", "KERNEL", "-u", "usec",
                                    "--summary-output-file", "stdout", "--kernel-rename", "-A", "type-relative", "-o",
                                    "out"], "scale +step +part shift - scale shift -")
        self.assertEqual([(row["Kernel_Name"], row["Agent_Id"]) for row in trace],
                         [(name, "GPU 0") for name in ("scale", "part", "step", "step")])
        self.assertIn("'KERNEL' matches none", result.stderr)
        times = collections.defaultdict(list)
        for row in trace + self.table("out", "marker_api_trace"):
            times[row.get("Kind", "MARKER_API"), row.get("Kernel_Name") or row["Function"]].append(duration(row))
        tables = summaries(result.stdout)
        self.assertEqual({title: len(rows) for title, rows in tables.items()},
                         {"MARKER_API SUMMARY": 2, "KERNEL_DISPATCH SUMMARY": 3,
                          "MARKER_API + KERNEL_DISPATCH SUMMARY": 5, "SUMMARY": 5})
        for row in tables["SUMMARY"]:
            own = times[row["DOMAIN"], row["NAME"]]
            self.assertEqual([round(float(row[f"{name} (usec)"]) * 1000) for name in ("DURATION", "MIN", "MAX")],
                             [sum(own), min(own), max(own)])
            self.assertEqual(int(row["CALLS"]), len(own))
            self.assertAlmostEqual(float(row["PERCENT (INC)"]), 100 * sum(own) / sum(map(sum, times.values())), 5)

    def test_the_program_pauses_and_resumes(self):
        for name, flags, expected, pauses in (("default", [], ["scale", "shift", "scale"], 2),
                                              ("selected", ["--selected-regions"], ["shift", "scale"], 1)):
            result, trace = self.steps([*flags, "-o", name], "scale pause scale resume shift scale pause shift")
            self.assertEqual([row["Kernel_Name"] for row in trace], expected)
            self.assertIn(f"whose GPU work is left out: {pauses}", result.stderr)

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

    def test_placeholders_in_braces(self):
        years = {time.strftime("%Y")}
        self.rocprof("--marker-trace", "-d", "{cwd}/{hostname}/$ENV{WHO}.%ENV{WHO}%.{other}/{launch_date}", "-o",
                     "{arg9}/{pid}/{ppid}.%pgid%.{psid}/{argt}+%args%+{arg2}", "--", program("roctx_user"),
                     "../a/b", "c", env={"WHO": "me", "ROCPROF_DATE_FORMAT": "%Y"})
        (name,) = self.files()
        pid = self.table(name.rsplit("_", 3)[0], "marker_api_trace")[0]["Process_Id"]
        self.assertIn(name, [f"{HOST}/me.me.{{other}}/{year}/{pid}/{os.getpid()}.{os.getpgrp()}.{os.getsid(0)}/"
                             "roctx_usera_b_c+a_b_c+c_marker_api_trace.csv" for year in {*years, time.strftime("%Y")}])

    def test_a_tilde_that_no_shell_has_seen_is_the_home_folder(self):
        (self.dir / "in.yaml").write_text("jobs:\n- {output_directory: ~/a, output_file: ~b}\n")
        for flags in (["-i", "in.yaml"], ["--output-file=~/c"], ["-d", "~", "-o", "d"]):
            self.mark(*flags, env={"HOME": str(self.dir / "home")})
        self.assertEqual(self.files(), [f"home/{name}_marker_api_trace.csv" for name in ("a/~b", "c", "d")])

    def test_the_command_line_overrides_a_job_and_a_job_the_environment(self):
        (self.dir / "in.yaml").write_text("jobs:\n- {output_directory: job, output_file: job, stats: true}\n")
        variables = {"ROCPROF_OUTPUT_PATH": "env", "ROCPROF_OUTPUT_FILE_NAME": "env"}
        self.mark("-i", "in.yaml", "-o", "own", "--stats", "off", env=variables)
        self.mark(env=variables)
        self.assertEqual(self.files(), ["env/env_marker_api_trace.csv", "job/own_marker_api_trace.csv"])

    def test_what_is_left_out_is_named_and_the_rest_is_done(self):
        (self.dir / "in.json").write_text(json.dumps({"jobs": [{
            "hsa_trace": True, "rccl_trace": False, "pc_sampling_method": "host_trap", "perfetto_buffer_size": 64,
            "output_format": ["otf2"], "kernel_renam": True}]}))
        said = self.mark("-i", "in.json", "-o", "out", "--hip-trace", "false", "--att").stderr.splitlines()
        self.assertEqual([line[len("perfloom: "):] for line in said[:6]], [
            "hsa_trace is left out: there is no trace of API calls",
            "pc_sampling_method is left out: there is no PC sampling",
            "--att is left out: there is no thread trace",
            "the output format otf2 is left out: the files are CSV",
            "the unknown key 'kernel_renam' is ignored; did you mean 'kernel_rename'?",
            "wrote out_marker_api_trace.csv"])
        self.assertEqual(len(self.table("out", "marker_api_trace")), 3)

    def test_a_setting_outside_the_jobs_is_named(self):
        (self.dir / "in.yaml").write_text("common: &common {stats: false}\njobs:\n- <<: *common\noutput_file: lost\n")
        self.assertEqual(self.mark("-i", "in.yaml", "-o", "out").stderr.splitlines()[:2], [
            "perfloom: 'output_file' is ignored, as it stands outside the jobs",
            "perfloom: wrote out_marker_api_trace.csv"])

    def test_log_levels(self):
        for level, expected in (("fatal", []), ("ERROR", ["wrote"]), ("warning", ["left out", "wrote"]),
                                ("info", ["hip-trace = true", "left out", "wrote"])):
            said = self.mark("--hip-trace", "--log-level", level).stderr
            self.assertEqual(re.findall("hip-trace = true|left out|wrote", said), expected)

    def test_the_summary_goes_to_stderr_or_to_a_file(self):
        shown = self.mark("-S", "-o", "a").stderr
        self.assertNotIn("SUMMARY", self.mark("-S", "-o", "b", "--summary-output-file", "{tag}").stderr)
        for prefix, text in (("a", shown), ("b", (self.dir / "b_roctx_user.txt").read_text())):
            self.assertEqual({row["NAME"]: int(row["DURATION (nsec)"]) for row in summaries(text)["SUMMARY"]},
                             {row["Function"]: duration(row) for row in self.table(prefix, "marker_api_trace")})

    def test_collection_periods(self):
        self.assertIn("left out by the filters: 3", self.mark("-P", "1:1:0", "--collection-period-unit", "hour").stderr)
        self.mark("-o", "out", "-P", "0:0.5:1", "1:1:1", "--collection-period-unit", "hour")
        self.assertEqual(self.files(), ["out_marker_api_trace.csv"])

    def test_the_rank_is_that_of_stat(self):
        self.mark("-o", "%rank%-%nid%", env={"PALS_RANKID": "5", "SLURM_PROCID": "0"})
        self.mark("-o", "{rank}-of-{size}")
        self.assertEqual(self.files(), ["0-of-1_marker_api_trace.csv", "5-5_marker_api_trace.csv"])

    def test_ranks_with_one_name_overwrite_nothing(self):
        ranks = [self.start(PERFLOOM, "rocprof", "--marker-trace", "--stats", "-d", "new/folder", "-o", "out", "--",
                            program("roctx_user")) for _ in range(8)]
        told = ["are kept" in self.finish(rank).stderr for rank in ranks]
        prefixes = [name.rsplit("_", 3)[0] for name in self.files() if "trace" in name]
        self.assertEqual((told.count(True), len(self.files())), (7, 32))
        self.assertEqual(len({self.table(prefix, "marker_api_trace")[0]["Process_Id"] for prefix in prefixes}), 8)

    def test_more_processes_than_descriptors(self):
        limit = 64 + 8 * os.cpu_count()
        self.execute("prlimit", f"--nofile={limit}", PERFLOOM, "rocprof", "--marker-trace", "--stats", "-o", "%p", "--",
                     "sh", "-c", f"for i in $(seq {limit}); do {program('roctx_user')}; done")
        prefixes = [name.split("_")[0] for name in self.files() if "trace" in name]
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
        self.assertEqual(self.rocprof("--hip-trace", "false", "--stats", "True", "echo", "a").stdout, "a\n")
        self.rocprof("--kernel-trace", "false", status=1)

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

    def test_version_echo_and_preload(self):
        self.assertEqual(self.rocprof("--version").stdout, self.perfloom("--version").stdout)
        self.assertEqual(self.rocprof("--echo", "--", "no-such", "program").stdout, "command: no-such program\n")
        self.assertRegex(self.rocprof("--preload", "libm.so.6", "libdl.so.2", "--", "printenv", "LD_PRELOAD").stdout,
                         ":libm.so.6:libdl.so.2$")

    def refuse(self, flags, *phrases):
        self.assertRefused(["rocprof", *flags, "--", "touch", "ran"], 125, *phrases)
        self.assertFalse((self.dir / "ran").exists())

    def test_what_we_lack_is_refused_by_name_before_the_start(self):
        (self.dir / "locked").mkdir(0o555)
        (self.dir / "dangling").symlink_to("nowhere")
        for flags, phrase in (
            (["--hip-trace"], "--hip-trace is not supported"), (["--no-such-flag"], "--no-such-flag"),
            (["--pmc", "work_items", "SQ_WAVES"], "SQ_WAVES"), (["--pmc"], "--pmc"),
            (["--output-format", "csv", "xml"], "xml"), (["--stats=maybe"], "maybe"),
            (["--kernel-include-regex", "("], "'('"), (["--kernel-exclude-regex", r"k\d"], r"\d"),
            (["--kernel-iteration-range", "0"], "'0'"), (["--kernel-iteration-range", "[5-2]"], "5-2"),
            (["-o", "%ptid%"], "%ptid%"), (["-o", "%env{NOT_SET}%"], "NOT_SET"), (["-o", "x" * 250], "too long"),
            (["-d", "locked/below"], "locked/"), (["-d", "three.txt"], "three.txt"), (["-d", "dangling"], "dangling"),
            (["--att"], "no thread trace"), (["--pc-sampling-unit", "time"], "no PC sampling"),
            (["-P", "1:0:1"], "1:0:1"), (["--pmc", "work_items:device=0"], "one device"), (["-p", "1"], "--pid"),
            (["-S", "--summary-output-file", "$ENV{NOT_SET}"], "NOT_SET"), (["-u", "days"], "days"),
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

    def test_a_bad_job_is_refused_with_its_place(self):
        laughs = "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
        for ending, text, *phrases in (
            ("json", '{"jobs": [\n{"pmc": ["work_items"],}]}', "line 2", "bad JSON"),
            ("json", '{"jobs": [{}, {"pmc": ["SQ_WAVES"]}]}', "job 2", "SQ_WAVES", "AMD's hardware counters"),
            ("json", '{"jobs": [{"stats": 2}]}', "job 1: stats takes true or false, not '2'"),
            ("json", '{"jobs": [{"stats": true, "stats": false}]}', "duplicate"),
            ("json", '{"jobs": []}', "'jobs'"), ("json", '{"jobs": ["pmc"]}', "job 1"), ("yaml", "", "'jobs'"),
            ("yaml", "jobs:\n\t- pmc: work_items\n", "line 2", "bad YAML", "tab"),
            ("yaml", "jobs:\n- output_file: %pid%\n", "line 2", "starts with '%' needs quotes"),
            ("yaml", "jobs:\n  pmc: work_items\n", "each job starts with '-'"),
            ("yaml", "jobs:\n- pmc: work_items\n  pmc: work_groups\n", "line 3", "twice"),
            ("yaml", "jobs:\n- output_file: [a, b]\n", "output_file takes one value"),
            ("yaml", "jobs:\n- output_file: {pid}\n", "output_file", "quotes"),
            ("yaml", "jobs: [{}]\n---\njobs: [{}]\n", "line 2", "second document"),
            ("yaml", "jobs: &self [*self]\n", "no anchor"), ("yaml", "[" * 100000, "too deeply"),
            ("yaml", laughs + "jobs: [{pmc: *a60}]\n", "too many values"),
        ):
            with self.subTest(text[:80]):
                (self.dir / f"in.{ending}").write_text(text)
                self.refuse(["-i", f"in.{ending}"], f"in.{ending}", *phrases)
        (self.dir / "in.yml").write_text("jobs:\n- kernel_trace: true\n- advanced_thread_trace: true\n")
        self.refuse(["-i", "in.yml"], "job 2: advanced_thread_trace is not supported")
