from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbr_yolo.data.dates import read_days, read_moments
from cbr_yolo.data.tables import HEADERS, read_table
from cbr_yolo.errors import InputError
from cbr_yolo.settings import read_yaml


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    file = tmp_path_factory.mktemp("tables") / "a.csv"

    def read(text):
        file.write_bytes(text.encode())
        return read_table(file, {**HEADERS, "time": ["time"]}, [["date"]])

    return read


@pytest.mark.parametrize(
    "text",
    [
        "cow,date,bcs\n12,2026-01-31,3.25\n",
        "\ufeffHerd, as of today\r\n\r\nCOW ID;Date;BCS;\r\n12.0;31.01.2026;3,25;\r\n;;;\r\n",
        'sep=\t\rBCS \tAnimal_No\tdate\r "3.25" \t 12 \t31 Jan 2026',
        'cow, date, bcs\n"12", "Jan 31, 2026", "3.25e0"\n   \n',
        "cow,date,bcs\n12,46053,\uff13.\uff12\uff15\n",
        "```csv\ncow,date,bcs\n12,2026-01-31,3.25\nTotal,,3.25\n```\n",
        "cow,date,bcs\n12,1/31/26 2:05 PM,3.25\n",
    ],
)
def test_a_table_as_people_save_it(table, text):
    read = table(text)
    assert [*read.names("cow"), *read_days(read, "date"), *read.numbers("bcs")] == [
        "12",
        date(2026, 1, 31),
        3.25,
    ]


@given(
    st.lists(st.dates(date(2000, 1, 1), date(2060, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%Y/%m/%d", "%d.%m.%y", "%d-%b-%Y", "%Y%m%d"]),
)
def test_dates_are_read_rightly_or_refused(table, days, spelling):
    read = table("date\n" + "\n".join(f"{day:{spelling}}" for day in days))
    if (
        spelling in ("%d/%m/%Y", "%m/%d/%y")
        and all(d.day <= 12 for d in days)
        and any(d.day != d.month for d in days)
    ):
        with pytest.raises(InputError, match="--dates"):
            read_days(read, "date")
    else:
        assert read_days(read, "date").to_list() == days


@given(
    st.sampled_from(["2026-03-28T23:00Z", "2026-10-24T22:00Z", "2026-11-01T04:00Z"]),
    st.sampled_from(["Europe/Dublin", "America/Chicago"]),
    st.integers(200, 1500),
)
def test_a_readers_wall_clock_becomes_true_time(table, first, zone, step_s):
    moments = [datetime.fromisoformat(first) + timedelta(seconds=s) for s in range(0, 6 * 3600, step_s)]
    read = table(
        "date,time\n" + "\n".join(f"{moment.astimezone(ZoneInfo(zone)):%F,%T}" for moment in moments)
    )
    assert read_moments(read, ZoneInfo(zone))["at"].to_list() == [moment.timestamp() for moment in moments]


@pytest.mark.parametrize("cells", ["1,300;2", "1.300;2,5"])
def test_a_separator_that_could_mean_thousands_is_refused(table, cells):
    with pytest.raises(InputError, match=r"row 2: .* thousands"):
        table(f"date;bcs;parity\n2026-01-01;{cells}\n").numbers("bcs")


def test_a_stated_offset_outranks_the_farms_zone(table):
    found = read_moments(table("date\n2026-06-01T23:30:00.5-05:00\n2026-06-01\n"), UTC)
    assert found.rows() == [
        (date(2026, 6, 2), datetime(2026, 6, 2, 4, 30, 0, 500_000, UTC).timestamp()),
        (date(2026, 6, 1), None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 5000, "nested more than 20"),
        (
            "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "expands to more",
        ),
        ("a: &a [*a]", "expands to more"),
        ("a: 1\na: 2", "given twice"),
        ("a: 1" + " " * 10**6, "at most 1 MB"),
        ("url: rtsp://me:secret@x: [", "line 1: mapping values are not allowed here$"),
    ],
    ids=["deep", "aliases", "loop", "twice", "large", "invalid"],
)
def test_yaml_past_its_limits_is_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "a.yaml")
