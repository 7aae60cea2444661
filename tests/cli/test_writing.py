"""No command writes over what it reads, leaves a stump, or fails on what it prints."""

import io
import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from folders import coco, made, tarred, zipped
from helpers import photos, policy, step
from PIL import Image

from augviz import Policy
from augviz.runtime import environment

PHOTO = photos()[0]
BOXES = "filename,xmin,ymin,xmax,ymax,class\na.png,1,1,9,9,dog\n"
ULTRALYTICS = "task: detect\nimgsz: 64\nhsv_h: 0.015\nfliplr: 0.5\nmosaic: 0.0\n"
FILES = {
    "w/a.png": PHOTO,
    "w/boxes.csv": BOXES,
    "seg/images/a.png": PHOTO,
    "seg/masks/a.png": PHOTO[..., 0] // 128,
    "parts/train/a.png": PHOTO,
    "parts/val/a.png": PHOTO,
    "notes/c.json": coco({"bbox": [9, 6, 18, 12]}),
    "notes/other.json": coco({"bbox": [1, 1, 5, 5]}),
    "packed/a.zip": zipped({"a.png": PHOTO}),
    "shards/train-000000.tar": tarred({"a.png": PHOTO, "a.cls": "0"}),
    "yy/images/train/a.png": PHOTO,
    "yy/labels/train/a.txt": "0 0.5 0.5 0.2 0.2",
    "yy/labels/val/empty.txt": "",
    "yy/data.yaml": "names: [dog]",
    "rf/train/images/a.png": PHOTO,
    "rf/valid/labels/b.txt": "0 0.5 0.5 0.2 0.2",
    "voc/JPEGImages/a.png": PHOTO,
    "voc/ImageSets/Main/val.txt": "a",
    "args.yaml": ULTRALYTICS,
    "mine.py": "from my_helper import transform\nscore = lambda policy: 1.0",
    "my_helper.py": "def transform(image):\n    return image",
    "my_ops.py": "",
    "classes.txt": "dog",
    "net.onnx": "graph",
    "net.onnx.data": "weights",
    "saved/saved_model.pb": "graph",
    "saved/variables/variables.index": "weights",
    "backbone/config.json": "{}",
}


def snapshot(folder):
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in files}


@pytest.fixture
def refuses(augviz_command, tmp_path, monkeypatch):
    made(tmp_path, FILES)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for work in ("audit.Audit", "preview.Grid", "report.written", "tune.ProgressLine"):
        monkeypatch.setattr(f"augviz.cli.{work}", None)

    def check(command, role):
        before = snapshot(tmp_path)
        status, out, err = augviz_command(*command.split())
        assert (status, out) == (2, "") and role in err and "Choose another name" in err
        assert snapshot(tmp_path) == before

    yield check
    for name in ("mine", "own_mine", "my_helper", "my_ops", "own_my_ops"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("audit w --csv w/boxes.csv", "a file of the dataset"),
        ("audit w/boxes.csv --csv w/boxes.csv", "the dataset itself"),
        ("preview w -o w/a.png", "a file of the dataset"),
        ("preview w/boxes.csv -o w/a.png", "a file of the dataset"),
        ("preview photo.png -o photo.png", "the dataset itself"),
        ("preview parts/train -o parts/val/a.png", "a file of the dataset"),
        ("audit yy/images/train --csv yy/labels/train/a.txt", "a file of the dataset"),
        ("audit yy/images/train/a.png --csv yy/labels/val/empty.txt", "a file of the dataset"),
        ("audit yy/images --csv yy/data.yaml", "a file of the dataset"),
        ("audit rf/train/images --csv rf/valid/labels/b.txt", "a file of the dataset"),
        ("audit voc/JPEGImages --csv voc/ImageSets/Main/val.txt", "a file of the dataset"),
        ("preview seg/images -o seg/masks/a.png", "a file of the dataset"),
        ("preview seg -o seg/masks/a.png", "a file of the dataset"),
        ("preview notes/c.json --images w -o w/a.png", "a file of the dataset"),
        ("tune notes/c.json --images w -o notes/other.json", "a file of the dataset"),
        ("audit packed/a.zip --csv packed/a.zip", "the dataset itself"),
        ("audit packed --csv packed/a.zip", "a file of the dataset"),
        ("audit notes/c.json --images packed/a.zip --csv packed/a.zip", "the dataset itself"),
        ("audit shards --csv shards/train-000000.tar", "a file of the dataset"),
        ("audit w --policy invert.json --csv invert.json", "the policy itself"),
        ("tune w --policy invert.json -o invert.json", "the policy itself"),
        ("report w --against invert.json -o invert.json", "the policy itself"),
        ("export --to python --policy invert.json -o ./invert.json", "the policy itself"),
        ("export --to python --ops my_ops.py -o my_ops.py", "source code"),
        ("import args.yaml -o args.yaml", "the file that is read"),
        ("import mine.py:transform -o mine.py", "source code"),
        ("audit w --pipeline mine:transform --csv my_helper.py", "source code"),
        ("audit w --model net.onnx --csv net.onnx", "the model"),
        ("audit w --model net.onnx --csv net.onnx.data", "the model"),
        ("audit w --model saved --csv saved/variables/variables.index", "the model"),
        ("audit w --model net.onnx --model-classes classes.txt --csv classes.txt", "classes"),
        ("tune w --backbone backbone -o backbone/config.json", "the backbone"),
    ],
)
def test_no_command_writes_over_an_input(refuses, command, role):
    refuses(command, role)


def test_a_search_spares_its_objective_and_its_database(refuses, augviz_command):
    command = "tune --objective mine.py:score --storage sqlite:///studies.db -o"
    status, _, err = augviz_command(*command.split(), "studies.db")
    assert status == 2 and "the database of studies" in err
    refuses(f"{command} my_helper.py", "source code")


def test_no_link_or_spelling_hides_an_input(refuses, tmp_path):
    Path("soft.csv").symlink_to("w/boxes.csv")
    Path("hard.csv").hardlink_to("w/boxes.csv")
    Path("alias").symlink_to("w")
    for name in ("soft.csv", "hard.csv", "alias/boxes.csv", "seg/../w/boxes.csv"):
        refuses(f"audit w --csv {name}", "a file of the dataset")
    refuses(f"audit alias --csv {tmp_path}/w/boxes.csv", "(alias/boxes.csv)")
    Path("w/b.png").symlink_to("../photo.png")
    refuses("preview w -o photo.png", "(w/b.png)")


def test_the_built_in_samples_are_inputs_too(refuses, monkeypatch):
    monkeypatch.setattr("augviz.cli.inputs.SAMPLES", Path("w"))
    refuses("preview -o w/a.png", "a file of the dataset")


@pytest.mark.parametrize("name", ["grid.png", "grid.jpg", "grid.webp", "audit.csv"])
def test_a_rerun_replaces_its_own_output_even_in_the_dataset(augviz_command, tmp_path, name):
    made(tmp_path, {"w/a.png": PHOTO})
    command = ["audit", "--draws", "2", "--csv"] if name.endswith("csv") else ["preview", "-o"]
    for _ in range(2):
        assert augviz_command(*command, f"w/{name}", "w", "--policy", "invert.json")[0] == 0
    assert augviz_command(*command, f"w/{name}", f"w/{name}")[0] == 2


def test_a_rerun_replaces_its_own_output_beside_the_images(augviz_command, tmp_path):
    made(tmp_path, {"images/a.png": PHOTO})
    command = "audit", "images", "--policy", "invert.json", "--draws", "2", "--csv", "audit.csv"
    assert [augviz_command(*command)[0] for _ in range(2)] == [0, 0]


def test_an_export_replaces_only_what_it_wrote(augviz_command):
    command = "export", "--to", "savedmodel", "-o", "out", "--policy"
    assert augviz_command(*command, "invert.json")[0] == 0
    assert augviz_command(*command, "invert.json")[0] == 0
    status, _, err = augviz_command(*command, "out/assets.extra/policy.json")
    assert status == 2 and "holds the policy itself" in err
    Path("out/assets.extra/warmup").write_text("mine")
    status, _, err = augviz_command(*command, "invert.json")
    assert status == 2 and "warmup is no part of the earlier export" in err


@contextmanager
def full_disk():
    """No file can grow beyond a few bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "command",
    [
        "preview photo.png --policy invert.json -o out.png",
        "report photo.png --policy invert.json -o out.html",
        "audit photo.png --policy invert.json --draws 2 --csv out.csv",
        "import args.yaml -o out.json",
        "export --policy invert.json --to python -o out.py",
        "export --policy invert.json --to savedmodel -o out",
    ],
)
def test_a_full_disk_leaves_the_earlier_output(augviz_command, tmp_path, monkeypatch, command):
    monkeypatch.setattr("augviz.cli.report.written", lambda *_: "<html>" * 100)
    Path("args.yaml").write_text(ULTRALYTICS)
    assert augviz_command(*command.split())[0] == 0
    before = snapshot(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would keep a cut-off file
    with full_disk():
        status, _, err = augviz_command(*command.split())
    assert status == 2 and "Error: Cannot write out" in err and "File too large" in err
    assert snapshot(tmp_path) == before


def test_tensorflow_loads_with_no_room_for_a_temporary_file(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with environment._without_notices():
        pass


def augviz(*arguments, encoding="utf-8", stdout=subprocess.PIPE):
    return subprocess.run(
        [sys.executable, "-m", "augviz", *arguments],
        env=os.environ | {"PYTHONIOENCODING": encoding},
        stdout=stdout,
        stderr=subprocess.PIPE,
    )


def test_an_output_may_be_a_pipe(augviz_command):
    reading, writing = os.pipe()
    command = "preview", "photo.png", "--policy", "invert.json", "--count", "1", "-o"
    assert augviz_command(*command, f"/dev/fd/{writing}")[0] == 0
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        assert Image.open(io.BytesIO(pipe.read())).format == "PNG"
    Path("args.yaml").write_text(ULTRALYTICS)
    assert Policy.from_dict(json.loads(augviz("import", "args.yaml", "-o", "/dev/stdout").stdout))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_a_full_standard_output_gives_one_message():
    with Path("/dev/full").open("w") as full:
        done = augviz("export", "--to", "python", stdout=full)
    assert (done.returncode, done.stderr) == (2, b"Error: No space left on device.\n")


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_any_text_is_printed_in_any_encoding(tmp_path, monkeypatch, encoding):
    monkeypatch.chdir(made(tmp_path, {"args.yaml": ULTRALYTICS, "w/猫/a.png": PHOTO}))
    imported = augviz("import", "args.yaml", "-o", "猫.json", encoding=encoding)
    described = augviz("describe", "w", encoding=encoding)
    assert imported.returncode == described.returncode == 0
    if encoding == "cp1252":
        assert b" -> " in imported.stdout and rb"\u732b" in described.stdout


def test_printed_code_is_utf_8_in_any_encoding(tmp_path):
    policy(step("rotate")).save(tmp_path / "p.json")
    command = "export", "--to", "torchvision", "--policy", tmp_path / "p.json"
    assert augviz(*command, encoding="utf-16").stdout == augviz(*command).stdout != b""


def test_a_limit_that_could_never_fail_is_refused(augviz_command):
    command = "audit", "photo.png", "--policy", "invert.json", "--draws", "2", "--fail-above"
    for limit in ("1", "blank=1"):
        status, _, err = augviz_command(*command, limit)
        assert status == 2 and "1% or 100%" in err
    assert augviz_command(*command, "100%")[0] == 0
    assert "is for a policy" in augviz_command("audit", "--pipeline", "a.py:b", "--unmixed")[2]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("separator", [" ", "="])
def test_a_password_leaves_the_process_list(tmp_path, separator):
    address = "postgresql://me:sesame@localhost/studies"
    (tmp_path / "look.py").write_text(
        "import os\nprint(open('/proc/self/cmdline').read(), flush=True)\n"
        "print(os.environ['AUGVIZ_STORAGE'], flush=True)\nos._exit(0)"
    )
    done = augviz("tune", *f"--storage{separator}{address}".split(), "--ops", tmp_path / "look.py")
    arguments, kept = done.stdout.decode().splitlines()
    assert "sesame" not in arguments and "look.py" in arguments and kept == address
