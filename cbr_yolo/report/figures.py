"""Plots for researchers, as PNG. The farm pages draw their own SVG, and never pay for Matplotlib."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def to_png(figure: Figure) -> bytes:
    """Encode a figure."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110, bbox_inches="tight")
    return file.getvalue()


def plain(text: str) -> str:
    """Keep a name with dollar signs from being read as mathematics."""
    return text.replace("$", r"\$")


def draw_confusion(axes: Axes, names: Sequence[str], counts: np.ndarray, title: str = "") -> None:
    """A row for each true class, shaded by its own shares."""
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        color = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=color, fontsize=8)
    axes.set_xticks(range(len(names)), map(plain, names), rotation=45, ha="right", fontsize=8)
    axes.set_yticks(range(len(names)), map(plain, names), fontsize=8)
    axes.set(xlabel="predicted", ylabel="true", title=plain(title))


def confusion_png(names: Sequence[str], counts: np.ndarray) -> bytes:
    """One confusion matrix."""
    figure = Figure((4.5, 4.5))
    draw_confusion(figure.subplots(), names, counts)
    return to_png(figure)
