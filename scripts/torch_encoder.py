#!/usr/bin/env python3
"""Check pointbench's image encoders against PyTorch, time both side by side, and print a Markdown table.

    cargo build --release --example encoder_features
    torch_encoder.py target/release WEIGHTS [--stage STAGE]... [--repeats N]

WEIGHTS is the folder `weights` of pointbench's cache, or any other with timm/NAME/model.safetensors.
It needs torch, numpy and safetensors. The exit status is 1 if the activations disagree.
"""

import argparse
import statistics
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.numpy import load_file
from torch_peer import fastest_form

MODELS = {"vgg16": "vgg16.tv_in1k", "vgg16-fc": "vgg16.tv_in1k", "resnet18": "resnet18.a1_in1k"}
VGG16 = [[0, 2], [5, 7], [10, 12, 14], [17, 19, 21], [24, 26, 28]]
WIDTH, HEIGHT = 1248, 384
TOLERANCE = 1e-3


def vgg16(weights, x, dense):
    def convolve(name, x):
        filters = weights[f"{name}.weight"]
        return F.relu_(F.conv2d(x, filters, weights[f"{name}.bias"], padding=filters.shape[-1] // 2))

    maps = [x]
    for stage in VGG16:
        for number in stage:
            x = convolve(f"features.{number}", x)
        x = F.max_pool2d(x, 2)
        maps.append(x)
    if dense:
        return [*maps[3:5], convolve("pre_logits.fc2", convolve("pre_logits.fc1", x))]
    return [maps[0], *maps[2:]]


def resnet18(weights, x):
    def normed(name, norm, x, stride=1):
        filters = weights[f"{name}.weight"]
        x = F.conv2d(x, filters, stride=stride, padding=filters.shape[-1] // 2)
        return F.batch_norm(x, *(weights[f"{norm}.{part}"] for part in ["running_mean", "running_var", "weight", "bias"]))

    maps = [x]
    x = F.max_pool2d(F.relu_(normed("conv1", "bn1", x, 2)), 3, 2, 1)
    for layer in range(1, 5):
        for block in range(2):
            name, stride = f"layer{layer}.{block}", 2 if layer > 1 and block == 0 else 1
            inner = F.relu_(normed(f"{name}.conv1", f"{name}.bn1", x, stride))
            shortcut = normed(f"{name}.downsample.0", f"{name}.downsample.1", x, 2) if stride == 2 else x
            x = F.relu_(normed(f"{name}.conv2", f"{name}.bn2", inner) + shortcut)
        maps.append(x)
    return maps


def encoder(stage, file, pixels, layout):
    """A call that gives the maps of `pixels`, with all tensors in this memory `layout`."""
    weights = {name: torch.from_numpy(w) for name, w in load_file(file).items()}
    weights = {name: w.contiguous(memory_format=layout) if w.dim() == 4 else w for name, w in weights.items()}
    x = (torch.from_numpy(pixels) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    x = x.permute(2, 0, 1)[None].contiguous(memory_format=layout)
    return lambda: resnet18(weights, x) if stage == "resnet18" else vgg16(weights, x, dense=stage == "vgg16-fc")


def png(pixels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


def run_ours(stage, file, pixels, build, *folder):
    """Writes pointbench's maps into the `folder`, or without one returns its images a second."""
    with tempfile.TemporaryDirectory() as temporary:
        image = Path(temporary, "image.png")
        image.write_bytes(png(pixels))
        return subprocess.check_output([build / "examples" / "encoder_features", stage, file, image, *folder])


def worst_difference(stage, file, pixels, build):
    """The largest difference in any map, as a share of that map's largest value."""
    with tempfile.TemporaryDirectory() as folder:
        run_ours(stage, file, pixels, build, folder)
        theirs = [map[0].permute(1, 2, 0).numpy() for map in encoder(stage, file, pixels, torch.channels_last)()]
        ours = [np.fromfile(Path(folder, f"{index}.f32"), "f4").reshape(map.shape) for index, map in enumerate(theirs)]
    return np.max([np.abs(one - other).max() / np.abs(other).max() for one, other in zip(ours, theirs)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="Cargo's folder of release builds")
    parser.add_argument("weights", type=Path)
    parser.add_argument("--stage", choices=MODELS, action="append", help="[default: all]")
    parser.add_argument("--repeats", type=int, default=3, help="turns for each side; 0 only checks")
    options = parser.parse_args()

    torch.set_grad_enabled(False)
    # Blocks with noise on them, so that coarse and fine filters both respond.
    random = np.random.default_rng(0)
    blocks = random.integers(0, 200, (HEIGHT // 24, WIDTH // 24, 3)).repeat(24, 0).repeat(24, 1)
    pixels = (blocks + random.integers(0, 56, blocks.shape)).astype(np.uint8)

    print(f"PyTorch {torch.__version__} on {torch.get_num_threads()} CPU threads.\n")
    print("| images/s | worst difference | fastest form | PyTorch | pointbench | ratio |")
    print("|---|--:|---|--:|--:|--:|")
    agrees = True
    for stage in options.stage or MODELS:
        file = options.weights / "timm" / MODELS[stage] / "model.safetensors"
        difference = worst_difference(stage, file, pixels, options.build)
        agrees &= bool(difference < TOLERANCE)
        cells = [""] * 4
        if options.repeats:
            eager = encoder(stage, file, pixels, torch.channels_last)
            compiled = torch.compile(eager, options={"freezing": True})
            form, peer_rate = fastest_form(lambda is_compiled: compiled if is_compiled else eager, 1, torch.device("cpu"))
            turns = [(peer_rate(), float(run_ours(stage, file, pixels, options.build))) for _ in range(options.repeats)]
            theirs, own = (statistics.median(side) for side in zip(*turns))
            cells = [form, f"{theirs:.2f}", f"{own:.2f}", f"{own / theirs:.1f}x"]
        print(f"| `{stage}` | {difference:.0e} | {' | '.join(cells)} |", flush=True)
    sys.exit(0 if agrees else 1)


if __name__ == "__main__":
    main()
