"""A profile is there whenever the run ends, and whatever runs out."""
import contextlib
import os
import random
import resource
import shutil
import signal
import sqlite3
import time
from pathlib import Path

import support
from support import MS, PERFLOOM, program

ENDLESS = [program("shares"), "endless"]
MOST_LOST = 5000 * MS


class Killing(support.Case):
    def start_job(self, name="perfloom.db", command=ENDLESS, flags=("--timeline",)):
        job = self.start(PERFLOOM, "record", *flags, "-o", name, "--", *command, start_new_session=True)
        self.addCleanup(self.kill, job)
        self.first_line = job.stdout.readline()
        self.assertTrue(self.first_line)
        return job

    def kill(self, job):
        """Kills perfloom and the job together, and gives the Unix time of that."""
        now = time.time_ns()
        if job.returncode is None:
            os.killpg(job.pid, signal.SIGKILL)
            job.wait()
        return now

    def wall_ns(self, name="perfloom.db"):
        return self.report("event", name)["run"]["wall_ns"]

    def assertSound(self, name):
        with contextlib.closing(sqlite3.connect(f"file:{self.dir / name}?immutable=1", uri=True)) as db:
            self.assertEqual(db.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            self.assertEqual(db.execute("PRAGMA foreign_key_check").fetchall(), [])
            self.assertEqual(*(db.execute(f"SELECT total(count), total(weight) FROM {table}").fetchall()
                               for table in ("sample", "sample_time")))
        self.assertIn("not finished", self.perfloom("report", name).stdout)


class AnyMethod:
    def test_a_live_job_can_be_read_and_a_killed_one_has_all_but_its_last_seconds(self):
        before = support.stolen_ns()
        job = self.start_job()
        support.wait_until(lambda: self.wall_ns() > 0)
        first = self.wall_ns()
        self.assertIn('"finished":false', self.perfloom("export", "--format", "html", "-o", "-").stdout)
        for form in ("pprof", "trace", "folded"):
            self.assertIn("Lost:", self.perfloom("export", "--format", form, "-o", form).stderr)
        support.wait_until(lambda: self.wall_ns() > first)
        killed_ns = self.kill(job)
        stolen = support.stolen_ns() - before

        self.assertSound("perfloom.db")
        report = self.report("event")
        run = report["run"]
        self.assertEqual((run["finished"], run["exit_code"], run["signal"]), (False, None, None))
        self.assertLess(killed_ns - run["started_unix_ns"] - run["wall_ns"], MOST_LOST)
        self.assertIn("unfinished", [loss["topic"] for loss in report["lost"]])
        self.assertEqual({event["quality"] for event in report["events"]}, {"partial"})
        step = self.rows("region")[1]
        self.assertEqual(step["path"], "job/step")
        self.assertIn("calls=partial", step["quality"])
        self.assertAlmostEqual(len(self.rows("span")) - 1, step["calls"], delta=1)
        burnt = step["calls"] * 5 * MS
        self.assertBetween(sum(row["self_task-clock"] for row in self.rows("function")),
                           0.8 * burnt - 20 * MS, 1.2 * burnt + 20 * MS + stolen)
        self.assertIn("endless", [row["function"] for row in self.rows("function", "--region", "step")])
        self.assertRegex(self.perfloom("report").stdout, r"when it was last seen:\n.*\n +#0 step")


class Unprivileged(AnyMethod, Killing, support.WithPerf):
    def kill_at_random(self, count, seed):
        """Some kills come at a random time, and the others as a checkpoint is being written."""
        draw = random.Random(seed)
        folders = [self.dir / f"{seed}-{index}" for index in range(count)]
        jobs = {}
        for folder in folders:
            folder.mkdir()
            folder.chmod(0o777)
            job = self.start_job(folder / "p.db")
            in_writing = draw.random() < 0.4
            jobs[folder] = job, in_writing, time.monotonic() + (4 if in_writing else 4 * draw.random() ** 2)
            self.kill_those_due(jobs)
        while jobs:
            self.kill_those_due(jobs)
            time.sleep(0.0002)
        for folder in folders:
            self.assertSound(folder / "p.db")

    def kill_those_due(self, jobs):
        for folder, (job, in_writing, due) in list(jobs.items()):
            if time.monotonic() > due or (in_writing and len(os.listdir(folder)) > 1):
                self.kill(job)
                del jobs[folder]

    def test_a_half_written_line_of_a_perf_map_names_nothing(self):
        job = self.start_job(command=[program("shares"), "jit"])
        self.addCleanup(os.unlink, f"/tmp/perf-{self.first_line.split()[1].decode()}.map")
        support.wait_until(lambda: self.wall_ns() > 0)
        self.finish(job)
        self.assertEqual([row["function"] for row in self.rows("function") if row["module"] == "[jit]"],
                         ["a_whole_name"])

    def test_the_logs_of_ended_threads_are_freed(self):
        job = self.start_job(command=[program("shares"), "marking_threads"], flags=())
        # The collector closes other descriptors meanwhile, which find reports and skips.
        found = self.execute("find", f"/proc/{job.pid}/fd", "-lname", "*perfloom-channel*", status=None)
        (channel,) = map(Path, found.stdout.split())
        support.wait_until(lambda: channel.stat().st_blocks * 512 < 2 << 20)

    def test_20_kills_at_random_moments(self):
        self.kill_at_random(20, seed=0)

    def test_300_kills_at_random_moments(self):
        for seed in range(1, 11):
            self.kill_at_random(30, seed)
            self.doCleanups()
            self.setUp()

    def test_ranks_that_start_together_do_not_write_together(self):
        names = [f"{rank}.db" for rank in range(8)]
        for name in names:
            self.start_job(name)
        first = {}

        def all_have_written():
            for name in set(names) - set(first):
                if wall_ns := self.wall_ns(name):
                    first[name] = wall_ns
            return len(first) == len(names)

        support.wait_until(all_have_written)
        self.assertGreater(max(first.values()) - min(first.values()), 200 * MS)


class Denied(AnyMethod, Killing, support.WithoutPerf):
    def test_a_signal_that_waits_through_a_checkpoint_counts_once(self):
        job = self.start_job(command=[program("shares"), "deaf"])
        support.wait_until(lambda: self.wall_ns() > 0)
        self.finish(job)
        self.assertAlmostEqual(sum(row["self_task-clock"] for row in self.rows("function")),
                               self.totals()["task-clock"], delta=30 * MS)


class Obstacles(support.Case):
    def assertWhole(self, name="perfloom.db"):
        self.assertTrue(self.report("event", name)["run"]["finished"])
        self.assertIn("four", [row["function"] for row in self.rows("function", name)])

    def test_a_folder_that_the_job_removes_is_made_again(self):
        self.execute("mkdir", "-p", "out/deep")
        self.perfloom("record", "-o", "out/deep/p.db", "sh", "-c", f"rm -r out; {program('split')} 1")
        self.assertWhole("out/deep/p.db")

    def test_checkpoints_go_elsewhere_while_the_job_has_removed_their_folder(self):
        self.execute("mkdir", "out")
        job = self.start(PERFLOOM, "stat", "-q", "-o", "out/p.db", "sh", "-c", "rm -r out; read line; mkdir out")
        spare = job.stderr.readline().decode().split("the profile is in '")[1].split("'")[0]
        self.assertFalse(self.report("event", spare)["run"]["finished"])
        self.finish(job, input=b"\n")
        self.assertTrue(self.report("event", "out/p.db")["run"]["finished"])
        self.assertFalse(os.path.exists(spare))

    def test_a_profile_that_has_no_place_any_more_is_saved_elsewhere(self):
        self.execute("mkdir", "out", "spare")
        result = self.perfloom("record", "-o", "out/p.db", "sh", "-c", f"rm -r out; touch out; {program('split')} 1",
                               env={"TMPDIR": str(self.dir / "spare")}, status=125)
        path = result.stderr.split("the profile is in '")[1].split("'")[0]
        self.addCleanup(os.unlink, path)
        self.assertWhole(path)

    def test_a_limit_on_file_size_that_the_profile_is_below(self):
        self.perfloom("record", program("split"), 1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (512 << 10, 512 << 10)))
        self.assertWhole()
        self.assertIn("in four", [row["name"] for row in self.rows("region")])

    def test_a_temporary_folder_that_is_smaller_than_the_profile(self):
        self.execute("mkdir", "small")
        mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64k none small && exec "$@"', "sh"]
        if not shutil.which("unshare") or self.execute(*mount, "true", status=None).returncode:
            self.skipTest("cannot mount a small disk in a namespace")
        self.execute(*mount, PERFLOOM, "record", "--timeline", program("marks"), "repeat", 300_000,
                     env={"TMPDIR": str(self.dir / "small")})
        self.assertEqual(self.report("span", "--limit", 1)["rows_omitted"], 300_000)
        self.assertGreater((self.dir / "perfloom.db").stat().st_size, 4 << 20)
