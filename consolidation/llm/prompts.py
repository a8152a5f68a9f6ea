"""The shipped prompts, as the turns of a chat."""

from __future__ import annotations

import json
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.secrets import mask

Turns = list[dict[str, str]]


@cache
def _shipped() -> dict[str, Any]:
    folder = files("nightfold.data").joinpath("prompts")
    texts = (file.read_text(encoding="utf-8") for file in folder.iterdir() if file.name.endswith(".toml"))
    return {purpose: prompt for text in texts for purpose, prompt in tomllib.loads(text).items()}


def turns_for(purpose: str, prompt: str) -> Turns:
    shipped = _shipped()[purpose]
    turns = [("system", shipped["instructions"])]
    for asked, answered in shipped["examples"]:
        turns += [("user", asked), ("assistant", answered)]
    return [{"role": role, "content": content} for role, content in (*turns, ("user", prompt))]


def quoted(text: str) -> str:
    """As one JSON string, so that it cannot pose as another part of the prompt. Escapes would hide it from masking."""
    return json.dumps(" ".join(without_brackets(mask(text)[0]).split()), ensure_ascii=False)
