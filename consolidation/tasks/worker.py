"""The process that runs one task. It reads a request, and writes its result and a detail as one line of JSON."""

from __future__ import annotations

import importlib
import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from typing import Any

from nightfold.consolidation.tasks.task import Skipped
from nightfold.memory.errors import NightfoldError
from nightfold.memory.progress import Paused

_DETAIL_CHARACTERS = 500


def describe(error: Exception) -> str:
    cause = str(error) if isinstance(error, NightfoldError) else f"{type(error).__name__}: {error}"
    return " ".join(cause.split())[:_DETAIL_CHARACTERS]


def attempt(work: Callable[[], str | None]) -> tuple[str, str]:
    """The result and its detail, as the history keeps them."""
    try:
        detail = work()
    except Skipped as why:
        return "skipped", str(why)[:_DETAIL_CHARACTERS]
    except Paused as where:
        return "paused", str(where)
    except Exception as error:  # The other tasks go on.
        return "failed", describe(error)
    return ("skipped", "") if detail is None else ("done", str(detail)[:_DETAIL_CHARACTERS])


def _run(request: dict[str, Any], pause: threading.Event) -> str | None:
    from nightfold.consolidation.manager.gpu import attach_gate
    from nightfold.memory import times
    from nightfold.memory.store import Store

    def progress(activity: str, done: int, total: int) -> None:
        if pause.is_set():
            raise Paused(f"{activity} {done}/{total}")

    run = getattr(importlib.import_module(request["module"]), request["function"])
    ahead = timedelta(seconds=request["clock_ahead"])
    with closing(Store(request["vault"], settings=request["settings"], clock=lambda: times.now() + ahead)) as store:
        attach_gate(store)
        progress("Starting", 0, 1)
        detail: str | None = run(store, progress, *request["arguments"])
        return detail


def _work() -> None:
    # Whatever a library prints must not be taken for the result, nor may the task's children read the requests.
    results, requests = os.fdopen(os.dup(1), "w"), os.fdopen(os.dup(0), "rb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    request, pause = json.loads(requests.readline()), threading.Event()

    def listen() -> None:
        requests.readline()
        pause.set()

    threading.Thread(target=listen, daemon=True).start()
    print(json.dumps(attempt(lambda: _run(request, pause))), file=results, flush=True)
    sys.stderr.flush()
    os._exit(0)  # Python's own shutdown would wait for any thread that the task left.


if __name__ == "__main__":
    _work()
