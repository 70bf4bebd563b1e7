import numpy as np
import pytest
from PIL import Image

from cbr_yolo.bcs.depth.back import find_back
from cbr_yolo.bcs.depth.contours import DROPS_MM, trace_contours
from cbr_yolo.bcs.depth.frames import DepthCamera
from cbr_yolo.bcs.depth.hollows import hollowness
from cbr_yolo.bcs.depth.quality import weighted_mean
from cbr_yolo.bcs.depth.run import score_depth
from cbr_yolo.errors import InputError, Unscorable
from cbr_yolo.media.depth import read_depth
from cbr_yolo.media.intrinsics import intrinsics_for, read_camera
from cbr_yolo.simulate.back import ACROSS_MM, ALONG_MM, cow_heights
from cbr_yolo.simulate.depth import LENS, depth_frame

LEFT, RIGHT = 260, 220


def known_back():
    """Parabolas across, so a drop d is at sqrt(d * LEFT) on her left. She tapers to the front."""
    widths = np.where(ACROSS_MM > 0, LEFT, RIGHT) * np.interp(ALONG_MM, [0, 1050, 1500], [1, 1, 0.2])[:, None]
    heights = 1400 - ACROSS_MM**2 / widths
    return heights * (heights > 1100) * ((ALONG_MM >= 0) & (ALONG_MM < 1500))[:, None]


@pytest.mark.parametrize(
    ("heading_deg", "camera_mm", "tilt_deg"),
    [(0, 2900, 0), (20, 2900, 0), (0, 3200, 0), (200, 3200, 0), (90, 2900, 20)],
)
def test_contours_are_within_5_mm_of_a_known_back(heading_deg, camera_mm, tilt_deg):
    pins = -550 * np.exp(1j * np.radians(heading_deg)) + 20j * tilt_deg
    frame = depth_frame([(known_back(), (pins.real, pins.imag), heading_deg)], camera_mm, tilt_deg)
    lines = trace_contours(find_back(frame.astype(np.float32), LENS))[1][:, 4:95]
    expected = [1400, *(np.sqrt(drop * side) for drop in DROPS_MM for side in (LEFT, RIGHT))]
    assert np.abs(lines - np.array(expected)[:, None]).max() < 5


def test_hollowness_is_the_depth_of_a_dent():
    dent = 20 * np.exp(-((ALONG_MM[:, None] - 400) ** 2 + ACROSS_MM**2) / 70**2)
    hollow = hollowness(
        find_back(depth_frame([((known_back() - dent).clip(0), (-550, 0), 0)], 2900).astype(np.float32), LENS)
    )
    assert np.nanmax(hollow[10:]) == pytest.approx(20, abs=2) and np.nanmean(hollow[60:]) < 1


def test_a_frame_with_no_one_whole_rump_says_why():
    cow = cow_heights(0, 3)
    holed = depth_frame([(cow, (-500, 0), 0)], 2900)
    holed[190:235, 175:215] = 0
    frames = {
        "no cow": depth_frame([]),
        "two cows": depth_frame([(cow, (-900, -450), 0), (cow, (-900, 450), 0)], 3300),
        "half a cow": depth_frame([(cow, (-1400, 0), 0)], 2900),
        "holes": holed,
    }
    for status, frame in frames.items():
        with pytest.raises(Unscorable, match=status):
            find_back(frame.astype(np.float32), LENS)


def test_a_background_frame_removes_what_stands_beside_her():
    cow, crate = (cow_heights(0, 3), (-700, -300), 0), (known_back(), (-700, 550), 0)
    frame, empty = (depth_frame(things, 3300).astype(np.float32) for things in ([cow, crate], [crate]))
    assert find_back(frame, LENS, empty).pins_mm == pytest.approx([-700, -300], abs=30)


def test_every_format_and_unit_is_the_same_frame(tmp_path):
    frame = np.random.default_rng(0).integers(900, 3000, (120, 160)).astype(np.uint16)
    frame[0] = 0
    Image.fromarray(frame).save(tmp_path / "a.PNG")
    Image.fromarray(frame / np.float32(1000)).save(tmp_path / "a.tif")
    np.save(tmp_path / "a.npy", np.where(frame > 0, frame / 1000, np.nan))
    np.savetxt(tmp_path / "a.csv", frame, "%d", ",")
    (tmp_path / "b.csv").write_text(
        "\r\n".join(";".join(f"{mm / 1000}".replace(".", ",") for mm in row) + ";" for row in frame)
    )
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_depth(path), frame, atol=0.01)
    for wrong in (
        (frame // 16).astype(np.uint8),
        np.dstack([frame // 16] * 3).astype(np.uint8),
        frame // 16,
        frame * 16,
    ):
        Image.fromarray(wrong).save(tmp_path / "wrong.png")
        with pytest.raises(InputError, match=r"8-bit or color|not distances"):
            read_depth(tmp_path / "wrong.png")


def test_a_lens_is_never_guessed_between_two_cameras(tmp_path):
    with pytest.raises(InputError, match="--camera"):
        intrinsics_for(None, (480, 640), "a.png")
    (tmp_path / "lens.json").write_text('{"fx": 600, "fy": 601, "ppx": 320, "ppy": 240}')
    assert [
        intrinsics_for(read_camera(camera), (480, 640), "").fy
        for camera in ("Kinect-V1", tmp_path / "lens.json")
    ] == [580, 601]


def test_the_papers_mean_drops_an_outlier_and_favors_the_day_itself():
    features = np.array([[10.0]] * 10 + [[16.0]] * 10 + [[900.0], [0.0]])
    days_apart = np.array([0] * 10 + [1] * 10 + [0, 4])
    assert (
        weighted_mean(features, days_apart) == pytest.approx([12])
        and weighted_mean(features[:4], days_apart[:4]) is None
    )


def test_the_shipped_scorer_refuses_what_it_does_not_know(shared, tmp_path):
    for name, shape in (("thin", cow_heights(0, 1.0)), ("smooth", known_back())):
        Image.fromarray(depth_frame([(shape, (0, 0), 90)], 2300, 25)).save(tmp_path / f"{name}.png")
    real = sorted((shared / "depth-bcs/images").iterdir())[:2]
    found = score_depth([tmp_path, shared / "overhead-depth", *real], tmp_path / "out").findings
    assert sorted(one.source.split("/")[-1] for one in found if one.score.bcs) == [path.name for path in real]
    for path in (
        shared / "overhead-depth"
    ).iterdir():  # she faces right, and her rump is half a meter wide at a drop of 10 cm
        back = DepthCamera().back_in(path)
        assert back.heading[0] > 0.98 and 400 < np.nanmedian(trace_contours(back)[1][5:7, 30:55].sum(0)) < 650


def test_timed_frames_become_passes(tmp_path, rows):
    cow = cow_heights(0, 3)
    for number, y in enumerate([50, 200, 400, 600, 50, 200, 400]):
        Image.fromarray(depth_frame([(cow, (0, y), 90)], 2600, 25)).save(
            tmp_path / f"20260301_06300{number // 2}_{number % 2 * 500:03}.png"
        )
    score_depth(tmp_path, tmp_path / "out")
    assert [(row["start_s"], row["end_s"]) for row in rows(tmp_path / "out/passes.csv")] == [
        ("0.000", "1.500"),
        ("2.000", "3.000"),
    ]
