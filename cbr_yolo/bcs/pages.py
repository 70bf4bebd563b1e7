"""End a `bcs` run: its report, the page on which a vet scores the crops, and `run.json`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cbr_yolo.bcs.findings import BcsRun, Finding
from cbr_yolo.bcs.models import scorer_facts
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import read_reduced, to_jpeg
from cbr_yolo.report.pages import write_page
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runtime.scorer import ScorerCard

REPORT, SCORING_PAGE = PAGES = "report.html", "score.html"
MOST_PICTURES = 400


def finish_run(
    folder: RunFolder,
    findings: list[Finding],
    card: ScorerCard | None,
    skipped: list[InputError],
    sources: Sequence[dict[str, Any]],
    for_scoring: bool,
) -> BcsRun:
    """The report holds its pictures, so it can be sent on. The scoring page reads them from `crops`."""
    out, cropped = folder.path, [one for one in findings if one.crop and (folder.path / one.crop).is_file()]
    page = out / SCORING_PAGE if for_scoring and cropped else None
    notes = card.cautions if card else ["There is no scorer yet, so there are crops and no scores."]
    if page and not card:
        notes.append(
            f"Next step: score the crops in {SCORING_PAGE}, and give its table to `cbr-yolo train scorer`."
        )
    if not cropped:
        notes.append("No cow was found. The camera should look down on her rump from above.")
    notes += [
        f"{source['source']} is {damage}. The results cover what could be read."
        for source in sources
        if (damage := source.get("coverage", {}).get("damage"))
    ]
    scores = np.array([one.score.bcs for one in findings if one.score.bcs is not None])
    write_page(
        out / REPORT,
        "bcs.html",
        findings=findings,
        pictures=[
            (one, to_jpeg(read_reduced(out / str(one.crop), 240)[0])) for one in cropped[:MOST_PICTURES]
        ],
        unshown=len(cropped[MOST_PICTURES:]),
        statuses=Counter(one.score.status for one in findings).most_common(),
        median=float(np.median(scores)) if len(scores) else None,
        bins=list(
            zip(
                np.arange(1, 5.1, 0.25),
                np.bincount(np.rint(scores * 4 - 4).astype(int), minlength=17),
                strict=True,
            )
        ),
        card=card,
        notes=notes,
        skipped=skipped,
    )
    if page:
        crops = [
            {"crop": one.crop, "size": one.size, "source": one.source, "date": one.clock} for one in cropped
        ]
        write_page(page, "score.html", crops=crops, folder=str(out.resolve()))
    folder.finish(skipped, scorer=scorer_facts(card), sources=list(sources), notes=notes)
    return BcsRun(out / REPORT, findings, page, notes, skipped)
