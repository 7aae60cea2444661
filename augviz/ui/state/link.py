"""The format of a link, which holds a tab's policy and view settings.

A link is "v1." followed by zlib-compressed JSON in URL-safe Base64. It goes in the URL's fragment,
so no proxy logs it. It holds no picture, and cannot make the server open a path.
"""

import base64
import re
import zlib
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from augviz.errors import DataError
from augviz.pipeline import Change
from augviz.ui.state.document import MAX_NAME, MOST_KEPT
from augviz.ui.state.view import Layers, TrainingStep, ViewSettings

VERSION = 1
MOST_POLICIES = 4 * MOST_KEPT
MAX_LENGTH = 16_000
_MAX_UNPACKED = 400_000
_Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
_DAMAGED = "This link is damaged. It may have been cut short when it was copied."


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Origin(_Strict):
    """The images that the link was made on."""

    kind: Literal["launch", "upload", "samples", "pair"]
    fingerprint: str
    count: Annotated[int, Field(ge=0, lt=2**53)]
    reading: dict[str, Any] = {}
    """The images' reading options. These choose among the dataset's files, and open no others."""
    key: str = ""
    """For uploads, the key by which the server finds them while some tab has them open."""


class Inspected(_Strict):
    """The sample that was open on the Inspect page."""

    typed: Annotated[list[str], Field(min_length=3, max_length=70)]
    layers: Layers = frozenset()
    changes: dict[str, Change] = {}
    step: TrainingStep = 0
    policy: dict[str, Any] | None = None
    """The sample's policy, if it differs from the link's policy."""


class Link(_Strict):
    policy: dict[str, Any]
    origin: Origin
    look: ViewSettings = ViewSettings()
    kept: Annotated[dict[_Name, dict[str, Any]], Field(max_length=MOST_POLICIES)] = {}
    inspected: Inspected | None = None
    has_inferred_pairs: bool = False
    """Whether the policy's flip pairs were inferred from the dataset, and not set by the user."""


def written(link: Link) -> str:
    packed = zlib.compress(link.model_dump_json(exclude_defaults=True).encode(), 9)
    return f"v{VERSION}.{base64.urlsafe_b64encode(packed).decode().rstrip('=')}"


def read(text: str) -> Link:
    if len(text) > MAX_LENGTH:
        raise DataError(f"This link is too long: augviz reads up to {MAX_LENGTH:,} characters.")
    if not (found := re.fullmatch(r"v(\d{1,6})\.(.*)", text, re.ASCII)):
        raise DataError(_DAMAGED)
    if int(found[1]) > VERSION:
        raise DataError(
            f"This link has version {found[1]}, and this augviz reads up to version {VERSION}. "
            "Please upgrade augviz to open it."
        )
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(base64.urlsafe_b64decode(found[2] + "=="), _MAX_UNPACKED)
        if len(content) == _MAX_UNPACKED:
            raise DataError("This link holds more than augviz reads.")
        if unpacker.eof:
            return Link.model_validate_json(content)
    except DataError:
        raise
    except (ValueError, ValidationError, zlib.error):
        pass
    raise DataError(_DAMAGED)
