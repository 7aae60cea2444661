"""What the pages' scripts can ask of the server."""

from augviz.ui.actions import audit, grid, inspection  # noqa: F401
from augviz.ui.actions.answers import ACTIONS

__all__ = ["ACTIONS"]
