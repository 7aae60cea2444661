"""For `streamlit run app.py`, which takes arguments after `--`: DATA and `--policy`."""

import streamlit as st

from augviz.ui.launch import Launch
from augviz.ui.server import app_arguments

app = st.App(**app_arguments(Launch.from_command_line()))
