"""The report: one HTML page about a policy, for readers who have nothing installed."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from augviz.data.collection import Collection
from augviz.debugging.flags import Thresholds
from augviz.pictures.grid import View
from augviz.reporting.report.content import Named, content

__all__ = ["Named", "report"]


def report(
    policies: Sequence[Named], collection: Collection, view: View, thresholds: Thresholds
) -> str:
    """Render a report on the last of `policies`, compared with the other if there is one."""
    pages = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters |= {"percent": _percent, "count": "{:,.0f}".format}
    return pages.get_template("page.html").render(content(policies, collection, view, thresholds))


def _percent(share: float) -> str:
    """Format a share with enough decimals that it is not rounded to 0% or to 100%."""
    rare = min(share, 1 - share)
    return f"{share:.{0 if rare < 1e-9 or rare >= 0.1 else 1 if rare >= 0.01 else 2}%}"
