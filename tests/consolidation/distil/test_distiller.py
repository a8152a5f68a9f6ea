import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightfold.consolidation.distil import Distiller
from nightfold.consolidation.distil.distiller import MAX_STATEMENTS
from nightfold.memory.markdown.sessions import parse_session, render_turn

WEDNESDAY = datetime(2031, 3, 12, 9, tzinfo=UTC)
DECISION = "We are going with a tin roof for the boathouse because copper would be stolen."
PLANTED = [
    line.split(" ", 1) for line in Path(__file__).with_name("planted.txt").read_text().splitlines() if line[0] != "#"
]


def transcript(*turns, speakers=("assistant", "user")):
    said = (render_turn(speakers[number % 2], WEDNESDAY, text) for number, text in enumerate(turns))
    return "---\ntype: transcript\nproject: harbour\n---\n" + "".join(said)


def kept(distiller, *turns, **options):
    return distiller.distil(parse_session("memory://thinking/imported/a", transcript(*turns, **options)))


def texts(distiller, *turns, **options):
    return [statement.text for statement in kept(distiller, *turns, **options)]


def test_only_the_decision_survives_and_cites_its_line(distiller):
    turns = ("Hello.", "Which roof should the boathouse get?", f"# Roof\n\nmake clean\n\n{DECISION}\n\nAll tests pass.")
    (statement,) = kept(distiller, *turns)
    (source,) = statement.sources
    assert (statement.text, statement.kind, statement.when) == (DECISION, "decision", WEDNESDAY)
    assert transcript(*turns).splitlines()[source.line - 1] == source.quote == DECISION
    assert statement.context.startswith("Which roof should the boathouse get?")
    assert statement.project == "harbour"


def test_most_planted_statements_are_kept_with_their_kind(distiller):
    found = [(kind, kept(distiller, f"Let me look at that.\n\n{text}")) for kind, text in PLANTED]
    assert sum(bool(statements) for _, statements in found) >= 0.85 * len(PLANTED)
    assert sum(statements[0].kind == kind for kind, statements in found if statements) >= 0.65 * len(PLANTED)


def test_without_a_model_clear_statements_are_still_kept():
    distiller = Distiller(None)
    assert texts(distiller, f"Let me check the roof. All tests pass.\n\n{DECISION}") == [DECISION]
    assert sum(bool(kept(distiller, text)) for _, text in PLANTED) >= 0.6 * len(PLANTED)


@pytest.mark.parametrize(
    "text",
    [
        f"```\n{DECISION}\n```",
        f"````md\n```\n{DECISION}\n```\n````",
        f"> Tool: Write {DECISION}",
        f"> {DECISION}",
        f"| roof | {DECISION} |",
        f"### {DECISION}",
        f"<system-reminder>\n{DECISION}\n</system-reminder>",
        f"- [ ] {DECISION}",
        "ERROR the upload failed because the bucket does not exist in that region",
        "TypeError: cannot read the roof because the boathouse is undefined",
        "git rebase --onto main feature && git push --force-with-lease",
        "Are we going with tin because copper would be stolen?",
        "Let me check whether the crash is caused by the cache, because that would explain it.",
        "I'll read the scheduler next to understand how jobs are retried.",
        "I've updated the README and the changelog with the new flags.",
        "The problem is in the order of operations.",
        "It fails because that one is never set.",
        "We decided to use the key AKIA" + "Q7W3E9R1T5Y8U2I4 for uploads because the old one expired.",
        "We chose [secret removed] as the password because it is long.",
    ],
)
def test_what_never_qualifies(distiller, text):
    assert texts(distiller, text) == []


def test_a_secret_next_to_a_statement_stays_out_of_its_context(distiller):
    key = "AKIA" + "Q7W3E9R1T5Y8U2I4"
    (statement,) = kept(distiller, f"The upload key is {key}. {DECISION}")
    assert key not in repr(statement)


def test_pasted_rules_are_not_the_users_lessons(distiller):
    rule = "Never deploy on Fridays, because nobody is around to roll back."
    assert texts(distiller, "Hello.", f"# Team handbook\n\n- {rule}") == []
    assert texts(distiller, "Hello.", f"no, {rule.lower()}") == [rule.capitalize()]


def test_openers_and_trailing_narration_are_stripped(distiller):
    fact = "the cache key omits the locale, so French visitors are served English pages"
    assert texts(distiller, f"I see the issue now - {fact}, so let me fix that:") == [f"T{fact[1:]}."]


def test_a_cause_is_joined_to_a_fix_that_comes_later(distiller):
    cause = "The thumbnails were blank because the resizer ran before the upload had been flushed to disk."
    fix = "The fix is to start the resizer from the upload's close event."
    (statement,) = kept(distiller, f"{cause}\n\nLet me try something.\n\n> Tool: Edit upload.py\n\n{fix}")
    assert (statement.text, statement.kind) == (f"{cause} {fix}", "fix")
    assert [source.quote for source in statement.sources] == [cause, fix]


def test_a_sentence_that_leans_back_brings_its_antecedent(distiller):
    text = "The tide gauge reports in local time. This means that an hour of readings is overwritten every autumn."
    assert texts(distiller, text) == [text]


def test_a_bare_pronoun_is_named_from_the_narration_before_it(distiller):
    fact = "drops the time zone when parsing, so evening bookings land on the wrong day."
    assert texts(distiller, f"Let me read `parse_slot`. It {fact}") == [f"`parse_slot` {fact}"]


def test_a_stock_noun_is_named_from_the_request(distiller):
    fact = "command skips hidden folders because its glob never matches a leading dot, so dotfiles are silently lost."
    request = "Why does the `backup` command miss my hidden folders?"
    assert texts(distiller, "Hello.", request, f"The {fact}") == [f"The `backup` {fact}"]


def test_a_lead_in_takes_its_list(distiller):
    (statement,) = kept(distiller, "We chose larch for the jetty because:\n\n- It resists rot\n- The mill is nearby")
    assert statement.text == "We chose larch for the jetty because: it resists rot; the mill is nearby."
    assert len(statement.sources) == 3


def test_a_wrapped_sentence_becomes_one_line_and_keeps_its_links(distiller):
    text = "We are going with a [[Tin Roof|tin roof]] for the [[Boathouse]] because\ncopper would be stolen."
    (statement,) = kept(distiller, text)
    assert (statement.text, statement.sources[0].quote) == (text.replace("\n", " "), text)


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("Yesterday we", "On 2031-03-11 we"),
        ("Last month we", "In February 2031 we"),
        ("After last Friday's storm we", "After the 2031-03-07 storm we"),
    ],
)
def test_relative_dates_are_resolved(distiller, said, meant):
    rest = "decided to moor the ferry upstream because the quay floods."
    assert texts(distiller, f"{said} {rest}") == [f"{meant} {rest}"]


def test_a_thinking_session_yields_its_conclusion(distiller):
    text = (
        "## Thought 1/2 [agent]\n\nInitializing [[roof]] review. Scope confirmed, three quotes collected.\n\n"
        f"## Conclusion\n\n{DECISION}\n"
    )
    session = parse_session("memory://thinking/session-1930000000000", text)
    assert [statement.text for statement in distiller.distil(session)] == [DECISION]


def test_small_talk_yields_nothing(distiller):
    turns = (
        "Hey! I had such a great weekend! I took up rowing because it clears my head.",
        "Wow, that's amazing! Never stop doing what you love. Mornings are always better on the water.",
    )
    assert texts(distiller, *turns, speakers=("Ana", "Ben")) == []


def test_saying_a_thing_twice_keeps_it_once_but_a_change_of_mind_is_kept(distiller):
    changed = DECISION.replace("tin", "slate")
    assert texts(distiller, DECISION, "Fine.", DECISION, "Hm.", changed) == [DECISION, changed]


def test_a_session_is_capped(distiller):
    many = "\n\n".join(f"We chose larch for jetty {number} because it resists rot." for number in range(100))
    assert len(kept(distiller, many)) == MAX_STATEMENTS


@pytest.mark.parametrize(
    "unit", ["la ", "la. ", "la.\n", "`", "[[", "- \n", " ", "<a>\n", "so, ", "ok:\n- we chose it\n"], ids=repr
)
def test_degenerate_text_is_passed_over_quickly(distiller, unit):
    start = time.process_time()
    assert texts(distiller, unit * 60_000, (unit * 300 + "\n") * 100, DECISION) == [DECISION]
    assert time.process_time() - start < 10


@given(st.lists(st.sampled_from([DECISION, "It rusts.", "\n", "\n\n", "- ", "`", "**", ":", " ", "[[", "é", "```"])))
def test_every_quote_is_in_the_file_at_its_line(pieces):
    text = transcript("".join(pieces), DECISION)
    statements = Distiller(None).distil(parse_session("memory://a", text))
    assert statements
    for statement in statements:
        assert "\n" not in statement.text
        for source in statement.sources:
            lines = text.split("\n")[source.line - 1 : source.line + source.quote.count("\n")]
            assert source.quote in "\n".join(lines)
