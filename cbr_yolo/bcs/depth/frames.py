"""A depth camera's files, as backs."""

from __future__ import annotations

from pathlib import Path

from cbr_yolo.bcs.depth.back import Back, find_back
from cbr_yolo.errors import InputError
from cbr_yolo.media.depth import read_depth
from cbr_yolo.media.intrinsics import Camera, intrinsics_for, read_camera


class DepthCamera:
    """`background` is a frame of the empty scene, for a camera that does not move."""

    def __init__(self, camera: Camera = None, background: str | Path | None = None) -> None:
        self.lens = read_camera(camera)
        self.background = read_depth(Path(background)) if background else None

    def back_in(self, path: Path) -> Back:
        """Raises `Unscorable` if the frame is sound but shows no one whole rump."""
        depth = read_depth(path)
        if self.background is not None and self.background.shape != depth.shape:
            raise InputError(path, "is not the size of the --background frame")
        return find_back(depth, intrinsics_for(self.lens, depth.shape, path), self.background)
