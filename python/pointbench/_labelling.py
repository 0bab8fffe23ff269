"""Labelling points from a few labelled ones, or with a model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._clouds import Cloud, Units, Up
from ._convert import File, Labels, Options, array, count, decode, encode, points, settings, text


@dataclass(eq=False)
class Result:
    """A class and a confidence for each point, in the order of the input."""

    labels: Labels
    """Names, with "" for none. If the classes are integers, so are these, with -1 for none."""
    confidence: NDArray[np.float32]
    """From 0 to 1. It ranks the points, and is not a calibrated probability."""
    notes: list[str]
    """What the command prints on standard error, such as the labels that look wrong."""


def label(
    xyz: ArrayLike,
    indices: ArrayLike = (),
    names: ArrayLike = (),
    rgb: ArrayLike | None = None,
    intensity: ArrayLike | None = None,
    method: File = "multiscale",
    seed: int = 0,
    *,
    returns: ArrayLike | None = None,
    units: Units = None,
    up: Up = None,
    device: str = "auto",
    data_dir: File | None = None,
    **keys: object,
) -> Result:
    """Labels every point, given that the points with these `indices` have the classes with these `names`.

    The labels are those of the command `label`. `method` may be a Python file, and `keys` are the method's keys.
    """
    indices = array("indices", indices, np.int64, ("m",))
    distinct, numbers, are_integers = encode("names", names, len(indices))
    options = Options(text(method), settings(keys), count("seed", seed), (units, up), device, data_dir)
    classes, numbers, confidence, notes = _native.label(
        points(xyz, rgb, intensity, returns), indices, (distinct, numbers), options
    )
    return Result(decode(classes, numbers, are_integers), confidence, notes)


class Model:
    """A trained method, from `train` or `Model.load`. Its file is that of the command `train`."""

    def __init__(self, native: _native.Model, method: File | None, notes: Iterable[str] = ()) -> None:
        self._native, self._method = native, None if method is None else text(method)
        self.method, self.classes, self.notes = native.method(), native.classes(), list(notes)

    def __repr__(self) -> str:
        return f"<pointbench.Model of {self.method}, with the classes {', '.join(self.classes)}>"

    @staticmethod
    def load(path: File, method: File | None = None) -> "Model":
        """A model holds no code, so that of a Python method needs the method's file too."""
        return Model(_native.Model.load(path), method)

    def save(self, path: File) -> None:
        """Writes the file that `load` and `label --model` read."""
        self._native.save(path)

    def predict(
        self,
        xyz: ArrayLike,
        rgb: ArrayLike | None = None,
        intensity: ArrayLike | None = None,
        *,
        returns: ArrayLike | None = None,
        seed: int = 0,
        units: Units = None,
        up: Up = None,
        device: str = "auto",
    ) -> Result:
        """Labels every point, as `label --model` does. It refuses a cloud that lacks a channel or has a far other density."""
        options = Options(self._method, [], count("seed", seed), (units, up), device, None)
        classes, numbers, confidence, notes = self._native.predict(points(xyz, rgb, intensity, returns), options)
        return Result(decode(classes, numbers), confidence, notes)


def train(
    clouds: Cloud | Iterable[Cloud],
    method: File = "multiscale",
    seed: int = 0,
    *,
    units: Units = None,
    up: Up = None,
    device: str = "auto",
    **keys: object,
) -> Model:
    """Learns from clouds in which a few or all points have `labels`. The model's class names are in lower case."""
    arrays = []
    for cloud in [clouds] if isinstance(clouds, Cloud) else clouds:
        if not isinstance(cloud, Cloud) or cloud.labels is None:
            raise TypeError("each cloud must be a pointbench.Cloud with labels")
        given = points(cloud.xyz, cloud.rgb, cloud.intensity, cloud.returns)
        arrays.append((given, encode("labels", cloud.labels, len(given.xyz))[:2]))
    native, notes = _native.train(arrays, Options(text(method), settings(keys), count("seed", seed), (units, up), device, None))
    return Model(native, method, notes)
