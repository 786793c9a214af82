"""Processes of one name can be told apart by their arguments, and no secret gets into a profile."""
import contextlib
import os
import shlex
import shutil
import sqlite3
import subprocess
import time

import support
from support import MS, PERFLOOM, program

TITLED, STATIC = program("titled"), program("titled_static")


class Case(support.Case):
    def arguments_of(self, command):
        return sorted(row["arguments"] or "" for row in self.rows("process") if row["command"] == command)

    def stored(self, sql):
        with contextlib.closing(sqlite3.connect(self.dir / "perfloom.db")) as db, db:
            return [row[0] for row in db.execute(sql)]


class AnyWay:
    """These programs wait until a checkpoint shows them, so a slow collector changes nothing."""

    def hold(self, run, count):
        for _ in range(count):
            run.stdout.readline()

        def has_seen_all():
            return (self.dir / "perfloom.db").exists() and len(self.stored(
                "SELECT id FROM process WHERE command LIKE 'titled%' AND arguments LIKE 'wait%'")) == count

        # A signal that may end the job brings a checkpoint at once.
        def ask():
            run.terminate()
            time.sleep(0.1)
            return has_seen_all()

        support.wait_until(ask)
        self.finish(run, status=None)

    def test_the_last_exec_wins_and_a_fork_has_its_parents(self):
        script = (f"trap '' TERM; exec 3<&0; (read x <&3; :) & env A=1 nice {TITLED} wait 'a b' --token=hunter2 <&3 & "
                  f"env {STATIC} wait 2 <&3; wait")
        self.hold(self.start(PERFLOOM, "stat", "-o", "perfloom.db", "sh", "-c", script), 2)
        self.assertEqual(self.arguments_of("titled"), ["wait 'a b' --token=***"])
        self.assertEqual(self.arguments_of("titled_static"), ["wait 2"])
        self.assertEqual([shlex.split(text) for text in self.arguments_of("sh")],
                         [["-c", script.replace("hunter2", "***")]] * 2)
        self.assertNotIn(b"hunter2", (self.dir / "perfloom.db").read_bytes())

    def test_attaching_finds_arguments_and_titles(self):
        targets = [self.start(TITLED, *words) for words in (["wait", "", "--password", "hunter2"], ["retitle", "x"])]
        for target in targets:
            target.stdout.readline()
        self.stat("true", flags=["-p", ",".join(str(target.pid) for target in targets)])
        self.assertEqual(self.arguments_of("titled"), ["idle worker", "wait '' --password ***"])
        self.assertEqual(["wall_ns=partial" in row["quality"] for row in self.rows("process")], [True, True])


class WithAgent(AnyWay):
    def test_each_short_process_has_its_own(self):
        for verb in ("stat", "record"):
            self.perfloom(verb, "-o", "perfloom.db", "sh", "-c", f"for i in $(seq 100); do {TITLED} quit $i; done")
            self.assertEqual(self.arguments_of("titled"), sorted(f"quit {i + 1}" for i in range(100)))

    def test_a_short_process_lives_as_long_as_it_computes(self):
        self.stat("sh", "-c", f"for i in $(seq 50); do {TITLED} quit; done")
        rows = [row for row in self.rows("process") if row["command"] == "titled"]
        self.assertGreater(sum(row["wall_ns"] for row in rows), 0.8 * sum(row["task-clock"] for row in rows))

    def test_a_new_title_changes_nothing(self):
        self.stat("sh", "-c", f"sleep 0.2 | {TITLED} retitle first")
        self.assertEqual(self.arguments_of("titled"), ["retitle first"])

    def test_a_failed_exec_changes_nothing(self):
        script = "import os\ntry: os.execve('/none', ['none', 'other'], {})\nexcept OSError: pass"
        self.stat("python3", "-c", script)
        self.assertEqual([shlex.split(text) for text in self.arguments_of("python3")], [["-c", script]])

    def test_a_source_file_survives_among_many_options(self):
        words = ["quit", *(f"-I/usr/include/folder{i}" for i in range(1500)), "src/wanted.c",
                 *(word for i in range(500) for word in ("-isystem", f"/opt/{i}", "--token", "hunter2")), "-o", "a.s"]
        self.stat("env", TITLED, *words)
        [text] = self.arguments_of("titled")
        self.assertLess(len(text), 2500)
        self.assertRegex(text, r"^quit -I/usr/include/folder0 .* \.\.\. .* src/wanted\.c .* -o a\.s$")
        self.assertNotIn(b"hunter2", (self.dir / "perfloom.db").read_bytes())

    def test_a_line_beyond_all_bounds_says_that_it_is_cut(self):
        self.stat("env", TITLED, "quit", "é" * 5000 + "end", *["x" * 50_000] * 3, "last")
        [text] = self.arguments_of("titled")
        self.assertRegex(text, r"^quit é+\.\.\.é+end .*\.\.\.$")


class WithPerf(WithAgent, Case, support.WithPerf):
    def test_short_programs_without_the_agent_have_theirs(self):
        self.stat("sh", "-c", f"for i in $(seq 20); do {STATIC} quit $i; env -i {TITLED} quit $i; done")
        for name in ("titled", "titled_static"):
            self.assertEqual(self.arguments_of(name), sorted(f"quit {i + 1}" for i in range(20)))


class WithoutPerf(WithAgent, Case, support.WithoutPerf):
    pass


class Traced(AnyWay, Case, support.Traced):
    pass


class Showing(Case):
    def test_the_table_shows_what_tells_namesakes_apart(self):
        flags = " ".join(f"-I/usr/include/folder{i}" for i in range(20))
        self.stat("sh", "-c", f"for i in a b c; do {TITLED} quit {flags} -MF $i.d src/$i.c -o /tmp/cc$i.s; done; "
                              f"for i in 1 2; do {TITLED} quit {flags} --seed $i {flags}; done")
        for flags in ([], ["--by", "process"]):
            lines = [line for line in self.perfloom("report", *flags).stdout.splitlines() if " titled " in line]
            self.assertLessEqual(max(map(len, lines)), 132)
            self.assertEqual(sorted(line.partition("...")[2] for line in lines),
                             [f" {words} ..." for words in ("--seed 1", "--seed 2", "src/a.c", "src/b.c", "src/c.c")])

    def test_wall_time_is_a_process_s_life(self):
        began = time.monotonic_ns()
        self.stat("sh", "-c", "sleep 0.2; :")
        took = time.monotonic_ns() - began
        walls = {row["command"]: row["wall_ns"] for row in self.rows("process")}
        self.assertBetween(walls["sleep"], 200 * MS, took)
        self.assertBetween(walls["sh"], 200 * MS, took)

    def test_ranks_keep_theirs_and_a_diff_sums_namesakes(self):
        for rank in "01":
            self.perfloom("stat", "-o", "job.db", "sh", "-c", f"{TITLED} quit {rank}; {TITLED} quit {rank}b; :",
                          env={"PMI_RANK": rank})
        files = sorted(self.dir.glob("*.db"))
        rows = [row for row in self.rows("process", *files) if row["command"] == "titled"]
        self.assertEqual(sorted((row["rank"], row["arguments"]) for row in rows),
                         [(0, "quit 0"), (0, "quit 0b"), (1, "quit 1"), (1, "quit 1b")])
        changes = support.parse_csv(self.perfloom("diff", *files, "--by", "process", "--format", "csv").stdout)
        [wall] = [row for row in changes if (row["command"], row["figure"]) == ("titled", "wall_ns")]
        self.assertEqual(int(wall["old"]), sum(row["wall_ns"] for row in rows if row["rank"] == 0))


# Each is a command as a shell takes it. The secret is between the braces.
SECRETS = """
run --password={hunter2} --token {hunter2} -Ddb.password={hunter2} --hf_token '{hunter2 x}' --secret {-hunter2}
env API_KEY={hunter2} AWS_SECRET_ACCESS_KEY={hunter2/+x} 'PGPASSWORD={a&hunter2}' SSHPASS={hunter2} run
run pg://me:{hunter2@x}@host/db me:{hunter2}@host --dsn=me:{hunter2}@db/x redis://:{hunter2}@host
run 'https://host/?a=1&access_token={hunter2}&b=2' 'https://host/x?sv=1&sig={hunter2}'
git clone https://{hunter2xxxxxxxxxxxxxxx}@host/
curl -H 'Authorization: {Bearer hunter2}' -H X-Api-Key:{hunter2} -H 'Cookie: {a=hunter2; b=hunter2}' host
curl -u me:{hunter2} -sSu me:{hunter2} -ume:{hunter2} --user me:{hunter2} --user=me:{hunter2} -u {hunter2:} host
sudo /usr/bin/mysql -u root -p{hunter2} -P3306 -p db
sshpass -p {hunter2} ssh -p 22 host
docker login -u me -p {hunter2} host
redis-cli -p 6379 -a {hunter2} ping
openssl rsa -passin pass:{hunter2}
aws configure set aws_secret_access_key {hunter2}
run AKIA{HUNTER2XXXXXXXXX} ghp_{hunter2xxxxxxxxxxxxxxxxxxxxxxxxxxxxx} --model=hf_{hunter2xxxxxxxxxxxxxxxxxxxxxxxxxxx}
run sk-{proj-hunter2xxxxxxxxxxxxxxxxx} eyJ{hbGciOiJIUzI1NiJ9.hunter2.x-y_z}
run 'Server=x;Uid=me;Pwd={hunter2};' --opts=user=me,password={hunter2} '["a", "apiKey": "{hunter2 x}", "n": 1]'
python3 -c 'connect(password = "{hunter2}", port=1)'
run '-----BEGIN RSA PRIVATE KEY-----{ hunter2}'
""".strip().splitlines()

ORDINARY = """
run --max-tokens 512 --max_new_tokens=64 --tokenizer gpt2 --eos-token '</s>' --token-file a.txt tokenize.c token.c
sort --key 2 --key=2,2nr -k 1 -u a:b
mkdir -p dir mysql
git checkout 312334a5d1c0e9f8b7a6958473625140fedcba98 sk-learn-examples hf_transfer_benchmark_results
gcc -DUSE_AUTH=1 -DHAVE_PASSWORD=ON -o get_token main.c -DUSE_TOKEN auth.cc -pthread std::token::kind
docker run -p 80:80 -u 1000:1000 repo/auth:1.2 auth:8080 image:tag@sha256:0123 PWD=/home/me
ssh -p 22 git@host:repo.git ssh://git@host:22/repo --key server.pem --no-password db --sort-key name
ffmpeg -pass 1 --password-stdin file https://host:80/a@b
""".strip().splitlines()


def typed(line):
    return line.replace("{", "").replace("}", "")


def shown(line):
    start, *rest = line.split("{")
    return start + "".join("***" + part.split("}")[1] for part in rest)


class Secrets(Case):
    def test_secrets_are_masked_and_all_else_stays(self):
        lines = SECRETS + ORDINARY
        forms = [form for line in map(typed, lines)
                 for form in (line, "sh -c " + shlex.quote(f"cd x && {line}; ls -p"),
                              "ssh host " + shlex.quote("bash -lc " + shlex.quote(line)))]
        (self.dir / "script").write_text("".join(f"{TITLED} quit {i:03} {form}\n" for i, form in enumerate(forms)))
        self.stat("sh", "script")
        found = [shlex.split(text)[2:] for text in self.arguments_of("titled")]
        self.assertEqual(len(found), 3 * len(lines))
        for line, plain, script, nested in zip(map(shown, lines), found[::3], found[1::3], found[2::3]):
            with self.subTest(line):
                self.assertEqual(plain, shlex.split(line))
                self.assertEqual(script, ["sh", "-c", f"cd x && {line}; ls -p"])
                self.assertEqual(shlex.split(nested[2]), ["bash", "-lc", line])
        self.assertNotIn(b"hunter2", (self.dir / "perfloom.db").read_bytes().lower())

    def test_an_older_profile_is_masked_as_it_is_read(self):
        shutil.copy(support.SOURCE / "tests/fixtures/profile-v1.db", self.dir / "perfloom.db")
        os.chmod(self.dir / "perfloom.db", 0o644)
        line = "; ".join(SECRETS + ORDINARY)
        self.stored("UPDATE run SET command = '{}'".format(typed(line).replace("'", "''")))
        self.assertEqual(self.report("event")["run"]["command"], shown(line))
        self.assertEqual({row["arguments"] for row in self.rows("process")}, {None})
        self.assertIn("run --password=*** --token ***", self.perfloom("report").stdout)
        for kind in ("html", "trace", "pprof"):
            self.perfloom("export", "--format", kind, "-o", kind)
            text = subprocess.run(["gzip", "-dcf", self.dir / kind], capture_output=True, check=True).stdout
            self.assertNotIn(b"hunter2", text)
            self.assertIn(b"--password=***", text)
