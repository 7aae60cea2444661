import base64
import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from folders import made
from helpers import photos, policy, step

import augviz
from augviz.data.opening import open_path, sample_pair, samples
from augviz.ui import link
from augviz.ui.linking import follow, link_of
from augviz.ui.subject import tile_subject
from augviz.ui.workspace import Look, Slide, Workspace

TURN, NEGATIVE = policy(step("rotate", degrees=9), size=[24, 36]), policy(step("invert"))


def fresh(collection=None):
    return Workspace(policy(), collection or samples())


def tuned():
    workspace = Workspace(NEGATIVE, samples())
    workspace.keep("Negative <b>")
    workspace.edit(lambda _: TURN)
    look = {"seed": 2**53 - 1, "count": 6, "page": 1, "mode": "wipe", "slide": Slide(image=3)}
    workspace.look = workspace.look.model_copy(update=look)
    workspace.subject = tile_subject(workspace, 2)
    return workspace


def state(workspace):
    return workspace.policy, workspace.kept, workspace.look, workspace.subject.typed


def encoded(document):
    return "v1." + base64.urlsafe_b64encode(zlib.compress(json.dumps(document).encode())).decode()


def test_a_link_restores_policies_view_and_sample():
    follow(other := fresh(), link_of(tuned()))
    assert state(other) == state(tuned()) and not other.notice


def test_a_link_of_version_1_opens():
    """The file was written once, and never changes."""
    follow(other := fresh(), Path(__file__).with_name("link_version_1.txt").read_text().strip())
    assert state(other) == state(tuned())


def test_a_link_brings_up_the_built_in_pair():
    (workspace := fresh()).use(sample_pair())
    follow(other := fresh(), link_of(workspace))
    assert other.collection is sample_pair() and not other.notice


def test_other_images_are_said_and_the_view_waits_for_them(tmp_path):
    folder = made(tmp_path, {f"{n}.png": photos()[n] for n in range(3)})
    theirs = Workspace(TURN, open_path(folder))
    theirs.look = Look(seed=4, name="2.png")
    follow(other := fresh(), link_of(theirs))
    assert "3 images that this server was not started with" in other.notice
    assert (other.policy, other.look) == (TURN, Look(seed=4))
    other.use(open_path(folder))
    assert (other.look, other.notice) == (theirs.look, "")


def test_a_link_takes_none_of_the_tabs_own_policies_away():
    other = Workspace(own := policy(step("blur")), samples())
    other.keep("Negative <b>")
    follow(other, link_of(tuned()))
    assert other.kept == {"Negative <b>": NEGATIVE, "Negative <b> (mine)": own}
    other.undo()
    assert other.policy == own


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
        (encoded(GOOD | {"policy": {"version": 2}}), "upgrade augviz"),
        (encoded(GOOD).replace("v1.", "v2."), "version 2"),
        ("v1." + "A" * link.MAX_LENGTH, "too long"),
        (encoded(GOOD | {"padding": " " * 10**6}), "more than augviz reads"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_link_changes_nothing_and_says_why(text, words):
    follow(workspace := fresh(), text)
    assert words in workspace.notice
    assert (workspace.policy, workspace.look, workspace.revision) == (policy(), Look(), 0)


def test_no_one_changed_character_gives_another_policy_or_an_exception():
    text, rng = link_of(tuned()), np.random.default_rng(0)
    for place in rng.integers(len(text), size=200):
        follow(workspace := fresh(), text[:place] + rng.choice([*"aZ9_-.%"]) + text[place + 1 :])
        assert workspace.policy == (policy() if workspace.notice else TURN)


def test_kept_policies_are_left_out_before_a_link_gets_too_long():
    workspace, rng = fresh(), np.random.default_rng(0)
    for name in "abcdefghijkl":
        steps = [step("invert", id=rng.bytes(32).hex()) for _ in range(60)]
        workspace.edit(lambda _, steps=steps: policy(*steps))
        workspace.keep(name)
    follow(other := fresh(), link_of(workspace))
    assert (other.policy, list(other.kept)) == (workspace.policy, ["l"])
    with pytest.raises(augviz.DataError, match="up to 12"):
        workspace.keep("m")
