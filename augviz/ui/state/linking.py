"""Turn a document into a link, and apply a link to a document."""

from contextlib import suppress
from dataclasses import replace

from augviz.data.collection import Collection
from augviz.data.sources.opening import sample_pair, samples
from augviz.debugging.case import find_pick, read_number
from augviz.errors import DataError, PolicyError
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.text import counted
from augviz.ui.state import link
from augviz.ui.state.document import Document, PendingLink, read_as
from augviz.ui.state.link import Inspected, Link, Origin
from augviz.ui.state.selection import Selection
from augviz.ui.state.workspace import open_workspaces


def link_of(document: Document, launched: Collection) -> str:
    """Return the document's link.

    If the link is too long, pinned policies are left out. If it is still too long, the result is
    "".
    """
    kept = list(document.kept.items())[: link.MOST_POLICIES]
    # Keep naming the missing images, so that a reload still waits for them. This ends once the user
    # changes the view on their own images.
    awaited = document.awaited if document.notice else None
    if awaited and awaited.view.on(document.collection) != document.view:
        awaited = None
    whole = Link(
        policy=document.policy.to_dict(),
        origin=awaited.origin if awaited else _origin(document, launched),
        look=awaited.view if awaited else document.view,
        kept={name: policy.to_dict() for name, policy in kept},
        inspected=_inspected(document),
    )
    pinned = {name: each for name, each in whole.kept.items() if name == document.view.pinned}
    texts = (link.written(whole.model_copy(update={"kept": k})) for k in (whole.kept, pinned, {}))
    return next((text for text in texts if len(text) <= link.MAX_LENGTH), "")


def following(document: Document, text: str, launched: Collection) -> Document:
    """Apply a link to the document. The result's `notice` says what could not be restored."""
    try:
        given = link.read(text)
        policy = Policy.from_dict(given.policy)
        kept = {name: Policy.from_dict(each) for name, each in given.kept.items()}
    except DataError as error:
        return document.but(notice=f"{error} The link was ignored.")
    except PolicyError as error:
        return document.but(notice=f"This link's policy cannot be read, so it was ignored. {error}")
    policy = changed(policy, flip_pairs=None) if given.has_inferred_pairs else policy
    collection = _collection(given.origin, document.collection, launched)
    # Use the author's uploads only if the reader has no uploads of their own.
    if not (collection or document.uploads) and (author := _with_uploads(given.origin.key)):
        collection = read_as(author.collection, given.origin.reading, given.origin.fingerprint)
        document = document.but(uploads=author.uploads) if collection else document
    # A link made on the user's own pipeline holds the unchanged policy, so that stays in view.
    document = document if policy == document.policy else document.edited(policy)
    document = document.also_keeping(kept).using(collection or document.collection)
    document = document.but(view=given.look, selection=None, notice="")
    if collection is None:
        return document.but(
            view=given.look.on(document.collection),
            awaited=PendingLink(
                given.origin.fingerprint, given.look, given.origin.reading, given.origin
            ),
            notice=_lacking(given.origin, document.collection),
        )
    if given.inspected:
        with suppress(DataError, PolicyError):  # Inspect then opens on the first tile
            return document.but(selection=_selection(document, given.inspected))
    return document


def _origin(document: Document, launched: Collection) -> Origin:
    shown = document.collection
    if shown.is_built_in:
        kind = "samples"
    elif shown.has_files_of(launched):
        kind = "launch"
    else:
        kind = "upload" if document.uploads else "pair"
    facts = {"kind": kind, "fingerprint": shown.fingerprint, "count": len(shown.photos)}
    key = document.uploads.key if document.uploads and kind == "upload" else ""
    return Origin.model_validate(facts | {"reading": shown.options.given, "key": key})


def _with_uploads(key: str) -> Document | None:
    documents = (workspace.document for workspace in open_workspaces())
    return next((each for each in documents if each.uploads and each.uploads.key == key), None)


def _collection(origin: Origin, *already_open: Collection) -> Collection | None:
    for each in already_open:
        if found := read_as(each, origin.reading, origin.fingerprint):
            return found
    built_in = {"samples": samples, "pair": sample_pair}.get(origin.kind)
    return built_in() if built_in else None


def _lacking(origin: Origin, shown: Collection) -> str:
    images = counted(origin.count, "image")
    made_on = (
        f"{images} that its author uploaded, which this tab does not have"
        if origin.kind == "upload"
        else f"a dataset of {images} that this server was not started with"
    )
    return (
        f"This link was made on {made_on}. You see its policy on {shown.title}. Upload the same "
        "files to get the same pictures."
    )


def _inspected(document: Document) -> Inspected | None:
    selection = document.selection
    if not selection or selection.case_file or selection.collection is not document.collection:
        return None
    is_stale = not selection.pinned_by and selection.subject != document.subject
    return Inspected.model_validate(
        {
            "typed": selection.typed,
            "layers": selection.layers,
            "changes": {} if is_stale else selection.changes,
            "step": selection.step,
            "policy": selection.policy.to_dict()
            if selection.pinned_by and selection.policy
            else None,
        }
    )


def _selection(document: Document, given: Inspected) -> Selection:
    seed, epoch = read_number(given.typed[0], "seed"), read_number(given.typed[1], "epoch")
    picks = tuple(find_pick(document.collection, text, epoch) for text in given.typed[2:])
    selection = Selection(document.subject, seed, given.layers, picks, document.collection)
    if given.policy:
        selection = replace(selection, subject=Policy.from_dict(given.policy), pinned_by="link")
    return replace(selection, changes=given.changes, step=given.step)
