import contextlib
import os
import random
import sqlite3
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from clexporter.health import operator_actions as orders
from clexporter.health.probes import with_probe
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.state import records, schema
from clexporter.state import store as store_module
from clexporter.state.store import FILE_NAME, Store
from tests.health.values import A, B, Story, device
from tests.machine import ROOT
from tests.state.everything import everything

FORMATS = Path(__file__).parent / "formats"
COUNTER = """
import sys
from pathlib import Path
from clexporter.state.store import Store
from tests.state.test_store import probe, runs
store = Store(Path(sys.argv[1]))
for _ in range(int(sys.argv[2])):
    print(runs(store.update(probe())), flush=True)
    assert not store.host.state_problem
"""


def probe(outcome=Outcome.BUSY, slot=A):
    return lambda host: with_probe(host, slot, ProbeResult(outcome), Story().now)


def runs(host):
    return sum(host.card(A).history.runs.values())


def load(directory):
    return Store(directory).update(lambda host: host)


def count_in_a_process(directory, times):
    command = [sys.executable, "-c", COUNTER, directory, str(times)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def sql(directory, script):
    with contextlib.closing(sqlite3.connect(directory / FILE_NAME)) as database:
        database.executescript(script)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "_RETRY_SECONDS", 0)
    story, store = Story(), Store(tmp_path)
    story.lists(device(A), device(B))
    store.update(lambda host: story.host)
    return store


def test_everything_that_is_stored_comes_back(tmp_path):
    Store(tmp_path).update(lambda host: everything())
    assert load(tmp_path) == everything()


@pytest.mark.parametrize("version", range(1, len(schema.MIGRATIONS) + 1))
def test_file_of_each_format_opens_whole(tmp_path, version):
    sql(tmp_path, (FORMATS / f"{version}.sql").read_text())
    assert load(tmp_path) == everything()


def test_stored_fields_change_only_with_the_format(tmp_path):
    sql(tmp_path, (FORMATS / f"{len(schema.MIGRATIONS)}.sql").read_text())
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        stored = dict(database.execute("SELECT key, document FROM records"))
    assert {k: records.encode(r) for k, r in records.to_records(everything()).items()} == stored


def test_migration_is_all_or_nothing(store, tmp_path, monkeypatch):
    def fails_half_way(database):
        database.execute("DELETE FROM records")
        raise OSError("No space left on device")

    def forgets_one(database):
        database.execute("DELETE FROM records WHERE key = ?", [f"card {B}"])

    released = schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, fails_half_way])
    assert "No space left" in load(tmp_path).state_problem
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, forgets_one])
    assert [card.id for card in load(tmp_path).cards] == [A]


def test_processes_lose_none_of_each_others_changes(store, tmp_path):
    for process in [count_in_a_process(tmp_path, 30) for _ in range(3)]:
        process.communicate()
    assert runs(load(tmp_path)) == 90


def test_kill_at_any_moment_loses_nothing_committed(store, tmp_path):
    moments = random.Random(1)
    for _ in range(6):
        with count_in_a_process(tmp_path, 10**6) as process:
            first = process.stdout.readline()
            time.sleep(moments.uniform(0, 0.03))
            process.kill()
            committed = int((first + process.stdout.read()).split()[-1])
        assert runs(load(tmp_path)) - committed in (0, 1)
    assert not list(tmp_path.glob("*corrupt*"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: sql(path.parent, "UPDATE records SET document = '{'; DELETE FROM head"),
        lambda path: sql(path.parent, "UPDATE records SET document = 7; UPDATE head SET file = 1"),
        lambda path: sql(path.parent, "DROP TABLE head"),
        lambda path: sql(path.parent, "PRAGMA application_id = 5"),
    ],
)
def test_corrupt_file_is_set_aside_and_memory_refills_a_new_one(store, tmp_path, damage):
    damage(tmp_path / FILE_NAME)
    damaged = (tmp_path / FILE_NAME).read_bytes()
    assert store.update(probe()).state_problem == ""
    assert [path.read_bytes() for path in tmp_path.glob("*.corrupt-*")] == [damaged]
    assert runs(load(tmp_path)) == 1


def test_newer_versions_file_is_left_untouched(store, tmp_path):
    sql(tmp_path, "PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    host = store.update(probe())
    assert (runs(host), "Upgrade clexporter" in host.state_problem) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_could_not_be_stored_is_merged_with_what_others_stored(store, tmp_path, monkeypatch):
    store.update(probe(Outcome.WRONG_RESULT, B))
    with monkeypatch.context() as disk:
        disk.setattr(os, "access", lambda *arguments: False)  # root can write anywhere
        assert "read-only" in store.update(probe(Outcome.WRONG_RESULT, A)).state_problem
    Store(tmp_path).update(lambda host: probe()(orders.apply(host, [B], orders.clear)))

    assert store.update(lambda host: host).state_problem == ""
    assert [list(card.history.faults) for card in load(tmp_path).cards] == [["wrong_result"], []]


def test_sensor_values_cause_no_write(store, tmp_path):
    before = (tmp_path / FILE_NAME).read_bytes()
    store.update(lambda host: host.with_card(replace(host.card(A), busy=True)))
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_size_is_bounded(store, tmp_path):
    sizes = []
    for number in range(300):
        result = ProbeResult(Outcome.OK, figures={"fp32": 100 + number % 7 / 10})
        store.update(lambda host, result=result: with_probe(host, A, result, Story().now))
        sizes.append((tmp_path / FILE_NAME).stat().st_size)
    assert sizes[-1] == sizes[100] < 64 * 1024


def test_link_in_the_files_place_is_not_followed(tmp_path):
    (tmp_path / "elsewhere").touch()
    (tmp_path / FILE_NAME).symlink_to(tmp_path / "elsewhere")
    assert "not a regular file" in load(tmp_path).state_problem
    assert (tmp_path / "elsewhere").read_bytes() == b""
