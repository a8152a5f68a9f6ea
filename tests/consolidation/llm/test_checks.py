from dataclasses import replace

import pytest

from nightfold.api.answering import Answerer
from nightfold.consolidation.chat.answers import NOTHING
from nightfold.consolidation.chat.queue import Message, enqueue
from nightfold.consolidation.llm.hypotheses import phrased
from nightfold.consolidation.llm.rewrites import flaw, relinked
from nightfold.consolidation.manager import board
from nightfold.consolidation.night import Night
from nightfold.consolidation.report import Dream, Report
from nightfold.memory.markdown.sleep_block import Entry, Source
from nightfold.memory.progress import silent

SAID = "We learned that the [[gas kiln]] must cool for 20 hours if it holds porcelain, because cold air cracks glaze."
GOOD = "The gas kiln must cool for 20 hours if it holds porcelain, because cold air cracks glaze."
FACT = "The bisque firing is as hot as 1000 degrees. The door is not opened for nine hours."


@pytest.mark.parametrize(
    ("rewrite", "found"),
    [
        (GOOD, None),
        (f"We learned that {GOOD}", "unchanged"),
        (GOOD[:-1], "rambled"),
        (f"{GOOD} {GOOD}", "rambled"),
        (GOOD.replace("20", "24"), "invented a figure"),
        (GOOD.replace("20", "thirty"), "invented a figure"),
        (GOOD.replace("The", "The Skutt"), "invented a name"),
        (GOOD.replace("glaze", "glaze <!-- -->"), "invented code or markup"),
        (GOOD.replace("cold air cracks glaze", "the landlord fears smoke"), "brought in other matter"),
        (GOOD.replace("must", "must not"), "changed the claim"),
        (GOOD.replace("cracks", "always cracks"), "changed the claim"),
        (GOOD.replace("if it holds", "with"), "changed the claim"),
        (GOOD.replace("gas kiln", "kiln"), "lost a link"),
        (GOOD.replace(" for 20 hours", ""), "lost detail"),
        ("The gas kiln must cool for 20 hours if it holds porcelain.", "lost detail"),
        (GOOD.replace("The", "Our"), "still personal"),
    ],
)
def test_a_rewrite_keeps_to_its_statement(rewrite, found):
    assert flaw(Entry(SAID, "lesson", (Source("memory://talk", 3, SAID),)), rewrite) == found


def test_a_rewrite_keeps_a_link_whose_target_is_another_name():
    entry = Entry(SAID.replace("[[gas kiln]]", "[[furnace|gas kiln]]"), "lesson", (Source("memory://talk", 3, SAID),))
    assert relinked(entry, GOOD) == GOOD.replace("gas kiln", "[[furnace|gas kiln]]")
    assert (flaw(entry, GOOD), flaw(entry, GOOD.replace("gas kiln", "kiln"))) == (None, "lost a link")


@pytest.fixture
def answer(open_with_llm, monkeypatch):
    read = board.read_status
    monkeypatch.setattr(board, "read_status", lambda store: replace(read(store), state="active"))
    service = open_with_llm().service
    service.write("Kiln", FACT)

    def ask(question="How hot is the bisque firing?"):
        enqueue(service.store, Message(question))
        return Answerer(service).answer_next().answer

    return ask


def test_a_queued_question_is_answered_by_the_llm_with_citations(answer, server):
    server.replies = ["The bisque firing is 1000 degrees [1]."]
    assert answer().startswith("The bisque firing is 1000 degrees [1].\n\n[1] memory://kiln, line ")
    *fixed, last = server.requests[0]["messages"]
    assert "1000 degrees" in last["content"] and last["role"] == "user" and "bisque" not in str(fixed)


@pytest.mark.parametrize(
    "reply",
    [
        "The bisque firing is 1200 degrees [1].",
        "The bisque firing is 1000 degrees.",
        "The bisque firing is 1000 degrees [2].",
        "The bisque firing is 1000 degrees [1]. Wear gloves.",
        "Wear gloves. The bisque firing is as hot as 1000 degrees [1].",
        "The door is opened for nine hours [1].",
        "NONE",
        (500, {}, {}),
    ],
)
def test_an_unsupported_answer_gives_way_to_the_passages(answer, server, reply):
    server.replies = [reply]
    assert answer().startswith(f"{FACT} [1]") and server.requests


def test_the_llm_is_not_asked_what_memory_lacks(answer, server):
    assert answer("Who won the regatta?").startswith(NOTHING) and not server.requests


@pytest.mark.parametrize(
    ("question", "is_kept"),
    [
        ("Does the celadon glaze crack because the gas kiln cools fast at night?", True),
        ("Does the celadon glaze crack because the gas kiln cools to 40 degrees?", False),
        ("Does the gas kiln bear on the celadon glaze?", False),
        ("The celadon glaze cracks because the gas kiln cools fast at night.", False),
    ],
)
def test_a_hypothesis_is_phrased_as_a_question_from_its_quotes(open_with_llm, server, question, is_kept):
    studio, server.replies = open_with_llm(), [question]
    night = Night(studio.service.store, studio.clock(), None, Report("run", "", "standard", False), silent)
    evidence = (Source("memory://a", 1, "It cools fast at night."), Source("memory://b", 1, "The glaze often cracks."))
    dream = Dream("gas-kiln", "celadon-glaze", 0.5, "why", "To test it.", evidence)
    assert phrased(night, dream).hypothesis == (f"{question} To test it." if is_kept else "To test it.")
    assert night.report.llm_tokens == 120
