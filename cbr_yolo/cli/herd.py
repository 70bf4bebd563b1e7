"""`cbr-yolo herd`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cbr_yolo.cli import options
from cbr_yolo.cli.console import new_app, showing_progress
from cbr_yolo.errors import InputError

if TYPE_CHECKING:
    from cbr_yolo.herd.imports import Added

app = new_app("Keep the herd's records, and list the cows to look at.")
Db = Annotated[Path, typer.Option(metavar="FILE", help="The herd's database.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
AsOf = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="[default: the last day on record]"),
]
Undated = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="For scores with no date.")
]
Profile = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own ranges, as in cfg/herd.yaml.")]
Within = Annotated[
    float | None, typer.Option(min=0.1, max=60, help="Seconds between a pass and its read.  [default: 3]")
]
Offset = Annotated[
    float | None, typer.Option(help="Seconds that the reader's clock is ahead.  [default: estimated]")
]


@app.command("import")
def import_file(
    kind: Annotated[Literal["cows", "reads", "scores"], typer.Argument(metavar="cows|reads|scores")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or Excel.")],
    db: Db,
    columns: Annotated[str | None, typer.Option(metavar="MAP", help="Such as 'cow=Tier,bcs=Note'.")] = None,
    dates: options.Dates = None,
    scale: options.Scale = "1-5",
    on: Undated = None,
    timezone: options.Timezone = None,
    within: Within = None,
    offset: Offset = None,
) -> None:
    """Read a table of cows, tag reads or scores."""
    from cbr_yolo.herd.imports import import_table

    pairs = [pair.partition("=") for pair in columns.split(",")] if columns else []
    if not all(theirs for _, _, theirs in pairs):
        raise InputError(f"--columns {columns}", "expected pairs such as cow=Tier,bcs=Note")
    names = {ours.strip().lower(): theirs for ours, _, theirs in pairs}
    with showing_progress() as progress:
        progress(f"Importing {file.name}", 0, None)
        added = import_table(
            kind,
            file,
            db,
            columns=names,
            dates=dates,
            scale=scale,
            on=on and on.date(),
            timezone=timezone,
            within_s=within,
            offset_s=offset,
        )
    _summarize(added, kind)


@app.command()
def add(
    run_dir: Annotated[
        Path, typer.Argument(metavar="RUN_DIR", help="The folder of a `bcs` or `behavior` run.")
    ],
    db: Db,
    pen: Annotated[str | None, typer.Option(metavar="NAME", help="[default: the camera's name]")] = None,
    cow_from: Annotated[
        Literal["file", "folder"] | None, typer.Option(help="Which names a photo's cow.")
    ] = None,
    start: options.Start = None,
    on: Undated = None,
    timezone: options.Timezone = None,
    within: Within = None,
    offset: Offset = None,
) -> None:
    """Add a run's passes, photos or hours."""
    from cbr_yolo.herd.runs import add_run
    from cbr_yolo.media.clock import parse_start

    began, day = parse_start(start) if start else None, on and on.date()
    added = add_run(
        run_dir,
        db,
        pen=pen,
        cow_from=cow_from,
        start=began,
        on=day,
        timezone=timezone,
        within_s=within,
        offset_s=offset,
    )
    _summarize(added, "records")


def _summarize(added: "Added", what: str) -> None:
    typer.echo("\n".join([f"{added.records} {what}, {added.new} new.", *added.notes]))


@app.command()
def alerts(db: Db, on: AsOf = None, profile: Profile = None) -> None:
    """List the cows and pens to look at."""
    from cbr_yolo.herd.alerts import herd_alerts

    found = herd_alerts(db, on=on and on.date(), profile=profile)
    lines = [
        f"{f'pen {one.pen}' if one.cow is None else one.cow}: {one.kind}: {one.evidence}"
        for one in found.alerts
    ]
    lines = [f"{len(lines)} alerts on {found.day}.", *lines, *(f"Note: {note}" for note in found.notes)]
    typer.echo("\n".join("".join(filter(str.isprintable, line)) for line in lines))


@app.command()
def report(db: Db, out: OutFile, on: AsOf = None, profile: Profile = None) -> None:
    """Write one page for a phone or a printer."""
    from cbr_yolo.herd.report import write_herd_report

    found = write_herd_report(db, out, on=on and on.date(), profile=profile)
    typer.echo(f"{len(found.alerts)} alerts. Report: {out}")


@app.command()
def export(
    db: Db, out: Annotated[Path, typer.Option(metavar="FILE", help=".csv, .xlsx, or .json for ICAR ADE.")]
) -> None:
    """Write every score for another program."""
    from cbr_yolo.herd.export import export_herd

    with showing_progress() as progress:
        progress("Exporting", 0, None)
        count = export_herd(db, out)
    typer.echo(f"{count} scores: {out}")
