import json
import shutil

import numpy as np
import pytest
from PIL import Image

from cbr_yolo.data.checking import check_dataset
from cbr_yolo.data.converting import convert_dataset, extract_frames, split_dataset
from cbr_yolo.data.formats import read_labelled
from cbr_yolo.data.leaks import named_source
from cbr_yolo.data.scored import read_scored
from cbr_yolo.data.splits import cow_groups, make_splits
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import read_photo, shrink, write_photo
from cbr_yolo.media.writer import write_video
from cbr_yolo.simulate.barn import draw_floor

BOX = [0.1, 0.2, 0.5, 0.8]


def scene(seed):
    return shrink(np.random.default_rng(seed).integers(0, 255, (20, 40, 3), np.uint8), 5)


def voc(name="Lying down", box=(20, 20, 100, 80), size=(200, 100)):
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*box)
    thing = f"<object><name>{name}</name><bndbox>{sides}</bndbox></object>"
    return "<annotation><size><width>{}</width><height>{}</height></size>{}</annotation>".format(*size, thing)


COCO = {
    "images": [{"id": 0, "file_name": "a.jpg", "width": 200, "height": 100}],
    "categories": [
        {"id": 0, "name": "cows", "supercategory": "none"},
        {"id": 1, "name": "Lying", "supercategory": "cows"},
    ],
    "annotations": [{"id": 0, "image_id": 0, "category_id": 1, "bbox": [20, 20, 80, 60]}],
}
CVAT = (
    '<annotations><image name="a.jpg" width="200" height="100"><polygon label="lying" '
    'points="20,20;100,30;50,80"/></image></annotations>'
)
EXPORTS = {
    "Roboflow YOLO": (
        "train/images",
        {
            "data.yaml": "train: ../train/images\nnames: [lying down]",
            "train/labels/a.txt": "0 .1 .2 .5 .2 .5 .8",
        },
    ),
    "Roboflow COCO": ("train", {"train/_annotations.coco.json": json.dumps(COCO)}),
    "LabelImg VOC": ("JPEGImages", {"Annotations/a.xml": voc()}),
    "LabelImg YOLO": (".", {"classes.txt": "LYING\n", "a.txt": "0 .3 .5 .4 .6"}),
    "CVAT XML": ("images", {"annotations.xml": CVAT}),
    "CVAT YOLO": ("obj_train_data", {"obj.names": "lying", "obj_train_data/a.txt": "0 .3 .5 .4 .6"}),
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("export", EXPORTS)
def test_every_tools_export_is_the_same_dataset_through_every_format(tmp_path, export):
    write_photo(tmp_path / "0" / EXPORTS[export][0] / "a.jpg", scene(0))
    write(tmp_path / "0", EXPORTS[export][1])
    for number, to in enumerate(["coco", "voc", "yolo", "coco"]):
        checked = check_dataset(tmp_path / str(number))
        (item,) = checked.dataset.items
        assert (checked.faults, checked.dataset.names, item.names) == ([], ["lying"], ["lying"])
        np.testing.assert_allclose(item.boxes, [BOX], atol=1e-5)
        convert_dataset(tmp_path / str(number), tmp_path / str(number + 1), to=to)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_box_drawn_on_the_stored_pixels_turns_with_the_photo(tmp_path, orientation):
    image, exif = np.zeros((100, 200, 3), np.uint8), Image.Exif()
    image[10:40, 20:70], exif[0x0112] = 255, orientation
    Image.fromarray(image).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "a.xml").write_text(voc(box=(20, 10, 70, 40)))
    rows, columns = np.nonzero(read_photo(tmp_path / "a.jpg")[..., 0] > 128)
    np.testing.assert_allclose(
        read_labelled(tmp_path).items[0].boxes[0] * (100, 200, 100, 200),
        [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1],
    )


def test_faults_and_leaks_are_found_and_a_new_split_has_none(tmp_path):
    data = tmp_path / "data"
    names = [
        "train/a",
        "val/copy",
        "train/pen_mp4-1",
        "val/pen_mp4-9",
        "train/b_jpg.rf.1",
        "val/b_jpg.rf.2",
        "train/bad",
        "train/box",
    ]
    for seed, name in enumerate([*names, *(f"train/{n}" for n in range(20))]):
        write_photo(
            data / "images" / f"{name}.jpg", shrink(scene(0), 0.6) // 2 if name == "val/copy" else scene(seed)
        )
        write(
            data,
            {
                f"labels/{name}.txt": "0 30 50 40 60"
                if name == "train/box"
                else ""
                if seed == 9
                else "0 .3 .5 .4 .6"
            },
        )
    write(
        data,
        {
            "data.yaml": "train: images/train\nval: images/val\nnames: [lying, feeding]",
            "images/train/bad.jpg": "?",
        },
    )
    causes = " ".join(map(str, check_dataset(data).faults))
    for expected in (
        "bad.jpg: cannot be read",
        "box.txt: line 1",
        "'eating' has no box",
        "near-duplicates",
        "one video",
        "Roboflow copies",
    ):
        assert causes.count(expected) == 1
    assert len(split_dataset(data, tmp_path / "new")) == 2
    fresh = check_dataset(tmp_path / "new")
    assert not fresh.leaks and [counts[""] for counts in fresh.counts.values()] == [20, 3, 3]
    with pytest.raises(InputError, match="not an empty folder"):
        split_dataset(data, data)


def test_frames_are_named_for_their_video(tmp_path):
    write_video(
        tmp_path / "pen 3.mp4", ((t, draw_floor((64, 48), np.random.default_rng(t))) for t in range(4)), 1
    )
    assert extract_frames([tmp_path / "pen 3.mp4"], tmp_path / "out", 2) == []
    assert [named_source(path)[1] for path in (tmp_path / "out").iterdir()] == ["pen 3"] * 2


def test_scores_come_from_class_folders_or_voc(tmp_path):
    for score in ("3.25", "4.0"):
        write_photo(tmp_path / "folders" / score / "a.jpg", scene(0))
    shutil.copytree(tmp_path / "folders", tmp_path / "voc")
    write(tmp_path / "voc", {"3.25/a.xml": voc("tail"), "4.0/a.xml": voc("4.0")})
    for name, left in (("folders", None), ("voc", 20)):
        rows = read_scored(tmp_path / name).rows
        assert rows.select("bcs", "x1").rows() == [(3.25, left), (4.0, left)] and rows["file"].n_unique() == 2


@pytest.mark.parametrize("plan", ["folds", "replicates", "herds"])
def test_no_cow_is_on_both_sides_of_a_split(tmp_path, plan):
    (tmp_path / "a.csv").write_text(
        "cow,herd,bcs\n" + "".join(f"{'0' * (n % 2)}{n % 21},{n % 3},3\n" for n in range(126))
    )
    scores = read_scored(tmp_path / "a.csv")
    splits, cows = make_splits(scores, plan), cow_groups(scores)
    assert (len(splits), cows.max()) == ({"folds": 5, "replicates": 10, "herds": 3}[plan], 20)
    assert all(
        not set(cows[one.train]) & set(cows[one.test]) and len(one.train) + len(one.test) == 126
        for one in splits
    )
