"""The app on a user's own pipeline."""

import pytest
from harness import GRID, repainting, running_app, slider, tiles
from helpers import distance
from own_pipelines import written
from playwright.sync_api import expect

TEXT = """
    def shrink(image): return image[:256:4, :256:4]

    def dim(image, factor=0.5): return (image * factor).astype("uint8")

    transform = [shrink, dim]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("own")


@pytest.fixture(scope="module")
def server(folder):
    with running_app("--pipeline", written(folder, TEXT)) as running:
        yield running


def test_a_slider_reaches_the_code_is_saved_and_can_be_undone(page, open_tab, server):
    first = tiles(page)
    with repainting(page):
        slider(page.locator(".av-deck"), "dim, factor").press("Home")
    assert tiles(page).max() == 0
    page.get_by_role("button", name="Code").click()
    expect(page.locator("code")).to_contain_text("partial(dim, factor=0.0)")
    assert tiles(open_tab(server, server.url)).max() == 0
    with repainting(page):
        page.keyboard.press("Control+z")
    assert distance(tiles(page), first) == 0


def test_inspect_blames_a_step_and_compare_has_a_policy(page):
    with repainting(page):
        slider(page.locator(".av-deck"), "dim, factor").press("Home")
    page.locator(".av-tile").first.click()
    expect(page.locator(".av-still")).to_have_count(3)
    expect(page.get_by_text("from dim at step 2").first).to_be_visible()
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_text("One is a policy and the other a pipeline")).to_be_visible(
        timeout=120_000
    )
    page.get_by_role("link", name="Export").click()
    page.get_by_role("button", name="Turn to the policy").click()
    expect(page.get_by_role("tab", name="tf.data")).to_be_visible()


def test_a_save_shows_at_once_and_a_fault_leaves_the_app_alive(page, folder):
    first = tiles(page)
    with repainting(page):
        written(folder, TEXT.replace("image * factor", "image * factor * (1 // 0)"))
    expect(page.get_by_role("alert")).to_contain_text("dim (step 2)")
    written(folder, "transform = (")
    expect(page.get_by_text("SyntaxError")).to_be_visible()
    with repainting(page):
        written(folder, TEXT)
    expect(page.locator(GRID)).to_contain_text("shrink, dim")
    assert distance(tiles(page), first) == 0


def test_inspect_heads_a_failure_as_one_and_follows_the_fix(page, folder):
    with repainting(page):
        written(folder, TEXT.replace("factor=0.5", "factor=0.0"))
    page.get_by_role("link", name="Audit").click()
    expect(page.locator(".av-answer")).to_contain_text("The step dim is to blame", timeout=60_000)
    written(folder, TEXT.replace("image * factor", "image * factor * (1 // 0)"))
    expect(page.get_by_text("The pipeline has changed")).to_be_visible()
    page.locator(".av-gallery button").first.click()
    expect(page.locator(".av-badges")).to_have_text("Failed")
    sample = page.get_by_label("Sample", exact=True).input_value()
    written(folder, TEXT)
    expect(page.locator(".av-badges")).not_to_have_text("Failed", timeout=30_000)
    expect(page.get_by_label("Sample", exact=True)).to_have_value(sample)
