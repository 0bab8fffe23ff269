#!/usr/bin/env python3
"""Run every method on a simulated street and on one ten times as long, and print how time and memory grow.

    python3 scripts/scale.py target/release/pointbench [--dense] [--method NAME]... [--set KEY=VALUE]... [--grow KEY=N]...

A key given to --grow is N on the shorter street, and ten times N on the longer.

With --dense, run them instead on a floor and a wall, with a million more points in one dense spot.

Each figure is of the whole command, with an empty cache and no renders. It needs Linux, an otherwise idle machine and at
least two cores.
"""

import argparse
import csv
import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

CORES = len(os.sched_getaffinity(0))
EXPERIMENT = "datasets = ['street']\nseeds = 1\nrenders = false\n"
# A run on the longer street is stopped once it has taken this many times as long.
PATIENCE = 15


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float

    def serial_share(self):
        """The share of the CPU time during which the other cores waited, by Amdahl's law."""
        return max(0, CORES * self.seconds - self.cpu_seconds) / (CORES - 1) / self.cpu_seconds


def run(program, options, limit=3600):
    """What one command costs and the methods that it ran, or neither if it passes the `limit` in seconds."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scale.toml").write_text(EXPERIMENT)
        command = [str(program), "run", "scale.toml", "--device", "cpu", *options]
        environment = os.environ | {"POINTBENCH_CACHE_DIR": folder}
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        timer = threading.Timer(limit, child.kill)
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        timer.cancel()
        cost = Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)
        if cost.seconds >= limit:
            return None, None
        if status:
            sys.exit(f"error: {' '.join(command)} failed")
        with open(Path(folder, "results/scale/scores.csv"), newline="") as scores:
            return cost, [row["method"] for row in csv.DictReader(scores)]


def compare_lengths(program, methods, growing, options):
    print("| method | time, s | growth | memory, GB | growth | serial |\n|---|--:|--:|--:|--:|--:|")
    for method in methods:
        shorter, longer = ([f"--set={key}={int(value) * times}" for key, value in growing] for times in (1, 10))
        small, _ = run(program, [*options, "--method", method, *shorter])
        large, _ = run(program, [*options, "--method", method, *longer], PATIENCE * small.seconds)
        cells = f"{small.seconds:.1f} → stopped | over {PATIENCE}x | {small.gigabytes:.2f} | |"
        if large:
            cells = f"{small.seconds:.1f} → {large.seconds:.1f} | {large.seconds / small.seconds:.1f}x | "
            cells += f"{small.gigabytes:.2f} → {large.gigabytes:.2f} | {large.gigabytes / small.gigabytes:.1f}x | "
            cells += f"{large.serial_share():.0%}"
        print(f"| `{method}` | {cells} |", flush=True)


def scanner_foot():
    """Density falls with the square of the distance, from 10 cm to 10 m."""
    distance, angle = 0.1 * 100 ** random.random(), random.uniform(0, math.tau)
    return 15 + distance * math.cos(angle), 15 + distance * math.sin(angle), random.gauss(0, 0.002)


def write_dense_scene(path, spot):
    with open(path, "w") as file:
        file.write("x,y,z,r,g,b,label\n")
        for index in range(1_100_000):
            along, across, noise = random.uniform(0, 30), random.uniform(0, 30), random.gauss(0, 0.005)
            if index < 50_000:
                file.write(f"{along:.4f},{noise:.4f},{across / 2:.4f},180,90,60,building\n")
            else:
                x, y, z = (along, across, noise) if index < 100_000 else spot()
                file.write(f"{x:.4f},{y:.4f},{z:.4f},90,90,90,ground\n")


def compare_dense_spots(program, methods, options):
    random.seed(0)
    spots = {"one-position": lambda: (15, 15, 0), "scanner-foot": scanner_foot}
    print("| method | one position, s | scanner's foot, s |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        catalogue = Path(folder, "dense.toml")
        catalogue.write_text("".join(f"[{name}]\nradius = 1.0\nsource.cloud.file = '{name}.csv'\n" for name in spots))
        for name, spot in spots.items():
            write_dense_scene(Path(folder, f"{name}.csv"), spot)
        for method in methods:
            chosen = [*options, "--method", method, "--catalogue", str(catalogue)]
            chosen += ["--set", "encoder=small"] if method in ("multiview", "hybrid") else []
            costs = [run(program, [*chosen, "--dataset", name], 60)[0] for name in spots]
            cells = " | ".join(f"{cost.seconds:.1f}" if cost else "over 60" for cost in costs)
            print(f"| `{method}` | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("--dense", action="store_true")
    parser.add_argument("--points", type=int, default=750_000, help="of the shorter street; default: 750000")
    parser.add_argument("--method", action="append", help="default: all")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--grow", action="append", default=[], metavar="KEY=N", type=lambda text: text.split("="))
    arguments = parser.parse_args()

    options = [f"--set={setting}" for setting in arguments.set]
    methods = arguments.method or run(arguments.program, ["--set=scene_points=20000", "--set=labels=3"])[1]
    if arguments.dense:
        compare_dense_spots(arguments.program, methods, options)
    else:
        compare_lengths(arguments.program, methods, [("scene_points", arguments.points), *arguments.grow], options)


if __name__ == "__main__":
    main()
