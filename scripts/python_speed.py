"""Times the fast parts through the Python package, beside the same stages of `pointbench bench`.

    pip install . scikit-learn
    python scripts/python_speed.py target/release/pointbench --data-dir DIR

Python's times include checking and copying the input, and putting the results into the order of the points.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

import pointbench


def costs_of(scene: pointbench.Scene, features: NDArray[np.float32]) -> NDArray[np.float32]:
    """As `crf` has them, but from scikit-learn's forest on the same draw."""
    indices, names = scene.draw()
    votes = RandomForestClassifier(random_state=0).fit(features[indices], names).predict_proba(features)
    return np.asarray(-np.log(0.95 * votes + 0.05 / votes.shape[1]), np.float32)


def seconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    _kept = call(*arguments)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", help="the pointbench binary")
    parser.add_argument("--data-dir", required=True)
    parser.add_argument("--dataset", default="oakland-urban")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    scene = pointbench.scene(options.dataset, data_dir=options.data_dir)
    features, graph = pointbench.features(scene.xyz), pointbench.neighbour_graph(scene.xyz)
    costs = costs_of(scene, features)
    # For each stage: the function, and its arguments in each precision.
    clouds = [(scene.xyz - scene.xyz.mean(axis=0).round()).astype(np.float32), scene.xyz]
    stages: dict[str, tuple[Callable[..., Any], list[tuple[Any, ...]]]] = {
        "knn": (pointbench.neighbours, [(xyz, 100) for xyz in clouds]),
        "features": (pointbench.features, [(xyz,) for xyz in clouds]),
        "ground": (pointbench.ground_height, [(xyz,) for xyz in clouds]),
        "cut-pursuit": (pointbench.cut_pursuit, [(graph, features), (graph, features.astype(np.float64))]),
        "crf": (pointbench.alpha_expansion, [(graph, costs), (graph, costs.astype(np.float64))]),
    }
    bench = [options.program, "bench", *stages, "--dataset", options.dataset, "--data-dir", options.data_dir]
    rounds = []
    for _ in range(options.repeats):
        rust = [float(line.split(",")[2]) for line in subprocess.check_output(bench, text=True).split()[1:]]
        python = [[seconds(call, *arguments) for arguments in inputs] for call, inputs in stages.values()]
        rounds.append(np.column_stack([rust, python]))
    print("| function | stage | Rust, s | Python with `float32`, s | with `float64`, s |\n|---|---|--:|--:|--:|")
    for (stage, (call, _)), (own, *others) in zip(stages.items(), np.min(rounds, axis=0), strict=True):
        cells = " | ".join(f"{other:.3f}, {other / own - 1:+.0%}" for other in others)
        print(f"| `{call.__name__}` | `{stage}` | {own:.3f} | {cells} |")


if __name__ == "__main__":
    main()
