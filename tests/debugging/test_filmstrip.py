"""What-ifs, blame, footprints and finding a sample."""

import numpy as np
import pytest
from folders import made, pets
from helpers import distance, film_of, photos, policy, step

import augviz
from augviz.data.sources.opening import open_path
from augviz.debugging.blame import Blame
from augviz.debugging.case import Pick, find_pick
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.flags import thresholds
from augviz.debugging.narration import blame_of, frames_of
from augviz.ops import OPS
from augviz.pipeline import Change
from augviz.policy.editing import with_step
from augviz.ui.state.selection import Selection

OFF = Change(on=False)
GEOMETRY = [step("horizontal_flip", p=0.5), step("rotate"), step("crop", p=0.8), step("mixup")]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return pets(tmp_path_factory.mktemp("pets"))


@pytest.fixture
def filmstrip(collection):
    def make(*steps, changes=None, epoch=0, known=2, **settings):
        picks = [Pick(photo, epoch, photo.id) for photo in collection.photos[:known]]
        return film_of(policy(*steps, **settings), collection, 7, picks, changes=changes)

    return make


def output(filmstrip):
    return filmstrip.result.samples[-1].image


def applied(filmstrip, *steps):
    """`apply` on the same rows, with other steps."""
    images, ids = (
        np.stack([row.image for row in filmstrip.rows]),
        [row.id for row in filmstrip.rows],
    )
    return augviz.apply(policy(*steps), images, seed=7, epoch=filmstrip.rows[0].epoch, ids=ids)


def test_switching_a_step_equals_a_policy_in_which_it_is_off_or_certain(filmstrip):
    flip, rotate, crop, _ = GEOMETRY
    for epoch in range(4):
        changed = filmstrip(
            flip, rotate, crop, changes={"1": Change(on=True), "2": OFF}, epoch=epoch
        )
        expected = applied(changed, flip | {"p": 1}, rotate | {"enabled": False}, crop)
        assert distance(output(changed), expected[-1]) == 0


def test_a_value_is_overridden_with_every_other_draw_held(filmstrip):
    flip, rotate, crop, _ = GEOMETRY
    changes = {"2": Change(values={"degrees": 40}), "3": Change(on=True, values={"side": 0.3})}
    changed = filmstrip(flip, rotate, crop, changes=changes)
    expected = applied(changed, flip, rotate | {"degrees": 40}, crop | {"p": 1, "side": 0.3})
    assert distance(output(changed), expected[-1]) == 0


def test_a_what_if_leaves_the_partner_alone(filmstrip):
    changed = filmstrip(*GEOMETRY, changes={"2": OFF, "4": Change(values={"share": 0})})
    assert distance(output(changed), applied(changed, *GEOMETRY[:3])[0]) == 0


def test_a_layer_is_switched_and_overridden_by_itself(filmstrip):
    table = step("rand_augment", num_layers=2, ops=["brightness"])
    changed = filmstrip(table, changes={"1.1": OFF, "1.2": Change(values={"factor": 0.5})})
    assert distance(output(changed), changed.case.samples[0].image / 2) <= 0.5


def test_a_step_that_is_switched_on_shows_its_layers(filmstrip):
    table = step("rand_augment", num_layers=2, p=0.001)
    assert [each.key for each in filmstrip(table).steps] == ["1"]
    woken = filmstrip(table, changes={"1": Change(on=True)})
    assert [each.key for each in woken.steps] == ["1.1", "1.2"]
    assert distance(output(woken), applied(woken, table | {"p": 1})[-1]) == 0


@pytest.mark.parametrize(
    ("values", "message"),
    [({"degrees": 400}, "'degrees' must be from -360 to 360"), ({"m": 1}, "no value 'm' to set")],
)
def test_a_value_that_cannot_be_is_refused(filmstrip, values, message):
    with pytest.raises(augviz.DataError, match=message):
        filmstrip(step("rotate"), changes={"1": Change(values=values)})


@pytest.mark.parametrize("name", [n for n in OPS if n not in ("pad", "resize", "crop_or_pad")])
def test_every_op_has_a_frame_and_its_own_values_change_nothing(filmstrip, name):
    (document,) = with_step(policy(), name)[0].to_dict()["steps"]
    document |= {"size": [12, 20]} if OPS[name].is_paired else {}
    plain = filmstrip(document, known=4)
    last = plain.steps[-1]
    # A rectangle of whole pixels reports the area and shape that it came to, not those drawn.
    keys = set(last.allowed_ranges) - {"area", "aspect"}
    keys -= {"height", "width"} if name == "coarse_dropout" else set()  # each hole has its own
    again = {last.key: Change(values={key: last.values[key] for key in keys})}
    assert distance(output(filmstrip(document, known=4, changes=again)), output(plain)) == 0
    assert distance(output(plain), applied(plain, document)[-1]) == 0
    assert frames_of(plain)[-1]["caption"] and Blame(plain, thresholds()).suspects


def test_a_what_if_on_frame_a_takes_frame_b_along(filmstrip):
    pair = step("flow_pair", size=[12, 20], a={"zoom": [1, 1.5]}, b={"zoom": [1, 1.1]})
    plain, changed = filmstrip(pair), filmstrip(pair, changes={"1": Change(values={"a_zoom": 2})})
    before, after = (each.steps[-1].values for each in (plain, changed))
    assert after["a_zoom"] == 2 and after["b_zoom"] == pytest.approx(before["b_zoom"])
    assert distance(output(changed), output(filmstrip(pair | {"a": {"zoom": 2}}))) == 0


def test_the_footprint_is_where_the_picture_comes_from(filmstrip):
    steps = step("horizontal_flip"), step("central_crop", side=0.5), step("cutout", side=0.5)
    made_film = filmstrip(*steps)
    _, mirrored, cropped, hidden = made_film.footprints()
    assert mirrored.frame == [[36, 0], [0, 0], [0, 24], [36, 24]]
    assert cropped.frame == hidden.frame == [[27, 6], [9, 6], [9, 18], [27, 18]]
    square = made_film.steps[-1].values
    assert hidden.patch[0] == [27 - square["left"] / 2, 6 + square["top"] / 2]


def test_each_step_that_acts_is_timed(filmstrip):
    made_film = filmstrip(*GEOMETRY, changes={"1": OFF, "3": Change(on=True)})
    assert set(made_film.milliseconds()) == {"2", "3", "4"}


def test_blame_names_both_steps_of_a_fault_and_the_share(filmstrip):
    steps = step("zoom", factor=2 / 3), step("invert"), step("translate", x=0.6)
    blame = Blame(filmstrip(*steps), thresholds())
    valid = augviz.apply(policy(*steps), photos(), seed=0, extras=["valid"])["valid"]
    assert blame.measure("mostly_fill") == pytest.approx(1 - np.mean(valid), abs=0.03)
    assert [each.step.name for each in blame.ranked("mostly_fill")] == [
        "translate",
        "zoom",
        "invert",
    ]
    assert "of the output is fill, from translate at step 3 after zoom at step 1" in blame.sentence(
        "mostly_fill"
    )


def test_of_two_steps_that_each_suffice_the_first_is_blamed(filmstrip):
    black = step("brightness", factor=0)
    blame = Blame(filmstrip(step("invert"), black, black), thresholds())
    assert blame.sentence("blank").endswith(
        "first from brightness at step 2. No one step's removal repairs it."
    )


def test_a_mixed_sample_needs_its_partner_and_another_does_not(filmstrip):
    with pytest.raises(augviz.DataError, match="mixed with the row before it"):
        filmstrip(*GEOMETRY, known=1)
    alone = filmstrip(*GEOMETRY[:3], step("mixup", p=0.001), known=1)
    assert distance(output(alone), applied(alone, *GEOMETRY[:3])[-1]) == 0


def test_a_sample_from_training_is_replayed_from_its_ids(tmp_path):
    root = made(tmp_path, {f"{n}.png": photo for n, photo in enumerate(photos(48, 54))})
    examples, chosen = list(augviz.open_dataset(root)), policy(*GEOMETRY, size=[24, 36])
    batch = {key: np.stack([each[key] for each in examples]) for key in ("images", "ids")}
    seen = augviz.apply(chosen, batch, seed=-(2**62), epoch=41, extras=["replay"])
    collection = open_path(root)
    typed = (str(int(seen["replay"][key][0])) for key in ("ids", "partner_ids"))
    picks = [find_pick(collection, text, 41) for text in typed]
    assert distance(output(film_of(chosen, collection, -(2**62), picks)), seen["images"][0]) == 0


def test_a_mosaic_is_replayed_from_its_log_and_each_partner_opens(tmp_path):
    root = made(tmp_path, {f"{n}.png": photo for n, photo in enumerate(photos())})
    examples, chosen = list(augviz.open_dataset(root)), policy(step("brightness"), step("mosaic"))
    batch = {key: np.stack([each[key] for each in examples]) for key in ("images", "ids")}
    seen, collection = augviz.apply(chosen, batch, seed=3, extras=["replay"]), open_path(root)
    logged = [seen["replay"]["ids"][4], *seen["replay"]["partner_ids"][4]]
    assert logged == batch["ids"][[4, 3, 2, 1]].tolist()
    picks = tuple(find_pick(collection, str(id), 0) for id in logged)
    assert distance(output(film_of(chosen, collection, 3, picks)), seen["images"][4]) == 0
    selection = Selection(chosen, 3, frozenset(), picks, collection)
    alone = augviz.apply(policy(step("brightness")), batch, seed=3)["images"]
    for back in (1, 2, 3):
        partner = selection.partner(back)
        assert partner.named[2] == f"{4 - back}.png"
        assert (
            distance(output(Filmstrip(*partner.opened(), (), partner.changes)), alone[4 - back])
            == 0
        )


def test_a_sample_is_found_by_name_or_under_the_users_own_id(collection):
    photo = next(photo for photo in collection.photos if photo.name == "dog/3.png")
    for text in (f" {photo.id} ", "dog/3.png", "3.PNG", "dog\\3.png"):
        assert find_pick(collection, text, 2) == (photo, 2, photo.id)
    assert find_pick(collection, "17 3.png", 2) == (photo, 2, 17)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("17", "has the id 17. Ids come from open_dataset"),
        ("17 bird.png", "is called 'bird.png'"),
        ("9" * 30, "whole number of 64 bits"),
    ],
)
def test_an_unknown_sample_gets_a_clear_message(collection, text, message):
    with pytest.raises(augviz.DataError, match=message):
        find_pick(collection, text, 0)


def test_a_blend_that_loses_contrast_is_not_blamed_on_the_mirror_that_lined_it_up(tmp_path):
    ramp = np.broadcast_to(np.linspace(0, 255, 36).astype(np.uint8)[:, None], (24, 36, 3)).copy()
    collection = open_path(made(tmp_path, {"a.png": ramp, "b.png": ramp}))
    chosen = policy(step("horizontal_flip", p=0.5), step("mixup", alpha=100))
    picks = [Pick(photo, 0, photo.id) for photo in collection.photos]
    blames = [Blame(film_of(chosen, collection, seed, picks), thresholds()) for seed in range(12)]
    greyed = [blame for blame in blames if blame.measure("blank") > 0.5]
    assert {each.step.name for blame in greyed for each in blame.culprits("blank")} == {"mixup"}


def test_with_no_flag_nothing_is_blamed(filmstrip):
    found = blame_of(Blame(filmstrip(step("contrast", factor=0.7)), thresholds()))
    assert (found["flags"], found["sentences"]) == ([], []) and found["measure"]["share"] > 0.2
