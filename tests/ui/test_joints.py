import pytest
from folders import coco, made
from helpers import photos, policy, step

from augviz.data.sources.opening import open_path, samples
from augviz.policy.policy import changed
from augviz.ui.state.launch import Launch
from augviz.ui.state.linking import following, link_of

MIRROR = policy(step("horizontal_flip"))


@pytest.fixture
def eyes(tmp_path):
    dog = {"bbox": [9, 6, 18, 12], "keypoints": [12, 8, 2, 20, 8, 1]}
    files = {"a.png": photos()[0], "a.json": coco(dog, keypoints=["left_eye", "right_eye"])}
    return open_path(made(tmp_path, files))


def pairs_in(document):
    return document.for_training.to_dict().get("flip_pairs")


def showing_people(given=MIRROR):
    document = Launch(given, samples()).document.viewing(layers=frozenset({"keypoints"}))
    assert pairs_in(document)
    return document


def sent(document):
    return following(Launch(policy(), samples()).document, link_of(document, samples()), samples())


def test_inferred_pairs_follow_the_dataset_after_a_link(eyes):
    other = sent(showing_people())
    assert pairs_in(other) == pairs_in(showing_people())
    assert pairs_in(other.using(eyes)) == [[0, 1]]


def test_undo_brings_back_no_pairs_of_another_dataset(eyes):
    document = showing_people().edited(changed(MIRROR, fill=3)).using(eyes)
    assert pairs_in(document) == pairs_in(document.undone()) == [[0, 1]]
    document = document.undone().using(samples()).redone()
    assert pairs_in(document) is None and document.policy == changed(MIRROR, fill=3)


def test_a_users_own_pairs_stay_even_if_the_names_imply_the_same(eyes):
    other = sent(showing_people(showing_people().for_training))
    assert pairs_in(other.using(eyes)) == pairs_in(showing_people())
