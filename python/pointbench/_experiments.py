"""Experiments, through the command."""

import csv
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import _native
from ._convert import File, settings, several, text

_TEXT_COLUMNS = {"dataset", "method", "params", "status", "device", "stand_in", "build"}


def methods() -> dict[str, str]:
    """What each built-in method does, by its name."""
    return dict(_native.methods())


def run(
    experiment: File = "demo",
    *,
    datasets: str | Iterable[str] = (),
    methods: File | Iterable[File] = (),
    seeds: int | None = None,
    out: File = "results",
    data_dir: File | None = None,
    catalogue: File | Iterable[File] = (),
    preset: str | None = None,
    device: str | None = None,
    threads: int | None = None,
    **keys: object,
) -> list[dict[str, Any]]:
    """Does `pointbench run`, and returns the rows of its scores.csv: one for each run, including those that failed.

    A key with a list of values is a sweep. A method's file runs under this interpreter, unless POINTBENCH_PYTHON is set.
    """
    single = {"seeds": seeds, "out": out, "data-dir": data_dir, "preset": preset, "device": device, "threads": threads}
    repeated = {"dataset": several(datasets), "method": several(methods), "catalogue": several(catalogue)}
    arguments = [f"--{option}={value}" for option, value in settings(single)]
    arguments += [f"--{option}={value}" for option, values in repeated.items() for value in values]
    arguments += [f"--set={key}={value}" for key, value in settings(keys)]
    rows: list[dict[str, Any]] = []
    for scores in _command(["run", *arguments, "--", text(experiment)]):
        with open(scores, encoding="utf-8", newline="") as file:
            rows += [{column: _cell(column, cell) for column, cell in row.items()} for row in csv.DictReader(file)]
    return rows


def _command(arguments: list[str]) -> list[Path]:
    """Returns each scores.csv that it wrote. A process of its own can be stopped at any moment, and resumes from the store."""
    environment = os.environ | {"POINTBENCH_PYTHON": os.environ.get("POINTBENCH_PYTHON") or sys.executable}
    # With `-m`, a file of the user's such as csv.py or pointbench.py would be imported in place of the real module.
    path = f"import sys; sys.path[:] = [*filter(None, sys.path), {str(Path(__file__).parent.parent)!r}]"
    words = [sys.executable, "-c", f"{path}; from pointbench.__main__ import main; main()", *arguments]
    written, error = [], None
    with subprocess.Popen(
        words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace"
    ) as process:
        try:
            for line in process.stdout or ():
                print(line, end="", flush=True)
                if line.startswith("wrote "):
                    written.append(Path(line.removeprefix("wrote ").rstrip("\n"), "scores.csv"))
                elif line.startswith("error: "):
                    error = line.removeprefix("error: ").strip()
        except BaseException:
            process.kill()
            raise
    written = [scores for scores in written if os.path.isfile(scores)]
    if process.returncode not in (0, 1) or not written:
        raise ValueError(error) if error else RuntimeError(f"pointbench run ended with status {process.returncode}")
    return written


def _cell(column: str, cell: str) -> str | float | bool | None:
    if column in _TEXT_COLUMNS:
        return cell
    if cell in ("", "true", "false"):
        return {"true": True, "false": False}.get(cell)
    try:
        return int(cell) if cell.isdigit() else float(cell)
    except ValueError:
        return cell
