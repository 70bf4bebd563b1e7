"""A run's results drawn on its frames: the report's examples and the annotated video."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cbr_yolo.behavior.archive import Piece
from cbr_yolo.behavior.timeline import Timeline
from cbr_yolo.behavior.zones import Zones
from cbr_yolo.media.ahead import read_ahead
from cbr_yolo.media.photos import read_photo, write_photo
from cbr_yolo.media.video import Video
from cbr_yolo.media.writer import write_video
from cbr_yolo.report.drawing import class_colors, draw_boxes, draw_outlines
from cbr_yolo.runs.files import replacing

ANNOTATED_PX = 1280


def annotated(image: np.ndarray, timeline: Timeline, sample: int, zones: Zones) -> np.ndarray:
    """A copy of one sample's frame, at any size, with its zones and cows drawn on."""
    image, size = image.copy(), timeline.observation.size
    draw_outlines(image, zones.outlines("pen", size), "#ffffff")
    draw_outlines(image, zones.outlines("feed", size), "#00ff88")
    rows, colors = timeline.at(sample), class_colors(timeline.classes)
    names = [timeline.classes[label] for label in rows["label"]]
    captions = [f"{track} {name}" for track, name in zip(rows["track"], names, strict=True)]
    draw_boxes(image, rows["box"] / np.tile(size, 2), captions, [colors[name] for name in names])
    return image


def write_annotated(piece: Piece, target: Path, timeline: Timeline, zones: Zones, every_s: float) -> None:
    """Write the analyzed frames of a video, in true time, or the one photo."""

    def frames() -> Iterator[tuple[float, np.ndarray]]:
        own = itertools.islice(Video(piece.path).sample(every_s, ANNOTATED_PX), piece.repeated, None)
        for sample, (time_s, image) in zip(piece.samples, own, strict=False):
            yield time_s, annotated(image, timeline, sample, zones)

    with replacing(target) as file:
        if piece.seen.coverage:
            write_video(file, read_ahead(frames()), max(1, 1 / every_s))
        else:
            write_photo(file, annotated(read_photo(piece.path), timeline, piece.samples[0], zones))
