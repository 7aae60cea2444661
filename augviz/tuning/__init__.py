"""Tools that help a user choose a policy, by measuring its effect on their own images.

They are behind the app's Tune page and the commands `augviz probe`, `tune` and `match`.

Each tool answers one question:

- sweep.py: what does the policy look like as two of its parameters vary?
- match/: how do a target's photos, such as a new camera's, differ from the training photos, and
  which steps would cover the difference?
- probe/: which ops destroy the labels, as a vertical flip turns "up" into "down"?
- search/: which policy trains the best model within a time budget?

The tools share the rest:

- models/ holds the "judges", the models whose scores are measured: a small network, a pretrained
  backbone or the user's own model.
- splits/ divides a dataset into training, validation and test images.
- options.py holds the command-line options for models, and progress.py the progress reports.
"""
