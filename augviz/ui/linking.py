"""Make a link of a workspace, and bring a workspace to where a link says."""

from contextlib import suppress
from dataclasses import replace

from augviz.analysis.inspection.case import find_pick, read_number
from augviz.data.collection import Collection
from augviz.data.opening import sample_pair, samples
from augviz.errors import DataError, PolicyError
from augviz.policy import Policy
from augviz.policy.policy import setting
from augviz.ui import link
from augviz.ui.joints import has_inferred_pairs
from augviz.ui.link import Inspected, Link, Origin
from augviz.ui.subject import Subject
from augviz.ui.workspace import Workspace


def link_of(workspace: Workspace) -> str:
    """Past the limit it leaves out the kept policies, and is empty if that is not enough."""
    whole = Link(
        policy=workspace.policy.to_dict(),
        origin=_origin(workspace),
        look=workspace.look,
        kept={
            name: policy.to_dict()
            for name, policy in list(workspace.kept.items())[: link.MOST_POLICIES]
        },
        inspected=_inspected(workspace),
        has_inferred_pairs=has_inferred_pairs(workspace),
    )
    pinned = {name: each for name, each in whole.kept.items() if name == workspace.look.pinned}
    texts = (link.written(whole.model_copy(update={"kept": k})) for k in (whole.kept, pinned, {}))
    return next((text for text in texts if len(text) <= link.MAX_LENGTH), "")


def follow(workspace: Workspace, text: str) -> None:
    """What cannot be restored is said in the workspace's `notice`."""
    try:
        given = link.read(text)
        policy = Policy.from_dict(given.policy)
        kept = {name: Policy.from_dict(each) for name, each in given.kept.items()}
    except DataError as error:
        workspace.notice = f"{error} Nothing was taken from it."
        return
    except PolicyError as error:
        workspace.notice = f"This link's policy cannot be read, so nothing was taken. {error}"
        return
    workspace.edit(lambda _: policy)
    workspace.inferred_pairs = setting(policy, "flip_pairs") if given.has_inferred_pairs else None
    workspace.take_in(kept)
    collection = _collection(workspace, given.origin)
    workspace.use(collection or workspace.collection)
    workspace.look, workspace.subject = given.look, None
    if collection is None:
        workspace.awaited = given.origin.fingerprint, given.look
        workspace.look = given.look.on(workspace.collection)
        workspace.notice = _lacking(given.origin, workspace.collection)
    elif given.inspected:
        with suppress(DataError, PolicyError):  # Inspect then opens on the first tile
            workspace.subject = _subject(workspace, given.inspected)


def _origin(workspace: Workspace) -> Origin:
    shown = workspace.collection
    is_launched = shown.tree is workspace.launched.tree
    kind = "launch" if is_launched else "upload" if workspace.uploads else "pair"
    return Origin.model_validate(
        {
            "kind": "samples" if shown.is_built_in else kind,
            "fingerprint": shown.fingerprint,
            "count": len(shown.photos),
        }
    )


def _collection(workspace: Workspace, origin: Origin) -> Collection | None:
    for each in (workspace.collection, workspace.launched):
        if each.fingerprint == origin.fingerprint:
            return each
    built_in = {"samples": samples, "pair": sample_pair}.get(origin.kind)
    return built_in() if built_in else None


def _lacking(origin: Origin, shown: Collection) -> str:
    images = f"{origin.count:,} image{'s' * (origin.count != 1)}"
    made_on = (
        f"{images} that its author uploaded, and links do not carry uploads"
        if origin.kind == "upload"
        else f"a dataset of {images} that this server was not started with"
    )
    return (
        f"This link was made on {made_on}. You see its policy on {shown.title}. Upload the same "
        "files to get the same pictures."
    )


def _inspected(workspace: Workspace) -> Inspected | None:
    subject = workspace.subject
    if not subject or subject.bundle or subject.collection is not workspace.collection:
        return None
    is_stale = not subject.pinned_by and subject.policy != workspace.policy
    return Inspected.model_validate(
        {
            "typed": subject.typed,
            "layers": subject.layers,
            "changes": {} if is_stale else subject.changes,
            "step": subject.step,
            "policy": subject.policy.to_dict() if subject.pinned_by else None,
        }
    )


def _subject(workspace: Workspace, given: Inspected) -> Subject:
    seed, epoch = read_number(given.typed[0], "seed"), read_number(given.typed[1], "epoch")
    picks = tuple(find_pick(workspace.collection, text, epoch) for text in given.typed[2:])
    subject = Subject(workspace.policy, seed, given.layers, picks, workspace.collection)
    if given.policy:
        subject = replace(subject, policy=Policy.from_dict(given.policy), pinned_by="link")
    return replace(subject, changes=given.changes, step=given.step)
