"""Read whole photos through a policy's lead, each in one resampling, so that all have one size.

What follows, and boxes and keypoints from the start, are the `Runner`'s.
"""
