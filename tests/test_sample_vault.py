from importlib import resources
from pathlib import Path

import pytest

from nightfold.memory.markdown.sessions import SEQUENTIAL, TRANSCRIPT, parse_session, started_at


@pytest.fixture(scope="module")
def sessions():
    folder = Path(str(resources.files("nightfold.data"))) / "sample_vault" / "thinking"
    return [parse_session(path.as_posix(), path.read_text("utf-8")) for path in folder.rglob("*.md")]


def test_the_sample_has_transcripts_and_both_closed_and_open_thinking(sessions):
    assert {(session.kind, session.is_open) for session in sessions} == {
        (TRANSCRIPT, False),
        (SEQUENTIAL, False),
        (SEQUENTIAL, True),
    }
    assert all(session.turns and all(turn.when for turn in session.turns) for session in sessions)


def test_thinking_sessions_are_filed_under_the_date_in_their_id(sessions):
    for session in (session for session in sessions if session.kind == SEQUENTIAL):
        assert started_at(session.uri) == session.turns[0].when
        assert f"/{session.turns[0].when:%Y/%m/%d}/" in session.uri
