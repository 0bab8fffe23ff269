"""Labels, models and files, against the command."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import pointbench

CLICKS = np.arange(5, 2200, 60)
Command = Callable[[str], str]


def save(name: str, header: str, *columns: Any) -> None:
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header.split(), *zip(*(column.tolist() for column in columns), strict=True)])


def column(name: str, title: str) -> list[str]:
    with open(name, newline="") as file:
        return [row[title] for row in csv.DictReader(file)]


@pytest.mark.parametrize(("method", "keys"), [("multiscale", {}), ("crf", {"trees": 20, "colour": True})])
def test_labels_are_those_of_the_command(yard: Any, command: Command, method: str, keys: dict[str, Any]) -> None:
    # Each point is there twice, and a click cannot tell the two apart.
    xyz, truth = np.tile(yard[0], (2, 1)), np.tile(yard[1], 2)
    random = np.random.default_rng(0)
    rgb, intensity = random.integers(0, 65536, xyz.shape), random.integers(0, 100, len(xyz))
    save("cloud.csv", "x y z r g b intensity", *xyz.T, *rgb.T, intensity)
    clicks = CLICKS[::-1] + 2200
    save("clicks.csv", "x y z label", *xyz[clicks].T, truth[clicks])
    options = " ".join(f"--set {key}={value}" for key, value in keys.items())
    command(f"label cloud.csv --labels clicks.csv --method {method} --seed 3 {options} -o out.csv")

    result = pointbench.label(np.asfortranarray(xyz), clicks, truth[clicks].tolist(), rgb, intensity, method, 3, **keys)
    assert [name.lower() for name in result.labels] == column("out.csv", "label")
    np.testing.assert_allclose(result.confidence, np.array(column("out.csv", "confidence"), float), atol=1e-4)
    assert (result.labels == truth).mean() > 0.9


def test_integer_classes_stay_integers_and_units_are_converted(yard: Any) -> None:
    numbers = (yard[1] == "wall").astype(np.uint8)
    metres = pointbench.label(yard[0], CLICKS, numbers[CLICKS], method="forest")
    feet = pointbench.label(yard[0] / 0.3048, CLICKS, numbers[CLICKS], method="forest", units="ft")
    assert (metres.labels == numbers).mean() > 0.8 and (metres.labels == feet.labels).all()
    assert any("is in ft" in note for note in feet.notes)


def test_knowledge_needs_no_labels(yard: Any) -> None:
    assert (pointbench.label(yard[0], method="knowledge", ontology="oakland").labels[:1500] == "ground").mean() > 0.8


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"xyz": np.full((3, 3), np.nan)}, ValueError, "finite"),
        ({"xyz": np.eye(2)}, ValueError, "shape"),
        ({"indices": [0, 3]}, ValueError, r"indices\[1\] is 3"),
        ({"indices": [-1, 1]}, ValueError, r"indices\[0\] is -1"),
        ({"indices": [0.0, 1.0]}, TypeError, "integers"),
        ({"indices": [1, 1]}, ValueError, "gives `b`"),
        ({"indices": [], "names": []}, ValueError, "needs a few labelled points"),
        ({"names": ["a"]}, ValueError, "shape"),
        ({"names": ["a", None]}, TypeError, "strings or integers"),
        ({"names": ["a", ""]}, ValueError, r"names\[1\]"),
        ({"rgb": np.zeros((2, 3))}, ValueError, "rgb"),
        ({"rgb": -np.eye(3)}, ValueError, "rgb"),
        ({"intensity": [1, np.nan, 2]}, ValueError, "intensity"),
        ({"returns": np.full((3, 2), 256)}, ValueError, "returns"),
        ({"method": "forrest"}, ValueError, "the nearest is `forest`"),
        ({"method": "absent.py"}, (OSError, RuntimeError), "absent.py"),
        ({"tres": 5}, ValueError, "the nearest is `trees`"),
        ({"trees": 0}, ValueError, "`trees` must be"),
        ({"units": "yards"}, ValueError, "units"),
        ({"seed": -1}, ValueError, "seed"),
    ],
)
def test_bad_input_is_an_ordinary_exception(change: dict[str, Any], error: type[Exception], message: str) -> None:
    arguments: dict[str, Any] = {"xyz": np.eye(3), "indices": [0, 1], "names": ["a", "b"]}
    with pytest.raises(error, match=message):
        pointbench.label(**arguments | change)


@pytest.mark.parametrize("ending", ["las", "laz", "ply", "csv"])
def test_a_cloud_comes_back_from_its_file(yard: Any, ending: str) -> None:
    xyz, labels = yard[0], np.char.lower(yard[1])
    rgb = np.random.default_rng(0).integers(0, 256, xyz.shape)
    pointbench.write(Path(f"yard.{ending}"), xyz, labels, rgb=rgb)
    cloud = pointbench.read(f"yard.{ending}")
    np.testing.assert_allclose(cloud.xyz, xyz, rtol=0, atol=1e-6)
    assert (cloud.rgb == rgb).all() and (cloud.labels == labels).all() and cloud.intensity is None
    pointbench.write(f"bare.{ending}", xyz)
    assert pointbench.read(f"bare.{ending}").labels is None


def test_new_labels_keep_the_rest_of_a_file() -> None:
    Path("scan.csv").write_text("x,y,z,time\n0,0,0,7\nnan,nan,nan,8\n10,0,1,9\n")
    cloud = pointbench.read("scan.csv", units="cm")
    assert cloud.xyz.tolist() == [[0, 0, 0], [0.1, 0, 0.01]] and np.array_equal(cloud.indices, [0, 2])  # type: ignore[arg-type]
    pointbench.write_labels("out.csv", "scan.csv", [2, 6], [0.5, 1])
    assert Path("out.csv").read_text().split()[1:] == ["0,0,0,7,2,0.5000", "nan,nan,nan,8,,0.0000", "10,0,1,9,6,1.0000"]
    assert np.array_equal(pointbench.read("out.csv", "time").labels, [7, 9])  # type: ignore[arg-type]
    with pytest.raises(OSError, match="also an input"):
        pointbench.write_labels("scan.csv", "scan.csv", [2, 6])
    with pytest.raises(ValueError, match="3 labels for 2 points"):
        pointbench.write_labels("out.csv", "scan.csv", [2, 2, 6])
    with pytest.raises(FileNotFoundError, match="absent.laz"):
        pointbench.read("absent.laz")


@pytest.mark.parametrize("is_sparse", [True, False])
def test_a_model_is_that_of_the_command(yard: Any, command: Command, is_sparse: bool) -> None:
    xyz, truth = yard
    labels = np.where(np.isin(np.arange(len(xyz)), CLICKS) | (not is_sparse), truth, "")
    save("cloud.csv", "x y z label", *xyz.T, labels)
    command("train cloud.csv --method forest --set trees=10 -o theirs.model")
    model = pointbench.train([pointbench.Cloud(xyz, labels=labels)], "forest", trees=10)
    model.save("ours.model")
    assert Path("ours.model").read_bytes() == Path("theirs.model").read_bytes()
    assert (model.method, model.classes) == ("forest", ["ground", "pole", "wall"])

    command("label cloud.csv --model ours.model -o out.csv")
    result = pointbench.Model.load("theirs.model").predict(xyz)
    assert result.labels.tolist() == column("out.csv", "label")
    assert (result.labels == np.char.lower(truth)).mean() > 0.8
    with pytest.raises(ValueError, match="not a model"):
        pointbench.Model.load("cloud.csv")


def test_scenes_and_draws_are_those_of_the_command(command: Command) -> None:
    command("export --dataset street --set scene_points=10000 --set labels=4 --seed 2 -o street.csv")
    scene = pointbench.scene("street", scene_points=10_000)
    indices, names = scene.draw(2, labels=4)
    assert scene.labels.tolist() == column("street.csv", "truth") and (scene.labels[indices] == names).all()
    assert sorted(indices.tolist()) == [row for row, given in enumerate(column("street.csv", "given")) if given == "1"]
    np.testing.assert_allclose(scene.xyz[:, 0], np.array(column("street.csv", "x"), float), atol=1e-4)
    assert "oakland-urban" in pointbench.scenes() and "multiscale" in pointbench.methods()
    with pytest.raises(FileNotFoundError, match="oakland-urban"):
        pointbench.scene("oakland-urban", data_dir=".")
