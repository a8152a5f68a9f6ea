"""One request to an OpenAI-compatible server. No failure quotes the address or the reply, which may hold a key."""

from __future__ import annotations

import importlib
import json
import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from nightfold.consolidation.llm.prompts import Turns
from nightfold.memory.store import Store

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI

KEY_VARIABLE = "NIGHTFOLD_LLM_KEY"
_CONNECT_SECONDS = 5.0
_REASONING_TOKENS = 1_500
_OWN_HEADERS = ("host", "content-length")
_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Reply:
    text: str  # Empty if the body was no chat completion, or held no words.
    tokens: int | None  # None if the server did not say.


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

    def reply_limit(self, most_tokens: int) -> int:
        """A reasoning model's limit also has to cover what it thinks."""
        return most_tokens if self._limit_name == "max_tokens" else most_tokens + _REASONING_TOKENS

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
        body[self._limit_name] = self.reply_limit(most_tokens)
        try:
            with self._connect() as client:
                return _reply_in(client.post("/chat/completions", body=body, cast_to=bytes))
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
        if status in (408, 409, 429) or status >= 500:
            return Failure("busy", cause, _seconds(error.response.headers.get("retry-after", ""), self._clock()))
        if status in (401, 403):
            return Failure("down", f"{cause}; check {KEY_VARIABLE}")
        if status not in (400, 413, 422):
            return Failure("down", f"{cause}; check llm_url and llm_model")
        if error.param == "max_tokens" and "max_completion_tokens" in said and self._limit_name == "max_tokens":
            self._limit_name = "max_completion_tokens"
            return Failure("adapted", cause)
        if error.param == "temperature" and self._sampling:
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


def _reply_in(body: bytes) -> Reply:
    text, tokens = "", None
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        parsed = json.loads(body)
        with suppress(LookupError, TypeError):
            tokens = parsed["usage"]["total_tokens"]
        text = _THOUGHTS.sub("", parsed["choices"][0]["message"]["content"])
    is_counted = isinstance(tokens, int) and 0 < tokens < 2**31
    return Reply(text.strip().encode(errors="replace").decode(), tokens if is_counted else None)


def _seconds(retry_after: str, now: datetime) -> float | None:
    """The header gives either seconds or a date."""
    if re.fullmatch(r"\d+(?:\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(retry_after) - now).total_seconds(), 0.0)
    return None
