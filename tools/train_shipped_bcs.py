"""Reproduce the shipped tail locator, outliner and depth scorer, with their cards.

python tools/train_shipped_bcs.py DATA.yaml DEPTH_SCORES.csv --out DIR

It resumes. The folders under DIR/weights are the ones that ship.
"""

import contextlib
import dataclasses
import shutil
from pathlib import Path
from typing import Annotated

import torch
import typer

from cbr_yolo.bcs.depth.frames import DepthCamera
from cbr_yolo.bcs.outline import OUTLINER, OUTLINER_PX
from cbr_yolo.cli.console import new_app, run_app, showing_progress
from cbr_yolo.data.behaviors import BEHAVIORS, LYING
from cbr_yolo.data.scored import read_scored
from cbr_yolo.data.yolo import read_dataset
from cbr_yolo.errors import Unscorable
from cbr_yolo.media.photos import read_photo
from cbr_yolo.paths import CFG
from cbr_yolo.runs.files import replacing
from cbr_yolo.runtime.card import write_card
from cbr_yolo.runtime.load import TAIL
from cbr_yolo.runtime.scorer import load_scorer
from cbr_yolo.settings import read_yaml
from cbr_yolo.training.cutouts import cut_out_cows
from cbr_yolo.training.detectors import save_detector
from cbr_yolo.training.loop import Schedule
from cbr_yolo.training.mosaic import read_picture
from cbr_yolo.training.onnx_files import export_graph, stored_in_half
from cbr_yolo.training.rumps import label_rumps
from cbr_yolo.training.scorers.run import train_scorer
from cbr_yolo.training.shipped_outline import train_outliner
from cbr_yolo.training.shipped_tail import train_on_scenes
from cbr_yolo.training.tail_scenes import FLOOR_PX, TailScenes

app = new_app()
SHIPPED = read_yaml(CFG / "shipped-bcs.yaml")


@app.command()
def main(
    photos: Path,
    depth: Path,
    out: Annotated[Path, typer.Option()],
    only: Annotated[list[str] | None, typer.Option(help="tail, outliner or depth.")] = None,
    device: str = "cpu",
) -> None:
    names, weights = only or [TAIL, "outliner", "depth"], out / "weights"
    with showing_progress() as progress:
        if "depth" in names:
            train_scorer(
                depth,
                out / "depth",
                family="depth",
                repeats=5,
                viewpoint=SHIPPED["depth"]["viewpoint"],
                progress=progress,
            )
            scorer = load_scorer(out / "depth")
            card = dataclasses.replace(scorer.card, about=scorer.card.about | SHIPPED["depth"]["about"])
            dataclasses.replace(scorer, card=card, folder=weights / "depth").write()
        scenes = draw_scenes(photos, depth, out, device) if names != ["depth"] else None
        if scenes and TAIL in names:
            locator = train_on_scenes(scenes, SHIPPED[TAIL]["stages"], out / TAIL, device, progress)
            save_detector(
                locator, weights / TAIL, TAIL, [TAIL], 448, SHIPPED["scenes"] | SHIPPED[TAIL]["about"]
            )
        if scenes and "outliner" in names:
            outliner = train_outliner(
                scenes, Schedule(**SHIPPED["outliner"]["schedule"]), out, device, progress
            )
            graph = export_graph(outliner, torch.zeros(1, 3, OUTLINER_PX, OUTLINER_PX), ["mask", "heading"])
            with replacing(weights / "outliner" / OUTLINER) as file:
                file.write_bytes(stored_in_half(graph))
            write_card(
                weights / "outliner",
                {"name": "outliner", "about": SHIPPED["scenes"] | SHIPPED["outliner"]["about"]},
            )


def draw_scenes(photos: Path, depth: Path, out: Path, device: str) -> TailScenes:
    train, backs = read_dataset(photos).splits["train"], []
    if not (out / "cutouts").exists():
        cut_out_cows(train, len(BEHAVIORS), out / "cutting", device)
        shutil.move(out / "cutting", out / "cutouts")
    upright = [
        file for file in sorted((out / "cutouts").iterdir()) if file.name[0] != str(BEHAVIORS.index(LYING))
    ]
    for file in read_scored(depth).rows["file"]:
        with contextlib.suppress(Unscorable):
            backs.append(DepthCamera().back_in(Path(file)))
    return TailScenes(
        [back for back in backs if back.heading[1] > 0],  # every one of these cows faces the top of her frame
        label_rumps([read_photo(file, "RGBA") for file in upright], device),
        [read_picture(photo, len(BEHAVIORS), FLOOR_PX) for photo in train],
    )


if __name__ == "__main__":
    run_app(app)
