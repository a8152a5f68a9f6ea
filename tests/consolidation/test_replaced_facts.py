from types import SimpleNamespace

import pytest

from nightfold.consolidation.journalling.undo import undo_run
from nightfold.consolidation.replacing.rivalry import are_rivals
from nightfold.consolidation.review.inbox import decide, waiting
from nightfold.consolidation.sleep import run_sleep
from nightfold.consolidation.steps.episodic_consolidation import episodic_consolidation
from nightfold.consolidation.steps.proactive_interference import proactive_interference
from nightfold.consolidation.steps.wal_journal import wal_journal
from nightfold.memory.embedding import nli
from nightfold.memory.markdown.sleep_block import read_block
from nightfold.memory.reasoning.assumptions import record_assumption

LEEDS, YORK = "Depot is in Leeds", "Depot moved to York"


@pytest.fixture(scope="module")
def model():
    yield (loaded := nli.load_nli("cross-encoder/nli-deberta-v3-xsmall"))
    loaded.close()


@pytest.fixture(autouse=True)
def loads(model, monkeypatch):
    """The real model, loaded once."""
    names, shared = [], SimpleNamespace(judge=model.judge, close=lambda: None)
    monkeypatch.setattr(nli, "load_nli", lambda name: names.append(name) or shared)
    return names


def say(studio, *texts, start=1):
    return [studio.talk(f"talk{n}", text, day=f"2026-03-{n:02}") for n, text in enumerate(texts, start)]


def sleep(studio, *before):
    return run_sleep(studio.service.store, recipe=(*before, proactive_interference, wal_journal))


def recalled(studio, query):
    return [(passage.text, passage.superseded) for passage in studio.service.recall(query).passages]


def test_an_outdated_fact_ranks_below_its_successor_and_stays_as_history(studio):
    _, york = say(studio, LEEDS, YORK)
    files = studio.files()
    assert [(pair.old, pair.new) for pair in sleep(studio).superseded] == [(LEEDS, YORK)]
    assert recalled(studio, "Where is the depot?") == [(YORK, False), (LEEDS, True)]
    assert recalled(studio, "Was the depot in Leeds before?")[0] == (LEEDS, True)
    assert studio.service.search("depot").hits[0].uri == york
    assert f"Superseded on 2026-03-02 by {york}" in studio.service.call("recall", query="depot").text
    assert sleep(studio).steps[0].status == "skipped"
    assert studio.files() == files


def test_two_names_for_whatever_was_spoken_of_before_are_no_rivals():
    assert are_rivals("The cat's name is Luna.", "The cat's name is Shadow.")
    assert not are_rivals("Their name is Luna.", "Her name is Shadow.")


def test_unrelated_true_facts_stay_and_load_no_model(studio, loads):
    say(studio, "[[Ana]] works at [[Mill]]", "[[Ana]] chairs [[Choir]]", "Staging has two replicas.")
    say(studio, "Production has six replicas.", start=4)
    report = sleep(studio)
    assert (report.superseded, report.steps[0].status, loads) == ([], "skipped", [])


def test_an_undone_retirement_is_not_redone(studio):
    say(studio, LEEDS, YORK)
    undo_run(studio.service.store, sleep(studio).run_id)
    assert not sleep(studio).superseded
    assert (LEEDS, False) in recalled(studio, "depot")


def test_a_statement_is_struck_through_and_revived_when_its_fact_comes_back(open_studio):
    studio = open_studio(min_links=1, promote_score=1)
    redis = "We decided to use [[Redis]] for the [[session cache]], because it keeps [[logins]] across restarts."

    def statement():
        blocks = filter(None, (read_block(data.decode()) for data in studio.files().values()))
        return next(entry for block in blocks for entry in block.entries if "Redis" in entry.text)

    say(studio, redis, "We switched the [[session cache]] to [[Memcached]].")
    sleep(studio, episodic_consolidation)
    assert f"{statement().until:%F}" == "2026-03-02"
    assert all(is_old == ("Redis" in text) for text, is_old in recalled(studio, "session cache"))
    say(studio, redis, start=3)
    sleep(studio, episodic_consolidation)
    assert not statement().is_retired
    assert "Redis" in recalled(studio, "session cache")[0][0]


def test_doubt_goes_to_review(studio):
    say(studio, "The frontend uses React.", "The frontend uses Vue.")
    assert not sleep(studio).superseded
    (proposal,) = waiting(studio.service.store, "contradiction")
    decide(studio.service.store, proposal.id, True)
    assert recalled(studio, "frontend") == [("The frontend uses Vue.", False), ("The frontend uses React.", True)]


def test_it_catches_up_after_a_night_without_the_model(studio, monkeypatch):
    say(studio, "The cache runs on Redis.", "The cache runs on Memcached.")
    with monkeypatch.context() as patch:
        patch.setattr(nli, "load_nli", lambda name: (studio.root / "no-model").read_bytes())
        step = sleep(studio).steps[0]
    assert step.status == "skipped" and "did not load" in step.reason
    assert len(sleep(studio).superseded) == 1


def test_a_fact_stands_again_when_its_successor_is_deleted(studio):
    _, york = say(studio, LEEDS, YORK)
    sleep(studio)
    studio.file(york).unlink()
    studio.service.store.sync()
    assert recalled(studio, "depot") == [(LEEDS, False)]


def test_evidence_is_attached_to_an_open_assumption_once(studio):
    uri = record_assumption(studio.service.store, "The roof tank holds enough water.", ["tank"]).uri
    say(studio, "The roof tank does not hold enough water for one dry week.")
    sleep(studio)
    text = studio.file(uri).read_text()
    assert [entry.kind for entry in read_block(text).entries] == ["challenge"]
    sleep(studio)
    assert studio.file(uri).read_text() == text


def test_equal_lengths_of_time_are_no_rivals():
    assert are_rivals("The lease lasts 12 months.", "The lease lasts two years.")
    assert not are_rivals("The lease lasts 12 months.", "The lease lasts one year.")
