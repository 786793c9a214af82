"""Runs PAPI's own tests against our libpapi, and compares their verdicts with expected.tsv.

    check.py native BUILD [REGEX]     on this machine
    check.py exact BUILD [REGEX]      the same under `perfloom stat --exact`
    check.py guest BUILD [REGEX]      on the emulated PMU; BUILD is the cross build

A test that has to pass gets three tries, since many of them judge by time. Any other may skip or
fail, but not crash or hang. IF_IDLE stands for one that passes only with a CPU to itself.
"""
import csv
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / "tools"
SECONDS = "180"
SKIP = 77


def run_natively(suite, pattern, build):
    wrap = {"WRAP": f"{build}/bin/perfloom stat -q --exact --"} if sys.argv[1] == "exact" else {}
    return subprocess.run([suite / "papi-suite", "run", suite, SECONDS, pattern], stdout=subprocess.PIPE, text=True,
                          env={**os.environ, "OMP_WAIT_POLICY": "passive", **wrap}).stdout


def run_in_guest(suite, pattern, build):
    return subprocess.run([TOOLS / "pmu-guest", "--dir", suite, "--with", "libgomp1", "--with", "libpfm4", "--",
                           "./papi-suite", "run", ".", SECONDS, pattern], stdout=subprocess.PIPE, text=True,
                          env={**os.environ, "PMU_GUEST_SHIFT": "4", "PMU_GUEST_TIMEOUT": "1500"}).stdout


def build_suite(build, cross):
    """The libraries are copied inside, since the guest sees nothing else."""
    suite = build / "papi-suite"
    libraries = next(build.glob("lib*/**/libperfloom.so")).parent
    shutil.rmtree(suite, ignore_errors=True)
    shutil.copytree(libraries, suite / "lib", symlinks=True)
    papi = suite / "lib" / "perfloom" / "papi"
    subprocess.run([TOOLS / "papi-suite", "build", papi / "include", papi / "lib", suite], check=True,
                   env={**os.environ, "CC": "aarch64-linux-gnu-gcc" if cross else "cc"})
    return suite


def verdicts(run, suite, build, tests):
    workers = min(os.cpu_count(), 4)
    patterns = ["^(" + "|".join(tests[i::workers]) + ")$" for i in range(min(workers, len(tests)))]
    with ThreadPoolExecutor() as pool:
        lines = "".join(pool.map(lambda pattern: run(suite, pattern, build), patterns)).splitlines()
    return {fields[0]: fields[1:] for fields in (line.split("\t") for line in lines) if len(fields) == 3}


def column_for(where, build):
    """None where the table has no column, and only crashes and hangs can be judged."""
    if where != "native":
        return {"guest": "emulated_pmu", "exact": "exact"}[where]
    events = subprocess.run([build / "bin" / "perfloom", "list"], stdout=subprocess.PIPE, text=True).stdout
    return "no_pmu" if os.geteuid() == 0 and " software " in events and " hardware  " not in events else None


def main(where, build, pattern="."):
    build = Path(build).resolve()
    if subprocess.run("dpkg -s papi-examples", shell=True, capture_output=True).returncode:
        print("skipped: Debian's papi-examples is not installed")
        return SKIP
    with open(HERE / "expected.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if re.search(pattern, row["test"])]
    column = column_for(where, build)
    must_pass = {row["test"] for row in rows if column and row[column] == "PASSED"}
    suite, results = build_suite(build, where == "guest"), {}

    def is_wrong(test):
        verdict = results.get(test, ["MISSING"])[0]
        return verdict != "PASSED" if test in must_pass else verdict not in ("PASSED", "SKIPPED", "FAILED")

    wrong = [row["test"] for row in rows]
    for _ in range(3):
        results.update(verdicts(run_in_guest if where == "guest" else run_natively, suite, build, wrong))
        wrong = list(filter(is_wrong, wrong))
    for test, (verdict, detail) in sorted(results.items()):
        print("WRONG" if test in wrong else "ok   ", test, verdict, detail, sep="\t")
    print(f"{sum(result[0] == 'PASSED' for result in results.values())} of {len(rows)} pass; wrong: {wrong or 'none'}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
