"""From the views of one cow to one score with its interval, or to the reason that there is none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbr_yolo.bcs.crops import OK
from cbr_yolo.bcs.depth.back import Back
from cbr_yolo.bcs.views import Crop, Preparer
from cbr_yolo.errors import UNFAMILIAR, Unscorable
from cbr_yolo.runtime.scorer import Network, Scorer

EDGE, OUTSIDE, NO_SCORER = "edge of trained range", "outside trained range", "no scorer"
EDGE_WITHIN, OUTSIDE_BY = 0.125, 0.25
TILT_SLACK_DEG = 10


@dataclass(frozen=True)
class Score:
    """On 1 to 5. Only `OK` and `EDGE` come with a number."""

    status: str
    bcs: float | None = None
    low: float | None = None
    high: float | None = None


def flagged(bcs: float, reach: float, trained: Sequence[float]) -> Score:
    """A scorer cannot see past the cows that it learned from, so a score near them may be further out."""
    inside = min(bcs - min(trained), max(trained) - bcs)
    if inside < -OUTSIDE_BY:
        return Score(OUTSIDE)
    bcs, low, high = np.clip([bcs, bcs - reach, bcs + reach], 1, 5).round(3).tolist()
    return Score(OK if inside > EDGE_WITHIN else EDGE, bcs, low, high)


def judged(network: Network, inputs: np.ndarray, reach: float, trained: Sequence[float]) -> Score:
    """Score one prepared view, unless it is unlike all that the network learned from."""
    scores, strangeness = network(np.asarray(inputs)[None])
    return Score(UNFAMILIAR) if strangeness[0] > 1 else flagged(scores[0], reach, trained)


def combined(scores: Sequence[Score]) -> Score:
    """The mean of one cow's views that have a score, or the commonest reason if most are refused."""
    known = [(s.bcs, s.low, s.high) for s in scores if s.bcs is not None]
    status = Counter(s.status for s in scores if (s.bcs is not None) == (2 * len(known) >= len(scores)))
    if 2 * len(known) < len(scores):
        return Score(status.most_common(1)[0][0])
    return Score(status.most_common(1)[0][0], *np.mean(np.array(known, float), 0).round(3).tolist())


class Judge:
    """A scorer, with the preparation and the refusals that go with it."""

    def __init__(self, scorer: Scorer) -> None:
        self.card, self.network = scorer.card, scorer.network
        self.prepare = Preparer(self.card.takes, self.card.settings.get("side_px", 0), scorer.folder)

    def __call__(self, view: Crop | Back) -> Score:
        if isinstance(view, Crop) and view.status != OK:
            return Score(view.status)
        low, high = self.card.settings.get("tilt_deg", (0, 90))
        if isinstance(view, Back) and not low - TILT_SLACK_DEG <= view.tilt_deg <= high + TILT_SLACK_DEG:
            return Score(UNFAMILIAR)
        try:
            return self.prepared(self.prepare(view))
        except Unscorable as refusal:
            return Score(str(refusal))

    def prepared(self, inputs: np.ndarray) -> Score:
        """The same for one view that is already prepared."""
        return judged(self.network, inputs, self.card.reach, self.card.scores)
