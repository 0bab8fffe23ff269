"""PyTorch at its best on a GPU: each step is one CUDA graph, and is also compiled, in bf16, and batched over runs.

Compiling takes far longer than timing. So each form is prepared in a process of its own, all at once, and then each is
timed while the others wait. On a CPU there are no graphs, which serves only to try this script.
"""

import multiprocessing
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NamedTuple

import torch
from torch_pointnet import BALL, BATCH, NETWORKS, stacked

CLASSES = 5
PREDICTION_BATCH = 4096
LARGE_PREDICTION_BATCH = 16384
SECONDS = 1.5
PREPARATION_SECONDS = 150


class Form(NamedTuple):
    stage: str
    is_compiled: bool
    is_batched: bool = False
    runs: int = 1


def make_step(form: Form, device: torch.device) -> tuple[Callable[[], None], int]:
    """One step on a ready-made batch, and the samples in it."""
    network, task = form.stage.split("-")
    model = NETWORKS[network](CLASSES)
    model = (stacked(model, form.runs) if form.runs > 1 else model).to(device).train(task == "train")
    if form.is_compiled:
        # Freezing folds batch norm into the weights, which only prediction allows.
        model.compile(options={"freezing": task == "infer"})
    samples = form.runs * BATCH if task == "train" else LARGE_PREDICTION_BATCH if form.is_batched else PREDICTION_BATCH
    balls, classes = torch.rand(samples, BALL, 3, device=device), torch.randint(CLASSES, (samples,), device=device)
    optimiser = torch.optim.Adam(model.parameters(), fused=True, capturable=device.type == "cuda")

    def forward() -> tuple[torch.Tensor, torch.Tensor]:
        with torch.autocast(device.type, torch.bfloat16, enabled=form.is_compiled, cache_enabled=False):
            scores, penalty = model(balls)
        return scores.float(), penalty

    def train() -> None:
        optimiser.zero_grad()
        scores, penalty = forward()
        (form.runs * torch.nn.functional.cross_entropy(scores, classes) + penalty).backward()
        optimiser.step()

    @torch.no_grad()
    def infer() -> None:
        forward()[0].softmax(1).max(1)

    return train if task == "train" else infer, samples


def captured(step: Callable[[], None]) -> Callable[[], None]:
    """`step` as a CUDA graph. PyTorch asks for the warm-up to be on another stream."""
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def serve(form: Form, device: torch.device, parent: Connection) -> None:
    """Prepares `form`, says so, and sends its samples a second when it is told to."""
    step, samples = make_step(form, device)
    # The graph does not keep alive the tensors that `step` holds.
    call, calls = (captured(step), 20) if device.type == "cuda" else (step, 1)

    def burst() -> int:
        for _ in range(calls):
            call()
        if device.type == "cuda":
            torch.cuda.synchronize()
        return calls * samples

    burst()
    parent.send(None)
    parent.recv()
    start, done = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        done += burst()
    parent.send(done / (time.perf_counter() - start))


def rates(forms: list[Form], device: torch.device) -> dict[Form, float]:
    """The samples a second of each form, but those that fail or are not ready in time."""
    context, workers, ready, found = multiprocessing.get_context("spawn"), [], [], {}
    for form in forms:
        ours, theirs = context.Pipe()
        process = context.Process(target=serve, args=(form, device, theirs))
        process.start()
        theirs.close()
        workers.append((form, process, ours))
    deadline = time.monotonic() + PREPARATION_SECONDS
    for form, process, pipe in workers:
        if pipe.poll(max(0, deadline - time.monotonic())):
            ready.append((form, process, pipe))
        else:
            process.kill()
    for form, process, pipe in ready:
        try:
            pipe.send(pipe.recv())
            found[form] = pipe.recv()
        except (EOFError, OSError):
            pass  # The process has printed why it failed.
        process.join()
    return found


def compare(stages: list[str], our_rate: Callable[[str], float], device: torch.device, runs: int) -> None:
    """Prints a row for each stage, and fails if a figure is missing."""
    columns = {
        stage: [Form(stage, False), Form(stage, True), Form(stage, True, True, runs if stage.endswith("train") else 1)]
        for stage in stages
    }
    forms = [form for row in columns.values() for form in row]
    found = rates(forms, device)

    graph = "CUDA graph" if device.type == "cuda" else "on the CPU"
    peer = f"PyTorch, {graph}, f32 | also compiled, bf16 | also {runs} runs, or {LARGE_PREDICTION_BATCH:,} balls, at once"
    print(f"| samples/s | pointbench | batched | {peer} | best to best |\n|---|--:|--:|--:|--:|--:|--:|")
    for stage, row in columns.items():
        ours = [our_rate(stage)] + ([our_rate(f"{stage}-batched")] if stage.endswith("train") else [])
        theirs = [found.get(form) for form in row]
        ratio = "" if None in theirs else f"{max(ours) / max(filter(None, theirs)):.2f}x"
        cells = [["not run" if rate is None else f"{rate:,.0f}" for rate in side] for side in (ours, theirs)]
        print(f"| `{stage}` | {' | '.join(cells[0] + [''] * (2 - len(ours)) + cells[1])} | {ratio} |", flush=True)
    if len(found) < len(forms):
        raise SystemExit(f"PyTorch failed, or took over {PREPARATION_SECONDS} s to prepare, in some forms")
