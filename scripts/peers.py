#!/usr/bin/env python3
"""Time the classic stages of `pointbench bench` beside other libraries, and check that the answers agree.

    python3 -m venv .venv && .venv/bin/pip install -r scripts/peers-requirements.txt
    .venv/bin/python scripts/peers.py --data-dir DIR

Prints a Markdown table, and exits with 1 if an answer fails its check. Each time is the best of the repeats.
Both sides get the same arrays and may use every core that this process may: restrict them with `taskset`.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pgeof
from pycut_pursuit.cp_d0_dist import cp_d0_dist
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import gco

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
# GCO takes whole numbers, and refuses terms above ten million.
GCO_SCALE = 10_000


def build():
    """Build the binary and the exporter, and return their paths by name."""
    command = "cargo build --release --bin pointbench --example peer_inputs --message-format json-render-diagnostics"
    output = subprocess.run(command.split(), cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    messages = map(json.loads, output.splitlines())
    return {message["target"]["name"]: message["executable"] for message in messages if message.get("executable")}


def export(program, arguments):
    """The inputs of every stage, and pointbench's answers."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([program, arguments.dataset, arguments.data_dir, folder], check=True)
        scene = SimpleNamespace(**json.loads((folder / "settings.json").read_text()))
        scene.truth = np.fromfile(folder / "truth", np.uint8)
        for file in ("points", "features", "costs"):
            setattr(scene, file, np.fromfile(folder / file, np.float32).reshape(len(scene.truth), -1))
        scene.edges = np.fromfile(folder / "edges", np.uint32).reshape(-1, 2)
        scene.lists = np.fromfile(folder / "lists", np.uint32).reshape(-1, scene.most_k)
        scene.segments = np.fromfile(folder / "segments", np.uint32)
        scene.crf = np.fromfile(folder / "crf", np.uint8)
        scene.drawn = [np.fromfile(folder / f"drawn-{seed}", bool) for seed in range(scene.draws)]
        scene.forest = [np.fromfile(folder / f"forest-{seed}", np.uint8) for seed in range(scene.draws)]
    return scene


def our_seconds(program, stage, arguments):
    command = [program, "bench", stage, "--dataset", arguments.dataset, "--data-dir", arguments.data_dir]
    command += ["--device", "cpu", "--threads", str(CORES)]
    runs = (subprocess.check_output(command, text=True) for _ in range(arguments.repeats))
    return min(float(next(csv.DictReader(run.splitlines()))["seconds"]) for run in runs)


def best_time(work, repeats):
    """The least wall time of `work`, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def pgeof_search(scene):
    return pgeof.knn_search(scene.points, scene.points, scene.most_k)


def sampled_offsets(scene):
    """From each sampled point to the neighbours that pointbench found, in f64."""
    points = scene.points.astype(np.float64)
    return points[scene.lists] - points[:: scene.list_step, None]


def knn(scene, repeats):
    seconds, (_, theirs) = best_time(lambda: pgeof_search(scene), repeats)
    ours = (sampled_offsets(scene) ** 2).sum(axis=2)
    same = np.isclose(ours, theirs[:: scene.list_step], rtol=1e-6, atol=0).all(axis=1)
    return seconds, same.all(), f"the same distances at {same.sum():,} of {len(same):,} sampled points"


def reference_features(scene):
    """The features of the sampled points, from a fresh covariance and LAPACK at every k."""
    offsets = sampled_offsets(scene)
    least = np.full(len(offsets), np.inf)
    best = np.zeros((len(offsets), 4))
    for k in range(scene.least_k, scene.most_k + 1):
        centred = offsets[:, :k] - offsets[:, :k].mean(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)
        values = values.clip(min=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = values / values.sum(axis=1, keepdims=True)
            entropy = -(shares * np.log(shares.clip(min=1e-300))).sum(axis=1)
            s3, s2, s1 = np.sqrt(values).T
            direction = (np.abs(vectors) * values[:, None]).sum(axis=2)
            verticality = direction[:, 2] / np.linalg.norm(direction, axis=1)
            found = np.stack([(s1 - s2) / s1, (s2 - s3) / s1, s3 / s1, verticality], axis=1)
        better = entropy < least
        least[better], best[better] = entropy[better], found[better]
    return best


def features(scene, repeats):
    lists = pgeof_search(scene)[0].ravel()
    starts = np.arange(0, len(lists) + 1, scene.most_k, dtype=np.uint32)
    seconds, _ = best_time(
        lambda: pgeof.compute_features_optimal(scene.points, lists, starts, k_min_search=scene.least_k), repeats
    )
    same = np.abs(reference_features(scene) - scene.features[:: scene.list_step]).max(axis=1) < 1e-5
    # On an exact line or a lattice, rounding decides between values of k whose entropies are equal.
    return seconds, same.mean() > 0.999, f"within 1e-5 of f64 NumPy at {same.sum():,} of {len(same):,} sampled points"


def forest(scene, repeats):
    def classify(seed):
        drawn = scene.drawn[seed]
        # On so few examples, fitting is faster on one thread.
        model = RandomForestClassifier(scene.trees, random_state=seed).fit(scene.features[drawn], scene.truth[drawn])
        return model.set_params(n_jobs=CORES).predict_proba(scene.features)

    def mean_f(labellings):
        pairs = zip(labellings, scene.drawn)
        return 100 * np.mean([f1_score(scene.truth[~drawn], labels[~drawn], average="macro") for labels, drawn in pairs])

    seconds, _ = best_time(lambda: classify(0), repeats)
    ours, theirs = mean_f(scene.forest), mean_f(classify(seed).argmax(axis=1) for seed in range(scene.draws))
    return seconds, abs(ours - theirs) < 1, f"mean F {ours:.1f} against {theirs:.1f}, over {scene.draws} draws"


def cut_edges(scene, labels):
    return np.count_nonzero(labels[scene.edges[:, 0]] != labels[scene.edges[:, 1]])


def compare_energies(ours, theirs, allowed_per_cent):
    excess = 100 * (ours / theirs - 1)
    return excess <= allowed_per_cent, f"energy {ours:,.1f} against {theirs:,.1f} ({excess:+.2f}%)"


def crf(scene, repeats):
    def energy(labels):
        costs = scene.costs[np.arange(len(labels)), labels]
        return costs.sum(dtype=np.float64) + scene.crf_strength * cut_edges(scene, labels)

    nodes, classes = scene.costs.shape
    costs = np.rint(scene.costs * GCO_SCALE).astype(np.intc)
    penalties = np.rint((1 - np.eye(classes)) * scene.crf_strength * GCO_SCALE).astype(np.intc)
    lows, highs = np.ascontiguousarray(scene.edges.T, np.intc)
    start = scene.costs.argmin(axis=1).tolist()

    def solve():
        solver = gco.GCO()
        solver.create_general_graph(nodes, classes)
        solver.set_data_cost(costs)
        solver.set_all_neighbors(lows, highs, np.ones(len(lows), np.intc))
        solver.set_smooth_cost(penalties)
        # Only the expansion is timed, because this loop is the wrapper's cost and not GCO's.
        for node, label in enumerate(start):
            solver.init_label_at_site(node, label)
        seconds, _ = best_time(lambda: solver.expansion(scene.cycles), 1)
        labels = solver.get_labels()
        solver.destroy_graph()
        return seconds, energy(labels)

    seconds, theirs = min(solve() for _ in range(repeats))
    return seconds, *compare_energies(energy(scene.crf), theirs, 0.1)


def cut_pursuit(scene, repeats):
    def energy(segments):
        means = np.stack([np.bincount(segments, column) for column in scene.features.T]) / np.bincount(segments)
        return ((scene.features - means.T[segments]) ** 2).sum() + scene.cut_strength * cut_edges(scene, segments)

    lows, highs = np.ascontiguousarray(scene.edges.T)
    starts = np.searchsorted(lows, np.arange(len(scene.features) + 1)).astype(np.uint32)
    options = {"edge_weights": scene.cut_strength, "max_num_threads": CORES, "verbose": False}
    seconds, (segments, _) = best_time(
        lambda: cp_d0_dist(scene.features.shape[1], scene.features.T, starts, highs, **options), repeats
    )
    return seconds, *compare_energies(energy(scene.segments), energy(segments), 1)


PEERS = {
    "knn": ("pgeof", knn),
    "features": ("pgeof, given the neighbours", features),
    "forest": ("scikit-learn", forest),
    "crf": ("GCO, which has one thread", crf),
    "cut-pursuit": ("pycut-pursuit", cut_pursuit),
}
FILE_TO_CRF = ("knn", "features", "forest", "crf")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data-dir", default="data", help="the folder that holds the data sets")
    parser.add_argument("--dataset", default="oakland-urban")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 11), metavar="N", help="default: 3")
    parser.add_argument("--stage", action="append", choices=PEERS, help="may be repeated; default: all")
    arguments = parser.parse_args()

    programs = build()
    scene = export(programs["peer_inputs"], arguments)
    print(f"`{arguments.dataset}`, {len(scene.truth):,} points, {CORES} cores, best of {arguments.repeats}\n")
    print("| stage | peer | peer, s | pointbench, s | ratio | check |\n|---|---|--:|--:|--:|---|")

    def report(stage, peer, theirs, check):
        ours = our_seconds(programs["pointbench"], stage, arguments)
        print(f"| `{stage}` | {peer} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}x | {check} |", flush=True)

    seconds, all_agree = {}, True
    for stage in arguments.stage or PEERS:
        peer, measure = PEERS[stage]
        seconds[stage], agrees, check = measure(scene, arguments.repeats)
        all_agree &= bool(agrees)
        report(stage, peer, seconds[stage], check if agrees else f"**failed**: {check}")
    if seconds.keys() >= set(FILE_TO_CRF):
        peer = "the first four, without reading the file or building the graph"
        report("file-to-crf", peer, sum(seconds[stage] for stage in FILE_TO_CRF), "")
    return 0 if all_agree else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {error.cmd[0]} exited with {error.returncode}")
