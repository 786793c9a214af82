"""What libpapi says of the machine and the process, against lscpu, sysfs and the system's PAPI."""
import json
import os
import platform
import re
from pathlib import Path

from support import LIBDIR, STAGE, Case, program

OURS = {"LD_LIBRARY_PATH": str(STAGE / LIBDIR / "perfloom/papi/lib")}
CACHE_TYPES = {"Instruction": 1, "Data": 2, "Unified": 3}
X86 = platform.machine() == "x86_64"


def parse(text):
    return dict(line.split("=", 1) for line in text.splitlines())


class Info(Case):
    settings = {"LC_ALL": "C"}

    def setUp(self):
        super().setUp()
        self.info = parse(self.execute(program("papi_info"), env=OURS).stdout)

    def test_identity_and_topology_are_those_of_lscpu(self):
        lscpu = dict(re.findall(r"^\s*([^:\n]+):[ \t]*(.*)$", self.execute("lscpu").stdout, re.M))
        fields = {"threads": "Thread(s) per core", "nnodes": "NUMA node(s)"}
        if X86:
            fields.update(vendor_string="Vendor ID", model_string="Model name", cpuid_family="CPU family",
                          cpuid_model="Model", cpuid_stepping="Stepping", sockets="Socket(s)",
                          cores="Core(s) per socket")
            self.assertEqual(self.info["virtualized"], str(int("hypervisor" in lscpu["Flags"].split())))
        self.assertEqual({key: self.info[key] for key in fields},
                         {key: lscpu.get(label, "1") for key, label in fields.items()})
        self.assertEqual(int(self.info["totalcpus"]), os.sysconf("SC_NPROCESSORS_ONLN"))

    def test_caches_are_those_of_lscpu(self):
        listed = json.loads(self.execute("lscpu", "--caches", "--bytes", "--json").stdout or "{}").get("caches", [])
        self.assertEqual({key: value for key, value in self.info.items() if key.startswith("cache")},
                         {f"cache {c['level']} {CACHE_TYPES[c['type']]}":
                          f"{c['one-size'] or 0} {c['coherency-size'] or 0} {c['ways'] or 0}" for c in listed})

    def test_one_cpu_device_and_no_gpus(self):
        self.assertEqual([self.info[f"devices {kind}"] for kind in range(3)], ["1", "0", "0"])
        self.assertEqual(self.info["device threads"], self.info["totalcpus"])
        self.assertEqual(self.info["device l1d"], self.info.get("cache 1 2", "0").split()[0])
        node = Path("/sys/devices/system/node/node0/meminfo")
        total = re.search(r"MemTotal:\s*(\d+)", (node if node.exists() else Path("/proc/meminfo")).read_text())
        self.assertEqual(int(self.info["device megabytes"]), int(total[1]) // 1024)

    def test_segments_hold_what_they_should(self):
        self.assertEqual((self.info["fullname"], self.info["name"]),
                         (os.path.realpath(program("papi_info")), "papi_info"))
        self.assertEqual(self.info["segments"], "1 1 1")
        self.assertRegex(self.info["home of cos"], r"^/.*/libm[.-]")

    def test_memory_grows_by_what_was_mapped(self):
        for key in ("more size", "more heap", "more resident"):
            self.assertBetween(int(self.info[key]), 60 * 1024, 68 * 1024, key)
        self.assertEqual(int(self.info["pagesize"]), os.sysconf("SC_PAGESIZE"))

    def test_the_systems_papi_agrees_on_the_same_binary(self):
        run = self.execute(program("papi_info"), env={"LD_LIBRARY_PATH": ""}, status=None)
        if run.returncode or not X86:
            self.skipTest("needs PAPI 7.0 on x86-64")
        theirs = parse(run.stdout)
        keys = ["vendor", "vendor_string", "model_string", "cpuid_family", "cpuid_model", "cpuid_stepping",
                "totalcpus", "threads", "cores", "sockets", "virtualized", "hypervisor", "fullname", "name",
                "text size", "text", "pagesize", "home of cos", "device threads", "device cores"]
        if theirs["vendor_string"] == "AuthenticAMD":
            keys += [key for key in theirs if key.startswith(("tlb 1", "cache 1"))]
        self.assertEqual({key: self.info.get(key) for key in keys}, {key: theirs[key] for key in keys})
        self.assertAlmostEqual(int(self.info["cpu_max_mhz"]) / int(theirs["cpu_max_mhz"]), 1, delta=0.5)
