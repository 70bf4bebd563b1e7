"""Run tasks here, one after another, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from cbr_yolo.errors import InputError, reading

Result = TypeVar("Result")


def run_tasks(tasks: Iterable[Callable[[], Result]], scheduler: str | None) -> Iterator[Result]:
    """Yield the results as they come. Dask gives a dead worker's tasks to another."""
    if scheduler is None:
        yield from (task() for task in tasks)
        return
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("--scheduler", "needs Dask: pip install 'cbr-yolo[cluster]'") from None
    with reading(f"--scheduler {scheduler}", what="cannot be reached"):
        client = Client(scheduler, timeout=10, set_as_default=False)
    with client:
        for future in as_completed([client.submit(task, pure=False) for task in tasks], loop=client.loop):
            with reading(f"--scheduler {scheduler}", KilledWorker, what="a task failed there"):
                result = future.result()
            yield result
