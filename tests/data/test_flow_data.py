"""Reading files and folders of optical flow, and previewing and auditing them."""

import json
import struct

import numpy as np
import pytest
import tensorflow as tf
from folders import made, zipped
from helpers import distance, grid_of, photos, policy, step

import augviz
from augviz.data.sources.opening import open_path, sample_pair
from augviz.debugging import case_file
from augviz.debugging.audit.results import statistics
from augviz.debugging.audit.run import Audit, Scope
from augviz.debugging.case import find_pick, load_case
from augviz.debugging.filmstrip import Filmstrip
from augviz.pictures.grid import View
from augviz.pictures.pair_views import coloured
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.from_policy.defaults import opening_policy

A, B, C = photos()[:3]
FLOW = np.random.default_rng(0).integers(-900, 900, (24, 36, 2)).astype(np.float32) / 64
VALID = np.indices((24, 36)).sum(axis=0) % 3 > 0


def flo(flow=FLOW):
    marked = np.where(VALID[: len(flow), :, None], flow, 1.7e9).astype("<f4")
    return struct.pack("<fii", 202021.25, 36, len(flow)) + marked.tobytes()


def kitti():
    return tf.io.encode_png(np.dstack([FLOW * 64 + 2**15, VALID]).astype(np.uint16)).numpy()


def pfm(order):
    lines = np.dstack([np.where(VALID[..., None], FLOW, np.inf), VALID * 0])[::-1]
    return f"PF\n36 24\n{'-' * (order == '<')}1.0\n".encode() + lines.astype(f"{order}f4").tobytes()


LAYOUTS = {
    "chairs": {"data/00001_img1.ppm": A, "data/00001_img2.ppm": B, "data/00001_flow.flo": flo()},
    "chairs 2": {"train/07-img_0.png": A, "train/07-img_1.png": B, "train/07-flow_01.flo": flo()},
    "loose": {"0IMG0.PPM": A, "0IMG1.PPM": B, "0FLOW.FLO": flo()},
    "loose kitti": {"frame1.png": A, "frame2.png": B, "flow_gt.png": kitti()},
    "little pfm": {"x_img1.png": A, "x_img2.png": B, "x_flow.pfm": pfm("<")},
    "big pfm": {"frames/9.png": A, "frames/10.png": B, "flow/9.pfm": pfm(">")},
    "kitti": {
        "training/image_2/000003_10.png": A,
        "training/image_2/000003_11.png": B,
        "training/image_3/000003_10.png": C,
        "training/image_3/000003_11.png": C,
        "training/flow_noc/000003_10.png": C,
        "training/flow_occ/000003_10.png": kitti(),
        "testing/image_2/000003_10.png": C,
    },
    "sintel": {
        "training/clean/alley_1/frame_0009.png": A,
        "training/clean/alley_1/frame_0010.png": B,
        "training/clean/cave_2/frame_0010.png": C,
        "training/flow/alley_1/frame_0009.flo": flo(),
        "training/flow_viz/alley_1/frame_0009.png": C,
        "training/occlusions/alley_1/frame_0009.png": C,
    },
    "things": {
        "frames_cleanpass/TRAIN/A/0000/left/0006.png": A,
        "frames_cleanpass/TRAIN/A/0000/left/0007.png": B,
        "optical_flow/TRAIN/A/0000/into_future/left/OpticalFlowIntoFuture_0006_L.pfm": pfm("<"),
        "optical_flow/TRAIN/A/0000/into_past/left/OpticalFlowIntoPast_0006_L.pfm": pfm("<"),
    },
    "middlebury": {
        "other-data/Venus/frame10.png": A,
        "other-data/Venus/frame11.png": B,
        "other-gt-flow/Venus/flow10.flo": flo(),
    },
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_each_layout_and_format_gives_the_pair(tmp_path, name, is_zipped):
    data = augviz.open_dataset(
        made(tmp_path, {"all.zip": zipped(LAYOUTS[name])} if is_zipped else LAYOUTS[name])
    )
    (example,) = data
    assert distance(example["images"], A) == distance(example["images_b"], B) == 0
    assert (
        distance(example["flow"], FLOW * VALID[..., None])
        == distance(example["flow_valid"], VALID)
        == 0
    )
    assert data.skipped == {}


def test_both_of_sintels_renderings_are_pairs(tmp_path):
    final = {name.replace("clean", "final"): C for name in LAYOUTS["sintel"] if "clean" in name}
    assert len(augviz.open_dataset(made(tmp_path, LAYOUTS["sintel"] | final), split="train")) == 2


def test_classes_that_are_called_flow_stay_classes(tmp_path):
    files = {"flow/1.png": A, "flow/2.png": B, "sunflower/flow.png": C}
    assert augviz.open_dataset(made(tmp_path, files)).class_names == ["flow", "sunflower"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"1_flow.flo": flo()[:-4]}, "cut short: 24×36 vectors take 6,924 bytes, and it has 6,920"),
        ({"1_flow.flo": b"not flow at all"}, "does not begin as a .flo file"),
        ({"1_flow.flo": struct.pack("<4sii", b"PIEH", -1, 2**30)}, "its header gives the size"),
        ({"1_flow.flo": flo(FLOW[:20])}, "it is 20×36, and the first frame is 24×36"),
        ({"1_img2.png": B[:, :30]}, "it is 24×30, and the first frame is 24×36"),
        ({"2_flow.flo": flo()}, "its two frames were not found"),
        ({"3_img1.png": A, "3_img2.png": B, "3_flow.png": C}, "must be RGB of 16 bits"),
    ],
)
def test_a_faulty_pair_is_skipped_with_its_cause(tmp_path, changes, reason):
    pairs = {
        f"{n}_{k}": v
        for n in "01"
        for k, v in (("img1.png", A), ("img2.png", B), ("flow.flo", flo()))
    }
    (said,) = augviz.open_dataset(made(tmp_path, pairs | changes)).skipped.values()
    assert reason in said


def test_middleburys_own_file_is_read_with_its_unknown_marker(corpus, tmp_path):
    content = (corpus / "flow-kitti-middlebury/Middlebury/flow_gt.flo").read_bytes()
    frame = np.zeros((388, 584, 3), np.uint8)
    (example,) = augviz.open_dataset(
        made(tmp_path, {"im1.png": frame, "im2.png": frame, "flow.flo": content})
    )
    assert 0.9 < example["flow_valid"].mean() < 1 and 1 < np.abs(example["flow"]).max() < 20


SMALL = policy(
    step(
        "flow_pair",
        size=[12, 20],
        a={"rotate": [-0.3, 0.3]},
        b={"translate": [-0.1, 0.1]},
        schedule_b=[5, 0, 1],
    ),
    source_size=[18, 30],
)


def test_the_grid_a_case_and_a_pipeline_give_applys_pair(tmp_path):
    collection, data = open_path(made(tmp_path, LAYOUTS["chairs"])), augviz.open_dataset(tmp_path)
    given = {key: np.array([part]) for key, part in data[0].items()}
    expected, keys = augviz.apply(SMALL, given, seed=0, step=4), ("images_b", "flow", "flow_valid")
    view = View(layers=frozenset({"flow"}), aspect="b", step=4)
    assert distance(grid_of(SMALL, collection, view).augment().images, expected["images_b"]) == 0

    pipeline, picks = (
        PolicyPipeline.on(SMALL, collection),
        [find_pick(collection, "00001_img1.ppm", 0)],
    )
    saved = case_file.CaseFile(
        SMALL, load_case(pipeline, collection, 0, picks, ["flow"], 4), {}, view.layers, None
    )
    film = Filmstrip(
        pipeline, case_file.read_case_file(case_file.write_case_file(saved)).case, ["flow"], {}
    )
    for key, part in zip(keys, film.result.samples[-1].labels.motion, strict=True):
        assert distance(part, expected[key][0]) == 0

    (batch,) = augviz.augment_dataset(data, SMALL, seed=0, initial_epoch=4)
    expected = augviz.apply(SMALL, given, seed=0, epoch=4, step=4)
    assert all(distance(batch[key], expected[key]) == 0 for key in ("images", *keys))


def test_the_wheel_has_middleburys_colours():
    right, left, still, fast = coloured(
        np.float32([[2, 0], [-2, 0], [0, 0], [9, 0]]), reach=2
    ).tolist()
    assert (right, still, fast) == ([255, 0, 0], [255, 255, 255], [191, 0, 0])
    assert distance(left, [0, 209, 255]) <= 3


def test_the_error_view_is_dark_and_says_the_error():
    chairs = opening_policy(sample_pair())
    view = View(layers=frozenset({"flow"}), aspect="error")
    (caption,) = grid_of(chairs, sample_pair(), view).augment().captions
    assert caption.startswith("Error ") and "before. A at " in caption
    assert np.median(grid_of(chairs, sample_pair(), view).sources().images) < 20


def test_the_commands_work_on_pairs_and_the_audit_counts_fallbacks(augviz_command, tmp_path):
    made(tmp_path / "pairs", LAYOUTS["chairs"])
    sometimes = {"zoom": {"mean": 2, "prob": 0.01}, "translate": 0.6}
    policy(step("flow_pair", size=[12, 20], a=sometimes)).save("rare.json")
    status, out, said = augviz_command("audit", "pairs", "--policy", "rare.json", "--json")
    assert status == 0 and "No draw for frame A fitted" in said
    assert json.loads(out)["fallbacks"]["a"] / 2000 == pytest.approx(0.99**49, abs=0.04)
    status, out, _ = augviz_command("timings", "pairs", "--policy", "rare.json", "--json")
    assert [row["name"] for row in json.loads(out)["rows"]][-1] == "flow_pair"
    assert augviz_command("preview", "--policy", "flying_chairs")[0] == 0
    status, _, said = augviz_command("export", "--policy", "flying_chairs", "--to", "stablehlo")
    assert status == 2 and "cannot express Flow pair" in said


def chairs(*numbers):
    parts = {"img1.ppm": A, "img2.ppm": B, "flow.flo": flo()}
    return {f"data/{n:05}_{name}": part for n in numbers for name, part in parts.items()}


def test_flying_chairs_splits_are_read_and_a_missing_flow_is_named(tmp_path):
    files = chairs(1, 2, 3, 4) | {"FlyingChairs_train_val.txt": "1\r\n2\r\n1\r\n1\r\n"}
    del files["data/00004_flow.flo"]
    train, val = (augviz.open_dataset(made(tmp_path, files), split=s) for s in ("train", "val"))
    assert (len(train), len(val)) == (2, 1)
    assert train.skipped == {"data/00004_img1.ppm": "its flow was not found"}


def test_recordings_of_nearly_one_size_train_at_the_least(tmp_path):
    lower = {"2_img1.ppm": A[:22], "2_img2.ppm": B[:22], "2_flow.flo": flo(FLOW[:22])}
    data = augviz.open_dataset(made(tmp_path, chairs(1) | lower))
    (batch,) = augviz.augment_dataset(data, policy())
    assert batch["flow"].shape == (2, 22, 36, 2)
    known = np.where(VALID[..., None], FLOW, 0)
    shrunk, same = sorted(batch["flow"].numpy(), key=lambda own: np.array_equal(own, known[:22]))
    assert np.array_equal(same, known[:22])
    # The taller recording shrinks to 22x33 and is padded, so its vectors shrink by 22/24.
    unscaled = np.round(shrunk * 24 / 22 * 64).reshape(-1, 2).tolist()
    assert shrunk.any() and set(map(tuple, unscaled)) <= set(map(tuple, 64 * known.reshape(-1, 2)))


def test_the_audit_judges_frame_b_too(tmp_path):
    white = policy(step("flow_pair", size=[12, 20], b={"brightness": 1}))
    collection = open_path(made(tmp_path, chairs(1)))
    audit = Audit(PolicyPipeline.on(white, collection), collection, Scope(draws=4))
    list(audit.run())
    assert statistics(audit)["flags"]["blown_out"] == 1
    assert audit.worst.examine(audit.worst.of()[0]).output.min() == 255
