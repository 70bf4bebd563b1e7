"""A depth camera's lens: from a preset, from a small file, or from the frame's size."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cbr_yolo.errors import InputError, reading
from cbr_yolo.settings import read_yaml

# Typical focal lengths in pixels, by frame size. One camera differs from the next by about 1%.
PRESETS = {
    "kinect-v2": {(512, 424): 365.0},
    "kinect-v1": {(640, 480): 580.0},
    "azure-kinect": {(640, 576): 504.0, (320, 288): 252.0},
    "realsense-d435": {(848, 480): 425.0, (1280, 720): 642.0, (640, 480): 385.0, (640, 360): 321.0},
}


@dataclass(frozen=True)
class Intrinsics:
    """Focal lengths and the optical center, in pixels. x counts columns."""

    fx: float
    fy: float
    cx: float
    cy: float


Camera = str | Path | Intrinsics | None
"""A preset's name, a YAML or JSON file with `fx`, `fy`, `cx` and `cy`, or None to go by the size."""


def read_camera(camera: Camera) -> str | Intrinsics | None:
    """Read the file, if it is one."""
    if camera is None or isinstance(camera, Intrinsics):
        return camera
    if str(camera).lower() in PRESETS:
        return str(camera).lower()
    if not Path(camera).is_file():
        raise InputError(f"--camera {camera}", f"expected a file, or one of: {', '.join(PRESETS)}")
    spec = read_yaml(Path(camera))
    with reading(camera, KeyError, TypeError, what="expected the numbers fx, fy, cx and cy"):
        spec = {"cx": spec.get("ppx"), "cy": spec.get("ppy"), **spec}  # RealSense's own names
        lens = Intrinsics(*(float(spec[key]) for key in ("fx", "fy", "cx", "cy")))
        if not all(20 < value < 20_000 for value in vars(lens).values()):
            raise ValueError("in pixels")
    return lens


def intrinsics_for(camera: str | Intrinsics | None, shape: tuple[int, ...], subject: object) -> Intrinsics:
    """The lens for a frame of (rows, columns), which may have been turned on its side."""
    rows, columns = shape
    if isinstance(camera, Intrinsics):
        if abs(camera.cx / columns - 0.5) > 0.2 or abs(camera.cy / rows - 0.5) > 0.2:
            raise InputError(subject, f"is {columns} x {rows}, which does not fit the camera file's center")
        return camera
    size = max(shape), min(shape)
    fitting = [sizes[size] for name, sizes in PRESETS.items() if size in sizes and camera in (None, name)]
    if len(fitting) != 1:
        raise InputError(
            subject,
            f"{columns} x {rows} does not say which lens this is: give --camera a file with fx, fy, cx "
            f"and cy, or a preset of that size ({', '.join(PRESETS)})",
        )
    return Intrinsics(fitting[0], fitting[0], (columns - 1) / 2, (rows - 1) / 2)
