"""The utilities give the lines that scripts parse."""
import os
import re

import support
from papi_peers import CONDA, ROOT

CLOCK = "perf::TASK-CLOCK"


class Utility(support.Case):
    def tool(self, name, *arguments, **options):
        return self.execute(ROOT / "bin" / f"papi_{name}", *arguments, **options).stdout

    def presets(self, *arguments, name="avail"):
        return dict(re.findall(r"^(PAPI_\w+) +0x8[0-9a-f]{7}  (.*)", self.tool(name, *arguments), re.M))

    def natives(self, *arguments):
        return re.findall(r"^\| (\S+)", self.tool("native_avail", *arguments), re.M)


class Listings(Utility):
    def test_version(self):
        self.assertEqual(self.tool("version"), "PAPI Version: 7.3.0.0\n")

    def test_the_lists_of_presets_agree(self):
        rows = self.presets()
        available = [name for name, row in rows.items() if row.startswith("Yes")]
        self.assertIn("PAPI_TOT_CYC", available)
        self.assertEqual(list(self.presets("-a")), available)
        self.assertEqual(list(self.presets("--check")), available)
        self.assertIn(f"Of 110 possible events, {len(available)} are available, of which", self.tool("avail"))

    def test_kinds_add_up(self):
        branches, tlb = self.presets("--br").keys(), self.presets("--tlb").keys()
        self.assertIn("PAPI_BR_MSP", branches)
        self.assertIn("PAPI_TLB_DM", tlb - branches)
        self.assertEqual(self.presets("--br", "--tlb").keys(), branches | tlb)

    def test_one_preset(self):
        text = self.tool("avail", "-e", "PAPI_TOT_CYC")
        self.assertRegex(text, r"Event name: +PAPI_TOT_CYC\nEvent Code: +0x8000003b\n")
        self.assertRegex(text, r"Native Code\[0\]: 0x4\w+ \|.+\|")
        self.assertIn("could not be found", self.tool("avail", "-e", "nonsense"))

    def test_native_events_are_filtered_and_counted(self):
        clocks = self.natives("-i", "CLOCK", "--noqual")
        self.assertIn(CLOCK, clocks)
        self.assertEqual(self.natives("-i", "CLOCK", "-x", "TASK"), [name for name in clocks if "TASK" not in name])
        self.assertIn(f"Total events reported: {len(self.natives())}\n", self.tool("native_avail"))

    def test_software_events_come_last_and_are_marked(self):
        events = re.findall(r"^\| (\S+)(.*?)^-", self.tool("native_avail", "--noqual"), re.M | re.S)
        marked = {name: "PERF_COUNT_SW" in text for name, text in events}
        self.assertEqual((marked["perf::CYCLES"], marked[CLOCK], marked["perf::PAGE-FAULTS"]), (False, True, True))
        self.assertEqual(list(marked.values()), sorted(marked.values()))

    def test_one_native_event(self):
        self.assertRegex(self.tool("native_avail", "-e", CLOCK), rf"(?m)^Event name: +{CLOCK}$")
        self.assertNotIn("Event name:", self.tool("native_avail", "-e", "nonsense", status=1))

    def test_components(self):
        active = self.tool("component_avail", "-d").split("Active components:\n")[1]
        self.assertRegex(active, r"^Name:   perf_event .*\n +Native: [1-9]\d*, Preset: [1-9]\d*, Counters: \d+\n")

    def test_command_line_goes_on_after_a_bad_name(self):
        text = self.tool("command_line", "nonsense", CLOCK)
        self.assertIn("Failed adding: nonsense\n", text)
        self.assertIn(f"Successfully added: {CLOCK}\n", text)
        self.assertGreater(int(re.search(rf"^{CLOCK} : \t(\d+)", text, re.M)[1]), support.MS)
        self.assertIn(f"{CLOCK} : \t0X", self.tool("command_line", "-x", CLOCK))
        self.assertRegex(self.tool("command_line", "-u", CLOCK), rf"{CLOCK} : \t\d+\(u\)")

    def test_chooser(self):
        self.assertIn("PAPI_TOT_CYC", self.presets("PRESET", CLOCK, name="event_chooser"))
        self.assertNotIn("PAPI_TOT_CYC", self.presets("PRESET", "PAPI_TOT_CYC", name="event_chooser"))
        self.assertRegex(self.tool("event_chooser", "NATIVE", "PAPI_TOT_CYC"), rf"(?m)^{CLOCK}\t0x4")
        refusal = self.execute(ROOT / "bin" / "papi_event_chooser", "PRESET", "nonsense", status=1)
        self.assertIn("Event nonsense can't be found", refusal.stderr)

    def test_usage(self):
        for name in ("avail", "native_avail", "component_avail", "command_line", "event_chooser"):
            self.assertIn(f"Usage: papi_{name}", self.tool(name, "-h"))
            self.assertEqual(self.tool(name, "--nonsense", status=1), "")

    def test_lost_output_is_a_failure(self):
        with open("/dev/full", "w") as full:
            self.tool("avail", stdout=full, status=1)


class BesidePapi(Utility):
    def test_the_same_labels_and_codes(self):
        def skeleton(text):
            labels = set(re.findall(r"^(\w[\w ()]{24}): ", text, re.M)) - {"VM Vendor".ljust(25)}
            return labels, re.findall(r"^(?:PAPI_\w+ +0x\w+  |    Name .*)", text, re.M)

        # As ourselves, since the peers may lie in a private folder.
        self.privileged = True
        theirs = self.execute(CONDA.require().lib.parent / "bin" / "papi_avail").stdout
        labels, rows = skeleton(self.tool("avail"))
        self.assertEqual((labels, rows[:-2]), skeleton(theirs))
        self.assertEqual(rows[-2:], ["PAPI_HP_OPS  0x8000006c  ", "PAPI_VEC_HP  0x8000006d  "])


class OtherPmus(Utility, support.AsRoot):
    def test_an_event_that_knows_no_modes_counts_in_the_default_domain(self):
        if not os.path.exists("/sys/bus/event_source/devices/msr/events/tsc"):
            self.skipTest("this kernel has no msr PMU")
        self.assertRegex(self.tool("command_line", "msr/tsc/"), r"msr/tsc/ : \t[1-9]\d{5,}")


class WithoutPerf(Utility, support.WithoutPerf):
    def test_an_estimate_shows_as_one(self):
        for flags in ((), ("-a",)):
            self.assertRegex(self.presets(*flags)["PAPI_TOT_CYC"], r"\(.*[Ee]stimate.*\)$")
        self.assertRegex(self.tool("command_line", "PAPI_TOT_CYC"), r"PAPI_TOT_CYC : \t[1-9]\d* .*[Ee]stimate")
        self.assertRegex(self.presets()["PAPI_TOT_INS"], "^No ")

    def test_a_denial_is_not_taken_for_a_cpu_without_counters(self):
        denial = "perf_event is denied .*seccomp"
        self.assertRegex(self.tool("component_avail"), f"perf_event .*\n.*Partially disabled: {denial}")
        listing = self.tool("avail")
        self.assertRegex(listing, f"Hardware events +: {denial}")
        self.assertNotIn("no hardware counter", listing)
        self.assertIn("denies", self.presets()["PAPI_TOT_INS"])
        self.assertIn("because: Permission denied", self.tool("command_line", "PAPI_TOT_INS"))
