import base64
import json
import zlib

import numpy as np
import pytest
from folders import as_bytes, made
from helpers import RELEASED, photos, policy, step

import augviz
from augviz.data.options import Options
from augviz.data.sources.opening import open_path, sample_pair, samples
from augviz.data.sources.uploads import Uploads
from augviz.export.snippets import Context, snippet
from augviz.pictures.grid import Grid, View
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.from_policy.defaults import collection_for, opening_policy, preset_after
from augviz.policy.presets import PRESETS
from augviz.sizes import Size
from augviz.ui.state import link
from augviz.ui.state.launch import Launch
from augviz.ui.state.linking import following, link_of
from augviz.ui.state.selection import Selection
from augviz.ui.state.view import Slide, ViewSettings
from augviz.ui.state.workspace import Workspace

TURN, NEGATIVE = policy(step("rotate", degrees=9), size=[24, 36]), policy(step("invert"))


def fresh(chosen=None, collection=None):
    return Launch(chosen or policy(), collection or samples()).document


def opened(text, document=None):
    return following(document or fresh(), text, samples())


def tuned():
    view = {"seed": 2**53 - 1, "count": 6, "page": 1, "mode": "wipe", "slide": Slide(image=3)}
    document = fresh(NEGATIVE).keeping("Negative <b>").edited(TURN).viewing(**view)
    return document.but(selection=Selection.of_tile(TURN, samples(), document.view, 2))


def state(document):
    return document.policy, document.kept, document.view, document.selection.typed


def encoded(document):
    return "v1." + base64.urlsafe_b64encode(zlib.compress(json.dumps(document).encode())).decode()


def test_a_link_restores_policies_view_and_sample():
    other = opened(link_of(tuned(), samples()))
    assert state(other) == state(tuned()) and not other.notice


def test_a_link_of_version_1_opens():
    assert state(opened((RELEASED / "link_version_1.txt").read_text().strip())) == state(tuned())


def test_a_link_brings_up_the_built_in_pair():
    other = opened(link_of(fresh().using(sample_pair()), samples()))
    assert other.collection is sample_pair() and not other.notice


def test_other_images_are_said_and_the_view_waits_for_them(tmp_path):
    folder = made(tmp_path, {f"{n}.png": photos()[n] for n in range(3)})
    theirs = fresh(TURN, open_path(folder)).viewing(seed=4, name="2.png")
    other = opened(link_of(theirs, theirs.collection))
    assert "3 images that this server was not started with" in other.notice
    assert (other.policy, other.view) == (TURN, ViewSettings(seed=4))
    other = other.using(open_path(folder))
    assert (other.view, other.notice) == (theirs.view, "")


def test_a_link_takes_none_of_the_tabs_own_policies_away():
    own = policy(step("blur"))
    other = opened(link_of(tuned(), samples()), fresh(own).keeping("Negative <b>"))
    assert other.kept == {"Negative <b>": NEGATIVE, "Negative <b> (mine)": own}
    assert other.undone().policy == own


ORIGIN = {"kind": "samples", "fingerprint": "", "count": 1}
GOOD = {"policy": TURN.to_dict(), "origin": ORIGIN}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (encoded(GOOD)[:-9], "damaged"),
        ("v1.é", "damaged"),
        ("nonsense", "damaged"),
        (encoded(GOOD | {"data": "/etc"}), "damaged"),
        (encoded(GOOD | {"origin": ORIGIN | {"kind": "/etc"}}), "damaged"),
        (encoded(GOOD | {"look": {"count": 10**6}}), "damaged"),
        (encoded(GOOD | {"policy": "policy.json"}), "damaged"),
        (encoded(GOOD | {"policy": {"version": 99}}), "upgrade augviz"),
        (encoded(GOOD).replace("v1.", "v2."), "version 2"),
        ("v1." + "A" * link.MAX_LENGTH, "too long"),
        (encoded(GOOD | {"padding": " " * 10**6}), "more than augviz reads"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_link_changes_nothing_and_says_why(text, words):
    assert words in opened(text).notice
    assert opened(text).but(notice="") == fresh()


def test_pairs_that_a_link_marks_as_inferred_are_not_the_policys_own():
    paired = {"policy": TURN.to_dict() | {"flip_pairs": [[0, 1]]}, "origin": ORIGIN}
    assert opened(encoded(paired)).policy.flip_pairs == ((0, 1),)
    assert opened(encoded(paired | {"has_inferred_pairs": True})).policy == TURN


def test_no_one_changed_character_gives_another_policy_or_an_exception():
    text, rng = link_of(tuned(), samples()), np.random.default_rng(0)
    for place in rng.integers(len(text), size=200):
        other = opened(text[:place] + rng.choice([*"aZ9_-.%"]) + text[place + 1 :])
        assert other.policy == (policy() if other.notice else TURN)


def test_kept_policies_are_left_out_before_a_link_gets_too_long():
    document, rng = fresh(), np.random.default_rng(0)
    for name in "abcdefghijkl":
        steps = [step("invert", id=rng.bytes(32).hex()) for _ in range(60)]
        document = document.edited(policy(*steps)).keeping(name)
    other = opened(link_of(document, samples()))
    assert (other.policy, list(other.kept)) == (document.policy, ["l"])
    with pytest.raises(augviz.DataError, match="up to 12"):
        document.keeping("m")


def test_a_link_and_exported_code_carry_how_the_data_was_read(tmp_path):
    files = {f"{pet}/{day}/a.png": photos()[0] for pet in ("cat", "dog") for day in "xy"}
    launched = open_path(made(tmp_path, files))
    chosen = launched.reopened(Options(labels_from="inner", bands=(2, 1, 0)))
    text = link_of(fresh(collection=launched).using(chosen), launched)
    other = following(fresh(collection=launched), text, launched).collection
    assert (other.class_names, other.options) == (["x", "y"], chosen.options)
    later = following(fresh(), text, samples()).using(launched)
    assert (later.collection.class_names, later.notice) == (["x", "y"], "")
    context = Context(Size(24, 36), data=str(tmp_path), reading=chosen.options.given)
    exec(snippet("tf_data", NEGATIVE, context), found := {})
    assert np.array_equal(found["batch"]["images"][0], 255 - photos()[0][..., ::-1])


def test_policies_that_share_a_name_are_all_kept():
    turns = [policy(step("rotate", degrees=n)) for n in range(4)]
    document = fresh(turns[0]).keeping("Policy 1")
    for other in turns[1:]:
        document = opened(link_of(fresh(other).keeping("Policy 1"), samples()), document)
    assert set(document.kept.values()) == set(turns) and document.pinned == turns[-1]


def test_a_link_shows_its_authors_uploads_while_a_tab_has_them():
    uploads = Uploads().adding([("a.png", as_bytes("a.png", photos()[0]))])
    author = Workspace(Launch(TURN, samples()))
    author.update(lambda own: own.using(uploads.opened()).but(uploads=uploads).viewing(seed=5))
    text = link_of(author.document, samples())
    assert opened(text).collection is author.document.collection and not opened(text).notice
    unkeyed = link.read(text).origin.model_copy(update={"key": ""})
    assert opened(link.written(link.read(text).model_copy(update={"origin": unkeyed}))).notice
    author.close()
    reloaded = opened(link_of(opened(text), samples()))
    assert reloaded.collection is samples() and reloaded.notice
    assert reloaded.using(uploads.opened()).view == link.read(text).look


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_can_be_taken_from_the_opening_state(name):
    chosen = preset_after(opening_policy(samples()), name, samples(), (224, 224))
    collection = collection_for(chosen, samples())
    grid = Grid(PolicyPipeline.on(chosen, collection), collection, View(count=2))
    assert not grid.refusals and len(grid.sources().images)


def test_a_kept_policy_takes_no_flip_pairs_from_the_images_it_was_pinned_on():
    document = fresh(policy(step("horizontal_flip"))).viewing(layers=frozenset({"keypoints"}))
    assert document.for_training.flip_pairs and not document.keeping("A").pinned.flip_pairs
