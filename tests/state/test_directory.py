import os
from pathlib import Path

from clexporter.state import directory
from clexporter.state.directory import choose_directory, ensure_file


def test_flag_then_systemd_then_the_systems_directory_then_the_users(tmp_path, monkeypatch):
    system = tmp_path / "system"
    monkeypatch.setattr(directory, "SYSTEM_DIRECTORY", str(system))
    environment = {"XDG_STATE_HOME": "/user"}
    assert choose_directory("", environment) == Path("/user/clexporter")
    system.mkdir(mode=0)  # unusable, but never swapped for another
    assert choose_directory("", environment) == system
    environment["STATE_DIRECTORY"] = "/first:/second"
    assert choose_directory("", environment) == Path("/first")
    assert choose_directory("/flag", environment) == Path("/flag")
    system.rmdir()


def test_new_file_belongs_to_the_directorys_owner_whoever_makes_it(tmp_path):
    owner = (4321, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(tmp_path, *owner)
    ensure_file(tmp_path / "new" / "file")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in tmp_path.rglob("*")} == {owner}
    assert (tmp_path / "new" / "file").stat().st_mode & 0o607 == 0o600
