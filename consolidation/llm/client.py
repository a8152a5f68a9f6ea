"""Asks the optional LLM: from the cache if it can, within the cap, with few retries, and not at all in an outage."""

from __future__ import annotations

import hashlib
import json
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from nightfold.consolidation.llm import meter, setbacks
from nightfold.consolidation.llm.endpoint import Endpoint, Failure, llm_key
from nightfold.consolidation.llm.prompts import Turns, turns_for
from nightfold.consolidation.sweeps.attempts import MOST_FAILURES
from nightfold.memory.secrets import MASK, mask
from nightfold.memory.store import Store

_log = logging.getLogger(__name__)
AT_THE_CAP = "leaves no room for another call"  # Self-tuning looks for these words in stored reports.
BACK_OFF_SECONDS = (0.5, 2.0)  # Before each further try, unless the server names its own wait.
_LONGEST_WAIT = 20.0  # A longer Retry-After is kept to by making no calls until then.
_PULSE_SECONDS = 0.1
_MOST_IN_A_ROW = 3  # Items that fail one after another point to the server.
_SHORTEST_KEY = 6  # Masking a shorter one would garble ordinary words.


def open_llm(store: Store, pulse: Callable[[], None] = lambda: None, run_id: str = "") -> Llm | None:
    """None unless llm_url is set. `pulse` is called while waiting, and may raise to end the wait."""
    return Llm(store, pulse, run_id) if store.settings.llm_url else None


class Llm:
    def __init__(self, store: Store, pulse: Callable[[], None], run_id: str) -> None:
        self._store, self._pulse, self._run_id = store, pulse, run_id
        self._endpoint = Endpoint(store)
        self._failed_in_a_row = 0
        self.notice = ""  # Why the last question got no reply.

    def ask(self, purpose: str, prompt: str, most_tokens: int) -> str | None:
        """`purpose` names a table in a file of data/prompts/."""
        store, prompt = self._store, _masked(prompt)
        turns, key = turns_for(purpose, prompt), self._key(purpose, prompt, most_tokens)
        self.notice = ""
        if cached := store.state.value("SELECT reply FROM llm_replies WHERE key = ?", (key,)):
            return str(cached)
        if self.is_parked(purpose, prompt, most_tokens):
            self.notice = f"it is parked after {MOST_FAILURES} failures"
            return None
        if outage := setbacks.outage(store, self._run_id):
            self.notice = outage
            return None
        try:
            reply = self._persist(purpose, turns, most_tokens, key)
        except Failure as failure:
            self._note(failure, key, prompt)
            return None
        if reply is None:
            self.notice = f"llm_tokens ({store.settings.llm_tokens:,} in 24 hours) {AT_THE_CAP}"
        return reply

    def is_parked(self, purpose: str, prompt: str, most_tokens: int) -> bool:
        return setbacks.is_parked(self._store, self._key(purpose, _masked(prompt), most_tokens))

    def _key(self, purpose: str, prompt: str, most_tokens: int) -> str:
        settings = self._store.settings
        request = [settings.llm_url, settings.llm_model, turns_for(purpose, prompt), most_tokens]
        return hashlib.sha256(json.dumps(request).encode()).hexdigest()

    def _persist(self, purpose: str, turns: Turns, most_tokens: int, key: str) -> str | None:
        """A request that cost something is never sent again unchanged. None at the cap."""
        waits = list(BACK_OFF_SECONDS)
        while True:
            try:
                return self._try(purpose, turns, most_tokens, key)
            except Failure as failure:
                if failure.kind == "adapted":
                    continue
                if failure.kind != "busy" or not waits or (failure.retry_after or 0) > _LONGEST_WAIT:
                    raise
                self._wait(Future(), max(waits.pop(0), failure.retry_after or 0))

    def _try(self, purpose: str, turns: Turns, most_tokens: int, key: str) -> str | None:
        """On a thread, so that a pause need not wait. A reply that comes after the pause is still cached."""
        self._pulse()
        self._endpoint.prepare()
        worst = meter.most_tokens_in(turns) + self._endpoint.reply_limit(most_tokens)
        if (booking := meter.book(self._store, purpose, self._run_id, worst)) is None:
            return None
        outcome: Future[str] = Future()

        def call() -> None:
            try:
                reply = self._endpoint.complete(turns, most_tokens)
                text = _masked(reply.text)
                # With neither words nor a count, there is nothing to estimate from.
                tokens = reply.tokens or (meter.estimate(turns, reply.text) if text else worst)
                self._keep(booking, purpose, tokens, key, text)
                if not text:
                    has_more_room = reply.is_lost_in_thought and self._endpoint.allow_for_reasoning()
                    raise Failure("adapted" if has_more_room else "item", reply.why_empty, may_be_billed=True)
                outcome.set_result(text)
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=call, name="nightfold-llm", daemon=True).start()
        # A socket's timeout is for each read, and would let a reply trickle in for ever.
        if not self._wait(outcome, self._store.settings.llm_seconds):
            raise self._endpoint.silence()
        if isinstance(failure := outcome.exception(), Failure) and not failure.may_be_billed:
            meter.settle(self._store, booking, purpose, 0)
        return outcome.result()

    def _keep(self, booking: int, purpose: str, tokens: int, key: str, text: str) -> None:
        store = self._store
        with store.state.transaction():
            meter.settle(store, booking, purpose, tokens)
            if text:
                row = (key, text, store.clock().timestamp())
                store.state.execute("INSERT OR REPLACE INTO llm_replies VALUES (?, ?, ?)", row)
                setbacks.clear(store, key)
                self._failed_in_a_row = 0

    def _wait(self, outcome: Future[str], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not outcome.done() and (left := deadline - time.monotonic()) > 0:
            wait([outcome], min(left, _PULSE_SECONDS))
            self._pulse()
        return outcome.done()

    def _note(self, failure: Failure, key: str, prompt: str) -> None:
        self.notice = failure.cause
        if failure.kind == "item":
            self._failed_in_a_row += 1
            setbacks.count_failure(self._store, key, prompt, failure.cause)
        if failure.kind != "item" or self._failed_in_a_row >= _MOST_IN_A_ROW:
            self._failed_in_a_row = 0
            setbacks.record_outage(self._store, self._run_id, failure.cause, failure.retry_after)
            _log.warning("The LLM is out of use: %s.", failure.cause)


def _masked(text: str) -> str:
    key = llm_key()
    return mask(text.replace(key, MASK) if len(key) >= _SHORTEST_KEY else text)[0]
