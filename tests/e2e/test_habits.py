"""What people bring from perf: stat's -r, -I, -x, -d, -a and -C, and the advice for the rest."""
import json
import math
import os
import re
import shutil
import signal
import statistics

import support
from support import MS, PERFLOOM, parse_csv, program

PERF_DEFAULTS = ["task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles", "instructions",
                 "branches", "branch-misses"]
PAGES = 1000
# Its run number N touches N * PAGES pages, prints its own count of faults, and exits with argument N.
GROWING = f"""import mmap, os, resource, sys
with open("runs", "a") as runs:
    runs.write("x")
number = os.path.getsize("runs")
memory = mmap.mmap(-1, number * {PAGES} * mmap.PAGESIZE)
memory[::mmap.PAGESIZE] = bytes(number * {PAGES})
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt, flush=True)
os._exit(int(sys.argv[number]) if sys.argv[1:] else 0)
"""
# It touches its pages when it is given a line, and ends with its input.
ON_REQUEST = f"""import mmap, sys
print(flush=True)
for line in sys.stdin:
    memory = mmap.mmap(-1, {PAGES} * mmap.PAGESIZE)
    memory[::mmap.PAGESIZE] = bytes({PAGES})
    print(flush=True)
"""


def python(script, *arguments):
    return ["python3", "-IS", "-c", script, *arguments]


def fields(text, separator=","):
    return [line.split(separator) for line in text.splitlines() if line and not line.startswith("#")]


class AnyMethod:
    def test_the_mean_and_spread_are_those_of_what_each_run_says_of_itself(self):
        done = self.perfloom("stat", "-r", 4, "--format", "json", *python(GROWING))
        own = [int(line) for line in done.stdout.split()]
        row = {row["event"]: row for row in json.loads(done.stderr)["rows"]}["page-faults"]
        self.assertEqual((len(own), row["runs"]), (4, 4))
        for column, truth in (("mean", statistics.mean), ("stddev", statistics.stdev), ("min", min), ("max", max)):
            self.assertAlmostEqual(row[column], truth(own), delta=120, msg=column)
        self.assertAlmostEqual(row["relative_error"], row["stddev"] / math.sqrt(4) / row["mean"], places=5)

    def test_intervals_add_up_to_the_totals_and_to_the_time(self):
        done = self.perfloom("stat", "-I", 10, "--format", "csv", "-o", "perfloom.db", program("workers"), 2, 2, 30)
        rows = parse_csv(re.sub(r"(?ms)^Lost: .*", "", done.stderr))
        self.assertGreater(len(rows), 1)
        for event, total in self.totals().items():
            self.assertEqual(sum(int(row[event]) for row in rows), total, event)
        self.assertEqual([row["start_ns"] for row in rows], ["0"] + [row["end_ns"] for row in rows[:-1]])
        self.assertEqual(int(rows[-1]["end_ns"]), self.report("event")["run"]["wall_ns"])

    def test_an_interval_of_a_running_process_comes_at_once_and_has_its_work(self):
        target = self.start(*python(ON_REQUEST))
        target.stdout.readline()
        process = self.start(PERFLOOM, "stat", "-I", 20, "-x", ";", "-e", "faults", "-p", target.pid)
        self.assertLess(int(process.stderr.readline().split(b";")[1]), 50)
        target.stdin.write(b"\n")
        target.stdin.flush()
        seen = 0
        while seen < PAGES:
            seen += int(process.stderr.readline().split(b";")[1])
        self.assertLess(seen, PAGES + 100)
        process.send_signal(signal.SIGINT)
        self.finish(process)

    def test_faults_that_the_kernel_takes_are_in_their_own_interval(self):
        script = (f"import mmap; open('/dev/zero', 'rb', 0).readinto(mmap.mmap(-1, {10 * PAGES} * mmap.PAGESIZE)); "
                  "input()")
        process = self.start(PERFLOOM, "stat", "-I", 10, "-x,", "-e", "faults", *python(script))
        seen = 0
        while seen < 10 * PAGES:
            line = process.stderr.readline().split(b",")
            self.assertLess(float(line[0]), support.PATIENCE / 4)
            seen += int(line[1])
        self.finish(process, input=b"\n")

    def test_details_that_the_machine_lacks_are_said_and_empty(self):
        have = {row["event"] for row in parse_csv(self.perfloom("list", "--format", "csv").stdout)
                if row["source"] != "estimate"}
        for flag, count in (("-d", 12), ("-dd", 18), ("-ddd", 20)):
            self.stat("true", flags=[flag])
            report = self.report("event")
            said = " ".join(note["text"] for note in report["notes"] if note["topic"] == "lacking-events")
            self.assertEqual(len(report["rows"]), count)
            for row in report["rows"]:
                self.assertEqual(row["event"] in re.split(r"[ ,:]+", said), row["event"] not in have, row)
                if row["event"] not in have:
                    self.assertIsNone(row["total"])
        for arguments in (["report"], ["diff", "perfloom.db", "perfloom.db"], ["export", "-o", "page.html"],
                          ["export", "-o", "trace.json"]):
            self.perfloom(*arguments)


class Counted(AnyMethod, support.WithPerf):
    pass


class Denied(AnyMethod, support.WithoutPerf):
    def test_whole_cpus_are_refused_with_the_reason(self):
        self.assertRefused(["stat", "-a", "touch", "ran"], 125, "whole CPUs", "seccomp")
        self.assertFalse((self.dir / "ran").exists())


class Repeats(support.Case):
    def series(self, *statuses, status):
        done = self.perfloom("stat", "-r", len(statuses), "--format", "json", *python(GROWING, *statuses),
                             status=status)
        report = json.loads(done.stderr)
        (self.dir / "runs").unlink()
        return len(done.stdout.split()), report["rows"][0]["runs"], " ".join(loss["text"] for loss in report["lost"])

    def test_a_program_that_always_fails_alike_is_repeated(self):
        self.assertEqual(self.series(3, 3, 3, status=3), (3, 3, ""))

    def test_a_run_that_ends_otherwise_is_left_out_and_is_the_last(self):
        made, counted, said = self.series(0, 0, 7, 0, status=7)
        self.assertEqual((made, counted), (3, 2))
        self.assertIn("Run 3 ended with status 7", said)
        self.assertEqual(self.series(2, 0, 0, status=2)[:2], (2, 1))

    def test_a_crash_is_not_repeated(self):
        done = self.perfloom("stat", "-r", 3, "sh", "-c", "echo; kill -KILL $$", status=128 + signal.SIGKILL)
        self.assertEqual(done.stdout, "\n")

    def test_ctrl_c_leaves_the_means_of_the_whole_runs(self):
        for trap in ("", "trap 'exit 0' INT;"):
            (self.dir / "runs").unlink(missing_ok=True)
            script = trap + "echo >>runs; [ $(wc -l <runs) -lt 3 ] || { echo; while :; do sleep 0.05; done; }"
            process = self.start(PERFLOOM, "stat", "-r", 0, "sh", "-c", script, start_new_session=True)
            process.stdout.readline()
            os.killpg(process.pid, signal.SIGINT)
            summary = self.finish(process, -signal.SIGINT).stderr
            self.assertIn("2 runs", summary)
            self.assertIn("Run 3 was interrupted", summary)

    def test_a_signal_at_any_moment_ends_the_series(self):
        for _ in range(10):
            process = self.start(PERFLOOM, "stat", "-r", 0, "echo")
            process.stdout.readline()
            process.terminate()
            self.assertIn("elapsed", self.finish(process, 128 + signal.SIGTERM).stderr)

    def test_a_program_that_is_gone_leaves_the_runs_so_far(self):
        self.execute("sh", "-c", "printf '#!/bin/sh\\nrm once\\n' >once; chmod +x once")
        self.assertRefused(["stat", "-r", 3, "./once"], 127, "1 run,", "cannot run './once'")

    def test_each_run_has_the_input_and_the_descriptors_of_the_first(self):
        (self.dir / "input").write_text("text\n")
        with open(self.dir / "input") as file:
            done = self.perfloom("stat", "-r", 3, "sh", "-c", "cat; ls /proc/self/fd; ulimit -n", stdin=file)
        with open(self.dir / "input") as file:
            alone = self.execute("sh", "-c", "cat; ls /proc/self/fd; ulimit -n", stdin=file)
        self.assertEqual(done.stdout, 3 * alone.stdout)

    def test_a_long_series_needs_no_more_descriptors(self):
        done = self.execute("sh", "-c", f"ulimit -n {40 + 8 * os.cpu_count()}; exec {PERFLOOM} stat -r 80 true")
        self.assertIn("80 runs", done.stderr)

    def test_the_profile_is_that_of_the_last_run(self):
        own = self.stat(*python(GROWING), flags=["-r", 3]).stdout.split()
        self.assertAlmostEqual(self.totals()["page-faults"], int(own[-1]), delta=120)
        self.assertIn("number 3", " ".join(note["text"] for note in self.report("event")["notes"]))


class Lines(support.Case):
    def test_the_fields_hold_the_profiles_totals(self):
        lines = fields(self.stat(program("workers"), 1, 1, 10, flags=["-x", r"\t"]).stderr, "\t")
        totals = self.totals()
        self.assertEqual([line[2].removesuffix(":u") for line in lines], PERF_DEFAULTS)
        self.assertEqual({len(line) for line in lines}, {7})
        self.assertEqual(lines[0][:5], [f"{totals['task-clock'] / MS:.2f}", "msec", "task-clock",
                                        str(totals["task-clock"]), "100.00"])
        for count, _, event, *_ in lines[1:]:
            total = totals[event.removesuffix(":u")]
            self.assertEqual(count, "<not supported>" if total is None else str(total))

    def test_an_estimate_says_so(self):
        if support.HAVE_PMU:
            self.skipTest("cycles are counted here")
        self.assertEqual(fields(self.perfloom("stat", "-x,", "-e", "cycles", "true").stderr)[0][-1], "estimated")

    def test_the_file_gets_the_lines_and_only_its_like_is_replaced(self):
        for flags, count in (([], 1), ([], 1), (["--append"], 2)):
            done = self.perfloom("stat", "-x,", "-e", "cs", "-o", "out.csv", *flags, "true")
            self.assertEqual(done.stderr, "")
            self.assertEqual([line[2] for line in fields((self.dir / "out.csv").read_text())], ["cs"] * count)
        self.execute("sh", "-c", "echo 'int main;' >main.c")
        self.assertRefused(["stat", "-x,", "-o", "main.c", "true"], 125, "not replaced")
        self.assertEqual((self.dir / "main.c").read_text(), "int main;\n")
        self.assertRefused(["stat", "-x,", "-o", "/dev/full", "true"], 125, "No space")

    def test_intervals_write_no_checkpoints(self):
        process = self.start(PERFLOOM, "stat", "-I", 1, "-x,", "-e", "cs", "-o", "perfloom.db", "cat")
        for _ in range(50):
            process.stderr.readline()
        saved = self.report("event")["run"]["wall_ns"]
        # The profile is still the empty one, or on a slow machine that of a regular checkpoint.
        self.assertTrue(saved == 0 or saved >= 1000 * MS, saved)
        self.finish(process)

    def test_a_reader_that_goes_away_does_not_disturb_the_program(self):
        process = self.start(PERFLOOM, "stat", "-I", 1, "sh", "-c", "read line; sleep 0.05; exit 4")
        process.stderr.readline()
        process.stderr.close()
        process.stderr = None
        self.finish(process, 4, input=b"\n")


class WholeCpus(support.AsRoot):
    def test_a_clock_runs_on_each_cpu(self):
        cpus = os.sysconf("SC_NPROCESSORS_ONLN")
        for flags, count in ((["-a"], cpus), (["--cpu", "0"], 1), (["-a", "-C", "0,0-0"], 1)):
            self.stat("sh", "-c", "sleep 0.1; exit 5", flags=flags, status=5)
            wall = self.report("event")["run"]["wall_ns"]
            self.assertBetween(self.totals()["cpu-clock"], count * 100 * MS, count * wall * 1.01)
            self.assertEqual(self.rows("process"), [])

    def test_a_cpu_counts_a_stranger_that_runs_there_and_intervals_add_up(self):
        cpu = min(os.sched_getaffinity(0))
        stranger = self.start("taskset", "-c", cpu, *python(ON_REQUEST))
        stranger.stdout.readline()
        process = self.start(PERFLOOM, "stat", "-C", cpu, "-I", 10, "-x,", "-e", "faults", "-o", "perfloom.db",
                             bufsize=0)
        first = process.stderr.readline().decode()
        self.finish(stranger, input=b"\n" * 5)
        process.send_signal(signal.SIGINT)
        lines = fields(first + self.finish(process).stderr)
        self.assertGreater(self.totals()["page-faults"], 5 * PAGES)
        self.assertEqual(sum(int(line[1]) for line in lines), self.totals()["page-faults"])

    def test_they_can_be_repeated(self):
        rows = parse_csv(self.perfloom("stat", "-C0", "-r2", "--format", "csv", "sleep", 0.02).stderr)
        self.assertEqual((rows[0]["event"], rows[0]["runs"]), ("cpu-clock", "2"))
        self.assertGreater(int(rows[0]["min"]), 20 * MS)

    def test_a_cpu_that_is_not_there(self):
        self.assertRefused(["stat", "-C", "0,8000", "true"], 125, "no CPU 8000", "online")


class Sockets(support.AsRoot):
    """A made-up PMU, whose energy is each CPU's clock at a microjoule for each microsecond."""

    FILES = {"type": "1", "format/event": "config:0-7", "events/energy-pkg": "event=0",
             "events/energy-pkg.scale": "1e-9", "events/energy-pkg.unit": "Joules"}
    EVENT = "power/energy-pkg/"

    def with_power(self, *arguments):
        if self.execute("unshare", "-m", "true", status=None).returncode:
            self.skipTest("needs a mount namespace")
        self.cpus = sorted(os.sched_getaffinity(0))[:2]
        for name, text in {**self.FILES, "cpumask": ",".join(map(str, self.cpus))}.items():
            (self.dir / "pmus" / "power" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / "pmus" / "power" / name).write_text(text + "\n")
        return self.execute("unshare", "-m", "sh", "-c", 'mount --bind pmus /sys/bus/event_source/devices && exec "$@"',
                            "sh", PERFLOOM, "stat", "-o", "perfloom.db", "-e", self.EVENT, *arguments)

    def check_total(self):
        report = self.report("event")
        microseconds = len(self.cpus) * report["run"]["wall_ns"] / 1000
        self.assertBetween(self.totals()[self.EVENT], len(self.cpus) * 100_000, 1.01 * microseconds)
        self.assertIn("whole machine", " ".join(note["text"] for note in report["notes"]))

    def test_each_socket_is_counted_once_whatever_the_cpus(self):
        line, = fields(self.with_power("-C", 0, "-x,", "sleep", 0.1).stderr)
        self.check_total()
        self.assertEqual(line[:3], [f"{self.totals()[self.EVENT] / 1e6:.2f}", "Joules", self.EVENT])

    def test_beside_a_command_there_is_a_total_and_no_row(self):
        self.with_power("-e", "page-faults", "sleep", 0.1)
        self.check_total()
        row, = self.rows("process")
        self.assertIsNone(row[self.EVENT])
        self.assertGreater(row["page-faults"], 0)

    def test_a_metric_has_its_intervals_its_spread_and_its_line(self):
        def run(*flags):
            return self.with_power("-a", "-M", "power", *flags, "sleep", 0.1).stderr

        # Each CPU's clock makes one watt.
        for row in parse_csv(run("-I", 40, "--format", "csv")):
            seconds = (int(row["end_ns"]) - int(row["start_ns"])) / 1e9
            self.assertAlmostEqual(float(row["power"]), int(row[self.EVENT]) / 1e6 / seconds, places=6)
        row = parse_csv(run("-r", 2, "--format", "csv"))[-2]
        self.assertEqual((row["event"], row["unit"], row["runs"]), ("power", "W", "2"))
        self.assertBetween(float(row["mean"]), 0.3 * len(self.cpus), 1.01 * len(self.cpus))
        *empty, value, name = fields(run("-x,"))[-1]
        self.assertEqual((empty, name), ([""] * 5, "power"))
        self.assertAlmostEqual(float(value), self.rows("metric")[0]["value"], places=3)


class Advice(support.Case):
    def test_an_ordinary_user_is_told_what_whole_cpus_take(self):
        with open("/proc/sys/kernel/perf_event_paranoid") as level:
            if int(level.read()) not in (1, 2) or not support.HAVE_PERF:
                self.skipTest("needs a kernel.perf_event_paranoid of 1 or 2")
        self.assertRefused(["stat", "-a", "true"], 125, "perf_event_paranoid", "0 or less", "Without -a")

    def test_bad_values_and_combinations(self):
        for flags, phrase in (("-r -1", "number of runs"), ("-I 0", "milliseconds"), ("-I 0.5", "milliseconds"),
                              ("-C 3-1", "0-3,8"), ("-C ,", "0-3,8"), ("-C 99999999999", "0-3,8"),
                              ("-r 2 -I 10", "choose one"), ("-x, --format csv", "choose one"),
                              ("-a -p 1", "choose one"), ("-a --exact", "choose one"), ("-a --by thread", "no rows"),
                              ("-r 2 --by thread", "perfloom report"), ("-x, --by region", "perfloom report"),
                              ("-I 10 --exact", "cannot serve -I"),
                              ("--append -o x.db", "-x SEP"), ("--call-graph fp", "perfloom record")):
            self.assertRefused(["stat", *flags.split(), "true"], 125, phrase)
        self.assertRefused(["stat", "-r", 2, "-p", os.getpid()], 125, "needs a program")

    def test_perfs_words_get_the_equivalent(self):
        for words, status, phrase in (("script", 2, "perfloom export"), ("kmem", 2, "no equivalent"),
                                      ("stat --per-thread true", 125, "--by thread"),
                                      ("stat -dg true", 125, "braces"), ("stat report", 127, "perfloom report"),
                                      ("stat --quiet -zq true", 125, "'-z'"),
                                      ("record -a", 125, "stat -a"), ("record -d true", 125, "no equivalent"),
                                      ("report --no-children", 2, "leave it out"), ("report --time 1,2", 2, "--from"),
                                      ("report --sort comm,dso", 2, "module"), ("report x --dsos=a", 2, "--by module"),
                                      ("annotate --source", 2, "always shown"), ("top -n", 125, "pictures")):
            self.assertRefused(words.split(), status, phrase)

    def test_perfs_way_to_record_and_report(self):
        for flags in (["-g", "-F", "max"], ["--call-graph", "dwarf,16384"], ["--call-graph=fp"],
                      ["--call-graph", "lbr"]):
            done = self.perfloom("record", *flags, "-o", "perf.data", program("workers"), 1, 1, 20)
            self.assertEqual("(lbr) were not used" in " ".join(done.stderr.split()), "lbr" in flags)
            report = self.perfloom("report", "-i", "perf.data", "--stdio", "--by", "function").stdout
            self.assertEqual(report, self.perfloom("report", "perf.data", "--by", "function").stdout)
            self.assertIn("main", report)
        self.assertRefused(["record", "--call-graph", "dwarf,big", "true"], 125, "size")

    def test_perfs_own_file_is_named_as_that(self):
        (self.dir / "perf.data").write_bytes(b"PERFILE2" + bytes(200))
        self.assertRefused(["report", "-i", "perf.data"], 2, "perf's", "perfloom record")


class BesidePerf(support.AsRoot):
    def setUp(self):
        super().setUp()
        if not shutil.which("perf", path="/usr/bin"):
            self.skipTest("needs perf")

    def assertKnown(self, *words):
        """It is one of ours, or gets advice. A word that getopt() takes for a longer one is neither."""
        *command, word = words
        if re.search(rf"(?m)^ +(-\w, )?{word}\b(?!-)", self.perfloom(*command, "--help").stdout):
            return
        self.assertIn(f"'perf {' '.join(words)}' ", self.perfloom(*words, status=None).stderr)

    def test_each_verb_is_ours_or_gets_advice(self):
        words = self.execute("perf", "--list-cmds").stdout.split() + self.execute("perf", "--list-opts").stdout.split()
        self.assertGreater(len(words), 30)
        for word in set(words) - {"help", "version", "--help", "--version"}:
            with self.subTest(word):
                self.assertKnown(word)

    def test_each_flag_is_ours_or_gets_advice(self):
        for command in ("stat", "record", "report", "top", "annotate", "diff", "list"):
            usage = self.execute("perf", command, "-h", status=None)
            listed = re.findall(r"(?m)^    (?:(-\w)|  )(?:,? +(--[\w-]+))?", usage.stdout + usage.stderr)
            flags = {flag for pair in listed for flag in pair if flag}
            flags |= set(self.execute("perf", command, "--list-opts", status=None).stdout.split())
            self.assertGreater(len(flags), 5)
            for flag in flags:
                with self.subTest(f"{command} {flag}"):
                    self.assertKnown(command, flag)

    def test_the_lines_have_perfs_shape(self):
        def shape(tool, flags):
            lines = fields(self.execute(tool, "stat", "-x,", *flags.split(), "sleep", 0.01).stderr)
            # Later releases of perf have more default events, and a rate's prefix depends on its size.
            return {line[3 if "-I" in flags else 2]:
                    [re.sub(r"^[KMG]/", "/", re.sub(r"\d", "9", re.sub(r"^ *\d+", "0", field))) for field in line]
                    for line in lines}

        for flags in ("", "-ddd", "-r 2", "-I 5000", "-a", "-C 0 -r 2", "-e task-clock,cs,faults"):
            ours, theirs = shape(PERFLOOM, flags), shape("perf", flags)
            self.assertGreaterEqual(len(ours), 3)
            with self.subTest(flags):
                if support.HAVE_PMU:
                    ours = {event: line for event, line in ours.items() if event in PERF_DEFAULTS[:4]}
                self.assertEqual(list(ours.items()), [item for item in theirs.items() if item[0] in ours])

    def test_the_count_and_the_spread_agree(self):
        def measure(tool, runs, **env):
            line, = fields(self.execute(tool, "stat", "-x,", "-r", runs, "-e", "faults", *python(GROWING),
                                        env=env).stderr)
            (self.dir / "runs").unlink()
            return int(line[0]) * (float(line[3].rstrip("%")) / 100 if runs > 1 else 1)

        # With -r, perf 6.1 has the last run's count in place of the mean. The absolute error is the same.
        for runs in (1, 3):
            theirs = measure("perf", runs)
            self.assertAlmostEqual(measure(PERFLOOM, runs, PERFLOOM_NO_AGENT="1"), theirs, delta=30)
            # Loading the agent takes faults of its own, whose number docs/threads.md gives. They add no spread.
            self.assertBetween(measure(PERFLOOM, runs) - theirs, -30, 75 if runs == 1 else 30)
