"""The scoring methods, from `cfg/scorers.yaml` or a user's own file."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from cbr_yolo.data.dates import DateOrder
from cbr_yolo.data.scales import scale_named
from cbr_yolo.data.scored import read_scored
from cbr_yolo.errors import InputError, reading
from cbr_yolo.media.depth import is_depth
from cbr_yolo.paths import CFG
from cbr_yolo.runtime.scorer import Takes
from cbr_yolo.settings import read_yaml

Family = Literal["scorer", "depth", "contour"]


@dataclass(frozen=True)
class Recipe:
    """`after` starts from another method's trained weights, and `teacher` imitates one."""

    name: str
    family: Family
    takes: Takes
    learner: str
    classify: bool = False
    backbone: str = ""
    frozen_layers: int = 0
    channels: int = 3
    gray: bool = False
    squeeze: bool = False
    spatial: bool = False
    head: str = "linear"
    smoothing: float = 0.0
    ordinal: bool = False
    teacher: str | None = None
    after: str | None = None
    members: list[str] = field(default_factory=list)
    side_px: int = 224
    epochs: int = 20
    learning_rate: float = 0.0005
    muon: bool = False
    overrides: dict[str, Any] = field(default_factory=dict)

    @property
    def is_slow(self) -> bool:
        """Whether it trains a network, so that five folds would cost five trainings."""
        return self.learner in ("network", "ensemble")

    def relative(self, name: str) -> Recipe:
        """Another method of its family, with the same options from the user."""
        return find_recipe(self.family, name, **self.overrides)


def method_names(family: Family) -> list[str]:
    """The first is the default."""
    return list(read_yaml(CFG / "scorers.yaml")[family])


def find_recipe(family: Family, method: str, **overrides: Any) -> Recipe:
    """By name, or from a YAML file with the same keys. An override of None changes nothing."""
    methods = read_yaml(CFG / "scorers.yaml")[family]
    overrides = {k: v for k, v in overrides.items() if v is not None}
    spec = read_yaml(Path(method)) if method.endswith((".yaml", ".yml")) else {"like": method.lower()}
    while like := spec.pop("like", None):
        if like not in methods:
            raise InputError(f"--method {method}", f"expected one of: {', '.join(methods)}")
        spec = {**methods[like], **spec}
    with reading(method, TypeError, what="not a method"):
        name = Path(method).stem.lower()
        return replace(Recipe(name, family, **spec), **overrides, overrides=overrides)


def family_for(data: Path, method: str | None, scale: str, dates: DateOrder | None) -> Family | None:
    """The family that has the method, or else that suits the data's files.

    None if there is nothing to train on.
    """
    for family in get_args(Family):
        if method and method.lower() in method_names(family):
            return family
    scores = read_scored(data, scale_named(scale), dates)
    if not method and (scores.has("predicted") or not scores.has("file")):
        return None
    return (
        "contour"
        if not scores.has("file")
        else "depth"
        if is_depth(Path(scores.rows["file"][0]))
        else "scorer"
    )
