"""The Match view of the Tune page."""

import re

import pytest
from harness import downloaded, running_app, settle, slider
from planted import planted, save, scenes
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
FEW, MOST = re.compile(r"^[12]?\d%"), re.compile(r"^([89]\d|100)%")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("match")
    save(root / "photos", scenes(150, 96))
    save(root / "night", planted(scenes(40, 96, seed=1), brightness=0.45, sharpness=1.6))
    (root / "night/0.png").rename(root / f"night/{MARKUP}.png")
    return root


def go_to_match(page):
    page.get_by_role("link", name="Tune").click()
    page.get_by_text("Match ·").click()


def coverage(page):
    return page.get_by_test_id("augviz-coverage").locator("b")


def test_an_uploaded_target_is_explained_adopted_and_kept(folders, open_tab, tmp_path):
    arguments = folders / "photos", "--policy", "flip_crop"
    with running_app(*arguments, data=tmp_path) as server:
        go_to_match(page := open_tab(server))
        chooser = page.locator('[class*="st-key-upload-photos"] input[type=file]')
        chooser.set_input_files(sorted((folders / "night").iterdir())[:2])
        page.get_by_text("Matching needs 5 photos or more").wait_for()
        chooser.set_input_files(sorted((folders / "night").iterdir()))
        page.get_by_text("The target photos are darker and softer.").wait_for()
        expect(coverage(page)).to_have_text(FEW)
        expect(page.get_by_text("Something went wrong")).to_have_count(0)

        page.get_by_role("button", name="Adopt into my policy").click()
        expect(coverage(page)).to_have_text(MOST)
        expect(page.get_by_role("button", name="Adopt into my policy")).to_have_count(0)
        slider(page, "Blur, sigma, highest").press("Home")
        expect(coverage(page)).to_have_text(FEW)
        page.get_by_text("With these steps, your policy would cover").wait_for()
        page.get_by_role("button", name="Undo").click()
        expect(coverage(page)).to_have_text(MOST)

        page.get_by_role("link", name="Explore").click()
        settle(page)
        steps = [step["op"] for step in downloaded(page)["steps"]]
        assert steps == ["horizontal_flip", "crop", "brightness", "blur"]
        page.close()
    with running_app(*arguments, data=tmp_path) as server:
        (page := open_tab(server)).get_by_role("link", name="Tune").click()
        page.get_by_text("Your policy has the steps for that.").wait_for()


def test_a_model_is_asked_what_remains(folders, open_tab, resnet):
    options = "--target", folders / "night", "--backbone", resnet
    with running_app(folders / "photos", *options) as server:
        go_to_match(page := open_tab(server))
        page.get_by_role("button", name="Check with a model").click()
        checked = page.locator(".av-checked")
        expect(checked).to_contain_text("named after your classes", timeout=180_000)
        expect(checked).not_to_contain_text("other subjects")
