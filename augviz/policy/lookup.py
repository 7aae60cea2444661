"""Find the policy that a `--policy` option names."""

import json
from pathlib import Path

from augviz.errors import PolicyError, unknown
from augviz.output.own_files import MANIFEST
from augviz.policy.policy import Policy
from augviz.policy.presets import PRESETS, STARTER
from augviz.policy.timm import is_timm_string

_MOST_BYTES = 2 * 10**6


def find_policy(name: str | None) -> Policy:
    """Return the policy in a file or a manifest, or else that of a preset or a timm string.

    Without a name, return the policy that the app opens with.
    """
    if name is None:
        return Policy.from_dict(STARTER)
    path = Path(name)
    if (name in PRESETS or is_timm_string(name)) and not path.is_file():
        return Policy.preset(name)
    if path.name.startswith(MANIFEST) and path.is_file():
        return _in_manifest(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        raise PolicyError(f"A policy is JSON. To translate {path.name}, use augviz import.")
    if path.suffix or path.name != name or path.exists():
        return Policy.load(path)
    raise PolicyError(
        f"There is no such policy file, and it is an {unknown('preset', name, PRESETS)}"
    )


def _in_manifest(path: Path) -> Policy:
    try:
        with path.open("rb") as file:
            document = json.loads(file.readline(_MOST_BYTES))["policy"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise PolicyError(f"The first line of {path.name} holds no policy.") from None
    return Policy.from_dict(document)
