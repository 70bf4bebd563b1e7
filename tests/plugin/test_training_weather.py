import numpy as np
import pytest
from ultralytics import YOLO
from ultralytics.models.yolo.detect import DetectionTrainer

from weather_synth import WEATHERS

# With every other augmentation off, a gray photo changes only if it is weathered.
PLAIN = dict.fromkeys(("hsv_h", "hsv_s", "hsv_v", "scale", "translate", "mosaic"), 0.0)


class Interrupted(Exception):
    pass


@pytest.fixture
def seen(monkeypatch):
    """The mean RGB of each image as the network gets it. The only weather is dust, which is ochre."""
    means = []
    stock = DetectionTrainer.preprocess_batch

    def spy(trainer, batch):
        means.extend(batch["img"].float().mean((2, 3)).tolist())
        return stock(trainer, batch)

    monkeypatch.setattr(DetectionTrainer, "preprocess_batch", spy)
    for name in set(WEATHERS) - {"dust"}:
        monkeypatch.delitem(WEATHERS, name)
    return means


def check_half_are_ochre(means):
    red, _, blue = np.array(means).T
    changed = np.abs(np.array(means) - 100).max(1) > 2
    assert len(means) == 96
    assert 0.35 < changed.mean() < 0.65
    assert ((red - blue)[changed] > 5).mean() > 0.9  # Ultralytics turns 1% of its images gray


def test_half_the_images_are_weathered_in_rgb_also_after_resume_and_close_mosaic(
    make_dataset, seen, tmp_path
):
    def interrupt(trainer):
        raise Interrupted

    model = YOLO("cbr-yolo.yaml")
    model.add_callback("on_model_save", interrupt)
    data = make_dataset(train=96, color=(100, 100, 100))
    with pytest.raises(Interrupted):
        model.train(
            data=data, imgsz=64, epochs=3, close_mosaic=1, plots=False, project=tmp_path, name="run", **PLAIN
        )
    check_half_are_ochre(seen)

    seen.clear()
    YOLO(tmp_path / "run/weights/last.pt").train(resume=True)
    check_half_are_ochre(seen[:96])
    check_half_are_ochre(seen[96:])
