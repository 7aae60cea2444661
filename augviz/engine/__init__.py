"""Run a policy on a batch. It is written once, and serves both back ends.

`apply.py` checks the batch, `plan.py` lays the policy out for it, and `draws.py` draws. `run.py`
then has `render.py` make the pixels, and `labels/` move the labels by the same draws.
"""
