import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

from cbr_yolo.offline import stay_offline

stay_offline()

import numpy as np
import pytest
import yaml
from hypothesis import settings
from playwright.sync_api import sync_playwright

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.yolo import write_boxes
from cbr_yolo.media.photos import write_photo

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["CBR_YOLO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The real data, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def command():
    """Run an installed command in a new process, and check its exit status."""

    def run(name, *arguments, status=0, cwd=None, **environment):
        done = subprocess.run(
            [Path(sys.executable).with_name(name), *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=cwd,
            env={**os.environ, **environment},
        )
        assert done.returncode == status, done.stdout[-2000:] + done.stderr[-3000:]
        return done

    return run


@pytest.fixture(scope="session")
def make_dataset(tmp_path_factory):
    """Photos of one flat color, each with a box, as a YOLO dataset. Returns its YAML."""

    def make(train=8, names=BEHAVIORS, color=(90, 140, 60)):
        folder = tmp_path_factory.mktemp("dataset")
        for split, count in (("train", train), ("val", 2)):
            for index in range(count):
                photo = folder / "images" / split / f"{index}.png"
                write_photo(photo, np.full((64, 64, 3), color, np.uint8))
                write_boxes(photo, np.array([[0.2, 0.25, 0.8, 0.7]]), [index % len(names)])
        spec = {"train": "images/train", "val": "images/val", "names": list(names)}
        (folder / "data.yaml").write_text(yaml.safe_dump(spec))
        return folder / "data.yaml"

    return make


@pytest.fixture
def page():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 390, "height": 800}
        )


@pytest.fixture(scope="session")
def rows():
    """Read a table that we wrote."""
    return lambda path: list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
