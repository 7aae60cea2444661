"""The paths of files that are at the top of a checkout, but inside an installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def _either(packaged: str, in_checkout: str) -> Path:
    return _PACKAGE / packaged if (_PACKAGE / packaged).exists() else _PACKAGE.parent / in_checkout


SAMPLES = _either("sample_images", "sample_images")
STREAMLIT_CONFIG = _either("ui/config.toml", ".streamlit/config.toml")
