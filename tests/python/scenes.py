"""scenes.py SCENE [ARGUMENT]: programs whose time goes to known Python functions."""
import asyncio
import ctypes
import hashlib
import json
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import zlib

NOISE = random.Random(1).randbytes(1 << 16)


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def rounds(seconds):
    """Goes on for that much CPU time, or with "wait" until the input ends."""
    if sys.argv[2:] == ["wait"]:
        waiter = threading.Thread(target=sys.stdin.read)
        waiter.start()
        print("ready", flush=True)
        while waiter.is_alive():
            yield
        return
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield


class Model:
    def one(self, unit):
        burn(unit)

    @staticmethod
    def two(unit):
        burn(2 * unit)


def make_four():
    def four(unit):
        burn(4 * unit)
    return four


def split():
    """Prints what each function has used. The length of the rounds varies, or they might follow the tick."""
    used, draw = {}, random.Random(2)
    for _ in rounds(2):
        unit = draw.uniform(0.02, 0.04)
        for function in Model().one, Model.two, make_four():
            start = time.thread_time()
            function(unit)
            used[function.__qualname__] = used.get(function.__qualname__, 0) + time.thread_time() - start
    print(json.dumps(used))


def long_calls(draw):
    os.urandom(draw.randrange(300_000, 1_000_000))


def short_calls(draw):
    for _ in range(draw.randrange(500, 1500)):
        os.stat("/")


def system_calls():
    """Prints what each function has used, which is mostly time in the kernel."""
    used, draw = {}, random.Random(3)
    for _ in rounds(6):
        for function in long_calls, short_calls:
            start = time.thread_time()
            function(draw)
            used[function.__name__] = used.get(function.__name__, 0) + time.thread_time() - start
    print(json.dumps(used))


def packs(size):
    zlib.compress(NOISE[:size])


def hashes(size):
    hashlib.pbkdf2_hmac("sha256", b"a", b"b", size // 16)


def alternate(size=1 << 16):
    for _ in rounds(1):
        packs(size)
        hashes(size)


def alternate_fast():
    alternate(256)


def draws(device):
    os.pread(device, 100_000, 0)


def clears(device, buffer):
    os.readv(device, [buffer])


def alternate_in_kernel():
    noise, zeros = (os.open(f"/dev/{name}", os.O_RDONLY) for name in ("urandom", "zero"))
    buffer = bytearray(4 << 20)
    for _ in rounds(0.5):
        draws(noise)
        clears(zeros, buffer)


def compares(a, b):
    burn(0.01)
    return 0


def sorts():
    """Python calls libc, which calls Python."""
    numbers = (ctypes.c_int * 16)()
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compares)
    ctypes.CDLL(None).qsort(numbers, 16, 4, callback)


def inner_generator():
    for _ in range(10):
        yield burn(0.01)


def outer_generator():
    yield from inner_generator()


async def inner_task():
    for _ in range(10):
        burn(0.01)
        await asyncio.sleep(0)


async def outer_task():
    await inner_task()


def größe_関数_𠮷():
    burn(0.1)


def recurse(depth):
    return recurse(depth - 1) if depth else burn(0.1)


def shapes():
    sorts()
    list(outer_generator())
    asyncio.run(outer_task())
    größe_関数_𠮷()
    recurse(900)


def too_deep():
    sys.setrecursionlimit(10000)
    recurse(3000)


def reuse(seconds=(0.012,) * 80):
    """Each function is freed before the next, whose code and name then get the same memory. Its callee stays."""
    callees = {"burn": burn}
    exec("".join(f"def kept_{i}():\n burn({each})\n" for i, each in enumerate(seconds, 100)), callees)
    for i in range(100, 100 + len(seconds)):
        scope = {"callee": callees[f"kept_{i}"]}
        exec(compile("\n" * i + f"def made_{i}():\n callee()", f"file_{i}.py", "exec"), scope)
        scope[f"made_{i}"]()
        scope.clear()


def reuse_fast():
    """Most of the functions last about as long as a read from outside does."""
    reuse(((0.012,) + (0.00002,) * 50) * 60)


def counts_up():
    total = 0
    for i in range(250):
        total += i
    return total


def quick_returns():
    """Each call lasts a few microseconds, and spends nearly all of that in its loop."""
    for _ in rounds(0.5):
        for _ in range(1000):
            counts_up()
            for i in range(100):
                i += i


def naps():
    time.sleep(0.3)


def locks():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire(timeout=0.3)


def contends():
    burn(0.3)


def waits():
    naps()
    locks()
    threads = [threading.Thread(target=contends) for _ in range(2)]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            step(thread)


def forked():
    burn(0.2)
    time.sleep(0.2)


def spawned():
    burn(0.2)
    time.sleep(0.2)


def workers():
    for method, target in ("fork", forked), ("spawn", spawned):
        worker = multiprocessing.get_context(method).Process(target=target)
        worker.start()
        worker.join()


def spins():
    while True:
        pass


def churns():
    burn(1000)


def brief():
    burn(0.0005)


def brief_threads():
    for _ in range(1000):
        thread = threading.Thread(target=brief)
        thread.start()
        thread.join()


def hang(runs="spins"):
    threading.Thread(target=globals()[runs], daemon=True).start()
    print("ready", flush=True)
    sys.stdin.read()


def hang_and_churn():
    hang("churns")


def spoilt():
    burn(0.05)


def corrupt():
    """Points what a running function's code refers to at memory that is missing, or holds something else."""
    code = spoilt.__code__
    words = (ctypes.c_uint64 * 24).from_address(id(code))
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    targets = {id(code.co_filename), id(getattr(code, "co_qualname", code.co_name)), id(table)}
    for index in [index for index, word in enumerate(words) if word in targets]:
        kept = words[index]
        for words[index] in 4096, 1 << 62, id(NOISE) + 64:
            spoilt()
        words[index] = kept
    print("survived")


def faults():
    ctypes.string_at(0)


def crash():
    burn(0.05)
    faults()


def crash_after_reset():
    ctypes.CDLL(None).signal(signal.SIGSEGV, None)
    crash()


def fails_after_pool():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(burn, [0.05] * 4)
        time.sleep(0.3)
    sys.exit(1)


def crash_in_worker():
    worker = multiprocessing.get_context("fork").Process(target=crash)
    worker.start()
    worker.join()


def doomed():
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGKILL)).start()
    time.sleep(100)


def dispositions():
    libc = ctypes.CDLL(None)
    for number in signal.SIGSEGV, signal.SIGABRT:
        action = (ctypes.c_uint64 * 19)()
        libc.sigaction(number, None, action)
        print(signal.getsignal(number), action[0], libc.signal(number, None))


if __name__ == "__main__":
    globals()[sys.argv[1] if sys.argv[1:] and sys.argv[1] in globals() else "split"]()
