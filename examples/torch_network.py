"""A small PyTorch network as an outside method: pointbench run --method examples/torch_network.py

It classifies each point from its height, its colour, and the heights in the columns around it at three sizes.
"""

from typing import Any

import numpy as np
import numpy.typing as npt
import torch
from torch import nn


def column_features(xyz: npt.NDArray[np.float32], side: float) -> npt.NDArray[np.float64]:
    """For each point: how far it is above the bottom and below the top of its column, and how full that is."""
    cells = np.floor(xyz[:, :2] / side).astype(np.int64)
    _, column, counts = np.unique((cells[:, 0] << 32) + cells[:, 1], return_inverse=True, return_counts=True)
    bottom, top = np.full(len(counts), np.inf), np.full(len(counts), -np.inf)
    np.minimum.at(bottom, column, xyz[:, 2])
    np.maximum.at(top, column, xyz[:, 2])
    features = np.stack([xyz[:, 2] - bottom[column], top[column] - xyz[:, 2], counts[column]], axis=1)
    return np.asarray(np.log1p(features), dtype=np.float64)


def segment(task: Any) -> torch.Tensor:
    torch.manual_seed(task.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    parts = [column_features(task.xyz, scale * task.params["radius"]) for scale in [0.25, 1, 4]]
    if task.rgb is not None:
        parts.append(task.rgb)
    features = torch.tensor(np.hstack(parts), dtype=torch.float32, device=device)
    features = (features - features.mean(0)) / (features.std(0) + 1e-6)

    width = task.params.get("width", 64)
    network = nn.Sequential(nn.Linear(features.shape[1], width), nn.ReLU(), nn.Linear(width, len(task.classes))).to(device)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=1e-3)
    examples, labels = features[task.labelled], torch.tensor(task.labels, device=device)
    for _ in range(300):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(examples), labels).backward()
        optimiser.step()
    with torch.no_grad():
        return network(features)
