"""Build, start and look up the probe and the search for a browser tab's dataset."""

from typing import Any, Literal
from urllib.parse import quote
from weakref import WeakKeyDictionary

from augviz.data.collection import Collection
from augviz.pipeline.from_policy.defaults import working_size
from augviz.sizes import Size
from augviz.tuning.models.backbones import hub
from augviz.tuning.probe.conclusion import Conclusion, conclusion
from augviz.tuning.probe.judge_setup import JudgeSetup, backbone_for
from augviz.tuning.probe.probe import Probe, ProbeResult
from augviz.tuning.search.search import Search
from augviz.tuning.splits import splits
from augviz.tuning.splits.splits import Partition
from augviz.ui.shared import runs
from augviz.ui.shared.runs import JobKind, Run
from augviz.ui.state.work_folder import OWNER
from augviz.ui.state.workspace import Workspace

_PARTITIONS: WeakKeyDictionary[Collection, dict[object, tuple[Any, ...]]] = WeakKeyDictionary()


def data_of(workspace: Workspace) -> Collection:
    return splits.labelled(workspace.document.collection)


def run_in(workspace: Workspace, view_name: JobKind) -> Run | None:
    return runs.run_of(workspace, data_of(workspace), view_name)


def probed_in(workspace: Workspace) -> ProbeResult | None:
    return runs.probed_of(workspace, data_of(workspace))


def running_in(workspace: Workspace, view_name: JobKind) -> Run | None:
    return run if (run := run_in(workspace, view_name)) and run.is_running else None


def start_size(workspace: Workspace) -> Size:
    return working_size(workspace.document.policy, data_of(workspace))


def conclusion_of(workspace: Workspace, probed: ProbeResult) -> Conclusion:
    return conclusion(probed, workspace.document.policy, start_size(workspace))


def next_step(probed: ProbeResult, concluded: Conclusion) -> Literal["fix", "search"] | None:
    """Return what the conclusion's button does, or None if the probe should be run again."""
    if concluded.needed:
        return "fix"
    is_usable = probed.is_of_classes and probed.clean.has_learnt and not concluded.is_stale
    return "search" if is_usable else None


def partition_for(workspace: Workspace, view_name: JobKind) -> Partition:
    """Return the dataset's splits. Raises DataError if the images lack suitable classes."""
    collection = data_of(workspace)
    model = workspace.launch.tuning.model if view_name == "probe" else None
    known = _PARTITIONS.setdefault(collection, {})
    # The cached value leaves out the collection, or it would keep its own weak key alive.
    if model not in known:
        known[model] = splits.for_judge(collection, model)[1:]
    return Partition(collection, *known[model])


def backbone_in(workspace: Workspace) -> str:
    """Return the name of the chosen backbone, which may still have to be downloaded."""
    chosen = workspace.document.choices.backbone or workspace.launch.tuning.backbone
    return chosen or hub.NONE


def search_in(workspace: Workspace, minutes: float = 0) -> Search:
    policy, partition = workspace.document.policy, partition_for(workspace, "search")
    network, storage = workspace.document.choices, storage_of(workspace)
    backbone = backbone_for(backbone_in(workspace))
    return Search.of(policy, partition, storage, minutes, network.side, network.epochs, backbone)


def storage_of(workspace: Workspace) -> str | None:
    """Return the address of the database for this user's searches.

    The owner shares searches with `augviz tune`. A visitor's are kept with their saved work.
    """
    named, autosave = workspace.launch.tuning.storage, workspace.autosave
    if named or not autosave or workspace.person == OWNER:
        return named
    return f"sqlite:///{quote(str(autosave.folder.path / 'studies.sqlite3'))}"


def start(workspace: Workspace, view_name: JobKind, minutes: float) -> None:
    workspace.require_current_files()
    partition, policy = partition_for(workspace, view_name), workspace.document.policy
    task: Search | Probe
    if view_name == "search":
        task = search_in(workspace, minutes)
    else:
        network, model = workspace.document.choices, workspace.launch.tuning.model
        backbone = backbone_for(backbone_in(workspace)) if partition.class_names else None
        setup = JudgeSetup.of(policy, partition, model, backbone, network.side, network.epochs)
        task = Probe.of(policy, partition, setup)
    runs.start(workspace, view_name, task, partition)
