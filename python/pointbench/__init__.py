"""Semantic segmentation of point clouds from a few labelled points. NumPy arrays go in and come out."""

from . import _native
from ._clouds import Cloud, Scene, read, scene, scenes, write, write_labels
from ._experiments import methods, run
from ._geometry import Graph, alpha_expansion, cut_pursuit, features, ground_height, neighbour_graph, neighbours
from ._labelling import Model, Result, label, train

__version__: str = _native.VERSION
__all__ = [
    "Cloud",
    "Graph",
    "Model",
    "Result",
    "Scene",
    "alpha_expansion",
    "cut_pursuit",
    "features",
    "ground_height",
    "label",
    "methods",
    "neighbour_graph",
    "neighbours",
    "read",
    "run",
    "scene",
    "scenes",
    "train",
    "write",
    "write_labels",
]
