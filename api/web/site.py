"""What every page shares: the templates and their filters, addresses, and forms."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from nightfold import data
from nightfold.consolidation.review.proposal import PROPOSALS
from nightfold.memory.errors import InvalidInput
from nightfold.memory.store import Store
from nightfold.memory.times import iso
from nightfold.memory.vault import SCHEME, path_of, stem_of
from nightfold.memory.wikilinks import without_brackets
from nightfold.memory.wording import clipped, counted

FOLDER = Path(data.__file__).with_name("web")
_MOST_FIELDS = 100
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def note_url(uri_or_path: str, line: int = 0) -> str:
    path = path_of(uri_or_path).removesuffix(".md")
    return f"/notes/{quote(path, errors='replace')}" + (f"#L{line}" if line else "")


def concept_url(name: str) -> str:
    return f"/concepts/{quote(name, safe='', errors='replace')}"


def duration(seconds: float) -> str:
    for unit, size in _UNITS:
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.{int(seconds < 10)}f} s"


def moment(when: datetime | str) -> Markup:
    """In the server's time zone, as `nightfold status` gives it."""
    local = (datetime.fromisoformat(when) if isinstance(when, str) else when).astimezone()
    return Markup('<time datetime="{}">{}</time>').format(iso(local), f"{local.day} {local:%b %Y, %H:%M %Z}")


TEMPLATES = Environment(
    loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters |= {
    "note_url": note_url,
    "concept_url": concept_url,
    "note_name": lambda uri: stem_of(uri.removeprefix(SCHEME)),
    "unlinked": without_brackets,
    "counted": counted,
    "clipped": clipped,
    "duration": duration,
    "moment": moment,
}


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    store: Store = request.app.state.store
    # The failure that is being shown may be the database's.
    to_review = store.state.value("SELECT count(*) FROM learned WHERE topic = ?", (PROPOSALS,)) if status < 500 else 0
    page = TEMPLATES.get_template(template).render({"request": request, "to_review": to_review, **values})
    return HTMLResponse(page.encode(errors="replace"), status, {"Cache-Control": "no-store"})


def redirect(address: str) -> RedirectResponse:
    """After a form, so that reloading does not send it again."""
    return RedirectResponse(address, 303)


async def _read_form(request: Request) -> dict[str, str]:
    try:
        return dict(parse_qsl((await request.body()).decode(), errors="strict", max_num_fields=_MOST_FIELDS))
    except ValueError:
        raise InvalidInput("The form could not be read. Send it URL-encoded, in UTF-8.") from None


Form = Annotated[dict[str, str], Depends(_read_form)]  # A route's parameter. Empty fields are left out.
