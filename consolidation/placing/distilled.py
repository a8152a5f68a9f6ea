"""Distilling sessions as a job. It is most of a sleep's work, so it is checkpointed, and workers can share it."""

from __future__ import annotations

from dataclasses import asdict
from datetime import datetime

from nightfold.consolidation.distil import Distiller
from nightfold.consolidation.statement import Source, Statement
from nightfold.consolidation.sweeps.job import JSON, Job
from nightfold.consolidation.sweeps.models import Models
from nightfold.memory.markdown.sessions import parse_session


def session_item(uri: str, text: str, *, with_model: bool) -> JSON:
    """The owner says whether the model is used, so the statements do not depend on who finds them."""
    return {"uri": uri, "text": text, "with_model": with_model}


def read_statements(result: JSON) -> list[Statement]:
    return [_read(**fields) for fields in result]


def _read(sources: list[JSON], when: str | None, **fields: JSON) -> Statement:
    cited = tuple(Source(**source) for source in sources)
    return Statement(sources=cited, when=datetime.fromisoformat(when) if when else None, **fields)


def _distil(models: Models, uri: str, text: str, with_model: bool) -> JSON:
    if (name := f"distiller {with_model}") not in models.built:
        models.built[name] = Distiller(models.need_embedder() if with_model else None)
    session = parse_session(uri, text)
    statements = models.built[name].distil(session) if session else []
    return [{**asdict(s), "when": s.when and s.when.isoformat()} for s in statements]


def _distil_all(models: Models, items: list[JSON]) -> list[JSON]:
    return [_distil(models, **item) for item in items]


# A long session takes seconds, which is as much as a pause should lose.
DISTILLING = Job("distilling", _distil_all, chunk=1, needs_model=True)
