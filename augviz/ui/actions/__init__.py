"""What the pages' scripts can ask of the server."""

from augviz.ui.actions import audit, comparison, grid, inspection, presenting, tab, tuning  # noqa: F401
from augviz.ui.actions.answers import ACTIONS

__all__ = ["ACTIONS"]
