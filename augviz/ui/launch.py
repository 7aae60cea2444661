"""What the app was started with. These are the only paths that it ever reads for a visitor."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from augviz.analysis.tuning.options import OwnModel, Tuning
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
    tuning: Tuning

    @classmethod
    def of(cls, collection: Collection, policy: str | None, tuning: Tuning) -> "Launch":
        configure_tensorflow()
        if tuning.storage:
            from augviz.analysis.tuning.storage import Storage

            Storage(tuning.storage).opened()
        if policy is None:
            return cls(collection, None, tuning)
        from augviz.analysis.sources import suiting
        from augviz.policy.lookup import find_policy

        chosen = find_policy(policy)
        return cls(suiting(chosen, collection), chosen, tuning)

    @classmethod
    def from_command_line(cls) -> "Launch":
        parser = argparse.ArgumentParser(prog="streamlit run app.py --")
        parser.add_argument("data", nargs="?", type=Path)
        parser.add_argument("--policy")
        parser.add_argument("--images", type=Path)
        parser.add_argument("--layout")
        parser.add_argument("--value-range", nargs=2, type=float, metavar=("BLACK", "WHITE"))
        parser.add_argument("--label-frame", default="upright")
        parser.add_argument("--model", type=Path)
        parser.add_argument("--model-range", nargs=2, type=float, metavar=("BLACK", "WHITE"))
        parser.add_argument("--model-classes", type=Path)
        parser.add_argument("--model-size", nargs=2, type=int, metavar=("HEIGHT", "WIDTH"))
        parser.add_argument("--storage", default=os.environ.get("AUGVIZ_STORAGE"))
        given = parser.parse_args()
        try:
            options = Options(given.layout, given.value_range, given.label_frame)
            model = OwnModel.given(
                given.model, given.model_range, given.model_classes, given.model_size
            )
            with watching(to_terminal):
                collection = open_path(given.data, given.images, options)
            return cls.of(collection, given.policy, Tuning(model, given.storage))
        except (DataError, PolicyError) as error:
            parser.exit(2, f"Error: {error}\n")
