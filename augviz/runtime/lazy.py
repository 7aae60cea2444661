"""Libraries that are slow to import, and so are imported on first use.

A policy then validates, `--help` prints and the app draws its controls without waiting for them.
"""

from typing import TYPE_CHECKING

from wrapt import lazy_import

__all__ = ["keras", "matplotlib", "tf"]

if TYPE_CHECKING:
    import keras
    import matplotlib
    import tensorflow as tf
else:
    keras, tf = lazy_import("keras"), lazy_import("tensorflow")
    matplotlib = lazy_import("matplotlib")
