"""Explore's grid as Streamlit comes: a slider, and one `st.image` a tile, on the same core."""

import streamlit as st
from workloads import photos

import augviz
from augviz.policy.presets import STARTER

st.set_page_config(layout="wide")
magnitude = st.slider("Magnitude", 0.0, 10.0, 5.0, 0.1)
steps = [
    step | {"magnitude": magnitude} if "magnitude" in step else step for step in STARTER["steps"]
]
before = st.cache_resource(photos)(rows=12)
after = augviz.apply(augviz.Policy.preset("none", steps=steps), before, seed=0)
after[-1, 0, 0] = 25 * magnitude  # so that the benchmark can see the last tile arrive
columns = st.columns(8)
for number, image in enumerate(image for pair in zip(before, after, strict=True) for image in pair):
    columns[number % 8].image(image)
