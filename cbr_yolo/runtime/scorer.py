"""A scorer's folder, and its network: prepared views in, scores and their strangeness out."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from cbr_yolo.cores import core_count
from cbr_yolo.errors import InputError, reading
from cbr_yolo.offline import stay_offline
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.runs.files import replacing
from cbr_yolo.runtime.card import GRAPH, read_card, write_card

KIND, KNOWN = "scorer", "known.safetensors"
SHIPPED = {"depth": "depth"}
CLIP = 3.0

Takes = Literal["pixels", "outline", "channels", "hollows", "contours"]
View = Literal["tail", "whole", "depth"]


@dataclass(frozen=True)
class ScorerCard:
    """`reach` is half the width of the 90% interval. `settings` say how views are prepared."""

    name: str
    takes: Takes
    view: View
    viewpoint: str
    scores: list[float]
    reach: float
    beats_median: bool
    validated_on: str
    sha256: str
    settings: dict[str, Any] = field(default_factory=dict)
    about: dict[str, Any] = field(default_factory=dict)

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before acting on its scores."""
        said = {
            "This scorer did not beat always answering the "
            "median: do not act on its scores.": not self.beats_median,
            "This scorer is not validated on unseen cows.": self.validated_on != "unseen cows",
            "This is a demo model, trained on simulated cows: its scores say nothing of real ones.": "demo"
            in self.about,
        }
        return [text for text, applies in said.items() if applies]


def standardized(values: np.ndarray, known: dict[str, np.ndarray]) -> np.ndarray:
    """In deviations from the training mean. What is missing is average, and what was dropped is 0."""
    return np.nan_to_num((values - known["mean"]) * known["gain"]).astype(np.float32)


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The root mean square difference of each standardized row of `a` from each of `b`."""
    return np.sqrt(((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T).clip(0) / a.shape[1])


class Network:
    """An ONNX graph, with what it knows of its training data.

    A graph of measurements takes them standardized. A graph of pictures also returns a description
    of each. Its first output is one score, or a column for each of `known["classes"]`.
    """

    def __init__(self, graph: bytes, known: dict[str, np.ndarray]) -> None:
        stay_offline()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = core_count(), 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.graph, self.known = graph, known
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The graph's columns, and each input's description."""
        name = self._session.get_inputs()[0].name
        if inputs.ndim == 2:
            return self._session.run(None, {name: standardized(inputs, self.known).clip(-CLIP, CLIP)})[
                -1
            ], inputs
        outputs = [
            self._session.run(None, {name: one.transpose(2, 0, 1)[None] / np.float32(255)}) for one in inputs
        ]
        columns, described = (np.concatenate(part) for part in zip(*outputs, strict=True))
        return columns, described

    def __call__(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each input's score, and its strangeness: above 1, it is unlike anything trained on."""
        columns, described = self.run(inputs)
        if "classes" not in self.known:
            scores = columns[:, 0]
        else:  # a picture's probabilities give a continuous score, and the contour classifiers name one
            scores = (
                columns @ self.known["classes"]
                if inputs.ndim > 2
                else self.known["classes"][columns.argmax(1)]
            )
        nearest = distances(
            standardized(described, self.known), self.known["examples"].astype(np.float32)
        ).min(1)
        return scores.astype(float), nearest / self.known["limit"]

    @property
    def sha256(self) -> str:
        """Of everything that decides its answers."""
        return hashlib.sha256(
            self.graph + b"".join(self.known[k].tobytes() for k in sorted(self.known))
        ).hexdigest()


@dataclass(frozen=True)
class Scorer:
    """Any of the scoring methods, loaded. Other files that its preparation needs are in `folder`."""

    card: ScorerCard
    network: Network
    folder: Path

    def write(self) -> None:
        """The card goes last, so a folder that has one is complete."""
        for name, content in ((GRAPH, self.network.graph), (KNOWN, save(self.network.known))):
            with replacing(self.folder / name) as file:
                file.write_bytes(content)
        write_card(self.folder, {"kind": KIND, **asdict(self.card)})


def load_scorer(scorer: str | Path | Scorer) -> Scorer:
    """From a shipped name, or the folder of `train scorer`, `train depth` or `train contour`."""
    if isinstance(scorer, Scorer):
        return scorer
    folder = WEIGHTS / SHIPPED[scorer] if isinstance(scorer, str) and scorer in SHIPPED else Path(scorer)
    if not (folder / KNOWN).is_file():
        raise InputError(
            scorer, "not a scorer: expected the folder of `cbr-yolo train scorer`, `depth` or `contour`"
        )
    content = read_card(folder)
    with reading(
        folder, SafetensorError, Exception, what="is a damaged scorer"
    ):  # ONNX Runtime's share no base
        card = ScorerCard(**{key: value for key, value in content.items() if key != "kind"})
        return Scorer(card, Network((folder / GRAPH).read_bytes(), load_file(folder / KNOWN)), folder)
