"""Write a user's file, and open the pipeline in it."""

import sys
from contextlib import contextmanager
from textwrap import dedent

from helpers import ROOT

from augviz.interop.own_pipeline import OwnPipeline

_VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
_PEERS = ROOT / ".venv-peers/lib" / _VERSION / "site-packages"
_HEAD = f"import sys; sys.path.append({str(_PEERS)!r}); import random, time, numpy as np\n"


def written(folder, text):
    """It can import the optional libraries."""
    (folder / "train.py").write_text(_HEAD + dedent(text).lstrip("\n"), encoding="utf-8")
    return f"{folder / 'train.py'}:transform"


@contextmanager
def opened(folder, text, collection):
    pipeline = OwnPipeline.open(written(folder, text), collection)
    try:
        yield pipeline
    finally:
        pipeline.code.close()
