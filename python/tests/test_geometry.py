"""The fast parts, against brute force and shapes whose answer is known."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import pointbench


def test_neighbours_are_those_of_brute_force(yard: Any) -> None:
    xyz = yard[0]
    indices, distances = pointbench.neighbours(xyz, 7)
    exact = np.linalg.norm(xyz[:, None] - xyz, axis=2)
    assert (indices[:, 0] == np.arange(len(xyz))).all()
    np.testing.assert_allclose(distances, np.sort(exact)[:, :7], atol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(exact, indices, axis=1), atol=1e-5)


def test_features_are_those_of_the_eigenvalues(yard: Any) -> None:
    xyz = yard[0]
    around = xyz[pointbench.neighbours(xyz, 20)[0]]
    around -= around.mean(axis=1, keepdims=True)
    small, middle, large = np.sqrt(np.linalg.eigvalsh(around.transpose(0, 2, 1) @ around)).T
    expected = np.column_stack([large - middle, middle - small, small]) / large[:, None]
    np.testing.assert_allclose(pointbench.features(xyz, 20, 20)[:, :3], expected, atol=1e-3)
    verticality = pointbench.features(xyz, 30)[:, 3]
    np.testing.assert_allclose([np.median(part) for part in np.split(verticality, [1500, 2000])], [0.05, 0.7, 1], atol=0.1)


def test_heights_are_from_the_sloping_ground(yard: Any) -> None:
    xyz = yard[0]
    np.testing.assert_allclose(pointbench.ground_height(xyz), xyz[:, 2] - 100 - 0.05 * (xyz[:, 0] - 870_000), atol=0.12)


def test_type_and_layout_change_nothing() -> None:
    xyz = np.random.default_rng(1).integers(-500, 500, (300, 3))
    unaligned = np.frombuffer(b"\0" + xyz.astype("f8").tobytes(), offset=1).reshape(-1, 3)
    expected = pointbench.neighbours(xyz, 5)[1]
    for same in [
        xyz.astype("f4"),
        xyz.astype(">f8"),
        np.asfortranarray(xyz, "f4"),
        np.repeat(xyz, 2, 1)[:, ::2],
        unaligned,
        xyz.tolist(),
    ]:
        np.testing.assert_array_equal(pointbench.neighbours(same, 5)[1], expected)


def test_the_neighbour_graph_joins_nearest_points(yard: Any) -> None:
    graph, nearest = pointbench.neighbour_graph(yard[0], 4), pointbench.neighbours(yard[0], 5)[0]
    edges, weights = graph.edges()
    assert len(graph) == len(yard[0]) and (weights == 1).all()
    assert sorted(map(sorted, edges.tolist())) == sorted(
        map(list, {tuple(sorted([a, b])) for a, *row in nearest.tolist() for b in row})
    )


@pytest.mark.parametrize("seed", range(5))
def test_alpha_expansion_finds_the_optimum_of_two_classes(seed: int) -> None:
    random = np.random.default_rng(seed)
    edges, weights, costs = random.integers(0, 9, (20, 2)), random.random(20), random.random((9, 2))

    def energy(labels: Any) -> Any:
        return costs[np.arange(9), labels].sum() + 0.2 * weights[labels[edges[:, 0]] != labels[edges[:, 1]]].sum()

    best = min(energy(np.array(labels)) for labels in itertools.product([0, 1], repeat=9))
    assert energy(pointbench.alpha_expansion(pointbench.Graph(9, edges, weights), costs, 0.2)) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("columns", [1, 4, 5, 64])
def test_the_solvers_answer_in_the_order_of_the_points(columns: int) -> None:
    random = np.random.default_rng(0)
    xyz = random.random((800, 3)) * [1, 1, 0]
    graph, side = pointbench.neighbour_graph(xyz), xyz[:, 0] > 0.5
    values = np.zeros((800, columns))
    values[:, -1] = side + random.normal(0, 0.05, 800)
    segments = pointbench.cut_pursuit(graph, values, 0.03)
    assert set(segments) == {0, 1} and ((segments == segments[0]) == (side == side[0])).all()
    assert (pointbench.alpha_expansion(graph, abs(values[:, -1:] - [0, 1]), 0.03) == side).all()


@pytest.mark.parametrize("xyz", [np.zeros((1, 3)), np.ones((50, 3)), np.arange(150.0).reshape(50, 3) * 1e6])
def test_degenerate_clouds_give_finite_answers(xyz: Any) -> None:
    features = pointbench.features(xyz)
    assert np.isfinite(features).all() and np.isfinite(pointbench.ground_height(xyz)).all()
    assert pointbench.cut_pursuit(pointbench.neighbour_graph(xyz), features).shape == (len(xyz),)


POINTS, PAIR = np.eye(3), [[0, 1]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pointbench.features([[0.0] * 3, [np.nan] * 3]), ValueError, r"xyz\[1\] is .*NaN"),
        (lambda: pointbench.ground_height(np.full((2, 3), np.inf, "f4")), ValueError, "finite"),
        (lambda: pointbench.features(np.zeros((0, 3))), ValueError, "no points"),
        (lambda: pointbench.features(np.zeros((3, 4))), ValueError, r"shape \(n, 3\), not \(3, 4\)"),
        (lambda: pointbench.features([["a"] * 3]), TypeError, "numbers"),
        (lambda: pointbench.features(POINTS, 20, 10), ValueError, "k_min must be from 1 to 10"),
        (lambda: pointbench.neighbours(POINTS, 4), ValueError, "from 1 to 3, not 4"),
        (lambda: pointbench.neighbours(POINTS, -1), ValueError, "negative"),
        (lambda: pointbench.ground_height(POINTS, cell=0), ValueError, "cell"),
        (lambda: pointbench.Graph(2, [[0, 2]]), ValueError, "the nodes are 0 to 1"),
        (lambda: pointbench.Graph(2, PAIR, [-1]), ValueError, "weights"),
        (lambda: pointbench.cut_pursuit(pointbench.Graph(2, PAIR), np.zeros((2, 65))), ValueError, "64 columns"),
        (lambda: pointbench.cut_pursuit(pointbench.Graph(2, PAIR), [[0.0], [np.nan]]), ValueError, "finite"),
        (lambda: pointbench.alpha_expansion(pointbench.Graph(2, PAIR), POINTS), ValueError, "shape"),
        (lambda: pointbench.alpha_expansion(pointbench.Graph(2, PAIR), np.zeros((2, 0))), ValueError, "classes"),
        (lambda: pointbench.alpha_expansion(pointbench.Graph(3, PAIR), POINTS, -1), ValueError, "strength"),
    ],
)
def test_bad_input_is_an_ordinary_exception(call: Callable[[], object], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        call()
