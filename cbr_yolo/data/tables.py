"""Tables as people save them: columns found by their usual names, and cells checked by row."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from cbr_yolo.data.sheets import rows_from_header
from cbr_yolo.errors import InputError

MOST_COLUMNS = 5000
MISSING = ["", "-", "--", "00000000", "n/a", "na", "nan", "null", "#n/a"]
_FOOTER = r"(?i)^(```|(total|sum|average|mean)s?:? ?\d*)$"
_CELLS_AT_ONCE = 20_000  # with more rows alive at once, the garbage collector takes most of the time

HEADERS: dict[str, Sequence[str]] = {
    "cow": (
        "cow",
        "cow id",
        "animal id",
        "animal",
        "cow no",
        "cow number",
        "animal no",
        "animal number",
        "id",
        "vid",
    ),
    "bcs": ("bcs", "body condition score", "body condition", "condition score", "bcs score", "score"),
    "date": ("date", "date time", "timestamp", "clock", "score date", "scoring date", "read date", "datum"),
    "scorer": ("scorer", "evaluator", "assessor", "technician", "observer", "scored by"),
    "parity": ("parity", "lact", "lactation", "lactation number", "lactation no"),
}
"""Names that mean the same in every table, the surest first."""


def header_key(name: str) -> str:
    """`Cow ID`, `cow_id` and `COWID` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


@dataclass(frozen=True)
class Table:
    """`cells` has `row`, a column of text for each role that was found, and `other NAME` for the rest."""

    path: Path
    cells: pl.DataFrame

    def __contains__(self, role: str) -> bool:
        return role in self.cells.columns

    def __len__(self) -> int:
        return len(self.cells)

    def where(self, wanted: pl.Series) -> Table:
        """Those rows only."""
        return Table(self.path, self.cells.filter(wanted))

    def refuse(self, wrong: pl.Series, role: str, cause: str) -> None:
        """Raise an error that names the rows, if there are any."""
        bad = self.cells.filter(wrong.fill_null(False))
        if len(bad):
            rows = ", ".join(map(str, bad["row"][:5])) + (f" and {len(bad) - 5} more" if len(bad) > 5 else "")
            value = f" '{bad[role][0][:80]}'" if role in self and bad[role][0] else ""
            raise InputError(
                self.path, f"row{'s' * (len(bad) > 1)} {rows}: {role.removeprefix('other ')}{value} {cause}"
            )

    def text(self, role: str) -> pl.Series:
        """Null where the cell, or the whole column, is missing."""
        return (
            self.cells[role]
            if role in self
            else pl.Series(role, dtype=pl.String).extend_constant(None, len(self))
        )

    def numbers(self, role: str) -> pl.Series:
        """With a decimal point or a decimal comma."""
        text = self.text(role).str.normalize("NFKC")
        grouped = text.str.contains(r"^-?[1-9]\d{0,2},\d{3}$")
        if not (text.str.contains(",") & ~grouped & ~text.str.contains(r"\.")).any():
            self.refuse(
                grouped, role, "could have a decimal comma or a thousands comma: save it with neither"
            )
        if (pointed := text.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$")).any() and self._has_decimal_commas:
            self.refuse(
                pointed, role, "could have a decimal point or a thousands point: save it with neither"
            )
        values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        self.refuse(text.is_not_null() & ~values.is_finite().fill_null(False), role, "is not a number")
        return values

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return any(self.cells.select(pl.exclude("row").str.contains(r"^-?[\d.]+,\d+$").any()).row(0))

    def names(self, role: str) -> pl.Series:
        """Identifiers, which stay text, with what a spreadsheet did to them undone or refused."""
        # An electronic id in exponent form is whole if all 15 digits are there.
        text = self.text(role).str.replace(r"^(\d)[.,](\d{14})[eE]\+14$", "${1}${2}")
        self.refuse(
            text.str.contains(r"^\d([.,]\d+)?[eE]\+\d+$"),
            role,
            "was rounded by a spreadsheet, and its digits are lost: export it again with the column as text",
        )
        self.refuse(
            text.str.contains(r"^[1-9]\d{0,2}([,.\u{a0}\u{202f}]\d{3})+$"),
            role,
            "has thousands separators: export it again with the column as text",
        )
        return text.str.normalize("NFKC").str.replace(r"^(\d+)[.,]0+$", "${1}")


def read_table(
    path: Path,
    headers: Mapping[str, Sequence[str]],
    needed: Sequence[Sequence[str]],
    columns: Mapping[str, str] | None = None,
    keep_others: bool = False,
) -> Table:
    """`headers` lists each role's names, and `columns` overrides them. Each `needed` group needs one role."""
    if unknown := set(columns or {}) - set(headers):
        raise InputError("--columns", f"'{unknown.pop()}' is not one of: {', '.join(headers)}")
    spellings = {**headers, **{role: [name] for role, name in (columns or {}).items()}}
    needed = [*needed, *([role] for role in columns or {})]

    def places(cells: Sequence[str]) -> dict[str, int]:
        keys = [header_key(cell) for cell in cells[:MOST_COLUMNS]]
        found: dict[str, int] = {}
        for role in dict.fromkeys([*(columns or {}), *spellings]):
            fitting = [keys.index(key) for key in map(header_key, spellings[role]) if key in keys]
            if free := [place for place in fitting if place not in found.values()]:
                found[role] = free[0]
        return found

    closest: dict[str, int] = {}

    def is_header(cells: Sequence[str]) -> bool:
        nonlocal closest
        found = places(cells)
        closest = max(closest, found, key=len)
        return all(found.keys() & set(group) for group in needed)

    rows = rows_from_header(path, is_header)
    _, header = next(rows, (0, []))
    if not header:
        lacking = next(group for group in needed if not closest.keys() & set(group))
        names = ", ".join(name for role in lacking for name in spellings[role][:3])
        raise InputError(path, f"no column for {' or '.join(lacking)}: expected a header such as {names}")
    if len(header) > MOST_COLUMNS and any(header[MOST_COLUMNS:]):
        raise InputError(path, f"a table may have at most {MOST_COLUMNS} columns")
    chosen, keys = places(header), [header_key(cell) for cell in header]
    if twice := [header[place] for place in chosen.values() if keys.count(keys[place]) > 1]:
        raise InputError(path, f"two columns are named '{twice[0].strip()}': rename one")
    if keep_others:
        chosen |= {
            f"other {cell.strip()}": i
            for i, cell in enumerate(header)
            if keys[i] and i not in chosen.values()
        }

    width, parts = max(i for i, key in enumerate(keys) if key) + 1, []
    while batch := list(itertools.islice(rows, _CELLS_AT_ONCE // width)):
        for number, cells in batch:
            if len(cells) != width:
                if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
                    raise InputError(
                        path, f"row {number} has more cells than the header: is a comma unquoted?"
                    )
                cells[:] = [*cells[:width], *[""] * (width - len(cells))]
        texts = {role: [cells[place] for _, cells in batch] for role, place in chosen.items()}
        parts.append(pl.DataFrame({"row": [number for number, _ in batch], **texts}))
    table = _cleaned(pl.concat(parts, rechunk=True)) if parts else pl.DataFrame()
    if not len(table):
        raise InputError(path, "the table has no rows below its header")
    return Table(path, table)


def _cleaned(cells: pl.DataFrame) -> pl.DataFrame:
    # The apostrophe is the one that keeps a spreadsheet from running a cell.
    text = pl.exclude("row").str.strip_chars(" \t\r\n\0\u00a0").str.replace(r"^'([=+\-@])", "${1}")
    cells = cells.with_columns(text)
    text = pl.exclude("row")
    cells = cells.with_columns(pl.when(~text.str.to_lowercase().is_in(MISSING)).then(text).name.keep())
    naming = [name for name in ("cow", "tag", "file", "crop", "bcs", "date") if name in cells.columns]
    footer = pl.any_horizontal(
        pl.lit(False), *(pl.col(name).str.contains(_FOOTER).fill_null(False) for name in naming)
    )
    return cells.filter(pl.any_horizontal(text.is_not_null()) & ~footer)
