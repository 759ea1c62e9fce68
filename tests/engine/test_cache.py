import os
import stat
from pathlib import Path

import pytest

from clexporter.engine.cache import cache_environment

PRIVATE = f"clexporter-{os.geteuid()}"


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch, tmp_path):
    for name in ("CACHE_DIRECTORY", "XDG_CACHE_HOME", "HOME", "CUDA_CACHE_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def cache():
    return cache_environment()["XDG_CACHE_HOME"]


def test_each_place_gives_way_to_a_better_one(monkeypatch, tmp_path):
    assert cache() == str(tmp_path / PRIVATE)
    assert stat.S_IMODE((tmp_path / PRIVATE).stat().st_mode) == 0o700
    for variable, place in [
        ("HOME", tmp_path / ".cache/clexporter"),
        ("XDG_CACHE_HOME", tmp_path / "clexporter"),
        ("CACHE_DIRECTORY", tmp_path),
    ]:
        monkeypatch.setenv(variable, str(tmp_path))
        assert cache() == str(place)


def test_old_temporary_files_of_pocl_are_removed_and_nothing_else():
    kernels = Path(cache(), "pocl/kcache")
    (kernels / "AB").mkdir(parents=True)
    (kernels / "tempfile_old").touch()
    for path in kernels.iterdir():
        os.utime(path, (0, 0))
    (kernels / "tempfile_in_use").touch()
    cache()
    assert {path.name for path in kernels.iterdir()} == {"AB", "tempfile_in_use"}


def test_place_that_cannot_be_made_is_passed_over(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    monkeypatch.setenv("HOME", str(tmp_path / "nonexistent"))
    assert cache() == str(tmp_path / PRIVATE)


def test_no_code_is_loaded_from_a_directory_that_anyone_may_write_to(tmp_path):
    (tmp_path / PRIVATE).mkdir()
    (tmp_path / PRIVATE).chmod(0o777)
    assert cache() == os.devnull


def test_nvidia_cache_moves_along_unless_it_was_placed(monkeypatch, tmp_path):
    assert cache_environment()["CUDA_CACHE_PATH"] == str(tmp_path / PRIVATE / "nvidia")
    monkeypatch.setenv("CUDA_CACHE_PATH", "/chosen")
    assert cache_environment()["CUDA_CACHE_PATH"] == "/chosen"
