"""The man pages and the completion keep up with --help and the header."""
import os
import re
import shutil

import support

PAGES = support.SOURCE / "man"
COMPLETION = support.SOURCE / "packaging" / "completion.bash"
COMPLETE = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_perfloom "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}"
"""


class Help(support.Case):
    def setUp(self):
        super().setUp()
        self.privileged = True  # stay ourselves, since the sources may lie in a private folder
        commands = re.findall(r"^  ([a-z]+)  ", self.perfloom("--help").stdout, re.M)
        self.helps = {command: self.perfloom(command, "--help").stdout for command in commands}
        self.assertGreaterEqual(len(commands), 9)

    def options(self, command):
        return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", self.helps[command], re.M))

    def choices(self):
        """Each option that has some, with those that the command names when it refuses another."""
        found = {}
        for command, text in self.helps.items():
            for option in re.findall(r"^ +(?:-\w, )?(--[a-z-]+) [A-Z]", text, re.M):
                refusal = self.perfloom(command, option, "?", "--help", status=None).stderr
                if listed := re.search(rf"{option} takes ((?:\w+, )+\w+ or \w+), not", refusal):
                    found[command, option] = set(re.split(", | or ", listed[1]))
        self.assertLessEqual({("diff", "--by"), ("record", "--sampler"), ("export", "--format")}, set(found))
        return found


class Pages(Help):
    def setUp(self):
        if not shutil.which("mandoc"):
            self.skipTest("needs mandoc")
        super().setUp()

    def render(self, page):
        return re.sub(".\b", "", self.execute("mandoc", "-Tascii", "-Owidth=1000", PAGES / page).stdout)

    def test_they_are_well_formed(self):
        # Below this level mandoc also asks whether the pages that we refer to are installed.
        self.execute("mandoc", "-Tlint", "-Wwarning", *PAGES.iterdir())

    def test_each_command_has_a_section_with_its_options(self):
        sections = dict(re.findall(r"^   (\w+)\n((?:(?:     .*)?\n)+)", self.render("perfloom.1"), re.M))
        self.assertEqual(set(sections), set(self.helps))
        borrowed = {"stat": ["report"], "record": ["stat", "report"]}
        for command, text in sections.items():
            with self.subTest(command):
                own = set(re.findall(r"--[a-z-]+", text))
                self.assertEqual(own - self.options(command), set(), "these are gone from --help")
                others = "".join(sections[other] for other in borrowed.get(command, []))
                self.assertEqual(self.options(command) - own - set(re.findall(r"--[a-z-]+", others)), set())
                for letter in re.findall(r"^  (-\w)[, ]", self.helps[command], re.M):
                    self.assertRegex(text + others, rf"\s{letter}[,\s]")

    def test_each_choice_is_named(self):
        page = self.render("perfloom.1")
        for (command, option), choices in self.choices().items():
            for text in (self.helps[command], page):
                entries = "".join(entry[0] for entry in re.finditer(rf"^( +)(?:-\w, )?{option} .*\n(\1 +.*\n)*",
                                                                    text, re.M))
                self.assertEqual(choices - set(re.findall(r"\w+", entries)), set(), (command, option))

    def test_each_function_is_described(self):
        declared = set(re.findall(r"^(?!static|typedef)\w[\w *]*\b(perfloom_(?!scope_)\w+)\(",
                                  (support.SOURCE / "include" / "perfloom.h").read_text(), re.M))
        self.assertIn("perfloom_region_begin", declared)
        self.assertEqual(set(re.findall(r"(perfloom_\w+)\(", self.render("libperfloom.3"))), declared)


class Completion(Help):
    def offers(self, *words):
        done = self.execute("bash", "-c", COMPLETE, COMPLETION, support.PERFLOOM, *words)
        self.assertEqual(done.stderr, "")
        return set(done.stdout.split())

    def test_commands_and_their_options(self):
        self.assertEqual(self.offers(""), {*self.helps, "--help", "--version"})
        for command in self.helps:
            self.assertEqual(self.offers(command, "--"), self.options(command) | {"--help"}, command)

    def test_the_views_are_those_of_the_help(self):
        for command in ("report", "diff"):
            text = re.search(r"--by VIEW(.*?)\n +--", self.helps[command], re.S)[1]
            views = set(re.findall(r"\w+", re.sub(r"one table:|\(the default\)|\bor\b", "", text)))
            self.assertEqual(self.offers(command, "--by", ""), views)

    def test_the_choices_are_those_that_the_command_takes(self):
        for (command, option), choices in self.choices().items():
            self.assertEqual(self.offers(command, option, ""), choices, (command, option))

    def test_values(self):
        (self.dir / "run.db").touch()
        self.assertEqual(self.offers("report", "--by", "=", "th"), {"thread"})
        self.assertEqual(self.offers("export", "--format", "h"), {"html"})
        self.assertEqual(self.offers("stat", "-e", "page-faults,task-c"), {"page-faults,task-clock"})
        self.assertIn(str(os.getpid()), self.offers("stat", "-p", ""))
        self.assertEqual(self.offers("record", "-F", ""), set())
        self.assertEqual(self.offers("diff", "--allow-mixed", "r"), {"run.db"})
        self.assertEqual(self.offers("diff", "old.db", "--vs", "r"), {"run.db"})
        self.assertEqual(self.offers("diff", "-o", "r"), {"run.db"})
        self.assertEqual(self.offers("export", "--source", "r"), {"run.db"})
        self.assertEqual(self.offers("export", "--limit", ""), set())

    def test_the_program_has_none_of_our_options(self):
        self.assertIn("sleep", self.offers("stat", "--", "slee"))
        self.assertEqual(self.offers("stat", "--", "sleep", "--"), set())
