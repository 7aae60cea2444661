"""The policy editor."""

import json
import random
import re

from harness import GRID, downloaded, repainting, settle, slider, tiles
from helpers import distance
from playwright.sync_api import expect

from augviz.policy.presets import STARTER


def choose(page, box, option):
    page.get_by_role("combobox", name=box).click()
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()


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


def test_an_edit_that_compiles_names_its_op_and_leaves_the_page_usable(page):
    first, held = tiles(page), []
    page.route(
        "**/frame", lambda r: held.append(r) if r.request.post_data_json["wait"] else r.continue_()
    )
    size = [random.randrange(100, 400) for _ in range(2)]  # which no earlier run has left on disk
    steps = [{"op": "resize", "size": size}, {"op": "aug_mix"}]
    upload(page, json.dumps(STARTER | {"steps": steps}))
    expect(page.get_by_text(re.compile("^Compiling .*AugMix.*…"))).to_be_visible()
    expect(page.locator(GRID)).to_be_visible()
    assert distance(tiles(page), first) == 0 and held
    page.keyboard.press("Escape")
    with page.expect_response("**/frame") as answer:
        page.unroute("**/frame")  # which lets the held request go on
    assert b'"waiting":"Compiling' in answer.value.body()
    press(page, "Undo")
    assert distance(tiles(page), first) == 0
    expect(page.get_by_text("Compiling")).to_have_count(0)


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
