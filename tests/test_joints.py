import pytest
from folders import coco, made
from helpers import photos, policy, step

from augviz.data.opening import open_path, samples
from augviz.policy.policy import changed
from augviz.ui.joints import pair_joints
from augviz.ui.linking import follow, link_of
from augviz.ui.workspace import Look, Workspace

MIRROR = policy(step("horizontal_flip"))


@pytest.fixture
def eyes(tmp_path):
    dog = {"bbox": [9, 6, 18, 12], "keypoints": [12, 8, 2, 20, 8, 1]}
    files = {"a.png": photos()[0], "a.json": coco(dog, keypoints=["left_eye", "right_eye"])}
    return open_path(made(tmp_path, files))


def pairs_in(workspace):
    pair_joints(workspace)
    return workspace.policy.to_dict().get("flip_pairs")


def showing_people(given=MIRROR):
    workspace = Workspace(given, samples())
    workspace.look = Look(layers=frozenset({"keypoints"}))
    assert pairs_in(workspace)
    return workspace


def test_inferred_pairs_follow_the_dataset_after_a_link(eyes):
    follow(other := Workspace(policy(), samples()), link_of(showing_people()))
    assert pairs_in(other) == pairs_in(showing_people())
    other.use(eyes)
    assert pairs_in(other) == [[0, 1]]


def test_undo_brings_back_no_pairs_of_another_dataset(eyes):
    workspace = showing_people()
    workspace.edit(lambda own: changed(own, fill=3))
    workspace.use(eyes)
    assert pairs_in(workspace) == [[0, 1]]
    workspace.undo()
    assert pairs_in(workspace) == [[0, 1]]
    workspace.use(samples())
    workspace.redo()
    assert pairs_in(workspace) is None and workspace.policy == changed(MIRROR, fill=3)


def test_a_users_own_pairs_stay_even_if_the_names_imply_the_same(eyes):
    own = showing_people().policy
    follow(other := showing_people(), link_of(showing_people(own)))
    other.use(eyes)
    assert pairs_in(other) == pairs_in(showing_people())
