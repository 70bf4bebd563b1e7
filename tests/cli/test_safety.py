"""What the package must never do by itself: reach a host, run a file's code, or break another program."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import write_photo
from cbr_yolo.offline import SWITCHES
from cbr_yolo.plugin.hook import unsupported
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.training.detectors import build_detector

QUIETING = {
    *SWITCHES,
    "CI",
    "GITHUB_ACTIONS",
    "TF_BUILD",
    "JENKINS_URL",
    "PYTEST_CURRENT_TEST",
    "PYTEST_VERSION",
}
EVERYTHING = """
set -e
cbr-yolo demo --out demo
cbr-yolo herd add demo/bcs --db herd.db --start 2026-03-01T06:00
cbr-yolo herd report --db herd.db --out herd.html
cbr-yolo export "$(cbr-yolo weights behavior)" --out exported --frames data/images/val
cbr-yolo benchmark data --out benchmark --models cbr-yolo-fast --epochs 1 --imgsz 64 --batch 2 --weather
weather-synth data/images/val --out weathered
"""


def test_no_command_contacts_a_host_or_changes_a_setting(tmp_path):
    isolated = ["unshare", "--net", "--map-root-user"]
    if (
        not shutil.which("strace")
        or subprocess.run([*isolated, "strace", "true"], capture_output=True).returncode
    ):
        pytest.skip("needs strace, and a network namespace of its own")
    for number, split in enumerate(["train", "train", "val", "val"]):
        write_photo(
            tmp_path / f"data/images/{split}/{number}.jpg", np.rot90(next(DEMO_PEN.frames(1))[1], number)
        )
        (tmp_path / f"data/labels/{split}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"data/labels/{split}/{number}.txt").write_text("0 .5 .5 .3 .3")
    (tmp_path / "data/data.yaml").write_text("train: images/train\nval: images/val\nnames: [lying]")
    own = {
        name: value
        for name, value in os.environ.items()
        if name not in QUIETING and not name.startswith(("XDG_", "YOLO_"))
    }
    own |= {"HOME": str(tmp_path / "home"), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    (tmp_path / "home/.config").mkdir(parents=True)

    def addresses(script):
        trace = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-qq",
            "-o",
            "trace",
            "-e",
            "trace=connect,sendto,sendmsg,sendmmsg,execve",
        ]
        done = subprocess.run(
            [*isolated, *trace, "bash", "-c", script], cwd=tmp_path, env=own, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return re.findall(r'AF_INET.*|execve\(.*"(?:pip|uv)".*', (tmp_path / "trace").read_text())

    assert addresses("python -c 'import socket; socket.socket().connect_ex((\"127.0.0.1\", 9))'")
    assert addresses(EVERYTHING) == []
    settings = (tmp_path / "home/.config/Ultralytics/settings.json").read_text()
    assert '"sync": true' in settings and not (tmp_path / "home/intel").exists()


@pytest.mark.parametrize("config", ["cbr-yolo-fast.yaml", "yolov8n.yaml"])
def test_an_activation_is_never_evaluated(tmp_path, config):
    from ultralytics.nn.tasks import DetectionModel, yaml_model_load

    spec = {
        **yaml_model_load(config),
        "activation": f"open({str(tmp_path / 'ran')!r}, 'w') and torch.nn.ReLU()",
    }
    with pytest.raises(InputError, match="activation"):
        build_detector(spec, ["cow"], 64)
    if config.startswith("cbr"):  # as `yolo train` rebuilds it from a checkpoint
        with pytest.raises(TypeError, match="activation"):
            DetectionModel(spec, verbose=False)
    assert not (tmp_path / "ran").exists()


def test_a_datasets_label_cache_cannot_run_code(make_dataset, tmp_path):
    from ultralytics.data.dataset import YOLODataset
    from ultralytics.data.utils import load_dataset_cache_file

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = make_dataset().parent
    with (folder / "labels/train.cache").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|O", "fortran_order": False, "shape": ()})
        pickle.dump(Payload(), file)
    assert len(YOLODataset(str(folder / "images/train"), data={"names": dict(enumerate("abcd"))})) == 8
    assert (
        not (tmp_path / "ran").exists()
        and len(load_dataset_cache_file(folder / "labels/train.cache")["labels"]) == 8
    )


def test_another_ultralytics_is_left_alone_and_says_so(command):
    assert [bool(unsupported(one)) for one in ("8.4.189", "8.4.190", "8.4.999", "8.5.0", "")] == [
        True,
        False,
        False,
        True,
        True,
    ]
    script = (
        "import ultralytics as u; u.__version__ = '9.0.0'; from ultralytics.nn import "
        "tasks; print(hasattr(tasks.parse_model, '__wrapped__'))"
    )
    done = command("python", "-c", script)
    assert done.stdout.endswith("False\n") and "pip install 'ultralytics>=8.4.190,<8.5'" in done.stderr


def test_the_script_for_several_gpus_builds_our_layers_and_loss(command, make_dataset, tmp_path):
    from ultralytics.models.yolo.detect import DetectionTrainer
    from ultralytics.utils.dist import generate_ddp_file

    settings = {
        "model": "cbr-yolo.yaml",
        "data": str(make_dataset()),
        "epochs": 1,
        "imgsz": 64,
        "workers": 0,
        "plots": False,
        "val": False,
    }
    trainer = DetectionTrainer(overrides={**settings, "project": str(tmp_path), "device": "cpu"})
    trainer.add_callback(
        "on_train_epoch_end",
        lambda t: print(type(t.model.model[-1]).__name__, type(t.model.criterion.bbox_loss).__name__),
    )
    script = Path(generate_ddp_file(trainer))
    try:
        assert "LMFDDetect OverlapLoss" in command("python", script).stdout
    finally:
        for file in (script, script.with_suffix(".pt")):
            file.unlink(missing_ok=True)


# Such a CPU computes the default's encoder less exactly, as docs/results.md measures.
@pytest.mark.parametrize(("weights", "within_px"), [("cbr-yolo-fast", 2), ("behavior", 5)])
def test_int8_gives_the_same_cows_on_a_cpu_without_avx_512(command, weights, within_px):
    script = (
        "from cbr_yolo.runtime.load import load_detector; from cbr_yolo.simulate.pen import DEMO_PEN;"
        f"found = load_detector({weights!r})(next(DEMO_PEN.frames(1))[1]).sure(); "
        "print(*found.boxes[found.boxes[:, 0].argsort()].ravel())"
    )
    here, older = (
        np.array(command("python", "-c", script, **isa).stdout.split(), float)
        for isa in ({}, {"ONEDNN_MAX_CPU_ISA": "AVX2"})
    )
    assert len(here) == 4 * len(DEMO_PEN.actors)
    np.testing.assert_allclose(older, here, atol=within_px)


def test_a_table_that_excel_holds_open_is_named_and_kept(tmp_path, monkeypatch):
    from cbr_yolo.runs.files import write_csv

    def locked(draft, target):
        raise PermissionError(13, "Access is denied", str(draft))

    write_csv(tmp_path / "a.csv", ["old"], [])
    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(OSError, match=r"open in Excel.*/a\.csv"):
        write_csv(tmp_path / "a.csv", ["new"], [])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old\n"]
