"""The torchvision and Albumentations code, run by those libraries."""

import ast
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import photos, policy, run_python, step

import augviz
from augviz.export.catalogue import EXPORTS
from augviz.export.snippets import Context
from augviz.ops import OPS
from augviz.ops.magnitude_tables import TABLES
from augviz.ops.params import REQUIRED
from augviz.policy.presets import PRESETS, STARTER
from augviz.sizes import Size

LIBRARIES = ["torchvision", "albumentations"]
SIZE = Size(48, 72)
DRAWS = 150
IMAGES = photos(*SIZE, rows=2)

# Each with the mean distance in levels that it may have. Warps differ along their edges.
FIXED = {
    "mirror": (0, policy(step("horizontal_flip"), step("vertical_flip"))),
    "quarter": (0.1, policy(step("rotate90", turns=1))),
    "rotate": (1.5, policy(step("rotate", degrees=20), fill=30)),
    "translate": (0.1, policy(step("translate", x=0.25, y=-0.125))),
    "shear_x": (1.5, policy(step("shear", x=0.4))),
    "shear_y": (1.5, policy(step("shear", y=0.4))),
    "shear_both": (2.5, policy(step("shear", x=-0.3, y=0.2))),
    "zoom": (1.5, policy(step("zoom", factor=0.7))),
    "central_crop": (0.6, policy(step("central_crop", side=0.5))),
    "resize": (0.6, policy(step("resize", size=[96, 100]))),
    "nearest": (0, policy(step("resize", size=[96, 144], method="nearest"))),
    "pad": (0, policy(step("pad", offset=[3, 5], size=[60, 80]), fill=7)),
    "crop_or_pad": (0, policy(step("crop_or_pad", size=[31, 81]))),
    "fit_crop": (0.3, policy(size=[24, 24])),
    "fit_pad": (0.3, policy(size=[36, 36], fit="pad")),
    "fit_stretch": (0.3, policy(size=[24, 24], fit="stretch")),
    "autocontrast": (0.6, policy(step("autocontrast"))),
    "equalize": (0, policy(step("equalize"))),
    "invert": (0, policy(step("invert"))),
    "posterize": (0, policy(step("posterize", bits=3))),
    "solarize": (0, policy(step("solarize", threshold=100))),
    "solarize_add": (0, policy(step("solarize_add", addition=40))),
    "gamma": (0.6, policy(step("gamma", gamma=1.8))),
    "brightness": (0.6, policy(step("brightness", factor=1.5))),
    "contrast": (0.8, policy(step("contrast", factor=0.5))),
    "saturation": (0.8, policy(step("saturation", factor=1.8))),
    "sharpness": (1, policy(step("sharpness", factor=2.5))),
    "hue": (1.5, policy(step("hue", shift=0.2))),
    "grayscale": (0.6, policy(step("grayscale"))),
    "blur": (0.6, policy(step("blur", sigma=1.5))),
    "selected": (0, policy(step("one_of", steps=[step("blur"), step("invert")], selected=1))),
    "table": (0, policy(step("rand_augment", magnitude=8, ops=["solarize"], num_layers=3))),
    "range": (1e-3, policy(output_range=[-1, 1])),
    "normalize": (1e-3, policy(normalize={"mean": [0.4, 0.5, 0.6], "std": [0.2]})),
}
NOTED_FOR_ALBUMENTATIONS = {"fit_crop": 5, "fit_pad": 5, "fit_stretch": 5, "equalize": 3}


def as_the_editor_adds(op):
    wanted = {k: p.start for k, p in op.params.items() if p.default is REQUIRED or p.suggested}
    return policy(step(op.name, p=0.9, **wanted))


def small(preset):
    return augviz.Policy.preset(preset, **{"size": [64, 64]} if "size" in PRESETS[preset] else {})


SIZING = ("resize", "pad", "crop_or_pad")
MIXES = step("one_of", steps=[step("mixup"), step("cutmix")], weights=[3, 1])
RANDOM = (
    {f"op {name}": as_the_editor_adds(op) for name, op in OPS.items() if not op.is_paired}
    | {f"preset {name}": small(name) for name in PRESETS if name != "flying_chairs"}
    | {"op letterbox": policy(step("letterbox", size=[20, 40]))}
    | {f"op {name}": policy(step(name, size=[64, 80], p=0.9)) for name in SIZING}
    # torchvision's kernel at the usual sigma is wider than these images.
    | {"op elastic": policy(step("elastic", amount=2, sigma=4, p=0.9))}
    | {
        f"table {name}": policy(step("rand_augment", table=name, magnitude=[0, 10], num_layers=5))
        for name in TABLES
    }
    | {
        "starter": augviz.Policy.from_dict(STARTER | {"size": [64, 64]}),
        "mixes": policy(MIXES, step("invert"), step("mixup", p=0.5), num_classes=2),
        "ranges": policy(
            step("posterize", bits=[0, 8]),
            step("solarize", threshold=[0, 256]),
            step("rotate", degrees={"rand_type": "gaussian", "spread": 9}),
            step("translate", x=[0, 0.2]),
            step("one_of", steps=[step("blur", p=0.5), step("noise", enabled=False)]),
        ),
    }
)

RUNNER = """
    import pickle
    import random
    import numpy as np

    library, programs, images = pickle.load(open("given.pickle", "rb"))
    if library == "torchvision":
        import torch

        torch.set_num_threads(1)  # small images gain nothing, and a busy machine stalls threads

    def outputs(source, times):
        exec(source, names := {"__name__": "exported"})
        random.seed(0), np.random.seed(0)
        torch.manual_seed(0) if library == "torchvision" else names["transform"].set_random_seed(0)
        labels = np.eye(2, dtype="float32")
        for _ in range(times):
            if library == "torchvision":
                batch = torch.stack([names["transform"](image) for image in images])
                batch = names["mix"](batch, torch.tensor(labels))[0] if "mix" in names else batch
                yield batch.permute(0, 2, 3, 1).numpy()
            else:
                batch = np.stack([names["transform"](image=image)["image"] for image in images])
                yield names["mix"](batch, labels)[0] if "mix" in names else batch

    results = {}
    for name, (source, times) in programs.items():
        try:
            results[name] = np.stack(list(outputs(source, times)))
        except Exception as error:
            results[name] = repr(error)
    pickle.dump(results, open("results.pickle", "wb"))
"""
WEIGHTED = policy(
    step("one_of", steps=[step("invert", p=0.5), step("solarize", threshold=256)], weights=[4, 1]),
)


def translated(library, chosen):
    return EXPORTS[library].program(chosen, Context(SIZE))


@pytest.fixture(scope="module", params=LIBRARIES)
def library(request):
    return request.param


@pytest.fixture(scope="module")
def ran(library, peers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("translated")
    wanted = {name: (chosen, 1) for name, (_, chosen) in FIXED.items()}
    wanted |= {name: (chosen, DRAWS) for name, chosen in RANDOM.items()} | {"p": (WEIGHTED, 500)}
    programs = {}
    for name, (chosen, times) in wanted.items():
        try:
            programs[name] = translated(library, chosen), times
        except augviz.PolicyError as error:  # so a new op needs no entry here
            assert name.startswith(
                ("op ", "preset ultralytics", "preset deeplab")
            ) and "has nothing like" in str(error)
    (folder / "given.pickle").write_bytes(pickle.dumps((library, programs, np.array(IMAGES))))
    run_python(RUNNER, folder, peers)
    return pickle.loads((folder / "results.pickle").read_bytes())


@pytest.mark.parametrize("name", FIXED)
def test_fixed_steps_give_augvizs_pixels(library, ran, name):
    most, chosen = FIXED[name]
    most = NOTED_FOR_ALBUMENTATIONS.get(name, most) if library == "albumentations" else most
    assert not isinstance(ran[name], str), ran[name]
    expected = np.float64(augviz.apply(chosen, IMAGES))
    assert ran[name][0].shape == expected.shape
    assert np.abs(ran[name][0] - expected).mean() <= most


def test_every_op_table_and_preset_runs_and_acts(ran):
    assert {name: result for name, result in ran.items() if isinstance(result, str)} == {}
    idle = [name for name in RANDOM if name in ran and np.array_equal(ran[name], [IMAGES] * DRAWS)]
    assert idle == ["preset none"]


def spread_of(outputs):
    """[draws, rows, H, W, 3] as a few figures on the scale of its range, and their variances."""
    outputs = np.float64(outputs)
    outputs = (outputs - outputs.min()) / np.ptp(outputs)
    levels = outputs.mean(axis=(2, 3, 4))
    by_image = np.reshape(
        [
            levels,
            np.abs(levels - levels.mean(axis=0)),
            3 * np.abs(np.diff(outputs, axis=3)).mean(axis=(2, 3, 4)),
            np.abs(outputs - outputs.mean(axis=0)).mean(axis=(2, 3, 4)),
        ],
        (4, -1),
    )
    # A distance from a mean that is itself drawn has up to twice the error.
    return by_image.mean(axis=1), by_image.var(axis=1) / by_image.shape[1] * [1, 4, 1, 4]


@pytest.mark.parametrize("name", RANDOM)
def test_random_steps_draw_as_widely_as_augvizs(library, ran, name):
    """In mean level, its spread, sharpness, and how far draws lie from each other."""
    if name not in ran:
        pytest.skip(f"{library} has no such op")
    chosen = RANDOM[name]
    own = augviz.apply(chosen, np.tile(IMAGES, (DRAWS, 1, 1, 1)), seed=0)[: 2 * DRAWS]
    (own, doubt), (theirs, more) = map(spread_of, (np.reshape(own, ran[name].shape), ran[name]))
    allowed = 3 * np.sqrt(doubt + more) + 0.1 * own + 0.002
    assert (np.abs(theirs - own) <= allowed).all(), (theirs, own, allowed)


def test_albumentations_moves_boxes_in_pixels_and_drops_as_the_policy_says(peers, tmp_path):
    chosen = policy(step("horizontal_flip"), step("central_crop", side=0.5), min_visibility=0.5)
    more = """
boxes = np.float32([[20, 14, 30, 20, 7], [0, 0, 20, 14, 8]])
print(transform(image=np.zeros((48, 72, 3), np.uint8), bboxes=boxes)["bboxes"].round(2).tolist())
"""
    code = "import numpy as np\n" + translated("albumentations", chosen) + more
    assert ast.literal_eval(run_python(code, tmp_path, peers)) == [[48, 4, 68, 16, 7]]


IN_A_LOADER = """
    import pickle
    import numpy as np
    import torch
    from torchvision import tv_tensors as tv

    library, programs, image = pickle.load(open("given.pickle", "rb"))
    mask, box, results = np.zeros(image.shape[:2], np.uint8), [[26.0, 16, 46, 32]], {}
    mask[16:32, 26:46] = 1

    class Samples:
        def __len__(self):
            return 8

        def __getitem__(self, _):
            if library == "albumentations":
                labels = {"bboxes": np.float32([box[0] + [7]]), "keypoints": [(20, 20)]}
                out = transform(image=image, mask=mask, **labels)
                return np.array(out["image"]), np.array(out["mask"]), out["bboxes"][:, :4]
            boxes = tv.BoundingBoxes(box, format="XYXY", canvas_size=mask.shape)
            joints = tv.KeyPoints([[20.0, 20]], canvas_size=mask.shape)
            return [each.numpy() for each in transform(image, tv.Mask(mask), boxes, joints)[:3]]

    for name, source in programs.items():
        exec(source, names := {"__name__": "exported"})
        transform = names["transform"]
        torch.manual_seed(0)  # which seeds the workers
        loader = torch.utils.data.DataLoader(Samples(), None, num_workers=2, collate_fn=list)
        results[name] = [*loader, *loader]
    pickle.dump(results, open("results.pickle", "wb"))
"""


def test_the_code_runs_on_labels_in_a_loaders_workers_over_two_epochs(library, peers, tmp_path):
    covers = step("cutout", side=0.8), step("random_erasing", area=[0.35, 0.5])
    covers += (step("coarse_dropout"),) * (library == "albumentations")
    tables = ("rand_augment", "trivial_augment", "auto_augment")
    chosen = {name: policy(step(name)) for name in tables} | {"covers": policy(*covers)}
    chosen |= {"noise": policy(step("noise", sigma=20), size=SIZE)}
    programs = {name: translated(library, each) for name, each in chosen.items()}
    (tmp_path / "given.pickle").write_bytes(pickle.dumps((library, programs, np.array(IMAGES[0]))))
    run_python(IN_A_LOADER, tmp_path, peers)
    results = pickle.loads((tmp_path / "results.pickle").read_bytes())
    assert len({image.tobytes() for image, *_ in results["noise"]}) == 16
    for image, mask, boxes in results["covers"]:
        assert image.sum() != IMAGES[0].sum() and mask.sum() == 16 * 20
        assert np.allclose(boxes, [[26, 16, 46, 32]])
    for _, mask, boxes in results["rand_augment"]:
        if len(places := np.argwhere(mask == 1)[:, ::-1]) > 200:
            assert np.abs(boxes[0] - [*places.min(0), *places.max(0)]).max() < 8


def test_the_code_stops_under_another_albumentations(monkeypatch):
    for name in ("albumentations", "cv2"):
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(__version__="2.5.1"))
    with pytest.raises(ImportError, match=r"needs albumentations==2\.0\.8, and has 2\.5\.1"):
        exec(translated("albumentations", policy(step("saturation"))), {})


def test_chances_and_weights_carry_over(ran):
    is_inverted = (ran["p"] != IMAGES).any(axis=(2, 3, 4))
    assert abs(is_inverted.mean() - 0.4) < 0.07


def test_a_table_is_written_in_real_units_with_what_differs(library):
    code = translated(library, augviz.Policy.preset("rand-m5-mstd0-inc1"))
    assert "(15, 15)" in code and "(-15, -15)" in code and "8.53077" in code  # atan(0.15)
    assert "Posterize(2, " in code and "blends the fill" in code and "has no size" in code


@pytest.mark.parametrize("target", [*LIBRARIES, "python"])
def test_a_steps_id_never_becomes_code(target):
    nasty = '"""\nimport shutil  # $seed \'"'
    tree = ast.parse(translated(target, policy(step("invert", id=nasty))))
    imported = {node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import)}
    assert "shutil" not in imported


@pytest.mark.parametrize(
    ("target", "chosen", "message"),
    [
        ("albumentations", policy(step("aug_mix")), "nothing like AugMix"),
        ("torchvision", policy(step("flow_pair", size=[8, 8])), "nothing like Flow pair"),
        *(
            (library, policy(step("one_of", steps=[step("mixup"), step("blur")])), "whole batches")
            for library in LIBRARIES
        ),
    ],
)
def test_what_a_library_cannot_express_is_refused(target, chosen, message):
    with pytest.raises(augviz.PolicyError, match=message):
        translated(target, chosen)
