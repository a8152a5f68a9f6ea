"""One request to an OpenAI-compatible server. No failure quotes the address or the reply, which may hold a key."""

from __future__ import annotations

import importlib
import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from nightfold.consolidation.llm.completion import Reply, read_completion
from nightfold.consolidation.llm.prompts import Turns
from nightfold.memory.store import Store

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI

KEY_VARIABLE = "NIGHTFOLD_LLM_KEY"
_CONNECT_SECONDS = 5.0
_REASONING_TOKENS = 1_500
_OWN_HEADERS = ("host", "content-length")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# OpenAI gives these the status of a rate limit, though no wait mends them.
_UNPAID = re.compile(r"insufficient_quota|credit_balance_exhausted|(?:spend|usage)_limit_exceeded")


@dataclass
class Failure(Exception):
    # `busy` may pass in seconds, `down` will not, `item` is about this prompt, and `adapted` can be sent again at once.
    kind: Literal["busy", "down", "item", "adapted"]
    cause: str
    retry_after: float | None = None  # In seconds.
    may_be_billed: bool = False


def llm_key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


class Endpoint:
    def __init__(self, store: Store) -> None:
        self._settings, self._clock = store.settings, store.clock
        # Ollama ignores the newer name without a word, and OpenAI's reasoning models refuse the older one aloud.
        self._limit_name = "max_tokens"
        self._sampling = {"temperature": 0}
        self._reasons = False

    def reply_limit(self, most_tokens: int) -> int:
        """A reasoning model's limit also has to cover what it thinks."""
        return most_tokens + _REASONING_TOKENS if self._reasons else most_tokens

    def allow_for_reasoning(self) -> bool:
        """Whether that raises the limit."""
        was_allowed, self._reasons = self._reasons, True
        return not was_allowed

    def prepare(self) -> None:
        """Raises Failure if the settings cannot work. The slow import is done here, outside a reply's time."""
        address = urlsplit(self._settings.llm_url)
        if not self._settings.llm_model:
            raise Failure("down", "llm_model is not set; name the model that llm_url serves")
        if not address.hostname or "@" in address.netloc or address.query:
            raise Failure("down", f"llm_url must be a plain address; a key belongs in {KEY_VARIABLE}")
        if not (llm_key().isascii() and llm_key().isprintable()):
            raise Failure("down", f"{KEY_VARIABLE} must be one line of ASCII")
        try:
            importlib.import_module("openai")
        except ImportError:
            raise Failure("down", "its client is missing; run pip install 'nightfold[llm]'") from None

    def complete(self, turns: Turns, most_tokens: int) -> Reply:
        """Raises Failure."""
        import openai

        body: dict[str, Any] = {"model": self._settings.llm_model, "messages": turns, **self._sampling}
        body[self._limit_name] = limit = self.reply_limit(most_tokens)
        try:
            with self._connect() as client:
                return read_completion(client.post("/chat/completions", body=body, cast_to=bytes), limit)
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except openai.APIConnectionError as error:
            # By name, since the HTTP library differs between the client's versions.
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
                raise Failure("busy", "nothing answers at llm_url; check that the server runs") from None
            raise self.silence() from None

    def silence(self) -> Failure:
        cause = f"no whole reply came within llm_seconds ({self._settings.llm_seconds:g})"
        return Failure("down", cause, may_be_billed=True)

    def _connect(self) -> OpenAI:
        import openai

        settings, address = self._settings, urlsplit(self._settings.llm_url)
        logging.getLogger("openai").setLevel(logging.WARNING)  # OPENAI_LOG would put prompts in the log.
        return openai.OpenAI(
            base_url=settings.llm_url,
            api_key="replaced by _own_headers",
            max_retries=0,
            timeout=openai.Timeout(settings.llm_seconds, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=address.hostname not in ("localhost", "127.0.0.1", "::1"),  # No proxy for a local server.
                event_hooks={"request": [_own_headers]},
            ),
        )

    def _refusal(self, error: APIStatusError) -> Failure:
        status, said = error.status_code, str(error.body)
        cause = f"the server replied with status {status}"
        if status == 402 or (status == 429 and _UNPAID.search(f"{error.type} {error.code}")):
            return Failure("down", f"{cause}; the account has no credit or quota left")
        if status in (408, 409, 429) or status >= 500:
            return Failure("busy", cause, _retry_after(error.response.headers, self._clock()))
        if status in (401, 403):
            return Failure("down", f"{cause}; check {KEY_VARIABLE}")
        if status not in (400, 413, 422):
            return Failure("down", f"{cause}; check llm_url and llm_model")
        # By the message, since a proxy passes that on and may drop the error's `param`.
        if "max_tokens" in said and "max_completion_tokens" in said and self._limit_name == "max_tokens":
            self._limit_name, self._reasons = "max_completion_tokens", True
            return Failure("adapted", cause)
        if "temperature" in said and self._sampling:
            self._sampling = {}
            return Failure("adapted", cause)
        return Failure("item", cause)


def _own_headers(request: Any) -> None:
    """The client fills headers from OPENAI_* variables, which are meant for another server."""
    for name in [name for name in request.headers if name not in _OWN_HEADERS]:
        del request.headers[name]
    request.headers.update({"Content-Type": "application/json", "User-Agent": "nightfold"})
    if key := llm_key():
        request.headers["Authorization"] = f"Bearer {key}"


def _retry_after(headers: Mapping[str, str], now: datetime) -> float | None:
    """In seconds. OpenAI's own header comes first; the standard one gives either seconds or a date."""
    if _NUMBER.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if _NUMBER.fullmatch(retry_after := headers.get("retry-after", "")):
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(retry_after) - now).total_seconds(), 0.0)
    return None
