"""Where the model proxy forwards to, and the environment that sends an agent to the proxy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from httpx2 import URL, InvalidURL

from tracestore.errors import TracestoreError


class Vendor(NamedTuple):
    name: str
    address: str
    # The official client's variable, then those of frameworks, which would lead past the proxy if left alone.
    variables: tuple[str, ...]


VENDORS = (
    Vendor("openai", "https://api.openai.com/v1", ("OPENAI_BASE_URL", "OPENAI_API_BASE")),
    Vendor("anthropic", "https://api.anthropic.com", ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE")),
)


class Upstreams:
    """Each vendor's is reached under its name, as in `/openai/v1`. One that is `given` takes every request."""

    def __init__(self, environment: Mapping[str, str], given: str | None = None) -> None:
        self._environment = environment
        self._given = _address(given, "--upstream") if given is not None else None
        self._by_vendor = {vendor.name: self._given or _configured(vendor, environment) for vendor in VENDORS}

    def route(self, path: str, query: bytes) -> tuple[str, URL | None]:
        """The path below the upstream's address, and the whole address if there is an upstream."""
        _, first, *rest = path.split("/")
        base = self._by_vendor.get(first) or self._given
        path = "/" + "/".join(rest) if first in self._by_vendor else path
        if base is None:
            return path, None
        # An agent's settings may name the proxy with or without the upstream's own path, such as /v1.
        root = _root(base)
        path = path.removeprefix(root) if f"{path}/".startswith(f"{root}/") else path
        query = b"&".join(filter(None, (base.query, query)))
        return path, base.copy_with(raw_path=(root + path or "/").encode() + (b"?" + query if query else b""))

    def refuse_port(self, own: int) -> None:
        if any(base.port == own and base.host in ("127.0.0.1", "localhost") for base in self._by_vendor.values()):
            raise TracestoreError(
                f"the upstream is the proxy itself, on port {own}", "give the model's real address as --upstream"
            )

    def in_place_of(self, proxy: str) -> dict[str, str]:
        """Each of the proxy's addresses, with the upstream's that it stands for."""
        return {f"{proxy}/{name}{_root(base)}": str(base).rstrip("/") for name, base in self._by_vendor.items()}

    def variables(self, proxy: str) -> dict[str, str]:
        variables: dict[str, str] = {}
        for vendor in VENDORS:
            root = _root(self._by_vendor[vendor.name])
            if self._given:
                root = root or "/v1" if vendor.name == "openai" else root.removesuffix("/v1")
            variables |= dict.fromkeys(vendor.variables, f"{proxy}/{vendor.name}{root}")
        spared = self._environment.get("no_proxy") or self._environment.get("NO_PROXY")
        # Else a web proxy would be asked for our loopback address.
        return variables | dict.fromkeys(("no_proxy", "NO_PROXY"), _with_loopback(spared))


def _with_loopback(hosts: str | None) -> str:
    return "*" if hosts == "*" else f"{hosts},127.0.0.1" if hosts else "127.0.0.1"


def _root(base: URL) -> str:
    return base.raw_path.partition(b"?")[0].decode().rstrip("/")


def _configured(vendor: Vendor, environment: Mapping[str, str]) -> URL:
    name = next((name for name in vendor.variables if environment.get(name, "").strip()), None)
    return _address(environment[name], name) if name else URL(vendor.address)


def _address(text: str, source: str) -> URL:
    try:
        address = URL(text.strip())
    except InvalidURL:
        address = URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise TracestoreError(f"{source} is not an HTTP address", "write it as http://127.0.0.1:11434/v1")
    return address
