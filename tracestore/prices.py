"""Cost estimates from the list prices that genai-prices bundles."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

# Dollars per million tokens: (applies above this many input tokens, input, output, cache read, cache write).
Tier = tuple[int, float, float, float, float]

# By model, or by "model hour" where the price changes with time. Loading genai-prices takes longer than most
# commands do, so a store keeps this table between runs. An empty list is a model with no known price.
known_rates: dict[str, list[Tier]] = {}


def estimate(
    model: str | None,
    hour: str | None,
    is_total: bool,
    input_tokens: int | None,
    output_tokens: int | None,
    cache_read: int | None,
    cache_write: int | None,
) -> float | None:
    """US dollars, or None where the model's price or a token count is unknown."""
    if not model or input_tokens is None or output_tokens is None:
        return None
    tiers = known_rates.get(model)
    if tiers is None:
        tiers = known_rates.get(f"{model} {hour}") or _look_up(model, hour)
    if not tiers:
        return None
    # A tier goes by the size of one request, which a total does not tell.
    size = 0 if is_total else input_tokens
    _, fresh, output, read, write = next(tier for tier in reversed(tiers) if size > tier[0])
    cache_read, cache_write = cache_read or 0, cache_write or 0
    uncached = max(0, input_tokens - cache_read - cache_write)
    return (uncached * fresh + output_tokens * output + cache_read * read + cache_write * write) / 1e6


def _look_up(model: str, hour: str | None) -> list[Tier]:
    from genai_prices import Usage, calc_price

    try:
        moment = datetime.fromisoformat(f"{hour}:30").replace(tzinfo=UTC)
    except ValueError:
        moment = None
    provider, _, bare = model.partition("/")
    for name, provider_id in [(model, None), *([(bare, provider), (bare, None)] if bare else [])]:
        try:
            found = calc_price(Usage(), name, provider_id=provider_id, genai_request_timestamp=moment)
        except LookupError:
            continue
        tiers = _tiers(found.model_price)
        known_rates[f"{model} {hour}" if tiers and isinstance(found.model.prices, list) else model] = tiers
        return tiers
    known_rates[model] = []
    return []


def _tiers(price: Any) -> list[Tier]:
    if price.input_mtok is None or price.output_mtok is None:
        return []
    cached = [price.input_mtok if rate is None else rate for rate in (price.cache_read_mtok, price.cache_write_mtok)]
    rates = [price.input_mtok, price.output_mtok, *cached]
    starts = sorted({-1, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})

    def above(start: int, rate: Any) -> float:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
        return float(reached[-1] if reached else getattr(rate, "base", rate))

    return [(s, above(s, rates[0]), above(s, rates[1]), above(s, rates[2]), above(s, rates[3])) for s in starts]
