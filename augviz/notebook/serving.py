"""The entry point of the process that `RunningApp` starts."""

import os
import pickle
import sys
import threading
from pathlib import Path

from augviz.data.collection import Collection
from augviz.data.scanning.tree import FileTree
from augviz.data.sources.opening import samples
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline.from_policy.defaults import collection_for, opening_policy
from augviz.runtime.environment import configure_tensorflow
from augviz.ui.server.serving import serve
from augviz.ui.state.launch import Launch


def serve_from(launch_file: str) -> None:
    """Serve the app with the data and pipeline that the notebook pickled into `launch_file`."""
    threading.Thread(target=_end_with_the_notebook, daemon=True).start()
    configure_tensorflow()
    images, title, options, policy, address, port, headless = pickle.loads(
        Path(launch_file).read_bytes()
    )
    if isinstance(images, FileTree):
        collection = Collection(title, images, options)
    else:
        collection = Collection(title, images.tree(), options, images) if images else samples()
    own = OwnPipeline.open(address, collection) if address else None
    collection = own.code.collection if own else collection
    launch = Launch(
        policy := policy or opening_policy(collection), collection_for(policy, collection), own=own
    )
    serve(launch, port=port, host=None, headless=headless)


def _end_with_the_notebook() -> None:
    """Exit when stdin closes, which happens even if a killed kernel runs no exit handler."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
