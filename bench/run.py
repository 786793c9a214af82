"""Runs the benchmarks that are named, or all. A missed target is a result, and not an error."""
import sys

import bench_cluster
import bench_exact
import bench_gpu
import bench_page
import bench_papi
import bench_python
import bench_python_regions
import bench_record
import bench_regions
import bench_stacks
import bench_stat
import bench_waits

MODULES = (bench_stat, bench_regions, bench_python_regions, bench_papi, bench_gpu, bench_record, bench_stacks,
           bench_python, bench_waits, bench_exact, bench_cluster, bench_page)
BENCHMARKS = {function.__name__: function for module in MODULES for function in module.BENCHMARKS}


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"the benchmarks are: {' '.join(BENCHMARKS)}")
    for name in names or BENCHMARKS:
        BENCHMARKS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
