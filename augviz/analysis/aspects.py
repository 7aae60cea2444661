"""What can be shown of a pair. The app needs these names before TensorFlow has loaded."""

from typing import Literal

Aspect = Literal["a", "b", "flicker", "flow", "warped", "error"]
