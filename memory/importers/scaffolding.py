"""Text that a coding agent's harness puts in the user's mouth."""

from __future__ import annotations

import re

from nightfold.memory.importers.tidy import tool_line

_OUTPUT = re.compile("(?:bash|local-command)-std(?:out|err)|(?:task|bash)-notification")
_OUTPUT_CLOSING = re.compile(f"</(?:{_OUTPUT.pattern})>")
_TAGS = (
    f"{_OUTPUT.pattern}|system-reminder|command-(?:name|message|args|contents)|local-command-[a-z]+|bash-input"
    "|ide_[a-z_]+|[a-z-]+-hook|environment_context|user_instructions|additional_data"
    "|attached_files|custom_instructions|cursor_rules_context|INSTRUCTIONS"
)
# Only at the start of a line or straight after another tag, so that a sentence about a tag survives.
_OPENING = re.compile(rf"[ \t]*+<(?P<tag>{_TAGS})>")
_INJECTED = re.compile(
    r"Caveat: The messages below were generated|This session is being continued from a previous conversation"
    r"|Base directory for this skill:|# AGENTS\.md instructions for"
)
_MARKERS = re.compile(r"^\[Request interrupted by user[^\]\n]*\]$|\[Image #\d+\] ?|</?user_query>", re.MULTILINE)
MIN_ARGUMENT_WORDS = 4


def split_user_text(text: str) -> tuple[str, list[str]]:
    """What the person typed, and a tool line for each shell command that they ran."""
    if _INJECTED.match(text.lstrip()):
        return "", []
    kept: list[str] = []
    commands: list[str] = []
    missing: set[str] = set()
    position = 0
    while position < len(text):
        opening = _OPENING.match(text, position)
        if opening and _OUTPUT.fullmatch(opening["tag"]):
            position = _end_of_output(text, opening)
            continue
        if opening and (tag := opening["tag"]) not in missing:
            if (close := _closing(text, tag, opening.end())) >= 0:
                inside, position = text[opening.end() : close], close + len(tag) + 3
                if tag == "bash-input":
                    commands.append(tool_line("Bash", inside))
                elif tag == "command-args" and len(inside.split()) >= MIN_ARGUMENT_WORDS:
                    kept.append(inside)  # A request passed to a slash command, not a switch.
                continue
            missing.add(tag)
        end = text.find("\n", position) + 1 or len(text)
        kept.append(_without_trailing_reminder(text[position:end]))
        position = end
    return _MARKERS.sub("", "".join(kept)), commands


def _end_of_output(text: str, opening: re.Match[str]) -> int:
    """Output is not escaped, so it may hold any of these tags. It ends at the very last, unless it was cut short."""
    if text.find(f"</{opening['tag']}>", opening.end()) < 0:
        return len(text)
    return max(closing.end() for closing in _OUTPUT_CLOSING.finditer(text, opening.end()))


def _closing(text: str, tag: str, start: int) -> int:
    """The last before the tag opens again, since a file that is quoted inside may hold one too. Else -1."""
    if (first := text.find(f"</{tag}>", start)) < 0:
        return first
    again = text.find(f"<{tag}>", first)
    return text.rfind(f"</{tag}>", first, again if again >= 0 else len(text))


def _without_trailing_reminder(line: str) -> str:
    if line.rstrip().endswith("</system-reminder>") and "<system-reminder>" in line:
        return line.partition("<system-reminder>")[0] + "\n"
    return line
