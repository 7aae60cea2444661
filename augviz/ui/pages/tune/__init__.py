"""The Tune page of the app, with its Sweep, Match, Probe and Search views. Start at page.py."""
