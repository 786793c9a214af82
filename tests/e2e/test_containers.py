"""Regions, samples and kernels of programs in namespaces, or with no environment."""
import collections
import os
import shutil
import signal

import support
from support import PERFLOOM, program

MARKS = program("marks")
BWRAP = ["bwrap", "--dev-bind", "/", "/"]
BOXES = {
    "no environment": ["env", "-i"],
    "user": ["unshare", "-Ur"],
    "pid": ["unshare", "-Urpf", "--mount-proc"],
    "pid, with our /proc": ["unshare", "-Urpf"],
    "network": ["unshare", "-Urn"],
    "all, and no environment": ["unshare", "-Urnpf", "--mount-proc", "env", "-i"],
}
# It asks as the library does, at the door that its timer slack names.
CALLER = """import os, socket, struct, sys
slot = (int(sys.argv[1] if sys.argv[1:] else open("/proc/self/timerslack_ns").read()) - 50000) // 4
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door:
    door.connect(f"\\0perfloom-door-{slot}")
    try:
        door.send(struct.pack("i", os.getpid()))
        print(len(socket.recv_fds(door, 64, 1)[1]))
    except ConnectionError:
        print(0)
"""


class Boxed(support.Case):
    def box(self, words):
        if not shutil.which(words[0]) or self.execute(*words, "/bin/true", status=None).returncode:
            self.skipTest(f"{words[0]} is not installed, or may make no namespaces here")
        return words


class AnyMethod:
    def check_regions(self, words):
        # With no threads agent, only polls find the threads, and in a sanitized build those are up to 80 ms apart.
        is_polled = self.denial and {"env", "--clearenv"} & set(words)
        self.stat(*self.box(words), MARKS, "tree", 250 if is_polled else 20)
        rows = [row for row in self.rows("region", "--per", "thread") if row["name"] == "compute"]
        self.assertEqual([row["calls"] for row in rows], [3] * 4)
        threads = {(row["pid"], row["tid"]): row for row in self.rows("thread")}
        for row in rows:  # A thread that is known by the wrong id would have a row with no counts.
            self.assertIsNotNone(threads[row["pid"], row["tid"]]["start_ns"])
            if not is_polled:
                self.assertGreater(threads[row["pid"], row["tid"]]["task-clock"], 0.8 * row["task-clock"])

    def test_regions_arrive_from_each_kind_of_box(self):
        for name, words in BOXES.items():
            with self.subTest(name):
                self.check_regions(words)

    def test_regions_arrive_from_bwrap(self):
        self.check_regions([*BWRAP, "--unshare-all", "--proc", "/proc"])
        self.check_regions([*BWRAP, "--unshare-all", "--clearenv"])

    def test_samples_have_their_names_and_their_threads(self):
        told = self.perfloom("record", *self.box(BOXES["pid"]), "unshare", "-n", program("workers"), 2, 2, 50).stdout
        self.assertEqual(len(told.splitlines()), 6)
        self.assertEqual(len([row for row in self.rows("thread") if row["name"].startswith("worker")]), 6)
        rows = {row["function"]: row["task-clock"] for row in self.rows("function")}
        self.assertGreater(rows["burn_ms"], 0.7 * self.totals()["task-clock"])

    def test_kernels_arrive(self):
        if not os.path.exists(program("opencl_launches")):
            self.skipTest("OpenCL is not installed")
        for words in (BOXES["user"], BOXES["pid"], BOXES["network"], BOXES["no environment"]):
            self.stat(*self.box(words), f"POCL_CACHE_DIR={self.dir}" if words[0] == "env" else "env",
                      "PATH=/usr/bin", program("opencl_launches"), 2, 2, 4, env={"POCL_CACHE_DIR": str(self.dir)})
            launchers = collections.Counter((row["pid"], row["tid"]) for row in self.rows("dispatch"))
            self.assertEqual(list(launchers.values()), [4] * 4, words)
            if not self.denial:
                self.assertLessEqual(set(launchers), {(row["pid"], row["tid"]) for row in self.rows("thread")
                                                      if row["task-clock"]})

    def test_kernels_that_cannot_arrive_are_named(self):
        if not os.path.exists(program("opencl_launches")):
            self.skipTest("OpenCL is not installed")
        self.stat("env", "-u", "OPENCL_LAYERS", f"POCL_CACHE_DIR={self.dir}", program("opencl_launches"), 1, 1, 4)
        self.assertRegex(self.lost_text(), "OpenCL kernels of process .* OPENCL_LAYERS")


class Unprivileged(AnyMethod, Boxed, support.WithPerf):
    def test_an_empty_environment_stays_empty(self):
        self.assertEqual(self.stat("env", "-i", "/usr/bin/env").stdout, "")

    def test_apptainer_is_told_to_pass_our_variables_on(self):
        (self.dir / "apptainer").symlink_to("/usr/bin/printenv")
        shown = dict(line.split("=", 1) for line in self.stat("./apptainer", flags=["--rocm"]).stdout.splitlines())
        self.assertEqual(shown["APPTAINERENV_NVTX_INJECTION64_PATH"], shown["NVTX_INJECTION64_PATH"])
        self.assertNotIn("libperfloom", shown["LD_PRELOAD"])
        self.assertIn("libperfloom-rocm.so", shown["APPTAINERENV_LD_PRELOAD"])

    def test_stacks_reads_a_job_with_no_environment(self):
        job = self.start(PERFLOOM, "stat", "env", "-i", MARKS, "hang")
        self.assertIn("#0 inner", self.perfloom("stacks", int(job.stdout.readline())).stdout)

    def test_a_debug_file_that_only_the_container_has_is_found(self):
        self.execute("mkdir", "app")
        for command in (["--only-keep-debug", program("workers"), "app/workers.debug"],
                        ["--strip-all", "--add-gnu-debuglink=app/workers.debug", program("workers"), "app/workers"]):
            self.execute("objcopy", *command)
        self.perfloom("record", *self.box([*BWRAP, "--bind", self.dir / "app", "/mnt"]), "/mnt/workers", 1, 1, 500)
        self.assertIn("burn_ms", [row["function"] for row in self.rows("function")])

    def test_exact_counts_that_end_at_a_container_are_partial(self):
        if "instructions" not in self.perfloom("list", "--exact", status=None).stdout:
            self.skipTest("--exact is not to be had")
        self.stat(*self.box(BOXES["user"]), "true", flags=["--exact"])
        report = self.report("event")
        self.assertEqual(report["rows"][0]["quality"], "partial")
        self.assertIn("exact-reach", [loss["topic"] for loss in report["lost"]])


class Denied(AnyMethod, Boxed, support.WithoutPerf):
    def test_an_agent_that_the_container_lacks_is_named(self):
        box = self.box([*BWRAP, "--tmpfs", support.STAGE / support.LIBDIR])
        self.assertEqual(self.perfloom("record", "-q", "--rocm", *box, program("workers"), 1, 1, 300).stderr, "")
        self.assertIn("its container lacks", self.lost_text())


class Privacy(support.Case):
    privileged = True

    def test_the_channel_goes_only_to_the_job_and_its_user(self):
        (self.dir / "caller.py").write_text(CALLER)
        job = self.start(PERFLOOM, "stat", "sh", "-c", "python3 caller.py; slack=$(cat /proc/self/timerslack_ns);"
                         "setpriv --reuid=65534 python3 caller.py $slack; echo $slack; exec sleep 1000")
        self.addCleanup(job.send_signal, signal.SIGTERM)
        own, as_another_user, slack = (job.stdout.readline().strip() for _ in range(3))
        self.assertEqual((own, as_another_user), (b"1", b"0"))
        self.assertEqual(self.execute("python3", "caller.py", slack).stdout, "0\n")
