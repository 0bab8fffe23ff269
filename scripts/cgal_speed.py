"""Times `pointbench label`, with clicks and with a model, beside CGAL's Classification, on a street and from the air.

    pip install cgal numpy 'laspy[lazrs]'
    python scripts/cgal_speed.py target/release/pointbench --data-dir DIR

Both learn from 15 random labels per class of a cloud, or from the whole classification of another. pointbench is timed as a
whole command, from LAZ to LAZ. CGAL is timed from points in its memory to labels in its memory: its features, its forest, and
its graph cut. It has the settings of examples/cgal.py: 7 scales with clicks, and 3 with a model.
"""

import argparse
import os
import runpy
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import laspy
import numpy as np
from numpy.typing import NDArray

CGAL = SimpleNamespace(**runpy.run_path(str(Path(__file__).parent.parent / "examples" / "cgal.py")))
FIELDS = ["x", "y", "z", "intensity", "return_number", "number_of_returns", "classification"]
CLICKS_PER_CLASS = 15
Columns = dict[str, NDArray[Any]]
# Wall-clock seconds, CPU seconds, and the code of each point.
Result = tuple[float, float, NDArray[Any]]


def columns_of(file: Path, truth: str = "classification") -> Columns:
    las = laspy.read(file)
    return {name: np.asarray(las[truth if name == "classification" else name]) for name in FIELDS}


def street(program: Path, data: Path, folder: Path) -> list[Columns]:
    """Oakland's tuning parts, and then Yao's scene."""
    for scene in ["oakland-tuning", "oakland-urban"]:
        command(program, "export", "--dataset", scene, "--data-dir", data, "-o", folder / f"{scene}.las")
    return [columns_of(folder / f"{scene}.las", "user_data") for scene in ["oakland-tuning", "oakland-urban"]]


def air(program: Path, data: Path, folder: Path) -> list[Columns]:
    """The LiDAR HD tile with the most building, and then the other five as one cloud: ground, vegetation and building."""
    tiles = []
    for file in sorted((data / "aerial" / "lidarhd").glob("*.la[sz]")):
        tile = columns_of(file)
        codes = np.where(np.isin(tile["classification"], [3, 4]), 5, tile["classification"])
        tiles.append({name: values[np.isin(codes, [2, 5, 6])] for name, values in (tile | {"classification": codes}).items()})
    first, *others = sorted(tiles, key=lambda tile: -np.count_nonzero(tile["classification"] == 6))
    return [first, {name: np.concatenate([tile[name] for tile in others]) for name in FIELDS}]


def write(file: Path, columns: Columns) -> None:
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = np.full(3, 0.001), np.floor([columns[axis].min() for axis in "xyz"])
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(columns["x"]), header=header))
    for name, values in columns.items():
        setattr(las, name, values)
    las.write(file)


def task_of(columns: Columns, codes: NDArray[Any], labelled: NDArray[Any]) -> SimpleNamespace:
    """As pointbench would give it to a method, but in the order of the file, which is the faster one for CGAL."""
    xyz, intensity = np.column_stack([columns[axis] for axis in "xyz"]), columns["intensity"].astype(np.float32)
    returns = np.column_stack([columns["return_number"], columns["number_of_returns"]])
    return SimpleNamespace(
        xyz=xyz - xyz.mean(axis=0),
        rgb=None,
        intensity=intensity if np.ptp(intensity) else None,
        returns=returns if np.ptp(returns) else None,
        classes=codes,
        labelled=labelled,
        labels=np.searchsorted(codes, columns["classification"][labelled]),
        params={},
    )


def command(*words: str | Path) -> None:
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def timed(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """Wall-clock seconds, CPU seconds with those of child processes, and the result."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    result = work()
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu, result


def time_pointbench(program: Path, folder: Path, option: str, file: str) -> Result:
    wall, cpu, _ = timed(lambda: command(program, "label", folder / "test.laz", option, folder / file, "-o", folder / "out.laz"))
    return wall, cpu, np.asarray(laspy.read(folder / "out.laz").classification)


def time_cgal(task: SimpleNamespace, model: dict[str, Any] | None) -> dict[str, Result]:
    """With and without the graph cut, on the same features and forest. Loading a `model` is not timed."""
    settings = CGAL.settings_in(model) if model else CGAL.settings_for(task)
    points = CGAL.point_set(task, settings)
    *features, classifier = timed(lambda: CGAL.Classifier(points, len(task.classes), settings))
    if model:
        classifier.load(model["forest"])
    *training, _ = timed(lambda: model or classifier.add_trees(task, settings.trees))
    results = {}
    for name, strength in {"CGAL": settings.strength, "CGAL without its graph cut": 0}.items():
        classifier.settings = replace(settings, strength=strength)
        *labelling, numbers = timed(classifier.classify)
        wall, cpu = np.sum([features, training, labelling], axis=0)
        results[name] = wall, cpu, task.classes[np.fromiter(numbers, np.int64)]
        points.remove_int_map(points.int_map("label"))
    return results


def mean_f(labels: NDArray[Any], truth: NDArray[Any]) -> float:
    scores = [
        2 * np.sum((labels == code) & (truth == code)) / (np.sum(labels == code) + np.sum(truth == code))
        for code in np.unique(truth)
    ]
    return 100 * float(np.mean(scores))


def with_clicks(program: Path, folder: Path, _: Columns, test: Columns) -> Callable[[], dict[str, Result]]:
    truth, random = test["classification"], np.random.default_rng(0)
    codes = np.unique(truth)
    clicks = np.concatenate([random.choice(np.flatnonzero(truth == code), CLICKS_PER_CLASS, replace=False) for code in codes])
    rows = np.column_stack([test[name][clicks] for name in ["x", "y", "z", "classification"]])
    np.savetxt(folder / "clicks.csv", rows, "%.3f,%.3f,%.3f,%d", header="x,y,z,label", comments="")
    task = task_of(test, codes, clicks)
    return lambda: {"pointbench": time_pointbench(program, folder, "--labels", "clicks.csv")} | time_cgal(task, None)


def with_model(program: Path, folder: Path, train: Columns, test: Columns) -> Callable[[], dict[str, Result]]:
    write(folder / "train.laz", train)
    command(program, "train", folder / "train.laz", "-o", folder / "model")
    codes, shuffled = np.unique(train["classification"]), np.random.default_rng(0).permutation(len(train["x"]))
    model, task = CGAL.fit([task_of(train, codes, shuffled)]), task_of(test, codes, np.arange(0))
    return lambda: {"pointbench": time_pointbench(program, folder, "--model", "model")} | time_cgal(task, model)


def print_rows(title: str, rounds: list[dict[str, Result]], truth: NDArray[Any]) -> None:
    best = {name: min((results[name] for results in rounds), key=lambda result: result[0]) for name in rounds[0]}
    for name, (wall, cpu, labels) in best.items():
        figures = f"{mean_f(labels, truth):.1f} | {wall:.2f} | {cpu:.2f} | {len(labels) / wall:,.0f}"
        print(f"| {title} | {len(labels):,} | {name} | {figures} | {wall / best['pointbench'][0]:.1f}x |", flush=True)


def main() -> None:
    scenes, sources = {"street": street, "air": air}, {"clicks": with_clicks, "model": with_model}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the pointbench binary")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--scene", choices=scenes, action="append", help="only this one")
    parser.add_argument("--from", dest="source", choices=sources, action="append", help="only this one")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    print("| scene | from | points | program | mean F | s | CPU s | points/s | time, to pointbench's |")
    print("|---|---|--:|---|--:|--:|--:|--:|--:|")
    for scene in arguments.scene or scenes:
        with tempfile.TemporaryDirectory() as name:
            program, folder = arguments.program.absolute(), Path(name)
            train, test = scenes[scene](program, arguments.data_dir, folder)
            write(folder / "test.laz", {name: values for name, values in test.items() if name != "classification"})
            for source in arguments.source or sources:
                # The sides take turns, so that a busy moment hits them alike.
                take_turns = sources[source](program, folder, train, test)
                print_rows(f"{scene} | {source}", [take_turns() for _ in range(arguments.repeats)], test["classification"])


if __name__ == "__main__":
    main()
