"""The pages on a pair of frames."""

import re

from harness import choose, downloaded, pixels, repainting, settle, tiles
from helpers import distance
from playwright.sync_api import expect

import augviz
from augviz.data.sources.opening import sample_pair
from augviz.ui.state.launch import SAMPLES_SEED


def show(page, name):
    with repainting(page):
        page.get_by_role("button", name=name, exact=True).click()


def test_the_flow_preset_turns_to_the_pair_and_shows_its_size(page):
    choose(page, "Presets", "flying_chairs")
    expect(page.get_by_role("button", name="Flicker")).to_be_visible()
    expect(page.locator(".av-output > summary")).to_contain_text("320×448")


def test_a_pair_is_shown_in_each_way_at_the_chosen_step_and_opens_in_inspect(page):
    with repainting(page):
        page.get_by_role("button", name="Try a flow pair").click()
    expect(page.get_by_text("B's spread ×0.50")).to_be_visible(timeout=120_000)
    settle(page)
    with repainting(page):
        page.get_by_label("Step", exact=True).fill("50000")
        page.keyboard.press("Enter")
    expect(page.get_by_text("B's spread ×0.75")).to_be_visible()

    (photo,), chosen = sample_pair().photos, augviz.Policy.from_dict(downloaded(page))
    second, flow, _ = sample_pair().labels(photo, paint=False).motion
    batch = {"images": sample_pair().picture(photo)[None], "images_b": second[None]}
    expected = augviz.apply(
        chosen, batch | {"flow": flow[None]}, seed=SAMPLES_SEED, ids=[photo.id], step=50000
    )
    assert distance(tiles(page), expected["images"]) == 0
    assert distance(pixels(page.locator(".av-after + .av-tint")), expected["images_b"]) == 0
    expect(page.locator(".av-grid .av-outline")).to_have_count(2)
    show(page, "Flow")
    expect(page.locator(".av-scale")).to_contain_text("px at the rim")
    expect(page.locator(".av-grid .av-bones")).to_have_count(2)
    show(page, "Error")
    expect(page.locator(".av-grid figcaption")).to_contain_text("Error")
    show(page, "B")

    page.locator(".av-tile").click()
    page.wait_for_selector('[data-testid="augviz-inspect"][aria-busy="false"]', timeout=120_000)
    assert distance(pixels(page.locator(".av-still").last), expected["images_b"]) == 0
    expect(page.locator(".av-what-if")).to_contain_text("b rotate")

    page.get_by_role("button", name="Flow", exact=True).click()
    expect(page.locator(".av-scale")).to_contain_text("px at the rim")
    page.locator('[data-pane="after"] canvas').hover()
    x, y = map(int, re.findall(r"\d+", page.locator(".av-pointer small").first.inner_text()))
    said = re.findall(r"-?[\d.]+", page.locator(".av-pointer span").last.inner_text())
    assert distance([*map(float, said)], expected["flow"][0, y, x]) < 0.01
