import os
import sys
from pathlib import Path

import pytest
from PIL import Image

from augviz import cli
from augviz.backends import VARIABLE
from augviz.data.sources.opening import open_path
from augviz.runtime.bundled import SAMPLES
from augviz.runtime.environment import configure_tensorflow

configure_tensorflow()
# Whether a model was fetched before must not decide which judge a test gets.
os.environ["HF_HUB_CACHE"] = str(Path(__file__).parents[1] / ".tests_cache/no models")
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or it asks the internet for a newer version
pytest.register_assert_rewrite("oracles", "helpers", "one_dog")


@pytest.fixture(scope="session")
def peers():
    """A Python with PyTorch, torchvision, Albumentations and JAX, and no augviz."""
    python = Path(__file__).parents[1] / ".venv-peers/bin/python"
    if not list(python.parents[1].glob("lib/*/site-packages/torchvision")):
        pytest.skip("the optional group is not installed: tests/run --peers")
    return python


@pytest.fixture(scope="session")
def resnet():
    """The folder of the usual backbone, which is downloaded once."""
    from huggingface_hub import hf_hub_download

    folder = Path(__file__).parents[1] / ".tests_cache/resnet18"
    for name in ("config.json", "model.safetensors"):
        if not (folder / name).exists():
            hf_hub_download("timm/resnet18.a1_in1k", name, local_dir=folder)
    return folder


@pytest.fixture
def augviz_command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(VARIABLE, "")  # so that a `--backend` ends with its test
    from helpers import photos, policy, step  # only now, so that pytest rewrites its asserts

    policy(step("invert")).save("invert.json")
    Image.fromarray(photos()[0]).save("photo.png")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["augviz", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def pretend_gpu(monkeypatch):
    """From its call on, the CPU takes the routes that a GPU would."""
    return lambda: monkeypatch.setattr("augviz.backends.runs_on_gpu", lambda: True)


@pytest.fixture
def mixed_sizes(tmp_path):
    """Photos as a camera leaves them, which our own loader has never touched."""
    for name, size in {"cat/wide": (90, 40), "cat/tall": (31, 77), "dog/small": (12, 9)}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with Image.open(sorted(SAMPLES.glob("*.jpg"))[len(name) % 5]) as photo:
            photo.convert("RGB").resize(size).save(tmp_path / f"{name}.png")
    return open_path(tmp_path)


@pytest.fixture
def corpus():
    """A folder of real files that may not be redistributed."""
    if "AUGVIZ_CORPUS" not in os.environ:
        pytest.skip("AUGVIZ_CORPUS is not set")
    return Path(os.environ["AUGVIZ_CORPUS"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays in one process, where its tests share graphs. So does all of the browser."""
    for item in items:
        group = "browser" if item.path.parent.name == "browser" else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
