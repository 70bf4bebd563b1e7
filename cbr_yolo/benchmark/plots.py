"""The CBR-YOLO paper's figures, from a benchmark's results."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from cbr_yolo.benchmark.tables import Rows
from cbr_yolo.metrics.boxes import RECALLS
from cbr_yolo.report.figures import draw_confusion, plain, to_png

Results = Mapping[str, Mapping[str, Any]]


def _style(index: int) -> dict[str, Any]:
    return {"color": colormaps["tab10"](index % 10), "linestyle": ("-", "--", ":", "-.")[index // 10 % 4]}


def against_latency(rows: Rows, key: str) -> bytes:
    """`key` for each model that has it, with its interval."""
    figure = Figure((7, 4.5))
    axes = figure.subplots()
    for index, row in enumerate(row for row in rows if row.get(key) is not None and row.get("latency_ms")):
        x, color = row["latency_ms"], _style(index)["color"]
        axes.plot(
            [x, x], [row.get(f"{key}_{end}", row[key]) for end in ("low", "high")], color=color, alpha=0.4
        )
        axes.plot(x, row[key], "os^D"[index // 10 % 4], color=color, label=plain(row["model"]))
    axes.set(xscale="log", xlabel="latency (ms)", ylabel=key)
    if axes.lines:
        axes.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    return to_png(figure)


def radar(rows: Rows) -> bytes:
    """Each measure as a share of the best model's, so that further out is always better."""
    spokes = {"precision": 1, "recall": 1, "map50": 1, "params": -1, "gflops": -1, "latency_ms": -1}
    values = np.array([[max(row[key], 1e-9) ** sign for key, sign in spokes.items()] for row in rows])
    figure, angles = Figure((6, 5)), np.linspace(0, 2 * np.pi, len(spokes) + 1)
    axes = figure.add_subplot(projection="polar")
    for index, (row, shares) in enumerate(zip(rows, values / values.max(0), strict=True)):
        axes.plot(angles, [*shares, shares[0]], label=plain(row["model"]), **_style(index))
    axes.set_xticks(angles[:-1], [key if sign > 0 else f"1 / {key}" for key, sign in spokes.items()])
    axes.tick_params(pad=12)
    axes.legend(fontsize=8, loc="center left", bbox_to_anchor=(1.25, 0.5))
    return to_png(figure)


def _curves(results: Results, points: Callable[[Any], tuple[Any, Any]], **labels: str) -> bytes:
    figure = Figure((7, 4.5))
    axes = figure.subplots()
    for index, (name, result) in enumerate(results.items()):
        axes.plot(*points(result), label=plain(name), **_style(index))
    axes.set(**labels)
    axes.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    return to_png(figure)


def detector_plots(rows: Rows, results: Results, names: Sequence[str]) -> dict[str, bytes]:
    """By caption. `results` has each model's first seed."""
    columns = min(4, len(results))
    figure = Figure((3.3 * columns, 3.3 * -(-len(results) // columns)), layout="constrained")
    for index, (name, result) in enumerate(results.items(), start=1):
        axes = figure.add_subplot(-(-len(results) // columns), columns, index)
        draw_confusion(axes, [*names, "background"], np.array(result["confusion"]), name)
    scored = [row for row in rows if row["model"] in results and row.get("latency_ms")]
    return {
        "Accuracy against latency": against_latency(rows, "map50"),
        **({"Six measures at once": radar(scored)} if scored else {}),
        "Precision against recall, at IoU 0.5": _curves(
            results, lambda r: (RECALLS, r["curve"]), xlabel="recall", ylabel="precision"
        ),
        "Training loss. Families have different losses, so compare only their shapes": _curves(
            results,
            lambda r: (np.linspace(0, 1, len(r["losses"])), r["losses"]),
            xlabel="share of training",
            ylabel="loss",
            yscale="log",
        ),
        "Confusion, from a confidence of 0.35": to_png(figure),
    }
