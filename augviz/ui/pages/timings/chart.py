"""Draw the timings as a bar chart. It is plain HTML, so it takes the theme's colours and font."""

from collections.abc import Sequence
from html import escape
from itertools import groupby

from augviz.timing.report import Report, Timing


def chart(reports: Sequence[Report]) -> str:
    """Return the chart as HTML. Each report is one column, and all columns share one scale.

    The first report decides the order of the rows.
    """
    first = reports[0]
    order = _slowest_first(first.rows)
    steps = [(first.rows[n], [report.rows[n].own_ms for report in reports]) for n in order]
    whole = first.whole, [report.whole.median_ms for report in reports]
    heads = [report.device for report in reports] if reports[1:] else [""]
    unit = f"milliseconds for a batch of {first.batch_size}"
    has_inner = any(row.kind == "inner" for row in first.rows)
    inner = ". An indented op is timed as if it ran on every image" * has_inner
    html = _table("Augmenting", unit + inner, heads, [whole, *steps], first.dearest)
    if first.files:
        files = [(row, [row.own_ms]) for row in first.files]
        html += _table("Before the policy", f"{unit}, on a scale of their own", [""], files, None)
    return html


def dearest(report: Report) -> str:
    """Return a sentence that names the slowest step, or "" if there are no steps."""
    if not (row := report.dearest):
        return ""
    whole = report.whole.median_ms
    return f"{row.title} costs most: {_number(row.own_ms)} of the {_number(whole)} ms of a batch."


def _slowest_first(rows: Sequence[Timing]) -> list[int]:
    """Return the rows' indices, slowest step first. Each step is followed by its inner ops."""
    owners = list[int]()
    for number, row in enumerate(rows):
        owners.append(owners[-1] if row.kind == "inner" else number)
    timed = [n for n, row in enumerate(rows) if row.kind not in ("policy", "baseline")]
    groups = [list(group) for _, group in groupby(timed, owners.__getitem__)]

    def cost(number: int) -> float:
        return -rows[number].own_ms

    groups.sort(key=lambda group: cost(group[0]))
    return [n for step, *inner in groups for n in (step, *sorted(inner, key=cost))]


def _table(
    title: str,
    unit: str,
    heads: Sequence[str],
    rows: Sequence[tuple[Timing, list[float]]],
    marked: Timing | None,
) -> str:
    longest = max(max(costs) for _, costs in rows) or 1
    lines = ["".join(f"<th>{escape(head)}</th>" for head in ("", *heads))] if any(heads) else []
    for row, costs in rows:
        kind = "dearest" if row is marked else row.kind
        bars = (
            f'<td class="av-{kind}"><i style="--share:{ms / longest:.4f}"></i>{_number(ms)} ms</td>'
            for ms in costs
        )
        lines.append(f'<th scope="row" class="av-{kind}">{escape(row.title)}</th>{"".join(bars)}')
    caption = f"<caption><b>{title}</b> {unit}</caption>"
    return f'<table class="av-bars">{caption}<tr>{"</tr><tr>".join(lines)}</tr></table>'


def _number(ms: float) -> str:
    return "under 0.1" if ms < 0.1 else f"{ms:.1f}"
