"""The manual's code runs, its commands and policies are valid, and its links lead somewhere.

A page's `python` blocks run in order as one program, in a folder with the data that
`write_example_data` makes. A comment `# Prints: TEXT` states a line of that program's output.
A block that is only a sketch is marked `text`.
"""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from urllib.parse import unquote

import numpy as np
import pytest
from folders import coco, made
from helpers import ROOT, blocks, photos

from augviz import Policy, cli
from augviz.policy.presets import PRESETS

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
GUIDES = [page for page in PAGES if page != "docs/architecture.md"]
"""The example in architecture.md adds an op to the package, and test_surface.py runs it."""
REFERENCE = sorted(f"docs/reference/{page.name}" for page in ROOT.glob("docs/reference/*.md"))
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.S | re.M)
IMPORTS_A_PEER = re.compile(r"^\s*(import|from) (torch|torchvision|albumentations)\b", re.M)
COMMANDS_TO_RUN_FIRST = {"docs/export.md": "--to savedmodel"}
"""These pages' Python reads what their commands write. The text picks out those commands."""


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def write_example_data(folder):
    """Tiny versions of the datasets and files that the pages name."""
    height, width = 48, 64
    pictures = [*photos(height, width, rows=10)]
    pictures += [each[:, ::-1] for each in pictures] + [each[::-1] for each in pictures]
    mask = np.zeros((height, width), np.uint8)
    mask[10:30, 10:30], mask[30:40, 30:50] = 1, 2
    flow = b"PIEH" + np.int32([512, 384]).tobytes() + np.ones((384, 512, 2), "<f4").tobytes()

    files = {"policy.json": blocks("docs/policy.md", "json")[0]}
    for number, picture in enumerate(pictures[:24]):
        name = f"{('cat', 'dog')[number % 2]}/{number}.jpg"
        files[f"photos/{name}"] = picture
        files[f"pets/{'train' if number < 16 else 'val'}/{name}"] = picture
    for number, picture in enumerate(pictures[:10]):
        files[f"new_camera/{number}.jpg"] = picture // 2
        files[f"streets/images/{number}.jpg"] = picture
        files[f"streets/masks/{number}.png"] = mask
        files[f"traffic/images/{number}.jpg"] = picture
        files[f"traffic/labels/{number}.txt"] = "0 0.5 0.5 0.4 0.4\n1 0.3 0.4 0.2 0.2\n"
    files["traffic/classes.txt"] = "car\nbus\n"
    files["coco/val2017/a.png"] = pictures[0]
    files["coco/annotations/instances_val2017.json"] = coco(
        {"bbox": [9, 6, 18, 12]}, size=(height, width)
    )
    for number, frame in enumerate(photos(384, 512, rows=2)):
        files[f"chairs/{number}_img1.png"] = files[f"chairs/{number}_img2.png"] = frame
        files[f"chairs/{number}_flow.flo"] = flow
    made(folder, files)


@pytest.fixture(scope="module")
def example_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example_data")
    write_example_data(folder)
    return folder


def program_of(page):
    """The page with all but its Python blanked, so that a traceback has the page's line numbers."""
    text, program = text_of(page), ""
    for block in FENCED.finditer(text):
        if block[1] == "python":
            program += "\n" * (text.count("\n", 0, block.start(2)) - program.count("\n")) + block[2]
    return program


def commands_of(page):
    """The arguments of each `augviz` or `./run` command in the page's `sh` blocks."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            for command in re.split(r" (?:&&|\|) ", line):
                words = shlex.split(re.sub(r" > \S+", "", command), comments=True)
                while words and re.match(r"[A-Z_]+=", words[0]):  # an environment variable
                    del words[0]
                if words and words[0] in ("augviz", "./run"):
                    yield words[1:] or ["app"]


def anchors_of(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text(encoding="utf-8")), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [page for page in GUIDES if program_of(page)])
def test_the_python_of_a_page_runs(page, example_data, tmp_path, augviz_command, request):
    program = program_of(page)
    python = request.getfixturevalue("peers") if IMPORTS_A_PEER.search(program) else sys.executable
    shutil.copytree(example_data, tmp_path, dirs_exist_ok=True)
    if page == "docs/tutorial.md":  # its photos are already split
        shutil.rmtree(tmp_path / "photos")
        (tmp_path / "pets").rename(tmp_path / "photos")
    for arguments in commands_of(page) if page in COMMANDS_TO_RUN_FIRST else ():
        if COMMANDS_TO_RUN_FIRST[page] in shlex.join(arguments):
            status, _, errors = augviz_command(*arguments)
            assert status == 0, errors

    (tmp_path / "page.py").write_text(program, encoding="utf-8")
    # The peers' Python has no augviz, so it gets our paths after its own.
    start = f"import runpy, sys; sys.path += {[str(ROOT), *sys.path]!r}; "
    start += "runpy.run_path('page.py', run_name='__main__')"
    done = subprocess.run(
        [python, "-c", start], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[-3000:]
    printed = iter(done.stdout.splitlines())
    for line in re.findall(r"# Prints: (.*)", program):
        assert line in printed, f"{line!r} is not in its place in:\n{done.stdout}"


@pytest.mark.parametrize("page", GUIDES)
def test_no_code_escapes_under_another_label(page):
    languages = {block[1] for block in FENCED.finditer(text_of(page))}
    assert languages <= {"python", "sh", "json", "text"}


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands_of(page))])
def test_the_commands_of_a_page_parse(page):
    for name, *arguments in commands_of(page):
        if name == "--help":
            continue
        assert name in cli.COMMANDS
        command = cli.command(name)
        for option in command.params:
            option.callback = None  # or `--ops` would run its file
        if "--help" not in arguments:
            command.make_context(name, arguments)


@pytest.mark.parametrize("page", [page for page in GUIDES if blocks(page, "json")])
def test_the_policies_of_a_page_load(page):
    for document in map(json.loads, blocks(page, "json")):
        is_one_step = "op" in document
        Policy.from_dict({"version": 3, "steps": [document]} if is_one_step else document)


@pytest.mark.parametrize("page", [*PAGES, *REFERENCE, "CHANGELOG.md"])
def test_the_links_and_pictures_of_a_page_resolve(page):
    prose, broken = FENCED.sub("", text_of(page)), []
    links = re.findall(r"\]\(([^)\s]+)", prose) + re.findall(r'\b(?:src|href)="([^"]+)"', prose)
    for link in links:
        if re.match(r"https?:|mailto:", link):
            continue
        name, _, anchor = unquote(link).partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert not broken


def test_the_table_of_presets_has_each_ones_size_and_scaling():
    rows = [line.split("|")[2:-1] for line in text_of("docs/presets.md").splitlines()]
    stated = {row[0].strip(" `"): row[2:] for row in rows if len(row) == 4 and "`" in row[0]}
    assert set(stated) == set(PRESETS)
    for name, (size, scaling) in stated.items():
        preset = PRESETS[name]
        sizes = [part["size"] for part in (preset, *preset["steps"]) if "size" in part]
        assert size.strip() == ("{}×{}".format(*sizes[0]) if sizes else "Not set"), name
        assert ("Yes" in scaling) == ("normalize" in preset), name
        assert ("scales to" in scaling) == ("output_range" in preset), name


def test_the_reference_is_current():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    assert pages == {ROOT / page: text_of(page) for page in REFERENCE}


def test_the_paths_in_the_architecture_exist():
    for path in re.findall(r"`(\w+/[\w./]*)`", text_of("docs/architecture.md")):
        assert (ROOT / path).exists() or (ROOT / "augviz" / path).exists(), path
