"""The tests of the Python package. `.ci/run` builds the module and runs them."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POINTBENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("POINTBENCH_OFFLINE", "1")
    monkeypatch.delenv("POINTBENCH_PYTHON", raising=False)


@pytest.fixture
def yard() -> tuple[NDArray[np.float64], NDArray[Any]]:
    """In map coordinates: 1,500 points of sloping ground, then 500 of a wall, then 200 of a pole."""
    random = np.random.default_rng(0)
    boxes: Any = [(1500, [0, 0, 0], [10, 10, 0.01]), (500, [2, 8, 0.3], [8, 8.01, 4]), (200, [5, 2, 0.3], [5.02, 2.02, 5])]
    xyz = np.concatenate([random.uniform(low, high, (count, 3)) for count, low, high in boxes])
    xyz[:, 2] += 0.05 * xyz[:, 0]
    return (xyz + [870_000, 6_618_000, 100]).round(3), np.repeat(["Ground", "wall", "pole"], [1500, 500, 200])


@pytest.fixture
def command() -> Callable[[str], str]:
    def run(arguments: str) -> str:
        done = subprocess.run([sys.executable, "-m", "pointbench", *arguments.split()], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
