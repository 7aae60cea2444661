"""Measure how the photos that a model will meet differ from its training photos.

`measurements` describes each photo by a few numbers. `fit` finds the ops that make the training
photos' numbers agree with the target's, and `proposal` turns those into steps of a policy.
"""
