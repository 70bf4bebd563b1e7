"""Read ahead on another thread, so that decoding overlaps with inference."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Generic, TypeVar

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


class Prefetch(Generic[Item]):
    """Reads the files in `order`, each while the caller works on the one before.

    Errors come when theirs is asked for.
    """

    def __init__(self, read: Callable[[Path], Item], order: Sequence[Path], depth: int = 4) -> None:
        self._read, self._order, self._depth = read, order, depth
        self._places, self._reader = {path: place for place, path in enumerate(order)}, ThreadPoolExecutor(2)
        self._coming: dict[Path, Future[Item]] = {}

    def __call__(self, path: Path) -> Item:
        wanted = self._order[self._places[path] : self._places[path] + self._depth]
        self._coming = {one: self._coming.get(one) or self._reader.submit(self._read, one) for one in wanted}
        return self._coming.pop(path).result()
