"""The Python package: regions and counters on each version, its one library, and installing it."""
import re
import shutil
import signal
import unittest

import support
from python_support import PythonCase, package_for
from support import MS, PERFLOOM, SOURCE, STAGE

LIB = STAGE / support.LIBDIR


class AnyVersion:
    def test_blocks_decorators_and_exceptions(self):
        self.profile("""
            import enum, inspect, pickle

            class Model:
                @region
                def step(self, size: int = 1):
                    "Its text."
                    with region("inner 世"):
                        burn(10, "inner")
                    return size

                @region("made")
                @classmethod
                def make(cls):
                    return cls()

            @region("down")
            def descend(depth):
                if not depth:
                    raise KeyboardInterrupt
                descend(depth - 1)

            model = Model.make()
            assert [model.step(size=n) for n in range(3)] == [0, 1, 2]
            assert (Model.step.__doc__, str(inspect.signature(model.step))) == ("Its text.", "(size: int = 1)")
            burn(60)
            with raises(KeyboardInterrupt):
                descend(2)
            with region(enum.Enum("Phase", {"LOAD": "load"}, type=str).LOAD), pickle.loads(pickle.dumps(region("x"))):
                pass
            for name, kind, text in (("", ValueError, "empty"), ("a\\0b", ValueError, "null character"),
                                     ("\\ud800", UnicodeError, "surrogates"), (b"x", TypeError, "not bytes"),
                                     (None, TypeError, "a str or a function"), (Model, TypeError, "its methods")):
                with raises(kind, text):
                    region(name)
            assert not {"torch", "asyncio"} & set(sys.modules)
        """)
        self.assertEqual(self.calls(), {"made": 1, "Model.step": 3, "Model.step/inner 世": 3, "down": 1,
                                        "down/down": 1, "down/down/down": 1, "load": 1, "load/x": 1})
        self.assertBurnt("Model.step/inner 世", "inner")

    def test_decorated_generators_and_coroutines_time_their_bodies(self):
        self.profile("""
            import asyncio, inspect

            @region
            def numbers():
                with region("held"):
                    try:
                        assert (yield 1) == "sent"
                        burn(15, "numbers")
                        yield 2
                    except KeyError:
                        burn(15, "numbers")
                        yield 3
                return 4

            @region
            async def fetch():
                await asyncio.sleep(0)
                burn(20, "fetch")
                return 5

            @region
            async def stream(closed):
                try:
                    assert (yield 1) == "sent"
                    burn(20, "stream")
                    yield 2
                except KeyError:
                    yield 3
                finally:
                    await asyncio.sleep(0.001)
                    closed.append(True)

            async def main(closed):
                pending = fetch()
                burn(60)
                assert await pending == 5
                items = stream(closed)
                assert (await items.asend(None), await items.asend("sent")) == (1, 2)
                burn(60)
                assert (await items.athrow(KeyError()), [item async for item in items]) == (3, [])
                global left_to_the_loop
                left_to_the_loop = stream(closed)
                await left_to_the_loop.asend(None)

            assert inspect.isgeneratorfunction(numbers) and inspect.iscoroutinefunction(fetch)
            assert inspect.isasyncgenfunction(stream)
            items = numbers()
            assert (next(items), items.send("sent")) == (1, 2)
            with region("consumer"):
                burn(60)
            assert items.throw(KeyError()) == 3
            with raises(StopIteration, "4"):
                next(items)
            next(numbers())
            closed = []
            asyncio.run(main(closed))
            assert closed == [True, True]
        """)
        self.assertEqual(self.calls(), {"numbers": 2, "numbers/held": 2, "consumer": 1, "fetch": 1, "stream": 2})
        for name in ("numbers", "fetch", "stream"):
            self.assertBurnt(name, name)

    def test_interleaved_tasks_keep_their_own_regions_and_time(self):
        self.profile("""
            import asyncio
            shared = region("request")

            async def serve(kind):
                with shared, region(kind):
                    for _ in range(3):
                        burn(0.5, kind)
                        await asyncio.sleep(0.001)
                    burn(0.5, kind)

            async def unmarked():
                for _ in range(10):
                    burn(10)
                    await asyncio.sleep(0)

            async def stuck():
                with region("cancelled"):
                    await asyncio.Future()

            async def main():
                with region("first"):
                    await asyncio.sleep(0.5)
                victim = asyncio.ensure_future(stuck())
                with region("gather"):
                    await asyncio.gather(unmarked(), *(serve(kind) for kind in ["get", "put"] * 20))
                victim.cancel()
                with raises(asyncio.CancelledError):
                    await victim

            with region("loop"):
                asyncio.run(main())
        """)
        self.assertEqual(self.calls(), {"loop": 1, "loop/first": 1, "loop/gather": 1, "loop/cancelled": 1,
                                        "loop/request": 40, "loop/request/get": 20, "loop/request/put": 20})
        self.assertBurnt("loop/request/get", "get")
        self.assertBurnt("loop/request/put", "put")
        self.assertLess(self.regions["loop/gather"]["task-clock"], 50 * MS)
        self.assertLess(self.regions["loop/first"]["wall_ns"], self.regions["loop"]["self_wall_ns"])
        self.assertGreater(self.regions["loop/request/get"]["min_wall_ns"], 1.9 * MS)

    def test_exits_out_of_order_and_from_other_threads(self):
        self.profile("""
            def steps(name, count):
                for _ in range(count):
                    with region(name):
                        yield

            for _ in zip(steps("left", 10000), steps("right", 10000)):
                pass
            early = steps("early", 1)
            with region("outer"):
                next(early)
            thread = threading.Thread(target=early.close)
            thread.start()
            thread.join()
            with region("after"):
                pass
        """)
        self.assertEqual({path: calls for path, calls in self.calls().items() if calls},
                         {"left": 1, "left/right": 10000, "right/left": 9999, "outer": 1, "outer/early": 1, "after": 1})

    def test_threads_and_processes(self):
        self.profile("""
            import multiprocessing, sysconfig

            @region
            def work():
                for _ in range(2000):
                    with region("item"):
                        pass

            if __name__ == "__main__":
                with region("parent"):
                    for start in ("fork", "spawn"):
                        process = multiprocessing.get_context(start).Process(target=work)
                        process.start()
                        process.join()
                threads = [threading.Thread(target=work) for _ in range(8)]
                for action in (threading.Thread.start, threading.Thread.join):
                    list(map(action, threads))
                assert not (sysconfig.get_config_var("Py_GIL_DISABLED") and sys._is_gil_enabled())
        """, may_stay_open=["parent"])
        self.assertEqual(self.calls(), {"parent": 1, "parent/work": 1, "parent/work/item": 2000,
                                        "work": 9, "work/item": 18000})

    def test_counters(self):
        self.profile("""
            import errno, mmap
            from concurrent.futures import ThreadPoolExecutor

            memory = mmap.mmap(-1, 1000 * mmap.PAGESIZE)
            with perfloom.Counters("Task-Clock", "faults, cs") as counters:
                burn(30, "counted")
                for page in range(1000):
                    memory[page * mmap.PAGESIZE] = 1
                with raises(perfloom.Error, f"[Errno {errno.EALREADY}]"):
                    counters.start()
                with raises(perfloom.Error, f"[Errno {errno.EPERM}]"):
                    ThreadPoolExecutor().submit(counters.read).result()
            counted = burnt["counted"]
            figures = counters.read()
            burn(5)
            assert counters.read() == figures and list(figures) == ["Task-Clock", "faults", "cs"]
            assert figures["Task-Clock"].value >= counted - 2e6 and 1000 <= figures["faults"].value < 3000, figures
            assert figures["Task-Clock"][1:3] == ("ns", perfloom.Quality.MEASURED), figures
            counters.reset()
            assert counters.read()["faults"].value == 0
            counters.close()
            with raises(ValueError, "closed"):
                counters.read()

            with perfloom.Counters("task-clock", pid=os.getpid()) as process:
                ThreadPoolExecutor().submit(burn, 60).result()
            assert process.read()["task-clock"].value > 40e6
            with raises(OSError, "did you mean 'task-clock'?"):
                perfloom.Counters("task-clok")
            with raises(perfloom.Error, "empty"):
                perfloom.Counters()
            with raises(ValueError, "one target"):
                perfloom.Counters("task-clock", pid=1, cpu=0)
        """)


for _version in ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"):
    _name = "Python" + _version.replace(".", "_")
    globals()[_name] = type(_name, (AnyVersion, PythonCase), {"peer": f"python{_version}"})


class OtherTasks(PythonCase):
    def test_an_eager_task_hands_back_to_its_creator(self):
        self.profile("""
            import asyncio

            async def child():
                with region("child"):
                    await asyncio.sleep(0)
                    burn(10, "child")

            async def main():
                asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
                with region("creator"):
                    task = asyncio.create_task(child())
                    burn(60, "creator")
                    await task

            asyncio.run(main())
        """)
        self.assertEqual(self.calls(), {"creator": 1, "child": 1})
        self.assertBurnt("creator", "creator")
        self.assertBurnt("child", "child")

    def test_a_loop_with_handles_of_its_own_keeps_the_stack_right(self):
        self.profile("""
            import asyncio

            class OwnHandle(asyncio.Handle):
                _run = asyncio.Handle._run

            async def serve(kind):
                with region(kind):
                    await asyncio.sleep(0)
                    with region("reply"):
                        await asyncio.sleep(0)

            async def main():
                await asyncio.gather(*map(serve, ["get", "put"] * 10))

            asyncio.events.Handle = OwnHandle
            asyncio.run(main())
            with region("after"):
                pass
        """)
        self.assertEqual(self.calls(), {"get": 10, "get/reply": 10, "put": 10, "put/reply": 10, "after": 1})

    def test_abandoned_tasks_and_generators_leave_nothing_behind(self):
        self.profile("""
            import asyncio, gc
            shared = region("shared")

            async def items():
                with region("items"):
                    yield

            async def forever():
                with shared:
                    await asyncio.Future()

            async def main():
                asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
                async for _ in items():
                    break
                asyncio.ensure_future(forever())
                await asyncio.sleep(0.01)
                gc.collect()
                with shared, region("last"):
                    await asyncio.sleep(0)

            asyncio.run(main())
            assert not perfloom._tasks._flows
        """)
        self.assertEqual(self.calls(), {"items": 1, "shared": 2, "shared/last": 1})


class WithoutTheCommand(PythonCase):
    def test_the_report_at_exit(self):
        done = self.execute(self.python, "-", input=(SOURCE / "examples" / "regions.py").read_bytes(),
                            env={"PERFLOOM_REPORT": "1"})
        for name in ("batch", "  parse", "  wait for data"):
            self.assertRegex(done.stderr, rf"\n +5 .*s  {name}\n")

    def test_stacks_and_a_crash_show_the_open_regions(self):
        process = self.start(*self.command("""
            perfloom.dump_on_crash()
            with region("epoch"), region("load"):
                print(flush=True)
                sys.stdin.read()
                os.abort()
        """))
        process.stdout.readline()
        for text in (self.perfloom("stacks", process.pid).stdout, self.finish(process, -signal.SIGABRT).stderr):
            self.assertRegex(text, r"#0 load, open for .*\n +#1 epoch, open for")


EXTENSION = """
#include <perfloom.h>
void begin(void) { perfloom_region_begin("c"); }
int end(void) { return perfloom_region_end("c"); }
"""
NVTX = """
#include <nvtx3/nvToolsExt.h>
void begin(void) { nvtxRangePushA("c"); }
int end(void) { return nvtxRangePop(); }
"""
# The first argument says whether the C code is loaded before the package.
MIXED = """
import asyncio, ctypes, sys
if sys.argv[1] == "first":
    ctypes.CDLL("./libmarks.so")
from perfloom import region
marks = ctypes.CDLL("./libmarks.so")

async def serve():
    with region("outer"):
        marks.begin()
        await asyncio.sleep(0)
        with region("inner"):
            await asyncio.sleep(0)
        assert marks.end() >= 0

async def main():
    await asyncio.gather(serve(), serve(), serve())

asyncio.run(main())
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libperfloom.so" in line})
"""


class MixesWithC:
    def build_marks(self, source, *flags):
        (self.dir / "marks.c").write_text(source)
        (self.dir / "mixed.py").write_text(MIXED)
        shutil.copy(SOURCE / "include" / "perfloom.h", self.dir)
        self.execute("cc", "-shared", "-fPIC", "-I.", "-o", "libmarks.so", "marks.c", *flags)

    def build_nvtx_marks(self):
        self.build_marks(NVTX, "-I", next(support.peer("cuda-nvtx-dev").glob("targets/*/include")))

    def assertOneTree(self, python, *verb, order="last", library=LIB, **options):
        done = self.perfloom(*verb, "-o", "perfloom.db", "--", *python, "mixed.py", order, **options)
        self.assertEqual(done.stdout.split(), [str((library / "libperfloom.so.0").resolve())])
        self.assertEqual({row["path"]: (row["calls"], row["open"]) for row in self.rows("region")},
                         {"outer": (3, 0), "outer/c": (3, 0), "outer/c/inner": (3, 0)})


class OneLibrary(MixesWithC, PythonCase):
    def test_with_an_agent_that_comes_before_or_after(self):
        self.build_nvtx_marks()
        self.assertOneTree([self.python], "stat")
        self.assertOneTree([self.python], "record", "--sampler", "signal")

    def test_with_c_code_that_links_it(self):
        self.build_marks(EXTENSION, LIB / "libperfloom.so.0", f"-Wl,-rpath,{LIB}")
        for order, library in (("first", LIB), ("last", package_for(self.peer) / "perfloom")):
            self.assertOneTree([self.python], "stat", order=order)
            done = self.execute(self.python, "mixed.py", order, env={"PERFLOOM_REPORT": "1"})
            self.assertEqual(done.stdout.split(), [str((library / "libperfloom.so.0").resolve())])
            self.assertEqual(re.findall(r"^ +3 .*s  ( *\w+)$", done.stderr, re.M), ["outer", "  c", "    inner"])

    def test_its_own_copy_serves_where_the_commands_is_out_of_reach(self):
        self.build_marks(EXTENSION, LIB / "libperfloom.so.0")
        self.assertOneTree(["env", "-u", "LD_PRELOAD", "PERFLOOM_LIBRARY=/nonexistent/libperfloom.so.0", self.python],
                           "stat", library=package_for(self.peer) / "perfloom")

    def test_c_code_that_outlasts_a_block_or_clears_the_stack(self):
        self.profile("""
            with region("outer"):
                with region("starts"):
                    core.perfloom_region_begin(b"c")
                assert core.perfloom_region_end(b"c") == 0
                with region("cleared"):
                    core.perfloom_region_clear()
                with region("after"):
                    pass
        """)
        self.assertEqual(self.calls(), {"outer": 1, "outer/starts": 1, "outer/starts/c": 1, "outer/c": 0,
                                        "outer/cleared": 1, "after": 1})

    def test_samples_have_their_region(self):
        self.profile("""
            with region("busy"):
                burn(200, "busy")
            burn(400)
        """, "--sampler", "signal", verb="record")
        inside = sum(row["self_task-clock"] or 0 for row in self.rows("function", "--region", "busy"))
        self.assertBetween(inside, 0.6 * self.burnt["busy"], 1.5 * self.burnt["busy"])


class Installing(MixesWithC, support.Case):
    """The checkout belongs to another user than the one who builds, if the tests run as root."""

    settings = {"CFLAGS": "-O0 -g0", "PYTHONDONTWRITEBYTECODE": "1"}
    OFFLINE = ("--no-build-isolation", "--no-index")

    def setUp(self):
        super().setUp()
        self.checkout = self.dir / "check out"
        for folder in ("src", "include", "python"):
            shutil.copytree(SOURCE / folder, self.checkout / folder, symlinks=True)
        for name in ("LICENSE", ".gitignore"):
            shutil.copy(SOURCE / name, self.checkout)

    def edit(self, name, old, new):
        text = (self.checkout / name).read_text()
        self.assertIn(old, text)
        (self.checkout / name).write_text(text.replace(old, new))

    def git(self, *arguments):
        return self.execute("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments).stdout

    def make_repository(self):
        self.execute("cp", "-R", self.checkout, "repository")
        for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
            self.git("-C", "repository", *command)

    def assertWorks(self, python, **env):
        shutil.rmtree(self.checkout)
        done = self.execute(python, "-", input=(SOURCE / "examples" / "regions.py").read_bytes(),
                            env={"PERFLOOM_REPORT": "1", **env})
        self.assertRegex(done.stderr, r"\n +5 .*s  batch\n")

    def test_from_a_checkout_into_a_venv_of_debians_python_without_libpfm(self):
        if self.execute("python3", "-c", "import setuptools, pip, venv, wheel", status=None).returncode:
            raise unittest.SkipTest("needs python3-pip, python3-setuptools, python3-wheel and python3-venv")
        (self.dir / "perfmon").mkdir()
        (self.dir / "perfmon" / "pfmlib_perf_event.h").write_text("#error It is missing.\n")
        before = set(self.checkout.rglob("*"))
        self.execute("python3", "-m", "venv", "--system-site-packages", "--without-pip", "venv")
        self.execute("venv/bin/python", "-m", "pip", "install", *self.OFFLINE, self.checkout / "python",
                     env={"CFLAGS": f"-O0 -g0 -I{self.dir}"})
        self.assertEqual(set(self.checkout.rglob("*")), before)
        self.assertWorks("venv/bin/python")
        done = self.execute("venv/bin/python", "-c", "import perfloom; perfloom.Counters('RETIRED_UOPS')", status=1)
        self.assertIn("built without its headers", done.stderr)

    def test_from_a_git_url(self):
        python = support.peer("python3.9") / "bin" / "python3"
        self.make_repository()
        self.execute(python, "-m", "pip", "install", *self.OFFLINE, "--target", "site",
                     f"git+file://{self.dir}/repository#subdirectory=python")
        self.assertWorks(python, PYTHONPATH="site")
        self.assertLessEqual({"py.typed", "_native.pyi"}, {path.name for path in self.dir.glob("site/perfloom/*")})
        version = self.execute(python, "-c", "import importlib.metadata as m, perfloom\n"
                               "print(m.version('perfloom'), perfloom.__version__)", env={"PYTHONPATH": "site"})
        self.assertEqual(version.stdout.split(), 2 * self.execute(PERFLOOM, "--version").stdout.split()[1:2])

    def test_a_wheel_from_the_sdist_of_another_release_yields_to_the_commands_library(self):
        python = support.peer("python3.14") / "bin" / "python3"
        self.edit("include/perfloom.h", "VERSION_PATCH ", "VERSION_PATCH 9")
        self.edit("src/libperfloom.map", "pl_range_start;", "")
        self.edit("src/channel/layout.h", "PL_CHANNEL_MAGIC 0x7", "PL_CHANNEL_MAGIC 0x6")
        self.make_repository()
        self.execute("env", "-C", "repository/python", python, "-c",
                     "from setuptools import build_meta; build_meta.build_sdist('../..')")
        self.assertEqual(self.git("-C", "repository", "status", "--porcelain"), "")
        shutil.rmtree(self.dir / "repository")
        self.execute(python, "-m", "pip", "wheel", *self.OFFLINE, *self.dir.glob("perfloom-*.tar.gz"))
        self.execute(python, "-m", "pip", "install", "--no-index", "--target", "site", *self.dir.glob("*.whl"))
        self.assertWorks(python, PYTHONPATH="site")
        self.build_nvtx_marks()
        self.assertOneTree([python], "stat", env={"PYTHONPATH": "site"})
