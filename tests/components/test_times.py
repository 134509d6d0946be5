from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from chronorec.components.data.dates import days_come_first
from chronorec.components.data.times import SECOND, local_hours, parse_times, to_micros, weekday
from hypothesis import given
from hypothesis import strategies as st

NOON = 1_709_294_400  # 2024-03-01 12:00 UTC
moments = st.datetimes(datetime(1975, 1, 1), datetime(2037, 1, 1), timezones=st.just(UTC))
zones = st.sampled_from(["UTC", "Europe/London", "America/Sao_Paulo", "Asia/Kolkata"])


@pytest.mark.parametrize(
    "value",
    [
        *(NOON * unit for unit in (1, 10**3, 10**6, 10**9)),
        float(NOON),
        f" {NOON}.000 ",
        "2024-03-01T12:00:00Z",
        "2024-03-01 12:00:00 UTC",
        "2024-03-01T14:00:00+02:00",
        "2024-03-01 17:30+0530",
        "2024-03-01 20:00:00",
        "2024/3/1 20:00",
        datetime(2024, 3, 1, 20),
        datetime(2024, 3, 1, 12, tzinfo=UTC),
    ],
)
def test_every_spelling_gives_the_same_instant(value):
    assert parse_times(pl.Series([value]), "Asia/Shanghai")[0] == NOON * SECOND


@pytest.mark.parametrize("value", ["2024-03-01", date(2024, 3, 1)])
def test_a_date_is_local_midnight(value):
    assert parse_times(pl.Series([value]), "Asia/Shanghai")[0] == (NOON - 20 * 3600) * SECOND


@pytest.mark.parametrize(
    "value",
    ["01/02/2024", "01-02-24", "20241301", 45352.5, "1.7093E+12", "2024-02-30", -5, "x"],
)
def test_a_doubtful_time_is_not_guessed(value):
    assert parse_times(pl.Series([value]), "UTC")[0] is None


@pytest.mark.parametrize(
    "value",
    [
        *("1 March 2024 20:00", "01-Mar-24 8:00 PM", "March 1st, 2024 at 8:00:00pm"),
        *("Fri, 01 Mar 2024 12:00:00 GMT", "Mar 1, 2024 13:00 +0100", "2024.03.01 20:00:00,000"),
        *("20240301T120000Z", 20240301200000, 202403012000, f"{NOON},0"),
    ],
)
def test_local_spellings_need_no_setting(value):
    assert parse_times(pl.Series([value]), "Asia/Shanghai")[0] == NOON * SECOND


@given(moments, zones, st.booleans(), st.sampled_from("/.-"), st.booleans())
def test_wall_times_read_as_python_reads_them(moment, zone, day_first, mark, has_pm):
    wall = moment.replace(tzinfo=None, microsecond=0)
    day = mark.join(["%d", "%m"][:: 1 if day_first else -1]) + f"{mark}%Y"
    text = pl.Series([wall.strftime(f"{day} {'%I:%M:%S %p' if has_pm else '%H:%M:%S'}")])
    expected = to_micros(wall.replace(tzinfo=ZoneInfo(zone)))
    assert parse_times(text, zone, day_first=day_first)[0] == expected
    assert parse_times(text, zone)[0] is None
    assert days_come_first(text) == (day_first if wall.day > 12 else None)


@given(
    st.sampled_from(
        [
            ("Europe/London", datetime(2024, 3, 31, 1)),
            ("Europe/London", datetime(2024, 10, 27, 1)),
            ("America/Sao_Paulo", datetime(2018, 11, 4)),
            ("America/Sao_Paulo", datetime(2018, 2, 18)),
            ("America/New_York", datetime(2023, 3, 12, 2)),
        ]
    ),
    st.lists(st.integers(-7200, 7200), min_size=1),
)
def test_times_near_a_change_of_the_clocks_read_as_python_reads_them(change, offsets):
    zone, walls = change[0], [change[1] + timedelta(seconds=offset) for offset in offsets]
    expected = [to_micros(wall.replace(tzinfo=ZoneInfo(zone))) for wall in walls]
    assert parse_times(pl.Series([str(wall) for wall in walls]), zone).to_list() == expected


@given(
    st.lists(st.tuples(st.integers(10**9, 4 * 10**9), st.sampled_from([1, 10**3, 10**6, 10**9])))
)
def test_each_unix_time_has_its_own_unit(times):
    values = pl.Series([seconds * unit for seconds, unit in times], dtype=pl.Int64)
    for column in (values, values.cast(pl.String)):
        assert parse_times(column, "UTC").to_list() == [seconds * SECOND for seconds, _ in times]


def test_dates_that_contradict_each_other_or_may_start_with_a_year_decide_nothing():
    for dates in (["13/01/2024", "01/13/2024"], ["24-02-01"]):
        assert days_come_first(pl.Series(dates)) is None


def test_a_pattern_settles_day_and_month():
    assert parse_times(pl.Series(["01/03/2024 12:00"]), "UTC", "%d/%m/%Y %H:%M")[0] == NOON * SECOND
    assert parse_times(pl.Series([20240301]), "UTC", "%Y%m%d")[0] == (NOON - 43_200) * SECOND
    assert parse_times(pl.Series([5]), "UTC", "%s")[0] == 5 * SECOND


def test_wall_times_around_daylight_saving_are_all_kept():
    skipped, repeated = parse_times(
        pl.Series(["2024-03-31 01:30", "2024-10-27 01:30"]), "Europe/London"
    )
    assert skipped == to_micros(datetime(2024, 3, 31, 1, 30, tzinfo=UTC))
    assert repeated == to_micros(datetime(2024, 10, 27, 0, 30, tzinfo=UTC))


@given(moments, zones)
def test_iso_and_unix_text_round_trip_to_the_microsecond(moment, zone):
    micros = (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
    texts = [
        moment.astimezone(ZoneInfo(zone)).isoformat(),
        f"{micros // SECOND}.{micros % SECOND:06}",
    ]
    assert parse_times(pl.Series(texts), "Asia/Tokyo").to_list() == [micros, micros]


@given(moments, zones)
def test_hour_and_weekday_are_those_of_the_zone(moment, zone):
    hours, local = (
        local_hours(np.array([to_micros(moment)]), zone),
        moment.astimezone(ZoneInfo(zone)),
    )
    assert (hours[0] % 24, weekday(hours)[0]) == (local.hour, local.weekday())
