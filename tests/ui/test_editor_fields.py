"""The editor can show every op, and showing one changes nothing."""

import sys

import pytest
from streamlit.testing.v1 import AppTest

from augviz.data.opening import samples
from augviz.ops import OPS
from augviz.ops.params import Steps
from augviz.policy.editing import with_step
from augviz.policy.lookup import find_policy
from augviz.ui.shared.streamlit_internals import leave_keras_alone
from augviz.ui.state.workspace import Launch, Workspace


def editor_page():
    import streamlit as st

    from augviz.ui.shared.editor import editor

    editor.show(st.session_state.workspace)


def opened_on(name, tab="Steps", **values):
    policy, added = with_step(find_policy(None), name, **values)
    app = AppTest.from_function(editor_page, default_timeout=60)
    app.session_state.workspace = Workspace(Launch(policy, samples()))
    app.session_state.chosen_step, app.session_state.editor_tab = added.id.encode().hex(), tab
    return app.run()


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


@pytest.fixture(autouse=True)
def _as_the_server_runs(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it
    leave_keras_alone()


@pytest.mark.parametrize("name", OPS)
def test_every_parameter_has_a_widget(name):
    needed = dict(param.only_with for param in OPS[name].params.values() if param.only_with)
    app = opened_on(name, **needed)
    widgets = [*app.number_input, *app.selectbox, *app.toggle, *app.multiselect, *app.text_input]
    widgets += app.dataframe
    shown = {w.key.split("-")[2] for w in widgets if w.key.startswith("field-")}
    assert shown == {"p"} | {
        k for k, param in OPS[name].params.items() if not isinstance(param, Steps)
    }
    assert not app.exception and app.session_state.workspace.document.revision == 0


def test_a_drawn_value_changes_form():
    app = opened_on("zoom")

    def factor():
        return app.session_state.workspace.document.policy.to_dict()["steps"][4]["factor"]

    labelled(app.selectbox, "Factor").select("Distribution").run()
    labelled(app.number_input, "Prob").set_value(0.5).run()
    assert [factor()[key] for key in ("mean", "spread", "prob")] == [1, 0.2, 0.5]
    labelled(app.selectbox, "Factor").select("Fixed").run()
    assert factor() == 1


def test_a_refused_value_is_explained_and_put_back():
    app = opened_on("rand_augment")
    labelled(app.number_input, "Value").set_value(25.0).run()
    assert "increasing table" in app.error[0].value
    assert labelled(app.number_input, "Value").value == 5


def test_settings_can_be_set_and_cleared():
    app = opened_on("invert", "Size and output")

    def enter(widgets, label, value):
        labelled(widgets, label).set_value(value)
        app.session_state.editor_tab = "Size and output"
        return app.run().session_state.workspace.document.policy.to_dict()

    assert enter(app.toggle, "Steps see the whole photo", False)["source_size"] == [224, 224]
    assert enter(app.number_input, "Source size: width", 300)["source_size"] == [224, 300]
    assert enter(app.text_input, "Output range", "[-1, 1]")["output_range"] == [-1, 1]
    assert enter(app.toggle, "Steps see the whole photo", True)["source_size"] == "native"
    assert "size" not in enter(app.number_input, "Size: height", None)
