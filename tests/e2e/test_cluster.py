"""A profile for each rank, and reading many as one."""
import collections
import contextlib
import json
import os
import re
import shutil
import socket
import sqlite3

import made_up
import support
from support import MS, PERFLOOM, program
from test_stacks import StacksCase


def rank(number):
    return {"PMI_RANK": str(number)}


class Names(support.Case):
    def written(self, pattern, env):
        self.perfloom("stat", "-o", pattern, "true", env=env)
        (path,) = self.dir.iterdir()
        path.unlink()
        return path.name

    def test_ranks_with_the_same_output_overwrite_nothing(self):
        host = socket.gethostname()
        for pattern, name in (("job.db", "job.7.db"), ("job", "job.7"), (".job", ".job.7"), ("a.b.db", "a.b.7.db"),
                              ("r%r.db", "r7.db"), ("job.%r", "job.7"), ("%h.db", f"{host}.7.db"),
                              ("100%%r 5%.db", "100%r 5%.7.db")):
            self.assertEqual(self.written(pattern, rank(7)), name)
        self.assertRegex(self.written("%h-%p.db", rank(7)), rf"^{host}-\d+\.db$")

    def test_slurms_ranks_but_not_its_batch_script(self):
        job = {"SLURM_JOB_ID": "5", "SLURM_PROCID": "0"}
        self.assertEqual(self.written("job.db", job), "job.db")
        self.assertEqual(self.written("job.db", {**job, "SLURM_STEP_NUM_TASKS": "2"}), "job.0.db")
        self.assertEqual(self.written("job.db", {**job, "OMPI_COMM_WORLD_RANK": "3"}), "job.3.db")

    def test_torchruns_ranks_also_inside_another_launcher(self):
        torchrun = {"RANK": "5", "WORLD_SIZE": "8"}
        for others in ({}, {"SLURM_JOB_ID": "5", "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"},
                       {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}):
            self.assertEqual(self.written("job.db", {**torchrun, **others}), "job.5.db")
        self.assertEqual(self.written("job.db", {"RANK": "5"}), "job.db")
        self.assertEqual(self.written("job.db", {"FLUX_TASK_RANK": "1", "FLUX_JOB_SIZE": "2"}), "job.1.db")


class Jobs(support.Case):
    def run_ranks(self, numbers, size, job="", command="true", status=0):
        for number in numbers:
            self.stat("sh", "-c", command, status=status,
                      env={**rank(number), "PMI_SIZE": str(size), **({"PMI_JOBID": job} if job else {})})

    def check(self, ranks, earlier, missing):
        for paths in ([], ["."]):
            report = self.report("process", *paths)
            texts = {note["topic"]: note["text"] for note in report["notes"] + report["lost"]}
            self.assertEqual(len(report["rows"]), ranks)
            for topic, listed in (("earlier-job", earlier), ("missing-ranks", missing)):
                self.assertRegex(texts.get(topic, "none"), rf"anks? {listed} (is|are|of)" if listed else "none")
            self.assertEqual(self.rows("event", *paths)[0]["quality"], "partial" if missing else "measured")

    def test_a_larger_earlier_job_is_left_out(self):
        self.run_ranks(range(4), 4)
        self.run_ranks(range(2), 2)
        self.check(2, "2-3", "")
        picked = self.report("process", "perfloom.0.db", "perfloom.3.db")
        self.assertEqual((len(picked["rows"]), [note["topic"] for note in picked["notes"]]), (2, ["ranks"]))

    def test_an_earlier_job_of_the_same_size_is_told_by_its_id_or_its_time(self):
        self.run_ranks(range(3), 3, "a")
        self.run_ranks((0, 2), 3, "b")
        self.check(2, "1", "1")
        self.run_ranks(range(3), 3)
        made_up.change(self, "perfloom.2.db", "UPDATE run SET started_unix_ns = started_unix_ns - 60000000000")
        self.check(2, "2", "2")

    def test_the_default_is_what_has_run_last(self):
        self.stat("true")
        self.run_ranks(range(2), 2)
        self.assertEqual(len(self.rows("process")), 2)
        self.stat("true")
        self.assertEqual(len(self.rows("process")), 1)

    def test_missing_ranks_are_named(self):
        self.run_ranks([1], 8)
        self.check(1, "", "0, 2-7")
        self.run_ranks((0, 2, 4), 8)
        self.check(4, "", "3, 5-7")

    def test_the_rank_that_crashed_is_blamed(self):
        self.run_ranks([0], 4, "a", "exit 1", 1)
        self.run_ranks([1], 4, "a", "kill -INT $$", 130)
        self.run_ranks([2, 3], 4, "a", "ulimit -c 0; kill -SEGV $$", 139)
        run = self.report("event")["run"]
        self.assertEqual((run["failed_rank"], run["signal"]), (2, 11))
        self.assertRegex(self.perfloom("report").stdout, "rank 2 killed by signal 11 .*SIGSEGV")


class Merging(support.Case):
    def edit(self, name, sql):
        with contextlib.closing(sqlite3.connect(self.dir / name, isolation_level=None)) as db:
            db.executescript(sql)

    def sums(self, view, key, column, *paths):
        sums = collections.Counter()
        for path in paths:
            for row in self.rows(view, path):
                sums[row[key]] += row[column]
        return sums

    def test_the_merged_rows_are_the_sums_of_the_ranks(self):
        (self.dir / "run").mkdir()
        (self.dir / "run").chmod(0o777)
        (self.dir / "run" / "job.log").write_text("not a profile")
        for number, command in ((2, ["tree"]), (10, ["repeat", 50]), (11, ["tree"])):
            self.perfloom("record", "-o", "run/job.db", "--timeline", "-e", "task-clock,faults", program("marks"),
                          *command, env=rank(number))
        files = [f"run/job.{number}.db" for number in (2, 10, 11)]
        for view, key, column in (("event", "event", "total"), ("thread", "tid", "page-faults"),
                                  ("region", "path", "calls"), ("region", "path", "self_page-faults"),
                                  ("span", "name", "wall_ns"), ("function", "function", "total")):
            self.assertEqual(self.sums(view, key, column, "run"), self.sums(view, key, column, *files), view)
        self.assertEqual(self.rows("region", *files, "run"), self.rows("region", "run"))

        walls = {row["rank"]: row["wall_ns"] for row in self.rows("region", "run", "--per", "rank")
                 if row["name"] == "compute"}
        (row,) = [row for row in self.rows("region", "run") if row["name"] == "compute"]
        spread = [row[f"rank_{x}_wall_ns"] for x in ("min", "mean", "max")]
        self.assertEqual([row["ranks"], row["slowest_rank"], *spread],
                         [2, max(walls, key=walls.get), min(walls.values()), sum(walls.values()) // 2,
                          max(walls.values())])
        starts = {row["rank"]: row["start_ns"] for row in self.rows("process", "run")}
        self.assertLess(starts[2], starts[10])
        for name in ("all.html", "all.json", "all.pprof", "all.folded"):
            self.perfloom("export", "run", "-o", name)
        self.assertIn("rank 10 on", (self.dir / "all.json").read_text())
        self.perfloom("diff", "run", "run", "--by", "region", "--fail-above", "wall_ns=0")

    def test_equal_pids_on_different_hosts_stay_apart(self):
        for number in range(2):
            self.stat(program("marks"), "repeat", 5, env=rank(number))
            self.edit(f"perfloom.{number}.db", f"UPDATE process SET pid = 42, host = 'node{number}';"
                      f"UPDATE run SET host = 'node{number}'; UPDATE thread SET tid = 42")
        for view, flags in (("process", []), ("thread", []), ("region", ["--per", "thread"])):
            self.assertEqual({(row["rank"], row["host"], row["pid"]) for row in self.rows(view, *flags)},
                             {(0, "node0", 42), (1, "node1", 42)})
        self.assertEqual(self.report("event")["run"]["host"], "2 hosts")

    def test_kernels_show_their_slowest_rank(self):
        if not os.path.exists(program("opencl_launches")):
            self.skipTest("OpenCL is not installed")
        for number in range(2):
            self.stat(program("opencl_launches"), 1, 1, 4, env={**rank(number), "POCL_CACHE_DIR": str(self.dir)})
            self.edit(f"perfloom.{number}.db", f"UPDATE dispatch SET end_ns = start_ns + {100 + 200 * number}")
        self.assertEqual({(row["calls"], row["rank_min_total_ns"], row["rank_mean_total_ns"], row["rank_max_total_ns"],
                           row["slowest_rank"]) for row in self.rows("kernel")}, {(4, 200, 400, 600, 1)})
        self.assertEqual([row["rank"] for row in self.rows("dispatch")], [0] * 4 + [1] * 4)

    def test_an_untimed_launch_makes_the_spread_partial(self):
        for name in ("a.db", "b.db"):
            made_up.profile(self, name, process=[(1, 9, 1, "app")], thread=[(1, 1, 9, "app")], kernel=[(1, "k", "k")],
                            device=[(1, "opencl", "gpu")],
                            dispatch=[(1, 1, 1, 1, None, 1, "ok", None, 0, 0, 10), (2, 1, 1, 1, None, 1, "untimed")])
        quality = self.report("kernel", ".")["quality"]
        self.assertEqual({quality[f"rank_{x}_total_ns"] for x in ("min", "mean", "max")}, {"partial"})

    def test_what_does_not_add_up_is_labelled_or_refused(self):
        self.perfloom("stat", "-o", "a.db", "-e", "task-clock", "true")
        self.perfloom("stat", "-o", "b.db", "-e", "faults,task-clock", "false", status=1)
        report = self.report("event", "a.db", "b.db")
        self.assertEqual({row["event"]: row["quality"] for row in report["rows"]},
                         {"task-clock": "measured", "page-faults": "partial"})
        self.assertEqual(report["run"]["exit_code"], 1)
        self.assertIn("ranks", [note["topic"] for note in report["notes"]])
        (self.dir / "c.db").write_bytes(b"")
        self.assertRefused(["report", "."], 2, "c.db")
        (self.dir / "empty").mkdir()
        self.assertRefused(["report", "empty"], 2, "no profile in 'empty'")

    def test_user_mode_alone_and_both_modes_add_up_to_a_partial_total(self):
        for name, user_only in (("a.db", 1), ("b.db", 0)):
            self.perfloom("stat", "-o", name, "-e", "faults", "true")
            with contextlib.closing(sqlite3.connect(self.dir / name)) as db, db:
                db.execute("UPDATE event SET user_only = ?", [user_only])
        report = self.report("event", ".")
        self.assertEqual([(row["quality"], row["user_only"]) for row in report["rows"]], [("partial", 0)])
        self.assertIn("modes", [note["topic"] for note in report["notes"]])


class OpenMpi(support.Case):
    def test_a_job_of_three_ranks(self):
        if not os.path.exists(program("mpi_ranks")):
            self.skipTest("Open MPI is not installed")
        self.execute("mpirun", "--oversubscribe", "--mca", "btl", "self,vader", "--mca", "plm", "isolated", "-n", 3,
                     PERFLOOM, "record", "-q", program("mpi_ranks"), env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(sorted(path.name for path in self.dir.glob("*.db")), [f"perfloom.{n}.db" for n in range(3)])
        rows = json.loads(self.perfloom("report", "--by", "region", "--per", "rank", "--format", "json").stdout)["rows"]
        for row in rows:
            if row["name"] == "compute":
                self.assertBetween(row["task-clock"], (row["rank"] + 1) * 49 * MS, (row["rank"] + 1) * 60 * MS)
        self.assertEqual({(row["name"], row["ranks"]) for row in self.rows("region")}, {("compute", 3), ("barrier", 3)})

    def test_a_crash_is_blamed_on_its_rank_and_the_others_leave_their_profiles(self):
        if not os.path.exists(program("mpi_ranks")):
            self.skipTest("Open MPI is not installed")
        self.execute("mpirun", "--oversubscribe", "--mca", "btl", "self,vader", "--mca", "plm", "isolated", "--mca",
                     "odls_base_sigkill_timeout", 4, "-n", 4, PERFLOOM, "record", "-q", program("mpi_ranks"), 2,
                     env={"ASAN_OPTIONS": "detect_leaks=0"}, status=139)
        run = self.report("event")["run"]
        self.assertEqual((run["failed_rank"], run["signal"]), (2, 11))
        self.assertEqual({row["ranks"] for row in self.rows("region") if row["name"] == "compute"}, {4})


class MpiTime(StacksCase):
    """Nothing here has marks, or is built for perfloom."""

    settings = {"ASAN_OPTIONS": "detect_leaks=0"}

    def mpirun(self, ranks):
        if not os.path.exists(program("straggler")):
            self.skipTest("Open MPI is not installed")
        return ["mpirun", "--oversubscribe", "--mca", "btl", "self,vader", "--mca", "plm", "isolated", "-n", ranks]

    def test_a_slow_rank_is_named_and_the_others_wait_in_their_call(self):
        inside, outside = [*self.mpirun(4), PERFLOOM, "record", "-q"], [PERFLOOM, "record", "-q", *self.mpirun(4)]
        # A collector whose job fills the machine may look only five times a second, so its step has to be long.
        for launch, steps in ((inside, 10), (outside, 1)):
            printed = self.execute(*launch, program("straggler"), steps).stdout
            self.assertRegex(self.perfloom("report").stdout, r"Slowest rank: +rank 2,")
            found = collections.Counter({(row["rank"], row["call"] or row["activity"]): row["wall_ns"]
                                         for row in self.rows("activity", "--per", "rank")})
            # Ranks that yield to each other have turns too short for any sample.
            for rank, ns in (map(int, line.split()) for line in printed.splitlines()):
                self.assertBetween(found[rank, "MPI_Allreduce"], 0.75 * ns - found[rank, "not-sampled"] - 100 * MS,
                                   1.25 * ns + 100 * MS, rank)

    def test_stacks_shows_the_hung_rank_first(self):
        job = self.start(*self.mpirun(4), program("straggler"), "hang")
        self.addCleanup(lambda: job.terminate() or job.wait())
        expected = [("pause", [2]), ("MPI_Allreduce", [0, 1, 3])]
        self.once(job.pid, lambda now: expected == [(stack["call"], sorted(t["rank"] or 0 for t in stack["threads"]))
                                                    for stack in now["stacks"][:2]])

    def test_the_share_of_mpi_agrees_with_the_timing_of_lammps(self):
        """With all atoms in one rank's half of the box, the other's time for communication is all MPI."""
        if not shutil.which("lmp"):
            self.skipTest("needs LAMMPS")
        (self.dir / "in").write_text(
            "processors 2 1 1\nlattice fcc 0.8442\nregion box block 0 40 0 10 0 10\nregion part block 0 14 0 10 0 10\n"
            "create_box 1 box\ncreate_atoms 1 region part\nmass 1 1\nvelocity all create 0.2 1\npair_style lj/cut 2.5\n"
            "pair_coeff 1 1 1 1\nneigh_modify delay 0 every 20 check no\nfix 1 all nve\nrun 1000\n")
        printed = self.execute(*self.mpirun(2), PERFLOOM, "record", "-q", "lmp", "-in", "in").stdout
        theirs = float(re.search(r"^Comm +\|.*?\|.*?\|(.*?)\|", printed, re.M)[1]) * 1e9
        ours = sum(row["wall_ns"] for row in self.rows("activity", "--per", "rank") if row["rank"] == 1
                   and row["activity"] == "mpi" and not re.match("MPI_(Init|Finalize)", row["call"] or "MPI_Init"))
        self.assertBetween(ours, 0.85 * theirs, 1.15 * theirs)
