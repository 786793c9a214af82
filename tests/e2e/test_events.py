"""Groups, the events of PMUs in sysfs and tracepoints: in stat, record, list and regions, and beside perf."""
import json
import os
import re
import shutil

import support
from support import PERFLOOM, program

SOFTWARE = "1"  # the type of the kernel's software PMU, whose event 0 counts nanoseconds and 2 page faults


class InNamespace(support.AsRoot):
    """Commands run in a mount namespace of their own, with tracefs, and with the PMUs that `make_up` has made."""

    def setUp(self):
        super().setUp()
        if self.execute("unshare", "-m", "true", status=None).returncode:
            self.skipTest("needs a mount namespace")

    def make_up(self, pmu, files):
        for name, text in files.items():
            path = self.dir / "pmus" / pmu / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")

    def inside(self, *command, **options):
        script = """mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing 2>/dev/null
                    { [ ! -d pmus ] || mount --bind pmus /sys/bus/event_source/devices; } && exec "$@" """
        return self.execute("unshare", "-m", "sh", "-c", script, "sh", *command, **options)

    def count(self, events, *command, **options):
        self.inside(PERFLOOM, "stat", "-o", "perfloom.db", "-e", events, *command, **options)
        return self.totals()

    def need_tracepoint(self, name):
        if self.inside("test", "-e", f"/sys/kernel/tracing/events/{name.replace(':', '/')}/id", status=None).returncode:
            self.skipTest(f"the kernel has no tracepoint {name}")

    def need_msr(self):
        if not os.path.exists("/sys/bus/event_source/devices/msr/events/tsc"):
            self.skipTest("the machine has no msr/tsc/")


class Events(InNamespace):
    WRITES = "syscalls:sys_enter_write"

    @staticmethod
    def writer(count):
        return "dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}", "status=none"

    def test_commas_in_a_name_survive_regions_and_csv(self):
        self.make_up("toy", {"type": SOFTWARE, "format/event": "config:0-1", "format/more": "config:2-3",
                             "events/faults": "event=2"})
        name = "toy/event=2,more=0/u"
        totals = self.count("{toy/event=2, more=0/,toy/faults,name=mine/,page-faults}:u", program("marks"), "tree")
        self.assertEqual(totals, dict.fromkeys((name, "mine", "page-faults:u"), totals["page-faults:u"]))
        self.assertEqual(self.lost_text(), "")
        for view in ("process", "region"):
            rows = support.parse_csv(self.perfloom("report", "--by", view, "--format", "csv").stdout)
            self.assertGreater(max(int(row[name]) for row in rows), 0)
            self.assertEqual([(row[name], row["mine"]) for row in rows], [(row["page-faults:u"],) * 2 for row in rows])

    def test_a_tracepoint_counts_each_call_in_each_process(self):
        self.need_tracepoint(self.WRITES)
        script = f"{' '.join(self.writer(700))}; {' '.join(self.writer(300))}; true"
        self.assertEqual(self.count(self.WRITES + "*", "sh", "-c", script)[self.WRITES], 1000)
        self.assertEqual(sorted(row[self.WRITES] for row in self.rows("process")), [0, 300, 700])

    def test_record_samples_on_a_tracepoint(self):
        self.need_tracepoint(self.WRITES)
        self.inside(PERFLOOM, "record", "-q", "-e", self.WRITES, "-c", 10, *self.writer(500))
        top = self.rows("function")[0]
        self.assertIn("write", top["function"])
        self.assertBetween(top["self"], 48, 50)

    def test_an_event_that_only_counts_is_no_sampler(self):
        self.need_msr()
        self.assertRefused(["record", "-e", "msr/tsc/", "true"], 125, "can only be counted")
        self.perfloom("record", "-e", "task-clock,msr/tsc/", program("split"), 1)
        self.assertGreater(self.totals()["msr/tsc/"], self.totals()["task-clock"] / 10)

    def test_all_that_list_shows_can_be_counted(self):
        self.need_tracepoint(self.WRITES)
        self.make_up("box_0", {"type": SOFTWARE, "cpumask": "0", "events/time": "config=0", "events/none": "config=999",
                               "events/time.unit": "Joules", "events/time.scale": "1e-9"})
        for word, expected in (("pmu", "box/time/"), ("sys_enter_write", self.WRITES)):
            rows = json.loads(self.inside(PERFLOOM, "list", "--format", "json", word).stdout)["rows"]
            self.assertEqual(rows[0]["event"], expected)
            self.assertEqual(len(self.count(",".join(row["event"] for row in rows), "true")), len(rows))

    def test_an_ordinary_user_is_told_what_it_takes(self):
        self.need_tracepoint(self.WRITES)
        nobody = ("setpriv", f"--reuid={support.NOBODY}", f"--regid={support.NOBODY}", "--clear-groups")
        if self.inside(*nobody, "ls", "/sys/kernel/tracing/events", status=None).returncode == 0:
            self.skipTest("tracefs is open to all")
        for arguments, status in ((["stat", "-e", self.WRITES, "true"], 125), (["list", "tracepoint"], 2)):
            message = self.inside(*nobody, PERFLOOM, *arguments, status=status).stderr
            self.assertIn("/sys/kernel/tracing, which this user may not read", message)


class BesidePerf(InNamespace):
    FIELDS = ("type", "config", "config1", "exclude_user", "exclude_kernel", "precise_ip")

    def setUp(self):
        super().setUp()
        if not shutil.which("perf"):
            self.skipTest("needs perf")

    def perfs_encodings(self, events):
        """Gives the first attempt for each event. perf then tries others, since the PMUs are made up."""
        text = self.inside("perf", "stat", "-vv", "-e", events, "true", status=None).stderr
        first = {}
        for block in re.findall(r"perf_event_attr:\n(.*?)\n-----", text, re.S):
            block = re.sub(r"\{ bp_addr, config1 \}", "config1", block)
            values = dict(re.findall(r"^ +(\w+) +(0x[0-9a-f]+|\d+)", block, re.M))
            row = {field: str(int(values.get(field, "0"), 0)) for field in self.FIELDS}
            first.setdefault((row["type"], row["config"]), row)
        return list(first.values())

    def test_the_encodings_are_perfs(self):
        self.make_up("core", {"type": "900", "format/event": "config:0-7,32-35", "format/umask": "config:8-15",
                              "format/edge": "config:18", "format/ldlat": "config1:0-15",
                              "events/loads": "event=0xcd,umask=1,ldlat=3"})
        for number in (0, 1):
            self.make_up(f"uncore_imc_{number}",
                         {"type": str(901 + number), "cpumask": "0", "format/event": "config:0-7",
                          "format/umask": "config:8-15", "events/reads": "event=4,umask=3"})
        events = ["core/event=0x1a0,umask=30,edge/", "core/loads/upp", "core/loads,ldlat=31/k", "core/r1a8/",
                  "{core/config=7,name=x/}:u", "uncore_imc/reads/", "imc/event=9/", "uncore_imc_1/reads/"]
        if not self.inside("test", "-e", "/sys/kernel/tracing/events/sched/sched_switch", status=None).returncode:
            events.append("sched:sched_switch")
        for event in events:
            ours = support.parse_csv(self.inside(program("encodings"), event).stdout)
            self.assertCountEqual(ours, self.perfs_encodings(event), event)

    def test_the_time_stamp_counter_runs_as_fast_as_in_perf(self):
        self.need_msr()
        lines = self.inside("perf", "stat", "-x,", "-e", "msr/tsc/,task-clock", program("loops")).stderr.splitlines()
        ticks, clock = (line.split(",") for line in lines)
        # The ticks go on in stolen time. Without the agent so does task-clock, as it does in perf.
        totals = self.count("msr/tsc/,task-clock", program("loops"), env={"PERFLOOM_NO_AGENT": "1"})
        self.assertBetween(totals["msr/tsc/"] / totals["task-clock"] / (int(ticks[0]) / int(clock[3])), 0.9, 1.1)
