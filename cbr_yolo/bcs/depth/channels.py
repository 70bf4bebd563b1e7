"""The depth CNNs' input (Rodríguez Alvarez et al. 2019): depth, Canny edges and a Fourier high-pass.

The paper gives no thresholds and no cut-off. The rump is also straightened first, which it was not there.
"""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.bcs.depth.back import COLUMNS, Back

CUT_OFF_CYCLES = 6


def depth_channels(back: Back) -> np.ndarray:
    """The hindmost 80 cm as a square of three bytes a pixel. Depth spans the cow's own range."""
    height = back.height_mm[:COLUMNS]
    top = np.nanmax(height)
    bottom = max(np.nanmin(height), top - 350)
    depth = (np.nan_to_num((height - bottom) / max(top - bottom, 1)).clip(0) * 255).astype(np.uint8)
    cycles = np.hypot(np.fft.fftfreq(COLUMNS)[:, None], np.fft.rfftfreq(COLUMNS)) * COLUMNS
    fine = np.fft.irfft2(np.fft.rfft2(depth) * (1 - np.exp(-((cycles / CUT_OFF_CYCLES) ** 2))), depth.shape)
    return cv2.merge([depth, cv2.Canny(depth, 25, 60), (128 + 6 * fine).clip(0, 255).astype(np.uint8)])
