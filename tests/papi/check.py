"""Runs PAPI's own tests against our libpapi, and holds their verdicts to expected.tsv.

The table has a column for each kind of machine. Where `unprivileged` has an entry, it takes that
column's place for a user who may not count whole CPUs, or may not use perf_event at all.

    PASSED    it has to pass
    TIMING    it has to pass, but its verdict depends on timing, so a failure gets two more tries
    SKIPPED   it has to pass or skip
    FAILED    it is known to fail
    VARIES    it passes or fails with the CPU or the load, whatever the library does

All but PASSED need a reason. A crash or a hang is always wrong, and is never tried again.
"""
import argparse
import csv
import ctypes
import os
import platform
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / "tools"
SECONDS = "180"
# Some tests put billions of accesses through the simulated caches.
SECONDS_UNDER_EXACT = "900"
SKIP = 77
NOBODY = 65534
TRIES = 3
ALLOWED = {
    "PASSED": {"PASSED"},
    "TIMING": {"PASSED"},
    "SKIPPED": {"PASSED", "SKIPPED"},
    "FAILED": {"PASSED", "SKIPPED", "FAILED"},
    "VARIES": {"PASSED", "SKIPPED", "FAILED"},
}
# These only sleep, for ten seconds each, so they need no CPU of their own.
SLEEPERS = {"ctests/realtime", "ctests/virttime"}
# These start first, so that no worker idles at the end.
LONGEST = {"validation_tests/papi_fp_ops", "ctests/fork_overflow", "validation_tests/papi_l2_dcm",
           "ctests/multiplex3_pthreads"}
GUEST_AS_NOBODY = f"""mkdir -p /etc; echo nobody:x:{NOBODY}:{NOBODY}::/:/bin/sh >/etc/passwd; chown -R nobody .
exec su nobody -c 'exec "$0" "$@"' "$@"
"""


def can_open(hardware, whole_cpu=False):
    """Asks the kernel, since a libpapi that has lost the PMU must not lower what is expected of it."""
    kind, config = (0, 1) if hardware else (1, 0)  # instructions, or cpu-clock
    user_only = 0 if whole_cpu else 0b1100000  # exclude_kernel and exclude_hv
    attr = struct.pack("IIQ24xQ16x", kind, 64, config, user_only)
    pid, cpu = (-1, min(os.sched_getaffinity(0))) if whole_cpu else (0, -1)
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    fd = ctypes.CDLL(None).syscall(number, attr, pid, cpu, -1, ctypes.c_ulong(0))
    if fd >= 0:
        os.close(fd)
    return fd >= 0


def columns_for(options):
    """The first of these that has an entry for a test counts."""
    if options.where == "guest":
        return ["unprivileged"] * options.unprivileged + ["emulated_pmu"]
    machine = "exact" if options.where == "exact" else "real_pmu" if can_open(hardware=True) else "no_pmu"
    return [machine] if can_open(hardware=False, whole_cpu=True) else ["unprivileged", machine]


def read_table(pattern):
    with open(HERE / "expected.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    for row in rows:
        entries = {entry for column, entry in row.items() if column not in ("test", "reason") and entry}
        if not entries <= ALLOWED.keys() or (entries != {"PASSED"} and not row["reason"]):
            sys.exit(f"expected.tsv: {row['test']} has an unknown entry, or lacks a reason")
    return [row for row in rows if re.search(pattern, row["test"])]


def any_of(tests):
    return f"^({'|'.join(tests)})$"


def build_suite(suite, options, rows):
    """The libraries are copied inside, since the guest sees nothing else, and nor may another user."""
    libraries = next(options.build.glob("lib*/**/libperfloom.so")).parent
    shutil.rmtree(suite, ignore_errors=True)
    shutil.copytree(libraries, suite / "lib", symlinks=True)
    papi = suite / "lib" / "perfloom" / "papi"
    subprocess.run([TOOLS / "papi-suite", "build", papi / "include", papi / "lib", suite,
                    any_of(row["test"] for row in rows)], check=True,
                   env={**os.environ, "CC": "aarch64-linux-gnu-gcc" if options.where == "guest" else "cc"})


def become_nobody(folder):
    subprocess.run(["chown", "-hR", str(NOBODY), folder], check=True)
    os.chdir("/")
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def run(suite, options, tests):
    seconds = SECONDS_UNDER_EXACT if options.where == "exact" else SECONDS
    command = ["./papi-suite", "run", ".", seconds, any_of(tests)]
    settings = {"OMP_WAIT_POLICY": "passive"}
    if options.where == "exact":
        settings["WRAP"] = f"{options.build}/bin/perfloom stat -q --exact --"
    if options.where == "guest":
        settings = {"PMU_GUEST_SHIFT": "4", "PMU_GUEST_TIMEOUT": "1500"}
        user = ["sh", "-c", GUEST_AS_NOBODY, "sh"] if options.unprivileged else []
        command = [TOOLS / "pmu-guest", "--dir", suite, "--with", "libgomp1", "--with", "libpfm4", "--",
                   *user, *command]
    return subprocess.run(command, cwd=suite, stdout=subprocess.PIPE, text=True, env={**os.environ, **settings}).stdout


def verdicts(suite, options, tests):
    """Each test's verdict, and the line that explains it."""
    workers = min(len(os.sched_getaffinity(0)), 4, len(tests))
    # A guest takes long to boot. Elsewhere each test is a batch, so that no worker idles beside a long one.
    if options.where == "guest":
        batches, sleeping = [tests[i::workers] for i in range(workers)], []
    else:
        batches = [[test] for test in sorted(tests, key=lambda test: test not in LONGEST) if test not in SLEEPERS]
        sleeping = [[test] for test in tests if test in SLEEPERS]
    with ThreadPoolExecutor(workers) as pool, ThreadPoolExecutor(len(SLEEPERS)) as beside:
        jobs = [executor.submit(run, suite, options, batch)
                for executor, share in ((beside, sleeping), (pool, batches)) for batch in share]
    lines = "".join(job.result() for job in jobs).splitlines()
    found = {fields[0]: fields[1:] for fields in (line.split("\t") for line in lines) if len(fields) == 3}
    return {test: found.get(test, ["MISSING", ""]) for test in tests}


def judge(suite, options, rows):
    columns = columns_for(options)
    print("columns:", *columns, flush=True)
    expected = {row["test"]: next(filter(None, map(row.get, columns))) for row in rows}
    results, wrong, retries = verdicts(suite, options, list(expected)), [], 0
    for test, entry in expected.items():
        for attempt in range(2, TRIES + 1):
            if entry == "TIMING" and results[test][0] == "FAILED":
                print("RETRY", test, *results[test], f"try {attempt} of {TRIES} follows", sep="\t", flush=True)
                results.update(verdicts(suite, options, [test]))
                retries += 1
        if results[test][0] in ALLOWED[entry]:
            print("ok   ", test, *results[test], sep="\t")
        else:
            print("WRONG", test, *results[test], f"the table has {entry}", sep="\t")
            wrong.append(test)
    passed = sum(verdict == "PASSED" for verdict, _ in results.values())
    print(f"{passed} of {len(rows)} pass, after {retries} retries; wrong: {' '.join(wrong) or 'none'}")
    return 1 if wrong else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--unprivileged", action="store_true", help="run the tests as nobody, in place of root")
    parser.add_argument("where", choices=("native", "exact", "guest"),
                        help="on this machine, there under `perfloom stat --exact`, or on the emulated PMU")
    parser.add_argument("build", type=lambda path: Path(path).resolve(), help="for the guest, the cross build")
    parser.add_argument("pattern", nargs="?", default=".", help="a regular expression that chooses tests")
    options = parser.parse_intermixed_args()
    rows = read_table(options.pattern)
    if not rows:
        parser.error(f"no test matches {options.pattern}")
    if subprocess.run("dpkg -s papi-examples", shell=True, capture_output=True).returncode:
        print("skipped: Debian's papi-examples is not installed")
        return SKIP
    if not options.unprivileged or options.where == "guest":
        suite = options.build / "papi-suite"
        build_suite(suite, options, rows)
        return judge(suite, options, rows)
    if os.geteuid() != 0:
        print("skipped: only root can become nobody")
        return SKIP
    with tempfile.TemporaryDirectory(prefix="perfloom-papi-") as folder:
        suite = Path(folder, "suite")
        build_suite(suite, options, rows)
        become_nobody(folder)
        return judge(suite, options, rows)


if __name__ == "__main__":
    sys.exit(main())
