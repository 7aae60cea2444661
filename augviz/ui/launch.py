"""What the app was started with. These are the only paths that it ever reads for a visitor."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from augviz.data.collection import Collection, open_path
from augviz.environment import configure_tensorflow
from augviz.errors import DataError, PolicyError

if TYPE_CHECKING:
    from augviz.policy import Policy


@dataclass(frozen=True)
class Launch:
    collection: Collection
    policy: "Policy | None"
    """None stands for the starter policy, so that the server is up before TensorFlow is."""

    @classmethod
    def of(cls, data: Path | None, policy: str | None) -> "Launch":
        configure_tensorflow()
        collection = open_path(data)
        if policy is None:
            return cls(collection, None)
        from augviz.policy.lookup import find_policy

        return cls(collection, find_policy(policy))

    @classmethod
    def from_command_line(cls) -> "Launch":
        parser = argparse.ArgumentParser(prog="streamlit run app.py --")
        parser.add_argument("data", nargs="?", type=Path)
        parser.add_argument("--policy")
        arguments = parser.parse_args()
        try:
            return cls.of(arguments.data, arguments.policy)
        except (DataError, PolicyError) as error:
            parser.exit(2, f"Error: {error}\n")
