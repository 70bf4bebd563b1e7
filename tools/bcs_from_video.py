"""The same as `cbr-yolo bcs video`: python tools/bcs_from_video.py VIDEO --out DIR"""

from cbr_yolo.cli.bcs import video
from cbr_yolo.cli.console import new_app, run_app

if __name__ == "__main__":
    app = new_app()
    app.command()(video)
    run_app(app)
