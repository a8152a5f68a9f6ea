import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import closing

import numpy as np
import pytest

from nightfold.consolidation.placing.distilled import DISTILLING, read_statements, session_item
from nightfold.consolidation.sleep import run_sleep
from nightfold.consolidation.steps.episodic_consolidation import episodic_consolidation
from nightfold.consolidation.steps.wal_journal import wal_journal
from nightfold.consolidation.sweeps import temporal_client, workers
from nightfold.consolidation.sweeps.job import Job
from nightfold.consolidation.sweeps.sweeper import Sweeper
from nightfold.memory.progress import Paused, silent

NIGHTFOLD = [sys.executable, "-c", "from nightfold.api.cli import main; main()"]
# A worker whose every chunk hangs, so that it is sure to hold one when it is killed.
STUCK = (
    "import time; from nightfold.consolidation.distil import Distiller; Distiller.distil = lambda *_: time.sleep(600); "
)
QUEUE = "shared"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def server():
    if not shutil.which("temporal"):
        pytest.skip("no `temporal` server binary is on PATH; conda-forge's temporalio-cli has one")
    port = free_port()
    command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    command += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    environment = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            ask = ["temporal", "workflow", "count", "--address", f"127.0.0.1:{port}"]
            wait_for(lambda: subprocess.run(ask, capture_output=True).returncode == 0, process)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


class WorkerProcess:
    def __init__(self, folder, address, queue, *options, fault=""):
        self.log, self.vault = folder / "log", folder / "no-vault"
        variables = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTFOLD_")}
        variables |= {"NIGHTFOLD_TEMPORAL_QUEUE": queue, "NIGHTFOLD_VAULT": str(self.vault), "CUDA_VISIBLE_DEVICES": ""}
        command = [*NIGHTFOLD[:2], fault + NIGHTFOLD[2], "worker", "--address", address, *options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=variables, stderr=log)

    def ready(self):
        wait_for(lambda: "Worker ready" in self.log.read_text(), self.process)
        return self

    def chunks(self):
        return self.log.read_text().count("Chunk started")

    def close(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def start_worker(server, tmp_path_factory):
    started = []

    def start(queue, *options, fault=""):
        started.append(WorkerProcess(tmp_path_factory.mktemp("worker"), server, queue, *options, fault=fault))
        return started[-1]

    yield start
    for worker in started:
        worker.close()


@pytest.fixture(scope="module")
def worker(start_worker):
    return start_worker(QUEUE).ready()


@pytest.fixture
def open_remote(open_studio, server):
    return lambda queue=QUEUE, **settings: open_studio(
        executor="temporal", temporal_address=server, temporal_queue=queue, **settings
    )


def session(name, *texts):
    turns = "".join(f"\n## user · 2026-03-02 09:00:00 UTC\n\n{text}\n" for text in texts)
    return session_item(f"memory://{name}", f"---\ntype: transcript\n---\n{turns}", with_model=False)


def sweep(studio, items, progress=silent, job=DISTILLING):
    with closing(Sweeper(studio.service.store, progress)) as sweeper:
        swept = sweeper.run(job, items, "Replaying")
        sweeper.finish()
    return swept, sweeper.notices


def kinds(swept):
    return {label: [statement.kind for statement in read_statements(result)] for label, result in swept.results.items()}


def test_two_workers_one_killed_midway_give_the_notes_of_the_local_executor(
    open_studio, open_remote, start_worker, monkeypatch
):
    monkeypatch.setattr(temporal_client, "_SILENCE_SECONDS", 4.0)
    queue = uuid.uuid4().hex
    doomed, survivor = start_worker(queue, fault=STUCK), start_worker(queue)
    local, remote = open_studio(), open_remote(queue)
    remote.clock.time = local.clock.time
    for studio in (local, remote):
        for day, text in enumerate([studio.DECISION, studio.LESSON, studio.SAME_TOPIC, studio.RESTATED] * 3, 10):
            studio.talk(f"day-{day}", text, day=f"2026-03-{day}")
    expected = run_sleep(local.service.store, recipe=(episodic_consolidation, wal_journal))
    doomed.ready()
    survivor.ready()

    def kill_midway(activity, done, total):
        if activity == "Replaying" and done and doomed.chunks() and doomed.process.poll() is None:
            os.kill(doomed.process.pid, signal.SIGKILL)

    report = run_sleep(remote.service.store, recipe=(episodic_consolidation, wal_journal), progress=kill_midway)
    assert (doomed.process.poll(), doomed.chunks(), survivor.chunks()) == (-signal.SIGKILL, 1, 12)
    assert (report.status, report.warnings, report.notes) == ("completed", [], expected.notes)
    written = [[studio.file(note.uri).read_text() for note in report.notes] for studio in (local, remote)]
    assert written[0] == written[1] != []
    assert not survivor.vault.exists()
    survivor.process.terminate()
    assert survivor.process.wait(60) == 0


def test_a_paused_sweep_collects_the_chunks_that_it_left_with_the_workers(open_remote, worker):
    studio, before = open_remote(model="none", sweep_concurrency=3), worker.chunks()
    items = {f"s{n}": session(f"s{n}", studio.DECISION) for n in range(8)}

    def pause(activity, done, total):
        if done:
            raise Paused

    with pytest.raises(Paused):
        sweep(studio, items, pause)
    assert 1 <= worker.chunks() - before <= 3
    swept, notices = sweep(studio, items)
    assert (kinds(swept), notices, worker.chunks() - before) == ({label: ["decision"] for label in items}, [], 8)


def test_long_sessions_travel_compressed_and_one_that_still_cannot_is_computed_here(open_remote, worker):
    studio, before, chance = open_remote(model="none"), worker.chunks(), random.Random(1)
    items = {
        "long": session("long", chance.randbytes(1_200_000).hex(), studio.DECISION),
        "huge": session("huge", chance.randbytes(2_000_000).hex(), studio.DECISION),
    }
    assert len(json.dumps(items["long"])) > 2 * 2**20
    swept, notices = sweep(studio, items)
    assert (kinds(swept), worker.chunks() - before) == ({"long": ["decision"], "huge": ["decision"]}, 1)
    assert notices == ["huge was computed here, because it is too large for a Temporal payload."]


def test_an_item_that_fails_on_a_worker_is_counted_once_by_the_owner(open_remote, worker):
    studio = open_remote(model="none")
    swept, notices = sweep(studio, {"bad": {"uri": "memory://bad"}, "good": session("good", studio.DECISION)})
    assert (kinds(swept), notices) == ({"good": ["decision"]}, [])
    assert swept.problems[0].startswith("bad failed in distilling (attempt 1 of 3)")


def test_a_job_that_the_workers_lack_is_computed_here(open_remote, worker):
    swept, (notice,) = sweep(open_remote(model="none"), {"a": 1}, job=Job("doubling", lambda _, items: [2]))
    assert (swept.results, swept.problems, "has no job doubling" in notice) == ({"a": 2}, (), True)


def test_workers_embed_a_large_backlog(open_studio, open_remote, worker):
    stores = [studio.service.store for studio in (open_studio(), open_remote(heavy_passages=3))]
    for store in stores:
        for number in range(5):
            store.save(f"{number}.md", f"The [[kiln]] on shelf {number} is fired on Fridays.".encode())
    stores[0].embed()
    with closing(Sweeper(stores[1])) as sweeper:
        sweeper.embed_backlog()
    assert (stores[1].backlog(), stores[1].model.ready(), sweeper.notices) == (0, None, [])
    assert np.array_equal(stores[0].passage_vectors.matrix(), stores[1].passage_vectors.matrix())


def test_gpu_workers_take_their_own_queue_and_the_owner_goes_on_when_the_last_dies(
    open_remote, start_worker, worker, monkeypatch
):
    studio, before = open_remote(model="none", gpu_workers=True), worker.chunks()
    items = {"a": session("a", studio.DECISION)}
    assert "no worker polls the queue shared-gpu" in sweep(studio, items)[1][0]
    gpu = start_worker(QUEUE, "--gpu").ready()
    swept, notices = sweep(studio, items)
    assert (kinds(swept), notices, gpu.chunks(), worker.chunks()) == ({"a": ["decision"]}, [], 1, before)
    gpu.close()
    monkeypatch.setattr(temporal_client, "_PATIENCE_SECONDS", 1.0)
    swept, (notice,) = sweep(studio, items)
    assert (kinds(swept), swept.problems, "no worker took a chunk" in notice) == ({"a": ["decision"]}, (), True)


@pytest.fixture
def nowhere():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize("reason", ["no Temporal server answers", "temporalio is not installed"])
def test_without_temporal_a_sleep_runs_here_and_says_why(open_studio, monkeypatch, nowhere, reason):
    if "installed" in reason:
        monkeypatch.setattr(workers, "find_spec", lambda name: None)
    studio = open_studio(model="none", executor="temporal", temporal_address=nowhere)
    studio.talk("firing", studio.DECISION)
    report = run_sleep(studio.service.store, recipe=(episodic_consolidation, wal_journal))
    assert (report.status, len(studio.kept(report))) == ("completed", 1)
    assert sum(reason in warning for warning in report.warnings) == 1


def test_a_worker_with_no_server_says_so(nowhere):
    ended = subprocess.run([*NIGHTFOLD, "worker", "--address", nowhere], capture_output=True, text=True)
    assert (ended.returncode, f"no Temporal server answers at {nowhere}" in ended.stderr) == (1, True)
    assert "Traceback" not in ended.stderr
