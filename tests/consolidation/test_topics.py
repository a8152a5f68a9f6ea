from dataclasses import replace

import pytest

from nightfold.consolidation.placing.naming import Draft, titles
from nightfold.consolidation.placing.topics import group_by_topic
from nightfold.consolidation.statement import Source, Statement
from nightfold.memory.phrases import extract_concepts

POOL = [
    "The connection pool ran dry because the report worker never released its Postgres connection.",
    "We capped the connection pool at twenty, since Postgres slows down with more idle connections.",
]
BREAD = [
    "A sourdough starter fed with rye flour doubles in four hours at room temperature.",
    "The sourdough starter turned sour because the rye flour fermented too fast near the oven.",
]


def statement(text, project="", context="", session=None):
    return Statement(
        text, "lesson", (Source(session or f"memory://{text}", 1, text),), context=context, project=project
    )


def names(phrases):
    return [phrase.concept for phrase in phrases]


@pytest.mark.parametrize("with_model", [True, False])
def test_related_statements_share_a_topic_named_for_their_subject(embedder, with_model):
    texts = [POOL[0], BREAD[0], POOL[1], BREAD[1]]
    topics = group_by_topic([statement(text) for text in texts], embedder.embed(texts) if with_model else None, set())
    assert [(topic.title, topic.members) for topic in topics] == [
        ("Connection pool", (0, 2)),
        ("Sourdough starter", (1, 3)),
    ]


def test_projects_never_mix_and_give_the_folder(embedder):
    statements = [statement(POOL[0], "Shop API"), statement(POOL[1], "../blog")]
    topics = group_by_topic(statements, embedder.embed(POOL), set())
    assert [(topic.folder, topic.members) for topic in topics] == [("shop-api", (0,)), ("blog", (1,))]
    assert topics[0].title != topics[1].title


def test_without_a_project_the_folder_is_a_subject_that_topics_share():
    texts = [
        "In Kubernetes a liveness probe restarts the container during slow garbage collection.",
        "An ingress controller in Kubernetes drops the client certificate at the load balancer.",
        BREAD[0],
    ]
    topics = group_by_topic([statement(text) for text in texts], None, set())
    assert [topic.folder for topic in topics] == ["kubernetes", "kubernetes", "general"]


def test_a_flood_on_one_subject_is_split_into_short_notes_with_distinct_titles(embedder):
    texts = [f"The connection pool for shard {number} ran dry during the nightly backup." for number in range(40)]
    statements, vectors = [statement(text) for text in texts], embedder.embed(texts)
    topics = group_by_topic(statements, vectors, set())
    assert sorted(member for topic in topics for member in topic.members) == list(range(40))
    assert max(len(topic.members) for topic in topics) <= 8
    assert len(topics) <= 10
    assert len({topic.title.lower() for topic in topics}) == len(topics)
    assert group_by_topic(statements, vectors, set()) == topics


def test_one_word_is_not_left_to_stand_as_a_title():
    [topic] = group_by_topic([statement("We chose Redis over Memcached.")], None, set())
    assert topic.title == "Redis and Memcached"


def test_concepts_come_from_the_text_before_the_context():
    context = "We read the slow query log, the Grafana dashboard, the health check and the deploy script."
    said = statement("The [[Reports]] page exhausts the connection pool.", context=context)
    concepts = names(group_by_topic([said], None, ())[0].concepts)
    assert concepts[:2] == ["reports", "connection-pool"]
    assert len(concepts) == 5
    assert "grafana-dashboard" in concepts


def test_concepts_reuse_the_vaults_names():
    assert names(group_by_topic([statement(POOL[0])], None, {"connection-pools"})[0].concepts)[0] == "connection-pools"


def test_a_statement_with_no_subject_gets_no_made_up_concepts_but_still_a_topic():
    [topic] = group_by_topic([statement("That was the correct approach.")], None, set())
    assert (topic.members, topic.concepts) == ((0,), ())
    assert topic.title


def test_no_statements_give_no_topics(embedder):
    assert group_by_topic([], embedder.embed([]), set()) == []


def title_of(texts, uri="memory://a"):
    said = [replace(statement(text), sources=(Source(uri, 1, text),)) for text in texts]
    return titles([Draft(said, tuple(extract_concepts(" ".join(texts))))])[0]


def test_a_recurring_failure_is_part_of_the_title():
    texts = ["The label printer crashes on long names.", "The label printer crashed when the roll ran out."]
    assert title_of(texts) == "Label printer crashes"


def test_a_sessions_name_titles_a_note_that_it_covers_better():
    texts = ["The rain gauge clogs, so beds get no water.", "A stuck solenoid valve wastes water overnight."]
    assert title_of(texts, "memory://thinking/2031-03-12-garden-water") == "Garden water"
    assert title_of(texts, "memory://thinking/2031-03-12-friday-chores") != "Friday chores"


def test_a_title_is_never_taken_from_the_surrounding_talk_alone():
    said = statement("We must never ignore errors, ever.", context="The tide gauge and the harbour wall.")
    assert group_by_topic([said], None, ())[0].title == "Never ignore errors"
