"""Run a user's own pipeline as it is: a transform, a dataset, a loader or a script.

Their code is loaded in a worker, by `guest`. The rest of augviz sees an `OwnPipeline`.
"""
