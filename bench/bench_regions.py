"""The cost of a region."""
import tempfile

from harness import BUILD, PERFLOOM, Command, figures, median_seconds, output, peak_megabytes, show


def best_of_three(prefix: Command) -> dict[str, float]:
    runs = [figures([*prefix, BUILD / "bench" / "regions"]) for _ in range(3)]
    return {name: min(run[name] for run in runs) for name in runs[0]}


def regions() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for verb, most in (("record", 1.6), ("stat", 1.25)):
            ns = best_of_three([PERFLOOM, verb, "-q", "-o", f"{folder}/p.db"])
            show(f"PERFLOOM_SCOPE under {verb}: cost over two rdtsc", f"{ns['scope']:.1f} ns, {ns['counter']:.1f} ns",
                 ns["scope"] / ns["counter"], at_most=most)
            ours, counter = ns["scope_around"], ns["counter_around"]
            show("  both around a microsecond of work", f"{ours:.1f} ns, {counter:.1f} ns", ours / counter,
                 at_most=most)
    show("a name of 16 bytes: cost over two rdtsc", f"{ns['name']:.1f} ns", ns["name"] / ns["counter"], at_most=2.5)
    show("  with 1,000 siblings, over that with one", f"{ns['siblings']:.1f} ns", ns["siblings"] / ns["name"],
         at_most=1.25)
    show("a scope beside 64 threads, over that alone", f"{ns['threads']:.1f} ns", ns["threads"] / ns["scope"],
         at_most=1.25)
    few, many = (peak_megabytes([BUILD / "programs" / "marks", "repeat", str(calls)]) for calls in (10**6, 10**8))
    show("memory for 100 times the calls", f"{many:.1f} MB", many / few, at_most=1.1)


def spans() -> None:
    with tempfile.TemporaryDirectory() as folder:
        profile = f"{folder}/p.db"
        output([PERFLOOM, "record", "-q", "--timeline=2000000", "-o", profile, BUILD / "bench" / "spans"])
        listing = ["report", profile, "--by", "span"]
        count = output([PERFLOOM, *listing, "--format", "csv"]).count("\n") - 1
        targets = {f"export as {form}": (["export", profile, "--format", form, "-o", f"{folder}/{form}"], 2.0)
                   for form in ("trace", "html")}
        for flags in ("--format table", "--format csv", "--format json", "--limit 10", "--sort wall",
                      "--sort name --format json", "--sort wall --limit 10"):
            targets[f"report {flags}"] = ([*listing, *flags.split()], 1.5)
        seconds = median_seconds([[PERFLOOM, *words] for words, _ in targets.values()], 3)
        for (what, (_, most)), taken in zip(targets.items(), seconds):
            show(f"spans, {what}: seconds", f"{count:,} spans in 4 threads", taken, at_most=most)


BENCHMARKS = [regions, spans]
