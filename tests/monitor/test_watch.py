import http.server
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

import av
import cv2
import pytest

from cbr_yolo.errors import InputError
from cbr_yolo.media import stream
from cbr_yolo.monitor.cameras import read_cameras
from cbr_yolo.monitor.watch import watch
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.simulate.race import line_up, race_frames

PASSWORD = "hunter2"


def broadcast(target, kind, images, seconds, size=(640, 360), **options):
    """Send the pictures, looped, at 10 a second in real time."""
    with av.open(target, "w", kind, options) as container:
        video = container.add_stream(
            "libx264",
            10,
            {"g": "10", "tune": "zerolatency", "preset": "ultrafast"},
            width=size[0],
            height=size[1],
        )
        began = time.monotonic()
        for number in range(round(10 * seconds)):
            time.sleep(max(0, began + number / 10 - time.monotonic()))
            frame = av.VideoFrame.from_ndarray(cv2.resize(images[number % len(images)], size), "rgb24")
            frame.pts = number
            container.mux(video.encode(frame))


@pytest.fixture(scope="module")
def pen():
    return [next(DEMO_PEN.frames(1))[1]]


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="mediamtx is not installed")
def test_one_of_two_rtsp_cameras_drops_out_and_comes_back_larger(pen, rows, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    others = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    users = (
        "authInternalUsers: "
        f"[{{user: farm, pass: {PASSWORD}, permissions: [{{action: read}}, {{action: publish}}]}}]\n"
    )
    (tmp_path / "server.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{others}{users}paths: {{all_others: }}\n"
    )
    url = f"rtsp://farm:{PASSWORD}@127.0.0.1:{port}"
    (tmp_path / "cameras.yaml").write_text(
        f"cameras:\n  steady: {url}/a\n  shaky: {{url: '{url}/b', pen: 3, head_count: 40}}\n "
        f" locked: {url.replace('farm', 'x')}/a\n"
    )

    def shaky():
        broadcast(f"{url}/b", "rtsp", pen, 9, rtsp_transport="tcp")
        time.sleep(3)
        broadcast(f"{url}/b", "rtsp", pen, 13, (1280, 720), rtsp_transport="tcp")

    server = subprocess.Popen(["mediamtx", tmp_path / "server.yml"], stdout=subprocess.PIPE, cwd=tmp_path)
    try:
        next(line for line in server.stdout if b"[RTSP]" in line)
        senders = [
            threading.Thread(target=shaky),
            threading.Thread(
                target=broadcast, args=(f"{url}/a", "rtsp", pen, 25), kwargs={"rtsp_transport": "tcp"}
            ),
        ]
        for sender in senders:
            sender.start()
        line = [
            Path(sys.executable).with_name("cbr-yolo"),
            "watch",
            "cameras.yaml",
            "--out",
            "out",
            "--db",
            "out/herd.db",
        ]
        watcher = subprocess.Popen(
            line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        time.sleep(24)
        written_live = (tmp_path / "out/samples.csv").exists()
        watcher.send_signal(signal.SIGTERM)
        said = watcher.communicate(timeout=30)[0]
        for sender in senders:
            sender.join()
    finally:
        server.kill()
    assert watcher.returncode == 0 and written_live and "locked: 0 frames" in said
    samples = rows(tmp_path / "out/samples.csv")
    assert {
        sum(int(row[name]) for name in ("standing", "walking", "eating", "lying")) for row in samples
    } == {len(DEMO_PEN.actors)}
    gaps = [
        (row["camera"], float(row["end_s"]))
        for row in rows(tmp_path / "out/gaps.csv")
        if float(row["start_s"]) > 0
    ]
    assert [camera for camera, _ in gaps] == ["shaky"] and any(
        row["camera"] == "shaky" and float(row["time_s"]) > gaps[0][1] for row in samples
    )
    hours = sqlite3.connect(tmp_path / "out/herd.db").execute("SELECT pen, trusted FROM pen_hours")
    assert set(hours) == {("steady", 1), ("3", 0)} and said.count("beyond the model") == 1
    assert PASSWORD not in said and not any(
        PASSWORD.encode() in file.read_bytes() for file in (tmp_path / "out").iterdir()
    )


def test_passes_over_http_survive_a_stall(rows, tmp_path, monkeypatch):
    images, stop, visits = [image for _, image in race_frames(line_up(1), 10)], threading.Event(), []

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            self.send_response(200)
            self.end_headers()
            broadcast(
                self.wfile,
                "mpegts",
                images if len(visits) > 1 else images[:1],
                len(images) / 10 if len(visits) > 1 else 2,
            )
            stop.wait(30 if len(visits) == 1 else 0.5)
            stop.set()

    monkeypatch.setattr(stream, "STALL_S", 1.5)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "a.yaml").write_text(
            f"cameras: [{{name: race, task: Passes, url: 'http://127.0.0.1:{server.server_port}/'}}]"
        )
        counts = watch(tmp_path / "a.yaml", tmp_path / "out", db=tmp_path / "herd.db", stop=stop, seconds=60)
        server.shutdown()
    (found,) = rows(tmp_path / "out/passes.csv")
    assert counts["race"]["connections"] == 2 and (tmp_path / "out" / found["crop"]).exists()
    assert sqlite3.connect(tmp_path / "herd.db").execute("SELECT camera FROM passes").fetchall() == [
        ("race",)
    ]


@pytest.mark.parametrize(
    "entry",
    ["[{name: a, url: 'URL', fps: 'URL'}]", "[{name: 'URL', url: b}]", "['URL']", "[{name: a, url: URL: [}]"],
)
def test_no_complaint_about_the_list_quotes_a_password(tmp_path, entry):
    (tmp_path / "a.yaml").write_text("cameras: " + entry.replace("URL", f"rtsp://me:{PASSWORD}@127.0.0.1/a"))
    with pytest.raises(InputError) as refused:
        read_cameras(tmp_path / "a.yaml")
    assert PASSWORD not in str(refused.value)
