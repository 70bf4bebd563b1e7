"""`cbr-yolo benchmark` as a function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from cbr_yolo.benchmark import detectors, plots
from cbr_yolo.benchmark.cost import time_side_by_side
from cbr_yolo.benchmark.detectors import MODELS, Sweep, accuracy_row, trial_folder
from cbr_yolo.benchmark.entries import choose_entries
from cbr_yolo.benchmark.suites import suite_cost, suite_task
from cbr_yolo.benchmark.tables import write_tables
from cbr_yolo.benchmark.trial import SHEET, Protocol, Trial
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.labelled import Labelled
from cbr_yolo.errors import InputError
from cbr_yolo.progress import Progress, silent
from cbr_yolo.report.drawing import save_sheet
from cbr_yolo.report.pages import write_page
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.training.dashboard import dashboard_run, save_layout
from cbr_yolo.training.explain import DetectorExplainer
from cbr_yolo.training.torch_engine import check_device

Suite = Literal["detectors", "ablations", "tail", "scorer", "depth"]
REPORT = "report.html"
_COST = ("model", "params", "gflops", "size_mb", "latency_ms", "torch_ms")
_ACCURACY = ("precision", "recall", "map50", "map50_low", "map50_high", "map50_sd", "map50_95", "seeds")
_SCORES = (
    "mean_iou",
    "mae",
    "mae_low",
    "mae_high",
    "median_mae",
    "exact",
    "median_exact",
    "within_0.25",
    "within_0.5",
)


@dataclass(frozen=True)
class Benchmark:
    """`rows` are those of `results.csv`. A model that failed has a row without its figures."""

    report: Path
    rows: list[dict[str, Any]]
    failures: list[InputError]
    dashboard: str | None = None


def run_benchmark(
    data: str | Path | None,
    out: str | Path,
    *,
    suite: Suite = "detectors",
    models: Sequence[str] = (),
    listing: str | Path | None = None,
    cost_only: bool = False,
    epochs: int | None = None,
    side_px: int | None = None,
    batch: int = Protocol.batch,
    seeds: int = 1,
    weather: bool = False,
    pretrained: str | Path | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    wandb: str | None = None,
    progress: Progress = silent,
) -> Benchmark:
    """Train and score each model alike. Running it again resumes, and adds any new models or seeds."""
    out, entries = Path(out).absolute(), choose_entries(suite, models, Path(listing) if listing else None)
    are_detectors, sweep = suite in ("detectors", "ablations"), Sweep()
    if (data is None and not cost_only) or (cost_only and not are_detectors):
        raise InputError("DATA", "name a dataset. Only detectors and ablations have a --cost-only")
    if pretrained and not Path(pretrained).is_dir():
        raise InputError(pretrained, "--pretrained must be a folder of MODEL.pt or MODEL.pth files")
    device = device if scheduler else check_device(device)
    protocol = Protocol(
        side_px or 640,
        epochs or Protocol.epochs,
        batch,
        pretrained=str(Path(pretrained).resolve()) if pretrained else None,
    )
    if are_detectors and protocol.side_px % 32:
        raise InputError("--imgsz", "must be a multiple of 32")
    data = None if cost_only or data is None else Path(data).resolve()
    settings = {"data": data, "suite": "detectors" if are_detectors else suite, "protocol": asdict(protocol)}
    folder = RunFolder(out, "benchmark", settings, ["results.csv", REPORT, MODELS])
    project = wandb and (wandb if ":" in wandb else f"{wandb}:{out.name}")
    tables, pictures, names, test = {}, {}, list(BEHAVIORS), list[Labelled]()

    if are_detectors:
        if data:
            names, train, test = detectors.checked_splits(data, progress)
            folder.begin()
            template = Trial("", {}, 0, True, protocol, names, train, test, out, weather, device, project)
            sweep.run(detectors.plan_trials(entries, template, seeds), scheduler, progress)
        costs = detectors.measure_costs(entries, names, protocol.side_px, sweep, progress)
        rows = [{"model": n, **costs.get(n, {}), **accuracy_row(sweep.results.get(n, []))} for n in entries]
    else:
        folder.begin()
        options = {"epochs": epochs, "side_px": side_px, "device": device, "wandb": project}
        tasks = [
            (n, suite_task(suite, n, entry, Path(str(data)), out / MODELS / n, **options))
            for n, entry in entries.items()
        ]
        sweep.run(tasks, scheduler, progress)
        sizes = {name: suite_cost(suite, out / MODELS / name) for name in sweep.results}
        timings = time_side_by_side({name: calls for name, (_, calls) in sizes.items()}, progress)
        rows = [
            {"model": n, **sweep.results.get(n, [{}])[0], **sizes.get(n, [{}])[0], **timings.get(n, {})}
            for n in entries
        ]

    folder.begin()
    figures = {}
    tables["Results"] = write_tables(
        out / "results", rows, (*_COST, *_ACCURACY, *(() if are_detectors else _SCORES))
    )
    firsts = {
        n: r
        for n in entries
        for r in sweep.results.get(n, [])
        if are_detectors and r["weather"] and not r["seed"]
    }
    if firsts:
        by_class = [
            {"model": n, "class": c, **accuracy_row(sweep.results[n], c)} for n in firsts for c in names
        ]
        tables["By class"] = write_tables(out / "per-class", by_class, ("model", "class", *_ACCURACY))
        if weathered := detectors.robustness_rows(sweep):
            tables["In bad weather"] = write_tables(out / "weather", weathered, list(weathered[0]))
        figures = plots.detector_plots(rows, firsts, names)
        for done, name in enumerate(firsts):
            progress("Drawing", done, len(firsts))
            trained = trial_folder(out, name)
            panels = DetectorExplainer(trained)(next(item.photo for item in test if item.names))
            save_sheet(trained / "explained.jpg", panels, names, len(panels))
            pictures[name] = [(trained / file).read_bytes() for file in (SHEET, "explained.jpg")]
    elif sweep.results and not are_detectors:
        figures = {
            "Accuracy against latency": plots.against_latency(rows, "mean_iou" if suite == "tail" else "mae")
        }
    write_page(
        out / REPORT,
        "benchmark.html",
        protocol=protocol if are_detectors else None,
        trained=bool(data),
        tables=tables,
        variants=[row for row in rows if "makers_params" in row],
        figures=figures,
        pictures=pictures,
        failures=sweep.failures,
    )
    with dashboard_run(project, "comparison", settings, out) as run:
        run.table(rows)
    folder.finish(sweep.failures, models=list(entries))
    return Benchmark(out / REPORT, rows, sweep.failures, save_layout(wandb) if wandb else None)
