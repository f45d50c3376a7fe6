"""The official OpenAI client, held to the address and key that the user gave."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import orjson

from tracestore.errors import TracestoreError, missing_extra
from tracestore.rules.messages import clipped

_RETRIES = 4
# These are about the one request, as when it is too long or a filter stops it. Any other would meet the next one too.
_OF_ONE_REQUEST = (400, 413, 422)
_CHECK_KEY = "put the key in an environment variable, and name that with --api-key-env"
_ADVICE = {
    401: _CHECK_KEY,
    403: _CHECK_KEY,
    404: "check --model, and --url, which usually ends in /v1",
    429: "the server's rate limit or your quota is used up: run the command again later to carry on",
}


class ServerFailed(TracestoreError):
    """There is no use in sending another request now."""


class Reply(NamedTuple):
    text: str
    fault: str = ""  # Why the text may be of no use, where the server says.
    tokens: tuple[int, int] | None = None  # In and out.


def base_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise TracestoreError("--url is not an http:// or https:// address", "write it as http://localhost:8000/v1")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise TracestoreError("--url may not hold a user, a password, a query or a fragment", _CHECK_KEY)
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def api_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        # The name is not repeated, since it may be the key itself, typed in its place.
        raise TracestoreError("the variable that --api-key-env names is not set, or holds no key", _CHECK_KEY)
    return key


@contextmanager
def _without_openai_variables() -> Iterator[None]:
    """The client takes keys, an organization and extra headers from them, and has no switch against that."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)


class Client:
    def __init__(self, url: str, model: str, key: str | None, proxy: str | None) -> None:
        self.url, self._model, self._key = url, model, key
        with _without_openai_variables():
            try:
                import openai
            except ImportError:
                raise missing_extra("judge", "judge") from None
            try:
                # A redirect, or a proxy from the environment, would send the text where the user did not say.
                http = openai.DefaultHttpxClient(trust_env=False, follow_redirects=False, proxy=proxy)
            except (ValueError, ImportError):
                raise TracestoreError("--proxy cannot be used", "write it as http://HOST:PORT") from None
            self._client = openai.OpenAI(base_url=url, api_key=key or "none", max_retries=_RETRIES, http_client=http)

    def close(self) -> None:
        self._client.close()

    def ask(self, messages: Any) -> Reply:
        """Sends no temperature and no response format, since each is refused by some servers."""
        import openai

        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=messages,
                extra_headers=None if self._key else {"Authorization": openai.omit},
            )
        except openai.APIStatusError as error:
            said = f"HTTP {error.status_code}: {self._words_of(error.body)}".removesuffix(": ")
            if error.status_code in _OF_ONE_REQUEST:
                return Reply("", f"the server refused the request with {said}", (0, 0))
            advice = _ADVICE.get(error.status_code, "check --url and the server, then run the command again")
            raise ServerFailed(f"{self.url} answered {said}", advice) from None
        except openai.APIConnectionError as error:
            raise ServerFailed(
                f"{self.url} gave no answer: {self._words_of(error.__cause__ or error)}",
                "check --url and the server; a proxy is used only if you give --proxy",
            ) from None
        return self._reply(response.content)

    def _reply(self, content: bytes) -> Reply:
        try:
            body = orjson.loads(content)
            choices = body["choices"]
        except (ValueError, LookupError, TypeError):
            said = self._words_of(content.decode(errors="replace"))
            raise ServerFailed(f"{self.url} answered with no chat completion: {said}", _ADVICE[404]) from None
        text, ending = _at(choices, 0, "message", "content"), _at(choices, 0, "finish_reason")
        given, written = _at(body, "usage", "prompt_tokens"), _at(body, "usage", "completion_tokens")
        return Reply(
            self._without_key(text) if isinstance(text, str) else "",
            f"the reply ended early ({ending})" if ending in ("length", "content_filter") else "",
            (given, written) if type(given) is type(written) is int else None,
        )

    def _words_of(self, problem: object) -> str:
        return clipped(self._without_key(str(_at(problem, "message") or problem or "")), 200)

    def _without_key(self, text: str) -> str:
        """Servers repeat a key that they refuse, and the masker knows only some shapes. A short one is a dummy."""
        return text.replace(self._key, "********") if self._key and len(self._key) >= 12 else text


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
