"""What a reader must know before acting on a run's figures."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cbr_yolo.behavior.result import Section
from cbr_yolo.behavior.trust import verdict
from cbr_yolo.media.photos import from_jpeg
from cbr_yolo.runtime.card import ModelCard
from cbr_yolo.runtime.scenes import shows_scene
from cbr_yolo.tracking.tracks import SPARSE_S, too_far_apart

TEACH_IT = "Teach it this camera: run `cbr-yolo adapt` on the footage, which says which frames to click."


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _untaught(section: Section, card: ModelCard) -> bool:
    pictures = [jpeg for timeline in section.timelines for jpeg in timeline.observation.examples.values()]
    return bool(pictures) and not any(shows_scene(from_jpeg(jpeg), card.scenes) for jpeg in pictures)


def run_notes(sections: Sequence[Section], walking_left_out: bool, card: ModelCard) -> list[str]:
    """In order of weight."""
    notes, timelines = [], [timeline for section in sections for timeline in section.timelines]
    doubted = [section for section in sections if section.beyond_model]
    notes += [
        f"{section.name}: this camera is beyond the model, so its figures cannot be relied on: "
        f"{verdict(section.signs)}."
        for section in doubted[:3]
    ]
    if doubted[3:]:
        notes.append(f"So are {_listed([section.name for section in doubted[3:]])}.")
    if doubted:
        notes.append(TEACH_IT)
    if empty := [s.name for s in sections if not s.budget.shares and not s.beyond_model]:
        notes.append(f"{_listed(empty)}: no cows were found. If there are some: {TEACH_IT}")
    if card.scenes and (strange := [section.name for section in sections if _untaught(section, card)]):
        notes.append(
            f"{_listed(strange)}: this is not the view that you taught, so the teaching does not apply. "
            "If the camera is another, or has been moved, click some of its frames too."
        )
    pieces = [piece for timeline in timelines for piece in timeline.pieces]
    if "replaces" in card.about and (older := [p.name for p in pieces if p.seen.model != card.sha256]):
        notes.append(
            f"{_listed(older)}: analyzed with an earlier release's model, which misses many cows in barns. "
            "Counts may rise where the new model begins. To analyze everything again, use a new --out."
        )
    notes += [
        f"{piece.name} is {piece.seen.coverage.damage}. The results cover what could be read."
        for piece in pieces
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
