"""A stored profile of format version 1 opens whole. The fixture and its tables never change; columns may be added."""
import contextlib
import shutil
import sqlite3

import support

PROFILE = support.SOURCE / "tests/fixtures/profile-v1.db"
TABLES = PROFILE.with_suffix("")


class Stored(support.Case):
    def setUp(self):
        super().setUp()
        shutil.copy(PROFILE, self.dir / "perfloom.db")

    def ask(self, sql):
        with contextlib.closing(sqlite3.connect(f"file:{PROFILE}?immutable=1", uri=True)) as db:
            return [row[0] for row in db.execute(sql)]

    def test_the_fixture_has_rows_in_every_table(self):
        self.assertEqual(self.ask("PRAGMA user_version"), [1])
        for table in self.ask("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            self.assertNotEqual(self.ask(f"SELECT count(*) FROM {table}"), [0], table)

    def test_each_view_gives_the_rows_that_it_gave(self):
        for view in ("event", "process", "thread", "region", "span", "kernel", "dispatch", "function"):
            expected = support.parse_csv((TABLES / f"{view}.csv").read_text())
            rows = support.parse_csv(self.perfloom("report", "--by", view, "--format", "csv").stdout)
            self.assertEqual([{column: row.get(column) for column in expected[0]} for row in rows], expected, view)

    def test_the_views_hold_all_that_sqlite_finds(self):
        for view, table in (("process", "process"), ("thread", "thread"), ("span", "span"), ("dispatch", "dispatch")):
            self.assertEqual([len(self.rows(view))], self.ask(f"SELECT count(*) FROM {table}"))
        self.assertEqual([sum(row["calls"] for row in self.rows("region"))],
                         self.ask("SELECT sum(calls) FROM region_use"))
        self.assertEqual([sum(row["self"] for row in self.rows("function"))],
                         self.ask("SELECT sum(count) FROM sample"))
        summary = " ".join(self.perfloom("report").stdout.split())
        for text in self.ask("SELECT text FROM note") + ["#0 inner, open for 217 ms"]:
            self.assertIn(text, summary)

    def test_it_exports_and_compares_with_a_new_one(self):
        for form in ("html", "pprof", "trace", "folded"):
            self.perfloom("export", "--format", form, "-o", form)
            self.assertGreater((self.dir / form).stat().st_size, 1000)
        self.perfloom("stat", "-o", "new.db", support.program("marks"), "repeat", 5)
        self.assertIn("marks", self.perfloom("diff", "--by", "process", "perfloom.db", "new.db").stdout)
        self.assertEqual((self.dir / "perfloom.db").read_bytes(), PROFILE.read_bytes())
