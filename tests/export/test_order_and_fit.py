"""Exports keep the order of the steps, and crop no label with a fit that nobody chose."""

import pickle

import numpy as np
import pytest
from helpers import distance, on_photos, photos, run_python, step

import augviz
from augviz.export.catalogue import EXPORTS
from augviz.export.snippets import Context
from augviz.policy.policy import changed
from augviz.sizes import Size

PHOTO = np.array(photos(60, 90, rows=2)[1])
WINDOW = step("crop_or_pad", size=[24, 36])
WHOLE = step("resized_crop", area=1, aspect=1.5)
ZOOM, BLUR = step("zoom", factor=3), step("blur", sigma=2)
ORDERED = {
    "equalize, crop": on_photos(step("equalize"), WINDOW),
    "blur, resize": on_photos(step("blur", sigma=3), step("resize", size=[24, 36])),
    "turn, invert, crop": on_photos(step("rotate", degrees=30), step("invert"), WHOLE, fill=0),
    "crop, blur, zoom": on_photos(WHOLE, BLUR, ZOOM),
    "crop, zoom, blur": on_photos(WHOLE, ZOOM, BLUR),
    "geometry first": on_photos(BLUR, WINDOW, step("invert"), geometry_first=True),
    "fit, blur": on_photos(BLUR),
    "quarter, blur, crop": on_photos(step("rotate90", turns=1), BLUR, WINDOW),
    "three quarters": on_photos(step("rotate90", turns=3), size=[90, 60]),
    "transpose": on_photos(step("transpose"), size=[90, 60]),
}
ERASED = on_photos(
    WHOLE, step("random_erasing", area=0.02, aspect=1, value=0), step("zoom", factor=0.5)
)
FITS = {"open": {}, "crop": {"fit": "crop"}}
PROGRAM = """
    import pickle
    import numpy as np

    library, programs, photo = pickle.load(open("given.pickle", "rb"))
    wide, box = np.zeros((32, 64, 3), np.uint8), [1.0, 4, 11, 20]
    mask = np.zeros((32, 64), np.uint8)
    mask[4:20, :12], found = 1, {}
    for name, program in programs.items():
        exec(program, names := {"__name__": "exported"})
        run = names["transform"]
        if library == "albumentations":
            found[name] = run(image=photo)["image"]
            boxes = run(image=wide, bboxes=np.float32([box + [7]]))["bboxes"]
            found[name, "labels"] = boxes, run(image=wide, mask=mask)["mask"]
        else:
            from torchvision import tv_tensors as tv

            found[name] = run(photo).permute(1, 2, 0).numpy()
            boxes = tv.BoundingBoxes([box], format="XYXY", canvas_size=(32, 64))
            boxes = run(wide, {"boxes": boxes})[1]["boxes"].numpy()
            found[name, "labels"] = boxes, run(wide, tv.Mask(mask))[1].numpy()
    pickle.dump(found, open("found.pickle", "wb"))
"""


@pytest.fixture(scope="module", params=["albumentations", "torchvision"])
def ran(request, peers, tmp_path_factory):
    chosen = ORDERED | {name: on_photos(size=[32, 32], **own) for name, own in FITS.items()}
    chosen |= {"erased": ERASED}
    export, folder = EXPORTS[request.param], tmp_path_factory.mktemp("ordered")
    programs = {name: export.program(each, Context(Size(24, 36))) for name, each in chosen.items()}
    (folder / "given.pickle").write_bytes(pickle.dumps((request.param, programs, PHOTO)))
    run_python(PROGRAM, folder, peers)
    return pickle.loads((folder / "found.pickle").read_bytes())


def gap(theirs, chosen):
    return np.abs(theirs - np.float64(augviz.apply(chosen, PHOTO[None])[0])).mean()


@pytest.mark.parametrize("name", ORDERED)
def test_a_translation_takes_the_steps_in_the_order_in_which_they_act(ran, name):
    chosen = ORDERED[name]
    assert gap(ran[name], chosen) < 4
    other = changed(chosen, geometry_first=not chosen.geometry_first)
    if distance(*(augviz.apply(each, PHOTO[None]) for each in (chosen, other))):
        assert gap(ran[name], chosen) < gap(ran[name], other)


def test_a_later_zoom_shrinks_an_erased_patch(ran):
    """The patch has 4×4 pixels, and lies within the picture."""
    assert 1 <= (ran["erased"].max(axis=-1) < 3).sum() <= 4


def test_a_fit_that_is_left_open_pads_labels_and_crops_a_bare_image(ran):
    boxes, mask = ran["open", "labels"]
    assert distance(boxes[:, :4], [[0.5, 10, 5.5, 18]]) < 1e-3 and mask.sum() == 8 * 6
    assert distance(ran["open"], ran["crop"]) == 0 == ran["crop", "labels"][1].sum()


@pytest.mark.parametrize("flags", [["--masks"], ["--boxes", "1"]])
def test_code_for_images_that_always_have_labels_only_pads(augviz_command, flags):
    on_photos().save("policy.json")
    command = "export", "--policy", "policy.json", *flags, "--to"
    status, code, _ = augviz_command(*command, "albumentations")
    assert status == 0 and "PadIfNeeded" in code and "CenterCrop" not in code
    assert "Leave out --masks and --boxes" in augviz_command(*command, "python")[2]


@pytest.mark.parametrize(
    ("target", "first", "why"),
    [
        ("savedmodel", "horizontal_flip", "size is not known"),
        ("stablehlo", "rotate90", "photos of two shapes"),
    ],
)
def test_a_graph_names_the_step_that_it_cannot_run_on_whole_photos(
    augviz_command, tmp_path, target, first, why
):
    on_photos(step(first), step("equalize"), step("crop")).save("policy.json")
    status, _, said = augviz_command(
        "export", "--policy", "policy.json", "--to", target, "--size", "60", "90", "-o", "out"
    )
    assert status == 2 and "Step 2 (equalize)" in said and why in said and "Move it" in said
    assert not (tmp_path / "out").exists()


def test_stablehlo_knows_the_size_and_so_paints_on_whole_photos(augviz_command, peers, tmp_path):
    chosen = on_photos(step("equalize"), step("resized_crop"))
    chosen.save("policy.json")
    options = "--to", "stablehlo", "--size", "60", "90", "--batch-size", "2", "-o", "augment.mlir"
    assert augviz_command("export", "--policy", "policy.json", *options)[0] == 0
    np.save("images.npy", images := photos(60, 90, rows=2))
    program = EXPORTS["stablehlo"].program(chosen, Context(Size(60, 90))).partition("\nimages =")[0]
    more = '\nnp.save("out.npy", augment(np.load("images.npy"), 3, 1, range(2))[0])'
    run_python(program.replace("(64", "(2") + more, tmp_path, peers)
    assert distance(np.load("out.npy"), augviz.apply(chosen, images, seed=3, epoch=1)) <= 1
