"""Find a backbone's files, in a folder or from the Hugging Face hub. Only `fetch` and
`download_bytes` use the network."""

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
from augviz.tuning.progress import Progress, Tell

USUAL, NONE = "timm/resnet18.a1_in1k", "none"
USUAL_MEGABYTES = 47
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def is_on_hub(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name))


def at_hand(name: str) -> Path | None:
    """Its folder, if it is one or was fetched before."""
    from huggingface_hub import try_to_load_from_cache

    if (folder := Path(name)).is_dir():
        if not all((folder / file).is_file() for file in (CONFIG, WEIGHTS)):
            raise DataError(f"The backbone {name} must hold {CONFIG} and {WEIGHTS}.")
        return folder.absolute()
    if not is_on_hub(name):
        raise DataError(
            f"The backbone {shorten(name)} is no folder, and no name on the hub such as {USUAL}."
        )
    found = [try_to_load_from_cache(name, file) for file in (CONFIG, WEIGHTS)]
    # Another program may have fetched it without the file that gives its mean and deviation.
    if _has_preprocessing(name) and try_to_load_from_cache(name, PREPROCESSING) is None:
        return None
    return Path(str(found[1])).parent if all(isinstance(each, str) for each in found) else None


def identity(name: str) -> str:
    """What tells it from every other backbone, on any machine. A folder is known by its files."""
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
    """A model of timm's states it in its config."""
    return not name.startswith("timm/")


def download_bytes(name: str) -> int:
    from huggingface_hub import hf_hub_download

    with _explaining(name):
        return hf_hub_download(name, WEIGHTS, dry_run=True).file_size or 0


def fetch(name: str, tell: Tell) -> Path:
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
            tell(Progress(f"Downloading {name}: {sizes}", self.n / (self.total or 1e99)))

    if folder := at_hand(name):
        return folder
    tell(Progress(f"Downloading {name}"))
    with _explaining(name):
        folder = Path(hf_hub_download(name, CONFIG, tqdm_class=Bar)).parent
        architecture_of(name, folder)  # a refusal should not wait for the weights
        with suppress(EntryNotFoundError):
            if _has_preprocessing(name):
                hf_hub_download(name, PREPROCESSING, tqdm_class=Bar)
        return Path(hf_hub_download(name, WEIGHTS, tqdm_class=Bar)).parent


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # the client has its own errors, and so has what it is built on
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = "the hub cannot be reached"
        if status in (401, 403, 404):
            cause = f"the hub has no such model with {WEIGHTS}, or it needs a token ({status})"
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        raise DataError(
            f"Cannot download {name}: {cause}. With --backbone {NONE}, a small network serves."
        ) from None
