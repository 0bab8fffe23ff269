"""pointbench's two networks in eager PyTorch, in the fastest stock form: linear layers on rows, and fused Adam."""

import torch
from torch import nn

BALL = 32
BATCH = 128


def hidden(widths, dropout=False):
    layers = []
    for inputs, outputs in zip(widths, widths[1:]):
        linear = nn.Linear(inputs, outputs, bias=False)
        nn.init.xavier_uniform_(linear.weight)
        layers += [linear, nn.BatchNorm1d(outputs, eps=1e-3), nn.ReLU(inplace=True)]
        layers += [nn.Dropout(0.3)] if dropout else []
    return nn.Sequential(*layers)


class Tower(nn.Module):
    """Shared layers, the maximum over each ball, dense layers and a linear output."""

    def __init__(self, shared, dense, outputs, dropout):
        super().__init__()
        self.shared = hidden(shared)
        self.dense = hidden(shared[-1:] + dense, dropout)
        self.output = nn.Linear(dense[-1], outputs)

    def forward(self, balls):
        points = self.shared(balls.flatten(0, 1)).unflatten(0, balls.shape[:2])
        # amax is the faster forwards, and max with its indices the faster backwards.
        return self.output(self.dense(points.max(1).values if self.training else points.amax(1)))


def transform_net(width):
    net = Tower([width, 64, 128, 1024], [512, 256], width * width, dropout=False)
    net.output.weight.data.zero_()
    net.output.bias.data = torch.eye(width).flatten()
    return net


class Compact(Tower):
    def __init__(self, classes):
        super().__init__([3, 32, 64, 128], [64], classes, dropout=True)

    def forward(self, balls):
        return super().forward(balls), 0


class Paper(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.input_net, self.feature_net = transform_net(3), transform_net(64)
        self.stem = hidden([3, 64, 64])
        self.tower = Tower([64, 64, 128, 1024], [512, 256], classes, dropout=True)
        self.register_buffer("identity", torch.eye(64))

    def forward(self, balls):
        balls = balls @ self.input_net(balls).view(-1, 3, 3)
        features = self.stem(balls.flatten(0, 1)).unflatten(0, balls.shape[:2])
        matrices = self.feature_net(features).view(-1, 64, 64)
        scores = self.tower(features @ matrices)
        if not self.training:
            return scores, 0
        return scores, 0.001 * 0.5 * (matrices @ matrices.mT - self.identity).square().sum()


class StackedLinear(nn.Module):
    """A linear layer for each of several runs, whose rows follow one another."""

    def __init__(self, linear, runs):
        super().__init__()
        self.weight = nn.Parameter(linear.weight.detach().T.repeat(runs, 1, 1))
        self.bias = None if linear.bias is None else nn.Parameter(linear.bias.detach().repeat(runs, 1, 1))

    def forward(self, rows):
        rows = rows.unflatten(0, (len(self.weight), -1))
        return (rows @ self.weight if self.bias is None else self.bias.baddbmm(rows, self.weight)).flatten(0, 1)


class StackedNorm(nn.Module):
    """The same for batch norm, in training."""

    def __init__(self, norm, runs):
        super().__init__()
        self.eps, self.momentum, shape = norm.eps, norm.momentum, (runs, 1, norm.num_features)
        self.scale, self.shift = nn.Parameter(torch.ones(shape)), nn.Parameter(torch.zeros(shape))
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))

    def forward(self, rows):
        values = rows.unflatten(0, (len(self.scale), -1)).float()
        variance, mean = torch.var_mean(values, 1, correction=0, keepdim=True)
        self.mean.lerp_(mean.detach(), self.momentum)
        self.variance.lerp_(variance.detach(), self.momentum)
        values = (values - mean) * (self.scale * (variance + self.eps).rsqrt()) + self.shift
        return values.flatten(0, 1).to(rows.dtype)


def stacked(module, runs):
    """Turns a network into `runs` independent copies that share every launch."""
    if kind := {nn.Linear: StackedLinear, nn.BatchNorm1d: StackedNorm}.get(type(module)):
        return kind(module, runs)
    for name, child in module.named_children():
        setattr(module, name, stacked(child, runs))
    return module


NETWORKS = {"compact": Compact, "paper": Paper}


class Trainer:
    def __init__(self, network, classes, device):
        self.model = NETWORKS[network](classes).to(device)
        self.optimiser = torch.optim.Adam(self.model.parameters(), fused=True)
        self.samples, self.decays = 0, None

    def update(self, balls, classes):
        """One step. The accuracy stays on the device."""
        self.follow_schedule()
        if not self.model.training:
            self.model.train()
        scores, penalty = self.model(balls)
        self.optimiser.zero_grad()
        (nn.functional.cross_entropy(scores, classes) + penalty).backward()
        self.optimiser.step()
        self.samples += len(balls)
        return (scores.detach().argmax(1) == classes).float().mean()

    @torch.inference_mode()
    def predict(self, balls):
        """The confidence and the class of each ball."""
        if self.model.training:
            self.model.eval()
        return self.model(balls)[0].softmax(1).max(1)

    def follow_schedule(self):
        if self.decays == self.samples // 200_000:
            return
        self.decays = self.samples // 200_000
        self.optimiser.param_groups[0]["lr"] = max(1e-3 * 0.7**self.decays, 1e-5)
        for module in self.model.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.momentum = max(0.5 * 0.5**self.decays, 0.01)
