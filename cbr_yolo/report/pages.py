"""Fill a template to make one page that needs no other file and no network."""

from __future__ import annotations

import base64
import secrets
from pathlib import Path
from typing import Any

import jinja2

from cbr_yolo.runs.files import replacing


def span_text(seconds: float) -> str:
    """`42 s`, `3 min 20 s` or `5 h 07 min`."""
    if seconds < 59.95:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest:02} s" if rest else f"{minutes} min"
    return "{} h {:02} min".format(*divmod(round(seconds / 60), 60))


def write_page(path: Path, template: str, **content: Any) -> None:
    """Everything that is filled in is escaped, and only a script that carries the `nonce` runs."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("cbr_yolo.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["span"] = span_text
    templates.filters["percent"] = "{:.0%}".format
    templates.filters["png"] = lambda encoded: f"data:image/png;base64,{base64.b64encode(encoded).decode()}"
    templates.filters["figure"] = lambda value, digits=3: (
        "" if value is None or value != value else f"{value:.{digits}f}"
    )
    templates.filters["jpeg"] = lambda encoded: f"data:image/jpeg;base64,{base64.b64encode(encoded).decode()}"
    with replacing(path) as file:
        file.write_text(
            templates.get_template(template).render(content, nonce=secrets.token_hex(16)),
            encoding="utf-8",
            errors="replace",
        )
