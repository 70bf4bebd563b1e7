import os
import signal

from distributed import Client, LocalCluster

from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.media.writer import write_video
from cbr_yolo.simulate.pen import DEMO_PEN


def test_a_cluster_that_loses_a_worker_writes_the_same_rows(tmp_path):
    frames = list(DEMO_PEN.frames(2))[:12]
    (tmp_path / "in").mkdir()
    for number in range(8):
        write_video(tmp_path / f"in/ch1_202603010600{6 * number:02}.mp4", frames[: 12 - number], 2)
    analyze_behavior(tmp_path / "in", tmp_path / "here")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(stage, done, total):
            if done == 1 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        analyze_behavior(
            tmp_path / "in", tmp_path / "there", scheduler=cluster.scheduler_address, progress=kill_one
        )
    assert not victims
    for name in ("samples.csv", "tracks.csv", "bouts.csv", "hours.csv"):
        assert (tmp_path / "there" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()
