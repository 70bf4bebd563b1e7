"""The detector suite: check the dataset, run every trial, and gather the rows."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.benchmark.cost import detector_cost, time_side_by_side
from cbr_yolo.benchmark.entries import Entries
from cbr_yolo.benchmark.trial import Trial
from cbr_yolo.data.checking import check_dataset
from cbr_yolo.data.labelled import Labelled
from cbr_yolo.errors import InputError
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.cluster import run_tasks

MODELS = "models"


@dataclass
class Sweep:
    """Each model's results so far, and the failures."""

    results: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    failures: list[InputError] = field(default_factory=list)

    def run(
        self, tasks: Sequence[tuple[str, Callable[..., Any]]], scheduler: str | None, progress: Progress
    ) -> None:
        """One task's failure, whatever its kind, stops no other."""

        def named(name: str) -> Progress:
            return (
                silent if scheduler else lambda stage, done, total: progress(f"{name}: {stage}", done, total)
            )

        attempts = (
            functools.partial(_attempt, name, functools.partial(task, progress=named(name)))
            for name, task in tasks
        )
        for done, (name, result) in enumerate(run_tasks(attempts, scheduler), start=1):
            progress("Models", done, len(tasks))
            if isinstance(result, InputError):
                self.failures.append(result)
            else:
                self.results.setdefault(name, []).append(result)


def _attempt(name: str, task: Callable[[], Any]) -> tuple[str, Any]:
    try:
        return name, task()
    except Exception as error:
        return name, InputError(name, f"failed: {error or type(error).__name__}"[:300])


def checked_splits(data: Path, progress: Progress) -> tuple[list[str], list[Labelled], list[Labelled]]:
    """The classes, the training photos, and the test photos, or the validation ones if there are none."""
    checked = check_dataset(data, progress)
    if faults := checked.faults:
        more = f" ({len(faults) - 1} more faults: see `cbr-yolo dataset check`)" if len(faults) > 1 else ""
        raise InputError(faults[0].subject, faults[0].cause + more)
    train, val, test = (
        [item for item in checked.dataset.items if item.split == name] for name in ("train", "val", "test")
    )
    if not train or not any(item.names for item in test or val):
        raise InputError(
            data, "needs a train split, and a val or test split with boxes: see `cbr-yolo dataset split`"
        )
    return checked.dataset.names, train, test or val


def plan_trials(entries: Entries, template: Trial, seeds: int) -> list[tuple[str, Callable[..., Any]]]:
    """Seed by seed, so that a sweep that is cut short has every model once.

    `template.folder` is the run's.
    """
    return [
        (
            name,
            replace(
                template,
                name=name,
                entry=entry,
                seed=seed,
                weather=weather,
                folder=trial_folder(template.folder, name, seed, weather),
            ),
        )
        for seed in range(seeds)
        for name, entry in entries.items()
        for weather in ((True, False) if template.robustness else (True,))
    ]


def trial_folder(out: Path, name: str, seed: int = 0, weather: bool = True) -> Path:
    """Where a trained model is. It can be given to `--weights`."""
    return out / MODELS / f"{name}-seed{seed}{'' if weather else '-no-weather'}"


def measure_costs(
    entries: Entries, names: Sequence[str], side_px: int, sweep: Sweep, progress: Progress
) -> dict[str, dict[str, Any]]:
    """Always on this machine and in one go, so that the latencies can be compared."""
    costs, calls = {}, {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        for done, (name, entry) in enumerate(entries.items()):
            progress("Measuring costs", done, len(entries))
            _, cost = _attempt(
                name, functools.partial(detector_cost, entry, names, side_px, Path(work) / name)
            )
            if not isinstance(cost, InputError):
                costs[name], calls[name] = cost
            elif all(failure.subject != name for failure in sweep.failures):
                sweep.failures.append(cost)
        timings = time_side_by_side(calls, progress)
    return {name: {**cost, **timings[name]} for name, cost in costs.items()}


def accuracy_row(results: Sequence[dict[str, Any]], class_name: str = "") -> dict[str, Any]:
    """The mean over seeds. Its interval is the mean of theirs over photos, and `sd` is between seeds."""
    results, row = [result for result in results if result["weather"]], dict[str, Any]()
    for measure in ("precision", "recall", "map50", "map50_95"):
        key = f"{measure} {class_name}" if class_name else measure
        if results and key in results[0]["figures"]:
            values = [result["figures"][key] for result in results]
            low, high = np.mean([result["intervals"][key] for result in results], 0).tolist()
            row |= {measure: float(np.mean(values)), f"{measure}_low": low, f"{measure}_high": high}
            row[f"{measure}_sd"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return row and {**row, "seeds": len(results), "pretrained": results[0]["pretrained"]}


def robustness_rows(sweep: Sweep) -> list[dict[str, Any]]:
    """mAP50 in each weather, trained with `weather_synth` and without, as the mean over seeds."""
    values: dict[tuple[Any, ...], dict[bool, list[float]]] = {}
    for name, results in sweep.results.items():
        for result in (result for result in results if "robustness" in result):
            clean: list[Any] = [None, "clean", None, result["figures"]["map50"]]
            for *condition, map50 in [clean, *result["robustness"]]:
                values.setdefault((name, *condition), {}).setdefault(result["weather"], []).append(map50)
    return [
        dict(zip(("model", "source", "weather", "strength"), key, strict=True))
        | {
            f"map50_trained_{'with' if weather else 'without'}": float(np.mean(one))
            for weather, one in both.items()
        }
        for key, both in values.items()
    ]
