"""The rows of a CSV or Excel file as text, from its header down."""

from __future__ import annotations

import csv
import itertools
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cbr_yolo.errors import InputError, reading

MOST_BYTES = 1_000_000_000
MOST_LINE_CHARACTERS = 1_000_000
HEADER_WITHIN = 40
SEPARATORS = ",;\t|"
EXCEL_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *EXCEL_SUFFIXES)

Row = tuple[int, list[str]]
"""A row's number as a spreadsheet shows it, and its cells."""


def rows_from_header(path: Path, is_header: Callable[[Sequence[str]], bool]) -> Iterator[Row]:
    """Yield the first row that `is_header` accepts, and all below it. Nothing, if there is none."""
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError(path, "this format cannot be read: save it as .xlsx or CSV")
    with reading(path, csv.Error, zipfile.BadZipFile, KeyError, SyntaxError):
        is_excel = path.suffix.lower() in EXCEL_SUFFIXES
        if (_unpacked_bytes(path) if is_excel else path.stat().st_size) > MOST_BYTES:
            raise InputError(path, f"a table may hold at most {MOST_BYTES // 10**9} GB: split it")
        try:
            for rows in _sheets(path) if is_excel else (_text_rows(path, mark) for mark in SEPARATORS):
                header = next(
                    (row for row in itertools.islice(rows, HEADER_WITHIN) if is_header(row[1])), None
                )
                if header:
                    yield header
                    yield from rows
                    return
        except UnicodeDecodeError:
            raise InputError(path, "not UTF-8 text: save it as 'CSV UTF-8' or .xlsx") from None


def _text_rows(path: Path, separator: str) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = iter(lambda: file.readline(MOST_LINE_CHARACTERS), "")
        yield from enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), start=1)


def _unpacked_bytes(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(part.file_size for part in archive.infolist())


def _sheets(path: Path) -> Iterator[Iterator[Row]]:
    import openpyxl

    with path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs write them wrongly
            cells = (["" if value is None else str(value) for value in row] for row in sheet.values)
            yield enumerate(cells, start=1)
