"""What is said of a tile, and the colours of its boxes."""

from itertools import pairwise

import numpy as np
from helpers import policy, step
from PIL import Image, ImageCms, ImageColor

from augviz.data.sources.opening import samples
from augviz.ops import OPS
from augviz.pictures.grid import Grid, View
from augviz.pictures.overlays import colour
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.reporting.gallery import gallery_entry

CAT = next(photo.id for photo in samples().photos if photo.name == "cat.jpg")


def caption(*steps, **view):
    pipeline = PolicyPipeline.on(policy(*steps, size=[64, 64]), samples())
    return Grid(pipeline, samples(), View(count=1, focus=CAT, **view)).augment().captions[0]


def test_a_caption_does_not_repeat_itself():
    assert caption(step("autocontrast"), step("autocontrast")) == "contrast stretched twice"


def test_an_audience_is_told_only_what_it_can_see():
    steps = step("posterize", bits=7), step("brightness", factor=0.5), step("cutout", side=0.1)
    told = caption(*steps, for_audience=True, names_only_visible=True).split(", ")
    assert told[0] == "darker" and len(told) == 2


def test_the_gallery_says_why_nothing_changes(mixed_sizes):
    found = gallery_entry(OPS["copy_paste"], mixed_sizes, 0, mixed_sizes.photos[0].id)
    assert len(found.images) == 1 and "outlined" in found.note


def test_neighbouring_classes_have_clearly_different_colours():
    rgb = Image.fromarray(np.uint8([[ImageColor.getrgb(colour(n)) for n in range(250)]]))
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = np.asarray(ImageCms.profileToProfile(rgb, *profiles, outputMode="LAB"))[0]
    points = np.c_[lab[:, 0] / 2.55, lab[:, 1:].view(np.int8)]
    for apart, least in ((1, 50), (2, 35), (3, 25)):
        assert min(np.linalg.norm(a - b) for a, b in pairwise(points[::apart])) > least
