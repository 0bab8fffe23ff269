"""CGAL's Classification as an outside method: pointbench run --method examples/cgal.py

It needs the Python package cgal. It has CGAL's features at several scales, its random forest and its graph cut, and its keys
are those of `Settings`. With `fit` and `predict`, it also serves `pointbench train`.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from CGAL import CGAL_Classification as cgal
from CGAL.CGAL_Point_set_3 import Point_set_3
from numpy.typing import NDArray

# For each class of each cloud.
MAX_EXAMPLES = 5000


@dataclass(frozen=True)
class Settings:
    """The defaults scored best on the tuning scenes."""

    scales: int = 7
    # The side of the finest voxels, in metres. With -1, CGAL estimates it.
    voxel: float = -1.0
    trees: int = 100
    # The graph cut joins each point to this many neighbours. A strength of 0 leaves it out.
    neighbours: int = 12
    strength: float = 2.0
    # The rest follows from the first training cloud. CGAL's Python module takes intensity only as grey.
    has_colour: bool = False
    white_intensity: float = 0.0
    has_returns: bool = False


def settings_in(values: dict[str, Any]) -> Settings:
    names = [field.name for field in fields(Settings)]
    return Settings(**{name: np.asarray(values[name]).item() for name in names if name in values})


def settings_for(task: Any, **defaults: int) -> Settings:
    white = 0.0 if task.intensity is None or task.rgb is not None else max(float(np.quantile(task.intensity, 0.99)), 0.0)
    channels = {"has_colour": task.rgb is not None, "white_intensity": white, "has_returns": task.returns is not None}
    return settings_in(defaults | task.params | channels)


def point_set(task: Any, settings: Settings) -> Any:
    """The points with their channels. A PLY file is much faster than a call for each point."""

    def channel(name: str) -> Any:
        if getattr(task, name) is None:
            raise ValueError(f"the forest was trained with {name}, which this cloud does not have")
        return getattr(task, name)

    columns = dict(zip("xyz", task.xyz.T, strict=True))
    if settings.has_colour:
        columns |= dict(zip("RGB", channel("rgb").T, strict=True))
    if settings.white_intensity:
        columns |= dict.fromkeys("RGB", np.clip(255 * channel("intensity") / settings.white_intensity, 0, 255))
    if settings.has_returns:
        columns["echo"] = channel("returns")[:, 1]
    rows = np.rec.fromarrays(list(columns.values()), [(name, "<f8" if name in "xyz" else "<i4") for name in columns])
    properties = "".join(f"property {'double' if name in 'xyz' else 'int'} {name}\n" for name in columns)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(rows)}\n{properties}end_header\n"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "points.ply")
        file.write_bytes(header.encode() + rows.tobytes())
        return Point_set_3(str(file))


class Classifier:
    """The features of one point set, and a forest on them. CGAL's objects point into each other, so all are kept."""

    def __init__(self, points: Any, classes: int, settings: Settings) -> None:
        self.points, self.labels, self.features = points, cgal.Label_set(), cgal.Feature_set()
        for number in range(classes):
            self.labels.add(str(number))
        self.generator = cgal.Point_set_feature_generator(points, settings.scales, settings.voxel)
        self.settings = replace(settings, voxel=self.generator.grid_resolution(0))
        self.features.begin_parallel_additions()
        self.generator.generate_point_based_features(self.features)
        if points.has_int_map("R"):
            self.generator.generate_color_based_features(self.features, *(points.int_map(name) for name in "RGB"))
        self.features.end_parallel_additions()
        # As a parallel addition, this would outlive its argument and crash.
        if points.has_int_map("echo"):
            self.generator.generate_echo_based_features(self.features, points.int_map("echo"))
        self.forest = cgal.ETHZ_Random_forest_classifier(self.labels, self.features)

    def add_trees(self, task: Any, trees: int) -> None:
        given = self.points.add_int_map("given", -1)
        for label in np.unique(task.labels).tolist():
            # The points are shuffled, so the first of a class are a random sample.
            for index in task.labelled[task.labels == label][:MAX_EXAMPLES].tolist():
                given.set(index, label)
        self.forest.train(self.points.range(given), False, trees)

    def save(self) -> NDArray[np.uint8]:
        with tempfile.TemporaryDirectory() as folder:
            self.forest.save_configuration(f"{folder}/forest")
            return np.fromfile(f"{folder}/forest", np.uint8)

    def load(self, forest: NDArray[np.uint8]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            forest.tofile(f"{folder}/forest")
            self.forest.load_configuration(f"{folder}/forest")

    def classify(self) -> Any:
        """Returns an iterator over the class numbers."""
        common, output = (self.points, self.labels, self.forest), self.points.add_int_map("label", -1)
        if self.settings.strength == 0:
            cgal.classify(*common, output)
        else:
            graph = self.generator.neighborhood().k_neighbor_query(self.settings.neighbours)
            # It cuts the scene into parts, which it solves in parallel.
            parts = max(4, self.points.size() // 25_000)
            cgal.classify_with_graphcut(*common, graph, self.settings.strength, parts, output)
        return self.points.range(output)


def segment(task: Any) -> NDArray[np.int64]:
    settings = settings_for(task)
    classifier = Classifier(point_set(task, settings), len(task.classes), settings)
    classifier.add_trees(task, settings.trees)
    return np.fromiter(classifier.classify(), np.int64)


def fit(tasks: Sequence[Any]) -> dict[str, Any]:
    """Each cloud adds its share of the trees, which is how CGAL learns from several."""
    # Larger scales learn the layout of the training cloud, and score far less on another.
    settings, forest = settings_for(tasks[0], scales=3), None
    for task in tasks:
        classifier = Classifier(point_set(task, settings), len(task.classes), settings)
        if forest is not None:
            classifier.load(forest)
        classifier.add_trees(task, -(-settings.trees // len(tasks)))
        settings, forest = classifier.settings, classifier.save()
    return asdict(settings) | {"forest": forest}


def predict(model: dict[str, Any], task: Any) -> NDArray[np.int64]:
    settings = settings_in(model)
    classifier = Classifier(point_set(task, settings), len(task.classes), settings)
    classifier.load(model["forest"])
    return np.fromiter(classifier.classify(), np.int64)
