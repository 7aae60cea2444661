"""Compare, Present, links and the report."""

import csv
import os
import re

import numpy as np
import pytest
from folders import made
from harness import (
    film,
    pixels,
    repainting,
    running_app,
    settle,
    shared,
    slider,
    tiles,
    upload_pictures,
)
from helpers import distance, first_page, photos
from PIL import Image
from playwright.sync_api import expect

import augviz
from augviz.ui.state import link

PRESENT = '[data-testid="augviz-present"]'


def go_to(page, name):
    page.get_by_role("link", name=name).click()
    page.wait_for_url(re.compile(f"/{name.lower()}#v1"))


def pinned_in(url):
    return link.read(url.partition("#")[2]).look.pinned


def slide(page):
    page.wait_for_selector(f'{PRESENT}[aria-busy="false"]', timeout=120_000)
    left, right = (pixels(each)[0] for each in page.locator(".av-frames canvas").all())
    return [np.asarray(Image.fromarray(left).resize(right.shape[1::-1], Image.BILINEAR)), right]


def shows(page, source, output):
    """The original has more pixels than the model's input, so it is only near that."""
    left, right = slide(page)
    return distance(right, output) == 0 and np.abs(left - np.float32(source)).mean() < 3


def test_a_link_gives_a_fresh_browser_the_same_pixels(page, open_tab, server):
    with repainting(page):
        slider(page, "Magnitude").fill("8.3")
    with repainting(page):
        page.get_by_role("button", name="Reshuffle").click()
    with repainting(page):
        page.get_by_label("Tiles a page").select_option("6")
    before = page.url
    with repainting(page):
        page.get_by_role("button", name="Next page").click()
    page.wait_for_url(lambda url: url != before)
    other = open_tab(server, page.url)
    assert distance(tiles(other), tiles(page)) == 0
    expect(slider(other, "Magnitude")).to_have_value("8.3")

    page.locator(".av-tile").nth(3).click()
    frames = film(page)
    assert distance(film(open_tab(server, page.url, wait=film)), frames) == 0


@pytest.mark.parametrize(
    ("fragment", "words"),
    [("v1.eJzz", "damaged"), ("v9.eJzz", "version 9"), ("v1." + "A" * 200_000, "too long")],
    ids=["damaged", "newer", "oversized"],
)
def test_a_bad_link_gives_a_message_and_a_working_app(open_tab, server, fragment, words):
    page = open_tab(server, f"{server.url}#{fragment}")
    expect(page.get_by_role("alert").filter(has_text=words)).to_be_visible()
    with repainting(page):
        slider(page, "Magnitude").fill("2")
    expect(page.get_by_text(words)).to_have_count(0)


def test_a_link_shows_its_authors_uploads(page, open_tab, server):
    before = page.url
    upload_pictures(page, {"a.png": photos()[0], "b.png": photos()[1]})
    page.wait_for_url(lambda url: url != before)
    assert distance(tiles(open_tab(server, page.url)), tiles(page)) == 0


def test_compare_holds_a_while_b_is_edited(page, open_tab, server):
    first = tiles(page)
    go_to(page, "Compare")
    settle(page)
    page.get_by_label("A name for this policy").fill("<i>Mild</i>")
    with repainting(page):
        page.keyboard.press("Enter")
    with repainting(page):
        slider(page, "Magnitude").fill("30")
    assert distance(tiles(page, "before"), first) == 0 < distance(tiles(page), first)
    versus = page.get_by_test_id("augviz-versus")
    expect(versus).to_contain_text("magnitude 9 in A, 30 in B")
    faults = versus.locator("table:not(.av-stale) tr", has_text="Any fault").locator("td")
    expect(faults).to_have_count(2, timeout=120_000)
    a, b = (float(text[:-1]) for text in faults.all_inner_texts())
    assert a < b

    with Image.open(shared(page, "PNG")) as sheet:
        assert distance(np.asarray(sheet)[20:244, 20:244], first[0]) == 0
    page.get_by_role("button", name="Remove", exact=True).click()
    page.wait_for_url(lambda url: not pinned_in(url))
    page.get_by_role("button", name="Bring back").click()
    expect(versus).to_contain_text("magnitude 9 in A")
    settle(page)
    page.wait_for_url(lambda url: pinned_in(url) == "<i>Mild</i>")

    other = open_tab(server, page.url)
    expect(other.get_by_role("combobox", name="Policy A")).to_have_value("<i>Mild</i>")
    assert all(distance(tiles(other, s), tiles(page, s)) == 0 for s in ("before", "after"))
    with repainting(other):
        other.get_by_role("button", name="Copy to B").click()
    assert distance(tiles(other), first) == 0

    second = tiles(page)
    go_to(page, "Present")
    slide(page)
    page.get_by_role("button", name="A against B").click()
    expect(page.locator(".av-frames")).to_contain_text("A: <i>Mild</i>")
    assert distance(slide(page), [first[0], second[0]]) == 0


def test_present_works_by_keyboard_and_its_link_keeps_the_slide(page, open_tab, server):
    outputs, plain = tiles(page), augviz.Policy.preset("none", size=[224, 224])
    sources = augviz.apply(plain, first_page())["images"]  # under a wipe, fitted as the output is
    go_to(page, "Present")
    assert shows(page, sources[0], outputs[0])
    assert pixels(page.locator(".av-frames canvas").first).shape[1] > outputs.shape[1]
    page.get_by_label("Wipe position").click()
    expect(page.locator(PRESENT)).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".av-title")).to_contain_text("2 of 12")
    assert shows(page, sources[1], outputs[1])
    expect(page.get_by_role("img", name=re.compile("the original"))).to_have_count(1)
    page.keyboard.press("ArrowDown")
    shown = slide(page)
    assert distance(shown[1], outputs[1]) > 0
    assert distance(slide(open_tab(server, page.url, wait=slide)), shown) == 0

    page.keyboard.press("m")
    expect(page.locator("output")).to_have_text("Strength 0 of 30")
    expect(page.locator("output")).to_have_text("Strength 30 of 30")
    expect(page.locator("output")).to_have_text("Strength 9 of 30, as we use it")
    page.keyboard.press(" ")
    expect(page.locator(".av-title")).to_contain_text("3 of 12")
    slider(page, "Strength").fill("0")
    assert shows(page, sources[2], sources[2])

    page.get_by_role("button", name="All the changes").click()
    mirror = page.locator('[data-op="horizontal_flip"][aria-busy="false"]')
    expect(mirror).to_contain_text("text and road signs", timeout=120_000)
    source, mirrored = pixels(mirror.locator("canvas"))
    assert distance(source, sources[2]) == distance(mirrored, source[:, ::-1]) == 0


def test_present_starts_where_explore_is_and_compares_figures_follow_the_seed(page):
    with repainting(page):
        page.get_by_label("Tiles a page").select_option("6")
    with repainting(page):
        page.get_by_role("button", name="Next page").click()
    go_to(page, "Present")
    expect(page.locator(".av-title")).to_contain_text("7 of 12")
    go_to(page, "Compare")
    with page.expect_response("**/versus"):
        page.get_by_role("button", name="Pin this policy as A").click()
    expect(page.locator(".av-versus table:not(.av-stale)")).to_be_visible()
    with page.expect_response("**/versus"):
        page.get_by_role("button", name="Reshuffle").click()


def test_the_grid_and_the_sweep_download(page):
    with Image.open(shared(page, "PNG")) as sheet:
        assert distance(np.asarray(sheet)[20:244, 248:472], tiles(page)[0]) == 0
    with Image.open(shared(page, "GIF")) as sweep:
        assert sweep.n_frames == 21


def test_names_stay_text_and_the_report_works_offline(open_tab, browser, tmp_path):
    markup, formula = "<img src=x onerror=alert(1)>", "=HYPERLINK(1)"
    files = {f"{markup}/<script>a.png": photos()[0], f"{formula}/{{{{ 7 * 7 }}}}.png": photos()[1]}
    with running_app(made(tmp_path / "data", files)) as server:
        page = open_tab(server)
        expect(page.locator(".av-summary")).to_contain_text(markup)
        report = shared(page, "Report").rename(tmp_path / "report.html")
        go_to(page, "Present")
        slide(page)
        expect(page.locator(PRESENT)).to_contain_text(markup)
        assert page.locator('img[src="x"]').count() == 0
        go_to(page, "Audit")
        expect(page.get_by_text("2,000 outputs:")).to_be_visible(timeout=120_000)
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        classes = {row["name"] for row in csv.DictReader(file) if row["section"] == "class"}
    assert classes == {markup, f"'{formula}"}

    reader, asked = browser.new_page(offline=True), []
    reader.on("request", lambda request: asked.append(request.url))
    reader.goto(report.as_uri())
    for name in (f"{markup}/<script>a.png", f"{formula}/{{{{ 7 * 7 }}}}.png"):
        expect(reader.get_by_text(name).first).to_be_visible()
    assert reader.evaluate("[...document.images].every((each) => each.naturalWidth && each.alt)")
    shown = reader.locator("#sweep img:visible").first
    tuned = shown.get_attribute("src")
    slider(reader, "Magnitude").press("Home")
    expect(reader.locator("output")).to_have_text("Strength 0 of 30")
    assert tuned != shown.get_attribute("src")
    assert [url for url in asked if not url.startswith("data:")] == [report.as_uri()]
    reader.close()


def test_a_visitors_work_is_freed_when_they_leave(open_tab, wait_until_session_ends):
    environment = os.environ | {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "4"}
    with running_app(env=environment) as server:
        page = open_tab(server)
        upload_pictures(page, {"a.png": photos()[0]})
        later = open_tab(server)
        token, later_token = (
            tab.evaluate("sessionStorage.getItem('/augviz-api/')") for tab in (page, later)
        )
        later.close()
        wait_until_session_ends(server, later_token)

        # The older tab has now been idle for longer than the closed one lasted.
        address, headers = f"{server.url}augviz-api/address", {"X-Augviz-Token": token}
        assert page.context.request.post(address, data="{}", headers=headers).status == 200
        page.close()
        wait_until_session_ends(server, token)
