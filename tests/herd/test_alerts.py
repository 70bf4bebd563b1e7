from datetime import date

import numpy as np
import pytest

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.errors import InputError
from cbr_yolo.herd.alerts import herd_alerts
from cbr_yolo.herd.database import open_herd
from cbr_yolo.herd.runs import store_hours
from cbr_yolo.herd.trends import smooth


def flagged(db, **options):
    return {int(alert.cow) for alert in herd_alerts(db, **options).alerts}


def test_losses_are_flagged_and_steady_cows_are_not(score_herd, db):
    start = np.random.default_rng(1).uniform(3, 3.6, (600, 1))
    score_herd(start - (np.arange(600)[:, None] < 200) * np.linspace(0, 0.75, 61))
    losing = {int(one.cow) for one in herd_alerts(db).alerts if one.kind == "loss since calving"}
    assert len(losing & set(range(1, 201))) >= 190
    for day in (date(2026, 3, 1), date(2026, 3, 5), date(2026, 3, 20), date(2026, 4, 30)):
        assert len(flagged(db, on=day) - set(range(1, 201))) < 8


def test_a_new_model_is_no_change_in_the_cows_and_hides_none(score_herd, db):
    truth = np.full((200, 81), 3.5) - (np.arange(200)[:, None] < 40) * np.linspace(0, 1, 81)
    # The new model reads lower, and by more for some cows than for others.
    score_herd(
        truth - (np.arange(81) >= 40) * np.linspace(0.4, 0.8, 200)[:, None],
        lambda day: "old" if day < 40 else "new",
    )
    losing = {int(one.cow) for one in herd_alerts(db).alerts if "los" in one.kind}
    assert len(losing & set(range(1, 41))) >= 38 and len(losing - set(range(1, 41))) <= 3


def test_the_error_is_honest_and_a_wrong_cows_score_counts_little():
    rng = np.random.default_rng(0)
    cows, days = (np.repeat(axis.ravel(), 2) for axis in np.indices((500, 40)))
    scores = (3.5 - days / 100 + rng.normal(0, 0.25, len(days))).astype(np.float32)
    value, error, _ = smooth(cows, days, scores, (500, 40), 0.25)
    assert 0.88 < np.mean(np.abs(value[:, -1] - 3.11) < 1.64 * error[:, -1]) < 0.98
    scores[79::80] = 1
    assert np.abs(smooth(cows, days, scores, (500, 40), 0.25)[0] - value)[:, -1].mean() < 0.04


def test_limits_absence_and_the_farms_own_profile(load, db, tmp_path):
    load("scores", "cow,date,bcs\n1,2026-06-01,2.25\n2,2026-06-01,4\n3,2026-06-01,3.75\n4,2026-03-15,3\n")
    assert [(one.cow, one.kind) for one in herd_alerts(db).alerts] == [
        ("1", "too thin"),
        ("2", "too fat"),
        ("4", "not seen lately"),
    ]
    (tmp_path / "p.yaml").write_text("Too_Fat: 3.5\nunscored_days: 100\n")
    assert flagged(db, profile=tmp_path / "p.yaml") == {1, 2, 3}
    (tmp_path / "p.yaml").write_text("too_fatt: 3.5\n")
    with pytest.raises(InputError, match="too_fatt"):
        herd_alerts(db, profile=tmp_path / "p.yaml")


@pytest.mark.parametrize(
    ("hours", "head_count", "kinds", "evidence"),
    [
        (range(24), 10, ["lying too little", "lying has dropped"], "7.2 h lying"),
        (range(24), 30, ["lying has dropped"], "30% of the visible cows"),
        (range(8, 18), 10, ["lying has dropped"], "30% of the visible cows"),
    ],
)
def test_lying_hours_need_day_night_and_most_of_the_pen(db, hours, head_count, kinds, evidence):
    periods = {
        ("camera", f"2026-06-0{day}T{hour:02}:00:00+00:00"): 3600 * np.array([1, 10 - lying, 0, 0, lying])
        for day, lying in enumerate([5, 5, 5, 5, 3], start=1)
        for hour in hours
    }
    with open_herd(db, write=True) as herd:
        store_hours(herd, periods, BEHAVIORS, "3", head_count, [])
    alerts = herd_alerts(db).alerts
    assert [one.kind for one in alerts] == kinds and alerts[0].evidence.startswith(evidence)
