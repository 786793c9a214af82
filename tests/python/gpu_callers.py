"""As tests/programs/gpu_callers.c: prints the GPU time that each caller has launched through a library."""
import ctypes
import sys
import threading

library = ctypes.CDLL(sys.argv[1])
library.run_kernel.restype = ctypes.c_uint64


def through(depth, steps):
    return through(depth - 1, steps) if depth else library.run_kernel(b"usual", steps)


def tell(caller, ns):
    sys.stdout.write(f"{caller} {ns}\n")


def light():
    tell("light", through(60, 10))


def heavy():
    tell("heavy", through(60, 100000))


def two_lines():
    first = through(0, 1000)
    second = through(0, 30000)
    tell("two_lines", first + second)
    print(first, second, file=sys.stderr)


def alternate():
    for i in range(100):
        (light, heavy)[i % 2]()


alternate()
thread = threading.Thread(target=alternate)
thread.start()
thread.join()
two_lines()

# Each function is freed before the next is made, and so tends to get the same addresses.
for number in range(10):
    names = {"through": through}
    exec(f"def cell_{number}(): return through(0, {1000 + number})", names)
    tell(f"cell_{number}", names[f"cell_{number}"]())
    names.clear()
