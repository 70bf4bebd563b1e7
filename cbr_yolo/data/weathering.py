"""Write a weathered copy of a photo, a folder or a YOLO dataset."""

from __future__ import annotations

import shutil
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import yaml

from cbr_yolo.cores import core_count
from cbr_yolo.data.yolo import YoloDataset, find_dataset_yaml, label_path, read_dataset
from cbr_yolo.errors import InputError, reading
from cbr_yolo.media.files import find_files, is_photo
from cbr_yolo.media.photos import read_photo, write_photo
from cbr_yolo.progress import Progress, silent
from weather_synth import WEATHERS


def weather_copy(
    source: str | Path,
    out: str | Path,
    *,
    kinds: Sequence[str] = (),
    strength: float | None = None,
    share: float = 1.0,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[int, list[InputError]]:
    """Copy `source` to a new folder under the same names. Returns the count weathered, and the failures.

    A photo's weather depends on its name and the seed, and so not on the other files.
    """
    source, out = Path(source).resolve(), Path(out)
    if unknown := set(kinds) - set(WEATHERS):
        raise InputError(min(unknown), f"not a kind of weather: choose from {', '.join(WEATHERS)}")
    if not source.exists():
        raise InputError(source, "no such file or folder")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(out, "is not empty: choose a new folder for --out")
    spec = find_dataset_yaml(source)
    dataset = read_dataset(spec) if spec else None
    root, files, photos = _dataset_files(dataset) if dataset else _folder_files(source)
    if not photos:
        raise InputError(source, "has no training photos" if dataset else "has no photos")
    effects = [WEATHERS[kind] for kind in kinds or WEATHERS]

    def copy(file: Path) -> bool | InputError:
        name = file.relative_to(root)
        rng = np.random.default_rng([seed, zlib.crc32(bytes(name))])
        weathered = file in photos and rng.random() < share
        try:
            if weathered:
                write_photo(out / name, effects[rng.integers(len(effects))](read_photo(file), strength, rng))
            else:
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                with reading(file, what="cannot be copied"):
                    shutil.copyfile(file, out / name)
        except InputError as error:
            return error
        return weathered

    outcomes = []
    with ThreadPoolExecutor(core_count()) as pool:
        for outcome in pool.map(copy, files):
            outcomes.append(outcome)
            progress("Weathering", len(outcomes), len(files))
    if dataset and spec:
        _write_spec(dataset, root, out / spec.name)
    return outcomes.count(True), [outcome for outcome in outcomes if isinstance(outcome, InputError)]


def _folder_files(source: Path) -> tuple[Path, list[Path], set[Path]]:
    root, files = (source, find_files(source)) if source.is_dir() else (source.parent, [source])
    return root, files, set(filter(is_photo, files))


def _dataset_files(dataset: YoloDataset) -> tuple[Path, list[Path], set[Path]]:
    photos = [photo for split in dataset.splits.values() for photo in split]
    files = list(dict.fromkeys([*photos, *filter(Path.is_file, map(label_path, photos))]))
    root = next(
        folder
        for folder in (dataset.root, *dataset.root.parents)
        if all(f.is_relative_to(folder) for f in files)
    )
    # A photo that is also scored on stays clean.
    kept_clean = {photo for split, members in dataset.splits.items() if split != "train" for photo in members}
    return root, files, set(dataset.splits.get("train", [])) - kept_clean


def _write_spec(dataset: YoloDataset, root: Path, file: Path) -> None:
    """Write the copy's own YAML. The original's paths could lead a trainer back to the clean photos."""
    spec: dict[str, object] = {}
    for split, entries in dataset.entries.items():
        if all(entry.is_dir() for entry in entries):
            folders = [entry.relative_to(root).as_posix() for entry in entries]
            spec[split] = folders[0] if len(folders) == 1 else folders
        else:
            spec[split] = f"{split}.txt"
            lines = [f"./{photo.relative_to(root).as_posix()}\n" for photo in dataset.splits[split]]
            file.with_name(f"{split}.txt").write_text("".join(lines), encoding="utf-8")
    file.write_text(
        yaml.safe_dump({**spec, "names": dataset.names}, sort_keys=False, allow_unicode=True),
        encoding="utf-8",
    )
