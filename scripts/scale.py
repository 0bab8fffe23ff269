#!/usr/bin/env python3
"""Run every method on a simulated street and on one ten times as long, and print how time and memory grow.

    python3 scripts/scale.py target/release/pointbench

Each figure is of the whole command, with an empty cache, no renders, and the simulation included. It needs Linux, an
otherwise idle machine and at least two cores.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CORES = len(os.sched_getaffinity(0))
EXPERIMENT = "datasets = ['street']\nseeds = 1\nrenders = false\n"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float

    def serial_share(self):
        """The share of the CPU time during which the other cores waited, by Amdahl's law."""
        return max(0, CORES * self.seconds - self.cpu_seconds) / (CORES - 1) / self.cpu_seconds


def run(program, points, *options):
    """What one command costs, and the methods that it ran."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scale.toml").write_text(EXPERIMENT)
        command = [program, "run", "scale.toml", "--device", "cpu", "--set", f"scene_points={points}", *options]
        environment = os.environ | {"POINTBENCH_CACHE_DIR": folder}
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        cost = Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)
        if status:
            sys.exit(f"error: {' '.join(map(str, command))} failed")
        with open(Path(folder, "results/scale/scores.csv"), newline="") as scores:
            return cost, [row["method"] for row in csv.DictReader(scores)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("--points", type=int, default=750_000, help="of the smaller street; default: 750000")
    parser.add_argument("--method", action="append", help="may be repeated; default: all")
    arguments = parser.parse_args()

    methods = arguments.method or run(arguments.program, 20_000, "--set", "labels=3")[1]
    print("| method | time, s | growth | memory, GB | growth | serial |\n|---|--:|--:|--:|--:|--:|")
    for method in methods:
        small, large = (run(arguments.program, arguments.points * times, "--method", method)[0] for times in (1, 10))
        print(
            f"| `{method}` | {small.seconds:.1f} → {large.seconds:.1f} | {large.seconds / small.seconds:.1f}x "
            f"| {small.gigabytes:.2f} → {large.gigabytes:.2f} | {large.gigabytes / small.gigabytes:.1f}x "
            f"| {large.serial_share():.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
