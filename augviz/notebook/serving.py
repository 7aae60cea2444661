"""The app's own process, for `RunningApp`."""

import os
import pickle
import sys
import threading
from pathlib import Path

from augviz.data.collection import Collection
from augviz.data.scanning.tree import Tree
from augviz.data.sources.opening import samples
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline.from_policy.defaults import opening_policy, suiting
from augviz.runtime.environment import configure_tensorflow
from augviz.ui.server.serving import serve
from augviz.ui.state.launch import Launch


def serve_from(orders: str) -> None:
    """`orders` is the file that the notebook's process has written."""
    threading.Thread(target=_end_with_the_notebook, daemon=True).start()
    configure_tensorflow()
    images, title, options, policy, address, port, headless = pickle.loads(
        Path(orders).read_bytes()
    )
    if isinstance(images, Tree):
        collection = Collection(title, images, options)
    else:
        collection = Collection(title, images.tree(), options, images) if images else samples()
    own = OwnPipeline.open(address, collection) if address else None
    collection = own.code.collection if own else collection
    launch = Launch(
        policy := policy or opening_policy(collection), suiting(policy, collection), own=own
    )
    serve(launch, port=port, host=None, headless=headless)


def _end_with_the_notebook() -> None:
    """A kernel that is killed runs no exit handler, but its end of this pipe closes."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
