"""Calls `segment` in a user's file, and speaks pointbench's protocol for it: runner.py FILE FOLDER."""

import json
import os
import shutil
import sys
import threading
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


def read_task(folder: Path) -> SimpleNamespace:
    description = json.loads((folder / "task.json").read_text(encoding="utf-8"))
    task = SimpleNamespace(**{key: description[key] for key in ["classes", "seed", "params"]})
    for name in ["xyz", "rgb", "intensity", "labelled", "labels"]:
        file = folder / f"{name}.npy"
        setattr(task, name, np.load(file) if file.exists() else None)
    return task


def load_method(file: Path, folder: Path) -> Any:
    """Runs the copy in `folder` as if it were `file`, so that it finds the modules and data beside that."""
    module = sys.modules["method"] = ModuleType("method")
    module.__file__ = str(file)
    # The folder stays on the path, so that a worker process can import the module too.
    sys.path.append(sys.path[0])
    sys.path[0] = str(file.parent)
    exec(compile((folder / "method.py").read_bytes(), file, "exec"), module.__dict__)
    if not hasattr(module, "segment"):
        sys.exit(f"{file.name} has no function `segment`")
    return module.segment


def main() -> None:
    file, folder = Path(sys.argv[1]).absolute(), Path(sys.argv[2])
    sys.argv = [str(file)]
    watch_parent(folder)
    try:
        answer = load_method(file, folder)(read_task(folder))
    except KeyboardInterrupt:
        abandon(folder)
    if hasattr(answer, "detach"):
        answer = answer.detach().cpu().float()
    array = np.asarray(answer)
    if array.dtype.kind not in "biuf":
        sys.exit(f"`segment` returned {type(answer).__name__} of {array.dtype}; return class numbers or scores")
    np.save(folder / "answer.npy", np.ascontiguousarray(array, dtype=np.float32))


if __name__ == "__main__":
    main()
