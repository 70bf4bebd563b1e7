"""What every command does alike: stay offline, show progress, and fail in one line."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from cbr_yolo.errors import InputError
from cbr_yolo.offline import stay_offline
from cbr_yolo.progress import Progress

LOG_EVERY_S = 15


def new_app(about: str | None = None) -> typer.Typer:
    """A command with plain help, which starts faster than the styled kind."""
    return typer.Typer(
        help=about,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def run_app(app: typer.Typer) -> None:
    """Run a command. Bad input and a failing disk end it with one line and the status 1."""
    stay_offline()
    for stream in (sys.stdout, sys.stderr):  # a Chinese file name must not end a run on a Western console
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()  # on Windows, where the shell does not, this also expands wildcards
    except InputError as error:
        sys.exit(f"error: {error}")
    except ImportError as error:
        if not re.search(r"lib(GL|xcb|glib|gthread)", str(error)):
            raise
        from importlib.metadata import version

        headless = f"opencv-python-headless=={version('opencv-python')}"
        sys.exit(
            "error: OpenCV needs a desktop's libraries. Run: pip install "
            f"--force-reinstall --no-deps {headless}"
        )
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")


def announce(message: str) -> None:
    """A line for the person watching, apart from the results."""
    typer.echo(message, err=True)


def finish(skipped: Sequence[InputError]) -> None:
    """Name the files that a batch passed over, and exit with 1 if there were any."""
    for error in skipped:
        typer.echo(f"error: {error}", err=True)
    if skipped:
        raise typer.Exit(1)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar in a terminal, or a line now and then in a log."""
    if not sys.stderr.isatty():
        logged_at = time.monotonic()

        def log(stage: str, done: float, total: float | None) -> None:
            nonlocal logged_at
            if time.monotonic() - logged_at > LOG_EVERY_S:
                logged_at = time.monotonic()
                typer.echo(f"{stage}: {done / total:.0%}" if total else stage, err=True)

        yield log
        return

    import rich.console
    import rich.markup
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        current: dict[str, rich.progress.TaskID] = {}

        def update(stage: str, done: float, total: float | None) -> None:
            if stage not in current:
                if current:
                    bar.remove_task(current.popitem()[1])
                current[stage] = bar.add_task(rich.markup.escape(stage), total=total)
            bar.update(current[stage], completed=done)

        yield update
