"""Where the work runs, in what precision, and how fast it could be."""

import os
import time

import torch
from torch import nn

from improv_train.errors import require

MAX_LOADER_WORKERS = 16
# Dense bfloat16, from NVIDIA's data sheets. The first name that matches counts.
PEAK_TFLOPS = {"H100 PCIe": 756, "H100 NVL": 835, "H200 NVL": 835, "H100": 989, "H200": 989, "A100": 312}
LARGE_GPU_BYTES = 64 * 2**30


def best_device() -> torch.device:
    """The GPU if there is one. IMPROV_DEVICE can insist on it, or on the CPU."""
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    present = {best.type, "cpu"}
    asked = os.environ.get("IMPROV_DEVICE", "").lower() or best.type
    require(
        asked in present, f"IMPROV_DEVICE is {asked}, and this machine has {' and '.join(sorted(present))}"
    )
    return torch.device(asked)


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on GPUs and CPUs that have it in hardware; float32 elsewhere."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def synchronize(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def loader_workers(device: torch.device) -> int:
    """Processes that prepare batches. On a CPU they would only take the model's cores."""
    if device.type == "cpu":
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(1, min(MAX_LOADER_WORKERS, share - 1))  # one core drives the GPU


def default_micro_batch(device: torch.device) -> int:
    """A large GPU finishes a small pass sooner than Python can launch the next."""
    large = device.type == "cuda" and torch.cuda.get_device_properties(device).total_memory > LARGE_GPU_BYTES
    return 256 if large else 64


def compile_blocks(model: nn.Module) -> None:
    """Compiles each block of every stack. Like blocks share their code, so depth adds no compile time."""
    for stack in model.modules():
        if isinstance(stack, nn.ModuleList):
            for block in stack:
                block.compile(dynamic=False)


def peak_flops(device: torch.device) -> float:
    """A second's FLOPs by the data sheet, or else in the fastest of a few large matrix products."""
    for name, tflops in PEAK_TFLOPS.items():
        if name in device_name(device):
            return tflops * 1e12
    side = 512 if device.type == "cpu" else 4096
    matrix, seconds = torch.ones(side, side, device=device), []
    with mixed_precision(device):
        for _ in range(8):
            started = time.perf_counter()
            torch.mm(matrix, matrix)
            synchronize(device)
            seconds.append(time.perf_counter() - started)
    return 2 * side**3 / min(seconds)
