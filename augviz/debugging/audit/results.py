"""Format an audit's results so far as JSON data, as CSV and as text."""

import csv
import io
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from augviz.debugging.audit.flag_counts import COLUMNS, Group
from augviz.debugging.audit.run import Audit
from augviz.debugging.audit.worst import Flagged
from augviz.debugging.checks.report import TITLES
from augviz.debugging.flags import FLAGS
from augviz.debugging.printing import printable
from augviz.text import as_cell

Results = dict[str, Any]

_MOST_PAIRS = 200
_LINES = 5
_JUDGED = (
    "“Unlike its class” is the view of {}, which also fails on what it is merely not used to. "
    "A probe tells that from real harm."
)
_CSV_COLUMNS = ["section", "name", "samples", "flag", "count", "share", "low", "high"]
_CSV_COLUMNS += ["seed", "epoch", "id", "partner_ids", "blame", "reason"]


def statistics(audit: Audit, most_classes: int | None = None) -> Results:
    """The results without the worst outputs, which take longer to examine."""
    with audit.lock:
        flag_counts, whole = audit.flag_counts, audit.flag_counts.whole
        by_op, pairs, by_class = (
            flag_counts.by_op,
            flag_counts.by_pair[:_MOST_PAIRS],
            flag_counts.by_class,
        )
        histograms, fallbacks = flag_counts.histograms, dict(flag_counts.fallbacks)
    return _rates(whole) | {
        "complete": audit.is_complete,
        "planned": audit.planned,
        "images": audit.images,
        "draws": audit.draws,
        "seed": audit.scope.seed,
        "thresholds": dict(audit.scope.thresholds),
        "by_op": [{"name": group.name} | _rates(group) for group in by_op],
        "by_pair": [
            {"name": pair.together.name}
            | _rates(pair.together)
            | {"apart": _by_column(pair.apart), "telling": pair.significant}
            for pair in pairs
        ],
        "by_class": [{"name": group.name} | _rates(group) for group in by_class[:most_classes]],
        "drawn": [histogram._asdict() for histogram in histograms],
        "judged_labels": "object_lost" not in audit.unmeasured,
        "judge": audit.class_confidence and audit.class_confidence.name,
        "unmeasured": audit.unmeasured,
        "lint": audit.pipeline.hints(audit.layers),
        "notes": [f"Not judged for lost objects: {why}" for why in audit.refusals]
        + [_JUDGED.format(each.name) for each in [audit.class_confidence] if each]
        + [
            flag_counts.fallback_words[name].format(
                outputs=f"{n:,} outputs ({n / whole.samples:.2%})"
            )
            for name, n in fallbacks.items()
            if n
        ],
        "findings": [each.to_dict() for each in audit.checked.findings],
        "unchecked": list(audit.checked.unchecked),
        "step": audit.scope.step,
        "fallbacks": fallbacks,
    }


def results(audit: Audit) -> Results:
    """All results so far, as `augviz audit --json` prints them."""
    worst = [described(audit, finding) for finding in audit.worst.of()]
    return statistics(audit) | {
        "worst": worst,
        "skipped": dict(audit.collection.skipped),
        "policy": audit.pipeline.to_dict(),
    }


def described(audit: Audit, finding: Flagged, flag: str | None = None) -> Results:
    """One flagged output as JSON data. Its `blame` explains `flag`, or else its first flag."""
    own, *partners = finding.picks
    verdict = audit.worst.examine(finding).verdicts[flag or finding.flags[0]]
    return {
        "id": own.id,
        "epoch": own.epoch,
        "name": own.photo.name,
        "partner_ids": [partner.id for partner in partners],
        "flags": finding.flags,
        "measures": dict(zip(FLAGS, finding.measures.round(4).tolist(), strict=True)),
        "blame": verdict.op,
        "where": verdict.where,
        "reason": verdict.sentence,
    }


def _by_column(values: np.ndarray) -> dict[str, Any]:
    return dict(zip(COLUMNS, values.round(6).tolist(), strict=True))


def _rates(group: Group) -> Results:
    shares = dict(zip(COLUMNS, group.shares.tolist(), strict=True))
    return {
        "samples": group.samples,
        "faulty": shares.pop("faulty"),
        "flags": shares,
        "counts": _by_column(group.counts),
        "intervals": _by_column(group.intervals),
    }


def share_of(group: Results, column: str) -> float:
    return group["faulty"] if column == "faulty" else group["flags"][column]


def to_csv(found: Results) -> str:
    writer = csv.DictWriter(text := io.StringIO(), _CSV_COLUMNS)
    writer.writeheader()
    for row in _csv_rows(found):
        writer.writerow(row | {"name": as_cell(row["name"])})
    return text.getvalue()


def _csv_rows(found: Results) -> Iterator[Results]:
    sections: dict[str, list[Results]] = {"all": [found | {"name": "all"}]}
    sections |= {section: found[f"by_{section}"] for section in ("op", "pair", "class")}
    for section, groups in sections.items():
        for group, column in product(groups, COLUMNS):
            yield dict(zip(("low", "high"), group["intervals"][column], strict=True)) | {
                "section": section,
                "name": group["name"],
                "samples": group["samples"],
                "flag": column,
                "count": group["counts"][column],
                "share": round(share_of(group, column), 6),
            }
    for each in found["worst"]:
        yield {key: each[key] for key in ("name", "epoch", "id", "blame", "reason")} | {
            "section": "worst",
            "flag": " ".join(each["flags"]),
            "seed": found["seed"],
            "partner_ids": " ".join(map(str, each["partner_ids"])),
        }


def to_text(found: Results) -> str:
    stopped = "" if found["complete"] else f" Stopped before all {found['planned']:,}."
    images = "one image" if found["images"] == 1 else f"each of {found['images']:,} images"
    lines = [
        f"{found['samples']:,} outputs: {found['draws']:,} of {images}, "
        f"seed {found['seed']}.{stopped}",
        "",
        *(
            f"{column:52} not measured"
            if column in found["unmeasured"]
            else _line(column, found, column)
            for column in COLUMNS
        ),
    ]
    by_op = sorted(found["by_op"], key=lambda group: -group["intervals"]["faulty"][0])
    significant = [pair for pair in found["by_pair"] if "faulty" in pair["telling"]]
    for title, groups in (
        ("where an op acted", by_op),
        ("where two acted, if that is worse than either", significant),
        ("by class", found["by_class"]),
    ):
        if faulty := [group for group in groups if group["faulty"]][:_LINES]:
            lines += ["", f"Faulty {title}:"]
            lines += [_line(f"  {group['name']}", group, "faulty") for group in faulty]
    for each in found["findings"]:
        where = f" Look at {each['step']}." if each["step"] else ""
        lines += ["", f"{TITLES[each['kind']]} ({each['kind']}):", f"  {each['message']}{where}"]
    if found["worst"]:
        lines += ["", "The worst:"]
    for each in found["worst"][:_LINES]:
        partners = "".join(f", partner {partner}" for partner in each["partner_ids"])
        lines.append(f"  {each['name']} (epoch {each['epoch']}, id {each['id']}{partners})")
        lines.append(f"    {each['reason']}")
    return "\n".join(map(printable, lines))


def _line(name: str, group: Results, column: str) -> str:
    low, high = group["intervals"][column]
    share, count = share_of(group, column), group["counts"][column]
    return f"{name:52} {share:7.2%}  ({low:.2%} to {high:.2%}; {count:,} of {group['samples']:,})"
