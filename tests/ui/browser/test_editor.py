"""The policy editor."""

import csv
import json

from harness import GRID, downloaded, repainting, settle, slider, tiles
from helpers import EAGER, distance, first_page
from playwright.sync_api import expect

import augviz
from augviz.policy.presets import STARTER


def choose(page, box, option):
    page.get_by_role("combobox", name=box).click()
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()


def applied(document, **options):
    chosen = augviz.Policy.from_dict(document)
    return augviz.apply(chosen, first_page(), seed=0, **options)["images"]


def press(page, name):
    with repainting(page):
        page.get_by_role("button", name=name).click()


def upload(page, content):
    page.get_by_role("button", name="Upload policy").click()
    file = {"name": "policy.json", "mimeType": "application/json", "buffer": content.encode()}
    page.locator('[class*="policy-file"] input').set_input_files(file)


def test_another_librarys_file_is_reported_and_taken_once_what_is_missing_is_accepted(page):
    names = ("InvertImg", "<b>Rain")
    transforms = [{"__class_fullname__": name} for name in names]
    upload(
        page, json.dumps({"transform": {"__class_fullname__": "Compose", "transforms": transforms}})
    )
    expect(page.locator(".av-translation tr").last).to_contain_text("missing<b>Rain (step 2)")
    page.keyboard.press("Escape")
    first = tiles(page)
    with repainting(page):
        page.get_by_role("button", name="Leave out 1 transform").click()
    assert distance(tiles(page), first) > 100
    expect(page.get_by_role("button", name="Close")).to_be_visible()


def test_a_new_step_is_painted_and_can_be_undone(page):
    first = tiles(page)
    with repainting(page):
        choose(page, "Add a step", "Gamma")
    expect(page.locator(GRID)).to_contain_text("gamma")
    press(page, "Undo")
    assert distance(tiles(page), first) == 0
    press(page, "Redo")
    expect(page.locator(GRID)).to_contain_text("gamma")


def test_an_odd_size_gives_the_pixels_of_apply(page):
    page.get_by_role("tab", name="Size and output").click()
    with repainting(page):
        page.get_by_role("spinbutton", name="Size: height", exact=True).fill("137")
        page.keyboard.press("Enter")
    assert distance(tiles(page), applied(STARTER | {"size": [137, 224]})) == 0


def test_a_tab_chooses_its_back_end(open_tab, server):
    page, other = open_tab(server), open_tab(server)
    with repainting(page):
        upload(page, json.dumps(small := STARTER | {"size": [24, 36]}))
    page.keyboard.press("Escape")
    with repainting(page):
        page.get_by_role("radio", name="TensorFlow").click()
    expect(page.get_by_test_id("augviz-costs")).to_contain_text("TensorFlow on CPU")
    assert distance(tiles(page), applied(small, backend=EAGER)) == 0
    expect(other.get_by_test_id("augviz-costs")).to_contain_text("Numba on CPU")


def test_timings_sets_two_back_ends_side_by_side(page):
    with repainting(page):
        upload(page, json.dumps({"version": 3, "size": [24, 36], "steps": [{"op": "invert"}]}))
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Timings").click()
    choose(page, "Back ends", "TensorFlow on CPU")
    page.keyboard.press("Escape")
    expect(page.get_by_text("Images a second, TensorFlow")).to_be_visible(timeout=120_000)
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name="Download CSV").click(timeout=120_000)
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["backend"] for row in rows if row["name"] == "invert"] == ["numba", "tensorflow"]


def test_a_version_2_policy_is_offered_the_order_written(page):
    offer = page.get_by_role("button", name="Run the steps in the order written")
    expect(offer).to_have_count(0)
    old = {"version": 2, "size": [48, 48], "steps": [{"op": "cutout"}, {"op": "crop", "side": 0.5}]}
    with repainting(page):
        upload(page, json.dumps(old))
    page.keyboard.press("Escape")
    assert distance(tiles(page), applied(old)) == 0 and downloaded(page)["geometry_first"]
    with repainting(page):
        offer.click()
    assert distance(tiles(page), applied(old | {"version": 3})) == 0
    assert distance(tiles(page), applied(old)) > 0
    expect(offer).to_have_count(0)


def test_steps_can_be_set_switched_moved_and_removed(page):
    with repainting(page):
        page.get_by_role("spinbutton", name="To", exact=True).fill("40")
        page.keyboard.press("Enter")
    with repainting(page):
        page.locator('[class*="st-key-on-"] label').last.click()
    press(page, "Move up: Crop")
    press(page, "Remove: Horizontal flip")
    crop, rotate, _, mixup = downloaded(page)["steps"]
    assert (crop["op"], rotate["degrees"], mixup["enabled"]) == ("crop", [-10, 40], False)


def test_a_preset_keeps_the_size_and_a_slider_offers_its_missing_step(page):
    with repainting(page):
        choose(page, "Preset", "flip_crop")
    expect(slider(page, "Mixup alpha")).to_be_disabled()
    press(page, "Add mixup")
    expect(slider(page, "Mixup alpha")).to_be_enabled()
    document = downloaded(page)
    assert [step["op"] for step in document["steps"]] == ["horizontal_flip", "crop", "mixup"]
    assert document["size"] == [224, 224]


def test_a_version_1_policy_is_offered_the_whole_photo(page):
    whole = tiles(page)
    with repainting(page):
        upload(page, json.dumps(STARTER | {"version": 1}))
    page.keyboard.press("Escape")
    expect(page.get_by_text("photos are fitted to 224×224 before the first step")).to_be_visible()
    assert distance(tiles(page), whole) > 0
    press(page, "Use the whole photo")
    assert distance(tiles(page), whole) == 0 and downloaded(page)["source_size"] == "native"


def test_bad_json_gets_one_message_and_both_policy_and_text_survive(page):
    page.get_by_role("tab", name="JSON").click()
    box = page.get_by_role("textbox", name="Policy JSON")
    expect(box).not_to_have_value("")  # Streamlit mounts the box before it fills it
    good = box.input_value()
    box.fill(good.replace('"rotate"', '"**rotat**"'))
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("alert")).to_have_count(1)
    expect(page.get_by_role("alert")).to_contain_text(
        "unknown op '**rotat**'. Did you mean 'rotate'?"
    )
    assert "**rotat**" in box.input_value() and downloaded(page) == STARTER
    box.fill(good.replace('"magnitude": 9', '"magnitude": 2.5'))
    press(page, "Apply")
    expect(slider(page, "Magnitude")).to_have_value("2.5")


def test_a_policy_file_can_be_opened(page):
    upload(page, '{"version": 7, "steps": []}')
    expect(page.get_by_role("alert")).to_contain_text("upgrade")
    page.keyboard.press("Escape")
    settle(page)
    with repainting(page):
        upload(page, json.dumps({"version": 1, "steps": [{"op": "invert"}]}))
    assert distance(tiles(page), 255 - tiles(page, "before")) == 0
    expect(page.get_by_text("as the policy has no size")).to_be_visible()
