"""How often `compare` sees a change where there is none, and how often its interval holds the true one."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import cache

from tracestore.replay.compare.paired import Result, bootstrap, mcnemar

EXPERIMENTS = 1000
_mcnemar = cache(mcnemar)


def yes_or_no(draw: random.Random, pairs: int, change: float) -> Result:
    """A third of the tasks flip."""
    flips = draw.choices((1, -1, 0), (1 / 6 + change / 2, 1 / 6 - change / 2, 2 / 3), k=pairs)
    return _mcnemar(flips.count(1), flips.count(-1), pairs)


def skewed(draw: random.Random, pairs: int, change: float) -> Result:
    """Log-normal amounts with a mean of 1, as tokens are."""
    amounts = [[draw.lognormvariate(-0.32, 0.8) for _ in "ab"] for _ in range(pairs)]
    return bootstrap([b * (1 + change) - a for a, b in amounts])


def main() -> None:
    kinds: dict[Callable[[random.Random, int, float], Result], float] = {yes_or_no: 0.2, skewed: 0.4}
    for experiment, change in kinds.items():
        for pairs in (10, 50):
            draw = random.Random(0)
            alarms = sum(experiment(draw, pairs, 0).p < 0.05 for _ in range(EXPERIMENTS))
            results = (experiment(draw, pairs, change) for _ in range(EXPERIMENTS))
            held = sum((result.low or 0) <= change <= (result.high or 0) for result in results)
            rates = f"false alarms {alarms / EXPERIMENTS:.1%}, intervals that hold the truth {held / EXPERIMENTS:.1%}"
            print(f"{experiment.__name__}, {pairs} pairs: {rates}")


if __name__ == "__main__":
    main()
