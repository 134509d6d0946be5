import polars as pl
import pytest

from chronorec import Simulation, simulate


def log(**settings):
    events, menu = simulate(Simulation(users=600, days=28, **settings))
    moment = pl.from_epoch("timestamp")
    return (
        events.join(menu, on="item_id")
        .with_columns(hour=moment.dt.hour(), weekend=moment.dt.weekday() >= 6, day=moment.dt.date())
        .sort("user_id", "timestamp", "slot")
    )


def meals(events):
    return events["hour"].is_in([12, 18]).mean() * 12


def weekends(events):
    share = (
        events.group_by("weekend").agg((pl.col("cuisine") == "groceries").mean()).sort("weekend")
    )
    return share["cuisine"][1] / share["cuisine"][0]


def promotions(events):
    daily = events.group_by("shop", "day").len()
    return daily.select((pl.col("len") / pl.col("len").median().over("shop")).quantile(0.98)).item()


def after_click(events, column):
    clicked = pl.when(pl.col("clicked") == 1).then(pl.col(column)).forward_fill().shift(2)
    return events.select((clicked.over("user_id") == pl.col(column)).mean()).item()


def taste(events):
    counts = events.group_by("user_id", "cuisine").len()
    return counts.group_by("user_id").agg(pl.col("len").max() / pl.col("len").sum())["len"].mean()


MEASURES = {
    "meals": meals,
    "weekends": weekends,
    "promotions": promotions,
    "taste": taste,
    "recency": lambda events: after_click(events, "cuisine"),
    "sessions": lambda events: after_click(events, "shop"),
}


@pytest.mark.parametrize("effect", MEASURES)
def test_each_effect_shows_only_when_it_is_on(effect):
    off = dict.fromkeys(MEASURES, 0)
    assert MEASURES[effect](log(**off | {effect: 1})) > 1.25 * MEASURES[effect](log(**off))


def test_the_seed_decides_the_log():
    first, again, other = (simulate(Simulation(users=50, seed=seed)) for seed in (1, 1, 2))
    assert first[0].equals(again[0])
    assert first[1].equals(again[1])
    assert not first[0].equals(other[0])


def test_the_truth_is_that_of_the_same_log():
    settings = Simulation(users=300, meals=0)
    events, _ = simulate(settings, truth=True)
    plain, _ = simulate(settings)
    assert events.select(plain.columns).equals(plain)
    chance = 1 / (1 + (-events["logit"]).exp())
    for rows in (chance < 0.3, chance > 0.6):
        assert chance.filter(rows).mean() == pytest.approx(
            events["clicked"].filter(rows).mean(), abs=0.02
        )
    assert (set(events["meals"]), set(events["sessions"])) == ({0}, {0, 1.5})


def test_size_is_adjustable_and_pages_share_a_timestamp():
    events, menu = simulate(Simulation(users=40, shops=100, dishes_per_shop=3, days=7))
    assert (events["user_id"].n_unique(), len(menu), menu["shop"].n_unique()) == (40, 300, 100)
    assert set(events.group_by("user_id", "timestamp").len()["len"]) == {2}
    assert 0.1 < events["clicked"].mean() < 0.5
