"""`cbr-yolo herd alerts` as a function: the cows and pens to look at, each with its evidence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from cbr_yolo.herd.database import day_of, open_herd
from cbr_yolo.herd.pens import WHOLE_DAY_HOURS, PenDay
from cbr_yolo.herd.profile import Profile, read_profile
from cbr_yolo.herd.state import Herd, read_herd
from cbr_yolo.herd.trends import Trend

CALVING_LOSS = "loss since calving"
LOSS = "losing condition"
THIN = "too thin"
FAT = "too fat"
UNSEEN = "not seen lately"
LOW_LYING, LESS_LYING = "lying too little", "lying has dropped"
ORDER = (THIN, CALVING_LOSS, LOSS, LOW_LYING, LESS_LYING, FAT, UNSEEN)
AROUND_CALVING_DAYS = 30
FEWEST_CAMERA_SCORES = 2.5
_BY = {"camera": "the camera", "human": "people"}


@dataclass(frozen=True)
class Alert:
    """About a cow, or with no cow about a pen. `amount` is how far past its limit she or it is."""

    kind: str
    cow: str | None
    pen: str | None
    evidence: str
    amount: float


@dataclass(frozen=True)
class Alerts:
    """`notes` say what this list could not have shown."""

    day: date
    alerts: list[Alert]
    notes: list[str]


def herd_alerts(db: str | Path, *, on: date | None = None, profile: str | Path | None = None) -> Alerts:
    """As of `on`, or else of the last day that the records have."""
    ranges = read_profile(profile)
    with open_herd(db) as connection:
        return find_alerts(read_herd(connection, on), ranges)


def latest_columns(herd: Herd, trend: Trend, profile: Profile) -> np.ndarray:
    """Each cow's last scored day, unless she has been gone for too long."""
    return trend.nearest(np.array(herd.day), herd.day - profile.forget_days, herd.day)


def find_alerts(herd: Herd, profile: Profile) -> Alerts:
    """The most pressing kind first, and within a kind the furthest past its limit."""
    found = [alert for kind, trend in herd.trends.items() for alert in _condition(herd, kind, trend, profile)]
    found += _unseen(herd, profile)
    found += [alert for pen, days in herd.pens.items() for alert in _lying(pen, days, herd.day, profile)]
    once = {(alert.kind, alert.cow, alert.pen): alert for alert in found}
    alerts = sorted(once.values(), key=lambda alert: (ORDER.index(alert.kind), -alert.amount))
    return Alerts(day_of(herd.day), alerts, list(_blind_spots(herd, profile)))


def _condition(herd: Herd, kind: str, trend: Trend, profile: Profile) -> Iterator[Alert]:
    last = latest_columns(herd, trend, profile)
    (now, error, support), last_day = trend.at(last), trend.first_day + last
    # A person's one score is acted on, as it would be without us. A camera's one pass is not.
    least = FEWEST_CAMERA_SCORES if kind == "camera" else 0
    now = np.where(support >= least, now, np.nan)
    margin = np.minimum(1.64 * error, 0.2 if kind == "human" else np.inf)

    def alert(name: str, cow: int, amount: float, since: str = "") -> Alert:
        in_milk = (
            f", {last_day[cow] - herd.calved[cow]:.0f} days in milk"
            if herd.calved[cow] <= last_day[cow] and not herd.is_dry[cow]
            else ""
        )
        state = (
            f"{now[cow]:.2f} ± {error[cow]:.2f} on {day_of(last_day[cow])}{in_milk}, scored by {_BY[kind]}"
        )
        return Alert(name, herd.names[cow], herd.pens_of_cows[cow], since + state, float(amount))

    for name, past in ((THIN, profile.too_thin - now), (FAT, now - profile.too_fat)):
        yield from (alert(name, cow, past[cow]) for cow in np.flatnonzero(past > margin).tolist())

    fresh, flagged = np.nan_to_num(herd.calved, nan=-1e6), np.zeros(len(now), bool)
    starts = {
        CALVING_LOSS: trend.nearest(fresh, fresh - AROUND_CALVING_DAYS, fresh + AROUND_CALVING_DAYS),
        LOSS: trend.nearest(last_day - profile.loss_days, last_day - 1.5 * profile.loss_days, last_day),
    }
    for name, start in starts.items():
        before, before_error, before_support = trend.at(start)
        loss = np.round(before - now, 2)
        beyond_noise = loss > np.minimum(
            2.5 * np.hypot(error, before_error), 0.7 if kind == "human" else np.inf
        )
        losing = (
            (loss > profile.most_loss) & beyond_noise & (before_support >= least) & (start < last) & ~flagged
        )
        flagged |= losing
        for cow in np.flatnonzero(losing).tolist():
            since = (
                f"lost {loss[cow]:.2f}, from {before[cow]:.2f} on {day_of(trend.first_day + start[cow])} to "
            )
            yield alert(name, cow, loss[cow] - profile.most_loss, since)


def _unseen(herd: Herd, profile: Profile) -> Iterator[Alert]:
    scored = {kind: trend.nearest(np.array(herd.day), 0, herd.day) for kind, trend in herd.trends.items()}
    days = {
        kind: np.where(last >= 0, herd.trends[kind].first_day + last, np.nan) for kind, last in scored.items()
    }
    by_machine = np.fmax(herd.noticed, days.get("camera", np.nan))
    # Scores from a table may be a camera's too, and then there are many.
    if "human" in scored:
        by_machine = np.fmax(
            by_machine, np.where(herd.trends["human"].at(scored["human"])[2] > 5, days["human"], np.nan)
        )
    last = np.fmax(by_machine, days.get("human", np.nan))
    away, limit = herd.day - last, np.where(np.isnan(by_machine), profile.unscored_days, profile.unseen_days)
    for cow in np.flatnonzero((away > limit) & (away <= profile.forget_days) & ~herd.is_dry).tolist():
        evidence = f"last seen on {day_of(last[cow])}, {away[cow]:.0f} days before"
        yield Alert(UNSEEN, herd.names[cow], herd.pens_of_cows[cow], evidence, float(away[cow]))
    in_milk = herd.day - herd.calved
    if np.isfinite(by_machine).any():
        for cow in np.flatnonzero(
            np.isnan(last) & (in_milk > profile.unseen_days) & (in_milk < 305) & ~herd.is_dry
        ).tolist():
            evidence = f"no record of her since she calved on {day_of(herd.calved[cow])}"
            yield Alert(UNSEEN, herd.names[cow], herd.pens_of_cows[cow], evidence, 0.0)


def _lying(pen: str, days: list[PenDay], today: int, profile: Profile) -> Iterator[Alert]:
    days = [day for day in days if day.trusted and day.lying_share is not None]
    recent = [day for day in days if day.day >= today - 2]
    # Today is usually unfinished, so the last whole day speaks if there is one.
    day = max(
        recent,
        key=lambda one: (one.hours_seen >= WHOLE_DAY_HOURS, one.hours_seen >= 6, one.day),
        default=None,
    )
    if day is None:
        return
    lay = (
        f"{day.lying_hours:.1f} h lying"
        if day.lying_hours is not None
        else f"{day.lying_share:.0%} of the visible cows lying"
    )
    lay += f" on {day_of(day.day)}, in {day.hours_seen} hours watched"
    if day.lying_hours is not None and day.lying_hours < profile.least_lying_hours:
        yield Alert(
            LOW_LYING,
            None,
            pen,
            f"{lay}; the limit is {profile.least_lying_hours:g} h",
            profile.least_lying_hours - day.lying_hours,
        )
    earlier = np.array([one.hourly_lying for one in days if one.day < day.day]).reshape(-1, 24)
    # Cows lie more at night, so each hour is compared with the same hour of the days before.
    hours = np.isfinite(day.hourly_lying) & (np.isfinite(earlier).sum(0) >= 3)
    if hours.sum() >= 6:
        usual, share = np.nanmean(earlier[:, hours], 0).mean(), day.hourly_lying[hours].mean()
        if share < usual * (1 - profile.most_lying_drop):
            yield Alert(
                LESS_LYING,
                None,
                pen,
                f"{lay}; {share:.0%} against its usual {usual:.0%} in those hours",
                float(usual - share),
            )


def _blind_spots(herd: Herd, profile: Profile) -> Iterator[str]:
    for name, lowest, highest, caution in herd.models:
        sides = {"too thin": lowest >= profile.too_thin, "too fat": highest <= profile.too_fat}
        if blind := [side for side, unreachable in sides.items() if unreachable]:
            yield (
                f"The scorer '{name}' only knows scores from {lowest:g} to "
                f"{highest:g}, so it cannot show that a cow is "
                f"{' or '.join(blind)}, and it understates losses. An empty "
                "list does not mean that there is none."
            )
        if caution:
            yield f"The scorer '{name}' {caution}: do not act on its scores."
    if (
        unscored := len(herd.ids)
        - np.any([latest_columns(herd, t, profile) >= 0 for t in herd.trends.values()], 0).sum()
    ):
        yield f"{unscored} of {len(herd.ids)} cows have no recent score, so their condition is unknown."
    if herd.trends and (uncalved := np.isnan(herd.calved).sum()):
        yield (
            f"{uncalved} of {len(herd.ids)} cows have no calving date, so no "
            "loss since calving can be shown for them."
        )
    if herd.unassigned:
        yield (
            f"{herd.unassigned} passes of the last two weeks have no cow: import "
            "the tag reads, or name them on the scoring page."
        )
    for pen, days in herd.pens.items():
        if not days[-1].trusted:
            yield (
                f"Pen {pen}: its camera looks beyond the model, so its lying "
                "raises no alert. Run `cbr-yolo adapt`."
            )
        elif all(day.lying_hours is None for day in days[-3:]):
            yield (
                f"Pen {pen}: lying hours are unknown. They need day, night and "
                "most of a known number of cows in view."
            )
    if abs((date.today() - day_of(herd.day)).days) > profile.unseen_days:
        yield f"This is the herd as of {day_of(herd.day)}, and not as of today."
