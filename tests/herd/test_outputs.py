import json

import jsonschema
import numpy as np
import openpyxl
import pytest
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT7

from cbr_yolo.errors import InputError
from cbr_yolo.herd.export import export_herd
from cbr_yolo.herd.report import write_herd_report

NAMES = ["</script><script>document.title=1</script>", "=1+1"]
SCORES = (
    "cow,eid,date,time,bcs\n"
    + f"{NAMES[0]},,2026-04-29,,2\n{NAMES[1]},982000411220017,2026-04-29,06:30,4.25\n"
)


def test_the_export_is_valid_icar_ade(shared, load, db, tmp_path):
    load("scores", SCORES, timezone="Europe/Dublin")
    export_herd(db, tmp_path / "a.json")
    exported, schemas = json.loads((tmp_path / "a.json").read_text()), shared.parent / "icar-ade"
    registry = Registry().with_resources(
        (file.as_uri(), Resource(json.loads(file.read_bytes()), DRAFT7)) for file in schemas.rglob("*.json")
    )
    validator = jsonschema.Draft7Validator(
        {"$ref": (schemas / "collections/icarConformationScoreEventCollection.json").as_uri()},
        registry=registry,
    )
    validator.validate(exported)
    tagged = next(event for event in exported["member"] if event["animal"]["scheme"] == "std.iso.11785")
    assert (tagged["score"], tagged["eventDateTime"], tagged["method"]) == (
        7.5,
        "2026-04-29T05:30:00Z",
        "Manual",
    )
    tagged["traitScored"] = "Fatness"
    assert not validator.is_valid(exported)


def test_names_stay_text_in_spreadsheets_and_come_back(load, db, ask, rows, tmp_path):
    load("scores", SCORES)
    export_herd(db, tmp_path / "a.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active][1:]
    assert sorted((cell.value, cell.data_type) for cell in cells) == [(name, "s") for name in NAMES]
    export_herd(db, tmp_path / "a.csv")
    assert "'=1+1" in [row["cow"] for row in rows(tmp_path / "a.csv")]
    load("cows", (tmp_path / "a.csv").read_text())
    assert len(ask("SELECT * FROM cows")) == 2
    with pytest.raises(InputError, match="not the database"):
        write_herd_report(db, db)


def test_the_report_works_on_a_phone(score_herd, load, db, page, tmp_path):
    score_herd(np.full((30, 60), 3.25))
    load("scores", SCORES + "7,,2026-04-20,,3.5\n")
    write_herd_report(db, tmp_path / "herd.html")
    problems = []
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url)
    )
    page.goto((tmp_path / "herd.html").as_uri())
    assert page.locator("#alerts summary > b").all_inner_texts() == NAMES
    assert page.title() == "The herd on 2026-04-29" and "On 1 scorings" in page.inner_text("body")
    page.fill("#search", "17")
    page.click("#cows button")
    assert page.locator("#cows button").all_inner_texts() == ["17"] and page.locator("#cows svg").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 390 and not problems
