"""A tab's view of the probe and the search of its dataset."""

from typing import Any, Literal
from urllib.parse import quote
from weakref import WeakKeyDictionary

from augviz.data.collection import Collection
from augviz.pipeline.from_policy.defaults import working_size
from augviz.sizes import Size
from augviz.tuning.models.backbones import hub
from augviz.tuning.probe.conclusion import Conclusion, conclusion
from augviz.tuning.probe.judge_setup import JudgeSetup, backbone_for
from augviz.tuning.probe.probe import Probe, Probed
from augviz.tuning.search.search import Search
from augviz.tuning.splits import splits
from augviz.tuning.splits.splits import Partition
from augviz.ui.shared import runs
from augviz.ui.shared.runs import Level, Run
from augviz.ui.state.work_folder import OWNER
from augviz.ui.state.workspace import Workspace

_PARTITIONS: WeakKeyDictionary[Collection, dict[object, tuple[Any, ...]]] = WeakKeyDictionary()


def data_of(workspace: Workspace) -> Collection:
    return splits.labelled(workspace.document.collection)


def run_in(workspace: Workspace, level: Level) -> Run | None:
    return runs.run_of(workspace, data_of(workspace), level)


def probed_in(workspace: Workspace) -> Probed | None:
    return runs.probed_of(workspace, data_of(workspace))


def running_in(workspace: Workspace, level: Level) -> Run | None:
    return run if (run := run_in(workspace, level)) and run.is_running else None


def start_size(workspace: Workspace) -> Size:
    return working_size(workspace.document.policy, data_of(workspace))


def conclusion_of(workspace: Workspace, probed: Probed) -> Conclusion:
    return conclusion(probed, workspace.document.policy, start_size(workspace))


def next_step(probed: Probed, concluded: Conclusion) -> Literal["fix", "search"] | None:
    """What the conclusion's button does. With None, the next step is to run the probe again."""
    if concluded.needed:
        return "fix"
    is_usable = probed.is_of_classes and probed.clean.has_learnt and not concluded.is_stale
    return "search" if is_usable else None


def partition_for(workspace: Workspace, level: Level) -> Partition:
    """Raises DataError if the images do not have the classes for it."""
    collection = data_of(workspace)
    model = workspace.launch.tuning.model if level == "probe" else None
    known = _PARTITIONS.setdefault(collection, {})
    if model not in known:  # kept without the collection, which would keep its own key alive
        known[model] = splits.for_judge(collection, model)[1:]
    return Partition(collection, *known[model])


def backbone_in(workspace: Workspace) -> str:
    """It may still have to be downloaded."""
    chosen = workspace.document.choices.backbone or workspace.launch.tuning.backbone
    return chosen or hub.NONE


def search_in(workspace: Workspace, minutes: float = 0) -> Search:
    policy, partition = workspace.document.policy, partition_for(workspace, "search")
    network, storage = workspace.document.choices, storage_of(workspace)
    backbone = backbone_for(backbone_in(workspace))
    return Search.of(policy, partition, storage, minutes, network.side, network.epochs, backbone)


def storage_of(workspace: Workspace) -> str | None:
    """The owner shares studies with `augviz tune`. A visitor's lie with their other work."""
    named, autosave = workspace.launch.tuning.storage, workspace.autosave
    if named or not autosave or workspace.person == OWNER:
        return named
    return f"sqlite:///{quote(str(autosave.folder.path / 'studies.sqlite3'))}"


def start(workspace: Workspace, level: Level, minutes: float) -> None:
    workspace.require_current_files()
    partition, policy = partition_for(workspace, level), workspace.document.policy
    task: Search | Probe
    if level == "search":
        task = search_in(workspace, minutes)
    else:
        network, model = workspace.document.choices, workspace.launch.tuning.model
        backbone = backbone_for(backbone_in(workspace)) if partition.class_names else None
        setup = JudgeSetup.of(policy, partition, model, backbone, network.side, network.epochs)
        task = Probe.of(policy, partition, setup)
    runs.start(workspace, level, task, partition)
