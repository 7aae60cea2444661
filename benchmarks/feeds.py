"""Training feeds from files, beside the same work in OpenCV, Albumentations and torchvision."""

import argparse
import sysconfig
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from file_sets import SETS, policy_for
from rounds import CORES, HERE, Peers, compare, peers_python

import augviz
from augviz.runtime.environment import configure_tensorflow

_CACHE_GB, _PARQUET_COPIES = 2, 10


def through_tf_data(name, folder, cache_gb=0):
    """Whole passes, so that nothing is prefetched while a peer is timed."""

    def opened():
        data = augviz.open_dataset(folder, cache_gb=cache_gb)
        return augviz.augment_dataset(data, policy_for(name), batch_size=SETS[name].rows)

    kept = opened() if cache_gb else None

    def go(_seconds):
        feed = opened() if kept is None else kept  # a first epoch has read no file's header yet
        started = time.perf_counter()
        return sum(len(batch["images"]) for batch in feed) / (time.perf_counter() - started)

    return go


def from_parquet(folder, options):
    """The same photos as files, and in row groups of 100, as Hugging Face stores them."""
    import pyarrow as pa
    from pyarrow import parquet

    (files := Path(folder, "files")).mkdir()
    paths = SETS["imagenet"].written(files).tolist()
    rows = [{"bytes": Path(path).read_bytes()} for path in paths] * _PARQUET_COPIES
    table, path = pa.table({"image": rows}), Path(folder, "train.parquet")
    parquet.write_table(table, path, row_group_size=100, use_dictionary=False)
    sources = {"as files": files, f"as {table.nbytes / 1e9:.1f} GB of Parquet": path}
    contenders = {title: through_tf_data("imagenet", own) for title, own in sources.items()}
    compare("ImageNet's recipe through tf.data, shuffled", contenders, min(options.rounds, 2), 0)


def measure(name, folder, workers, loader, options):
    paths = SETS[name].written(Path(folder))
    share, title = paths[: len(paths) // CORES], SETS[name].title
    contenders = {
        "OpenCV, handing nothing back": workers.contender("files.bare", name, images=share),
        "augviz through tf.data": through_tf_data(name, folder),
    }
    if name == "imagenet":
        contenders["the same, from its cache"] = through_tf_data(name, folder, _CACHE_GB)
    compare(title, contenders, options.rounds, 0)

    ours = np.array([str(HERE.parent), sysconfig.get_path("purelib")])
    in_loader = partial(loader.contender, workload=name, images=paths, paths=ours)
    contenders = {
        "OpenCV in a DataLoader": in_loader("files.opencv"),
        "augviz in a DataLoader": in_loader("files.augviz"),
    }
    if name == "imagenet":
        contenders["the same, from its cache"] = in_loader("files.augviz_cached")
    compare(title, contenders, options.rounds, 0)
    if name == "imagenet":
        against_torchvision(paths, ours, options)


def against_torchvision(paths, ours, options):
    """Each in a process of its own, whose memory is then measured."""
    names = {"torchvision": "torchvision's ImageFolder", "augviz_normalized": "augviz"}
    names["augviz_on_image_folder"] = "augviz, given that ImageFolder"
    with ExitStack() as stack:
        own = {peer: stack.enter_context(Peers(peers_python(), workers=1)) for peer in names}
        contenders = {
            names[peer]: each.contender(f"files.{peer}", "imagenet", images=paths, paths=ours)
            for peer, each in own.items()
        }
        compare("With ImageNet's normalisation", contenders, options.rounds, 0)
        peaks = [own[peer].peak_memory(contenders[title]) for peer, title in names.items()]
    for title, peak in zip(contenders, peaks, strict=True):
        print(f"  {title:36}{peak / 1e6:9,.0f} MB        {peak / peaks[0]:.2f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SETS)}, parquet. Default: all")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    configure_tensorflow()
    with Peers(peers_python()) as each_core, Peers(peers_python(), workers=1) as one:
        for chosen in given.sets or [*SETS, "parquet"]:
            with tempfile.TemporaryDirectory() as temporary:
                if chosen == "parquet":
                    from_parquet(temporary, given)
                else:
                    measure(chosen, temporary, each_core, one, given)
