"""Pretrained judges: against their own libraries, and on tasks whose answer is known."""

import json
import shutil

import numpy as np
import pytest
from helpers import photos, run_python
from known_tasks import HARMED_BY, POLICY, task

from augviz import DataError, Policy
from augviz.tuning.models.backbones import backbone, hub
from augviz.tuning.models.backbones.backbone import Backbone
from augviz.tuning.models.head import Head
from augviz.tuning.search import search

SAVING = """
import json, os
import numpy as np, torch, torchvision, transformers as t
from safetensors.torch import save_file
from torchvision.models.resnet import Bottleneck, ResNet

torch.manual_seed(0)
images = torch.from_numpy(np.load("images.npy")).permute(0, 3, 1, 2) / 255
images = torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))(images)
small = dict(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=128)
models = {
    "vit": t.ViTForImageClassification(t.ViTConfig(intermediate_size=24, **small)),
    "dinov2": t.Dinov2Model(t.Dinov2Config(patch_size=16, **small)),
    "resnet": t.ResNetModel(t.ResNetConfig(hidden_sizes=[16] * 4, depths=[2, 1, 1, 1])),
    "resnext50_32x4d": ResNet(Bottleneck, [1] * 4, groups=2, width_per_group=4),
}
with torch.no_grad():
    for name, model in models.items():
        for weights in model.eval().parameters():
            weights += 0.1 * torch.randn_like(weights)
        if name in ("vit", "dinov2", "resnet"):
            model.save_pretrained(name)
            last = model.base_model(images).last_hidden_state
            last = last.mean((2, 3)) if name == "resnet" else last[:, 0]
        else:
            os.mkdir(name)
            save_file(model.state_dict(), f"{name}/model.safetensors")
            json.dump({"architecture": name}, open(f"{name}/config.json", "w"))
            model.fc = torch.nn.Identity()
            last = model(images)
        np.save(name, last.numpy())
"""


def test_features_are_those_of_the_models_own_libraries(peers, tmp_path, monkeypatch):
    monkeypatch.setattr(backbone, "has_bfloat16", lambda: False)
    np.save(tmp_path / "images.npy", images := photos(128, 128))
    run_python(SAVING, tmp_path, peers)
    for name in ("vit", "dinov2", "resnet", "resnext50_32x4d"):
        theirs, ours = np.load(tmp_path / f"{name}.npy"), Backbone(name, tmp_path / name)(images)
        assert np.abs(ours[:, -theirs.shape[1] :] - theirs).max() < 1e-3 * theirs.std(), name


def test_a_head_is_ridge_regression_whether_rows_or_features_are_more():
    rng = np.random.default_rng(0)
    for rows in (10, 60):
        features, shares = rng.normal(size=(rows, 20)), np.eye(3)[rng.integers(3, size=rows)]
        spread = features.std(0) + 0.1 * features.std(0).mean()
        x = (features - features.mean(0)) / spread
        ridge = x @ np.linalg.solve(x.T @ x + 2 * np.eye(20), x.T @ shares) + shares.mean(0)
        assert np.allclose(Head.fitted(features, shares)(features), 8 * ridge, atol=1e-3)


@pytest.mark.parametrize("name", HARMED_BY)
def test_the_probe_names_the_op_that_destroys_the_label(augviz_command, resnet, tmp_path, name):
    side = 224 if name == "texture" else 96  # a blur shrinks with the side, and the stripes do not
    data, ops = task(tmp_path / name, name, 600, side), (f"--op={op}" for op in HARMED_BY.values())
    given = "probe", str(data), f"--backbone={resnet}", "--policy=none", "--json"
    status, out, _ = augviz_command(*given, *ops)
    found = json.loads(out)
    assert (status, found["harmful"]) == (0, [HARMED_BY[name]]) and f"{side}×{side}" in found[
        "model"
    ]


def test_the_search_leaves_out_the_op_that_destroys_the_label(
    augviz_command, resnet, tmp_path, monkeypatch
):
    monkeypatch.setattr(search, "_MOST_PROPOSALS", 3)
    monkeypatch.setattr(search, "SEEDS", 2)
    Policy.from_dict(POLICY).save("mine.json")
    given = "--policy=mine.json", f"--backbone={resnet}", "--storage=sqlite:///studies", "--json"
    status, out, _ = augviz_command("tune", str(task(tmp_path / "d", "direction", 150, 64)), *given)
    scores = {entry["name"]: entry["test"] for entry in json.loads(out)["entries"]}
    assert status == 0 and scores["Your policy"]["high"] < scores["No augmentation"]["mean"]
    assert "horizontal_flip" not in [step.op.name for step in Policy.load("tuned.json").steps]


def test_a_wrong_backbone_is_refused_in_words(resnet, tmp_path):
    with pytest.raises(DataError, match="is neither a folder nor a name on the hub"):
        hub.local_folder("resnet18")
    with pytest.raises(DataError, match=r"must hold config\.json and model\.safetensors"):
        hub.local_folder(str(tmp_path))
    shutil.copy(resnet / "config.json", tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(DataError, match="does not load"):
        Backbone("mine", tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "swin"}')
    with pytest.raises(DataError, match="is a swin"):
        Backbone("mine", tmp_path)
