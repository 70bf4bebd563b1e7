from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbr_yolo.errors import InputError
from cbr_yolo.media.clock import clock_text, parse_duration, parse_zone, stamp_in

DUBLIN = ZoneInfo("Europe/Dublin")


@pytest.mark.parametrize(
    ("text", "seconds"), [("30", 30), ("0.5s", 0.5), ("5m", 300), ("5 MIN", 300), ("1.5h", 5400)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_duration, "0"),
        (parse_duration, "-1s"),
        (parse_duration, "5ms"),
        (parse_zone, "Mars/Base"),
        (parse_zone, "../x"),
    ],
)
def test_nonsense_is_refused(parse, text):
    with pytest.raises(InputError, match="expected"):
        parse(text)


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("barn_ch3_main_20241001100001_20241001110001.mp4", datetime(2024, 10, 1, 10, 0, 1)),
        ("2024-01-12-03-45-05.jpg", datetime(2024, 1, 12, 3, 45, 5)),
        ("IMG_20240112_034505.jpg", datetime(2024, 1, 12, 3, 45, 5)),
        ("cow_20241301100001.mp4", None),
        ("982020241001100001.jpg", None),
    ],
)
def test_times_in_names(name, moment):
    assert stamp_in(name) == moment


def test_the_clocks_going_forward():
    assert clock_text(datetime(2026, 3, 29, 0, 30), 3600, DUBLIN) == "2026-03-29T02:30:00.000+01:00"


@given(st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1)), st.integers(0, 10**7))
def test_elapsed_time_is_kept(start, seconds):
    start = start.replace(microsecond=0, tzinfo=UTC)
    assert datetime.fromisoformat(clock_text(start, seconds, DUBLIN)) - start == timedelta(seconds=seconds)
