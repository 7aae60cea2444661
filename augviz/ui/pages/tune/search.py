"""The controls of the Search view, which shows the leaderboard of a new or stored search."""

import json

import streamlit as st

from augviz.policy.policy import to_text
from augviz.tuning.search.leaderboard import recommended_in
from augviz.ui.pages.tune import judge, searches, tasks, training
from augviz.ui.pages.tune.view import View, choose, undo
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.widgets import bound_to
from augviz.ui.state.workspace import Workspace

_USUAL_MINUTES, _MOST_MINUTES = 20, 1440


def controls(workspace: Workspace) -> dict[str, object]:
    training.about_the_data(workspace, "search")
    run = tasks.running_in(workspace, "search")
    chosen = int(run.task.minutes) if run else workspace.document.choices.minutes or _USUAL_MINUTES
    field = bound_to("minutes", chosen, lambda value: choose(workspace, "minutes", value))
    minutes = st.number_input("Minutes", 1, _MOST_MINUTES, width=120, disabled=bool(run), **field)
    judge.controls(workspace, "search")
    undo(workspace)
    search = searches.shown(workspace)
    if found := None if run else searches.leaderboard_of(search):

        def policy() -> str:
            return to_text(search.adopting(recommended_in(found)))

        with st.popover("Download", icon=":material/download:"):
            offer(workspace, "Recommended policy", "tuned.json", policy)
            offer(workspace, "Results", "search.json", lambda: json.dumps(found, indent=2))
    under_judge = tasks.search_in(workspace).name
    goes_on = bool(found) and search.name == under_judge
    is_primary = not (found and searches.is_worth_adopting(found))
    label = "Continue search" if goes_on else "Run search"
    data = training.run_or_cancel(workspace, "search", label, is_primary, minutes)
    # The script asks for the results again only when its data changes.
    return data | {"searches": [search.name, under_judge]}


VIEW = View("Search · a budget", "Which policy trains best", controls)
