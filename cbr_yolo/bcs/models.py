"""The locator and the scorer of a color camera, working together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.bcs.crops import OK
from cbr_yolo.bcs.findings import Finding, save_crop
from cbr_yolo.bcs.judging import NO_SCORER, Judge, Score, combined, flagged
from cbr_yolo.bcs.passes import Pass
from cbr_yolo.bcs.views import Crop
from cbr_yolo.data.boxes import centers
from cbr_yolo.errors import InputError
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.runtime.scorer import Scorer, ScorerCard, load_scorer


def scorer_facts(card: ScorerCard | None) -> dict[str, Any] | None:
    """What `run.json` says of the scorer, and herd records keep."""
    keys = "name", "sha256", "scores", "reach", "beats_median", "validated_on", "viewpoint"
    return {**{key: getattr(card, key) for key in keys}, "demo": "demo" in card.about} if card else None


class ColorModels:
    """With no scorer, a locator whose classes are scores gives the score itself, as in its paper."""

    def __init__(
        self,
        locator: str | Path | Detector,
        scorer: str | Path | Scorer | None,
        device: str = "cpu",
        threads: int = 0,
        frames: Callable[[], Sequence[np.ndarray]] = list,
    ) -> None:
        if isinstance(locator, str | Path):
            locator = load_detector(locator, device=device, threads=threads, frames=frames)
        self.locator, self.replaced = locator, locator.card.about.get("replaces", [])
        self.judge = None if scorer is None else Judge(load_scorer(scorer))
        self.card = self.judge.card if self.judge else None
        if self.card and self.card.view == "depth":
            raise InputError(scorer, "scores depth frames: use it with `cbr-yolo bcs depth`")
        if len(locator.card.classes) > 1 and "scorer" not in locator.card.about:
            classes = ", ".join(locator.card.classes[:4])
            raise InputError(locator.card.name, f"is no tail locator: its classes are {classes}")
        if self.card is None and "scorer" in locator.card.about:
            self.card = ScorerCard(**locator.card.about["scorer"], sha256=locator.card.sha256)

    @property
    def settings(self) -> dict[str, Any]:
        """What makes two runs' results alike."""
        return {"locator": self.locator.card.sha256, "scorer": self.card and self.card.sha256}

    def score(self, crop: Crop, classes: np.ndarray | None) -> Score:
        """`classes` are the locator's own scores for this tail."""
        if self.judge:
            return self.judge(crop)
        if crop.status != OK or self.card is None or classes is None:
            return Score(NO_SCORER if crop.status == OK else crop.status)
        return flagged(
            float(np.average(self.card.scores, weights=classes)), self.card.reach, self.card.scores
        )

    def score_pass(self, one: Pass, out: Path, stem: str) -> Finding:
        """Combine her sharp and complete views, and save the best."""
        views = [view for view in one.views if view.crop.status == OK] or one.views[:1]
        score, best = combined([self.score(view.crop, view.classes) for view in views]), views[0].crop
        crop = save_crop(out, f"{stem}-{one.start_s:09.2f}-{views[0].time_s - one.start_s:.2f}", best.image)
        place = (np.r_[one.origin, centers(one.box)] / one.frame_px).round(4).tolist()
        return Finding(score, crop, round(best.size, 4), place, one.start_s, one.end_s)
