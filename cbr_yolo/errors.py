"""The error that users see as one line."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

UNFAMILIAR = "unfamiliar view"


class InputError(Exception):
    """A file or setting that cannot be used, and why."""

    def __init__(self, subject: object, cause: str) -> None:
        super().__init__(str(subject), " ".join(cause.split()))
        self.subject, self.cause = self.args

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}"


@contextmanager
def reading(subject: object, *also: type[Exception], what: str = "cannot be read") -> Iterator[None]:
    """Turn a library's complaint about a file into an `InputError` that names the file."""
    expected: tuple[type[Exception], ...] = (OSError, ValueError, *also)
    try:
        yield
    except expected as error:
        # Some libraries end their message with the open file, which `subject` already names.
        cause = str(getattr(error, "strerror", None) or error).partition(" <_io.")[0]
        raise InputError(subject, f"{what}: {cause}") from error


class Unscorable(Exception):
    """A view that gets no score. Its text is the row's `status`."""
