"""The Probe view."""

from functools import partial

from augviz.ui.pages.tune import training
from augviz.ui.pages.tune.view import View

VIEW = View(
    "Probe · minutes", "Which ops hurt your classes", partial(training.controls, level="probe")
)
