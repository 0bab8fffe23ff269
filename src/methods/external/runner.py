"""Calls `segment`, `fit` or `predict` in a user's file, and speaks pointbench's protocol for it: runner.py FILE FOLDER."""

import json
import os
import shutil
import sys
import threading
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np


def abandon(folder: Path) -> NoReturn:
    """pointbench has been interrupted or killed, so nobody else will delete the folder."""
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def watch_parent(folder: Path) -> None:
    """Ends this process when its standard input closes. The method gets an empty one instead."""
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(pipe, 1)
        abandon(folder)

    threading.Thread(target=wait, daemon=True).start()


def read_task(folder: Path, description: dict[str, Any]) -> SimpleNamespace:
    task = SimpleNamespace(**{key: description[key] for key in ["classes", "seed", "params"]})
    for name in ["xyz", "rgb", "intensity", "returns", "labelled", "labels"]:
        file = folder / f"{name}.npy"
        setattr(task, name, np.load(file) if file.exists() else None)
    return task


class Tasks(Sequence[Any]):
    """The training clouds. Each is read when it is asked for, so they need not fit in memory together."""

    def __init__(self, folder: Path, description: dict[str, Any]) -> None:
        self.folders = sorted(folder.iterdir(), key=lambda cloud: int(cloud.name))
        self.description = description

    def __len__(self) -> int:
        return len(self.folders)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [read_task(folder, self.description) for folder in self.folders[index]]
        return read_task(self.folders[index], self.description)


def load_method(file: Path, folder: Path) -> ModuleType:
    """Runs the copy in `folder` as if it were `file`, so that it finds the modules and data beside that."""
    module = sys.modules["method"] = ModuleType("method")
    module.__file__ = str(file)
    # The folder stays on the path, so that a worker process can import the module too.
    sys.path.append(sys.path[0])
    sys.path[0] = str(file.parent)
    exec(compile((folder / "method.py").read_bytes(), file, "exec"), module.__dict__)
    return module


def to_array(value: Any) -> Any:
    """It may be a PyTorch tensor, on any device."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    return np.asarray(value)


def save_model(model: Any, file: Path) -> None:
    """Nothing is pickled, so that opening a model cannot run code."""
    if not isinstance(model, Mapping):
        sys.exit(f"`fit` returned {type(model).__name__}; return a dict of arrays")
    with zipfile.ZipFile(file, "w") as archive:
        for name, value in model.items():
            array = to_array(value)
            if array.dtype.hasobject:
                sys.exit(f"`fit` returned {type(value).__name__} as `{name}`; a model holds only arrays, numbers and text")
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def call(file: Path, folder: Path) -> None:
    description = json.loads((folder / "task.json").read_text(encoding="utf-8"))
    step, method = description["step"], load_method(file, folder)
    if step == "segment" and not hasattr(method, step) and hasattr(method, "fit"):
        step = "fit and predict"
    for name in ["segment"] if step == "segment" else ["fit", "predict"]:
        if not hasattr(method, name):
            sys.exit(f"{file.name} has no function `{name}`")
    if step == "fit":
        return save_model(method.fit(Tasks(folder / "clouds", description)), folder / "model.bin")
    task = read_task(folder, description)
    if step == "segment":
        answer = method.segment(task)
    elif step == "predict":
        answer = method.predict(dict(np.load(folder / "model.bin", allow_pickle=False)), task)
    else:
        answer = method.predict({name: to_array(value) for name, value in method.fit([task]).items()}, task)
    array = to_array(answer)
    if array.dtype.kind not in "biuf":
        name = "segment" if step == "segment" else "predict"
        sys.exit(f"`{name}` returned {type(answer).__name__} of {array.dtype}; return class numbers or scores")
    np.save(folder / "answer.npy", np.ascontiguousarray(array, dtype=np.float32))


def main() -> None:
    file, folder = Path(sys.argv[1]).absolute(), Path(sys.argv[2])
    sys.argv = [str(file)]
    watch_parent(folder)
    try:
        call(file, folder)
    except KeyboardInterrupt:
        abandon(folder)


if __name__ == "__main__":
    main()
