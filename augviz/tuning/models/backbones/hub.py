"""Find a backbone's files, in a local folder or on the Hugging Face hub.

Only `fetch` and `download_bytes` use the network.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from augviz.data.storage.files import Stamp, stamp_of
from augviz.errors import DataError, shorten
from augviz.tuning.models.backbones.backbone import CONFIG, PREPROCESSING, WEIGHTS, architecture_of
from augviz.tuning.progress import Progress, ProgressCallback

USUAL, NONE = "timm/resnet18.a1_in1k", "none"
USUAL_MEGABYTES = 47
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def is_on_hub(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name))


def local_folder(name: str) -> Path | None:
    """Return the backbone's local folder, or None if it still has to be downloaded."""
    from huggingface_hub import try_to_load_from_cache

    if (folder := Path(name)).is_dir():
        if not all((folder / file).is_file() for file in (CONFIG, WEIGHTS)):
            raise DataError(f"The backbone {name} must hold {CONFIG} and {WEIGHTS}.")
        return folder.absolute()
    if not is_on_hub(name):
        raise DataError(
            f"The backbone {shorten(name)} is neither a folder nor a name on the hub, "
            f"such as {USUAL}."
        )
    found = [try_to_load_from_cache(name, file) for file in (CONFIG, WEIGHTS)]
    # Another program may have cached the model without the file that holds its mean and std.
    if _has_preprocessing(name) and try_to_load_from_cache(name, PREPROCESSING) is None:
        return None
    return Path(str(found[1])).parent if all(isinstance(each, str) for each in found) else None


def identity(name: str) -> str:
    """Return a string that identifies the backbone on any machine.

    A hub model is identified by its name, and a local folder by a digest of its files.
    """
    if not (folder := Path(name)).is_dir():
        return name.removeprefix("timm/")
    files = (folder / file for file in (CONFIG, WEIGHTS, PREPROCESSING))
    digests = [_digest(file, stamp_of(file)) for file in files if file.is_file()]
    return sha256("".join(digests).encode()).hexdigest()[:12]


@lru_cache(maxsize=32)  # the app asks at every rerun
def _digest(file: Path, _stamp: Stamp) -> str:
    try:
        with file.open("rb") as stream:
            return file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"Cannot read {file}: {error.strerror}.") from None


def _has_preprocessing(name: str) -> bool:
    """Whether the model has a separate preprocessing file. timm keeps that in the config."""
    return not name.startswith("timm/")


def download_bytes(name: str) -> int:
    """Ask the hub for the size of the backbone's weights."""
    from huggingface_hub import hf_hub_download

    with _explaining(name):
        return hf_hub_download(name, WEIGHTS, dry_run=True).file_size or 0


def fetch(name: str, on_progress: ProgressCallback) -> Path:
    """Return the backbone's folder, after downloading its files if necessary."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(disable=True)
            self.total, self.n = total, initial

        def update(self, n: float | None = 1) -> None:
            self.n += int(n or 0)
            sizes = f"{self.n / 10**6:,.0f} of {(self.total or 0) / 10**6:,.0f} MB"
            on_progress(Progress(f"Downloading {name}: {sizes}", self.n / (self.total or 1e99)))

    if folder := local_folder(name):
        return folder
    on_progress(Progress(f"Downloading {name}"))
    with _explaining(name):
        folder = Path(hf_hub_download(name, CONFIG, tqdm_class=Bar)).parent
        architecture_of(name, folder)  # refuse an unsupported model before the large download
        with suppress(EntryNotFoundError):
            if _has_preprocessing(name):
                hf_hub_download(name, PREPROCESSING, tqdm_class=Bar)
        return Path(hf_hub_download(name, WEIGHTS, tqdm_class=Bar)).parent


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    """Turn any failure of a download into a DataError that says what to do."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # the hub client and its HTTP library raise different types
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = "the hub cannot be reached"
        if status in (401, 403, 404):
            cause = f"the hub has no such model with {WEIGHTS}, or it needs a token ({status})"
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        raise DataError(
            f"Cannot download {name}: {cause}. "
            f"Use --backbone {NONE} for a small network that needs no download."
        ) from None
