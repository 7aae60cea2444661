"""What the app was started with. These are the only paths that it ever reads for a visitor."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from augviz.data.collection import Collection
from augviz.data.opening import open_path
from augviz.data.options import Options
from augviz.data.progress import to_terminal, watching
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
    def of(cls, collection: Collection, policy: str | None) -> "Launch":
        configure_tensorflow()
        if policy is None:
            return cls(collection, None)
        from augviz.analysis.sources import suiting
        from augviz.policy.lookup import find_policy

        chosen = find_policy(policy)
        return cls(suiting(chosen, collection), chosen)

    @classmethod
    def from_command_line(cls) -> "Launch":
        parser = argparse.ArgumentParser(prog="streamlit run app.py --")
        parser.add_argument("data", nargs="?", type=Path)
        parser.add_argument("--policy")
        parser.add_argument("--images", type=Path)
        parser.add_argument("--layout")
        parser.add_argument("--value-range", nargs=2, type=float, metavar=("BLACK", "WHITE"))
        parser.add_argument("--label-frame", default="upright")
        given = parser.parse_args()
        try:
            options = Options(given.layout, given.value_range, given.label_frame)
            with watching(to_terminal):
                return cls.of(open_path(given.data, given.images, options), given.policy)
        except (DataError, PolicyError) as error:
            parser.exit(2, f"Error: {error}\n")
