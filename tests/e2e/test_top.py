"""`perfloom top`, into a file and in a terminal, which is a tmux of the test's own."""
import errno
import re
import shutil

import support
from support import PERFLOOM, program
from test_stacks import StacksCase

WAITS = program("waits")


class IntoAFile(StacksCase):
    def test_attached_it_ends_after_its_pictures(self):
        job = self.start(WAITS, "compute", 0, "input", 0)
        job.stdout.readline()
        shown = self.perfloom("top", "-p", job.pid, "-n", 2, "-d", "200ms", "--time", "wall").stdout
        self.assertEqual(shown.count("The last "), 2)
        self.assertRegex(shown, r"Waits most: +in_input, in read")
        self.assertRegex(shown, rf"{job.pid} +waits +1 .* io ")
        self.assertNotIn("\033", shown)
        self.assertEqual(list(self.dir.iterdir()), [])
        self.finish(job)

    def test_a_command_keeps_its_output_and_status(self):
        shown = self.perfloom("top", "--", "sh", "-c", "echo said; exit 3", status=3).stdout
        self.assertRegex(shown, "^said\nThe last ")

    def test_bad_arguments(self):
        self.assertRefused(["top"], 125, "either")
        self.assertRefused(["top", "-d", "1ms", "true"], 125, "at least 100ms")
        self.assertRefused(["top", "-n", 1, "true"], 125, "-n goes with -p")


class IntoAFileDenied(IntoAFile):
    denial = errno.EPERM


class InTmux(StacksCase):
    def setUp(self):
        super().setUp()
        if not shutil.which("tmux"):
            self.skipTest("needs tmux")
        # The shell outlives the server, and would write its history while the folder is being removed.
        self.execute("tmux", "-S", "socket", "-f", "/dev/null", "new", "-d", "-x", 110, "-y", 36,
                     "HISTFILE= PS1='ready$ ' bash --norc", env={"SHELL": "/bin/sh", "LANG": "C.UTF-8"})
        self.addCleanup(self.tmux, "kill-server")
        self.see(r"ready\$")

    def tmux(self, *words):
        return self.execute("tmux", "-S", "socket", *words).stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line)
        self.tmux("send-keys", "Enter")

    def see(self, pattern):
        screens = [""]
        try:
            support.wait_until(lambda: screens.append(self.tmux("capture-pane", "-p"))
                               or re.search(pattern, screens[-1]))
        except TimeoutError:
            self.fail(f"{pattern} is not on this screen:\n{screens[-1]}")
        return screens[-1]

    def assertTerminalIsAsBefore(self):
        self.see(r"ready\$\s*$")
        modes = self.tmux("display", "-p", "#{scroll_region_upper} #{scroll_region_lower} #{wrap_flag}")
        self.assertEqual(modes.split(), ["0", str(int(self.tmux("display", "-p", "#{pane_height}")) - 1), "1"])
        self.type("echo modes $(stty -a | grep -oE -- '-?(icanon|echo) ')")
        self.see("modes icanon echo")

    def test_it_follows_the_phases_of_a_job_whose_output_stays_visible(self):
        self.type(f"{PERFLOOM} top -d 0.2 -- {WAITS} compute 1 input 0 endless_loop 0")
        screen = self.see(r"Waits most: +in_input, in read")
        self.assertRegex(screen, r"(?s)compute \d+ \d+\n.*The last ")
        self.assertEqual(screen.count("The last "), 1)
        self.type("")
        self.see(r"Runs most: +(count|in_endless_loop)")
        self.see(r"(?s)^(?!.*in_input).*The last 5")
        self.tmux("send-keys", "C-c")
        self.assertTerminalIsAsBefore()

    def test_attached_it_takes_a_new_size_and_ends_at_q(self):
        job = self.start(WAITS, "input", 0)
        self.type(f"{PERFLOOM} top -d 0.2 -p {job.pid}")
        self.see("in_input")
        self.tmux("resize-window", "-x", 60, "-y", 18)
        self.see(r"^.*\nThe last .*\n(.*\n)*.*io +read")
        self.tmux("resize-window", "-x", 24, "-y", 18)
        self.see(r"\nWaits most:   in_input,\n")
        self.tmux("resize-window", "-x", 60, "-y", 18)
        self.tmux("send-keys", "q")
        self.assertTerminalIsAsBefore()
        self.finish(job)

    def test_it_stops_and_goes_on_with_its_job(self):
        self.type(f"{PERFLOOM} top -d 0.2 -- {WAITS} input 0")
        self.see("in_input")
        self.tmux("send-keys", "C-z")
        self.assertTerminalIsAsBefore()
        self.type("clear; fg; echo status $?")
        self.see(r"(?s)^(?!.*modes).*The last ")
        self.type("")
        self.see("status 0")
