"""`--exact` beside Valgrind's own counting tools."""
import contextlib
import random
import tempfile
from pathlib import Path

from harness import PERFLOOM, Command, cost, output, show

CACHE_EVENTS = "instructions,L1-icache-load-misses,L1-dcache-load-misses,L1-dcache-store-misses,cache-misses"
SOURCE = """
#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <vector>

int main()
{
    std::map<std::string, std::vector<int>> places;
    int place = 0;

    for (std::string word; std::cin >> word;)
        places[word].push_back(place++);
    for (auto &[word, found] : places) {
        std::sort(found.rbegin(), found.rend());
        std::cout << word << ' ' << found[0] << '\\n';
    }
}
"""


def compare(name: str, job: list[str], rounds: int) -> None:
    """Each time includes the writing of the result."""
    pairs: list[tuple[str, float, Command, Command]] = [
        ("instructions: times faster than cachegrind", 1.5, ["stat"], ["--tool=cachegrind", "--cache-sim=no"]),
        ("caches: times faster than cachegrind", 1.5, ["stat", "-e", CACHE_EVENTS],
         ["--tool=cachegrind", "--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]),
        ("callers: times faster than callgrind", 2, ["record"], ["--tool=callgrind"])]
    alone = cost(job).seconds
    for what, target, own_words, their_words in pairs:
        commands: list[Command] = [[PERFLOOM, *own_words, "--exact", *job], ["valgrind", *their_words, *job]]
        times = [[cost(command).seconds for command in commands] for _ in range(rounds)]
        ours, theirs = (min(pair[side] for pair in times) for side in range(2))
        show(f"{name}, {what}", f"{ours:.1f} s, {alone:.1f} s alone", theirs / ours, at_least=target)


def exact() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        dice = random.Random(1)
        Path("text").write_text(" ".join(str(dice.randrange(9999)) for _ in range(400_000)))
        compare("xz", ["xz", "-6", "-kf", "text"], rounds=2)
        Path("words.cpp").write_text(SOURCE)
        output(["g++", "-E", "words.cpp", "-o", "words.ii"])
        compiler = output(["g++", "-print-prog-name=cc1plus"]).strip()
        compare("g++", [compiler, "-quiet", "-O2", "-fpreprocessed", "words.ii"], rounds=1)


BENCHMARKS = [exact]
