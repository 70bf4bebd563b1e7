"""Weights & Biases, only when asked: one run for each model, and a dashboard for the project."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cbr_yolo.errors import InputError, reading
from cbr_yolo.progress import Progress

MODEL_SUFFIXES = (".onnx", ".pt", ".safetensors")


class Run:
    """Training adds to `losses`. Without a W&B run behind it, nothing is sent or written."""

    def __init__(self, wandb: Any = None, run: Any = None) -> None:
        self._wandb, self._run, self._sent = wandb, run, 0
        self.losses: list[float] = []

    def watching(self, progress: Progress) -> Progress:
        """The same progress, which also sends each new loss."""

        def update(stage: str, done: float, total: float | None) -> None:
            self._send_losses()
            progress(stage, done, total)

        return update

    def _send_losses(self) -> None:
        for loss in self.losses[self._sent :] if self._run else []:
            self._run.log({"loss": loss})
        self._sent = len(self.losses)

    def report(
        self, figures: Mapping[str, Any], pictures: Mapping[str, Path], model: Path | None = None
    ) -> None:
        """The final figures and pictures, and the model folder as an artifact."""
        if self._run:
            self._send_losses()
            self._run.log(
                {**figures, **{name: self._wandb.Image(str(path)) for name, path in pictures.items()}}
            )
        if self._run and model:
            artifact = self._wandb.Artifact(re.sub(r"[^\w.-]", "-", self._run.name, flags=re.ASCII), "model")
            for file in model.iterdir():
                if file.suffix in MODEL_SUFFIXES or file.name == "card.json":
                    artifact.add_file(str(file))
            self._run.log_artifact(artifact)

    def table(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """The comparison of several models."""
        if self._run:
            columns = list(dict.fromkeys(key for row in rows for key in row))
            self._run.log(
                {"results": self._wandb.Table(columns, [[row.get(key) for key in columns] for row in rows])}
            )


def _import_wandb() -> Any:
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    try:
        import wandb
    except ImportError:
        raise InputError("--wandb", "needs its library: pip install 'cbr-yolo[wandb]'") from None
    return wandb


@contextmanager
def dashboard_run(project: str | None, name: str, config: Mapping[str, Any], folder: Path) -> Iterator[Run]:
    """`project` is `PROJECT`, `ENTITY/PROJECT`, or either with `:GROUP` after it."""
    if project is None:
        yield Run()
        return
    wandb, (place, _, group) = _import_wandb(), project.partition(":")
    entity, _, project = place.rpartition("/")
    # Left alone, it would also upload the console, the git state and the machine's details.
    settings = wandb.Settings(
        console="off",
        disable_git=True,
        save_code=False,
        x_disable_meta=True,
        x_disable_stats=True,
        x_save_requirements=False,
        silent=True,
    )
    with reading("--wandb", wandb.Error, what="cannot start a run"):
        run = wandb.init(
            entity or None,
            project,
            folder,
            name=name,
            group=group or None,
            config=dict(config),
            settings=settings,
        )
    with run:
        yield Run(wandb, run)


def save_layout(project: str) -> str | None:
    """Save the dashboard in W&B and return its address. Offline, there is nowhere to save it."""
    wandb = _import_wandb()
    if os.environ.get("WANDB_MODE") in ("offline", "disabled"):
        return None
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as workspaces

    sections = {
        "Training": [panels.LinePlot(x="Step", y=["loss"])],
        "Accuracy": [panels.BarPlot(metrics=[name]) for name in ("map50", "map50_95", "mean_iou", "mae")],
        "Cost": [
            panels.ScatterPlot(x="latency_ms", y="map50"),
            panels.WeavePanelSummaryTable(table_name="results"),
        ],
        "Pictures": [panels.MediaBrowser(media_keys=[name]) for name in ("predictions", "confusion")],
    }
    entity, _, name = project.partition(":")[0].rpartition("/")
    with reading("--wandb", wandb.Error, what="cannot save the dashboard"):
        layout = workspaces.Workspace(
            entity=entity or wandb.Api().default_entity,
            project=name,
            name="cbr-yolo",
            sections=[
                workspaces.Section(name=title, panels=shown, is_open=True)
                for title, shown in sections.items()
            ],
        )
        return str(layout.save().url)
