"""`augviz check` on whole scripts and on names in them, and where it stops them."""

import ast
import json
from pathlib import Path
from textwrap import dedent

import pytest
from own_pipelines import written
from yard import yard

from augviz.interop.worker.statements import needed_for

LOADERS = """
    import argparse, pathlib, torch
    from torchvision import datasets, transforms as T

    def main():
        parser = argparse.ArgumentParser()
        parser.add_argument("--data", required=True)
        folder = parser.parse_args().data
        def loader(*steps, **options):
            photos = datasets.ImageFolder(folder, T.Compose([*steps, T.ToTensor()]))
            return torch.utils.data.DataLoader(photos, 2, **options)

        plain, total = loader(shuffle=True), 0
        for images, _ in plain:
            total += images.mean()
        train_loader = loader(T.RandomCrop(32), shuffle=True, num_workers=2)
        print("first batch:", next(iter(train_loader))[0].shape)
        val_loader = loader(T.RandomCrop(32))
        try:
            for images, _ in train_loader:
                pathlib.Path("checkpoint").write_text("trained")
        finally:
            pathlib.Path("checkpoint").write_text("interrupted")

    if __name__ == "__main__":
        main()
"""


@pytest.fixture
def check(augviz_command, tmp_path):
    yard()
    Path("checkpoint").write_text("good")

    def run(text, address, *arguments):
        written(tmp_path, text)
        status, out, said = augviz_command("check", "--json", address, *arguments)
        assert Path("checkpoint").read_text() == "good"
        return status, json.loads(out) if status < 2 else said

    return run


def test_a_script_runs_past_its_statistics_and_a_peek_and_stops_before_training(peers, check):
    status, report = check(LOADERS, "train.py", "-o", "page.html", "--", "--data", "images")
    assert [each["name"] for each in report["checked"]] == ["train_loader", "plain", "val_loader"]
    assert report["checked"][0]["receives"].startswith("float32 [3, 32, 32], 0")
    (finding,) = report["findings"]
    assert (status, finding["kind"], finding["subject"]) == (
        1,
        "random_in_evaluation",
        "val_loader",
    )
    assert finding["step"] == "RandomCrop (step 1.1)"
    assert "train.py, line 20" in " ".join(report["unchecked"])
    assert Path("page.html").read_text().count("<img") == 3


@pytest.mark.parametrize(
    "harm",
    [
        "torch.save({}, 'checkpoint')",
        "shutil.rmtree('masks')",
        "torch.autograd.grad(weight * 2, weight); open('checkpoint', 'w')",
    ],
)
def test_a_script_runs_past_a_baseline_and_stops_before_it_does_harm(peers, check, harm):
    text = f"""
        import shutil, torch
        from torchvision import datasets, transforms as T
        val_loader = torch.utils.data.DataLoader(datasets.ImageFolder("images", T.ToTensor()))
        model, weight = abs, torch.ones(1, requires_grad=True)
        with torch.no_grad():
            for images, _ in val_loader: model(images)
        for _ in "12": torch.save(weight, "new")
        train_loader = torch.utils.data.DataLoader(val_loader.dataset, shuffle=True)
        {harm}
    """
    _, report = check(text, "train.py")
    assert [each["subject"] for each in report["findings"]] == ["train_loader"]
    assert "was stopped" in " ".join(report["unchecked"]) and Path("masks").exists()


def test_keras_stops_at_fit_and_its_model_is_looked_at(check):
    text = """
        import keras
        ds = keras.utils.image_dataset_from_directory("images", image_size=(16, 16))
        for images, _ in ds.take(1):
            print(images.shape)
        ds = ds.map(lambda images, labels: (images / 255, labels))
        layers = keras.layers
        model = keras.Sequential([layers.RandomFlip(), layers.Rescaling(1 / 255, name="scale")])
        model.fit(ds)
        open("checkpoint", "w")
    """
    _, report = check(text, "train.py")
    (finding,) = report["findings"]
    assert (finding["kind"], finding["step"]) == ("value_range", "the model's layer scale")


def test_a_name_is_found_where_it_is_made_and_nothing_after_it_runs(check):
    text = """
        def build(split, most=0):
            def dim(image): return image // (1 + random.randint(0, most) * (split == "train"))
            return [dim]
        def transform(image): return steps[0](image)
        steps = build("train", 3)
        open("checkpoint", "w")
    """
    assert check(text, "train.py:transform", "--training")[0] == 0
    assert check(text, 'train.py:build("train", most=2)')[0] == 0
    assert check(text, "train.py:build(train)")[1]["findings"][0]["kind"] == "not_random"
    for address, words in {
        "train.py:build": "as in 'train.py:build(\"train\")'",
        "train.py:build(open('x'))": "must be a plain value",
        "train.py:transfrom": "Did you mean 'transform'?",
    }.items():
        status, said = check(text, address)
        assert status == 2 and words in said


@pytest.mark.parametrize(
    ("text", "address", "words"),
    [
        ("steps = [{'type': 'RandomFlip'}]", "train.py:steps", "OpenMMLab config"),
        ("print('nothing')", "train.py", "made no loader, dataset or Compose"),
        ("import argparse; argparse.ArgumentParser().error('x')", "train.py", "give them after --"),
        (
            "class D:\n def __len__(_): return 2\n def __getitem__(_, n): return 'text'\nd = D()",
            "train.py:d",
            "has no image",
        ),
    ],
)
def test_what_cannot_be_checked_gets_one_message(check, text, address, words):
    status, said = check(text, address)
    assert (status, said.count("\n")) == (2, 1) and words in said


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a = 1; x = [a]; train()", 2),
        ("x = 1; x = x + 1; model = 2; train(model)", 2),
        ("x = []; x.append(1); train(x)", 2),
        ("x = lambda: later; other = 0; later = 1; train()", 3),
        ("x = f()\nfor epoch in range(9):\n x = g(x)", 1),
        ("x = 1\nimport late\nif __name__ == '__main__':\n train()", 3),
    ],
)
def test_how_much_of_an_unguarded_file_runs(text, kept):
    assert len(needed_for("x", ast.parse(dedent(text))).body) == kept
