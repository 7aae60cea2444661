"""A SavedModel and StableHLO carry boxes and masks."""

import pickle

import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, on_photos, photos, policy, run_python, step

import augviz
from augviz.export import graphs
from augviz.export.catalogue import EXPORTS
from augviz.export.snippets import Context
from augviz.sizes import Size

STEPS = (
    step("iou_crop"),
    step("rotate"),
    step("mosaic"),
    step("lens_distortion"),
    step("copy_paste"),
)
IMAGES = np.array(photos(30, 50, rows=4))
GIVEN = {
    "masks": np.int32(IMAGES[..., 0] // 64),
    "boxes": np.float32([[[4, 3, 30, 20], [35, 10, 60, 28], [0, 0, 0, 0]]] * 4),
    "box_labels": np.array([[1, 2, -1]] * 4),
}
SIGNATURE = graphs.Signature(Size(30, 50), batch_size=4, masks=True, boxes=3)
FOR_GPU = SIGNATURE._replace(for_gpu=True)


def assert_as_apply_gives(chosen, images, masks, boxes, box_labels):
    found = {"boxes": GIVEN["boxes"], "labels": GIVEN["box_labels"]}
    batch = {"images": IMAGES, "masks": GIVEN["masks"], "bounding_boxes": found}
    expected = augviz.apply(chosen, batch, seed=3, epoch=1)
    assert np.abs(np.float32(images) - np.float32(expected["images"])).mean() < 0.01
    assert np.mean(masks != expected["masks"]) < 1e-3
    assert distance(box_labels, expected["bounding_boxes"]["labels"]) == 0 < np.max(box_labels)
    assert distance(boxes, expected["bounding_boxes"]["boxes"]) < 1e-3


@pytest.mark.parametrize(
    ("chosen", "signature"),
    [(on_photos(*STEPS), FOR_GPU), (policy(*STEPS[:2], size=[24, 24]), SIGNATURE)],
)
def test_a_saved_model(chosen, signature, tmp_path):
    graphs.write_saved_model(chosen, signature, tmp_path / "augment")
    stage = tf.saved_model.load(tmp_path / "augment").signatures["serving_default"]
    assert_as_apply_gives(
        chosen, **stage(images=IMAGES, seed=3, epoch=1, ids=np.arange(4), **GIVEN)
    )
    exec(
        EXPORTS["savedmodel"]
        .program(chosen, Context(Size(30, 50), masks=True, boxes=3))
        .replace('"augment"', repr(str(tmp_path / "augment")))
    )


def test_stablehlo_under_jax(peers, tmp_path):
    chosen = on_photos(*STEPS)
    (tmp_path / "augment.mlir").write_text(graphs.stablehlo(chosen, SIGNATURE))
    (tmp_path / "given.pickle").write_bytes(pickle.dumps((IMAGES, GIVEN)))
    program = EXPORTS["stablehlo"].program(chosen, Context(Size(30, 50), masks=True, boxes=3))
    program = (
        program.replace("(64", "(4")
        + """
import pickle
images, given = pickle.load(open("given.pickle", "rb"))
results = augment(images, 3, 1, range(4), **given)
pickle.dump([np.asarray(each) for each in results], open("found.pickle", "wb"))
"""
    )
    run_python(program, tmp_path, peers)
    assert_as_apply_gives(chosen, *pickle.loads((tmp_path / "found.pickle").read_bytes()))
