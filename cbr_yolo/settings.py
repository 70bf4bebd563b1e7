"""Read a YAML file of settings, within limits."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from cbr_yolo.errors import InputError, reading

MOST_BYTES = 1_000_000
MOST_DEPTH = 20
MOST_VALUES = 200_000


class _Loader(yaml.SafeLoader):
    """Counts as it goes, so that an alias is charged for everything that it stands for."""

    depth = values = 0

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self.weights: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        before, is_alias = self.values, self.check_event(yaml.AliasEvent)
        self.depth += 1
        if self.depth > MOST_DEPTH:
            raise ValueError(f"it is nested more than {MOST_DEPTH} deep")
        node = super().compose_node(parent, index)
        self.depth -= 1
        # An alias to a node that is still open is a loop, and has no weight yet.
        self.values += self.weights.get(id(node), MOST_VALUES) if is_alias else 1
        self.weights.setdefault(id(node), self.values - before)
        if self.values > MOST_VALUES:
            raise ValueError(f"it expands to more than {MOST_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            if len(set(keys)) < len(keys):
                twice = next(key for key in keys if keys.count(key) > 1)
                raise ValueError(f"'{twice}' is given twice")
        return node


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML or JSON file's `name: value` pairs, with the names in lower case."""
    # A message of PyYAML's quotes the line, which may hold a camera's password.
    with reading(path):
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"a settings file may be at most {MOST_BYTES // 10**6} MB")
        try:
            content = yaml.load(path.read_bytes(), _Loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(path, f"not valid YAML at line {line}: {error.problem}") from None
        except yaml.YAMLError:
            raise InputError(path, "not valid YAML: save it as UTF-8 text") from None
    if not isinstance(content, dict):
        raise InputError(path, "expected lines of `name: value`")
    return {str(key).strip().lower(): value for key, value in content.items()}
