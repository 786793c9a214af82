"""libpapi beside conda-forge's PAPI 7.2, which knows more CPUs than Debian's."""
import statistics
import subprocess
import tempfile

from harness import BUILD, PEERS, figures, figures_in_guest, medians, show

PROGRAM = BUILD / "bench" / "papi"
TARGETS = {"read": ("PAPI_read of task-clock", 30), "start+stop": ("PAPI_start and PAPI_stop", 30),
           "hl": ("a PAPI_hl pair", 20), "read-four": ("PAPI_read of four software events", 2),
           "init": ("PAPI_library_init", 5), "unknown": ("Refusing an unknown name", 1)}


def measure(library_path: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        env = {"LD_LIBRARY_PATH": library_path, "PAPI_EVENTS": "perf::TASK-CLOCK", "PAPI_OUTPUT_DIRECTORY": folder}
        ns = figures([PROGRAM], env)
        ns["init"] = statistics.median(figures([PROGRAM, "init"], env)["init"] for _ in range(9))
    return ns


def papi() -> None:
    peers_library = PEERS / "papi" / "lib"
    if not (peers_library / "libpapi.so.7.2").exists():
        print("skipped: conda-forge's PAPI is not here")
        return
    try:
        peer = measure(str(peers_library))
    except subprocess.CalledProcessError:
        print("skipped: PAPI cannot count on this machine")
        return
    ours = measure("")
    for name, (what, target) in TARGETS.items():
        show(f"{what}: times faster", f"{ours[name]:.0f} ns, {peer[name]:.0f} ns", peer[name] / ours[name],
             at_least=target)


def papi_beside_the_time_counter() -> None:
    """CPU time cannot be had for less than one read of the CPU's time counter: rdtsc, on x86-64."""
    runs = [measure("") for _ in range(9)]
    for name, reads, target in (("read", 1, 1.2), ("start+stop", 2, 1.5)):
        ours, counter = medians([(ns[name], reads * ns["counter"]) for ns in runs])
        show(f"{TARGETS[name][0]}: over {reads} rdtsc", f"{ours:.1f} ns, {counter:.1f} ns", ours / counter,
             at_most=target)


def papi_hardware_read() -> None:
    show("hardware PAPI_read in the guest: instructions", "", figures_in_guest(["bench/papi", "hardware"])["read"],
         at_most=100)


BENCHMARKS = [papi, papi_beside_the_time_counter, papi_hardware_read]
