import shutil

import pytest
import yaml

from cbr_yolo.data.weathering import weather_copy
from cbr_yolo.data.yolo import read_dataset
from cbr_yolo.errors import InputError


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*.*")}


def test_only_a_datasets_training_photos_change(command, make_dataset, tmp_path):
    spec = make_dataset()
    spec.write_text(spec.read_text() + f"path: {spec.parent}\n")
    before = contents(spec.parent)
    command("weather-synth", spec, "--out", tmp_path)
    after = contents(tmp_path)
    assert contents(spec.parent) == before
    assert after.keys() == before.keys()
    assert {name for name in after if after[name] != before[name]} == {
        "data.yaml",
        *(f"images/train/{i}.png" for i in range(8)),
    }
    assert read_dataset(tmp_path).splits["train"][0] == tmp_path / "images/train/0.png"


def test_splits_given_as_lists_point_into_the_copy(make_dataset, tmp_path):
    spec = make_dataset()
    (spec.parent / "some.txt").write_text(f"{spec.parent}/images/train/3.png\n")
    spec.write_text(yaml.safe_dump({"train": "some.txt", "val": "images/val", "names": {0: "cow"}}))
    assert weather_copy(spec, tmp_path) == (1, [])
    assert read_dataset(tmp_path).splits["train"] == [tmp_path / "images/train/3.png"]


def test_a_folder_is_seeded_survives_a_bad_photo_and_is_never_overwritten(command, make_dataset, tmp_path):
    photos = shutil.copytree(make_dataset().parent / "images/train", tmp_path / "in")
    weather_copy(photos, tmp_path / "first", seed=1)
    weather_copy(photos, tmp_path / "other", seed=2)
    (photos / "00.jpg").write_text("broken")
    done = command("weather-synth", photos, "--out", tmp_path / "again", "--seed", 1, status=1)
    assert "00.jpg: cannot be read" in done.stderr
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")
    with pytest.raises(InputError, match="is not empty"):
        weather_copy(photos, photos)
