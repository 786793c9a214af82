"""The rapl and powercap components, on a made-up tree that is mounted over /sys/class."""
import json
import re
import struct

import support
from papi_peers import ROOT
from support import program

EINVAL, ESYS, ECMP, ENOEVNT, ENOTRUN, EPERM, ENOSUPP = (f"error {-code}" for code in (1, 3, 4, 7, 9, 15, 18))
RANGE = 262143328850  # what Linux shows for steps of 2^-14 J
SMALL = 1_000_000  # a range that the watching thread looks at often
PACKAGE = "rapl:::PACKAGE_ENERGY:PACKAGE0"
ZONE = "powercap:::ENERGY_UJ:ZONE0"
LIMIT = "powercap:::POWER_LIMIT_A_UW:ZONE0"
LIMITS = {"constraint_0_max_power_uw": 165_500_000, "constraint_0_power_limit_uw": 150_000_000,
          "constraint_0_time_window_us": 999424, "constraint_1_max_power_uw": 413_000_000,
          "constraint_1_power_limit_uw": 198_000_000, "constraint_1_time_window_us": 2440}
# Without capabilities the modes of the files hold for the namespace's root too.
INSIDE = ["unshare", "-rm", "sh", "-c",
          'mount --bind class /sys/class && exec setpriv --inh-caps=-all --bounding-set=-all "$@"', "sh"]


class Tree(support.Case):
    def setUp(self):
        super().setUp()
        self.root = self.dir / "class" / "powercap"
        self.root.mkdir(parents=True)
        self.root.chmod(0o777)
        if self.execute(*INSIDE, "true", status=None).returncode:
            self.skipTest("this user may make no mount namespace")

    def zone(self, number, name, energy=500, wrap=RANGE, kind="intel-rapl", **more):
        folder = self.root / f"{kind}:{number}"
        folder.mkdir()
        folder.chmod(0o777)
        for file, value in {"name": name, "energy_uj": energy, "max_energy_range_uj": wrap, "enabled": 1,
                            **more}.items():
            (folder / file).write_text(f"{value}\n")
            (folder / file).chmod(0o666)
        return folder

    def steps(self, *steps, **options):
        return self.execute(*INSIDE, program("papi_energy"), *steps, **options).stdout.splitlines()

    def tool(self, name, *arguments):
        return self.execute(*INSIDE, ROOT / "bin" / f"papi_{name}", *arguments).stdout

    def names(self, component):
        return re.findall(rf"^\| {component}:::(\S+)", self.tool("native_avail"), re.M)

    def reasons(self):
        return dict(re.findall(r"^Name: +(rapl|powercap) .*\n +\\-> (.*)", self.tool("component_avail"), re.M))


class Names(Tree):
    def test_a_package_has_papis_events(self):
        self.zone(0, "package-0", **LIMITS)
        self.zone("0:0", "dram", constraint_0_power_limit_uw=0)
        self.assertEqual(self.names("rapl"), [f"{name}:PACKAGE0" for name in (
            "PACKAGE_ENERGY_CNT", "DRAM_ENERGY_CNT", "THERMAL_SPEC", "MAXIMUM_POWER", "PACKAGE_ENERGY", "DRAM_ENERGY")])
        self.assertEqual(self.names("powercap"), [f"{name}:ZONE0" for name in (
            "ENERGY_UJ", "MAX_ENERGY_RANGE_UJ", "MAX_POWER_A_UW", "POWER_LIMIT_A_UW", "TIME_WINDOW_A_US",
            "MAX_POWER_B_UW", "POWER_LIMIT_B_UW", "TIME_WINDOW_B", "ENABLED", "NAME")] +
            [f"{name}:ZONE0_SUBZONE0" for name in ("ENERGY_UJ", "MAX_ENERGY_RANGE_UJ", "POWER_LIMIT_A_UW", "ENABLED",
                                                   "NAME")])
        self.assertEqual(self.reasons(), {})
        self.assertRegex(self.tool("component_avail"), r"Name: +rapl .*\n +Native: 6, Preset: 0, Counters: 6\n")
        self.assertRegex(self.tool("native_avail", "-e", "NAME:ZONE0_SUBZONE0"), "Description: +dram\n")

    def test_units_and_types(self):
        self.zone(0, "package-0", **LIMITS)
        self.assertEqual(
            self.steps(f"describe {PACKAGE}", "describe thermal_spec:package0", "describe ENERGY_UJ:ZONE0"),
            [f"rapl|{PACKAGE}|nJ|UINT64", "rapl|rapl:::THERMAL_SPEC:PACKAGE0|W|FP64", f"powercap|{ZONE}||UINT64"])
        bits, = self.steps("add THERMAL_SPEC:PACKAGE0", "start", "stop")
        self.assertEqual(struct.unpack("d", struct.pack("q", int(bits))), (165.5,))
        self.assertIn("413.000 W", self.tool("command_line", "rapl:::MAXIMUM_POWER:PACKAGE0"))

    def test_zones_go_by_their_names_and_not_by_their_folders(self):
        zones = {"0": "package-1", "0:0": "dram", "1": "psys", "10": "package-0", "10:0": "core", "10:1": "uncore"}
        for number, name in zones.items():
            self.zone(number, name, energy=0)
        self.zone(0, "package-0", kind="intel-rapl-mmio")
        (self.root / "intel-rapl").mkdir()
        events = ["PACKAGE_ENERGY:PACKAGE1", "DRAM_ENERGY:PACKAGE1", "PSYS_ENERGY:PACKAGE0", "PACKAGE_ENERGY:PACKAGE0",
                  "PP0_ENERGY:PACKAGE0", "PP1_ENERGY:PACKAGE0"]
        self.assertEqual(
            self.steps(*(f"add {event}" for event in events), "start", "new", "add ENERGY_UJ:ZONE1_SUBZONE0",
                       "add ENERGY_UJ:ZONE0", "start", *(f"put {zone} {i + 1}" for i, zone in enumerate(zones)),
                       "stop", "use 0", "stop"),
            ["2 4", "1000 2000 3000 4000 5000 6000"])

    def test_the_dies_of_a_package_add_up(self):
        self.zone(0, "package-0-die-0", energy=0)
        self.zone(1, "package-0-die-1", energy=0)
        self.assertEqual(self.steps(f"add {PACKAGE}", "start", "put 0 3", "put 1 4", "stop"), ["7000"])
        self.assertEqual([name for name in self.names("powercap") if name.startswith("ENERGY")],
                         ["ENERGY_UJ:ZONE0", "ENERGY_UJ:ZONE1"])


class Counting(Tree):
    def test_a_set_is_a_stopwatch(self):
        self.zone(0, "package-0", **LIMITS)
        self.assertEqual(
            self.steps(f"add {ZONE}", f"add {LIMIT}", "read", "start", "read", "put 0 700", "read", "reset",
                       "put 0 730", "accum", "put 0 735", "stop", "put 0 900", "read", "stop", "start", "put 0 901",
                       "stop", f"remove {LIMIT}", "start", "stop"),
            ["0 0", *(f"{energy} 150000000" for energy in (0, 200, 230, 5, 5)), ENOTRUN, "1 150000000", "0"])

    def test_a_count_is_in_steps_of_the_register(self):
        self.zone(0, "package-0", energy=1000 * 61035 // 1000)
        self.assertEqual(self.steps("add PACKAGE_ENERGY_CNT:PACKAGE0", "start",
                                    f"put 0 {4_000_001_007 * 61035 // 1000}", "stop"), ["4000000007"])

    def test_each_zone_wraps_at_its_own_range(self):
        self.zone(0, "package-0", energy=RANGE - 100)
        self.zone("0:0", "dram", energy=65712999613 - 5, wrap=65712999613)
        self.assertEqual(self.steps(f"add {PACKAGE}", "add DRAM_ENERGY:PACKAGE0", "start", "put 0 50", "put 0:0 2",
                                    "stop"), ["150000 7000"])

    def many_wraps(self):
        """Five steps of 0.7 ranges, from a counter that starts at 500."""
        return [step for i in range(1, 6) for step in (f"put 0 {(500 + i * 700_000) % SMALL}", "seen 0")]

    def test_wraps_between_two_reads_count_and_the_thread_then_ends(self):
        self.zone(0, "package-0", wrap=SMALL)
        self.assertEqual(self.steps(f"add {ZONE}", "alone", "start", *self.many_wraps(), "stop", "alone", "start",
                                    "put 0 500400", "seen 0", "put 0 500500", "stop"), ["3500000", "1000000"])

    def test_a_forked_child_counts_its_wraps_too(self):
        self.zone(0, "package-0", wrap=SMALL)
        self.assertEqual(self.steps(f"add {ZONE}", "start", "fork", "read", "new", f"add {ZONE}", "start",
                                    *self.many_wraps(), "stop", "alone"), ["error -11", "3500000"])

    def test_a_running_set_does_not_keep_the_program_alive(self):
        self.zone(0, "package-0", wrap=SMALL)
        self.assertEqual(self.steps(f"add {ZONE}", "start", "read", "pthread_exit"), ["0"])

    def test_a_counter_that_turns_unreadable_is_an_error_and_not_zero(self):
        self.zone(0, "package-0")
        self.assertEqual(self.steps(f"add {ZONE}", "start", "put 0 rubbish", "read", "put 0 600", "stop"),
                         [ESYS, "100"])

    def test_a_set_has_one_component_and_runs_beside_the_cpus(self):
        self.zone(0, "package-0")
        *refusals, energy, faults = self.steps(
            f"add {PACKAGE}", f"add {ZONE}", "add perf::PAGE-FAULTS", "add rapl:::PACKAGE_ENERGY:PACKAGE1", "attach",
            "overflow", "new", "add perf::PAGE-FAULTS", f"add {PACKAGE}", "start", "use 0", "start", "put 0 501",
            "stop", "use 1", "stop")
        self.assertEqual((refusals, energy), ([EINVAL, EINVAL, ENOEVNT, ECMP, ENOSUPP, EINVAL], "1000"))
        self.assertTrue(faults.isdigit(), faults)

    def test_a_write_changes_only_the_limits_that_differ(self):
        folder = self.zone(0, "package-0", **LIMITS)
        (folder / "constraint_1_power_limit_uw").chmod(0o444)
        self.assertEqual(
            self.steps(f"add {ZONE}", f"add {LIMIT}", "add POWER_LIMIT_B_UW:ZONE0", "write 0,0,0", "start",
                       "write 9,90000000,198000000", "read", "write 9,90000000,1"),
            [ENOTRUN, "0 90000000 198000000", EPERM])
        self.assertEqual((folder / "constraint_0_power_limit_uw").read_text(), "90000000\n")


class HighLevel(Tree):
    def output(self, events):
        self.steps("begin outer", "put 0 10", "begin inner", "put 0 30", "end inner", "end outer",
                   env={"PAPI_EVENTS": events})
        path, = (self.dir / "papi_hl_output").iterdir()
        return json.loads(path.read_text())

    def test_regions_mix_the_components(self):
        self.zone(0, "package-0", energy=RANGE - 5, **LIMITS)
        rating = "rapl:::MAXIMUM_POWER:PACKAGE0"
        output = self.output(f"{ZONE},{PACKAGE},perf::TASK-CLOCK,{LIMIT},{rating}")
        self.assertEqual({name: (event["component"], event["type"])
                          for name, event in output["event_definitions"].items()},
                         {ZONE: ("powercap", "delta"), PACKAGE: ("rapl", "delta"), LIMIT: ("powercap", "instant"),
                          rating: ("rapl", "instant"), "perf::TASK-CLOCK": ("perf_event", "delta")})
        outer, inner = output["threads"]["0"]["regions"].values()
        self.assertEqual([outer[ZONE], outer[PACKAGE], inner[ZONE], inner[PACKAGE], inner[LIMIT], inner[rating]],
                         ["35", "35000", "20", "20000", "150000000", "413"])
        self.assertGreater(int(inner["perf::TASK-CLOCK"]), 0)

    def test_energy_may_be_the_only_event(self):
        self.zone(0, "package-0", energy=0)
        output = self.output(PACKAGE)
        self.assertEqual(list(output["event_definitions"]), [PACKAGE])
        self.assertEqual(output["threads"]["0"]["regions"]["0"][PACKAGE], "30000")

    def test_the_warning_says_why_energy_is_left_out(self):
        result = self.execute(*INSIDE, program("papi_energy"), "begin a", "end a", env={"PAPI_EVENTS": PACKAGE})
        self.assertIn(f'"{PACKAGE}" is left out: There is no RAPL zone', result.stderr)


class Disabled(Tree):
    def check(self, pattern):
        reasons = self.reasons()
        self.assertEqual(list(reasons), ["rapl", "powercap"])
        for reason in reasons.values():
            self.assertRegex(reason, pattern)

    def test_no_zones(self):
        self.check("^Disabled: There is no RAPL zone in /sys/class/powercap")
        self.root.rmdir()
        self.check("^Disabled: There is no RAPL zone in /sys/class/powercap")
        self.assertEqual(self.steps(f"add {PACKAGE}"), [ENOEVNT])

    def test_energy_is_for_root_alone(self):
        (self.zone(0, "package-0", **LIMITS) / "energy_uj").chmod(0)
        self.check("^Disabled: Cannot read /sys/class/powercap/intel-rapl:0/energy_uj: Permission denied.*only root")

    def test_a_counter_without_a_range_is_not_offered(self):
        self.zone(0, "package-0", wrap=0)
        self.check("^Disabled: Cannot read .*/max_energy_range_uj: it holds no valid number$")

    def test_one_zone_of_two(self):
        self.zone(0, "package-0")
        (self.zone(1, "package-1") / "energy_uj").unlink()
        self.check("^Partially disabled: Cannot read .*intel-rapl:1/energy_uj: No such file")
        self.assertEqual(self.names("rapl"), ["PACKAGE_ENERGY_CNT:PACKAGE0", "PACKAGE_ENERGY:PACKAGE0"])
