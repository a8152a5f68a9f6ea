"""What a sentence is for: setting a rule, asking for a piece of work, apologising or weighing options."""

from __future__ import annotations

import re

from nightfold.consolidation.distil.vocabulary import has_cue
from nightfold.consolidation.distil.wording import masked
from nightfold.memory.markdown.sessions import Turn

_STANDING = re.compile(
    r"(?i)\b(?:always|never|from now on|going forward|in (?:the )?future,|next time|whenever|every time|as a rule"
    r"|everywhere|convention|policy)\b"
)
_ERRAND = re.compile(
    r"""(?i)(?:^|[,;]\ (?:just\ |so\ )?(?=create\ a\ (?:task|ticket|issue)))(?:please\ |also\ |now\ )?
    (?:make(?!\ sure)|add|create|update|write|implement|enhance|improve|clarify|specify|generate|output|analy[sz]e
        |refactor|document|figure\ out|state|explain|describe|summari[sz]e|rewrite)
    \ (?:the|an?|some|it|this|these|that|whether|if|how|what|which|me|_+)\b""",
    re.VERBOSE,
)
_ECHOED_WISH = re.compile(
    r"(?i)^(?:you(?:'d| would)? (?:want|like|asked|are asking)|the user (?:wants|asked)|i want to also)\b"
    r"|^the user should be able to\b|\bif you have\b.*\bas needed\b"
)
_SELF_REVIEW = re.compile(
    r"(?i)^my (?:\w+ ){1,4}(?:was|were) (?:unnecessary|wrong|incorrect|a mistake|premature)\b"
    r"|^i (?:did not|didn't|failed to|defaulted|neglected|misread|misunderstood|misinterpreted|overlooked)\b"
    r"|^the (?:\w+ )?(?:issue|problem) is that\b.*\b(?:i'm|i am) \w+ing\b"
)
_VENTING = re.compile(
    r"(?i)^(?:oh no|ugh|argh|damn|wtf)\b|\bsomehow\b|\bfor some reason\b|:-?\(|\bdriving \w+ (?:mad|crazy|nuts)\b"
)
_UNDER_WAY = re.compile(
    r"(?i)^we(?:'re| are) (?:trying|getting|seeing)\b|\bwe (?:just )?ran would\b|\bour (?:fix|changes?|modified)\b"
    r"|\b(?:the only \w+|what) you see\b|\byour (?:local )?(?:branch|environment|code)\b"
    r"|\bthere(?:'s| is) already\b|^the tests? (?:use|have|has|is looking)\b|\bthe test is \w+ing\b"
)
_PREFERENCE = re.compile(
    r"(?i)^(?:please )?(?:use|prefer) .+ (?:instead of|rather than|over|not) "
    r"|^(?:we|i) (?:want|prefer|only|don'?t (?:need|want|use))\b.*(?:, not |, just | instead of | rather than )"
    r"|^(?:the only )?\w[^,]{2,50} (?:should|must|will) (?:only|be|have|go|live)\b.*, not \w|^the only .+ should\b"
    r"|^(?:make sure|ensure) .*\b(?:only|never|doesn't|don't)\b"
)
_SIDES = re.compile(
    r"(?im)^[#*\s\d.]*(?:the )?(?:pros|cons|(?:dis)?advantages|drawbacks|downsides|upsides|strengths|weaknesses"
    r"|(?:arguments?|case) (?:for|against)|trade-?offs)\b[^\n.]{0,40}$"
)
_ASKS_OPINION = re.compile(
    r"(?i)\bpros\b.{1,12}\bcons\b|\b(?:argue|arguments?|case) (?:for|against)\b|\bdevil's advocate\b"
    r"|\b(?:your (?:take|thoughts)|opinion|critique|brainstorm|strengths|weak(?:nesses| points)|(?:dis)?advantages"
    r"|drawbacks|downsides)\b"
)
_MAX_REQUEST_CHARACTERS = 1500  # A longer turn is a pasted document, which may hold any words.


def purposes(text: str, user: bool) -> dict[str, bool]:
    """The marks in `standing.MARKS` that follow from what a sentence is for."""
    prose = masked(text)
    standing, reasoned = bool(_STANDING.search(prose)), has_cue(text, "because", "cause", "cured")
    errand = bool(_ERRAND.search(prose)) and not (standing or has_cue(text, "because") or ", or " in prose)
    return {
        "errand": errand or bool(_ECHOED_WISH.search(prose)),
        "self_review": not user and bool(_SELF_REVIEW.search(prose)),
        "venting": bool(_VENTING.search(prose)) and not reasoned,
        "under_way": bool(_UNDER_WAY.search(prose)) and not standing,
        "preference": user and not errand and bool(_PREFERENCE.search(prose)),
        "standing_rule": user and standing and not errand,
    }


def weighs_options(turn: Turn, request: Turn | None) -> bool:
    """Whether a turn argues sides. Its sentences give reasons and sound like lessons, yet nothing was settled."""
    asked = request and len(request.text) <= _MAX_REQUEST_CHARACTERS and _ASKS_OPINION.search(request.text)
    return bool(asked) or any(len(line) < 80 and _SIDES.match(line) for line in turn.text.splitlines())
