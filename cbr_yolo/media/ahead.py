"""Read ahead on another thread, so that decoding overlaps with inference."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def read_ahead(items: Iterator[Item], depth: int = 8) -> Iterator[Item]:
    """Yield the same items and raise the same errors, with up to `depth` prepared in advance."""
    with ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, items) for _ in range(depth))
        try:
            while not isinstance(coming[0].exception(), StopIteration):
                coming.append(reader.submit(next, items))
                yield coming.popleft().result()
        finally:
            reader.shutdown(cancel_futures=True)
