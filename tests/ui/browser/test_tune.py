"""The Tune page."""

import json
import os
import re

import psutil
import pytest
from folders import skies
from harness import downloaded, film, pixels, running_app, settle, upload_pictures
from helpers import distance, photos
from PIL import Image
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
LONG = {"timeout": 300_000}


@pytest.fixture(scope="module")
def labelled_arguments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tune")
    steps = [{"op": "vertical_flip", "p": 0.5}]
    (folder / "policy.json").write_text(json.dumps({"version": 1, "steps": steps}))
    return skies(folder, names=(MARKUP, "below")), "--policy", folder / "policy.json"


@pytest.fixture(scope="module")
def labelled_server(labelled_arguments, tmp_path_factory):
    homes = {"HF_HUB_CACHE": str(tmp_path_factory.mktemp("models"))}
    with running_app(*labelled_arguments, env=os.environ | homes) as server:
        yield server


def go_to(page, level):
    page.get_by_role("link", name="Tune").click()
    page.get_by_text(f"{level} ·").click()


def pick(page, menu, option):
    page.get_by_role("combobox", name=menu).click()
    page.get_by_role("option", name=option, exact=True).click()


def set_side(page, side):
    page.get_by_role("button", name="Judge:").click()
    pick(page, "Image side", str(side))
    page.get_by_role("button", name=f"{side}×{side}").first.wait_for()
    page.keyboard.press("Escape")


def lead(page):
    return page.locator(".av-lead:visible")


def steps_on_explore(page):
    page.get_by_role("link", name="Explore").click()
    settle(page)
    return downloaded(page)["steps"]


def test_the_sweep_needs_no_labels_and_a_click_adopts_a_cell(page):
    upload_pictures(page, {f"{n}.png": photo for n, photo in enumerate(photos())})
    go_to(page, "Probe")
    expect(page.get_by_text("have no class each")).to_be_visible()
    page.get_by_text("Sweep ·").click()
    cell = page.get_by_role("button", name=re.compile("layers 3, .*magnitude 9$"))
    cell.click()
    expect(cell).to_have_attribute("aria-pressed", "true")
    with page.expect_download() as download:
        page.get_by_role("button", name="PNG").click()
    assert Image.open(download.value.path()).width > 6 * 224
    table = steps_on_explore(page)[3]
    assert (table["num_layers"], table["magnitude"]) == (3, 9)


def test_the_sweep_outlasts_a_reload(page):
    go_to(page, "Sweep")
    pick(page, "Images a cell", "2")
    pick(page, "Down", "RandAugment: chance")
    expect(page.locator(".av-corner")).to_contain_text("chance ↓")
    page.reload()
    expect(page.locator(".av-corner")).to_contain_text("chance ↓")
    expect(page.get_by_role("combobox", name="Images a cell")).to_have_value("2")


def test_a_probe_outlasts_a_reload_and_leads_to_images_and_a_remedy(
    open_tab, labelled_server, labelled_arguments
):
    page = open_tab(labelled_server)
    go_to(page, "Probe")
    page.get_by_role("button", name="Judge: small network").click()
    pick(page, "Backbone", "timm/resnet18.a1_in1k")
    page.get_by_role("button", name="Judge: resnet18").wait_for()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run probe").click()
    expect(page.get_by_role("dialog")).to_contain_text("47 MB from huggingface.co")
    page.get_by_role("button", name="Use the small network").click()
    page.get_by_role("button", name="Cancel").wait_for()
    page.reload()
    expect(lead(page)).to_contain_text("harms your labels, because of Vertical flip.", **LONG)
    expect(lead(page)).to_contain_text(f"“{MARKUP}” into “below”")
    page.get_by_text("Every op, by class").click()
    page.get_by_role("button", name=f"Vertical flip, {MARKUP}:").click(**LONG)
    expect(page.locator('.av-flipped ol[aria-busy="false"] li p').first).to_have_text(
        f"{MARKUP} → below"
    )
    before, after = pixels(page.locator(".av-flipped li").first.locator("canvas"))
    assert distance(before[::-1], after) == 0

    page.get_by_role("button", name="Switch off Vertical flip").click()
    expect(page.get_by_role("button", name="Run probe")).to_be_visible(**LONG)
    expect(page.get_by_text("You have changed the policy")).to_be_visible(**LONG)
    expect(page.locator(".av-ops summary").first).to_contain_text("Harmful")
    page.locator(".av-flipped li button").first.click()
    assert distance(film(page)[-1], after) == 0
    page.go_back()
    expect(page.locator(".av-flipped h2")).to_have_text(f"Vertical flip, {MARKUP}")
    page.locator('.av-flipped ol[aria-busy="false"] button').first.click()
    page.get_by_role("button", name="Back to the probe").click()
    expect(page.locator(".av-flipped h2")).to_have_text(f"Vertical flip, {MARKUP}")
    assert steps_on_explore(page)[0]["enabled"] is False

    with running_app(*labelled_arguments, data=labelled_server.data) as restarted:
        page = open_tab(restarted, restarted.url)
        go_to(page, "Probe")
        page.get_by_role("button", name="Vertical flip:").click()
        expect(page.locator('.av-flipped ol[aria-busy="false"] li').first).to_be_visible()


def test_a_cancelled_search_keeps_its_trainings_and_is_found_again(
    open_tab, labelled_server, labelled_arguments
):
    page = open_tab(labelled_server)
    other = open_tab(labelled_server)
    go_to(page, "Probe")
    set_side(page, 48)
    page.get_by_text("Search ·").click()
    page.get_by_role("button", name="Judge: small network, 48×48").click()
    expect(page.get_by_role("combobox", name="Image side")).to_have_value("48")
    pick(page, "Epochs", "5")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run search").click()
    page.get_by_role("button", name="Adopt Flip and crop").wait_for(**LONG)
    go_to(other, "Search")  # whose own side is still automatic
    expect(lead(other)).to_contain_text("at 48×48")
    expect(other.get_by_role("button", name="Judge:")).to_contain_text("48×48")
    children = psutil.Process(labelled_server.pid).children()
    (worker,) = (each for each in children if each.cmdline()[-1] == "low")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("What had finished is kept")).to_be_visible()
    expect(lead(page)).to_contain_text("the search stopped before the finals")
    expect(other.get_by_role("button", name="Use these settings")).to_be_visible()
    assert not psutil.wait_procs([worker], timeout=20)[1]

    page.get_by_role("button", name="Adopt Flip and crop").click()
    expect(page.get_by_role("row", name="Flip and crop")).to_contain_text("In use")
    set_side(page, 32)
    expect(page.get_by_text("No search with this judge's settings")).to_be_visible()
    page.get_by_role("button", name="Open the search by the small network at 48×48").click()
    expect(lead(page)).to_contain_text("at 48×48, with 5 epochs")
    assert [step["op"] for step in steps_on_explore(page)] == ["horizontal_flip", "crop"]

    with running_app(*labelled_arguments, data=labelled_server.data) as restarted:
        page = open_tab(restarted, restarted.url)
        go_to(page, "Search")
        expect(lead(page)).to_contain_text("at 48×48, with 5 epochs")
        page.get_by_role("button", name="Use these settings").click()
        expect(page.get_by_role("button", name="Continue search")).to_be_visible()
