"""Takes the most urgent open topic on which the vault has news, and updates it, or resolves it if that is plain."""

from __future__ import annotations

from nightfold.consolidation.chores.quoting import Question
from nightfold.consolidation.chores.settling import plain_answer
from nightfold.consolidation.chores.write_up import WriteUps, unread
from nightfold.consolidation.night import Night, Outcome
from nightfold.memory.errors import InvalidInput
from nightfold.memory.reasoning.agenda import TOPIC, read_topic, tagged
from nightfold.memory.store import Store
from nightfold.memory.vault import NoteFile

_PASSED_OVER = "topic_turns_seen"  # By path: how many turns it has waited. Each counts as a point of urgency.


def is_due(store: Store) -> bool:
    return bool(unread(store, tagged(store, TOPIC)))


def initiative(night: Night) -> Outcome:
    if not (queue := _in_turn(night)):
        return Outcome("no open topic has anything new to read", skipped=True)
    write_ups, problems = WriteUps(night), list[str]()
    learned = write_ups.changes.learned
    for done, file in enumerate(queue):
        night.progress("Looking into topics", done, len(queue))
        learned[_PASSED_OVER, file.path] = None
        try:
            news = _look_into(write_ups, file)
        except (ValueError, InvalidInput) as error:
            problems.append(f"{read_topic(file).uri} cannot take its evidence: {error}")
            write_ups.enter(file, file.text)
            continue
        if news:
            learned |= {(_PASSED_OVER, later.path): _waited(night, later) + 1 for later in queue[done + 1 :]}
            return Outcome(news, write_ups.changes, problems=tuple(problems))
    summary = "the vault has no new evidence on any open topic"
    return Outcome(summary, write_ups.changes, skipped=True, problems=tuple(problems))


def _in_turn(night: Night) -> list[NoteFile]:
    store = night.store
    files = [store.vault.read(path) for path in unread(store, tagged(store, TOPIC)) if store.vault.holds(path)]
    return sorted(files, key=lambda file: -read_topic(file).urgency - _waited(night, file))


def _waited(night: Night, file: NoteFile) -> int:
    return int(night.learned(_PASSED_OVER, file.path) or 0)


def _look_into(write_ups: WriteUps, file: NoteFile) -> str | None:
    """Says what it changed, if anything."""
    topic = read_topic(file)
    findings = write_ups.look_into(file, question := Question(topic.title))
    if not findings.is_news:
        write_ups.enter(file, file.text, findings)
        return None
    answer = plain_answer(topic.title, [*findings.found, *findings.kept])
    answer = answer if answer in findings.fresh else None  # Whoever reopened the topic had seen the old one.
    write_ups.enter(file, write_ups.written(file, question, findings, answer), findings)
    if answer:
        return f"resolved “{topic.title}” ({topic.uri}), which {answer.uri} answers on line {answer.line}"
    return f"updated “{topic.title}” ({topic.uri}): {findings}"
