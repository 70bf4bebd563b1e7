PYTHON ?= python3
BIN := .venv/bin

export YOLO_OFFLINE := 1
export YOLO_AUTOINSTALL := 0
export NO_ALBUMENTATIONS_UPDATE := 1
export OPENVINO_TELEMETRY_OPTOUT := 1
export ORT_DISABLE_TELEMETRY := 1

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml cbr_yolo_hook.pth
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	@# Without libGL, as on a server, only the headless OpenCV imports. The two share their files.
	$(BIN)/python -c 'import cv2' 2>/dev/null || \
		$(BIN)/pip install --quiet --force-reinstall --no-deps $$($(BIN)/pip freeze | grep opencv-python-headless)
	touch $@

demo: install
	$(BIN)/cbr-yolo demo --out out/demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

test: lint
	@# Two test processes share the cores, so a thread that waits must not spin.
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -n 2 --dist loadfile
