"""`list` and `doctor` tell the truth about the machine."""
import platform
import shutil

import support
from support import parse_csv


class AnyMachine:
    def test_every_listed_event_opens(self):
        events = [row["event"] for row in parse_csv(self.perfloom("list", "--format", "csv").stdout)]
        self.assertLessEqual({"task-clock", "page-faults", "context-switches", "cycles"}, set(events))
        for event in events:
            self.stat("true", flags=["-e", event])
            (column,) = self.totals()
            # A preset goes by perf's name, if it has one.
            self.assertIn(column, events if event.startswith("PAPI_") else [event])

    def test_doctor_agrees_with_stat(self):
        findings = self.perfloom("doctor").stdout
        self.assertRegex(findings, "perf_event +no .*denied" if self.denial else "perf_event +yes")
        counts = self.stat("true", flags=["-e", "instructions"], status=None).returncode == 0
        self.assertRegex(findings, "hardware counters +" + ("yes" if counts else "no"))

    def test_doctor_does_not_offer_exact_counts_that_do_not_work(self):
        # A copy of the command finds no tool beside it.
        findings = self.execute(shutil.copy(support.PERFLOOM, self.dir), "doctor").stdout
        self.assertRegex(findings, "exact counts +no")
        self.assertNotIn("--exact", findings.partition("exact counts")[0])


class Unprivileged(AnyMachine, support.WithPerf):
    pass


class Root(AnyMachine, support.AsRoot):
    def test_the_tsc_is_used_only_if_the_kernel_trusts_it(self):
        if platform.machine() != "x86_64" or self.execute("unshare", "-m", "true", status=None).returncode:
            self.skipTest("needs x86-64, and a mount namespace")
        for current, available, answer in (("tsc", "tsc hpet", "yes"), ("kvm-clock", "kvm-clock tsc", "yes"),
                                           ("kvm-clock", "kvm-clock tsc-early", "no"), ("hpet", "tsc hpet", "no")):
            (self.dir / "current_clocksource").write_text(f"{current}\n")
            (self.dir / "available_clocksource").write_text(f"{available} \n")
            script = 'mount --bind . /sys/devices/system/clocksource/clocksource0 && "$0" doctor'
            self.assertRegex(self.execute("unshare", "-m", "sh", "-c", script, support.PERFLOOM).stdout,
                             f"fast CPU time +{answer}")


class Denied(AnyMachine, support.WithoutPerf):
    pass
