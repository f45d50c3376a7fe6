"""Cost estimates from the list prices that genai-prices bundles."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

from tracestore.util.amounts import moment_of

# Dollars per million tokens: (applies above this many input tokens, input, output, cache read, cache write, and
# cache write for an hour).
Tier = tuple[float, ...]

# By model, or by "model hour" where the price changes with time. Loading genai-prices takes longer than most
# commands do, so a store keeps this table between runs. An empty list is a model with no known price.
known_rates: dict[str, list[Tier]] = {}
# A local server's name before the model's, or after it Ollama's tag or OpenRouter's `:free`. List prices do not apply.
_UNPRICED = (
    r"(?i)(^|/)(ollama\w*|lm[-_]?studio|(hosted_)?vllm|llama[-_.]?cpp|local)[/:]|:(free|latest|[\d.x]+[bm]\b.*)$"
)
_BEDROCK_ID = r"[a-z-]+\.[a-z]"  # As in `us.anthropic.claude-...`.


def estimate(
    model: str | None,
    hour: str | None,
    is_total: bool,
    input_tokens: int | None,
    output_tokens: int | None,
    cache_read: int | None,
    cache_write: int | None,
    cache_write_1h: int | None = None,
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
    _, fresh, output, read, write, write_1h = next(tier for tier in reversed(tiers) if size > tier[0])
    cache_read, cache_write = cache_read or 0, cache_write or 0
    uncached = max(0, input_tokens - cache_read - cache_write)
    writing = cache_write * write + min(cache_write, cache_write_1h or 0) * (write_1h - write)
    return (uncached * fresh + output_tokens * output + cache_read * read + writing) / 1e6


@cache
def provider_of(model: str) -> str | None:
    """genai-prices' id of the provider that a model's name points to."""
    found = _find(model, None)
    return str(found.provider.id) if found else None


def _look_up(model: str, hour: str | None) -> list[Tier]:
    found = _find(model, moment_of(f"{hour}:30Z"))
    tiers = _tiers(found.model_price) if found else []
    known_rates[f"{model} {hour}" if tiers and isinstance(found.model.prices, list) else model] = tiers
    return tiers


def _find(model: str, moment: datetime | None) -> Any:
    from genai_prices import Usage, calc_price

    for name, provider in () if re.search(_UNPRICED, model) else _readings(model):
        with suppress(LookupError):
            return calc_price(Usage(), name, provider_id=provider, genai_request_timestamp=moment)
    return None


def _readings(model: str) -> Iterator[tuple[str, str | None]]:
    """A name and a provider to try. In `proxy/provider/model`, the first provider that lists the rest is who bills."""
    parts = model.split("/")
    for at in range(1, len(parts)):
        yield "/".join(parts[at:]), parts[at - 1]
    if re.match(_BEDROCK_ID, parts[-1]):
        yield parts[-1], "aws"
    yield model, None
    yield parts[-1], None


def _tiers(price: Any) -> list[Tier]:
    if price.input_mtok is None or price.output_mtok is None:
        return []
    cached = [price.input_mtok if rate is None else rate for rate in (price.cache_read_mtok, price.cache_write_mtok)]
    rates = [price.input_mtok, price.output_mtok, *cached, price.cache_write_1h_mtok or cached[1]]
    starts = sorted({-1, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})

    def above(start: int, rate: Any) -> float:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
        return float(reached[-1] if reached else getattr(rate, "base", rate))

    return [(start, *(above(start, rate) for rate in rates)) for start in starts]
