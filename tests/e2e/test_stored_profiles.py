"""A stored profile of each format opens whole. The fixtures and their tables never change; columns may be added."""
import contextlib
import shutil
import sqlite3

import support

FIXTURES = support.SOURCE / "tests/fixtures"


class AnyFormat:
    def setUp(self):
        super().setUp()
        self.profile = FIXTURES / f"profile-v{self.version}.db"
        shutil.copy(self.profile, self.dir / "perfloom.db")

    def ask(self, sql):
        with contextlib.closing(sqlite3.connect(f"file:{self.profile}?immutable=1", uri=True)) as db:
            return [row[0] for row in db.execute(sql)]

    def test_the_fixture_has_rows_in_its_tables(self):
        self.assertEqual(self.ask("PRAGMA user_version"), [self.version])
        self.assertEqual({table for table in self.ask("SELECT name FROM sqlite_schema WHERE type = 'table'")
                          if self.ask(f"SELECT count(*) FROM {table}") == [0]}, self.empty_tables)

    def test_each_view_gives_the_rows_that_it_gave(self):
        tables = list(self.profile.with_suffix("").iterdir())
        self.assertEqual(len(tables), 8)
        for table in tables:
            expected = support.parse_csv(table.read_text())
            flags = ["--from", 0.1, "--to", 0.2] if table.stem == "window" else ["--by", table.stem]
            rows = support.parse_csv(self.perfloom("report", *flags, "--format", "csv").stdout)
            self.assertEqual([{column: row.get(column) for column in expected[0]} for row in rows], expected, table)

    def test_the_views_hold_all_that_sqlite_finds(self):
        for view, table in (("process", "process"), ("thread", "thread"), ("span", "span"), ("dispatch", "dispatch")):
            self.assertEqual([len(self.rows(view))], self.ask(f"SELECT count(*) FROM {table}"))
        self.assertEqual([sum(row["calls"] for row in self.rows("region"))],
                         self.ask("SELECT sum(calls) FROM region_use"))
        self.assertEqual([sum(row["self"] for row in self.rows("function"))],
                         self.ask("SELECT sum(count) FROM sample"))
        summary = " ".join(self.perfloom("report").stdout.split())
        for text in self.ask("SELECT text FROM note") + [f"#0 inner, open for {self.inner_open_ms} ms"]:
            self.assertIn(text, summary)

    def test_it_exports_and_compares_with_a_new_one(self):
        for form in ("html", "pprof", "trace", "folded"):
            self.perfloom("export", "--format", form, "-o", form)
            self.assertGreater((self.dir / form).stat().st_size, 1000)
        self.perfloom("stat", "-o", "new.db", support.program("marks"), "repeat", 5)
        self.assertIn("marks", self.perfloom("diff", "--by", "process", "perfloom.db", "new.db").stdout)
        self.assertEqual((self.dir / "perfloom.db").read_bytes(), self.profile.read_bytes())

    def test_it_merges_with_a_new_one_and_stays_as_it_is(self):
        (self.dir / "perfloom.db").chmod(0o444)
        self.perfloom("record", "--timeline", "-o", "new.db", support.program("split"), 1)
        for view, column in (("function", "self"), ("region", "calls"), ("span", "pid"), ("kernel", "calls")):
            old, new, both = (sum(row[column] for row in self.rows(view, *names))
                              for names in (["perfloom.db"], ["new.db"], ["perfloom.db", "new.db"]))
            self.assertEqual(old + new, both, view)
        self.assertEqual((self.dir / "perfloom.db").read_bytes(), self.profile.read_bytes())


class Format2(AnyFormat, support.Case):
    version = 2
    empty_tables = {"note", "gpu_counter", "dispatch_count", "wait", "wait_time", "long_wait", "copy"}
    inner_open_ms = 100


class Format1(AnyFormat, support.Case):
    version = 1
    empty_tables = set()
    inner_open_ms = 217

    def test_what_it_never_held_is_unknown_or_refused(self):
        self.assertEqual({(row["min_wall_ns"], row["max_wall_ns"]) for row in self.rows("region")}, {(None, None)})
        self.assertTrue(self.report("event")["run"]["finished"])
        self.assertRefused(["report", "--by", "function", "--to", 0.1], 2, "no times", "format 1")
