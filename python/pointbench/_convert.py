"""From what users pass to what the native module takes. Types and shapes are checked here, and values there."""

import operator
import os
import sys
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

File: TypeAlias = str | os.PathLike[str]
# Strings, with "" for none, or integers, with -1 for none.
Labels: TypeAlias = NDArray[Any]


class Points(NamedTuple):
    xyz: NDArray[np.float64]
    rgb: NDArray[np.float32] | None
    intensity: NDArray[np.float32] | None
    returns: NDArray[np.uint8] | None


class Options(NamedTuple):
    method: str | None
    settings: list[tuple[str, str]]
    seed: int
    axes: tuple[str | None, str | None]
    device: str
    data_dir: File | None
    python: str | None = sys.executable or None


def array(name: str, value: ArrayLike, dtype: DTypeLike, shape: tuple[int | str, ...]) -> NDArray[Any]:
    """A contiguous array of `dtype`. A letter in `shape` stands for any length."""
    if np.ma.is_masked(value):  # type: ignore[no-untyped-call, unused-ignore]
        raise ValueError(f"{name} has masked values")
    given = np.asarray(value)
    is_integer = np.issubdtype(dtype, np.integer)
    if given.size and given.dtype.kind not in ("iu" if is_integer else "biuf"):
        raise TypeError(f"{name} must hold {'integers' if is_integer else 'numbers'}, not {given.dtype}")
    if given.ndim != len(shape) or any(isinstance(a, int) and a != b for a, b in zip(shape, given.shape, strict=True)):
        raise ValueError(f"{name} must have the shape {str(shape).replace(chr(39), '')}, not {given.shape}")
    converted: NDArray[Any] = np.require(given, dtype, ["C", "A"])
    if is_integer and not np.can_cast(given.dtype, dtype) and not np.array_equal(given, converted):
        raise ValueError(f"{name} has values that do not fit {converted.dtype}")
    return converted


def optional(name: str, value: ArrayLike | None, dtype: DTypeLike, shape: tuple[int | str, ...]) -> NDArray[Any] | None:
    return None if value is None else array(name, value, dtype, shape)


def positions(xyz: ArrayLike) -> NDArray[Any]:
    return array("xyz", xyz, np.float32 if getattr(xyz, "dtype", None) == np.float32 else np.float64, ("n", 3))


def points(xyz: ArrayLike, rgb: ArrayLike | None, intensity: ArrayLike | None, returns: ArrayLike | None) -> Points:
    xyz = array("xyz", xyz, np.float64, ("n", 3))
    return Points(
        xyz,
        optional("rgb", rgb, np.float32, (len(xyz), 3)),
        optional("intensity", intensity, np.float32, (len(xyz),)),
        optional("returns", returns, np.uint8, (len(xyz), 2)),
    )


def count(name: str, value: SupportsIndex) -> int:
    if not 0 <= operator.index(value) < 2**64:
        raise ValueError(f"{name} must not be negative or have more than 64 bits, and is {value}")
    return operator.index(value)


def settings(keys: Mapping[str, object]) -> list[tuple[str, str]]:
    """Each key with its value as the command line has it."""
    return [(key, text(value)) for key, value in keys.items() if value is not None]


def text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, list | tuple | range | np.ndarray):
        return ",".join(map(text, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def several(value: File | Iterable[File]) -> list[str]:
    return [os.fspath(one) for one in ([value] if isinstance(value, str | os.PathLike) else value)]


def encode(name: str, labels: ArrayLike, length: int | str) -> tuple[list[str], NDArray[np.int32], bool]:
    """The distinct names, the index among them of each label or else -1, and whether the labels are integers."""
    given = labels if isinstance(labels, np.ndarray) else np.asarray(labels, dtype=object)
    if given.dtype.kind in "OT":
        if not all(isinstance(label, str | Integral) for label in given.flat):
            raise TypeError(f"{name} must hold strings or integers")
        given = np.array(given.tolist())
    if given.size and given.dtype.kind not in "Uiu":
        raise TypeError(f"{name} must hold strings or integers, not {given.dtype}")
    distinct, numbers = np.unique(given, return_inverse=True)
    are_integers = given.size > 0 and given.dtype.kind in "iu"
    # The labels that mean none sort first.
    missing = sum(label < 0 if are_integers else label == "" for label in distinct.tolist())
    numbers = array(name, np.maximum(numbers - missing, -1).reshape(given.shape), np.int32, (length,))
    return [str(label) for label in distinct[missing:]], numbers, are_integers


def decode(classes: list[str], numbers: NDArray[Any], as_integers: bool | None = None) -> Labels:
    """The label that each of `numbers` stands for. By default they are integers if every class is a number."""
    if as_integers is None:
        as_integers = all(name.isascii() and name.isdigit() for name in classes)
    table = np.array([*map(int, classes), -1]) if as_integers else np.array([*classes, ""])
    return np.asarray(table[numbers])
