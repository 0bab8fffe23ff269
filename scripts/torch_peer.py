#!/usr/bin/env python3
"""Time pointbench's networks beside the same ones in PyTorch, and print a Markdown table.

    torch_peer.py BINARY [--device cpu|cuda|wgpu] [--stage STAGE]... [--repeats N] [--whole-run DATA_DIR]

It needs torch, a C++ compiler, and for --whole-run also numpy and scipy.
On the CPU it takes the fastest of eager and compiled, in f32 and bf16. On a GPU it times each form in torch_gpu.py.
PyTorch takes a CUDA device if pointbench is on a GPU and there is one, and else the CPU. --whole-run is eager f32.
"""

import argparse
import csv
import io
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch
import torch_gpu
from torch_pointnet import BALL, BATCH, Trainer

STAGES = ["paper-train", "paper-infer", "compact-train", "compact-infer"]
SECONDS = 3


def rate(call, samples):
    """Samples a second, after a warm-up."""
    for _ in range(3):
        call()
    start, done = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        call()
        done += samples
    return done / (time.perf_counter() - start)


def forms():
    """The name of each form of PyTorch to try, whether it is compiled, and whether it computes in bf16."""
    precisions = ["f32", "bf16"] if torch.ops.mkldnn._is_mkldnn_bf16_supported() else ["f32"]
    return [(f"{mode} {name}", mode == "compiled", name == "bf16") for mode in ["eager", "compiled"] for name in precisions]


def fastest_form(make_call, samples, device):
    """The name of the form in which `make_call(is_compiled)` is fastest, and a function that times it."""

    def timer(is_compiled, is_bf16):
        call = make_call(is_compiled)

        def timed():
            with torch.autocast(device.type, torch.bfloat16, enabled=is_bf16, cache_enabled=False):
                return rate(call, samples)

        return timed

    torch.compiler.reset()
    timers = [(name, timer(*form)) for name, *form in forms()]
    return max(timers, key=lambda entry: entry[1]())


def peer_timer(stage, device):
    """PyTorch gets its batches ready-made, while pointbench also gathers and augments them."""
    network, task = stage.split("-")
    balls = torch.rand(BATCH, BALL, 3, device=device)
    classes = torch.randint(5, (BATCH,), device=device)

    def make_call(is_compiled):
        trainer = Trainer(network, classes=5, device=device)
        if is_compiled:
            # Freezing folds batch norm into the weights, which only prediction allows.
            trainer.model.compile(options={"freezing": task == "infer"})
        return lambda: trainer.update(balls, classes) if task == "train" else trainer.predict(balls)

    return fastest_form(make_call, BATCH, device)


def our_rate(stage, options):
    command = [options.binary, "bench", stage, "--device", options.device]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    row = next(csv.DictReader(io.StringIO(output)))
    return int(row["items"]) / float(row["seconds"])


def compare_stages(options, device):
    print("| samples/s | fastest form | PyTorch | pointbench | ratio |\n|---|---|---:|---:|---:|")
    for stage in options.stage or STAGES:
        form, peer_rate = peer_timer(stage, device)
        turns = [(peer_rate(), our_rate(stage, options)) for _ in range(options.repeats)]
        theirs, ours = (statistics.median(side) for side in zip(*turns))
        print(f"| `{stage}` | {form} | {theirs:,.0f} | {ours:,.0f} | {ours / theirs:.1f}x |", flush=True)


def compare_whole_run(options, device):
    from torch_pseudo import load_oakland, pseudo_dist

    with tempfile.TemporaryDirectory() as out:
        command = [options.binary, "run", "yao-table1", "--method", "pseudo-dist", "--seeds", "1"]
        command += ["--set", "network=paper", "--device", options.device]
        command += ["--data-dir", options.whole_run, "--out", out]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        ours = time.perf_counter() - start
        with open(Path(out, "yao-table1", "scores.csv"), newline="") as scores:
            our_f = float(next(csv.DictReader(scores))["mean_f"])
    peer = pseudo_dist(*load_oakland(options.whole_run), device)

    print("\n| one `pseudo-dist` run, paper network | seconds | mean F | what is timed |\n|---|---:|---:|---|")
    work = f"{peer.rounds} rounds, {peer.updates:,} updates and {peer.evaluations:,} evaluations"
    print(f"| PyTorch | {peer.seconds:.1f} | {peer.mean_f:.1f} | {work}; not loading or the ball query |")
    print(f"| pointbench | {ours:.1f} | {our_f:.1f} | the whole process |")
    print(f"| ratio | {peer.seconds / ours:.1f}x | | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary", help="the pointbench program")
    parser.add_argument("--device", choices=["cpu", "cuda", "wgpu"], default="cpu")
    parser.add_argument("--stage", choices=STAGES, action="append", help="[default: all]")
    parser.add_argument("--repeats", type=int, default=3, help="turns for each side on the CPU; the median counts")
    parser.add_argument("--runs", type=int, default=16, help="the networks that PyTorch trains as one batch on a GPU")
    parser.add_argument("--whole-run", metavar="DATA_DIR", help="also time pseudo-dist on oakland-urban")
    options = parser.parse_args()

    device = torch.device("cuda" if options.device != "cpu" and torch.cuda.is_available() else "cpu")
    where = torch.cuda.get_device_name() if device.type == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"PyTorch {torch.__version__} on {where}; pointbench on {options.device}.\n")
    if options.device == "cpu":
        compare_stages(options, device)
    else:
        torch_gpu.compare(options.stage or STAGES, lambda stage: our_rate(stage, options), device, options.runs)
    if options.whole_run:
        compare_whole_run(options, device)


if __name__ == "__main__":
    main()
