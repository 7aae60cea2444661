"""The probe: find the ops that destroy a dataset's labels.

A judge that has seen only clean images is tested on augmented ones. If its score drops, a new head
is trained on such images. An op is harmful if that does not bring the score back, or if the op
turns one class into another. Start reading at probe.py.
"""
