import pytest

PAIRS = {
    "Damp store": "The [[basement]] is damp all through the winter, so wet pots dry slowly and unevenly there.",
    "Cracks": "A rim will crack in the firing when a pot has dried unevenly. Most come off the [[basement]] shelves.",
    "Late posters": "The [[printer]] needs three weeks of notice before the summer fair to make glossy posters.",
    "Fair dates": "The council announces the summer fair with only two weeks of notice. Tell the [[printer]] at once.",
}


def worked(report):
    return [(step.cycle, step.name) for step in report.steps if step.status == "done" and step.cycle > 1][:-1]


@pytest.mark.parametrize(
    ("depth", "cycles", "phases"),
    [("micro", 1, "N1"), ("light", 1, "N1 N2"), ("standard", 2, "N1 N2 N3 REM"), ("deep", 4, "N1 N2 N3 REM")],
)
def test_each_depth_has_its_phases_and_cycles_and_one_commit(open_studio, depth, cycles, phases):
    studio = open_studio(model="none")
    studio.talk("firing", studio.DECISION)
    report = studio.service.sleep(depth)
    assert {phase for step in report.steps if step.status == "done" for phase in step.phases} == {*phases.split()}
    assert (report.cycles, {step.cycle for step in report.steps}) == (cycles, {*range(1, cycles + 1)})
    assert [step.name for step in report.steps].count("wal_journal") == 1


def test_a_later_cycle_dreams_from_other_concepts_until_rested(open_studio):
    studio = open_studio(model="none", dream_seeds=1)
    for title, text in PAIRS.items():
        studio.service.write(title, text)
    report = studio.service.sleep("deep")
    assert [{dream.a, dream.b} for dream in report.dreams] == [{"damp-store", "cracks"}, {"late-posters", "fair-dates"}]
    assert worked(report) == [(2, "dream")]
    assert [step.reason for step in report.steps if step.name == "dream"][-1] == "rested: cycle 3 found nothing more"
    assert worked(studio.service.sleep("deep")) == []


def test_a_later_cycle_finds_links_further_out_for_a_promoted_statement(open_studio):
    studio = open_studio(model="none", min_links=10)
    studio.service.write("Yard", "The [[gas kiln]] is next to the [[annex]].")
    studio.service.write("Stores", "In the [[annex]]: " + ", ".join(f"[[bin {letter}]]" for letter in "abcdefg"))
    studio.talk("firing", studio.DECISION)
    awake = studio.files()
    report = studio.service.sleep()
    replays = [step.reason for step in report.steps if step.name == "episodic_consolidation"]
    assert replays[0].endswith("wrote to 0 notes")
    assert replays[1].endswith("placed 1 of 1 statement")
    assert [step.reason for step in report.steps if step.name == "generalisation"] == ["no LLM is set"] * 2
    assert (len(studio.kept(report)), report.waiting) == (1, [])
    assert studio.service.store.state.all_learned("waiting") == {}
    studio.service.undo()
    assert studio.files() == awake


def test_no_cycle_goes_below_the_promotion_score(open_studio):
    studio = open_studio(model="none", promote_score=9)
    studio.talk("firing", studio.DECISION)
    report = studio.service.sleep("deep")
    assert (report.notes, len(report.waiting)) == ([], 1)
    reasons = [step.reason for step in report.steps if step.name == "proactive_interference"]
    assert reasons[1] == "this cycle placed no statement"
