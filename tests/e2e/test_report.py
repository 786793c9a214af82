"""The formats of `report`, and the profile as a file."""
import contextlib
import os
import random
import resource
import sqlite3
import subprocess

import made_up
import support
from support import parse_csv, program

NAMES = {b'a,"b";c': 'a,"b";c', b"two\nlines": "two\nlines", b"=1+2": "=1+2", b"<b>&'--": "<b>&'--",
         "größe 世界".encode(): "größe 世界", b"bad\xff\xc3": "bad\\xff\\xc3", b"\x1b[31mred": "\x1b[31mred"}


class Formats(support.Case):
    def test_the_header_says_when_the_run_began(self):
        self.stat("true")
        made_up.change(self, "perfloom.db", "UPDATE run SET started_unix_ns = 1800000000000000000, host = 'node7'")
        self.assertIn("began 2027-01-15 09:00:00 CET on node7\n", self.perfloom("report", env={"TZ": "CET-1"}).stdout)

    def test_csv_and_json_hold_the_same_records_busiest_first(self):
        self.stat(program("workers"), 2, 2, 10)
        for view, columns in (("process", ["pid", "ppid", "command"]), ("thread", ["pid", "tid", "name"])):
            text = self.perfloom("report", "--by", view, "--format", "csv").stdout
            rows = self.rows(view)
            self.assertEqual(text.count("\r\n"), len(rows) + 1)
            self.assertEqual(parse_csv(text), [{key: str(value) for key, value in row.items()} for row in rows])
            self.assertLessEqual({*columns, "task-clock", "context-switches", "page-faults"}, set(rows[0]))
            times = [row["task-clock"] for row in rows]
            self.assertEqual(times, sorted(times, reverse=True))

    def test_odd_names_stay_text(self):
        summary = self.stat(program("oddities"), "name-threads", *NAMES).stderr
        self.assertEqual({row["name"] for row in self.rows("thread")}, {"oddities", *NAMES.values()})
        in_csv = parse_csv(self.perfloom("report", "--by", "thread", "--format", "csv").stdout)
        self.assertEqual({row["name"] for row in in_csv}, {"oddities", "'=1+2", *NAMES.values()} - {"=1+2"})
        self.assertNotIn("\x1b", summary)
        self.assertIn("two\\nlines", summary)
        self.assertIn("größe 世界", summary)

    def test_the_summary_has_units_and_shares_and_says_what_it_leaves_out(self):
        summary = self.stat(program("swarm"), 30, 2).stderr
        self.assertIn("3 processes, 33 threads, exit status 0", summary)
        self.assertRegex(summary, r"swarm +31 +[\d.]+ [mu]?s +[\d.]+%")
        self.assertIn("and 13 more", summary)
        self.assertEqual(self.perfloom("report").stdout, summary[1:])
        self.assertEqual(len(self.perfloom("report", "--by", "thread").stdout.split("\n\n")[0].splitlines()), 34)
        self.assertEqual(self.report("thread", "--limit", 3)["rows_omitted"], 30)

    def test_one_sample_is_not_a_plural(self):
        for count, text in ((1, "1 sample on"), (2, "2 samples on")):
            made_up.profile(self, "perfloom.db", process=[(1, 9, 1, "app")], thread=[(1, 1, 9, "app")],
                            sampling=[("task-clock", "ns", "kernel", 1000, 0, count, 0)],
                            function=[(1, None, "f", "")], location=[(1, 1, 0, 0, 0)], stack=[(1, None, 1)],
                            sample=[(1, 1, None, count, 1000 * count)])
            self.assertIn(text, self.perfloom("report").stdout)

    def test_a_table_that_is_empty_or_cut_says_why(self):
        self.stat("true")
        self.assertIn("--timeline", self.perfloom("report", "--by", "span").stdout)
        self.assertIn("more, past --limit", self.perfloom("report", "--by", "event", "--limit", 1).stdout)

    def test_options_as_people_type_them(self):
        self.stat("true", flags=["-e", " Task_Clock ,\r\nFAULTS,", "-e", "task-clock"])
        self.assertEqual(list(self.totals()), ["task-clock", "page-faults"])
        self.assertEqual(self.perfloom("report", "perfloom.db", "--by= Threads", "--format", "CSV\r").stdout,
                         self.perfloom("report", "--by", "thread", "--format", "csv").stdout)

    def test_mistakes_get_a_suggestion(self):
        self.assertRefused(["stat", "-e", "task-clok", "true"], 125, "did you mean 'task-clock'")
        self.assertRefused(["stat", "--ouput", "x", "true"], 125, "did you mean '--output'")
        self.assertRefused(["stat"], 125, "nothing to count")
        self.assertRefused(["stat", "-e"], 125, "-e needs a value")
        self.assertRefused(["reprot"], 2, "did you mean 'report'")
        self.assertRefused(["report", "--by", "colour"], 2, "process", "not 'colour'")

    def test_options_that_would_do_nothing_are_refused_before_the_start(self):
        for flags, phrase in ((["stat", "--by", "function"], "perfloom record"),
                              (["record", "-F", 99, "-c", 99], "one of -F and -c"),
                              (["record", "--exact", "-F", 99], "takes no samples")):
            self.assertRefused([*flags, "touch", "ran"], 125, phrase)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_csv_does_not_hide_what_was_lost(self):
        told = self.stat(program("marks"), "repeat", 5, flags=["--timeline=1", "--format", "csv"]).stderr
        self.assertIn("\r\nLost: ", told)
        self.assertIn("Lost: ", self.perfloom("report", "--format", "csv").stderr)

    def test_a_full_disk_under_the_report_is_an_error(self):
        self.stat("true")
        with open("/dev/full", "w") as full:
            self.assertRefused(["report"], 2, "No space left", stdout=full)


class Files(support.Case):
    def test_an_output_that_cannot_be_written_is_refused_before_the_start(self):
        (self.dir / "locked").mkdir(0o555)
        for path in ("missing/out.db", "locked/out.db", "locked", "", "/dev/null", "-"):
            self.assertRefused(["stat", "-o", path, "touch", "ran"], 125, f"cannot write '{path}'")
        self.assertEqual([path.name for path in self.dir.iterdir()], ["locked"])

    def test_an_earlier_profile_is_replaced_only_by_a_whole_one(self):
        self.stat("true")
        earlier = (self.dir / "perfloom.db").read_bytes()
        self.stat("no-such-program", status=127)
        self.stat("sh", "-c", "kill -KILL $PPID", status=-9)
        cut_short = self.stat("true", status=125,
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
        self.assertIn("cannot write 'perfloom.db'", cut_short.stderr)
        self.assertIn("task-clock", cut_short.stderr)
        self.assertEqual([path.read_bytes() for path in self.dir.iterdir()], [earlier])

    def test_any_file_name_will_do(self):
        for name in (":memory:", "file:a?mode=ro", "with space 'n' quote"):
            self.perfloom("stat", "-o", name, "true")
            self.assertEqual(self.rows("process", name)[0]["command"], "true")

    def test_foreign_damaged_and_newer_files_get_a_clear_error(self):
        self.stat("true")
        whole = (self.dir / "perfloom.db").read_bytes()
        for name, sql, start in (("other", "CREATE TABLE t (a)", b""), ("newer", "PRAGMA user_version = 99", whole),
                                 ("gutted", "DROP TABLE event", whole)):
            (self.dir / name).write_bytes(start)
            with contextlib.closing(sqlite3.connect(self.dir / name)) as db:
                db.execute(sql)
        for name, content in (("empty", b""), ("text", b"pid,tid\n" * 99), ("cut", whole[:-100])):
            (self.dir / name).write_bytes(content)
        for name, phrase in (("other", "not a perfloom profile"), ("empty", "not a perfloom profile"),
                             ("text", "not a perfloom profile"), ("newer", "newer perfloom"),
                             ("gutted", "damaged"), ("cut", "damaged"), ("absent", "No such file")):
            self.assertRefused(["report", name], 2, name, phrase)

    def test_random_damage_never_crashes_the_reader(self):
        self.stat(program("swarm"), 200, 20)
        whole, dice = (self.dir / "perfloom.db").read_bytes(), random.Random(1)
        used = [at for at, byte in enumerate(whole) if byte]
        for _ in range(60):
            damaged = bytearray(whole)
            for at in dice.sample(used, 3):
                damaged[at] = dice.randrange(256)
            (self.dir / "damaged").write_bytes(damaged)
            done = self.perfloom("report", "damaged", status=None)
            self.assertIn(done.returncode, (0, 2), done.stderr)


class Limits(support.Case):
    def test_a_limit_keeps_the_longest_spans_and_launches(self):
        lengths = [5, 90, 20, 70]
        name = made_up.profile(
            self, "perfloom.db", process=[(1, 9, 1, "app")], thread=[(1, 1, 9, "app")], region=[(1, None, "step")],
            span=[(1, 1, 100 * i, 100 * i + length) for i, length in enumerate(lengths)], kernel=[(1, "k", "k")],
            device=[(1, "opencl", "gpu")],
            dispatch=[(i + 1, 1, 1, 1, None, 1, "ok", None, 100 * i, 100 * i, 100 * i + length)
                      for i, length in enumerate(lengths)])
        for view, column in (("span", "wall_ns"), ("dispatch", "duration_ns")):
            self.assertEqual([row[column] for row in self.rows(view, name)], lengths)
            self.assertEqual([row[column] for row in self.rows(view, name, "--limit", 2)], [90, 70])

    def test_an_open_span_ranks_by_the_time_to_the_end_of_its_thread(self):
        made_up.profile(self, "perfloom.db", process=[(1, 9, 1, "app")], region=[(1, None, "step")],
                        thread=[(1, 1, 9, "app"), (2, 1, 10, "crashed", 0, 160)],
                        span=[(1, 1, 0, 90), (2, 1, 100, None), (1, 1, 200, 220), (1, 1, 300, None)])
        for flags in (["--limit", 3], ["--sort", "wall_ns", "--limit", 3]):
            self.assertEqual([(row["wall_ns"], row["open_ns"]) for row in self.rows("span", *flags)],
                             [(None, 10**9 - 300), (90, None), (None, 60)])
        self.assertNotRegex(self.perfloom("report", "--by", "span", "--to", "95ns").stdout, "open for|unknown")

    def test_spans_come_in_the_order_that_python_gives_them(self):
        draw = random.Random(1)
        spans = [(draw.randint(1, 3), draw.randint(1, 2), start, start + draw.choice((5, 300, 70_000)))
                 for start in (draw.randrange(10**draw.randint(1, 11)) for _ in range(3000))]
        made_up.profile(self, "perfloom.db", process=[(1, 9, 1, "a"), (2, 8, 1, "b")], span=spans,
                        thread=[(1, 2, 1, "b"), (2, 1, 2, "a"), (3, 2, 3, "b")],
                        region=[(1, None, "1"), (2, None, "2")])
        by_time = sorted(spans, key=lambda span: (span[0] != 2, span[0], span[2]))
        for flags, expected in (([], by_time),
                                (["--limit", 2000], sorted(spans, key=lambda s: (s[2] - s[3], s[2]))[:2000]),
                                (["--sort", "wall_ns"], sorted(by_time, key=lambda s: s[2] - s[3])),
                                (["--sort", "name", "--limit", 70], sorted(by_time, key=lambda s: s[1])[:70])):
            self.assertEqual([(row["tid"], int(row["name"]), row["start_ns"], row["end_ns"])
                              for row in self.rows("span", *flags)], expected, flags)

    def test_the_list_of_open_regions_escapes_what_would_command_a_terminal(self):
        made_up.profile(self, "perfloom.db", process=[(1, 9, 1, "a\u202eb")], thread=[(1, 1, 9, "c\x9bd")],
                        region=[(1, None, "e\x1b[2J\u2066\u200f\u2028f")], last_region=[(1, 1, 5, 0, 0)])
        shown = self.perfloom("report").stdout
        self.assertIn(r"#0 e\x1b[2J\u2066\u200f\u2028f", shown)
        self.assertTrue(shown.isascii())

    def test_a_diff_of_deep_regions_takes_no_more_memory_than_their_report(self):
        self.skip_if_sanitized("the sanitizer needs its own memory")
        self.stat(support.program("marks"), "nest", 8000)

        def peak(*arguments):
            process = self.start(support.PERFLOOM, *arguments, "--by", "region", stdout=subprocess.DEVNULL)
            return os.wait4(process.pid, 0)[2].ru_maxrss

        self.assertLess(peak("diff", "perfloom.db", "perfloom.db"), 3 * peak("report"))
