#!/usr/bin/env python3
"""Times `pointbench label` on one scene with 15 clicks per class, with many more classes, and with many more clicks.

    python3 scripts/clicks_speed.py target/release/pointbench --data-dir DIR

The many classes are the scene's own, each cut into 47 interleaved strips. Each time is of the whole command, from LAZ to PLY.
"""

import argparse
import csv
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

CLICKS_PER_CLASS = 15
MANY_CLICKS = 75_000
STRIPS = 47
STRIP_WIDTH = 1.0
# x, y, z and the name of the class.
Click = list[str]


def command(*words: str | Path) -> float:
    start = time.perf_counter()
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def read_points(file: Path) -> list[Click]:
    """In random order, and one for each position, since two clicks there could disagree."""
    with file.open(newline="") as rows:
        classes = {(row["x"], row["y"], row["z"]): row["truth"] for row in csv.DictReader(rows) if row["truth"]}
    points = [[*position, name] for position, name in classes.items()]
    random.Random(0).shuffle(points)
    return points


def few_of_each_class(points: list[Click]) -> list[Click]:
    by_class = defaultdict(list)
    for point in points:
        by_class[point[3]].append(point)
    return [point for members in by_class.values() for point in members[:CLICKS_PER_CLASS]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=lambda path: Path(path).resolve(), help="the pointbench binary")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--dataset", default="oakland-urban")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cloud, table, file, output = (Path(folder, name) for name in ["cloud.laz", "cloud.csv", "clicks.csv", "out.ply"])
        for copy in [cloud, table]:
            command(arguments.program, "export", "--dataset", arguments.dataset, "--data-dir", arguments.data_dir, "-o", copy)
        points = read_points(table)
        strips = [[x, y, z, f"{name}-{float(x) // STRIP_WIDTH % STRIPS:.0f}"] for x, y, z, name in points]
        print("| classes | clicks | s | time, to the first row's |\n|--:|--:|--:|--:|")
        times = []
        for clicks in [few_of_each_class(points), few_of_each_class(strips), points[:MANY_CLICKS]]:
            with file.open("w", newline="") as rows:
                csv.writer(rows).writerows([["x", "y", "z", "label"], *clicks])
            words = [arguments.program, "label", cloud, "--labels", file, "-o", output]
            times.append(min(command(*words) for _ in range(arguments.repeats)))
            classes = len({click[3] for click in clicks})
            print(f"| {classes} | {len(clicks):,} | {times[-1]:.2f} | {times[-1] / times[0]:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
