#!/usr/bin/env python3
"""Time pointbench's readers and writers beside Python's, on one cloud in every format.

    .venv/bin/python scripts/format_peers.py target/release/pointbench CLOUD.las [--copies N]

CLOUD is a LAS or LAZ file with colour. It is repeated side by side, and saved in each format by the peer of that format.
Reading gives f64 coordinates and colours, in arrays of their own. Writing reads the LAS file, adds a class and a
confidence, and waits for the disk. The last column is the time for the bytes alone: to copy the file from the page cache
into new memory on all cores, or to write the finished output and wait for the disk. Each time is the best of three.
"""

import argparse
import csv
import os
import subprocess
import tempfile
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import laspy
import numpy as np
import plyfile
import pyarrow
import pyarrow.csv
import pye57
import pypcd4

COLOURS = ["red", "green", "blue"]
# The layers of a LAZ file that pointbench decompresses.
LAYERS = laspy.DecompressionSelection.base().decompress_z().decompress_classification().decompress_flags()
LAYERS = LAYERS.decompress_intensity().decompress_rgb()


def tiled(path, copies):
    cloud = laspy.read(path)
    count, width = len(cloud.points), int(np.ptp(cloud.X))
    cloud.points = cloud.points[np.tile(np.arange(count), copies)]
    cloud.X = cloud.X + np.repeat(np.arange(copies) * width, count)
    return cloud


def columns_of(cloud):
    axes = {axis: np.round(np.asarray(cloud[axis]), 8) for axis in "xyz"}
    return axes | {name: (cloud[name] >> 8).astype(np.uint8) for name in COLOURS}


def save_ply(columns, path):
    rows = np.rec.fromarrays(list(columns.values()), names=list(columns))
    plyfile.PlyData([plyfile.PlyElement.describe(rows, "vertex")]).write(path)


def save_csv(columns, path):
    pyarrow.csv.write_csv(pyarrow.table(columns), path)


def save_pcd(columns, path):
    types = [column.dtype for column in columns.values()]
    cloud = pypcd4.PointCloud.from_points(list(columns.values()), list(columns), types)
    cloud.save(path, pypcd4.Encoding.BINARY_COMPRESSED)


def save_e57(columns, path):
    names = ["cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue"]
    with pye57.E57(str(path), mode="w") as file:
        file.write_scan_raw(dict(zip(names, columns.values())))


def arrays(table):
    return [np.column_stack([table[name] for name in names]) for names in ("xyz", COLOURS)]


def copy(path):
    shares = np.array_split(np.empty(path.stat().st_size, np.uint8), len(os.sched_getaffinity(0)))
    starts = np.cumsum([0, *map(len, shares)])
    with open(path) as file, ThreadPoolExecutor(len(shares)) as threads:
        return list(threads.map(lambda share, start: os.preadv(file.fileno(), [share], start), shares, starts))


def store(content, folder):
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


READERS = {
    "las": ("laspy", lambda path: arrays(laspy.read(path))),
    "laz": ("laspy with lazrs", lambda path: arrays(laspy.read(path, decompression_selection=LAYERS))),
    # plyfile only maps its file, so the reading is done by the copy into arrays.
    "ply": ("plyfile", lambda path: arrays(plyfile.PlyData.read(path)["vertex"])),
    "csv": ("PyArrow", lambda path: arrays(pyarrow.csv.read_csv(path))),
    "pcd": ("pypcd4", lambda path: arrays(pypcd4.PointCloud.from_path(path).pc_data)),
    "e57": ("pye57", lambda path: pye57.E57(str(path)).read_scan(0, colors=True, ignore_missing_fields=True)),
}
SAVERS = {"ply": save_ply, "csv": save_csv, "pcd": save_pcd, "e57": save_e57}


def write_classified(source, path, classes, confidences):
    cloud, kind = laspy.read(source), path.suffix[1:]
    if kind in SAVERS:
        others = {"intensity": cloud.intensity.astype(np.float32)}
        others |= {name: np.asarray(cloud[name]) for name in ("return_number", "number_of_returns")}
        SAVERS[kind](columns_of(cloud) | others | {"label": classes, "confidence": confidences}, path)
    else:
        cloud.add_extra_dim(laspy.ExtraBytesParams("confidence", np.float32))
        cloud.classification, cloud.confidence = classes, confidences
        cloud.write(path)
    with open(path) as file:
        os.fsync(file.fileno())


def best(work):
    return min(timeit.repeat(work, number=1, repeat=3))


def compare(program, stage, file, name, peer, work, bare):
    command = [program, "bench", stage, "--file", file, "--device", "cpu"]
    outputs = (subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL) for _ in range(3))
    ours = min(float(next(csv.DictReader(output.splitlines()))["seconds"]) for output in outputs)
    theirs = best(work)

    print(f"| {name} | {peer} | {theirs:.4f} | {ours:.4f} | {theirs / ours:.1f}x | {best(bare):.4f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("cloud")
    parser.add_argument("--copies", type=int, default=1)
    arguments = parser.parse_args()

    cloud = tiled(arguments.cloud, arguments.copies)
    count, random = len(cloud.points), np.random.default_rng(0)
    classes = random.choice(np.uint8([2, 6]), count).repeat(100)[:count]
    confidences = random.random(count, np.float32).round(4).repeat(4)[:count]
    print(f"{count:,} points\n\n| | peer | peer, s | pointbench, s | ratio | bytes alone, s |\n|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for kind, (peer, read) in READERS.items():
            path = Path(folder, f"cloud.{kind}")
            if kind in SAVERS:
                SAVERS[kind](columns_of(cloud), path)
            else:
                cloud.write(path)
            compare(arguments.program, "read", path, f"read {kind.upper()}", peer, lambda: read(path), lambda: copy(path))
        source = Path(folder, "cloud.las")
        for kind in ("las", "laz", "ply", "csv"):
            output = Path(folder, f"classified.{kind}")
            job = (source, output, classes, confidences)
            write_classified(*job)
            bare = partial(store, output.read_bytes(), folder)
            name, peer = f"write {kind.upper()}", READERS[kind][0]
            compare(arguments.program, f"write-{kind}", source, name, peer, lambda: write_classified(*job), bare)


if __name__ == "__main__":
    main()
