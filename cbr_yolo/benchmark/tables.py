"""One table as CSV, Markdown and LaTeX."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cbr_yolo.runs.files import replacing, write_csv

Rows = Sequence[Mapping[str, Any]]
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def as_text(value: object) -> str:
    """A cell, for reading."""
    if isinstance(value, float):
        return "" if value != value else f"{value:.3f}" if abs(value) < 1 else f"{value:.1f}"
    return "" if value is None else " ".join(str(value).split())


def write_tables(stem: Path, rows: Rows, first: Sequence[str]) -> list[list[str]]:
    """The CSV has every column.

    The other two, and the grid that is returned, have those of `first` in use.
    """
    columns = list(dict.fromkeys([*first, *(key for row in rows for key in row)]))
    values = [[round(v, 4) if isinstance(v, float) else v for v in map(row.get, columns)] for row in rows]
    write_csv(stem.with_suffix(".csv"), columns, [[None if v != v else v for v in row] for row in values])
    shown = [column for column in first if any(row.get(column) is not None for row in rows)]
    grid = [shown, *([as_text(row.get(column)) for column in shown] for row in rows)]
    markdown = [
        "| " + " | ".join(re.sub(r"([|<\\\[])", r"\\\1", cell) for cell in row) + " |" for row in grid
    ]
    latex = [
        " & ".join(re.sub(r"[\\~^&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), c) for c in row) + r" \\"
        for row in grid
    ]
    texts = {
        ".md": [markdown[0], "|---" * len(shown) + "|", *markdown[1:]],
        ".tex": [
            rf"\begin{{tabular}}{{l{'r' * (len(shown) - 1)}}}",
            latex[0],
            r"\hline",
            *latex[1:],
            r"\end{tabular}",
        ],
    }
    for suffix, lines in texts.items():
        with replacing(stem.with_suffix(suffix)) as file:
            file.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return grid
