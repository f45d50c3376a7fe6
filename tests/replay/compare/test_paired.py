import random
from math import comb

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from tracestore.replay.compare.distributions import beta_cdf, t_critical
from tracestore.replay.compare.paired import bootstrap, mcnemar

TABLES = [(4, 12, 50), (10, 9, 50), (6, 0, 50), (5, 0, 5), (1, 8, 9), (0, 1, 1), (1, 1, 30), (130, 90, 2000)]


def test_the_distributions_agree_with_scipy():
    for x, a, b in [(0.5, 12, 5), (0.01, 1, 50), (0.999, 24.5, 0.5), (0.49, 5000, 5001)]:
        assert beta_cdf(x, a, b) == pytest.approx(special.betainc(a, b, x), rel=1e-8)
    for freedom in (1, 5, 49, 9999):
        assert t_critical(0.05, freedom) == pytest.approx(stats.t.ppf(0.975, freedom))


@pytest.mark.parametrize(("rose", "fell", "pairs"), TABLES)
def test_mcnemar_is_scipys_exact_binomial_test(rose, fell, pairs):
    assert mcnemar(rose, fell, pairs).p == pytest.approx(stats.binomtest(rose, rose + fell).pvalue)


@pytest.mark.parametrize(("rose", "fell", "pairs"), [(4, 12, 50), (14, 2, 50), (1, 1, 30), (130, 90, 2000)])
def test_the_lower_limit_cuts_off_the_tail_of_the_melded_distribution(rose, fell, pairs):
    low, changed = mcnemar(rose, fell, pairs).low, rose + fell
    share = (changed, pairs - changed + 1) if low > 0 else (changed + 1, pairs - changed)

    def below(quantile):
        return special.betainc(rose, fell + 1, min(1, max(0, (1 + low / special.betaincinv(*share, quantile)) / 2)))

    assert integrate.quad(below, 0, 1)[0] == pytest.approx(0.025, abs=3e-4)


def test_with_no_flips_the_interval_is_still_not_a_point():
    result, limit = mcnemar(0, 0, 50), stats.binomtest(0, 50).proportion_ci().high
    assert (result.low, result.high, result.p) == pytest.approx((-limit, limit, 1), abs=1e-5)


def test_the_exact_interval_never_contradicts_mcnemar():
    for rose in range(13):
        for fell in range(min(rose + 1, 5)):
            result = mcnemar(rose, fell, 16)
            assert (result.low > 0) == (result.p < 0.05)
            assert -1 <= result.low <= (rose - fell) / 16 <= result.high <= 1


def test_the_detectable_difference_is_shown_four_times_in_five():
    difference, share = mcnemar(4, 12, 50).detectable, 16 / 50
    up, down = (share + difference) / 2, (share - difference) / 2
    power = sum(
        comb(50, rose) * comb(50 - rose, fell) * up**rose * down**fell * (1 - share) ** (50 - rose - fell)
        for rose in range(1, 51)
        for fell in range(min(rose, 51 - rose))
        if 2 * special.bdtr(fell, rose + fell, 0.5) < 0.05
    )
    assert power == pytest.approx(0.8, abs=0.002)
    assert mcnemar(5, 0, 5).detectable is None


@pytest.mark.parametrize("pairs", [12, 50])
def test_the_bootstrap_spans_scipys_percentile_interval_and_its_t_interval(pairs):
    draw = random.Random(pairs)
    differences = [draw.expovariate(1) - 0.7 for _ in range(pairs)]
    level = 1 - 2 * stats.norm.cdf(-stats.t.ppf(0.975, pairs - 1) * (pairs / (pairs - 1)) ** 0.5)
    theirs = stats.bootstrap([differences], stats.tmean, method="percentile", confidence_level=level, random_state=0)
    ours, student = bootstrap(differences), stats.ttest_1samp(differences, 0)
    assert ours.high == pytest.approx(theirs.confidence_interval.high, abs=0.15 * theirs.standard_error)
    # The values are skewed to the right, which only resampling follows.
    assert ours.high > student.confidence_interval().high
    assert ours.low == pytest.approx(student.confidence_interval().low)
    assert student.pvalue - 1e-9 <= ours.p < student.pvalue + 0.05


def test_the_bootstrap_ignores_order_and_mirrors_when_the_arms_are_swapped():
    differences = [3.0, -1.0, 4.0, 1.0, -5.0, 9.0, 2.0, 6.0]
    result, swapped = bootstrap(differences), bootstrap([-value for value in reversed(differences)])
    assert (swapped.low, swapped.high, swapped.p) == (-result.high, -result.low, result.p)


def test_a_few_changes_that_agree_are_no_proof():
    assert bootstrap([40.0, 41.0, 39.0]).p == 0.25
    assert bootstrap([2.0] * 4 + [0.0] * 46).p == 0.125
    assert bootstrap([40.0])[1:4] == (None, None, 1)
    assert bootstrap([0.0] * 20)[1:4] == (0, 0, 1)
    assert bootstrap([40.0] * 20)[1:3] == (40, 40)


@settings(max_examples=20)
@given(st.lists(st.integers(-3, 9).map(lambda thirds: thirds / 3), min_size=2, max_size=14))
def test_the_bootstrap_interval_never_contradicts_its_p_value(differences):
    result = bootstrap(differences)
    assert (result.low > 0 or result.high < 0) == (result.p < 0.05)
