"""A/B statistics, on simulated users who differ widely in activity, click rate and spending."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from chronorec.components.evaluation.online import analyse, arm_of

SHARES = (0.2, 0.2)


def simulated_users(seed, n=2000, lift=0.0):
    random = np.random.default_rng(seed)
    treated, requests = random.random(n) < 0.5, 1 + random.lognormal(1, 1, n).astype(int)
    clicks = random.binomial(5 * requests, random.beta(2, 12, n) * (1 + lift * treated))
    return pl.DataFrame(
        {
            "arm": np.where(treated, "treatment", "control"),
            "requests": requests,
            "latency_ms": random.gamma(4 * requests, random.uniform(1, 4, n)),
            "impressions": 5 * requests,
            "clicks": clicks,
            "revenue": random.binomial(clicks, 0.3) * random.lognormal(2, 1.2, n),
        }
    )


def test_about_one_a_a_test_in_twenty_is_significant():
    reports = [analyse(simulated_users(seed), SHARES) for seed in range(600)]
    for metric in ("CTR", "RPM", "latency ms"):
        assert 0.03 <= np.mean([report.metrics[metric].significant for report in reports]) <= 0.07
    assert sum(report.skewed for report in reports) <= 3


def test_a_planted_lift_is_found():
    found = [analyse(simulated_users(seed, 20_000, 0.08), SHARES).metrics for seed in range(20)]
    assert sum(one["CTR"].significant for one in found) >= 19
    for metric in ("CTR", "RPM"):
        assert np.mean([one[metric].lift for one in found]) == pytest.approx(0.08, abs=0.025)


def test_one_huge_order_does_not_decide_the_revenue():
    users = simulated_users(0)
    whale = users.filter(arm="treatment").head(1).with_columns(revenue=1e7)
    before, after = (analyse(one, SHARES) for one in (users, pl.concat([users, whale])))
    assert after.revenue_cap < 2000
    assert after.metrics["RPM"].lift == pytest.approx(before.metrics["RPM"].lift, abs=0.06)


def test_a_skewed_split_is_noticed():
    users = simulated_users(0)
    assert analyse(
        users.filter((pl.col("arm") == "control") | (pl.col("requests") > 2)), SHARES
    ).skewed
    assert analyse(users, (0.1, 0.3)).skewed


def test_too_few_users_give_no_figures():
    for n in (0, 40):
        assert analyse(simulated_users(0).head(n), SHARES).metrics == {}


def test_buckets_are_stable_fit_their_shares_and_differ_between_tests():
    users = [f"u{number}" for number in range(20_000)]
    first, second = ([arm_of(test, user, (0.1, 0.3)) for user in users] for test in "ab")
    shares = {arm: count / len(users) for arm, count in Counter(first).items()}
    assert shares == pytest.approx({"control": 0.1, "treatment": 0.3, None: 0.6}, abs=0.01)
    both = np.mean([one == other == "treatment" for one, other in zip(first, second, strict=True)])
    assert both == pytest.approx(0.09, abs=0.01)
    # From `printf a/u1 | sha256sum`. A running test must outlast an upgrade.
    point = 0x5ADC225F / 2**32
    assert [arm_of("a", "u1", (point + by, 1e-9)) for by in (1e-6, -1e-6)] == ["control", None]
