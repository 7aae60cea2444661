"""A finished probe as a file: JSON for its findings, and arrays for its judge. It holds no code."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from augviz.policy import Policy
from augviz.sizes import Size
from augviz.tuning.figures import Baseline, Figures
from augviz.tuning.head import Head
from augviz.tuning.judges import BackboneJudge, Judge, Pretrained, SmallJudge
from augviz.tuning.probe import Cell, Probed

VERSION = 1


class FinishedProbe(NamedTuple):
    policy: Policy
    source: Size
    probed: Probed
    files: str
    """Stands for the images and labels as they were."""


def write(path: Path, finished: FinishedProbe) -> None:
    probed = finished.probed
    judge, arrays = _judge_as_data(probed.judge)
    rows = {
        name: [(cell.meant.to_dict(), cell.run.to_dict(), cell.figures) for cell in cells]
        for name, cells in probed.rows.items()
    }
    data = finished._asdict() | {"version": VERSION, "policy": finished.policy.to_dict()}
    data["probed"] = probed._asdict() | {"judge": judge, "ids": probed.ids, "rows": rows}
    text = json.dumps(data, default=lambda value: value.tolist())
    with path.open("wb") as file:
        np.savez(file, *arrays, findings=np.frombuffer(text.encode(), np.uint8))


def read(path: Path) -> FinishedProbe:
    """Raises OSError, or ValueError for a file that this version cannot read."""
    try:
        with np.load(path, allow_pickle=False) as file:
            data = json.loads(file["findings"].tobytes())
            arrays = [file[f"arr_{n}"] for n in range(len(file.files) - 1)]
        if data["version"] != VERSION:
            raise ValueError("another version")
        given, figures = data["probed"], TypeAdapter(Figures).validate_python
        rows = {
            name: [Cell(Policy.from_dict(a), Policy.from_dict(b), figures(c)) for a, b, c in cells]
            for name, cells in given["rows"].items()
        }
        parts = {"rows": rows, "ids": np.int64(given["ids"]), "clean": Baseline(*given["clean"])}
        probed = Probed(**given | parts | {"judge": _judge(given["judge"], arrays)})
        policy = Policy.from_dict(data["policy"])
        return FinishedProbe(policy, Size(*data["source"]), probed, data["files"])
    except OSError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise ValueError(str(error)) from None


def _judge_as_data(judge: Judge | None) -> tuple[dict[str, Any] | None, list[np.ndarray]]:
    """A user's own model is named on the command line alone, so it is left out."""
    if not isinstance(judge, BackboneJudge | SmallJudge):
        return None, []
    data: dict[str, Any] = {"size": judge.size, "classes": judge.class_names}
    if isinstance(judge, SmallJudge):
        return data, judge.weights
    return data | {"backbone": [*map(str, judge.pretrained)]}, list(judge.head)


def _judge(data: dict[str, Any] | None, arrays: list[np.ndarray]) -> Judge | None:
    if not data:
        return None
    if "backbone" not in data:
        return SmallJudge(Size(*data["size"]), data["classes"], arrays)
    backbone = Pretrained(data["backbone"][0], Path(data["backbone"][1]))
    judge = BackboneJudge(backbone, Size(*data["size"]), data["classes"], Head(*arrays))
    return judge if backbone.folder.is_dir() else None
