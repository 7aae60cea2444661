"""The timings as a bar chart."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from augviz.timing.report import Report

_LIGHT = {"ink": "#1b1e27", "baseline": "#d5d8e2", "step": "#4f46e5", "inner": "#a5a1f3"}
_DARK = {"ink": "#e7e9f0", "baseline": "#3a3f4d", "step": "#8b86f8", "inner": "#57529f"}


def timings_chart(report: Report, dark: bool = False) -> Figure:
    """A bar is a median, and its line spans the middle half. Ops are shown net of the baseline."""
    colours = (_DARK if dark else _LIGHT) | {
        "policy": "#14a38b",
        "fit": "#d9822b",
        "file": "#3f8fd1",
    }
    ink, rows = colours["ink"], [*report.files, *report.rows]
    figure = Figure(figsize=(10, 0.9 + 0.25 * len(rows)), layout="constrained", facecolor="none")
    axes = figure.subplots()
    axes.set_facecolor("none")
    longest = 0.0
    for y, row in enumerate(rows):
        cost = row.median_ms if row.kind in ("policy", "baseline") else row.own_ms
        low, high = (max(0, cost + ms - row.median_ms) for ms in (row.low_ms, row.high_ms))
        longest = max(longest, high)
        axes.barh(y, cost, 0.68, color=colours[row.kind])
        axes.plot([low, high], [y, y], color=ink, linewidth=0.8, alpha=0.7)
        axes.annotate(
            f"{cost:.1f}" if report.whole.median_ms > 5 else f"{cost:.2f}",
            (high, y),
            (6, 0),
            textcoords="offset points",
            va="center",
            color=ink,
            fontsize=9,
        )
    axes.set_yticks(range(len(rows)), [row.title for row in rows])
    axes.tick_params(colors=ink, labelsize=9.5, length=0)
    axes.tick_params(axis="y", pad=125)
    for label, row in zip(axes.get_yticklabels(), rows, strict=True):
        label.set(horizontalalignment="left")
        if row.kind == "inner":
            label.set(x=0.015, alpha=0.75, fontsize=9)
        elif row.kind == "policy":
            label.set(fontweight="bold")
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlim=(0, 1.08 * longest))
    axes.set_xlabel("Milliseconds a batch; lines span the middle half", color=ink, fontsize=9.5)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color=ink, alpha=0.1)
    axes.set_axisbelow(True)
    legend = {"step": "What a step alone adds to the baseline"}
    if any(row.kind == "inner" for row in rows):
        legend["inner"] = "What one layer of an op adds"
    if report.files:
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
