import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest

from nightfold.memory.database import Database
from nightfold.memory.errors import NightfoldError

FIRST = {"m001": "CREATE TABLE pots (name TEXT);\nINSERT INTO pots VALUES ('jug');\n"}
SECOND = {**FIRST, "m002": "ALTER TABLE pots ADD COLUMN size INTEGER DEFAULT 3;\n"}


def pots(path, migrations):
    with closing(Database(path, migrations, durable=True)) as db:
        return [tuple(row) for row in db.rows("SELECT * FROM pots")]


def test_each_migration_is_applied_once_and_a_later_one_reaches_an_older_store(tmp_path):
    found = [pots(tmp_path / "a.db", migrations) for migrations in (FIRST, FIRST, SECOND, SECOND)]
    assert found == [[("jug",)], [("jug",)], [("jug", 3)], [("jug", 3)]]


def test_a_newer_store_is_refused_untouched(tmp_path):
    pots(path := tmp_path / "a.db", SECOND)
    before = path.read_bytes()
    with pytest.raises(NightfoldError, match="newer Nightfold"):
        pots(path, FIRST)
    assert path.read_bytes() == before


def test_a_migration_that_fails_halfway_leaves_the_older_store(tmp_path):
    pots(path := tmp_path / "a.db", FIRST)
    with pytest.raises(sqlite3.OperationalError):
        pots(path, {**FIRST, "m002": SECOND["m002"] + "DROP TABLE absent;\n"})
    assert pots(path, FIRST) == [("jug",)]
    assert pots(path, SECOND) == [("jug", 3)]


def test_a_failed_transaction_takes_back_those_inside_it(tmp_path):
    with closing(Database(tmp_path / "a.db", FIRST, durable=False)) as db:
        with pytest.raises(KeyboardInterrupt), db.transaction():
            with db.transaction():
                db.execute("DELETE FROM pots")
            raise KeyboardInterrupt
        assert db.column("SELECT name FROM pots") == ["jug"]


def test_closing_leaves_alone_a_statement_of_another_thread(tmp_path):
    db, begun, closed = Database(tmp_path / "a.db", FIRST, durable=True), Event(), Event()

    def slow_name():
        begun.set()
        closed.wait()
        return "bowl"

    def write():
        db.connection.create_function("slow_name", 0, slow_name)
        return db.execute("INSERT INTO pots VALUES (slow_name())").rowcount

    with ThreadPoolExecutor() as threads:
        written = threads.submit(write)
        begun.wait()
        db.close()
        closed.set()
        assert written.result() == 1
    assert pots(tmp_path / "a.db", FIRST) == [("jug",), ("bowl",)]
