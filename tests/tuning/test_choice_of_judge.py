"""The same command has the same judge, and a study never mixes two."""

import json
import shutil
from hashlib import sha256

import numpy as np
import pytest
from folders import encoded, made, skies
from helpers import policy
from huggingface_hub import constants
from optuna.trial import FixedTrial

from augviz import Policy
from augviz.data.options import Options
from augviz.data.sources.opening import open_path
from augviz.tuning.models.backbones import hub
from augviz.tuning.models.judges import SMALL
from augviz.tuning.options import Tuning
from augviz.tuning.probe.judge_setup import backbone_for
from augviz.tuning.search.objective import Objective
from augviz.tuning.search.search import Search
from augviz.tuning.search.space import Space
from augviz.tuning.search.study import key_of
from augviz.tuning.splits import splits
from augviz.ui.pages.tune import tasks
from augviz.ui.state.launch import Launch
from augviz.ui.state.workspace import Workspace

FILES = {"config.json": "{}", "model.safetensors": "weights"}


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Puts a model's files into an empty cache of the hub, as a download would."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    def put(name, files=FILES):
        own = {f"snapshots/{'0' * 40}/{file}": content for file, content in files.items()}
        made(tmp_path / "hub" / f"models--{name.replace('/', '--')}", own | {"refs/main": "0" * 40})

    return put


def test_a_download_does_not_change_the_default_judge(download, augviz_command, tmp_path):
    download(hub.USUAL)
    assert hub.local_folder(hub.USUAL) and backbone_for(None) is None
    status, out, _ = augviz_command(
        "probe", str(skies(tmp_path, (20, 20))), "--op=invert", "--policy=none", "--json"
    )
    assert (status, json.loads(out)["judge"]) == (0, SMALL)


@pytest.mark.parametrize("named", [None, hub.USUAL])
def test_the_app_has_the_judge_that_it_was_started_with(download, tmp_path, named):
    collection = open_path(skies(tmp_path, (20, 20)))
    workspace = Workspace(Launch(policy(), collection, Tuning(backbone=named)))
    before = tasks.search_in(workspace)
    download(hub.USUAL)
    assert tasks.search_in(workspace) == before and before.backbone == named


def test_a_model_that_was_fetched_without_its_scaling_is_not_at_hand(download):
    download("maker/vit")
    assert not hub.local_folder("maker/vit")
    download("maker/vit", {"preprocessor_config.json": "{}"})
    assert hub.local_folder("maker/vit")


def test_each_backbone_has_a_study_of_its_own(tmp_path):
    partition = splits.for_training(open_path(skies(tmp_path, (20, 20))))
    one = made(tmp_path / "one/final", FILES)
    other = made(tmp_path / "other/final", FILES | {"model.safetensors": "others"})

    def study(backbone):
        return Search.of(policy(), partition, None, 1, backbone=str(backbone)).name

    assert len({study(each) for each in (one, other, "a/resnet-50", "b/resnet-50")}) == 4
    assert study(shutil.copytree(one, tmp_path / "moved")) == study(one)
    assert study(hub.USUAL).endswith(" resnet18.a1_in1k")  # stored studies are found by this


def test_an_objective_is_not_given_the_scores_of_another_size(tmp_path):
    made(tmp_path, {"train.py": "def train(policy): return 1"})
    objective = Objective.named(f"{tmp_path}/train.py:train")
    small, large = (Search.by(objective, policy(size=[n, n]), None, 1) for n in (32, 224))
    assert small.name != large.name


def test_a_model_is_probed_on_the_split_that_was_asked_for(tmp_path):
    names = (f"{s}/{c}/{n}.png" for s in ("val", "test") for c in "ab" for n in range(6))
    made(tmp_path, dict.fromkeys(names, encoded()))
    partition = splits.for_trained_model(open_path(tmp_path, options=Options(split="test")))
    assert {photo.split for photo in partition.parts["val"]} == {"test"}


def test_a_replaced_image_of_the_same_length_begins_another_study(tmp_path):
    black = np.zeros((8, 8, 3), np.uint8)
    made(tmp_path, {f"{name}/{n}.bmp": black for name in "ab" for n in range(12)})
    before = splits.for_training(open_path(tmp_path)).identity
    assert splits.for_training(open_path(tmp_path)).identity == before
    made(tmp_path, {"a/3.bmp": black + 9})
    assert splits.for_training(open_path(tmp_path)).identity != before


def test_a_stored_study_keeps_its_name_and_its_order_of_steps(tmp_path):
    (tmp_path / "o.py").write_text("def score(policy):\n    return 0\n")
    objective = Objective.named(f"{tmp_path}/o.py:score")
    stored = {"version": 2, "size": [32, 32], "steps": [{"op": "blur"}, {"op": "crop"}]}
    old, new = (Policy.from_dict(stored | {"version": version}) for version in (2, 3))
    digest = sha256(b'{"size": [32, 32], "version": 2}').hexdigest()[:6]
    search = Search.by(objective, new, None, 0)
    assert search.name == Search.by(objective, old, None, 0).name and search.name.endswith(digest)
    assert key_of(old) != key_of(new)
    assert search.adopting({"kind": "searched", "policy": stored}) == old


def test_a_proposal_has_no_idle_step_and_its_table_follows_the_users_crop():
    own = Policy.preset("none", size=[32, 32], steps=[{"op": "resized_crop"}, {"op": "blur"}])
    space = Space(own, may_mix=True)
    guess = next(each for each in space.first_guesses if each["layers"])
    steps, _ = space.suggest(FixedTrial(guess | {"shift": 0}))
    assert [each["op"] for each in steps] == [
        "horizontal_flip",
        "resized_crop",
        "rand_augment",
        "blur",
    ]
