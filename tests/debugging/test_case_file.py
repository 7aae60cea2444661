"""Cases as files."""

import io
import json
import zipfile

import numpy as np
import pytest
from folders import coco, encoded, made, zipped
from helpers import RELEASED, distance, film_of, photos, policy, step

import augviz
from augviz.data.sources.opening import open_path
from augviz.debugging.case import Pick
from augviz.debugging.case_file import CaseFile, read_case_file, write_case_file
from augviz.debugging.filmstrip import Filmstrip
from augviz.pipeline import Change
from augviz.pipeline.from_policy import PolicyPipeline

LAYERS = frozenset({"boxes", "outlines", "masks", "keypoints"})
CHANGES = {"1": Change(values={"degrees": 33})}


@pytest.fixture(scope="module")
def case_file(tmp_path_factory):
    dog = {
        "bbox": [9, 6, 18, 12],
        "segmentation": [[9, 6, 27, 6, 18, 18]],
        "keypoints": [12, 8, 2, 20, 8, 1],
    }
    files = {"a.png": photos()[0], "a.json": coco(dog, keypoints=["left_eye", "right_eye"])}
    collection = open_path(made(tmp_path_factory.mktemp("dog"), files))
    picks = [Pick(collection.photos[0], 5, id) for id in (2**62, -3)]
    chosen = policy(step("rotate"), step("cutmix"))
    filmstrip = film_of(chosen, collection, 7, picks, LAYERS, CHANGES)
    return CaseFile(chosen, filmstrip.case, CHANGES, LAYERS, filmstrip.result.samples[-1].image)


@pytest.fixture
def files(case_file):
    with zipfile.ZipFile(io.BytesIO(write_case_file(case_file))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def output_of(case_file):
    pipeline = PolicyPipeline(case_file.policy, case_file.case.samples[0].size)
    return Filmstrip(pipeline, case_file.case, case_file.layers, case_file.changes).result.samples[
        -1
    ]


def test_a_case_opens_with_the_same_pixels_labels_and_what_ifs(case_file):
    opened = read_case_file(write_case_file(case_file))
    assert (opened.changes, opened.case.naming) == (CHANGES, case_file.case.naming)
    now, then = output_of(opened), output_of(case_file)
    assert distance(now.image, case_file.output) == distance(opened.output, case_file.output) == 0
    assert distance(now.labels.mask, then.labels.mask) == 0
    for own, other in zip(now.labels.objects, then.labels.objects, strict=True):
        assert distance(own, other) < 1e-4


def test_a_case_of_version_1_still_gives_its_saved_output():
    opened = read_case_file((RELEASED / "case_version_1.zip").read_bytes())
    assert opened.layers == LAYERS and opened.case.naming.classes == ["cat", "dog"]
    assert distance(output_of(opened).image, opened.output) <= 1


def test_it_survives_unpacking_and_packing_again(files):
    again = {f"My case/{name}": content for name, content in files.items()}
    assert read_case_file(zipped(again | {"__MACOSX/._case.json": b"x"})).case.seed == 7


def test_a_newer_version_says_to_upgrade(files):
    with pytest.raises(augviz.DataError, match=r"has version 3.*upgrade"):
        read_case_file(zipped({"case.json": {"version": 3, "unheard_of": 1}}))
    with pytest.raises(augviz.PolicyError, match=r"case's policy.*upgrade"):
        read_case_file(zipped(files | {"policy.json": {"version": 99}}))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("case.json", None, "it has no case.json"),
        ("case.json", b"{", "not valid JSON"),
        ("case.json", b"[]", "wrong at the top level"),
        ("case.json", {"version": 1, "seed": 2**63}, "wrong at seed"),
        ("source-1.png", None, "it has no source-1.png"),
        ("source-0.png", encoded()[:-40], "source-0.png is damaged"),
        ("mask-0.tiff", np.zeros((3, 3), np.uint8), "do not fit together"),
        ("policy.json", {"version": 1, "size": [9, 9], "steps": []}, "not of the size"),
        ("padding", bytes(10**6), "at most 1 MB"),
    ],
    ids=range(9),
)
def test_a_damaged_case_names_the_cause(files, name, content, message, monkeypatch):
    monkeypatch.setattr("augviz.debugging.case_file.MAX_CASE_FILE_BYTES", 10**6)
    changed = {key: value for key, value in (files | {name: content}).items() if value is not None}
    with pytest.raises(augviz.DataError, match=message):
        read_case_file(zipped(changed))


def test_any_mangling_opens_or_is_refused_in_words(case_file, files):
    rng, content, refused = np.random.default_rng(0), write_case_file(case_file), 0
    attempts = [content[:length] for length in rng.integers(0, len(content), 10)]
    for _ in range(150):
        holder = manifest = json.loads(files["case.json"])
        while True:
            key = (
                rng.choice(list(holder)) if isinstance(holder, dict) else rng.integers(len(holder))
            )
            if not (holder[key] and isinstance(holder[key], dict | list) and rng.random() < 0.75):
                break
            holder = holder[key]
        holder[key] = [None, -1, 999, "x", [], {}, [[]], 1e300][rng.integers(8)]
        attempts.append(zipped(files | {"case.json": manifest}))
    for attempt in attempts:
        try:
            output_of(read_case_file(attempt))
        except augviz.DataError:
            refused += 1
    assert 100 < refused < len(attempts)
