"""The Audit page, and the hints beside the editor."""

import json

import pytest
from folders import made
from harness import film, pixels, repainting, running_app, slider
from helpers import distance, photos, policy, step
from playwright.sync_api import expect

CLASS = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("audited")
    made(
        root / "pets",
        {f"{(CLASS, 'dog')[n % 2]}/{n}.png": photo for n, photo in enumerate(photos())},
    )
    policy(step("crop"), step("zoom", factor=0.3, p=0.02), step("mixup", alpha=0.1)).save(
        root / "p.json"
    )
    with running_app(root / "pets", "--policy", root / "p.json") as running:
        yield running


def run_audit(page, draws):
    page.get_by_role("link", name="Audit").click()
    expect(page.get_by_text("2,004 outputs:")).to_be_visible()  # it opens on a result
    page.get_by_label("Draws of each").fill(str(draws))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Run audit").click()


def download(page, kind):
    with page.expect_download() as file:
        page.get_by_role("button", name=kind).click()
    return file.value.path().read_text("utf-8-sig")


def test_a_planted_fault_is_shown_and_its_tile_opens_in_inspect(page):
    run_audit(page, 500)
    expect(page.get_by_text("3,000 outputs: 500 draws of each of 6 images")).to_be_visible()
    expect(page.locator('[data-table="by_op"] th').first).to_have_text("zoom")
    expect(page.locator(".av-answer")).to_contain_text("The step zoom is to blame")
    expect(page.locator('[data-table="by_class"]')).to_contain_text(CLASS)
    expect(page.locator(".av-drawn polyline")).to_be_visible()
    page.wait_for_selector('.av-gallery[aria-busy="false"] button')
    found = json.loads(download(page, "JSON"))
    expect(page.get_by_role("button", name="Mostly fill")).to_contain_text(
        f"{found['flags']['mostly_fill']:.1%}"
    )
    assert f"op,zoom,{found['by_op'][1]['samples']}," in download(page, "CSV")
    tile = page.locator(".av-gallery button").first
    shown = pixels(tile.locator("canvas").first)[0]
    tile.click()
    assert distance(film(page)[-1], shown) == 0
    expect(page.locator(".av-sentence")).to_contain_text(found["worst"][0]["reason"])


def test_stopping_keeps_the_results_through_a_reload_and_an_edit(page):
    run_audit(page, 10**8)
    expect(page.get_by_text("2,004 outputs:")).to_be_hidden()
    expect(page.locator(".av-gallery button").first).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    status = page.get_by_text("Stopped at")
    stopped = status.inner_text()
    page.reload()
    expect(status).to_have_text(stopped)
    page.get_by_role("link", name="Explore").click()
    with repainting(page):
        slider(page, "Mixup alpha").fill("2")
    page.get_by_role("link", name="Audit").click()
    expect(page.get_by_text("The policy has changed since this audit")).to_be_visible()
    page.locator(".av-gallery button").first.click()
    expect(page.get_by_text("This is the audit's policy")).to_be_visible()


def test_export_has_the_folder_that_the_app_was_started_with(page):
    page.get_by_role("link", name="Export").click()
    expect(page.locator("code.language-python")).to_contain_text("/pets'")


def test_a_hint_follows_the_sliders(page):
    with repainting(page):
        slider(page, "Mixup alpha").fill("0")
    expect(page.locator(".av-hints")).to_have_text("Mixup (step 3) can never act: alpha is 0.")
    with repainting(page):
        slider(page, "Mixup alpha").fill("1")
    expect(page.locator(".av-hints li")).to_have_count(0)
