"""Measures one workload's PyTorch twin as bench_step measures ours, and prints one line of JSON.

usage: python3 -m bench.pytorch_step MODE WORKLOAD DEVICE SECONDS

MODE is eager, eager-graph (replayed as a CUDA graph) or a mode of torch.compile.
"""

import importlib
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch.profiler import ProfilerActivity, profile

SAMPLES = 9


def seconds_per_step(step: Callable[[], None], repeats: int, device: str) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    if device == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


def peak_cpu_bytes(step: Callable[[], None]) -> int:
    """The CPU allocator keeps no count, so this adds up the profiler's record of its calls."""
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as record:
        step()
    assert record.profiler is not None and record.profiler.kineto_results is not None
    calls = [event for event in record.profiler.kineto_results.events() if event.name() == "[memory]"]
    calls.sort(key=lambda event: event.start_ns())
    return int(max(itertools.accumulate(event.nbytes() for event in calls)))


def main() -> None:
    mode, name, device, seconds = sys.argv[1], sys.argv[2], sys.argv[3], float(sys.argv[4])
    model, inputs = importlib.import_module(f"{name}.twin").workload(device)
    run = model if mode.startswith("eager") else torch.compile(model, mode=mode)

    def step() -> None:
        model.zero_grad(set_to_none=True)
        run(*inputs).backward()

    first_seconds = seconds_per_step(step, 1, device)
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    seconds_per_step(step, 3, device)
    model.zero_grad(set_to_none=True)
    if device == "cuda":
        peak = torch.cuda.max_memory_allocated()
    else:
        peak = sum(t.nbytes for t in [*model.parameters(), *model.buffers(), *inputs]) + peak_cpu_bytes(step)

    action: Callable[[], None] = step
    if mode == "eager-graph":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        action = graph.replay
    repeats = max(1, int(seconds / SAMPLES / seconds_per_step(action, 1, device)))
    median = statistics.median(seconds_per_step(action, repeats, device) for _ in range(SAMPLES))

    result = {
        "seconds": median,
        "first_seconds": first_seconds,
        "peak_bytes": peak,
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "dtype": str(next(model.parameters()).dtype).removeprefix("torch."),
        "input": list(inputs[0].shape),
        "version": torch.__version__,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
