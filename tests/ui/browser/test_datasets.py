import io

import numpy as np
from folders import encoded, zipped
from harness import GRID, downloaded, repainting, settle, tiles
from helpers import distance, photos
from PIL import Image
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)> **cat**"


def send(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator('[class*="upload-photos"] input').set_input_files(file)


def upload(page, files):
    with repainting(page):
        send(page, "set.zip", zipped(files))
        expect(page.locator(".av-summary")).to_contain_text("your upload")


def read_as(page, layout):
    settle(page)
    box = page.get_by_role("combobox", name="Read as")
    box.scroll_into_view_if_needed()
    box.click()
    page.keyboard.type(layout)
    page.get_by_role("option", name=layout).click()


def on_side(page, side, selector):
    return page.locator(f"{GRID} .av-side:has(.av-{side}) {selector}")


def test_the_samples_labels_are_drawn_above_unchanged_pixels(page):
    plain = tiles(page)
    assert "flip_pairs" not in downloaded(page)
    for kind in ("Boxes", "Keypoints", "Masks"):
        with repainting(page):
            page.get_by_role("button", name=kind, exact=True).click()
    assert distance(tiles(page), plain) == 0
    expect(on_side(page, "before", "rect")).to_have_count(9)
    expect(on_side(page, "before", "text").filter(has_text="person").first).to_be_visible()
    assert on_side(page, "after", "rect").count() > 9  # mixup brings the partners' boxes
    legend = page.get_by_role("list", name="Legend")
    for words in ("person", "left joints", "Model-labelled", "come from outlines"):
        expect(legend).to_contain_text(words)
    assert downloaded(page)["flip_pairs"][0] == [1, 2]

    expect(on_side(page, "after", ".av-tint")).to_have_count(12, timeout=120_000)

    page.get_by_role("button", name="Keypoints", exact=True).click()
    expect(legend).not_to_contain_text("left joints")
    assert "flip_pairs" not in downloaded(page)


def test_an_uploaded_dataset_is_summarised_filtered_and_can_be_read_another_way(page):
    files = {
        "images/train/a.png": photos(224, 224)[0],
        "images/val/b.png": photos(224, 224)[1],
        "images/val/broken.png": b"x",
        "labels/train/a.txt": "0 .5 .5 .5 .25",
        "labels/val/b.txt": "1 .5 .5 .5 .5\n1 .2 .2 .1 .1",
        "data.yaml": f"names: ['{MARKUP}', dog]",
    }
    upload(page, files)
    summary = page.locator(".av-summary")
    for words in ("YOLO", "224×224", "train 1", "dog2", MARKUP):
        expect(summary).to_contain_text(words)
    expect(page.get_by_text("broken.png: it is not an image")).to_be_visible()
    expect(page.get_by_role("list", name="Legend")).to_contain_text(MARKUP)
    expect(on_side(page, "before", "rect")).to_have_count(3)

    page.get_by_label("Filter by class").select_option(MARKUP)
    box = on_side(page, "before", "rect")
    expect(box).to_have_count(1)
    assert [box.get_attribute(key) for key in ("x", "y", "width", "height")] == [
        "56",
        "84",
        "112",
        "56",
    ]
    page.get_by_label("Filter by split").select_option("val")
    expect(page.locator(".av-error")).to_contain_text("No image matches")
    page.get_by_label("Filter by class").select_option("")
    expect(box).to_have_count(2)
    page.get_by_label("Filter by split").select_option("")
    page.get_by_label("Filter by name").fill("A.PNG")
    expect(page.locator(".av-status")).to_contain_text("1 of 2 images")

    read_as(page, "Plain images")
    expect(box).to_have_count(0)
    expect(page.locator(f"{GRID} figure")).to_have_count(2)


def test_the_label_frame_and_the_range_of_deep_images_can_be_set(page):
    exif = Image.Exif()
    exif[0x0112] = 3
    deep = np.tile(np.uint16([100, 200]), (224, 112))
    upload(page, {"a.png": encoded(deep, exif=exif), "a.txt": "0 .25 .25 .5 .5"})
    box = on_side(page, "before", "rect")
    expect(box).to_have_attribute("x", "0")
    expect(page.locator(".av-notice").last).to_contain_text("EXIF")
    page.get_by_text("The stored pixels").click()
    expect(box).to_have_attribute("x", "112")
    settle(page)

    assert set(np.unique(tiles(page, "before"))) == {0, 255}
    page.get_by_label("Black at", exact=True).fill("0")
    page.get_by_label("White at", exact=True).fill("510")
    with repainting(page):
        page.get_by_label("White at", exact=True).press("Enter")
    assert set(np.unique(tiles(page, "before"))) == {50, 100}


def test_a_large_jpeg_ends_up_exact(page):
    large = np.random.default_rng(0).integers(0, 256, (1200, 1200, 3), np.uint8)
    content = encoded(large, "JPEG")
    upload(page, {"a.jpg": content})
    exact = Image.open(io.BytesIO(content)).resize((224, 224), Image.Resampling.BILINEAR)
    assert distance(tiles(page, "before")[0], exact) == 0


def test_every_file_can_be_checked_and_a_refusal_is_seen(page):
    damaged = bytearray(encoded())
    damaged[60:200] = bytes(140)
    good = {f"{number}.png": encoded() for number in range(12)}
    upload(page, good | {"rotten.png": bytes(damaged)})
    page.get_by_role("button", name="Check every file").click()
    expect(page.get_by_text("12 images can be read; 1 skipped")).to_be_in_viewport()
    read_as(page, "YOLO")
    expect(page.get_by_text("YOLO needs")).to_be_in_viewport()


def test_a_second_upload_asks_where_it_goes_and_a_guess_can_be_changed(page):
    summary, photo = page.locator(".av-summary"), photos(224, 224)[0]
    upload(page, {f"{pet}/{day}/a.png": photo for pet in ("cat", "dog") for day in ("mon", "tue")})
    expect(summary).to_contain_text("cat2")
    settle(page)
    (box := page.get_by_role("combobox", name="Labels from")).scroll_into_view_if_needed()
    box.click()
    box.fill("inner")
    page.get_by_role("option", name="inner folders").click()
    expect(summary).to_contain_text("mon2")
    for name, answer, words in (
        ("b", "Start a new set", "1 image"),
        ("c", "Add to them", "2 images"),
    ):
        send(page, "set.zip", zipped({f"{name}.png": photo}))
        page.get_by_role("button", name=answer).click()
        expect(summary).to_contain_text(f"{words} from")
        settle(page)
    for name, content in {"cut.zip": zipped({"d.png": photo})[:200], "notes.txt": b"hi"}.items():
        send(page, name, content)
        expect(page.get_by_text(f"Nothing was taken from {name}")).to_be_visible()
        settle(page)
