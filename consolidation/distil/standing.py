"""What a sentence's place says about it: who said it, under what heading, in a list or a paragraph."""

from __future__ import annotations

import re

from nightfold.consolidation.distil.prose import Sentence
from nightfold.consolidation.distil.purpose import purposes
from nightfold.consolidation.distil.vocabulary import has_cue, work_share
from nightfold.consolidation.distil.wording import masked
from nightfold.consolidation.statement import Kind
from nightfold.memory.dates import find_dates
from nightfold.memory.markdown.sessions import Session, Turn

# The log-odds that each mark adds. The classifier's examples are lone sentences, so it cannot learn these.
MARKS = {
    "announced": 2.5,  # "Lesson learned: ..."
    "under_announcement": 1.2,
    "explicit": 1.5,  # "We chose ...", "... fixed it."
    "concluding": 1.0,
    "musing": -1.5,  # A thought on the way to a conclusion, with no reason, contrast or rule.
    "clipped": -2.0,  # A thought with no article and no reason, as progress notes are written.
    "from_user": 0.7,
    "opening": -1.0,  # A conversation opens with a symptom or a task, before anything is known.
    "concrete": 0.55,  # A paragraph about things in the world, not about the work in hand.
    "explains_code": 1.8,
    "diagnoses": 1.5,
    "after_diagnosis": 0.6,
    "pointless": -1.0,  # Listed or technical, with no reason, contrast or rule.
    "episode": -1.0,  # Dated, with no reason, contrast or rule.
    "work_talk": -0.9,
    "guess": -1.5,  # A suspected cause is usually replaced a few turns later.
    "test_run": -1.3,  # How the tests stand today.
    "wish": -5.0,  # A request for work, however well it is argued.
    "names_code": -0.3,
    "locates": -2.5,  # Line numbers are stale within days.
    "listed": -0.3,
    "unfinished": -2.2,
    "under_passing": -1.7,  # An item of a plan, of a list of guesses or of a summary of changes.
    "leads_on": -1.8,
    "shouts": -4.0,
    "pasted": -12.0,  # A document in the user's turn, whose rules read like the best of lessons.
    "chat": -5.0,
    "errand": -6.0,  # One piece of work, asked for or listed.
    "self_review": -4.0,
    "venting": -4.0,
    "under_way": -2.5,  # The state of the job in hand.
    "preference": 2.3,  # A user's "this, not that".
    "standing_rule": 1.0,
    "weighing": -7.0,  # One side of an argument, in a turn that lists pros and cons.
}

_EXPLANATION_WORDS = 17
_CONCRETE_SHARE, _WORK_TALK_SHARE = 0.15, 0.2
_CHAT_SHARE = 0.3  # Of sentences that speak of feelings or exclaim.
_POINTS = (
    *("chose", "rejected", "policy", "always", "learned", "obligation", "warning"),
    *("because", "consequence", "cause", "cured", "contrast", "diagnosis"),
)
_ANNOUNCEMENTS: dict[Kind, str] = {
    "decision": r"decisions?|decided|verdict|final answer",
    "lesson": r"lessons?|learn(?:ed|t|ings)|takeaways?|gotchas?|note to self|future reference|remember"
    r"|turn(?:s|ed) out",
    "fix": r"root cause|the fix|workaround",
    "insight": r"insights?|findings?",
}
_EXPLICIT: dict[Kind, str] = {
    "decision": r"\b(?:we|i|team)(?:'ve| have| has)? (?:chose|chosen|decided|picked|opted|settled on|agreed)\b"
    r"|\b(?:we|i) went with\b|\b(?:was|were) (?:chosen|picked)\b"
    r"|\b(?:we're|we are|i'm|we'll|i'll|let's) (?:going|go|sticking|stick) with\b",
    "insight": r"\b(?:insight|realisation|realization) (?:here )?(?:is|was) that\b|\b(?:i|we) reali[sz]ed that\b",
    "lesson": r"\blearn(?:ed|t) (?:\w+ ){0,3}that\b|^lessons? [^:]{0,30}:"
    r"|^(?:please |we )?(?:always|never) |, (?:always|never) (?:use|run)\b",
    "fix": r"\broot cause (?:.{0,60} )?(?:was|is)\b|\bthe fix (?:is|was)\b"
    r"|\b(?:fixed|solved|cured|resolved) (?:it|that)\b",
}
_PASSING = re.compile(
    r"(?i)\b(?:steps?|plan|options?|possib\w+|potential|could|might|likely|try|troubleshoot\w*|changes|improvements"
    r"|features|summary|concerns|current issues|benefits"
    r"|includ\w+|tests?|tasks?|requirements|updated?|added|implemented|need to|let me|i'll)\b"
)
_INSTRUCTIONS = re.compile(
    r"(?i)\s*(?:you are (?:an?|the) |caveat: |this (?:session|conversation) is being continued|base directory for)"
)
_RULES_HEADING = re.compile(r"(?i)\b(?:rules?|instructions?|guidelines?|reminders?)\b|\.mdc?\b")
_LINE_NUMBER = re.compile(r"(?i)^(?:on )?lines? \d|\d->\w|^`\d+`")
_GUESS = re.compile(r"(?i)\b(?:likely|probably|possibly|perhaps|seems?|appears? to|might be|may be|could be|suspect)\b")
_TEST_RUN = re.compile(
    r"(?i)\btests? (?:\w+ ){0,2}(?:(?:is|are) (?:still |now )?failing|expects?)\b"
    r"|\b(?:the|our) (?:\S+ ){0,2}test (?:file|setup|data|cases?)\b|\b(?:in our|all the (?:\S+ ){0,2})\s?tests\b"
    r"|\b(?:output shows|uncovered|coverage)\b"
)
_WISH = re.compile(
    r"(?i)^(?:i(?:'d| would)? (?:also )?(?:want|like)|i'm (?:\w+ly )?(?:looking|trying)|we (?:also )?want) to "
    r"(?:also )?(?:add|create|build|implement|fix|support|have)\b|^(?:new )?feature(?: request)?:"
)
_ARTICLE = re.compile(r"(?i)\b(?:the|an?|we|our|it|is|are)\b")
_SHOUTING = re.compile(r"\b(?:MUST|MANDATORY|REQUIRED)\b|^\W*IMPORTANT\b")


def is_user(turn: Turn) -> bool:
    return turn.speaker.lower() in ("user", "human")


def is_chat(session: Session, spoken: list[Sentence]) -> bool:
    """Small talk gives reasons and draws morals too, so it is known by its overall tone."""
    if any(turn.label or turn.speaker.lower() == "assistant" for turn in session.turns):
        return False
    return sum(has_cue(sentence.quote, "feeling") for sentence in spoken) >= max(3, _CHAT_SHARE * len(spoken))


def announced(text: str) -> Kind | None:
    """The kind of statement that a heading or an opener promises."""
    return next((kind for kind, cue in _ANNOUNCEMENTS.items() if re.search(rf"(?i)\b(?:{cue})\b", text)), None)


def explicit(text: str) -> Kind | None:
    """The kind of statement that a sentence outright says it is."""
    return next((kind for kind, cue in _EXPLICIT.items() if re.search(cue, text.lower())), None)


def marks(sentence: Sentence, text: str, turn: Turn, above: str, before: str) -> frozenset[str]:
    """The MARKS of a sentence, given its tidied text, its lead-in or heading, and what was said just before it."""
    user, promised, says = is_user(turn), announced(above), explicit(text)
    # Only an announcement that tidying removed counts, as the classifier weighs the rest.
    own = announced(sentence.quote[:80]) and not announced(text)
    point, code, long = own or has_cue(text, *_POINTS), "`" in text, len(text.split()) >= _EXPLANATION_WORDS
    listed = sentence.depth and not (promised or own)
    thought = turn.label.startswith(("Thought", "Step")) and not (promised or own)
    headed = sentence.heading and not promised and says in (None, "lesson")
    holds = {
        "announced": own,
        "under_announcement": promised and not own,
        "explicit": says,
        "concluding": turn.label == "Conclusion",
        "musing": thought and not point,
        "clipped": thought and not (_ARTICLE.search(text) or has_cue(text, "because", "chose", "cause", "contrast")),
        "from_user": user and not has_cue(text, "request"),
        "opening": user and sentence.turn == 0 and not (point or says),
        "concrete": not (code or listed or thought) and work_share(text) < _CONCRETE_SHARE,
        "explains_code": code and long and (point or has_cue(text, "limitation")),
        "diagnoses": long and has_cue(text, "diagnosis"),
        "after_diagnosis": has_cue(before, "diagnosis", "cause"),
        "pointless": (sentence.depth or code) and not (point or promised or user),
        "episode": not point and turn.when and any(day.relative for day in find_dates(text, turn.when.date())),
        "work_talk": not (code or own or says) and work_share(text) >= _WORK_TALK_SHARE,
        "guess": _GUESS.search(masked(text)) and not (own or says),
        "test_run": _TEST_RUN.search(masked(text)) and not (own or says),
        "wish": _WISH.match(text),
        "names_code": code,
        "locates": _LINE_NUMBER.search(text),
        "listed": listed,
        "unfinished": listed and not user and not re.search(r"[.!:][\"”)]*$", text),
        "under_passing": listed and _PASSING.search(above),
        "leads_on": text.endswith(":"),
        "shouts": _SHOUTING.search(masked(text)) or (listed and _RULES_HEADING.search(sentence.heading)),
        "pasted": user and (headed or _INSTRUCTIONS.match(turn.text)),
    }
    return frozenset(name for name, held in (holds | purposes(text, user)).items() if held)
