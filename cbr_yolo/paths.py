"""Where the configs and shipped models are, in a checkout or a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent

CFG = _PACKAGE / "cfg" if (_PACKAGE / "cfg").is_dir() else _PACKAGE.parent / "cfg"
WEIGHTS = _PACKAGE / "weights"
