"""The program behaves under `stat` as it would alone."""
import os
import pty
import signal
from pathlib import Path

import support
from support import PERFLOOM

COUNTER = """import os, signal, sys
wanted = [int(sys.argv[1])]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
for sender in sys.argv[2:]:
    if sender == "the program":
        os.killpg(0, *wanted)
    elif os.fork() == 0:
        os.killpg(0, *wanted)
        os._exit(0)
    else:
        os.wait()
    signal.sigwait(wanted)
print(flush=True)
count = int(bool(signal.sigwait(wanted)))
while signal.sigtimedwait(wanted, 0.3):
    count += 1
print(count)
"""


class AnyMethod:
    def test_streams_and_status_pass_through(self):
        done = self.stat("sh", "-c", "cat; echo oops >&2; exit 7", flags=["-q"], input=b"a\0b\r\n", status=7)
        self.assertEqual((done.stdout, done.stderr), ("a\0b\r\n", "oops\n"))
        self.assertEqual(self.report("process")["run"]["exit_code"], 7)

    def test_descriptors_limits_and_signal_state_are_untouched(self):
        def unusual():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            os.close(0)

        for probe in (["ls", "/proc/self/fd"], ["cat", "/proc/self/limits"],
                      ["grep", "-E", "^(Sig(Blk|Ign)|Umask)", "/proc/self/status"]):
            self.assertEqual(self.stat(*probe, preexec_fn=unusual).stdout,
                             self.execute(*probe, preexec_fn=unusual).stdout)

    def test_a_command_that_cannot_run_gives_the_shells_status(self):
        (self.dir / "data").write_text("")
        self.assertRefused(["stat", "no-such-program"], 127, "no-such-program", "not found")
        self.assertRefused(["stat", "./data"], 126, "./data", "Permission denied")

    def test_a_signal_to_perfloom_reaches_the_program(self):
        process = self.start(PERFLOOM, "stat", "-o", "perfloom.db", "sh", "-c", "echo up; exec sleep 1000")
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        self.finish(process, 128 + signal.SIGTERM)
        self.assertEqual(self.report("process")["run"]["signal"], signal.SIGTERM)

    def test_ctrl_c_arrives_once_and_gives_a_result_in_colour(self):
        script = ("import signal as s\ns.pthread_sigmask(s.SIG_BLOCK, [s.SIGINT])\nprint(flush=True)\n"
                  "s.sigwait([s.SIGINT])\nraise SystemExit(4 if s.sigtimedwait([s.SIGINT], 0.3) else 3)")
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        process = self.start("setsid", "-c", PERFLOOM, "stat", "python3", "-c", script, stdin=theirs,
                             stderr=theirs, env={"TERM": "xterm", "NO_COLOR": ""})
        process.stdout.readline()
        os.write(ours, b"\x03")
        self.finish(process, 3)
        shown = b""
        while b"page-faults" not in shown:
            shown += os.read(ours, 4096)
        self.assertIn(b"\x1b[1m", shown)

    def test_a_daemon_does_not_hold_us_up(self):
        daemon = int(self.stat("sh", "-c", "sleep 1000 >&- 2>&- & sleep 0.3; echo $!").stdout)
        self.addCleanup(os.kill, daemon, signal.SIGKILL)
        report = self.report("process")
        (row,) = [row for row in report["rows"] if row["pid"] == daemon]
        self.assertEqual((row["end_ns"], row["quality"]), (None, "partial"))
        self.assertEqual({row["quality"] for row in self.rows("event")}, {"partial"})
        self.assertIn("still-running", [note["topic"] for note in report["notes"]])

    def test_a_helper_that_ends_with_the_program_is_no_daemon(self):
        self.stat("sh", "-c", "mkfifo pipe; cat pipe & exec 3> pipe", flags=["-e", "task-clock"])
        self.assertEqual([row["quality"] for row in self.rows("event")], ["measured"])

    def test_the_reader_of_a_pipe_sees_the_program_close_it(self):
        process = self.start(PERFLOOM, "stat", "sh", "-c", "exec >&-; read line")
        self.assertEqual(process.stdout.read(), b"")
        self.finish(process, input=b"\n")


class Unprivileged(AnyMethod, support.WithPerf):
    def test_the_environment_gains_only_our_own_variables(self):
        added = set(self.stat("env").stdout.splitlines()) ^ set(self.execute("env").stdout.splitlines())
        preloads = any(line.startswith("LD_PRELOAD=") for line in added)  # as where ROCm is installed
        self.assertEqual([line for line in added if "perfloom" not in line.lower()],
                         ["ASAN_OPTIONS=verify_asan_link_order=0"] * preloads)


class Denied(AnyMethod, support.WithoutPerf):
    pass


class Signals(support.Case):
    def count_deliveries(self, number, send, prefix=(), first_from=()):
        process = self.start(PERFLOOM, "stat", "-q", *prefix, "python3", "-c", COUNTER, number, *first_from,
                             start_new_session=True)
        process.stdout.readline()
        send(process.pid)
        return int(self.finish(process).stdout)

    def test_a_signal_arrives_once_whoever_it_is_sent_to(self):
        for number in (signal.SIGTERM, signal.SIGRTMIN):
            for send in (os.killpg, os.kill):
                self.assertEqual(self.count_deliveries(int(number), lambda pid: send(pid, number)), 1, (number, send))

    def test_a_signal_that_the_program_has_sent_its_group_does_not_double_the_next(self):
        def send_when_taken(send, pid):
            """The kernel would merge the two signals while the first is pending. 10 ms later it is dealt with."""
            support.wait_until(lambda: f"ShdPnd:\t{0:016x}" in Path(f"/proc/{pid}/status").read_text(), pause=0)
            send(pid, signal.SIGUSR1)

        for sender in ("the program", "its child"):
            for send in (os.killpg, os.kill):
                with self.subTest(sender=sender, send=send.__name__):
                    self.assertEqual(self.count_deliveries(int(signal.SIGUSR1), lambda pid: send_when_taken(send, pid),
                                                           first_from=[sender]), 1)

    def test_real_time_signals_keep_their_number(self):
        def send(pid):
            for sender in (os.killpg, os.kill, os.kill, os.killpg, os.killpg):
                sender(pid, signal.SIGRTMIN)

        self.assertEqual(self.count_deliveries(int(signal.SIGRTMIN), send), 5)

    def test_a_program_that_makes_a_group_of_its_own_still_gets_the_jobs_signals(self):
        self.assertEqual(self.count_deliveries(int(signal.SIGUSR1), lambda pid: os.killpg(pid, signal.SIGUSR1),
                                               ["setsid"]), 1)

    def test_ctrl_c_ends_a_shells_loop(self):
        process = self.start("bash", "-c", f"for i in 1 2; do {PERFLOOM} stat -o perfloom.db sh -c "
                             "'echo; exec sleep 5'; echo on; done", start_new_session=True)
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(self.finish(process, -signal.SIGINT).stdout, "")
        self.assertEqual(self.report("event")["run"]["signal"], signal.SIGINT)

    def test_the_job_stops_and_goes_on_with_the_program(self):
        for name, whom in (("TSTP", "group"), ("STOP", "perfloom"), ("STOP", "program")):
            process = self.start(PERFLOOM, "stat", "sh", "-c", f"echo $$; kill -{name} $$; echo on", process_group=0)
            pids = {"program": int(process.stdout.readline()), "perfloom": process.pid, "group": -process.pid}
            self.assertEqual(os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]), signal.Signals[f"SIG{name}"])
            os.kill(pids[whom], signal.SIGCONT)
            self.assertEqual(self.finish(process).stdout, "on\n")

    def test_a_program_that_handles_ctrl_z_keeps_the_job_running(self):
        self.assertEqual(self.count_deliveries(int(signal.SIGTSTP), lambda pid: os.killpg(pid, signal.SIGTSTP)), 1)
