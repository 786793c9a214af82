"""`stat -p`."""
import os
import signal
from pathlib import Path

import support
from support import MS, PERFLOOM, program


class AnyMethod:
    def start_server(self):
        server = self.start(program("oddities"), "serve")
        server.stdout.readline()
        return server

    def attach(self, server):
        """The command that sets the duration starts once perfloom has attached."""
        watcher = self.start(PERFLOOM, "stat", "-o", "perfloom.db", "-p", f" {server.pid},", "--",
                             "sh", "-c", "echo; read line")
        watcher.stdout.readline()
        return watcher

    def test_only_the_work_while_attached_counts(self):
        server = self.start_server()
        before = support.stolen_ns()
        watcher = self.attach(server)
        server.stdin.write(b"\n")
        server.stdin.flush()
        server.stdout.readline()
        self.finish(watcher, input=b"\n")
        slack = support.stolen_ns() - before + 20 * MS
        self.assertIsNone(server.poll())
        (process,) = self.rows("process")
        self.assertBetween(process["task-clock"], 180 * MS, 200 * MS + slack)
        (first,) = [row for row in self.rows("thread") if row["tid"] == server.pid]
        self.assertBetween(first["task-clock"], 90 * MS, 100 * MS + slack)

    def test_children_that_exist_already_count_once(self):
        parent = self.start("sh", "-c", f"sh -c '{program('oddities')} serve; true'; true")
        parent.stdout.readline()
        middle = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().strip()
        before = support.stolen_ns()
        watcher = self.start(PERFLOOM, "stat", "-o", "perfloom.db", "-p", f"{middle},{parent.pid}", "--",
                             "sh", "-c", "echo; read line")
        watcher.stdout.readline()
        parent.stdin.write(b"\n")
        parent.stdin.flush()
        parent.stdout.readline()
        self.finish(watcher, input=b"\n")
        self.assertEqual(sorted(row["command"] for row in self.rows("process")), ["oddities", "sh", "sh"])
        self.assertBetween(self.totals()["task-clock"], 180 * MS, 220 * MS + support.stolen_ns() - before)

    def test_regions_count_from_the_attach_on(self):
        parent = self.start("sh", "-c", f"{program('marks')} serve; true")
        parent.stdout.readline()
        watcher = self.attach(parent)
        for _ in range(2):
            parent.stdin.write(b"\n")
            parent.stdin.flush()
            parent.stdout.readline()
        self.finish(watcher, input=b"\n")
        rows = {row["path"]: row for row in self.rows("region", "--per", "process")}
        self.assertEqual({path: (row["calls"], row["open"]) for path, row in rows.items()},
                         {"serve": (0, 1), "serve/request": (2, 0)})
        self.assertBetween(rows["serve/request"]["task-clock"], 39 * MS, 59 * MS)
        self.assertLessEqual(rows["serve"]["wall_ns"], self.report("event")["run"]["wall_ns"])

    def start_watching(self, server):
        watcher = self.start(PERFLOOM, "stat", "-p", server.pid)
        support.wait_until(lambda: "poll" in Path(f"/proc/{watcher.pid}/wchan").read_text())
        return watcher

    def test_ctrl_c_ends_it_and_leaves_the_process_running(self):
        server = self.start_server()
        watcher = self.start_watching(server)
        watcher.send_signal(signal.SIGINT)
        self.assertIn("3 threads", self.finish(watcher).stderr)
        self.assertIsNone(server.poll())

    def test_the_end_of_the_process_ends_it(self):
        server = self.start_server()
        watcher = self.start_watching(server)
        self.finish(server)
        self.assertIn("3 threads", self.finish(watcher).stderr)

    def test_a_wrong_pid_is_named(self):
        server = self.start_server()
        thread = max(set(map(int, os.listdir(f"/proc/{server.pid}/task"))) - {server.pid})
        self.assertRefused(["stat", "-p", thread], 125, f"its process is {server.pid}")
        self.assertRefused(["stat", "-p", "12x"], 125, "'12x'")
        self.finish(server)
        self.assertRefused(["stat", "-p", server.pid], 125, f"no process {server.pid}")


class Unprivileged(AnyMethod, support.WithPerf):
    pass


class Traced(AnyMethod, support.Traced):
    pass


class Denied(AnyMethod, support.WithoutPerf):
    pass
