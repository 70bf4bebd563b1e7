import csv
import shutil
import zipfile

import numpy as np
import pytest

from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.simulate.race import line_up


@pytest.fixture(scope="module")
def demo(command, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    assert command("cbr-yolo", "demo", "--out", out).stdout.count("Report: ") == 2
    return out


def test_the_demo_recovers_its_scene(demo):
    rows = csv.DictReader((demo / "budget.csv").read_text().splitlines())
    assert {row["behavior"]: float(row["share"]) for row in rows} == pytest.approx(
        DEMO_PEN.shares(), abs=0.03
    )


def test_the_demo_race_is_scored_by_a_model_that_says_it_is_one(demo, rows):
    said = [float(row["bcs"] or "nan") for row in rows(demo / "bcs/passes.csv")]
    assert np.nanmean(np.abs(np.subtract(said, [cow.bcs for cow in line_up(6)]))) < 0.5
    assert "This is a demo model" in (demo / "bcs/report.html").read_text()


def test_behavior_never_imports_torch_even_for_a_new_checkpoint(command, demo, tmp_path):
    shutil.copyfile(command("cbr-yolo", "weights", "cbr-yolo").stdout.strip(), tmp_path / "best.pt")
    script = "import atexit, sys; from cbr_yolo.cli.main import main\n"
    script += "atexit.register(lambda: print(*sys.modules)); main()"
    arguments = (
        demo / "simulated-pen.mp4",
        "--out",
        tmp_path / "out",
        "--every",
        "2s",
        "--weights",
        tmp_path / "best.pt",
    )
    modules = command("python", "-c", script, "behavior", *arguments).stdout.split()
    assert "openvino" in modules
    assert "torch" not in modules
    assert len((tmp_path / "out/samples.csv").read_text().splitlines()) == 1 + 12


def test_export_writes_a_folder_that_behavior_takes(command, demo, tmp_path):
    video = demo / "simulated-pen.mp4"
    assert (
        "int8"
        in command("cbr-yolo", "export", "behavior", "--out", tmp_path / "model", "--frames", video).stdout
    )
    assert (
        "lying"
        in command(
            "cbr-yolo", "behavior", video, "--out", tmp_path / "out", "--weights", tmp_path / "model"
        ).stdout
    )
    assert (
        "already holds a model"
        in command("cbr-yolo", "export", "behavior", "--out", tmp_path / "model", status=1).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty.mp4"], "empty.mp4: the file is empty"),
        (["missing.mp4"], "missing.mp4: cannot be read: No such file"),
        (["pen.mp4", "--weights", "nope.pt"], "nope.pt: expected a .pt file"),
        (["pen.mp4", "--fps", "0"], "--fps: must be above zero"),
        (["pen.mp4", "--every", "soon"], "soon: expected a length of time"),
        (["pen.mp4", "--device", "cuda:99"], "--device cuda:99: not on this machine"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(command, demo, tmp_path, arguments, message):
    (tmp_path / "empty.mp4").touch()
    shutil.copyfile(demo / "simulated-pen.mp4", tmp_path / "pen.mp4")
    (line,) = command(
        "cbr-yolo", "behavior", *arguments, "--out", "out", cwd=tmp_path, status=1
    ).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_truncated_video_says_so_and_a_bad_neighbor_sets_the_status(command, demo, tmp_path):
    whole = (demo / "simulated-pen.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "junk.jpg").write_text("junk")
    done = command("cbr-yolo", "behavior", tmp_path, "--out", tmp_path / "out", status=1)
    assert "cut.mp4 is truncated" in done.stdout
    assert "lying" in done.stdout
    assert "junk.jpg: cannot be read" in done.stderr


def test_the_wheel_works_outside_the_checkout(command, root, demo, tmp_path):
    command("hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=root)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert (tmp_path / "site/cbr_yolo_hook.pth").exists()
    assert sum(file.stat().st_size for file in (tmp_path / "site/cbr_yolo/weights").rglob("*.*")) < 60e6
    places = {"cwd": tmp_path, "PYTHONPATH": str(tmp_path / "site")}
    assert command("cbr-yolo", "weights", "tail", **places).stdout.startswith(str(tmp_path / "site"))
    command("cbr-yolo", "behavior", demo / "simulated-pen.mp4", "--out", "a", **places)
    race = command("cbr-yolo", "bcs", "video", demo / "bcs/simulated-race.mp4", "--out", "b", **places)
    assert " 6  in all\n" in race.stdout
    command("python", "-c", "from ultralytics import YOLO; YOLO('cbr-yolo.yaml')", **places)
