"""pseudo-dist with the paper network in eager PyTorch, with the frontier and the incremental distances too."""

import math
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch_pointnet import BALL, BATCH, Trainer

RADIUS, THRESHOLD, CUTOFF, FALLBACK, EPOCH, LABELS = 1.0, 0.95, 0.95, 1000, 3200, 15
VARIANCE = RADIUS**2 / -math.log(THRESHOLD - 0.01)
AVERAGING, MOST_UPDATES = 0.4, 1000
HALF = BATCH // 2


@dataclass
class Result:
    rounds: int = 0
    updates: int = 0
    evaluations: int = 0
    seconds: float = 0
    mean_f: float = 0


def load_oakland(data_dir):
    """The points and classes of oakland-urban, as the catalogue defines it."""
    with open(Path(__file__).parent.parent / "datasets.toml", "rb") as file:
        scene = tomllib.load(file)["oakland-urban"]["source"]["oakland"]
    folder = Path(data_dir, scene["folder"])
    rows = np.vstack([np.loadtxt(next(folder.rglob(f"*{part['name']}*"))) for part in scene["parts"]])
    truth = np.full(len(rows), -1)
    for label, declared in enumerate(scene["classes"]):
        truth[np.isin(rows[:, 3], declared["codes"])] = label
    return rows[truth >= 0, :3].astype(np.float32), truth[truth >= 0]


def sample_balls(points):
    """The first hits of each ball in a shuffled cloud, with a small ball padded by its first."""
    order = torch.randperm(len(points), device=points.device)
    balls = torch.empty(len(points), BALL, dtype=torch.long, device=points.device)
    shuffled, axis = points[order], points.std(0).argmax()
    for centres in points[:, axis].argsort().split(2048):
        at = points[centres]
        near = ((shuffled >= at.amin(0) - RADIUS) & (shuffled <= at.amax(0) + RADIUS)).all(1)
        hits = torch.cdist(at - at[0], shuffled[near] - at[0]) <= RADIUS
        counts = hits.cumsum(1)
        wanted = torch.arange(1, BALL + 1, device=points.device).expand(len(at), -1)
        wanted = torch.where(wanted <= counts[:, -1:], wanted, 1)
        balls[centres] = order[near][torch.searchsorted(counts, wanted)]
    return balls


def augmented(balls):
    angles = torch.rand(len(balls), 1, device=balls.device) * math.tau
    x, y, z = balls.unbind(2)
    turned = torch.stack([angles.cos() * x - angles.sin() * y, angles.sin() * x + angles.cos() * y, z], 2)
    return turned + (0.01 * torch.randn_like(turned)).clamp(-0.05, 0.05)


def in_passes(examples, count, random):
    passes = math.ceil(count / len(examples))
    size = min(count, len(examples))
    return np.concatenate([random.choice(examples, size, replace=False) for _ in range(passes)])[:count]


class Run:
    def __init__(self, cloud, classes, device):
        self.cloud, self.device, self.result = cloud, device, Result()
        self.points = torch.from_numpy(cloud).to(device)
        self.balls = sample_balls(self.points)
        self.trainer = Trainer("paper", classes, device)
        self.labels = np.full(len(cloud), -1)
        self.distances = np.full((classes, len(cloud)), np.inf)
        self.random = np.random.default_rng(0)

    def gather(self, centres):
        return self.points[self.balls[centres]] - self.points[centres, None]

    def train(self, given, pseudo):
        average, steady, converged, limit = None, 0, False, self.result.updates + MOST_UPDATES
        while not converged and self.result.updates < limit:
            count = math.ceil(min(EPOCH, len(pseudo) or EPOCH) / HALF) * HALF
            halves = [in_passes(source, count, self.random) for source in (given, pseudo if len(pseudo) else given)]
            centres = np.hstack([half.reshape(-1, HALF) for half in halves])
            classes = torch.from_numpy(self.labels[centres]).to(self.device)
            balls = augmented(self.gather(torch.from_numpy(centres.ravel()).to(self.device)))
            accuracies = [self.trainer.update(*batch) for batch in zip(balls.split(BATCH), classes)]
            self.result.updates += len(accuracies)
            for accuracy in torch.stack(accuracies).tolist():
                if average is None:
                    average = accuracy
                    continue
                change = AVERAGING * (accuracy - average)
                average += change
                steady = steady + 1 if abs(change) < 0.002 else 0
                converged |= steady >= 5

    def predict(self, centres):
        if len(centres) == 0:
            return np.zeros(0), np.zeros(0, int)
        self.result.evaluations += len(centres)
        batches = torch.from_numpy(centres).to(self.device).split(4096)
        predictions = [self.trainer.predict(self.gather(batch)) for batch in batches]
        return (torch.cat(part).cpu().numpy() for part in zip(*predictions))

    def accept(self, points, classes):
        self.labels[points] = classes
        unlabelled = np.flatnonzero(self.labels < 0)
        positions = self.cloud[unlabelled]
        for label in np.unique(classes):
            tree = cKDTree(self.cloud[points[classes == label]], balanced_tree=False)
            distances = tree.query(positions, distance_upper_bound=RADIUS, workers=-1)[0]
            self.distances[label, unlabelled] = np.minimum(self.distances[label, unlabelled], distances)
        return unlabelled

    def propagate(self, given, classes):
        pseudo, unlabelled = np.zeros(0, int), self.accept(given, classes)
        while len(unlabelled) >= (1 - CUTOFF) * len(self.cloud):
            self.train(given, pseudo)
            self.result.rounds += 1
            points = unlabelled[self.distances.min(0)[unlabelled] ** 2 < -VARIANCE * math.log(THRESHOLD)]
            confidence, classes = self.predict(points)
            passes = confidence * np.exp(-self.distances[classes, points] ** 2 / VARIANCE) > THRESHOLD
            if passes.sum() < FALLBACK:
                points = unlabelled
                confidence, classes = self.predict(points)
                passes = confidence > THRESHOLD
            if passes.sum() < FALLBACK:
                self.labels[points] = classes
                return
            pseudo = np.concatenate([pseudo, points[passes]])
            unlabelled = self.accept(points[passes], classes[passes])
        _, self.labels[unlabelled] = self.predict(unlabelled)


def pseudo_dist(cloud, truth, device):
    torch.manual_seed(0)
    classes = range(truth.max() + 1)
    run = Run(cloud, len(classes), device)
    given = np.concatenate([run.random.choice(np.flatnonzero(truth == c), LABELS, replace=False) for c in classes])
    start = time.perf_counter()
    run.propagate(given, truth[given])
    run.result.seconds = time.perf_counter() - start

    labels, truth = np.delete(run.labels, given), np.delete(truth, given)
    scores = [2 * ((labels == c) & (truth == c)).sum() / ((labels == c).sum() + (truth == c).sum()) for c in classes]
    run.result.mean_f = 100 * np.mean(scores)
    return run.result
