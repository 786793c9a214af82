"""Reading exact profiles: every event by function, line and stack, in reports, exports, diffs and gates."""
import collections
import html
import json
import os
import random
import re
import shutil
import subprocess

import made_up
import made_up_exact
import support
from made_up_exact import EVENTS

MISSES = EVENTS[2]
SAMPLES = [("main:3", (10, 1, 0)), ("main:4 fill:10", (600, 20, 2)), ("main:5 walk:20", (300, 100, 90), 1, 1),
           ("main:5 walk:21 walk:20", (90, 30, 8), 2, 1)]


class Views(support.Case):
    def made(self, name="perfloom.db", samples=SAMPLES, **options):
        return made_up_exact.profile(self, name, samples, **options)

    def figures(self, rows, key=lambda row: row["function"]):
        return {key(row): [row[prefix + event] for event in EVENTS for prefix in ("self_", "")] for row in rows}

    def diff(self, *flags, status=0):
        return self.perfloom("diff", "old.db", "new.db", *flags, status=status)

    def changes(self, *flags):
        return json.loads(self.diff("--format", "json", *flags).stdout)["rows"]


def add_up(samples, subjects):
    """Walks each stack. `subjects` gives the row that each of its frames counts for, or None."""
    sums = collections.defaultdict(lambda: [0] * 2 * len(EVENTS))
    for stack, values, thread, _ in samples:
        rows = subjects(stack, thread)
        for row in set(rows) - {None} if any(values) else ():
            for i, value in enumerate(values):
                sums[row][2 * i] += value if row == rows[-1] else 0
                sums[row][2 * i + 1] += value
    return sums


class Report(Views):
    def test_sums_equal_a_walk_through_each_stack(self):
        draw = random.Random(20)
        samples = [([(draw.choice("abcde"), draw.randint(1, 3)) for _ in range(draw.randint(1, 9))],
                    [draw.choice((0, draw.randrange(1000))) for _ in EVENTS],
                    draw.randint(1, 2), draw.choice((None, 1)))
                   for _ in range(400)]
        self.made(samples=samples)

        def names(stack, thread):
            return [name for name, _ in stack]

        def calls(stack):
            return zip([None, *names(stack, 0)], names(stack, 0))

        for event in EVENTS:
            def check(flags, subjects, key=lambda row: row["function"], among=samples):
                self.assertEqual(self.figures(self.rows(*flags, "--event", event), key), add_up(among, subjects), flags)

            check(["function"], names)
            check(["function", "--region", "hot"], names, among=[sample for sample in samples if sample[3]])
            check(["line"], lambda stack, _: stack, lambda row: (row["function"], row["line"]))
            check(["module"], lambda stack, _: ["app"], lambda row: row["module"])
            check(["function", "--per", "thread"], lambda stack, thread: [(99 + thread, name) for name, _ in stack],
                  lambda row: (row["tid"], row["function"]))
            check(["function", "--callers", "a"], lambda stack, _: [a if b == "a" else None for a, b in calls(stack)])
            check(["function", "--callees", "a"], lambda stack, _: [b if a == "a" else None for a, b in calls(stack)])
            lines = json.loads(self.perfloom("annotate", "b", "--format", "json", "--event", event).stdout)["rows"]
            self.assertEqual(self.figures(lines, lambda row: row["line"]),
                             add_up(samples, lambda stack, _: [line if name == "b" else None for name, line in stack]))

    def test_the_event_orders_the_rows_and_gives_the_shares(self):
        self.made()
        self.assertRegex(self.perfloom("report").stdout,
                         rf"self +total +function +module +instructions +loads +{MISSES}\n"
                         r" +60.0% +60.0% +fill +app +600 +20 +~2\n")
        for spelling in (MISSES, "l1_dcache_load_misses", "PAPI_L1_LDM", f" {MISSES}:u"):
            self.assertRegex(self.perfloom("report", "--event", spelling).stdout,
                             r"\n +98.0% +98.0% +walk +app +~98 +390 +130\n +2.0% +2.0% +fill ")
        self.assertEqual([row["function"] for row in self.rows("function", "--sort", "loads")],
                         ["main", "walk", "fill"])
        self.assertRegex(self.perfloom("annotate", "walk", "--event", "loads").stdout,
                         r"walk had 130 loads \(86.1% of all\)(.|\n)* 100.0% +130 +130 +390 +~98 +20\n")

    def test_an_event_that_the_stacks_lack_is_refused_with_those_that_they_have(self):
        self.made()
        for command in (["report"], ["annotate", "walk"], ["export", "-o", "x.folded"],
                        ["diff", "perfloom.db", "perfloom.db"]):
            self.assertRefused([*command, "--event", "task-clock"], 2, "no 'task-clock'", ", ".join(EVENTS))
        self.assertRefused(["report", "--by", "thread", "--event", "loads"], 2, "--event goes with")
        self.assertRefused(["report", "--time", "wait", "--event", "loads"], 2, "one of --event and --time")

    def test_only_what_is_counted_and_not_drawn_is_exact(self):
        for thinned, of_calls in ((0, "exact"), (1, "estimated")):
            self.made(thinned=thinned)
            self.assertEqual(self.report("function")["quality"],
                             {"self": "exact", "self_instructions": "exact", "self_loads": "exact", "total": of_calls,
                              "instructions": of_calls, "loads": of_calls, "self_" + MISSES: "estimated",
                              MISSES: "estimated"})
            self.assertEqual(self.report("function", "--callers", "walk")["quality"]["self_loads"], of_calls)
            self.assertEqual("split among" in self.perfloom("export", "-o", "x.folded").stderr, bool(thinned))
            self.assertNotIn("slice", self.perfloom("report").stdout)

    def test_an_older_format_has_no_totals(self):
        self.made(samples=[("fill:0", (600, 0, 0))], has_callers=0)
        row, = self.rows("function")
        self.assertEqual((row["self_instructions"], row["instructions"], row["total"]), (600, None, None))
        self.assertNotIn("self_loads", row)
        self.assertRefused(["report", "--callers", "fill"], 2, "know no callers")

    def test_a_count_that_is_no_number_is_damage(self):
        made_up.change(self, self.made(), "UPDATE sample_count SET value = -1")
        self.assertRefused(["report", "--by", "function"], 2, "damaged")


class Merge(Views):
    def test_every_event_adds_up_whatever_its_place(self):
        self.made("a.db")
        self.made("b.db", [("main:5 walk:20", (1000, 7, 50))], events=(EVENTS[0], EVENTS[2], EVENTS[1]))
        self.assertEqual(self.figures(self.rows("function", "a.db", "b.db"))["walk"], [1390, 1390, 180, 180, 105, 105])

    def test_an_event_that_one_lacks_is_partial(self):
        self.made("a.db")
        self.made("b.db", [("main:3", (5,))], events=EVENTS[:1], model="64 KB")
        quality = self.report("function", "b.db", "a.db")["quality"]
        self.assertEqual((quality["self_instructions"], quality["self_" + MISSES]), ("exact", "partial"))

    def test_models_are_not_mixed(self):
        self.made("a.db")
        self.made("b.db", model="64 KB")
        made_up.profile(self, "pmu.db", event=[(1, MISSES, "", 1, 50, "measured")])
        self.assertRefused(["report", "a.db", "b.db"], 2, MISSES, "32 KB", "64 KB", "do not add up")
        self.assertRefused(["report", "pmu.db", "a.db"], 2, MISSES, "not simulated", "do not add up")


class Export(Views):
    def test_folded_stacks_follow_the_event(self):
        self.made()
        self.assertEqual(self.perfloom("export", "--format", "folded", "--event", MISSES, "-o", "-").stdout,
                         "app;main;fill 2\napp;main;walk 90\napp;main;walk;walk 8\n")

    def test_pprof_has_every_event_and_opens_with_the_chosen(self):
        if not shutil.which("go"):
            self.skipTest("needs 'go tool pprof', of golang-go")
        self.made()
        self.perfloom("export", "--event", "loads", "-o", "x.pb.gz")
        for flags, expected in (([], 130), (["-sample_index=instructions"], 390), (["-sample_index=" + MISSES], 98)):
            top = subprocess.run(["go", "tool", "pprof", "-top", *flags, self.dir / "x.pb.gz"], capture_output=True,
                                 text=True, check=True, timeout=support.PATIENCE).stdout
            self.assertRegex(top, rf"\n +{expected} .* walk\n")


GROWN = [*SAMPLES, ("main:5 walk:22", (200, 0, 40))]


class Diff(Views):
    def test_each_event_is_compared_by_name(self):
        self.made("old.db")
        self.made("new.db", [(stack, values[::-1], *more) for stack, values, *more in GROWN], events=EVENTS[::-1])
        walk = {row["figure"]: (row["change"], row["caveat"]) for row in self.changes("--by", "function")
                if row["function"] == "walk"}
        self.assertEqual([walk["self_" + event] for event in EVENTS], [(200, None), (0, None), (40, None)])
        first = self.changes("--by", "line", "--event", "instructions")[0]
        self.assertEqual((first["line"], first["figure"], first["status"]), (22, "self_instructions", "new"))

    def test_a_gate_on_a_simulated_event_names_what_grew(self):
        self.made("old.db")
        self.made("new.db", GROWN)
        self.assertIn("Passed", self.diff("--fail-above", "PAPI_L1_LDM=40%").stderr)
        self.assertRegex(self.diff("--fail-above", MISSES + "=39%", status=1).stderr,
                         rf"^Regression: {MISSES} rose from ~100 to ~140, .*\n\nThe functions .*\n.*\n"
                         r" +\+40 +~98 +~138 +walk\n\nThe lines .*\n.*\n +\+40 +~40 +app.c:22 in walk\n$")

    def test_lines_that_have_moved_have_not_grown(self):
        def save(name, shift, rounds, has_source):
            lines = {10 + shift: "for (;;)", 11 + shift: "sum += x;", 12 + shift: "x++;"}
            self.made(name, [(f"main:3 walk:{line}", (count, 0, 0)) for line, count in zip(lines, (500, 900, rounds))],
                      texts=lines if has_source else None)

        for has_source in (True, False):
            save("old.db", 0, 100, has_source)
            save("new.db", 1, 200, has_source)
            verdict = self.diff("--fail-above", "instructions=1", status=1).stderr
            self.assertEqual(re.findall(r"(\S+) .* (app.c:.*)", verdict), [("+100", "app.c:13 (was 12) in walk")])

    def test_without_stacks_the_gate_says_how_to_get_them(self):
        self.made("old.db")
        made_up.change(self, self.made("new.db", GROWN), "DELETE FROM sampling")
        self.assertIn("'perfloom record --exact -e instructions'",
                      self.diff("--fail-above", "instructions=1", status=1).stderr)

    def test_models_are_not_mixed(self):
        self.made("old.db")
        self.made("new.db", GROWN, model="64 KB")
        rows = {row["event"]: (row["change"], row["status"], row["caveat"]) for row in self.changes()}
        self.assertEqual((rows[MISSES], rows["instructions"]),
                         ((None, "incomparable", "different models"), (200, "changed", None)))
        self.assertIn("Old: 32 KB. New: 64 KB.", " ".join(self.diff("--by", "function").stderr.split()))
        self.diff("--fail-above", "instructions=1%", status=1)
        for flags in ([MISSES + "=99"], ["self_" + MISSES + "=99", "--by", "line"], ["self=99", "--event", MISSES]):
            self.assertRefused(["diff", "old.db", "new.db", "--allow-mixed", "--fail-above", *flags], 2,
                               "32 KB", "64 KB")
        made_up.profile(self, "new.db", event=[(1, MISSES, "", 1, 100, "measured")])
        self.assertRefused(["diff", "old.db", "new.db", "--allow-mixed", "--fail-above", MISSES + "=1"], 2,
                           "simulated in old.db, and not in new.db")

    def test_drawn_totals_are_not_judged(self):
        for name in ("old.db", "new.db"):
            self.made(name, thinned=1)
        self.diff("--by", "function", "--fail-above", "self_instructions=0")
        self.assertIn("random draw", self.diff("--by", "function", "--fail-above", "instructions=0", status=2).stderr)


ODD_NAMES = ["operator|(a<b>&, *c*)", "__x__ @octocat #1 :+1:", "a`b``c`", r"back\|slash\\|", "<img src=x> &amp; ~~y~~"]


class Markdown(Views):
    def test_the_verdict_comes_first_and_all_is_on_stdout(self):
        self.made("old.db")
        self.made("new.db", GROWN)
        for gates, status, start in (("loads=1,instructions=1", 1, "regression\n\n- Regression: `instructions` rose"),
                                     ("loads=1", 0, "passed\n\n- Passed: `loads`")):
            done = self.diff("--format", "markdown", "--fail-above", gates, status=status)
            self.assertTrue(done.stdout.startswith("### perfloom: " + start), done.stdout)
            self.assertEqual(done.stderr, "")
            self.assertNotIn("task-clock", done.stdout)
        self.assertRegex(self.diff("--format", "markdown", "--fail-above", "stores=1", status=2).stdout,
                         "^### perfloom: no verdict\n\n`neither profile has 'stores' .*`\n$")

    def test_names_stay_text(self):
        if not shutil.which("cmark-gfm"):
            self.skipTest("needs cmark-gfm")
        for name, count in (("old.db", 10), ("new.db", 20)):
            self.made(name, [([(function, 1)], (count, 0, count)) for function in ODD_NAMES])
        made_up.change(self, "new.db", "INSERT INTO note VALUES ('x', 1, 1, '" + "\n``` @octocat " * 20 + "')")
        for flags in (["instructions=1"], ["self_instructions=1", "--by", "function"]):
            text = self.diff("--format", "markdown", "--fail-above", *flags, status=1).stdout
            page = self.execute("cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough",
                                input=text.encode()).stdout
            spans = [html.unescape(span).removeprefix("app.c:1 in ") for span in re.findall("<code>(.*?)</code>", page)]
            self.assertEqual([spans.count(name) for name in ODD_NAMES], [2] * len(ODD_NAMES), page)
            self.assertNotRegex(re.sub(r"(?s)<code.*?</code>", "", page), "@|<img|<em|<strong|<del|<blockquote")

    def test_its_length_is_bounded(self):
        for name, count in (("old.db", 10), ("new.db", 20)):
            self.made(name, [([(f"f{i}" + "|" * 3000, 1)], (count,) * 3) for i in range(300)])
        for flags, most in (([], 6000), (["--limit", 300], 20000)):
            text = self.diff("--format", "markdown", "--by", "function", "--fail-above", "self_loads=1", *flags,
                             status=1).stdout
            self.assertBetween(len(text), 2000, most)
            self.assertIn("- And 295 more.", text)


BENCH = """static volatile char data[1 << 20];
%s
__attribute__((noinline)) static int sweep(void)
{
    int sum = 0;
    for (int i = 0; i < 16384; i++)
        sum += data[i * %d];
    return sum;
}
int main(void) { return sweep() + data[0]; }
"""


class Recipe(support.Case):
    def commit(self, comment, stride):
        (self.dir / "bench.c").write_text(BENCH % (comment, stride))
        self.execute("git", "add", "bench.c")
        self.execute("git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "Change")

    def test_the_script_of_the_manual_finds_a_longer_stride(self):
        if not os.path.exists(support.program("known_counts")) or not all(map(shutil.which, ("valgrind", "git"))):
            self.skipTest("needs the Valgrind tool and git")
        script = re.search(r"```sh\n(.*?)```", (support.SOURCE / "docs" / "gate.md").read_text(), re.S)[1]
        self.privileged = True  # git refuses a folder of another user
        self.execute("git", "init")
        self.commit("", 1)
        self.commit("/* A comment\n   moves the loop. */", 64)
        comment = self.execute("sh", "-c", script, "gate.sh", "HEAD^", status=1,
                               env={"PATH": f"{support.STAGE}/bin:/usr/bin:/bin"}).stdout
        self.assertIn("- Passed: `instructions`", comment)
        # Each load now takes a line of 64 bytes of its own.
        self.assertEqual(re.findall(r"^\| (\S+) .* `(bench.c.*)` \|$", comment, re.M)[0],
                         (f"+{16384 - 16384 // 64:,}", "bench.c:8 (was 7) in sweep"))
