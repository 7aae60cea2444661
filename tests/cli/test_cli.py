import json
import shutil
import signal
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from folders import coco, made
from helpers import ROOT, distance, photos, policy, run_python, step
from PIL import Image, ImageColor

from augviz.backends import Backend
from augviz.backends.numba import compiling
from augviz.engine import precompile
from augviz.pictures.overlays import colour
from augviz.runtime.bundled import SAMPLES


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True, **options
    )


def test_help_does_not_import_tensorflow():
    result = python("-X", "importtime", "-m", "augviz", "--help")
    assert "timings" in result.stdout and "tensorflow" not in result.stderr


def test_without_a_gpu_these_commands_do_not_import_tensorflow(tmp_path):
    policy(step("rotate"), step("mixup"), size=[24, 36]).save(tmp_path / "p.json")
    program = """
        import os, sys
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        from augviz import cli

        for line in ("describe", "preview", "audit --draws 2", "report"):
            name, *options = line.split()
            options += ["--policy", "p.json"] * (name != "describe")
            try:
                cli.run(cli.command(name), [SAMPLES, *options])
            except SystemExit as stop:
                assert not stop.code and "tensorflow" not in sys.modules, name
    """
    run_python(program.replace("SAMPLES", repr(str(SAMPLES))), tmp_path)
    assert {"grid.png", "report.html"} <= {file.name for file in tmp_path.iterdir()}


@pytest.mark.parametrize("name", ["numba", "TensorFlow"])
def test_the_back_end_that_is_named_does_the_work(augviz_command, monkeypatch, name):
    used, load = set(), Backend.load
    monkeypatch.setattr(Backend, "load", lambda own, *given: used.add(own) or load(own, *given))
    assert (
        augviz_command("preview", "photo.png", "--policy", "invert.json", "--backend", name)[0] == 0
    )
    assert used == {Backend(name.lower(), "eager")}
    assert distance(np.asarray(Image.open("grid.png"))[20:140:5, 204:384:5], 255 - photos()[0]) == 0


def test_compile_names_the_cache_or_says_why_it_cannot_be_used(augviz_command, monkeypatch):
    monkeypatch.setattr(precompile, "are_compiled", lambda: True)
    assert augviz_command("compile")[:2] == (0, f"The kernels are in {compiling.folder()}.\n")
    monkeypatch.setattr(compiling, "is_cache_usable", lambda: False)
    assert "Nothing was compiled" in augviz_command("compile")[1]


def test_preview_holds_the_exact_pixels(augviz_command):
    assert augviz_command("preview", "photo.png", "--policy", "invert.json", "-o", "g.png")[0] == 0
    sheet = np.asarray(Image.open("g.png"))
    assert distance(sheet[20:140:5, 20:200:5], photos()[0]) == 0
    assert distance(sheet[20:140:5, 204:384:5], 255 - photos()[0]) == 0


def test_preview_draws_a_datasets_boxes_on_both_sides_unless_told_not_to(augviz_command, tmp_path):
    made(tmp_path, {"notes/c.json": coco({"bbox": [9, 6, 18, 12]}, name="photo.png")})
    arguments = "preview", "notes/c.json", "--images", ".", "--policy", "invert.json", "-o", "g.png"
    for flags, is_drawn in (([], True), (["--no-labels"], False)):
        assert augviz_command(*arguments, *flags)[0] == 0
        left_edges = np.asarray(Image.open("g.png"))[20 + 12 * 5, [20 + 9 * 5, 204 + 9 * 5]]
        assert (left_edges == ImageColor.getrgb(colour(1))).all() == is_drawn


def test_timings_prints_one_json_object_or_a_table(augviz_command):
    arguments = "timings", "photo.png", "--policy", "invert.json", "--model-rate", "1e12"
    report = json.loads(augviz_command(*arguments, "--json")[1])
    assert [row["name"] for row in report["rows"]] == ["policy", "baseline", "invert"]
    assert (report["size"], report["starves"]) == ([24, 36], True)
    assert "would starve" in augviz_command(*arguments)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["preview", "absent"], "No such file"),
        (["preview", "invert.json"], "COCO needs"),
        (["preview", ".", "--layout", "cocco"], "Did you mean 'coco'"),
        (["preview", ".", "--value-range", "9", "1"], "low first"),
        (["app", "--images", "."], "goes with an annotation file"),
        (["preview", "--policy", "randaugmnet"], "Did you mean 'randaugment'"),
        (["preview", "--policy", "photo.png"], "UTF-8"),
        (["preview", "photo.png", "--policy", "invert.json", "-o", "absent/g.png"], "Cannot write"),
        (["timings", "--device", "tpu"], "unknown device"),
        (["timings", "--batch-size", "100000"], "at most"),
        (["app", "--policy", "absent.json"], "absent.json"),
    ],
)
def test_bad_input_exits_2_with_one_message(augviz_command, arguments, cause):
    status, output, message = augviz_command(*arguments)
    assert (status, output) == (2, "")
    assert cause in message and message.count("\n") == 1


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    shutil.unpack_archive(wheel, tmp_path, "zip")
    assert {"augviz/ui/config.toml", "augviz/ui/shared/viewer/viewer.js"} <= set(
        zipfile.ZipFile(wheel).namelist()
    )
    code = "from augviz import cli; from augviz.runtime.bundled import SAMPLES; "
    code += "print(SAMPLES); cli.main()"
    result = python("-c", code, "preview", "--policy", "none", cwd=tmp_path)
    assert Path(result.stdout.strip()).is_relative_to(tmp_path)
    assert Image.open(tmp_path / "grid.png").width > 1000


@pytest.fixture
def audit(augviz_command):
    policy(step("brightness", factor=0, p=0.1)).save("dark.json")
    return partial(augviz_command, "audit", "photo.png", "--policy", "dark.json", "--draws", "500")


def test_audit_prints_one_object_and_writes_a_csv(audit):
    status, out, _ = audit("--json", "--csv", "out.csv")
    found = json.loads(out)
    assert status == 0 and found["samples"] == 500 and 0.06 < found["flags"]["blank"] < 0.14
    assert found["worst"][0].keys() >= {"id", "epoch", "flags", "blame"}
    assert found["worst"][0]["blame"] == "brightness"
    assert f"all,all,500,blank,{found['counts']['blank']}," in Path("out.csv").read_text("utf-8")
    assert "from brightness at step 1" in audit()[1]


@pytest.mark.parametrize(
    ("limit", "status"),
    [("0.05", 1), ("20%", 0), ("unchanged=0.5", 1), ("mostly_fill=0", 0), ("Blank=0.01", 1)],
)
def test_fail_above_sets_the_status(audit, limit, status):
    found, out, err = audit("--json", "--fail-above", limit)
    assert found == status == ("Failed" in err) and json.loads(out)["complete"]


def test_a_limit_on_labels_that_are_not_there_fails(audit):
    status, _, err = audit("--fail-above", "object_lost=0")
    assert status == 1 and "no box, mask or keypoint was judged" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fail-above", "5"], "a share from 0 to 1"),
        (["--threshold", "0.5"], "as in mostly_fill=0.3"),
        (["--threshold", "blanc=0.5"], "Did you mean 'blank'?"),
        (["--threshold", "blank=0"], "must be above 0"),
        (["--csv", "nowhere/out.csv"], "a folder that exists"),
    ],
)
def test_audit_refuses_bad_options(audit, arguments, message):
    status, out, err = audit(*arguments)
    assert (status, out) == (2, "") and message in err


def test_an_interrupted_audit_reports_what_it_has(audit, monkeypatch):
    def interrupt(text, share):
        if share < 1 and not text.startswith("Auditing: 0"):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("augviz.cli.audit.to_terminal", interrupt)
    Path("out.csv").write_text("a finished audit")
    status, out, _ = audit("--json", "--draws", "1000000", "--csv", "out.csv")
    assert status == 130 and 0 < json.loads(out)["samples"] < 10**6
    assert Path("out.csv").read_text() == "a finished audit"


def test_describe_tells_how_a_dataset_was_read(augviz_command, tmp_path):
    truth, guess = coco({"bbox": [9, 6, 18, 12]}), coco({"bbox": [1, 1, 2, 2], "score": 0.3})
    files = {"train/a.png": photos()[0], "b.png": b"", "truth.json": truth, "model.json": guess}
    made(tmp_path / "set", files)
    code, text, _ = augviz_command("describe", "set")
    assert code == 0 and all(part in text for part in ("COCO", "train 1", "dog", "model.json"))
    found = json.loads(augviz_command("describe", "set", "--json", "--labels-from", "model")[1])
    assert (found["images"], found["counts"]) == (1, {"dog": 1})
    assert set(found["left_out"]) == {"b.png", "truth.json"}
    assert augviz_command("describe", "set", "--bands", "red")[0] == 2
