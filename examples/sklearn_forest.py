"""scikit-learn's random forest on pointbench's features: pointbench run --method examples/sklearn_forest.py

It needs the Python packages pointbench and scikit-learn. With `fit` and `predict`, it also serves `pointbench train`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

import pointbench

# For each class of each cloud.
MAX_EXAMPLES = 1000


def describe(task: Any) -> NDArray[np.float32]:
    """The shape around each point at a small and a large size, and its height above the ground."""
    shapes = [pointbench.features(task.xyz, k_min, k_max) for k_min, k_max in [(10, 30), (100, 100)]]
    return np.column_stack([*shapes, pointbench.ground_height(task.xyz, cell=task.params["radius"] / 2)])


def vote(examples: NDArray[Any], labels: NDArray[Any], features: NDArray[np.float32], task: Any) -> NDArray[np.float32]:
    forest = RandomForestClassifier(task.params.get("trees", 100), random_state=task.seed % 2**32, n_jobs=-1)
    forest.fit(examples, labels)
    scores = np.zeros((len(features), len(task.classes)), np.float32)
    scores[:, forest.classes_] = forest.predict_proba(features)
    return scores


def segment(task: Any) -> NDArray[np.float32]:
    features = describe(task)
    return vote(features[task.labelled], task.labels, features, task)


def fit(tasks: Sequence[Any]) -> dict[str, NDArray[Any]]:
    """scikit-learn can store a forest only as a pickle, so the model is the examples that it is grown from."""
    examples, labels = [], []
    for task in tasks:
        # The points are shuffled, so the first of a class are a random sample.
        chosen = np.concatenate([np.flatnonzero(task.labels == label)[:MAX_EXAMPLES] for label in np.unique(task.labels)])
        examples.append(describe(task)[task.labelled[chosen]])
        labels.append(task.labels[chosen])
    return {"examples": np.concatenate(examples), "labels": np.concatenate(labels)}


def predict(model: dict[str, NDArray[Any]], task: Any) -> NDArray[np.float32]:
    return vote(model["examples"], model["labels"], describe(task), task)
