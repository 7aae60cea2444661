"""The Inspect page."""

import numpy as np
import pytest
from folders import zipped
from harness import downloaded, film, pixels, repainting, settle, slider, tiles
from helpers import distance, first_page
from playwright.sync_api import expect

import augviz
from augviz.data.sources.opening import samples
from augviz.policy.presets import STARTER
from augviz.ui.state.launch import SAMPLES_SEED


@pytest.fixture
def grid(page):
    """The grid's sources and outputs. The page is left on Inspect, at the third."""
    shown = tiles(page, "before"), tiles(page)
    page.locator(".av-tile").nth(2).click()
    film(page)
    return shown


def choose(page, title):
    page.locator(".av-filmstrip button", has=page.get_by_text(title, exact=True)).first.click()


def replay(page, **typed):
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(str(text))
    page.get_by_role("button", name="Replay").click()
    return film(page)


def open_case(page, content):
    file = {"name": "case.zip", "mimeType": "application/zip", "buffer": content}
    page.get_by_label("A case file").set_input_files(file)


def test_a_click_shows_every_step_from_the_source_to_the_tile(page, grid):
    chosen, outputs = augviz.Policy.from_dict(STARTER), grid[1]
    steps = augviz.explain(chosen, first_page(), 2, seed=SAMPLES_SEED).steps
    fitted = augviz.apply(chosen, first_page(), training=False)["images"][2]
    expected = [fitted, *(each.image for step in steps for each in step.layers or [step])]
    assert distance(film(page), expected) == distance(film(page)[-1], outputs[2]) == 0
    percent = float(page.locator(".av-partner").inner_text()[:-1])
    assert abs(percent - 100 * (1 - steps[-1].params["share"])) <= 0.5
    expect(page.locator(".av-filmstrip em").nth(2)).to_contain_text("ms")


def test_the_chosen_step_shows_its_difference_and_the_pixel_under_the_pointer(page, grid):
    choose(page, "Rotate")
    before, after = np.int32(film(page)[1:3])
    shown, gaps = pixels(page.get_by_role("img", name="difference"))[0], np.abs(after - before)
    assert gaps.max() > 127 and distance(shown, gaps) == 0
    canvas = page.get_by_role("img", name="after", exact=True)
    scale = canvas.bounding_box()["width"] / 224
    canvas.hover(position={"x": 60.5 * scale, "y": 90.5 * scale})
    expect(page.locator(".av-pointer small").first).to_have_text("x 60, y 90")
    readings = [
        f"{name} {r} {g} {b}"
        for name, (r, g, b) in (("before", before[90, 60]), ("after", after[90, 60]))
    ]
    expect(page.locator(".av-pointer span")).to_have_text(readings)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".av-what-if h3")).to_have_text("Crop")


def test_what_ifs_change_one_thing_and_can_be_undone(page, grid):
    first = film(page)
    choose(page, "Rotate")
    page.get_by_label("degrees").fill("900")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("must be from -360 to 360")
    page.get_by_label("degrees").fill("180")
    page.keyboard.press("Enter")
    assert distance(film(page)[2], first[1, ::-1, ::-1]) == 0
    page.get_by_role("switch").click()
    assert distance(film(page)[2], first[1]) == 0
    page.reload()
    assert distance(film(page)[2], first[1]) == 0
    page.get_by_role("button", name="Undo what-ifs").click()
    assert distance(film(page), first) == 0


def test_replay_gives_what_apply_did_and_refuses_an_unknown_id(page, grid):
    photos, seed = samples().shuffled(SAMPLES_SEED)[4:6], 2**62 + 1
    chosen = augviz.Policy.from_dict(STARTER)
    seen = augviz.apply(
        chosen, first_page()["images"][4:6], seed=seed, epoch=9, ids=[photos[0].id, 77]
    )[1]
    typed = {"Seed": seed, "Epoch": 9, "Sample": f"77 {photos[1].name}", "Partner": photos[0].id}
    assert distance(replay(page, **typed)[-1], seen) == 0
    for change, message in (
        ({"Partner": ""}, "Give the partner's id"),
        ({"Sample": 5}, "has the id 5"),
    ):
        replay(page, **change)
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.locator(".av-filmstrip")).to_be_hidden()
    assert distance(replay(page, **typed)[-1], seen) == 0
    expect(page.get_by_label("Partner", exact=True)).to_have_value(photos[0].name)


def test_the_sample_follows_the_policy_on_explore(page, grid):
    page.go_back()
    settle(page)
    with repainting(page):
        slider(page, "Layers").fill("3")
    expected = tiles(page)[2]
    page.get_by_role("link", name="Inspect").click()
    assert len(film(page)) == 8 and distance(film(page)[-1], expected) == 0


def test_a_saved_case_opens_in_another_tab_without_touching_its_policy(
    page, grid, open_tab, server
):
    choose(page, "Rotate")
    page.get_by_role("switch").click()
    sent = film(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save case").click()
    content, other = download.value.path().read_bytes(), open_tab(server)
    assert len(content) < 1_500_000
    with repainting(other):
        slider(other, "Layers").fill("1")
    other.get_by_role("link", name="Inspect").click()
    film(other)
    for broken, message in (
        (content[:999], "cut short"),
        (zipped({"case.json": {"version": 9}}), "upgrade"),
    ):
        open_case(other, broken)
        expect(other.get_by_role("alert")).to_contain_text(message)
    open_case(other, content)
    expect(other.get_by_text("The output equals the one in the file.")).to_be_visible()
    assert distance(film(other), sent) == 0
    other.get_by_role("button", name="Use it on Explore").click()
    film(other)
    other.get_by_role("link", name="Explore").click()
    assert downloaded(other) == STARTER | {"mask_fill": 255}  # as the samples decided it


def test_a_blamed_partner_can_be_inspected(page, grid):
    for epoch in range(30):
        own = replay(page, Epoch=epoch)
        if (suspects := page.get_by_title("Inspect the partner")).count():
            break
    entering = pixels(page.locator(".av-partner canvas"))[0]
    suspects.first.click()
    assert distance(film(page)[-1], entering) == 0
    page.get_by_role("button", name="Back to the sample").click()
    assert distance(film(page), own) == 0
