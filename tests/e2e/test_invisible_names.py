"""No command prints a character that turns a line round or cannot be seen, wherever a name has one."""
import unicodedata

import support
from support import PERFLOOM, program

NAME = "a\u202e\u200b\ufeff\U000e0041z"
SHOWN = r"a\u202e\u200b\ufeff\U000e0041z"
SOURCE = f"""import ctypes, os, sys, time
ctypes.CDLL(None).prctl(15, {NAME!r}.encode())
def spin():
    while time.process_time() < 0.3:
        pass
spin.__code__ = spin.__code__.replace(**{{key: {NAME!r} for key in ("co_name", "co_qualname")
                                         if hasattr(spin.__code__, key)}})
spin()
os.execv(sys.argv[1], sys.argv[1:])
"""


class InvisibleNames(support.Case):
    def assertEscaped(self, result):
        text = result.stdout + result.stderr
        self.assertEqual({c for c in text if unicodedata.category(c) == "Cf"}, set(), text)
        self.assertIn(SHOWN, text)

    def test_in_a_run_and_its_reports(self):
        (self.dir / f"{NAME}.py").write_text(SOURCE, encoding="utf-8")
        (self.dir / NAME).symlink_to(program("marks"))
        self.assertEscaped(self.perfloom("record", "--timeline", "python3", f"{NAME}.py", f"./{NAME}", "names", NAME))
        for view in ("process", "thread", "region", "span", "function", "line"):
            self.assertEscaped(self.perfloom("report", "--by", view))
        self.assertEscaped(self.perfloom("report", "--callers", NAME))
        self.assertEscaped(self.perfloom("annotate", NAME))
        self.assertEscaped(self.perfloom("report", NAME + ".db", status=2))
        self.perfloom("stat", "-o", "less.db", f"./{NAME}", "names", NAME)
        self.assertEscaped(self.perfloom("diff", "less.db", "perfloom.db", "--by", "process",
                                         "--fail-above", "task-clock=1%", status=1))

    def test_in_a_process_that_runs_or_crashes(self):
        (self.dir / NAME).symlink_to(program("marks"))
        process = self.start(f"./{NAME}", "hang")
        process.stdout.readline()
        self.assertEscaped(self.perfloom("stacks", process.pid))
        self.finish(process)
        self.assertEscaped(self.execute(f"./{NAME}", "names", NAME, env={"PERFLOOM_REPORT": "1"}))
        self.assertEscaped(self.execute(PERFLOOM, "stat", f"./{NAME}", "die", 9, status=137))
