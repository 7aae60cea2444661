"""The tf.data service, with the dispatcher and workers of the Export page's own script."""

import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import numpy as np
import pytest
import tensorflow as tf
from folders import pets
from harness import free_port
from helpers import distance, photos, policy, step

import augviz
from augviz.export.snippets import Context, snippet
from augviz.sizes import Size

CHOSEN = policy(step("rotate"), step("mixup"), size=[24, 36], num_classes=2)
SIDES = np.array([[24, 36], [20, 20], [11, 30]] * 8)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The script, the dispatcher's address and the two workers."""
    folder = tmp_path_factory.mktemp("service")
    pets(folder / "data")
    script = snippet("service", CHOSEN, Context(Size(24, 36), 7, str(folder / "data")))
    (file := folder / "service.py").write_text(script)
    dispatcher, *own = (f"localhost:{free_port()}" for _ in range(3))
    roles = [["dispatcher", dispatcher], *(["worker", dispatcher, address] for address in own)]
    allowed = "--let-anyone-on-the-network-run-code"
    with ExitStack() as stack:
        processes = []
        for role in roles:
            processes.append(
                stack.enter_context(subprocess.Popen([sys.executable, file, *role, allowed]))
            )
            stack.callback(processes[-1].kill)
        yield script, dispatcher, processes[1:], folder / "data"


def pipeline(epochs):
    """Of mixed sizes, shuffled and thinned, so that every part of the stage is sent."""
    examples = tf.data.Dataset.from_tensor_slices((photos(rows=24), SIDES, np.arange(24) % 2)).map(
        lambda image, sides, label: (image[: sides[0], : sides[1]], label)
    )
    return augviz.augment_dataset(
        examples,
        CHOSEN,
        batch_size=4,
        seed=7,
        shuffle=True,
        epochs=epochs,
        keep=[1, 0.8],
        extras="replay",
    )


def served(batches, dispatcher):
    service = tf.data.experimental.service
    return batches.apply(service.distribute("distributed_epoch", f"grpc://{dispatcher}"))


def rows_of(batches):
    for batch in batches:
        epoch = int(batch["replay"]["epoch"])
        for id, image in zip(batch["replay"]["ids"].numpy(), batch["images"].numpy(), strict=True):
            yield (epoch, id), image


def test_the_snippet_trains_from_the_workers(cluster, monkeypatch, tmp_path, capsys):
    script, dispatcher, *_ = cluster
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["service.py", "train", dispatcher])
    exec(script, {})
    assert capsys.readouterr().out.split("\n")[:-1] == ["(6, 24, 36, 3)"] * 8


def test_workers_give_the_local_output_by_id_and_need_no_python_for_it(cluster):
    assert b"PyFunc" not in pipeline(6)._as_serialized_graph().numpy()
    local, remote = dict(rows_of(pipeline(6))), list(rows_of(served(pipeline(6), cluster[1])))
    assert sorted(name for name, _ in remote) == sorted(local)
    assert max(distance(image, local[name]) for name, image in remote) == 0


def test_a_feed_from_files_outlasts_a_worker_that_is_killed_in_an_epoch(cluster):
    _, dispatcher, workers, folder = cluster

    def feed(epochs):
        options = {"batch_size": 2, "seed": 7, "epochs": epochs, "extras": "replay"}
        return augviz.augment_dataset(augviz.open_dataset(folder), CHOSEN, **options)

    batches = []
    for batch in served(feed(10**6), dispatcher).take(300):
        batches.append(batch)
        if len(batches) == 100:
            workers[0].kill()
    assert len(batches) == 300 and workers[0].poll() == -signal.SIGKILL
    remote = dict(rows := list(rows_of(batches)))
    local, seen = dict(rows_of(feed(1 + max(remote)[0]))), Counter(epoch for epoch, _ in remote)
    # Only the dead worker's last epoch, and the one under way, lack a sample.
    assert len(remote) == len(rows) and sum(count < 6 for count in seen.values()) <= 2
    assert max(distance(image, local[name]) for name, image in rows) == 0
