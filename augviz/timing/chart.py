"""The timings as a bar chart."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from augviz.timing.report import Report, Timing

_LIGHT = {"ink": "#1b1e27", "baseline": "#d5d8e2", "step": "#4f46e5", "inner": "#a5a1f3"}
_DARK = {"ink": "#e7e9f0", "baseline": "#3a3f4d", "step": "#8b86f8", "inner": "#57529f"}
_EITHER = {"policy": "#14a38b", "fit": "#d9822b", "file": "#2f7bb8"}


def timings_chart(reports: Sequence[Report], dark: bool = False) -> Figure:
    """A bar is a median, and its line spans the middle half. Ops are shown net of the baseline.

    Reports of one policy on several back ends stand side by side, on one scale.
    """
    colours = (_DARK if dark else _LIGHT) | _EITHER
    ink, rows = colours["ink"], [*reports[0].files, *reports[0].rows]
    height = 0.9 + 0.25 * (len(rows) + (len(reports) > 1))
    figure = Figure(figsize=(10, height), layout="constrained", facecolor="none")
    (panels,) = figure.subplots(1, len(reports), sharex=True, sharey=True, squeeze=False)
    # Decoding can take so much longer than any step that it must not set the scale.
    longest = max(_extent(row)[2] for report in reports for row in report.rows)
    for axes, report in zip(panels, reports, strict=True):
        _bars(axes, report, colours, longest)
        if len(reports) > 1:
            axes.set_title(report.device, color=ink, fontsize=10, loc="left", fontweight="bold")
    _name_rows(panels[0], rows, indent=0.015 * len(reports))
    panels[0].set(ylim=(len(rows) - 0.4, -0.6), xlim=(0, (1 + 0.08 * len(reports)) * longest))
    figure.supxlabel("Milliseconds a batch; lines span the middle half", color=ink, fontsize=9.5)
    legend = {"step": "What a step alone adds to the baseline"}
    if any(row.kind == "inner" for row in rows):
        legend["inner"] = "What one layer of an op adds"
    if reports[0].files:
        legend["file"] = "Before the policy"
    figure.legend(
        handles=[Patch(color=colours[kind], label=label) for kind, label in legend.items()],
        loc="outside upper right",
        ncols=3,
        frameon=False,
        labelcolor=ink,
        fontsize=9,
    )
    return figure


def _extent(row: Timing) -> tuple[float, float, float]:
    """Where its bar ends, and where its line starts and ends."""
    cost = row.median_ms if row.kind in ("policy", "baseline") else row.own_ms
    low, high = (max(0, cost + ms - row.median_ms) for ms in (row.low_ms, row.high_ms))
    return cost, low, high


def _bars(axes: Axes, report: Report, colours: dict[str, str], longest: float) -> None:
    ink = colours["ink"]
    write = partial(axes.annotate, textcoords="offset points", va="center", fontsize=9)
    for y, row in enumerate([*report.files, *report.rows]):
        cost, low, high = _extent(row)
        label = f"{cost:.1f}" if report.whole.median_ms > 5 else f"{cost:.2f}"
        axes.barh(y, cost, 0.68, color=colours[row.kind])
        if cost > longest:
            write(f"{label}, beyond the scale →", (0, y), (6, 0), color="white")
        else:
            high = min(high, longest)
            axes.plot([low, high], [y, y], color=ink, linewidth=0.8, alpha=0.7)
            write(label, (high, y), (6, 0), color=ink)
    axes.set(facecolor="none", axisbelow=True)
    axes.tick_params(colors=ink, labelsize=9.5, length=0)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color=ink, alpha=0.1)


def _name_rows(axes: Axes, rows: Sequence[Timing], indent: float) -> None:
    axes.set_yticks(range(len(rows)), [row.title for row in rows])
    axes.tick_params(axis="y", pad=125)
    for label, row in zip(axes.get_yticklabels(), rows, strict=True):
        label.set(horizontalalignment="left")
        if row.kind == "inner":
            label.set(x=indent, alpha=0.75, fontsize=9)
        elif row.kind == "policy":
            label.set(fontweight="bold")
