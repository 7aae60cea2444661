"""The policy editor."""

import csv
import json

from harness import (
    GRID,
    choose,
    downloaded,
    frame_number,
    pixels,
    repainting,
    settle,
    slider,
    tiles,
)
from helpers import EAGER, distance, first_page
from playwright.sync_api import expect

import augviz
from augviz.policy.presets import STARTER
from augviz.ui.state.launch import SAMPLES_SEED


def box(page, name):
    return page.get_by_role("spinbutton", name=f"Type {name}")


def card(page, title):
    return page.locator(".av-step", has=page.get_by_role("switch", name=f"{title} is on"))


def applied(document, **options):
    chosen = augviz.Policy.from_dict(document)
    return augviz.apply(chosen, first_page(), seed=SAMPLES_SEED, **options)["images"]


def press(page, name):
    with repainting(page):
        page.get_by_role("button", name=name).click()


def upload(page, content):
    file = {"name": "policy.json", "mimeType": "application/json", "buffer": content.encode()}
    page.locator(".av-file").set_input_files(file)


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
    page.get_by_role("button", name="Add a step").click()
    page.get_by_role("searchbox", name="Search", exact=True).fill("upside")
    shown = page.locator('[data-name="vertical_flip"][aria-busy="false"] canvas')
    expect(shown).to_be_visible()
    source = augviz.apply(augviz.Policy.preset("none", size=[224, 224]), first_page())["images"][0]
    assert abs(pixels(shown)[0] - source[::-1].astype(int)).mean() < 6  # a JPEG
    page.keyboard.press("Escape")
    with repainting(page):
        choose(page, "Add a step", "Gamma")
    expect(page.locator(GRID)).to_contain_text("gamma")
    press(page, "Undo")
    assert distance(tiles(page), first) == 0
    press(page, "Redo")
    expect(page.locator(GRID)).to_contain_text("gamma")


def test_an_odd_size_gives_the_pixels_of_apply(page):
    expect(page.locator(".av-output summary")).to_contain_text("224×224 · 1 view")
    page.locator(".av-output summary").click()
    with repainting(page):
        box(page, "Output: size: height").fill("137")
        page.keyboard.press("Enter")
    assert distance(tiles(page), applied(STARTER | {"size": [137, 224]})) == 0


def test_a_tab_chooses_its_back_end(open_tab, server):
    page, other = open_tab(server), open_tab(server)
    with repainting(page):
        upload(page, json.dumps(small := STARTER | {"size": [24, 36]}))
    page.keyboard.press("Escape")
    with repainting(page):
        page.get_by_label("Back end").select_option("TensorFlow")
    expect(page.get_by_title("TensorFlow on CPU")).to_be_visible(timeout=120_000)
    assert distance(tiles(page), applied(small, backend=EAGER)) == 0
    expect(other.get_by_title("Numba on CPU")).to_be_visible()


def test_timings_sets_two_back_ends_side_by_side(page):
    with repainting(page):
        upload(page, json.dumps({"version": 3, "size": [24, 36], "steps": [{"op": "invert"}]}))
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Timings").click()
    page.get_by_role("combobox", name="Back ends").click()
    page.get_by_role("option", name="TensorFlow on CPU").click()
    page.keyboard.press("Escape")
    expect(page.locator(".av-bars th", has_text="TensorFlow")).to_be_visible(timeout=120_000)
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


def test_steps_can_be_set_switched_dragged_and_removed_and_each_edit_undone(page):
    def typed():
        box(page, "Step 2, Rotate: degrees, highest").fill("40")
        page.keyboard.press("Enter")

    edits = [
        typed,
        page.get_by_role("switch", name="Mixup is on").click,
        lambda: card(page, "RandAugment").locator(".av-grip").drag_to(card(page, "Rotate")),
        page.get_by_role("button", name="Remove: Horizontal flip").click,
        lambda: card(page, "Rotate").locator(".av-grip").press("ArrowDown"),
        lambda: choose(page, "Presets", "simclr"),
    ]
    states = [downloaded(page)]
    for edit in edits:
        with repainting(page):
            edit()
        states.append(downloaded(page))
    table, crop, rotate, mixup = states[-2]["steps"]
    assert (table["op"], crop["op"]) == ("rand_augment", "crop")
    assert (rotate["degrees"], mixup["enabled"]) == ([-10, 40], False)
    expect(page.locator(".av-name").nth(1)).to_contain_text("view 2")
    expect(page.get_by_test_id("augviz-costs")).to_contain_text("2 views each")
    for keys, expected in [("Control+z", states[-2::-1]), ("Control+Shift+z", states[1:3])]:
        for state in expected:
            with repainting(page):
                page.keyboard.press(keys)
            assert downloaded(page) == state


def test_a_step_is_shown_alone_and_the_policy_stays(page):
    with repainting(page):
        page.get_by_role("button", name="Show alone: Rotate").click()
    assert distance(tiles(page), applied(STARTER | {"steps": STARTER["steps"][1:2]})) == 0
    assert downloaded(page) == STARTER
    press(page, "Show all steps")
    assert distance(tiles(page), applied(STARTER)) == 0


def test_any_number_of_a_preset_is_live_and_a_download_has_what_was_just_typed(page):
    with repainting(page):
        choose(page, "Presets", "ultralytics")
    expect(slider(page, "Magnitude")).to_have_count(0)
    thumb = slider(page, "Step 2, HSV jitter: saturation, highest")
    thumb.scroll_into_view_if_needed()
    place, painted = thumb.bounding_box(), frame_number(page)
    page.mouse.move(place["x"] + place["width"] * 0.7, place["y"] + 10)
    page.mouse.down()
    expect(page.locator(GRID)).not_to_have_attribute("data-frame", str(painted))
    page.mouse.up()
    with repainting(page):
        slider(page.locator(".av-deck"), "degrees").fill("20")
    expect(slider(page, "Ultralytics: degrees")).to_have_value("20")
    assert downloaded(page)["steps"][1]["degrees"] == [-20, 20]
    box(page, "Step 1, Mosaic: probability").fill("25")
    assert downloaded(page)["steps"][0]["p"] == 0.25
    with repainting(page):
        choose(page, "Presets", "flip_crop")
    assert downloaded(page)["size"] == [224, 224]


def test_a_refused_value_is_explained_and_put_back(page):
    page.locator(".av-output summary").click()
    (text := page.get_by_role("textbox", name="Output: output range")).fill("1, 0")
    page.keyboard.press("Enter")
    expect(page.locator(".av-refused")).to_contain_text("low is not below high")
    expect(text).to_have_value("")
    (number := box(page, "Step 2, Rotate: probability")).fill("500")
    page.keyboard.press("Enter")
    assert number.evaluate("(box) => box.validationMessage") == "Type a number from 0 to 100."
    settle(page)
    assert downloaded(page) == STARTER


def test_a_version_1_policy_is_offered_the_whole_photo(page):
    whole = tiles(page)
    with repainting(page):
        upload(page, json.dumps(STARTER | {"version": 1}))
    page.keyboard.press("Escape")
    expect(page.get_by_text("Photos are fitted to 224×224 before the first step")).to_be_visible()
    assert distance(tiles(page), whole) > 0
    press(page, "Use the whole photo")
    assert distance(tiles(page), whole) == 0 and downloaded(page)["source_size"] == "native"


def test_bad_json_gets_one_message_and_both_policy_and_text_survive(page):
    page.get_by_role("button", name="JSON").click()
    box = page.get_by_role("textbox", name="Policy JSON")
    good = box.input_value()
    box.fill(good.replace('"rotate"', '"**rotat**"'))
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("alert")).to_have_count(1)
    expect(page.get_by_role("alert")).to_contain_text(
        "unknown op '**rotat**'. Did you mean 'rotate'?"
    )
    with repainting(page):
        slider(page, "Layers").fill("3")
    expect(page.get_by_role("alert")).to_contain_text("unknown op")
    page.reload()
    settle(page)
    assert "**rotat**" in box.input_value()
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
