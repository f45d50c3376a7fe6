"""Tests of the mean of paired differences. Each interval leaves out 0 exactly when its p-value is below 0.05."""

from __future__ import annotations

import random
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from math import fsum, sqrt
from statistics import NormalDist, stdev
from typing import Literal, NamedTuple

from tracestore.replay.compare.distributions import (
    at_least,
    beta_cdf,
    beta_points,
    exactly,
    first_true,
    t_beyond,
    t_critical,
)

ALPHA = 0.05
POWER = 0.8
# Five pairs all point the same way by chance one time in 16, which is more than ALPHA.
FEWEST_PAIRS = 6
# Past this, the mean is as good as normal, and resampling would take longer than reading the logs.
_MOST_RESAMPLED = 5_000
_NORMAL = NormalDist()


class Result(NamedTuple):
    method: Literal["mcnemar", "bootstrap"]
    low: float | None  # One pair shows no spread, so the bootstrap gives it no interval.
    high: float | None
    p: float
    detectable: float | None  # The smallest true difference that this many pairs show four times in five.


def mcnemar(rose: int, fell: int, pairs: int) -> Result:
    """For yes/no values: `rose` pairs went from no to yes, and `fell` from yes to no."""
    changed = rose + fell
    p = 1.0 if abs(rose - fell) <= 1 else 2 * at_least(max(rose, fell), changed, 0.5)
    low, high = _lower_limit(rose, changed, pairs), -_lower_limit(fell, changed, pairs)
    return Result("mcnemar", low, high, p, _detectable_share(changed / pairs, pairs))


def _lower_limit(rose: int, changed: int, pairs: int) -> float:
    """Fay and Lumbard's melded limit.

    The difference is (share of pairs that change) * (2 * share of those that rise - 1). The exact limits of the two
    shares are combined, and the second alone settles the sign, as it settles McNemar's test.
    """
    tail = ALPHA / 2
    if rose == 0:
        if changed == pairs:
            return -1.0
        return -first_true(lambda share: beta_cdf(share, changed + 1, pairs - changed) >= 1 - tail, 0, 1)
    positive = at_least(rose, changed, 0.5) < tail
    shares = beta_points(changed, pairs - changed + 1) if positive else beta_points(changed + 1, pairs - changed)

    def reached(limit: float) -> bool:
        return sum(weight * at_least(rose, changed, (1 + limit / share) / 2) for share, weight in shares) >= tail

    return first_true(reached, 0, 1) if positive else first_true(reached, -1, 0)


def _detectable_share(changed_share: float, pairs: int) -> float | None:
    """By the exact power of the test, with as many pairs changing as did here, or as the difference needs."""
    if pairs < FEWEST_PAIRS:
        return None

    def shown(difference: float) -> bool:
        share = max(changed_share, difference)
        rising = (share + difference) / (2 * share)
        reach = 5 * sqrt(pairs * share * (1 - share)) + 2
        counts = range(max(1, int(pairs * share - reach)), min(pairs, int(pairs * share + reach)) + 1)
        return sum(exactly(count, pairs, share) * at_least(_needed(count), count, rising) for count in counts) >= POWER

    return first_true(shown, 0, 1, halvings=14)


@cache
def _needed(changed: int) -> int:
    """How many of the changed pairs must go one way for the test to say so."""
    return bisect_left(range(changed + 1), True, key=lambda count: at_least(count, changed, 0.5) < ALPHA / 2)


def bootstrap(differences: Sequence[float]) -> Result:
    """The percentile bootstrap, widened for the number of pairs (Hesterberg's expanded interval)."""
    pairs, mean = len(differences), fsum(differences) / len(differences)
    changed = pairs - differences.count(0)
    if pairs == 1:
        return Result("bootstrap", None, None, 1.0, None)
    if mean < 0:
        # So that swapping the arms mirrors the result exactly.
        mirrored = bootstrap([-difference for difference in differences])
        assert mirrored.low is not None and mirrored.high is not None
        return mirrored._replace(low=-mirrored.high, high=-mirrored.low)
    error, critical = stdev(differences) / sqrt(pairs), t_critical(ALPHA, pairs - 1)
    # Resampling follows skew, but is too sure where a few large values agree: Student's t is the least that is allowed.
    low, high = mean - critical * error, mean + critical * error
    p = t_beyond(mean / error, pairs - 1) if error else 0.0
    if error and pairs <= _MOST_RESAMPLED:
        resampled_low, resampled_high, resampled_p = _resampled(sorted(differences), critical)
        low, high, p = min(low, resampled_low), max(high, resampled_high), max(p, resampled_p)
    # Nor may any test beat the chance that all the changes point one way.
    p = min(1.0, max(p, 2 * 0.5**changed))
    detectable = (critical + t_critical(2 * (1 - POWER), pairs - 1)) * error
    low = min(low, 0.0) if p >= ALPHA else low
    return Result("bootstrap", low, high, p, detectable if changed >= FEWEST_PAIRS and error else None)


def _resampled(differences: list[float], critical: float) -> tuple[float, float, float]:
    pairs = len(differences)
    rounds = max(2_000, min(10_000, 2_000_000 // pairs))
    draw = random.Random(0).choices
    # Rounded, so that thirds which cancel count as 0.
    means = sorted(round(sum(draw(differences, k=pairs)) / pairs, 12) for _ in range(rounds))
    widening = sqrt(pairs / (pairs - 1))

    def p_value(past_zero: int) -> float:
        return t_beyond(_NORMAL.inv_cdf(min(0.5, (past_zero + 0.5) / (rounds + 1))) / widening, pairs - 1)

    # The limits cut off as many means as may lie past 0 while p is below ALPHA, so the two cannot disagree.
    cut = max(0, int(_NORMAL.cdf(-critical * widening) * (rounds + 1) - 0.5))
    return means[cut], means[-1 - cut], p_value(bisect_right(means, 0))
