import numpy as np
import pytest
from PIL import Image

from cbr_yolo.media.photos import write_photo
from cbr_yolo.media.writer import write_video
from cbr_yolo.simulate.back import cow_heights
from cbr_yolo.simulate.depth import depth_frame
from cbr_yolo.simulate.race import line_up, race_frames, race_photo

SCORES = np.resize([2.0, 3.0, 4.0], 18)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A table of simulated cows with their tail boxes."""
    folder, lines = tmp_path_factory.mktemp("photos"), ["file,cow,bcs,x1,y1,x2,y2"]
    for cow, bcs in enumerate(SCORES):
        image, box = race_photo(500 + cow, bcs)
        write_photo(folder / f"{cow}.jpg", image)
        lines.append(f"{cow}.jpg,{cow},{bcs},{','.join(map(str, box.round()))}")
    (folder / "scores.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="session")
def race(tmp_path_factory):
    """Twenty cows, with tailgating, stops and backing up."""
    video, walkers = tmp_path_factory.mktemp("race") / "race_20260301063000.mp4", line_up(20, seed=3)
    write_video(video, race_frames(walkers, 5), 5)
    return video, walkers


@pytest.fixture(scope="session")
def depth_frames(tmp_path_factory):
    """A table of simulated depth frames."""
    folder, lines = tmp_path_factory.mktemp("depth"), ["file,cow,bcs"]
    for cow, bcs in enumerate(SCORES[:12]):
        Image.fromarray(depth_frame([(cow_heights(cow, bcs), (0, -250), 90)], 2500, 20)).save(
            folder / f"{cow}.png"
        )
        lines.append(f"{cow}.png,{cow},{bcs}")
    (folder / "scores.csv").write_text("\n".join(lines))
    return folder
