import numpy as np
import pytest

from cbr_yolo.data.detections import Detections
from cbr_yolo.metrics.boxes import average_precision


def test_a_hit_a_false_alarm_and_a_hit():
    a, b, elsewhere = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]
    found = Detections(np.array([a, elsewhere, b], float), np.array([[0.9, 0], [0.8, 0], [0.7, 0]]))
    figures = average_precision([found], [(np.array([a, b], float), np.array([0, 0]))], ["cow", "absent"])
    # Precision is 1 at the 51 recall points up to a half, and 2/3 at the other 50.
    assert figures == pytest.approx(dict.fromkeys(["map50", "map50_95", "cow"], (51 + 50 * 2 / 3) / 101))
