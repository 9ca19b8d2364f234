"""Prepares batches in worker processes, and copies each to the GPU while the one before is in use."""

import sys
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from improv_train.device import loader_workers
from improv_train.signals import outlive_stop_request


def load(
    function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], device: torch.device
) -> Generator[Any, None, None]:
    """The named tuple that each call returns, in order, with its tensors on `device`."""
    batches = _prepare(function, calls, device)
    yield from (
        _copy_ahead(batches, device) if device.type == "cuda" else (to_device(b, device) for b in batches)
    )


@dataclass(frozen=True)
class _Calls(Dataset[Any]):
    function: Callable[..., Any]

    def __getitem__(self, arguments: tuple[Any, ...]) -> Any:
        try:
            return self.function(*arguments)
        except Exception as error:  # raised in a worker, its message would be replaced by a traceback
            error.add_note(traceback.format_exc())
            return error


def _prepare(
    function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], device: torch.device
) -> Iterator[Any]:
    loader = DataLoader(
        _Calls(function),
        batch_size=None,
        sampler=calls,
        collate_fn=_unchanged,
        num_workers=loader_workers(device),
        worker_init_fn=outlive_stop_request,
        pin_memory=device.type == "cuda",
    )
    with _without_main_script():
        batches = iter(loader)
    for batch in batches:
        if isinstance(batch, Exception):
            raise batch
        yield batch


@contextmanager
def _without_main_script() -> Iterator[None]:
    """A worker that is not forked, as on macOS and Windows, would run the user's script again."""
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


def _unchanged(batch: Any) -> Any:
    return batch


def _copy_ahead(batches: Iterator[Any], device: torch.device) -> Iterator[Any]:
    """Copies on a stream of their own, which does not queue behind the passes already launched."""
    copying, computing = torch.cuda.Stream(device), torch.cuda.current_stream(device)
    for pinned in batches:
        with torch.cuda.stream(copying):
            batch = to_device(pinned, device)
        computing.wait_stream(copying)
        for field in batch:
            if isinstance(field, Tensor):
                field.record_stream(computing)  # or the next copy could reuse its memory too soon
        yield batch


def to_device(batch: Any, device: torch.device) -> Any:
    overlap = device.type == "cuda"
    return batch._make(f.to(device, non_blocking=overlap) if isinstance(f, Tensor) else f for f in batch)
