"""The first screen."""

import io

import numpy as np
from harness import GRID, downloaded, frame_number, repainting, settle, slider, tiles
from helpers import distance, first_page, photos
from PIL import Image
from playwright.sync_api import expect

import augviz
from augviz.policy.presets import STARTER
from augviz.ui.state.launch import SAMPLES_SEED


def picture(name, pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return {"name": name, "mimeType": "image/png", "buffer": file.getvalue()}


def test_the_first_screen_holds_sliders_grid_and_costs(page):
    costs = page.get_by_test_id("augviz-costs")
    expect(costs).to_contain_text("images a second")
    expect(page.locator(".av-step em", has_text="ms")).to_have_count(5)
    thumbs = [slider(page, name).all() for name in ("Magnitude", "Layers", "Crop", "Mixup alpha")]
    assert list(map(len, thumbs)) == [1, 1, 2, 1]
    for part in [
        page.locator(".av-deck"),
        *page.locator(f"{GRID} figure").all(),
        costs,
        *page.locator(".av-step").all(),
    ]:
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_text("rotate ±9°, 7 bits")).to_be_visible()
    assert tiles(page).shape == (12, 224, 224, 3)
    assert downloaded(page) == STARTER
    page.set_viewport_size({"width": 1024, "height": 768})
    for part in (".av-deck", GRID, ".av-panel"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    is_cut = "all => all.some((each) => each.scrollHeight > each.clientHeight + 2)"
    assert not page.locator(f"{GRID} figcaption").evaluate_all(is_cut)


def test_the_grid_follows_a_drag_and_rests_on_the_downloaded_policys_pixels(page):
    grid, box = page.locator(GRID).element_handle(), slider(page, "Magnitude").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 12)
    page.mouse.down()
    for share in (0.6, 0.7, 0.83):
        painted = frame_number(page)
        page.mouse.move(box["x"] + box["width"] * share, box["y"] + 12)
        expect(page.locator(GRID)).not_to_have_attribute("data-frame", str(painted))
    page.mouse.up()
    settle(page)
    document = downloaded(page)
    assert document["steps"][3]["magnitude"] == float(slider(page, "Magnitude").input_value()) > 20
    expected = augviz.apply(augviz.Policy.from_dict(document), first_page(), seed=SAMPLES_SEED)[
        "images"
    ]
    assert distance(tiles(page), expected) == 0
    assert grid.evaluate("element => element.isConnected")


def test_every_slider_works_by_keyboard(page):
    for thumb in page.locator(".av-deck").get_by_role("slider").all():
        with repainting(page):
            thumb.press("ArrowLeft")
    _, _, crop, table, mixup = downloaded(page)["steps"]
    assert (crop["side"], crop["p"], mixup["alpha"]) == ([0.69, 0.99], 0.79, 0.1)
    assert (table["magnitude"], table["num_layers"]) == (8.9, 1)


def test_views_seed_and_paging(page):
    first = tiles(page)
    with repainting(page):
        page.get_by_role("button", name="Reshuffle").click()
    assert distance(tiles(page), first) > 0
    with repainting(page):
        page.get_by_label("Seed").fill(str(SAMPLES_SEED))
        page.get_by_label("Seed").press("Enter")
    with repainting(page):
        page.get_by_role("button", name="Wipe", exact=True).click()
    assert distance(tiles(page), first) == 0
    page.get_by_label("Wipe position").fill("20")
    expect(page.locator(".av-side:has(.av-after)").first).to_have_css(
        "clip-path", "inset(0px 0px 0px 20%)"
    )
    with repainting(page):
        page.get_by_label("Tiles a page").select_option("6")
    with repainting(page):
        page.get_by_label("Next page").click()
    assert distance(tiles(page)[1:], first[7:]) == 0
    with repainting(page):
        page.get_by_role("button", name="Many draws", exact=True).click()
    assert np.ptp(tiles(page, "before"), axis=0).max() == 0
    assert len({tile.tobytes() for tile in tiles(page)}) == 5


def test_an_enlarged_tile_shows_exact_pixels(page):
    page.get_by_role("button", name="Enlarge").nth(2).click()
    canvas = page.get_by_role("img", name="After")
    shown = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"))
    assert distance(shown[1:448:2, 1:448:2], tiles(page)[2]) == 0
    canvas.hover(position={"x": 21, "y": 41})
    expect(page.locator(".av-probe")).to_contain_text(
        "x 10, y 20: {} {} {}".format(*tiles(page)[2, 20, 10])
    )
    page.keyboard.press("Escape")
    expect(canvas).to_be_hidden()


def test_uploads_are_fitted_named_as_text_and_private_to_their_tab(page, open_tab, server):
    other = open_tab(server)
    untouched, name = tiles(other), "<img src=x onerror=alert(1)> **b**"
    files = [picture(f"{name}.png", photos(224, 224)[1]), picture("wide.png", photos(30, 90)[2])]
    files.append({"name": "broken.jpg", "mimeType": "image/jpeg", "buffer": b"text"})
    with repainting(page):
        page.locator('[class*="upload-photos"] input').set_input_files(files)
    assert min(distance(tile, photos(224, 224)[1]) for tile in tiles(page, "before")) == 0
    expect(page.locator(".av-name", has_text=name)).to_be_visible()
    expect(page.get_by_text("broken.jpg: it is not an image")).to_be_visible()
    with repainting(page):
        slider(page, "Layers").fill("5")
    with repainting(other):
        other.get_by_role("button", name="Wipe", exact=True).click()
    assert distance(tiles(other), untouched) == 0


def test_an_uploaded_folder_gives_classes(page, tmp_path):
    for name, image in zip(("cat", "dog"), photos(), strict=False):
        (tmp_path / name).mkdir()
        Image.fromarray(image).save(tmp_path / name / "1.png")
    with repainting(page):
        page.locator('[class*="upload-folder"] input').set_input_files(tmp_path)
    expect(page.locator(".av-summary li span")).to_have_text(["cat", "dog"])
    expect(page.locator(GRID)).to_contain_text("% dog + ")


def test_photos_can_be_dropped_on_the_grid(page):
    drop = """([viewer, bytes]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
      viewer.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(
        drop, [page.locator(GRID).element_handle(), list(picture("", photos()[0])["buffer"])]
    )
    expect(page.locator(".av-name")).to_have_text(["dropped.png"])


def test_timings_and_back_loses_nothing(page):
    with repainting(page):
        slider(page, "Mixup alpha").fill("1.5")
    with repainting(page):
        page.get_by_role("button", name="Reshuffle").click()
    before = tiles(page)
    page.get_by_role("link", name="Timings").click()
    expect(page.get_by_role("button", name="Download CSV")).to_be_visible(timeout=180_000)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert "rand_augment/equalize" in download.value.path().read_text()
    page.get_by_label("Images a second that").fill("100000000")
    page.keyboard.press("Enter")
    expect(page.get_by_text("It would starve the model")).to_be_visible()
    expect(page.get_by_text("costs most:")).to_be_visible()
    page.get_by_role("link", name="Explore").click()
    settle(page)
    assert distance(tiles(page), before) == 0
    expect(slider(page, "Mixup alpha")).to_have_value("1.5")


def test_a_reload_keeps_the_policy_the_view_and_the_history(page):
    first = tiles(page)
    with repainting(page):
        slider(page, "Layers").fill("4")
    with repainting(page):
        page.get_by_role("button", name="Wipe", exact=True).click()
    edited = tiles(page)
    page.reload()
    settle(page)
    assert distance(tiles(page), edited) == 0
    expect(page.locator(GRID)).to_have_attribute("data-mode", "wipe")
    with repainting(page):
        slider(page, "Layers").press("Control+z")
    assert distance(tiles(page), first) == 0
