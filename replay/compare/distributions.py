"""The few probability distributions that the paired tests need."""

from __future__ import annotations

from collections.abc import Callable
from math import exp, lgamma, log, log1p, sqrt


def beta_cdf(x: float, a: float, b: float) -> float:
    if x <= 0 or x >= 1:
        return float(x >= 1)
    # The continued fraction converges quickly only below the mean.
    if x > (a + 1) / (a + b + 2):
        return 1 - _lower_tail(1 - x, b, a)
    return _lower_tail(x, a, b)


def _lower_tail(x: float, a: float, b: float) -> float:
    numerator, denominator, value = 1.0, 0.0, 1.0
    for term in range(1, 10_000):
        m = term // 2
        factor = (-(a + m) * (a + b + m) if term % 2 else m * (b - m)) * x / ((a + term - 1) * (a + term))
        denominator = 1 / (1 + factor * denominator or 1e-300)
        numerator = 1 + factor / numerator or 1e-300
        value *= numerator * denominator
        if abs(numerator * denominator - 1) < 1e-14:
            break
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / (a * value)


def beta_points(a: float, b: float, count: int = 96) -> list[tuple[float, float]]:
    """Points and weights that stand for the distribution in an integral. With b = 0 it is all at 1."""
    if b == 0:
        return [(1.0, 1.0)]
    mean = a / (a + b)
    spread = 10 * sqrt(mean * (1 - mean) / (a + b + 1))
    low, high = max(0.0, mean - spread), min(1.0, mean + spread)
    edges = [low + (high - low) * at / count for at in range(count + 1)]
    below = [0.0, *(beta_cdf(edge, a, b) for edge in edges[1:-1]), 1.0]
    return [((edges[at] + edges[at + 1]) / 2, below[at + 1] - below[at]) for at in range(count)]


def at_least(successes: int, trials: int, chance: float) -> float:
    """The binomial upper tail."""
    if successes <= 0 or successes > trials:
        return float(successes <= 0)
    return beta_cdf(chance, successes, trials - successes + 1)


def exactly(successes: int, trials: int, chance: float) -> float:
    if chance in (0, 1):
        return float(successes == trials * chance)
    ways = lgamma(trials + 1) - lgamma(successes + 1) - lgamma(trials - successes + 1)
    return exp(ways + successes * log(chance) + (trials - successes) * log1p(-chance))


def t_beyond(t: float, freedom: int) -> float:
    """The chance that Student's t is further from 0 than this, on either side."""
    return beta_cdf(freedom / (freedom + t * t), freedom / 2, 0.5)


def t_critical(beyond: float, freedom: int) -> float:
    return first_true(lambda t: t_beyond(t, freedom) <= beyond, 0, 64, halvings=40)


def first_true(holds: Callable[[float], bool], low: float, high: float, halvings: int = 20) -> float:
    """Where between `low` and `high` a condition that stays true begins to hold."""
    for _ in range(halvings):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
