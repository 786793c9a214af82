"""No file is destroyed, and nothing leaks."""
import stat

import support
from support import PERFLOOM


class Files(support.Case):
    def write(self, name, text):
        (self.dir / name).write_text(text)
        (self.dir / name).chmod(0o666)

    def command_in(self, name):
        return self.report("event", name)["run"]["command"]

    def test_only_a_profile_or_an_empty_file_is_replaced(self):
        for name, text in (("main.c", "int main(){}"), ("other.db", "SQLite format 3\0" + "\0" * 100)):
            self.write(name, text)
            for command in ("stat", "record"):
                self.assertRefused([command, "-o", name, "touch", "ran"], 125, name, "not a profile", "perfloom report")
            self.assertEqual((self.dir / name).read_text(), text)
        self.assertFalse((self.dir / "ran").exists())
        self.write("perfloom.db", "")
        for word in ("first", "second"):
            self.stat("echo", word)
            self.assertEqual(self.command_in("perfloom.db"), f"echo {word}")

    def test_what_the_program_writes_under_that_name_stays(self):
        for script in ("echo mine >> out.db", "rm out.db; echo mine > out.db"):
            self.write("out.db", "")
            said = self.perfloom("stat", "-q", "-o", "out.db", "sh", "-c", script).stderr
            self.assertEqual((self.dir / "out.db").read_text(), "mine\n")
            (other,) = self.dir.glob("out-*.db")
            self.assertIn(other.name, said)
            other.unlink()

    def test_perfs_habit_is_told_how_to_get_text(self):
        self.assertIn("'perfloom report out.txt'", self.perfloom("stat", "-q", "-o", "out.txt", "true").stderr)
        self.assertNotIn("binary", self.stat("true").stderr)

    def test_runs_that_overlap_keep_a_profile_each(self):
        for earlier in (False, True):
            for path in self.dir.glob("perfloom*"):
                path.unlink()
            if earlier:
                self.stat("true")
            runs = [self.start(PERFLOOM, "stat", "-q", "-o", "perfloom.db", "sh", "-c", f"echo; read line # {number}")
                    for number in range(4)]
            for run in runs:
                run.stdout.readline()
            said = "".join(self.finish(run, input=b"\n").stderr for run in runs)
            names = [path.name for path in self.dir.iterdir()]
            self.assertEqual(sorted(self.command_in(name)[-2] for name in names), list("0123"))
            for name in names:
                self.assertIn(name, said)

    def test_an_export_replaces_only_its_like(self):
        self.perfloom("record", support.program("split"), 1)
        others = {"main.c": "int x; // since 2024\n", "config.json": '{"a": 1}\n', "index.html": "<!DOCTYPE html>\n<p>",
                  "long.folded": f"a;b {'1' * 5000}x\n", "data.pb": "data"}
        for name, text in others.items():
            self.write(name, text)
        self.execute("gzip", "-n", others.popitem()[0])
        others["data.pb.gz"] = ""
        for form in ("html", "pprof", "trace", "folded"):
            for name in others:
                self.assertRefused(["export", "--format", form, "-o", name], 2, name, "not replaced")
            for _ in range(2):
                self.perfloom("export", "--format", form, "-o", form)

    def test_an_export_is_no_more_readable_than_its_profiles(self):
        for name in ("a.db", "b.db"):
            self.perfloom("stat", "-o", name, "true", umask=0o022)
        for mode, names in ((0o644, ["a.db"]), (0o640, ["b.db"]), (0o600, ["a.db", "b.db"])):
            (self.dir / names[-1]).chmod(mode)
            self.perfloom("export", *names, "-o", "page.html", umask=0o022)
            self.assertEqual(stat.S_IMODE((self.dir / "page.html").stat().st_mode), mode)

    def test_secrets_are_masked_before_they_are_stored(self):
        masked = [("--token=hunter2", "--token=***"), ("--api-key", "--api-key"), ("hunter2", "***"),
                  ("HF_TOKEN=hunter2 and more", "HF_TOKEN=***"), ("PGPASSWORD=hunter2", "PGPASSWORD=***"),
                  ("-Ddb.password=hunter2", "-Ddb.password=***"), ("--accessKey=hunter2", "--accessKey=***"),
                  ("pg://me:hunter2@host/db", "pg://me:***@host/db"),
                  ("https://host/?a=1&token=hunter2&b=2", "'https://host/?a=1&token=***&b=2'"),
                  ("Authorization: Bearer hunter2", "'Authorization: ***'"), ("-c", "-c"),
                  ("KEY=hunter2 run --secret \"hunter2 x\" -v", "'KEY=*** run --secret \"***\" -v'"),
                  ('{"password": "hunter2"}', "'{\"password\": \"***\"}'")]
        kept = ["--max-tokens", "5", "--tokenizer=bpe", "--key-file=a.pem", "--monkey=1", "--password", "--verbose",
                "token", "ring", "https://host:80/a@b"]
        self.stat("true", *(typed for typed, _ in masked), *kept)
        self.assertNotIn(b"hunter2", (self.dir / "perfloom.db").read_bytes())
        self.assertEqual(self.command_in("perfloom.db"),
                         " ".join(["true", *(shown for _, shown in masked), *kept]))
