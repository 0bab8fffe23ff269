"""`run`, the manual's code, and the examples."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import pointbench

ROOT = Path(__file__).resolve().parents[2]
SMALL: dict[str, Any] = {"datasets": "street", "seeds": 1, "scene_points": 10_000}


def test_the_manual_leads_to_a_table(capsys: pytest.CaptureFixture[str]) -> None:
    page, variables = (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), dict[str, Any]()
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        if "def segment" in block:
            Path("mine.py").write_text(block)
        else:
            exec(block, variables)
    rows = variables["rows"]
    assert sorted(row["method"] for row in rows) == ["forest"] * 2 + ["mine"] * 4
    assert all(row["status"] == "ok" and row["mean_f"] > 30 for row in rows)
    assert "smoothing=0.05" in Path("results/demo/table.md").read_text() and "smoothing=0.05" in capsys.readouterr().out
    assert len(pointbench.read("labelled.laz").xyz) == len(variables["scene"].xyz)


def test_a_failed_run_is_a_row_and_a_bad_request_an_exception() -> None:
    Path("csv.py").write_text("def segment(task):\n    print('wrote nothing')\n    raise KeyError('no luck')")
    (row,) = pointbench.run(methods=Path("csv.py"), out="my results", **SMALL)
    assert "no luck" in row["status"] and (row["seed"], row["mean_f"], row["simulated"]) == (0, None, True)
    with pytest.raises(ValueError, match="the nearest is `forest`"):
        pointbench.run(methods="forrest", **SMALL)


@pytest.mark.parametrize("example", ["sklearn_forest", "cgal"])
def test_an_example_runs_and_trains_a_model(example: str, yard: Any) -> None:
    file, (xyz, truth) = ROOT / "examples" / f"{example}.py", yard
    (row,) = pointbench.run(methods=file, **SMALL)
    assert row["status"] == "ok" and row["mean_f"] > 40
    random = np.random.default_rng(0)
    intensity, returns = random.random(len(xyz), np.float32), random.integers(1, 3, (len(xyz), 2), np.uint8)
    clouds = [pointbench.Cloud(xyz[:end], None, intensity[:end], returns[:end], truth[:end]) for end in [2200, 2000]]
    pointbench.train(clouds, file).save("model")
    result = pointbench.Model.load("model", method=file).predict(xyz, intensity=intensity, returns=returns)
    assert (result.labels == np.char.lower(truth)).mean() > 0.85
