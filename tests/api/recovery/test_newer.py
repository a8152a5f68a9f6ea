import shutil
import sqlite3
from contextlib import closing

import pytest

from nightfold.api import Nightfold, NightfoldError


@pytest.mark.parametrize("name", ["state.db", "index.db"])
@pytest.mark.parametrize("was_killed", [False, True], ids=["closed", "only in its log"])
def test_a_newer_store_is_refused_with_every_byte_untouched(vault, filled, run, snapshot, tmp_path, name, was_killed):
    with closing(sqlite3.connect(filled / name)) as newer:
        newer.execute("PRAGMA user_version = 999")
        shutil.copytree(filled, tmp_path / "as-killed")
    if was_killed:
        shutil.copytree(tmp_path / "as-killed", filled, dirs_exist_ok=True)
    for file in (filled / ".gitignore", *filled.glob("*.lock"), *({*filled.glob("*.db")} - {filled / name})):
        file.unlink()
    (filled / "config.toml").write_text("a_setting_of_the_future = 1")
    before = snapshot(vault)
    for command in (["search", "walnut"], ["sync", "--rebuild"], ["sleep"], ["status"]):
        status, _, errors = run(*command)
        assert status == 1 and f"{name} was written by a newer Nightfold" in errors
    assert snapshot(vault) == before


def test_an_old_sqlite_is_named(vault, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(NightfoldError, match=r"needs 3\.36"):
        Nightfold(vault)
