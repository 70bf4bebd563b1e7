"""What a reader must know before acting on a run's figures."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cbr_yolo.behavior.result import Section
from cbr_yolo.tracking.tracks import SPARSE_S, too_far_apart


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def run_notes(sections: Sequence[Section], walking_left_out: bool) -> list[str]:
    """In order of weight."""
    notes, timelines = [], [timeline for section in sections for timeline in section.timelines]
    if doubted := [section for section in sections if section.beyond_model]:
        signs = dict.fromkeys(sign.name for section in doubted for sign in section.signs if not sign.fine)
        notes.append(
            f"{_listed([section.name for section in doubted])}: this camera looks beyond the model "
            f"(poor signs: {', '.join(signs)}). Do not rely on these figures. "
            "Next step: run `cbr-yolo adapt` on this footage."
        )
    if empty := [section.name for section in sections if not section.budget.shares]:
        notes.append(
            f"{_listed(empty)}: no cows were found. If there are some, run `cbr-yolo adapt` on this footage."
        )
    notes += [
        f"{piece.name} is {piece.seen.coverage.damage}. The results cover what could be read."
        for timeline in timelines
        for piece in timeline.pieces
        if piece.seen.coverage and piece.seen.coverage.damage
    ]
    if walking_left_out:
        notes.append(
            "This archive is longer than a day, so it was sampled sparsely. "
            "That cannot measure motion: there "
            "are no bouts, and a walking cow counts as standing. --fps 2 measures both, and takes longer."
        )
    elif any(not t.is_video or too_far_apart(np.median(t.durations_s)) for t in timelines):
        notes.append(
            f"In photos, and in frames more than {SPARSE_S:g} s apart, motion cannot be measured: "
            "there are no bouts, and walking is only a guess from posture. "
            "Read standing and walking together."
        )
    return notes
