"""The Search view."""

from functools import partial

from augviz.ui.pages.tune import training
from augviz.ui.pages.tune.view import View

VIEW = View(
    "Search · a budget", "Which policy trains best", partial(training.controls, level="search")
)
