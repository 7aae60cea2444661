"""Save and load a finished probe.

The file is an .npz archive with JSON for the findings and arrays for the judge. It holds no code.
"""

import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from augviz.policy import Policy
from augviz.sizes import Size
from augviz.tuning.models.head import Head
from augviz.tuning.models.judges import BackboneJudge, Judge, Pretrained, SmallJudge
from augviz.tuning.probe import class_swaps
from augviz.tuning.probe.probe import Measurement, ProbeResult
from augviz.tuning.probe.verdicts import Baseline, ProbeScores

VERSION = 2
"""Version 1 lacked the classes that an op swaps, and the measurements of single steps."""
_SCORES = TypeAdapter(ProbeScores)


class FinishedProbe(NamedTuple):
    policy: Policy
    source: Size
    probed: ProbeResult
    files: str
    """A fingerprint of the images and labels at the time of the probe."""


def write(path: Path, finished: FinishedProbe) -> None:
    probed = finished.probed
    judge, arrays = _judge_as_data(probed.judge)
    rows = {
        name: list(map(_measurement_as_data, measurements))
        for name, measurements in probed.rows.items()
    }
    steps = {key: _measurement_as_data(measurement) for key, measurement in probed.steps.items()}
    data = finished._asdict() | {"version": VERSION, "policy": finished.policy.to_dict()}
    data["probed"] = probed._asdict() | {"judge": judge, "rows": rows, "steps": steps}
    text = json.dumps(data, default=lambda value: value.tolist())
    with path.open("wb") as file:
        np.savez(file, *arrays, findings=np.frombuffer(text.encode(), np.uint8))


def read(path: Path) -> FinishedProbe:
    """Load a probe. Raises OSError, or ValueError for a file that this version cannot read."""
    try:
        with np.load(path, allow_pickle=False) as file:
            data = json.loads(file["findings"].tobytes())
            arrays = [file[f"arr_{n}"] for n in range(len(file.files) - 1)]
        if data["version"] not in (1, VERSION):
            raise ValueError("another version")
        given = data["probed"]
        clean = Baseline(*given["clean"])
        rows = {
            name: [_measurement(*each) for each in measurements]
            for name, measurements in given["rows"].items()
        }
        if data["version"] == 1 and clean.metric == "accuracy":
            rows = {name: [_with_moves(each, clean) for each in row] for name, row in rows.items()}
        steps = {key: _measurement(*each) for key, each in given.get("steps", {}).items()}
        parts = {"rows": rows, "steps": steps, "ids": np.int64(given["ids"]), "clean": clean}
        probed = ProbeResult(**given | parts | {"judge": _judge(given["judge"], arrays)})
        policy = Policy.from_dict(data["policy"])
        return FinishedProbe(policy, Size(*data["source"]), probed, data["files"])
    except OSError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise ValueError(str(error)) from None


def _measurement_as_data(measurement: Measurement) -> tuple[object, ...]:
    return measurement.meant.to_dict(), measurement.run.to_dict(), measurement.scores


def _measurement(meant: dict[str, Any], run: dict[str, Any], scores: object) -> Measurement:
    return Measurement(
        Policy.from_dict(meant), Policy.from_dict(run), _SCORES.validate_python(scores)
    )


def _with_moves(measurement: Measurement, clean: Baseline) -> Measurement:
    """Add the class swaps that version 1 did not store, by deriving them from its failures.

    Otherwise an old probe could recommend an op that swaps classes.
    """
    scores, answers = measurement.scores, {}
    for each in clean.classes if not measurement.run.partners else ():
        name, accuracy = str(each["name"]), each.get("accuracy")
        rows = [row for row in clean.rows_of[name] if row < scores.images]
        answers[name] = own = Counter(scores.failures[n] for n in rows if n in scores.failures)
        right = round(len(rows) * (accuracy if isinstance(accuracy, float) else 1))
        own[name] = max(0, right - own.total())
    return measurement._replace(scores=scores._replace(moves=class_swaps.moves_in(answers)))


def _judge_as_data(judge: Judge | None) -> tuple[dict[str, Any] | None, list[np.ndarray]]:
    """Return the judge's settings and weights. The user's own model is never saved.

    Only the command line may name such a model.
    """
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
