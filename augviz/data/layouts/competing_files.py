"""Choose among files that label the same images, such as ground truth and a model's detections."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from augviz.data.metadata.conventions import for_any_split
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.storage.files import File


class Source(NamedTuple):
    """A file or folder of labels, with the names of the images that it labels."""

    name: str
    files: Sequence[File]
    pictures: Collection[str]
    is_scored: bool = False
    """Whether the labels have confidence scores, as a model's predictions do."""


def choose_label_sources(log: ReadingLog, sources: Sequence[Source]) -> list[str]:
    """Return the names of the sources to read, and log the others as left out.

    Where sources label the same images, the user's choice wins, then a source without scores, and
    then the earlier one.
    """
    ordered = sorted(sources, key=lambda source: source.is_scored)
    alike = Counter(for_any_split(source.name) for source in ordered)
    # Name the files by a pattern such as instances_*.json, so that one choice covers all splits.
    titles = {
        source.name: pattern if alike[pattern := for_any_split(source.name)] > 1 else source.name
        for source in ordered
    }
    if losers := _losers(ordered):
        competing = [source for source in ordered if source.name in {*losers, *losers.values()}]
        is_sure = sum(not source.is_scored for source in competing) == 1
        taken = log.choose("labels_from", (titles[each.name] for each in competing), is_sure)
        losers = _losers(sorted(ordered, key=lambda source: titles[source.name] != taken))
    for source in ordered:
        if winner := losers.get(source.name):
            what = "holds a model's scored detections" if source.is_scored else "labels them too"
            reason = f"the images' labels come from {winner}, and this {what}"
            log.leave_out(source.files, reason, are_labels=True)
        else:
            log.take(*source.files)
    return [source.name for source in ordered if source.name not in losers]


def _losers(sources: Sequence[Source]) -> dict[str, str]:
    """Map the name of each source that loses to the name of the source that replaces it."""
    losers, owners = {}, dict[str, str]()
    for source in sources:
        shared = [owners[name] for name in source.pictures if name in owners]
        if 2 * len(shared) > len(source.pictures):
            losers[source.name] = shared[0]
        elif source.is_scored and not sources[0].is_scored:
            losers[source.name] = sources[0].name
        else:
            owners |= dict.fromkeys(source.pictures, source.name)
    return losers
