"""The entry point for `streamlit run app.py`. Options of `augviz app` go after `--`."""

import sys

import streamlit as st

from augviz.cli.app import launch_for
from augviz.ui.server.serving import app_arguments

app = st.App(**app_arguments(launch_for(sys.argv[1:])))
