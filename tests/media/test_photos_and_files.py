import numpy as np
from PIL import ExifTags, Image

from cbr_yolo.media.files import short_names
from cbr_yolo.media.photos import read_photo, read_reduced
from cbr_yolo.runs.inputs import find_footage


def test_a_phones_rotation_is_applied(tmp_path):
    upright, exif = np.arange(72, dtype=np.uint8).reshape(6, 4, 3), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_photo(tmp_path / "a.png"), upright)


def test_a_large_rotated_jpeg_is_reduced_and_keeps_its_true_size(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (1600, 900), (200, 100, 50)).save(tmp_path / "a.jpg", exif=exif)
    image, size = read_reduced(tmp_path / "a.jpg", 320)
    assert (image.shape, size) == ((320, 180, 3), (900, 1600))
    np.testing.assert_allclose(image[9, 9], (200, 100, 50), atol=2)


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    Image.fromarray(np.full((2, 2), 100 * 257, np.uint16)).save(tmp_path / "a.png")
    assert (read_photo(tmp_path / "a.png") == 100).all()


def test_footage_is_found_once_in_order_without_clutter_or_our_own_output(tmp_path):
    for name in (
        "a/10.MP4",
        "a/2.jpg",
        "b/2.jpg",
        "a/._2.jpg",
        "a/Thumbs.db",
        "out/annotated/b/2.jpg",
        "out/run.json",
        "dataset/3.jpg",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    files = find_footage([tmp_path, tmp_path / "b/2.jpg"])
    assert list(short_names(files).values()) == ["a/2.jpg", "a/10.MP4", "b/2.jpg", "dataset/3.jpg"]
