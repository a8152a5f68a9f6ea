from contextlib import closing
from types import SimpleNamespace

import pytest

from nightfold.consolidation.journalling.undo import undo_run
from nightfold.consolidation.sleep import run_sleep
from nightfold.consolidation.steps.episodic_consolidation import episodic_consolidation
from nightfold.consolidation.steps.generalisation import generalisation
from nightfold.consolidation.steps.wal_journal import wal_journal
from nightfold.memory.embedding import nli
from nightfold.memory.filing.notes import peek_note
from nightfold.memory.markdown.sleep_block import read_block
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.settings import Settings

GENERAL = (
    "Stoneware is fired in the gas kiln instead of the electric kiln, because the celadon glaze only turns green in a "
    "reduction atmosphere."
)
# Every word is the quote's own, so only the NLI model can tell.
SWAPPED = GENERAL.replace("gas kiln instead of the electric", "electric kiln instead of the gas")
DOWN = (503, {}, {})


@pytest.fixture(scope="module")
def real_nli():
    """Loaded once, where each sleep would start its own."""
    with closing(nli.load_nli(Settings.nli_model)) as model:
        yield SimpleNamespace(judge=model.judge, close=lambda: None)


@pytest.fixture
def studio(open_studio, server, real_nli, monkeypatch):
    monkeypatch.setattr(nli, "load_nli", lambda name: real_nli)
    studio, server.replies = open_studio(**server.settings), [GENERAL]
    studio.talk("firing", studio.DECISION)
    return studio


def sleep(studio, **options):
    return run_sleep(studio.service.store, recipe=(episodic_consolidation, generalisation, wal_journal), **options)


def step_of(report):
    return next(step for step in report.steps if step.name == "generalisation")


def entries(studio):
    return [entry for text in studio.files().values() if (b := read_block(text.decode())) for entry in b.entries]


def texts(studio):
    return [without_brackets(entry.text) for entry in entries(studio)]


def test_an_entailed_rewrite_takes_the_place_of_the_statement_and_is_paid_for_once(studio, server):
    preview = sleep(studio, dry_run=True)
    report = sleep(studio)
    assert (preview.llm_tokens, report.llm_tokens) == (120, 0)
    assert [kept.text for kept in studio.kept(report)] == texts(studio) == [GENERAL]
    assert step_of(report).reason == "kept 1 rewrite and rejected 0"
    assert [source.quote for source in entries(studio)[0].sources] == [studio.DECISION]
    assert len(peek_note(studio.service.store, report.notes[0].uri).concepts) >= 5

    files = studio.files()
    assert step_of(sleep(studio)).status == "skipped" and studio.files() == files

    studio.talk("again", studio.DECISION, day="2026-03-09")
    studio.talk("retold", studio.RESTATED, day="2026-03-10")
    sleep(studio)
    assert texts(studio) == [GENERAL] and len(entries(studio)[0].sources) == 3 and len(server.requests) == 1


@pytest.mark.parametrize(("reply", "why"), [(SWAPPED, "not entailed"), ("As a model, I love 42 pots.", "a figure")])
def test_an_unsupported_rewrite_is_rejected_for_good(studio, server, reply, why):
    server.replies = [reply]
    reason = step_of(sleep(studio)).reason
    assert "kept 0 rewrites and rejected 1" in reason and why in reason
    assert texts(studio) == [without_brackets(studio.DECISION)]
    assert step_of(sleep(studio)).status == "skipped"


@pytest.mark.usefixtures("studio")
def test_a_rewrite_never_makes_a_restatement_look_new(open_with_llm):
    studio = open_with_llm(model="none")
    for day in ("2026-03-02", "2026-03-09"):
        studio.talk(day, studio.DECISION, day=day)
        sleep(studio)
    assert [len(entry.sources) for entry in entries(studio)] == [2]


def test_the_next_sleep_picks_up_what_an_outage_left_and_an_undo_is_final(studio, server):
    server.replies, quoted = [DOWN, DOWN, DOWN, GENERAL], [without_brackets(studio.DECISION)]
    first = sleep(studio)
    assert texts(studio) == quoted and "1 left for the next sleep" in step_of(first).reason
    assert any("503" in warning for warning in first.warnings)

    second = sleep(studio)
    assert [kept.text for kept in studio.kept(second)] == texts(studio) == [GENERAL]
    undo_run(studio.service.store, second.run_id)
    assert step_of(sleep(studio)).status == "skipped" and texts(studio) == quoted


def test_the_cap_leaves_work_whose_words_a_person_may_still_change(open_with_llm, server):
    studio = open_with_llm(llm_tokens=10)
    studio.talk("firing", studio.DECISION)
    file = studio.file(sleep(studio).notes[0].uri)
    assert "llm_tokens" in step_of(sleep(studio)).reason and not server.requests
    file.write_text(file.read_text().replace("We decided", "Ana decided", 1))
    assert step_of(sleep(studio)).status == "skipped"


def test_a_statement_whose_replies_are_garbled_is_parked(studio, server):
    server.replies = [(200, {}, b"<html>")]
    reports = [sleep(studio) for _ in range(4)]
    assert len(server.requests) == 3 and "1 parked" in step_of(reports[-1]).reason
    assert texts(studio) == [without_brackets(studio.DECISION)]


@pytest.mark.parametrize("settings", [{"llm_url": ""}, {"nli_model": "none"}, {"nli_model": ""}])
def test_nothing_is_asked_without_an_llm_or_a_check(open_with_llm, server, settings):
    studio = open_with_llm(**settings)
    studio.talk("firing", studio.DECISION)
    assert step_of(sleep(studio)).status == "skipped" and not server.requests and texts(studio)
