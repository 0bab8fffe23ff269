"""Files of points, and the scenes of the catalogue."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._convert import File, Labels, Points, count, decode, encode, optional, points, settings, several

Units: TypeAlias = Literal["m", "ft", "us-ft", "cm", "mm"] | None
Up: TypeAlias = Literal["z", "y"] | None


@dataclass(eq=False)
class Cloud:
    """Points in metres with z up, and the attributes that they have."""

    xyz: NDArray[np.float64]
    rgb: NDArray[np.uint8] | None = None
    intensity: NDArray[np.float32] | None = None
    returns: NDArray[np.uint8] | None = None
    """n × 2: the return number and the number of returns."""
    labels: Labels | None = None
    """Names, with "" for none. If every class is a number, integers, with -1 for none."""
    indices: NDArray[np.int64] | None = None
    """The place of each point in its file."""


@dataclass(eq=False, kw_only=True)
class Scene(Cloud):
    """A cloud of the catalogue. Its `labels` are the ground truth."""

    labels: Labels
    classes: list[str]
    _scene: _native.Scene = field(repr=False)

    def draw(self, seed: int = 0, **keys: object) -> tuple[NDArray[np.int64], Labels]:
        """The points that `run` gives every method for this seed, and their labels. `keys` are those of the draw."""
        indices, numbers = self._scene.draw(count("seed", seed), settings(keys))
        return indices, decode(self.classes, numbers)


def _fields(cloud: "_native.CloudArrays") -> dict[str, Any]:
    numbers = cloud["labels"]
    fields: dict[str, Any] = {**cloud, "labels": None if numbers is None else decode(cloud["classes"], numbers)}
    del fields["classes"]
    return fields


def read(path: File, label_field: str | None = None, *, units: Units = None, up: Up = None) -> Cloud:
    """Reads a cloud as the command does. Points that are invalid, withheld or noise are left out.

    Its labels are those of `label_field`, or else of the usual field. If no point has one, they are None.
    """
    return Cloud(**_fields(_native.read(path, label_field, (units, up))))


def write(
    path: File,
    xyz: ArrayLike,
    labels: ArrayLike | None = None,
    confidence: ArrayLike | None = None,
    *,
    rgb: ArrayLike | None = None,
    intensity: ArrayLike | None = None,
) -> None:
    """Writes a new cloud as .las, .laz, .ply or .csv."""
    cloud = points(xyz, rgb, intensity, None)
    _write(path, cloud, np.full(len(cloud.xyz), -1) if labels is None else labels, confidence)


def write_labels(path: File, source: File, labels: ArrayLike, confidence: ArrayLike | None = None) -> None:
    """Writes a copy of the file `source` with new labels, one for each point that `read` gives. All else is kept."""
    _write(path, source, labels, confidence)


def _write(path: File, source: File | Points, labels: ArrayLike, confidence: ArrayLike | None) -> None:
    names, numbers, _ = encode("labels", labels, "n")
    _native.write(path, source, (names, numbers), optional("confidence", confidence, np.float32, (len(numbers),)))


def scenes(catalogue: File | Iterable[File] = ()) -> list[str]:
    """The names of the scenes."""
    return _native.scenes(several(catalogue))


def scene(name: str, *, data_dir: File | None = None, catalogue: File | Iterable[File] = (), **keys: object) -> Scene:
    """Reads, downloads or simulates a scene, as `run` does. `keys` are the scene's own, such as `scene_points`."""
    loaded = _native.Scene(name, data_dir, several(catalogue), settings(keys))
    cloud = loaded.cloud()
    return Scene(**_fields(cloud), classes=cloud["classes"], _scene=loaded)
