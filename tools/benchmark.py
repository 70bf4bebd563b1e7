"""The same as `cbr-yolo benchmark`: python tools/benchmark.py DATA.yaml --out DIR"""

from cbr_yolo.cli.console import new_app, run_app
from cbr_yolo.cli.research import benchmark

if __name__ == "__main__":
    app = new_app()
    app.command()(benchmark)
    run_app(app)
