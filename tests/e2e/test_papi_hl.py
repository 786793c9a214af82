"""PAPI's simple calls: regions and their files, rates, timers, and the counter calls of PAPI 5."""
import json
import resource
import shutil
import unittest

from support import HAVE_PMU, LIBDIR, MS, STAGE, Case, WithoutPerf, program

OURS = {"LD_LIBRARY_PATH": str(STAGE / LIBDIR / "perfloom/papi/lib")}
CLOCK, FAULTS = "perf::TASK-CLOCK", "perf::PAGE-FAULTS"
WRITER = shutil.which("papi_hl_output_writer") or shutil.which("papi_hl_output_writer.py")


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def names(thread):
    return [region["name"] for region in thread["regions"].values()]


class Regions(Case):
    settings = {**OURS, "PAPI_EVENTS": f"{CLOCK},{FAULTS}"}

    def regions(self, *arguments, **options):
        return self.execute(program("papi_regions"), *arguments, **options)

    def files(self, folder="papi_hl_output"):
        return {path.name: json.loads(path.read_bytes().decode()) for path in sorted((self.dir / folder).iterdir())}

    def output(self, folder="papi_hl_output"):
        (only,) = self.files(folder).values()
        return only

    def test_each_call_is_a_record_with_its_parent_and_reads(self):
        self.regions("nested")
        outer, *inners = self.output()["threads"]["0"]["regions"].values()
        self.assertEqual([(r["name"], r["parent_region_id"]) for r in (outer, *inners)],
                         [("outer", "-1"), ("inner", "0"), ("inner", "0")])
        self.assertEqual(list(outer), ["name", "parent_region_id", "cycles", "real_time_nsec", CLOCK, FAULTS])
        for inner in inners:
            self.assertBetween(int(inner[FAULTS]), 500, 550)
            self.assertBetween(int(inner[CLOCK]), 9 * MS, int(inner["real_time_nsec"]) * 1.01 + MS)
            self.assertBetween(int(inner["cycles"]) / int(inner["real_time_nsec"]), 0.2, 7)
        self.assertBetween(int(outer[FAULTS]["read_1"]), 0, 50)
        self.assertBetween(int(outer[FAULTS]["read_2"]), 1000, int(outer[FAULTS]["region_value"]))

    def test_event_list_tolerates_blanks_and_names_what_it_leaves_out(self):
        run = self.regions("nested", env={"PAPI_EVENTS": f" {FAULTS} = Instant ,, no-such ,{CLOCK}=DELTA,{CLOCK}\r\n"})
        self.assertIn('"no-such" is left out', run.stderr)
        output = self.output()
        self.assertEqual(output["events_left_out"], ["no-such"])
        self.assertEqual({name: event["type"] for name, event in output["event_definitions"].items()},
                         {FAULTS: "instant", CLOCK: "delta"})
        self.assertBetween(int(output["threads"]["0"]["regions"]["2"][FAULTS]), 1000, 1200)

    def test_default_events_say_whether_they_are_estimates(self):
        self.regions("nested", env={"PAPI_EVENTS": ""})
        events = self.output()["event_definitions"]
        self.assertEqual(events[CLOCK]["quality"], "measured")
        if self.denial or not HAVE_PMU:
            self.assertEqual(events["PAPI_TOT_CYC"]["quality"], "estimated")

    def test_multiplexed_events_count(self):
        self.regions("nested", env={"PAPI_MULTIPLEX": "1"})
        self.assertBetween(int(self.output()["threads"]["0"]["regions"]["1"][FAULTS]), 500, 550)

    def test_none_records_nothing(self):
        for spelling in ("NONE", " none\r"):
            self.regions("nested", env={"PAPI_EVENTS": spelling})
            self.assertEqual(list(self.dir.iterdir()), [])

    def test_any_name_gives_valid_json(self):
        text = ['a "quote"', "back\\slash", "new\nline\t\x01\x7f", "", "naïve ✓ 🙂", "%s%n", "x" * 5000]
        self.regions("names", *text, b"bad \xff\xc3", b"\xed\xa0\x80")
        self.assertEqual(names(self.output()["threads"]["0"]), [*text, r"bad \xff\xc3", r"\xed\xa0\x80"])

    def test_a_long_run_keeps_every_record(self):
        self.regions("many", 60000)
        self.assertEqual(names(self.output()["threads"]["0"]), [f"step {i % 1000}" for i in range(60000)])

    def test_misuse_is_refused_and_loses_nothing(self):
        self.regions("misuse")
        self.assertEqual(names(self.output()["threads"]["0"]), ["a", "after stop"])

    def test_regions_go_on_after_a_shutdown(self):
        self.regions("shutdown")
        thread = self.output()["threads"]["0"]
        self.assertEqual(names(thread), ["before", "across", "after"])
        self.assertEqual(thread["open_regions"], {"1": "partial"})

    def test_open_regions_are_written_and_marked(self):
        self.regions("open")
        main, ended, busy = self.output()["threads"].values()
        self.assertEqual(names(main), ["main", "exit handler"])
        for thread in (main, ended):
            self.assertEqual(thread["open_regions"], {"0": "measured"})
            self.assertGreater(int(thread["regions"]["0"][CLOCK]), 9 * MS)
        self.assertEqual(busy["open_regions"]["0"], "partial")

    def test_ended_threads_keep_their_records_and_no_descriptors(self):
        self.regions("threads", preexec_fn=few_descriptors)
        threads = self.output()["threads"].values()
        self.assertEqual([names(thread) for thread in threads], [["work"]] * 200)
        self.assertGreater(min(int(thread["regions"]["0"][CLOCK]) for thread in threads), 1.5 * MS)

    def test_each_process_writes_its_own_records_once(self):
        self.regions("forks", env={"PMI_RANK": "7"})
        files = self.files()
        parent = files.pop("rank_000007.json")["threads"]["0"]
        self.assertEqual(names(parent), ["before", "across"])
        self.assertGreater(int(parent["regions"]["1"][CLOCK]), 9 * MS)
        self.assertEqual([[names(t) for t in child["threads"].values()] for child in files.values()], [[["work"]]] * 5)

    def test_many_ranks_share_a_folder_and_an_earlier_run_moves_aside(self):
        variables = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"]
        for run in ("first", "second"):
            ranks = [self.start(program("papi_regions"), "names", f"{run} {rank}",
                                env={variables[rank % 4]: str(rank), "PAPI_OUTPUT_DIRECTORY": "new/place"})
                     for rank in range(24)]
            for rank in ranks:
                self.assertEqual(self.finish(rank).stderr, "")
        folders = sorted((self.dir / "new/place").iterdir())
        self.assertEqual([{name: names(file["threads"]["0"]) for name, file in self.files(folder).items()}
                          for folder in folders],
                         [{f"rank_{rank:06}.json": [f"{run} {rank}"] for rank in range(24)}
                          for run in ("second", "first")])

    def test_quick_runs_each_keep_their_folder(self):
        for run in "abcd":
            self.regions("names", run)
        self.assertEqual([names(self.output(folder)["threads"]["0"]) for folder in sorted(self.dir.iterdir())],
                         [["d"], ["a"], ["b"], ["c"]])

    def test_the_report_is_printed_even_if_the_folder_cannot_be_made(self):
        (self.dir / "file").touch()
        run = self.regions("names", "a", env={"PAPI_OUTPUT_DIRECTORY": "file", "PAPI_REPORT": "1"})
        self.assertIn("PAPI_OUTPUT_DIRECTORY", run.stderr)
        self.assertEqual(names(json.loads(run.stdout.split("PAPI-HL Output:")[1])["threads"]["0"]), ["a"])

    @unittest.skipUnless(WRITER, "needs papi-tools")
    def test_papis_own_script_reads_the_files(self):
        for rank, scenario in enumerate(("nested", "open", "forks")):
            self.regions(scenario, env={"SLURM_PROCID": str(rank)})
        for kind in ("detail", "summary"):
            for notation in ("derived", "raw"):
                printed = self.execute("python3", WRITER, "--type", kind, "--notation", notation).stdout
                self.assertIn('"ended thread"', printed)
        summary = json.loads(printed)
        self.assertEqual(summary["work"]["Number of ranks"], 5)
        self.assertBetween(summary["inner"][FAULTS]["total"], 1000, 1100)

    def test_under_the_command_they_are_regions(self):
        self.stat(program("papi_regions"), "nested")
        self.assertEqual([(row["name"], row["depth"], row["calls"]) for row in self.rows("region")],
                         [("outer", 0, 1), ("inner", 1, 2)])
        self.assertEqual(names(self.output()["threads"]["0"]), ["outer", "inner", "inner"])

    def test_timers(self):
        self.execute(program("papi_simple"), "timers")

    def test_rates(self):
        self.execute(program("papi_simple"), "rates")

    def test_counter_calls_of_papi_5(self):
        self.execute(program("papi_simple"), "counters", preexec_fn=few_descriptors)


class RegionsWithoutPerf(Regions, WithoutPerf):
    pass
