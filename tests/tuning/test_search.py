"""Searches that are killed, resumed and shared."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import optuna
import pytest
from folders import skies
from harness import free_port
from helpers import RELEASED, policy, step

from augviz import DataError, Policy
from augviz.data.sources.opening import fashion, open_path
from augviz.tuning.search import scoring
from augviz.tuning.search import search as searching
from augviz.tuning.search.leaderboard import recommended_in
from augviz.tuning.search.search import Search
from augviz.tuning.search.space import BASELINES
from augviz.tuning.search.storage import Storage
from augviz.tuning.search.study import Candidate, Study, Training, key_of
from augviz.tuning.splits import splits

PASSWORD = "hush-9f2c"


@pytest.fixture(scope="module")
def postgres():
    """The host and port of a server of this test's own."""
    places = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    if not (initdb := shutil.which("initdb", path=os.pathsep.join(places))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()  # it refuses root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        run("initdb", "-U", "tuner", "-A", "scram-sha-256", "--pwfile=password", "--no-sync")
        run("pg_ctl", "-w", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "-l", "log", "start")
        yield f"127.0.0.1:{port}"
        run("pg_ctl", "-m", "immediate", "stop")


def tune(data, address, minutes, output):
    options = f"--minutes={minutes}", "--epochs=2", "--policy=none", "--json", f"-o{output}"
    return "tune", str(data), f"--storage={address}", *options


def finished(search, storage):
    study = Study.existing(storage, search.name)
    return study.snapshot().finished if study else []


def two_workers_have_each_proposed_twice(trainings):
    counts = Counter(each.worker for each in trainings if each.candidate.kind == "searched")
    return len(counts) >= 2 and min(counts.values()) >= 2


def test_two_workers_share_a_study_and_killing_them_loses_nothing(
    postgres, augviz_command, tmp_path
):
    data, address = skies(tmp_path), f"postgresql://tuner:{PASSWORD}@{postgres}/postgres"
    search = Search.of(policy(), splits.for_training(open_path(data)), address, 0, epochs=2)
    storage, log = Storage(address), tmp_path / "log"
    with ExitStack() as stack:
        command = [sys.executable, "-m", "augviz", *tune(data, address, 30, "unwritten.json")]
        file = stack.enter_context(log.open("ab"))
        workers = [subprocess.Popen(command, stdout=file, stderr=file) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        deadline = time.monotonic() + 600
        while not two_workers_have_each_proposed_twice(before := finished(search, storage)):
            assert all(worker.poll() is None for worker in workers), log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            with suppress(subprocess.TimeoutExpired):  # returns at once if the worker dies
                workers[0].wait(timeout=0.5)

    status, out, err = augviz_command(*tune(data, address, 0.001, "best.json"))
    after, found = finished(search, storage), json.loads(out)
    assert status == 0 and all(each in after for each in before)
    assert {entry["name"] for entry in found["entries"]} > {*BASELINES}
    assert Policy.load("best.json").to_dict()["steps"] == recommended_in(found)["policy"]["steps"]
    assert PASSWORD not in out + err + log.read_text() + repr(search)


def test_a_budget_goes_to_baselines_then_proposals_then_finals(tmp_path, monkeypatch):
    """By a clock on which an epoch takes a second."""
    epochs, address = [], f"sqlite:///{tmp_path}/studies"
    clock = SimpleNamespace(time=epochs.__len__, monotonic=epochs.__len__)
    monkeypatch.setattr(searching, "time", clock)
    monkeypatch.setattr(scoring, "time", clock)
    partition = splits.for_training(open_path(skies(tmp_path)))
    search = Search.of(policy(step("vertical_flip", p=0.5)), partition, address, 4, epochs=5)
    search(partition.load, epochs.append)
    trainings, found = finished(search, Storage(address)), search.leaderboard(Storage(address))

    assert 180 < len(epochs) <= 240
    assert [each.candidate.name for each in trainings[:4]] == [*BASELINES, "Your policy"]
    assert all(bool(each.tested) == bool(each.seed) for each in trainings)
    tested = {entry["name"]: entry for entry in found["entries"] if entry["test"]}
    assert len(tested) == 6 and all(len(e["test"]["seeds"]) == 3 for e in tested.values())
    assert tested["No augmentation"]["affinity"] == 1 > tested["Your policy"]["affinity"]
    assert tested["No augmentation"]["diversity"] < tested["Your policy"]["diversity"]
    assert not found["is_clear"] and Study(Storage(address), search.name).used_its_time


OBJECTIVE = """
import random

def train(policy, seed):
    ops = {step["op"] for step in policy.to_dict()["steps"]}
    score = 0.6 + 0.2 * ("blur" in ops) - 0.3 * ("invert" in ops)
    score += float("nan") if "translate" in ops else 0
    print("epoch 1")
    noise = random.Random(seed)
    return {key: noise.gauss(score, 0.005) for key in ("validation", "test")}

def broken(policy):
    return 1 / 0

def silent(policy):
    pass
"""


def test_an_objective_keeps_the_users_good_step_and_drops_the_bad(augviz_command, monkeypatch):
    monkeypatch.setattr(searching, "_MOST_PROPOSALS", 6)
    Path("own.py").write_text(OBJECTIVE)
    policy(step("blur", sigma=1), step("invert", p=0.5)).save("mine.json")
    given = "tune", "--policy=mine.json", "--storage=sqlite:///studies", "--json"
    status, out, _ = augviz_command(*given, "--objective=own.py:train")
    found, ops = json.loads(out), {each.op.name for each in Policy.load("tuned.json").steps}
    assert (status, found["is_clear"], found["judge"]) == (0, True, "own.py:train")
    assert ops & {"blur", "invert"} == {"blur"}
    for function, message in {
        "broken": "ZeroDivisionError",
        "silent": "must return a score",
    }.items():
        status, _, err = augviz_command(*given, f"--objective=own.py:{function}")
        assert status == 2 and message in err


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://tuner:wrong-{0}@{1}/postgres",
        "postgresql://tuner:{0}@{1}/absent",
        "postgresql://tuner@{1}/absent?password={0}",
        "postgresql://tuner:at@{0}@{1}/postgres",
        "postgresql://tuner:{0}/postgres",
        "mysql://tuner:{0}@{1}/postgres",
    ],
)
def test_a_wrong_address_is_refused_without_its_password(postgres, augviz_command, address):
    status, out, err = augviz_command("tune", "--storage", address.format(PASSWORD, postgres))
    assert (status, out, err.count("\n")) == (2, "", 1) and PASSWORD not in err


def test_a_file_that_is_no_database_is_refused_and_kept(tmp_path):
    (notes := tmp_path / "notes").write_text(text := "my notes " * 100)
    with pytest.raises(DataError, match="not a database"):
        Storage(f"sqlite:///{notes}").opened()
    assert notes.read_text() == text


def test_stored_trainings_keep_their_keys():
    """These are the released ones. Another key would orphan what a search has stored."""
    steps = (
        step("rotate", degrees=[-5, 9], p=0.5),
        step("one_of", steps=[step("invert")]),
        step("rand_augment", ops=["shear_x"]),
    )
    assert (
        key_of(policy(step("mixup")))
        == "faf23b410b62"
        != key_of(policy(step("mixup", mostly_own=True)))
    )
    bell = step("rotate", degrees={"rand_type": "gaussian", "mean": 0, "spread": 3})
    policies = (
        policy(),
        policy(*steps, source_size=[24, 36], fill=9),
        policy(bell, interpolation="nearest"),
    )
    assert [*map(key_of, policies)] == ["053530fafa40", "b59f01219a6b", "c161c241774b"]


def test_a_search_of_version_1_still_opens(tmp_path):
    zipfile.ZipFile(RELEASED / "search_version_1.zip").extractall(tmp_path)
    storage = Storage(f"sqlite:///{tmp_path}/studies.sqlite3")
    search = Search.of(policy(size=[64, 64]), splits.for_training(fashion()), None, 0, epochs=2)
    entries = search.leaderboard(storage)["entries"]
    assert [entry["name"] for entry in entries if entry["is_own"]] == ["No augmentation"]
    assert entries[0]["test"] and any(entry["kind"] == "searched" for entry in entries)
    for entry in entries:
        assert search.adopting(entry).to_dict()["steps"] == entry["policy"]["steps"]

    Study(storage, search.name).searched.set_user_attr("version", 2)
    with pytest.raises(DataError, match="newer augviz"):
        search.leaderboard(storage)


def test_a_worker_that_was_taken_for_dead_keeps_its_training(tmp_path):
    study = Study(Storage(f"sqlite:///{tmp_path}/studies"), "asleep")
    candidate = Candidate(key="k", kind="searched", name="Trial 1", policy={}, trained={})
    training = Training(candidate=candidate, seed=0, curve=[(1, 0, 0.5)])

    def train(trial):
        trial.suggest_int("layers", 1, 3)
        study.searched.tell(trial, state=optuna.trial.TrialState.FAIL)  # as any reader would
        return training

    study.run(study.searched, train)
    assert study.snapshot().finished == [training] and study.searched.best_value == 0.5
