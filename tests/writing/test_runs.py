"""Which files a run of `augviz write` makes, and what it refuses."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from folders import made
from helpers import distance, photos, policy, step
from one_dog import PHOTO, WITH_A_BOX
from PIL import Image

import augviz
from augviz.data.sources.opening import open_path
from augviz.debugging.case_file import read_case_file
from augviz.debugging.filmstrip import Filmstrip
from augviz.ui.state.selection import Selection
from augviz.writing import run
from augviz.writing.plan import Plan, WriteOptions

RANDOM = policy(step("rotate", degrees=[-30, 30]), step("brightness", factor=[0.5, 1.5]))


@pytest.fixture
def write(augviz_command):
    """Runs `augviz write` on 36 cats and 4 dogs, with two held-out photos."""
    files = {f"train/{'dog' if n < 4 else 'cat'}/{n}.png": photos()[n % 6] for n in range(40)}
    made(Path("pets"), files | {"val/cat/v.JPG": PHOTO, "test/dog/t.png": PHOTO})
    RANDOM.save("own.json")
    return lambda *options, data="pets", out="out": augviz_command(
        "write", data, "--policy", "own.json", "-o", out, *options
    )


def contents(folder):
    files = (each for each in Path(folder).rglob("*") if each.suffix not in ("", ".jsonl"))
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}


def test_training_images_get_copies_and_the_others_stay_as_they_are(write):
    before = contents("pets")
    assert write("--copies", "3")[0] == 0 and contents("pets") == before
    found, held = contents("out"), ("val/cat/v.JPG", "test/dog/t.png")
    assert all(found.pop(name) == before.pop(name) for name in held)
    assert set(found) == {f"{name[:-4]}_aug{n}.png" for name in before for n in range(3)}
    assert len(set(found.values())) == 120


def test_the_manifest_holds_each_files_draw(write, augviz_command):
    write("--copies", "2", "--seed", "7")
    (manifest,) = Path("out").glob("*.jsonl")
    head, *lines = map(json.loads, manifest.read_text().splitlines())
    chosen = augviz.Policy.from_dict(head["policy"])
    for line in [each for each in lines if each.get("epoch") == 1][:5]:
        source = np.array(Image.open(f"pets/{line['source']}"))[None]
        again = augviz.apply(chosen, source, seed=head["seed"], epoch=1, ids=[line["id"]])
        assert distance(again[0], np.array(Image.open(f"out/{line['file']}"))) == 0
    assert augviz_command("write", "pets", "--policy", str(manifest), "-o", "again")[0] == 0


@pytest.mark.parametrize("mix", [[], [step("mosaic")]])
def test_a_file_replays_as_a_case(write, augviz_command, mix):
    files = {f"images/{n}.png": photos(20 + n, 40)[n] for n in range(6)}
    made(Path("boxes"), files | {f"labels/{n}.txt": "0 .5 .5 .4 .4" for n in range(6)})
    policy(*mix, step("rotate", degrees=[-30, 30]), size=[32, 32]).save("own.json")
    write("--copies", "2", "--seed", "5", data="boxes")
    assert (
        augviz_command("replay", "boxes", "--file", file := "out/images/train/4_aug1.png")[0] == 0
    )
    selection = Selection.of_case_file(
        read_case_file(Path("case.zip").read_bytes()), open_path(None)
    )
    shown = Filmstrip(*selection.opened(), selection.layers, {}).result.samples[-1]
    assert distance(shown.image, np.array(Image.open(file))) == 0
    assert augviz_command("replay", "boxes", "--file", file, "-o", "boxes/labels/0.txt")[0] == 2
    made(Path("boxes"), {"images/4.png": PHOTO})
    assert "other images" in augviz_command("replay", "boxes", "--file", file)[2]
    assert "No manifest" in augviz_command("replay", "boxes", "--file", "photo.png")[2]


@pytest.mark.parametrize(
    ("options", "cats", "dogs"),
    [(["--balance"], 36, 36), (["--copies-of", "dog=3"], 36, 12), (["--originals"], 72, 8)],
)
def test_how_many_each_class_gets(write, options, cats, dogs):
    write(*options)
    assert Counter(name[:3] for name in contents("out/train")) == {"cat": cats, "dog": dogs}


def test_a_run_goes_on_after_a_stop(write):
    def stop(done, _):
        if done == 70:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run.write(
            Plan(open_path(Path("pets")), RANDOM, WriteOptions(2)), Path("out"), on_progress=stop
        )
    assert "were there already" in write("--copies", "2")[2]
    write("--copies", "2", out="whole")
    assert contents("out") == contents("whole")
    Path("out/train/dog/0_aug1.png").unlink()
    write("--copies", "2")
    assert contents("out") == contents("whole") and "Wrote 0" in write("--copies", "2")[2]


def test_shards_add_up_to_the_whole(write):
    files = {f"images/{n}.png": photos()[n % 6] for n in range(40)}
    made(Path("boxes"), files | {f"labels/{n}.txt": "0 .5 .5 .4 .4" for n in range(40)})
    policy(step("mosaic"), size=[32, 32]).save("own.json")
    said = [write("--to", "coco", "--shard", f"{n}/3", data="boxes")[2] for n in (3, 1, 2)]
    assert ["still to come" in each for each in said] == [True, True, False]
    write("--to", "coco", data="boxes", out="whole")
    assert contents("out") == contents("whole") and len(contents("out")) == 41


def test_a_second_run_mends_lost_files_and_keeps_edits(write):
    made(Path("boxes"), WITH_A_BOX["darknet"])
    write(data="boxes")
    made(Path("out"), {"data.yaml": "edited"})
    whole = contents("out")
    for name in ("labels/train/a_aug0.txt", "images/train/a_aug0.png"):
        made(Path("out"), {name: b""})
        assert write(data="boxes")[0] == 0 and contents("out") == whole


def test_two_classes_never_share_a_folder(write):
    made(Path("alike"), {"a:b/1.png": PHOTO, "a_b/2.png": PHOTO})
    assert "share a folder" in write(data="alike")[2]


def test_names_that_would_collide_stay_apart(write):
    names = "a.png", "a.jpg", "A.bmp", "a_aug0.png", "deep/a.png"
    made(Path("alike"), {f"{kind}/{name}": PHOTO for kind in "xy" for name in names})
    write("--originals", "--format", "png", data="alike")
    assert len({name.lower().rpartition(".")[0] for name in contents("out")}) == 20


def test_a_broken_photo_is_named_and_skipped(write):
    path = Path("pets/train/cat/9.png")
    path.write_bytes(path.read_bytes()[:200])
    status, _, said = write()
    assert status == 0 and "9.png" in said and len(contents("out")) == 41


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "pets/more"], "within the dataset"),
        (["-o", "."], "not an empty folder"),
        (["-o", "photo.png"], "not an empty folder"),
        (["--policy", "deit"], "two classes"),
        (["--to", "yolo"], "no boxes"),
        (["--to", "yollo"], "yolo"),
        (["--copies-of", "dgo=2"], "dog"),
        (["--shard", "0/2"], "2/4"),
    ],
)
def test_refusals_write_nothing(write, options, words):
    before = contents(".")
    status, _, said = write(*options)
    assert status and words in said and contents(".") == before


def test_another_run_is_not_written_over(write):
    write()
    before = contents("out")
    assert "differs in its 'seed'" in write("--seed", "1")[2] and contents("out") == before


def test_objects_have_no_class_folder(write):
    made(Path("voc"), WITH_A_BOX["voc"])
    assert "no single class" in write("--to", "classes", data="voc")[2]
